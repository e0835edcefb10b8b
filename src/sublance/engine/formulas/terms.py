"""A formula as a tree, and its value over columns. A blank makes what is made of it blank."""

from collections.abc import Callable, Mapping
from dataclasses import field
from functools import reduce

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.names import fold
from sublance.base.store import stored
from sublance.engine.rows import Cells, is_filled, numbers_in

_LARGEST = 1e30
SIGNS: dict[str, Callable[..., Floats]] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "=": np.equal,
    "!=": np.not_equal,
}
_ARITHMETIC: dict[str, Callable[..., Floats]] = {
    "+": lambda *values: reduce(np.add, values),
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "negative": np.negative,
    "between": lambda later, earlier: (later - earlier) / 60,
}


def _filled(values: Floats, default: Floats) -> Floats:
    return np.where(np.isnan(values), default, values)


FUNCTIONS: dict[str, tuple[int, int, Callable[..., Floats]]] = {
    "abs": (1, 1, np.abs),
    "sqrt": (1, 1, np.sqrt),
    "exp": (1, 1, np.exp),
    "ln": (1, 1, np.log),
    "log10": (1, 1, np.log10),
    "min": (2, 100, lambda *values: reduce(np.minimum, values)),
    "max": (2, 100, lambda *values: reduce(np.maximum, values)),
    "if": (3, 3, lambda test, yes, no: np.where(np.isnan(test), np.nan, np.where(test, yes, no))),
    "fill": (2, 2, _filled),
    "seconds": (1, 1, lambda minutes: 60 * minutes),
    "minutes": (1, 1, lambda minutes: minutes),
    "hours": (1, 1, lambda minutes: minutes / 60),
    "days": (1, 1, lambda minutes: minutes / 1440),
}
"""By name: the fewest and the most arguments, and the work."""


@stored("term", fixed=True)
class Term:
    """
    >>> basicity = Term("/", [Term("column", name="CaO"), Term("column", name="SiO2")])
    >>> basicity.values({"CaO": np.array([42.0, 40.0]), "SiO2": np.array([35.0, 0.0])}, rows=2)
    array([1.2, nan])
    """

    kind: str
    """A sign, a function, `and`, `or` or `not`; or a leaf: `number`, `word`, `column` or `time`.

    A `time` is a column of seconds, and `between` gives the minutes from one to another.
    """
    parts: list["Term"] = field(default_factory=list)
    name: str = ""
    """The column or the word."""
    number: float = 0.0

    def leaves(self, *kinds: str) -> list[str]:
        """The names of the leaves of these kinds, in the order in which they are written."""
        own = [self.name] if self.kind in kinds else []
        return list(dict.fromkeys(own + [n for part in self.parts for n in part.leaves(*kinds)]))

    @property
    def columns(self) -> list[str]:
        return self.leaves("column", "time")

    @property
    def text_columns(self) -> list[str]:
        """Those that are compared with words."""
        if any(part.kind == "word" for part in self.parts):
            return self.columns
        return [name for part in self.parts for name in part.text_columns]

    def values(self, cells: Cells, rows: int) -> Floats:
        """What has no value, such as a share of nothing, is blank."""
        with np.errstate(all="ignore"):
            values = self._values(cells, rows)
        return np.where(np.abs(values) < _LARGEST, values, np.nan)

    def _values(self, cells: Cells, rows: int) -> Floats:
        if self.kind == "number":
            return np.full(rows, self.number)
        if self.kind in ("column", "time"):
            return numbers_in(cells[self.name])
        if self.kind in SIGNS and self.parts[1].kind == "word":
            words, wanted = cells[self.parts[0].name], fold(self.parts[1].name)
            same = np.array([fold(str(word)) == wanted for word in words], bool)
            return np.where(is_filled(words), same == (self.kind == "="), np.nan)

        parts = [part._values(cells, rows) for part in self.parts]
        if self.kind in _ARITHMETIC:
            return _ARITHMETIC[self.kind](*parts)
        if self.kind in FUNCTIONS:
            return FUNCTIONS[self.kind][2](*parts)
        is_blank, holds = np.isnan(parts), np.nan_to_num(parts) != 0
        if self.kind in SIGNS:
            return np.where(is_blank.any(axis=0), np.nan, SIGNS[self.kind](*parts))
        if self.kind == "not":
            return np.where(is_blank[0], np.nan, ~holds[0])
        # One part that fails settles an `and`, and one that holds an `or`, whatever is blank.
        settled = (holds if self.kind == "or" else ~holds & ~is_blank).any(axis=0)
        outcome = settled if self.kind == "or" else ~settled
        return np.where(is_blank.any(axis=0) & ~settled, np.nan, outcome)


def weighted_sum(weights: Mapping[str, float]) -> Term:
    products = [
        Term("*", [Term("number", number=float(weight)), Term("column", name=column)])
        for column, weight in weights.items()
    ]
    return Term("+", products)


def formulas_behind(names: list[str], formulas: Mapping[str, Term]) -> dict[str, Term]:
    """The formulas that these columns are, or are made of, in their order."""
    needed = _with_their_parts(names, formulas)
    return {name: term for name, term in formulas.items() if name in needed}


def columns_behind(names: list[str], formulas: Mapping[str, Term]) -> list[str]:
    """These columns, with each formula replaced by the raw columns that it is made of."""
    return [name for name in _with_their_parts(names, formulas) if name not in formulas]


def _with_their_parts(names: list[str], formulas: Mapping[str, Term]) -> list[str]:
    """Each name, followed by what it is made of. A formula uses only those before it."""
    for made, term in reversed(list(formulas.items())):
        if made in names:
            after = names.index(made) + 1
            names = [*names[:after], *term.columns, *names[after:]]
    return list(dict.fromkeys(names))
