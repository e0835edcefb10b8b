"""Raw rows, as a file, a frame or a live message brings them."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.events import Columns

Column = NDArray[Any]
"""Numbers, with NaN for a blank; or text, as an array of objects, with "" for a blank."""
Cells = dict[str, Column]

NO_ID = -1


@stored("rows", fixed=True)
class Rows(Columns):
    """Rows under the plant's own column names, with what tells each row from the others."""

    id: Ints
    """The number by which a later lab result may name the row, or `NO_ID` for a row of a file."""
    time: Floats
    """Seconds since 1970 on the layout's clock. NaN where there is no time."""
    key: Ints
    """The `name_number` of the heat, cast or coil. 0 where there is none."""
    group: Ints
    """The `name_number` of the pot or converter. 0 where there is none."""
    cells: Cells

    @classmethod
    def blank(cls, count: int, numbers: list[str], texts: list[str]) -> Self:
        """Rows that have these columns, and nothing in them."""
        cells: Cells = {name: np.full(count, np.nan) for name in numbers}
        cells |= {name: np.full(count, "", object) for name in texts}
        unnamed = np.zeros(count, np.int64)
        return cls(np.full(count, NO_ID), np.full(count, np.nan), unnamed, unnamed, cells)


@dataclass
class Block:
    """What a plant has learned, as one call of `Application.run` takes it.

    A file's block is in order of time or key, and its rows may hold lab columns. Their results
    count as known after the layout's delay. A live block is in order of arrival, and each of its
    results is known when it arrives.
    """

    rows: Rows
    """The rows to estimate."""
    tables: dict[str, Rows] = field(default_factory=dict)
    """New rows of the joined tables, by `Join.table`."""
    results: Rows | None = None
    """Lab results that come apart from their rows. Each names its sample by id, key or time."""
    live: bool = False
    sampled: list[bool | None] | None = None
    """Where tags are joined by time: which rows to estimate. None leaves one to the pace."""
    results_after: Ints | None = None
    """How many of `rows` had come before each of `results`. The default is none of them."""
    may_correct: bool = True
    """Whether a result may take the place of one that its sample already has."""


def is_filled(column: Column) -> Bools:
    return column != "" if column.dtype == object else ~np.isnan(column)


def agree(some: Floats, others: Floats) -> Bools:
    """Whether numbers are the same to seven digits, which is as far as two exports agree.

    A blank agrees with a blank.
    """
    return np.isclose(some, others, rtol=1e-7, atol=0, equal_nan=True)


def numbers_in(column: Column) -> Floats:
    """A column as numbers, where a grade that is kept as text is also compared or summed."""
    if column.dtype != object:
        return np.asarray(column, np.float64)
    numbers = {word: _number(word) for word in set(column)}
    return np.fromiter(map(numbers.get, column), np.float64, len(column))


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return np.nan
