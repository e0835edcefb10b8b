"""Everything that a user can ask of a fit.

`--help` imports this module, so whatever needs NumPy is imported only where it is used.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

from sublance.base.errors import SublanceError
from sublance.base.languages import N_, _
from sublance.base.lengths import Length, as_delay, as_duration, as_length, rows_and_seconds
from sublance.base.options import (
    as_names,
    as_plain,
    checked,
    option,
    options_of,
    refuse_unknown,
    share_or_count,
)
from sublance.io.options import FILE_OPTIONS, FileOptions

if TYPE_CHECKING:
    from sublance.engine.events import Span
    from sublance.io.reading import ReadOptions


def _weighted_sums(sums: Mapping[str, Mapping[str, float]]) -> Mapping[str, Mapping[str, float]]:
    for name, weights in sums.items():
        if not weights or not all(map(math.isfinite, weights.values())):
            raise ValueError(
                _("the sum {name!r} must give a number for each of its columns", name=name)
            )
    return sums


def _as_bounds(given: Any) -> Any:
    """A pair from Python or TOML, as it would be typed."""
    if isinstance(given, list | tuple) and len(given) == 2:
        return "..".join("" if end is None else str(end) for end in given)
    return given


def bounds_in(text: str) -> tuple[float, float]:
    """
    >>> bounds_in("0..100"), bounds_in("-5:"), bounds_in("none")
    ((0.0, 100.0), (-5.0, inf), (-inf, inf))
    """
    ends = ["", ""] if text.strip().lower() == "none" else re.split(r"\.\.|[:,]", text)
    try:
        low, high = (end.strip() for end in ends)
        bounds = float(low or "-inf"), float(high or "inf")
    except ValueError:
        raise ValueError(_("give LOW..HIGH, with an end left out if it is open, or none")) from None
    if not bounds[0] < bounds[1]:
        raise ValueError(_("the low bound must be under the high one"))
    return bounds


def _sound_bounds(text: str) -> str:
    bounds_in(text)
    return text


def _column(description: str) -> Any:
    return option(None, description, metavar="COLUMN")


def _columns(description: str) -> Any:
    return option((), description, before=as_names, metavar="COLUMNS")


@dataclass
class FitOptions(FileOptions):
    """The keywords of `sublance.fit`, the options of `sublance fit`, and the keys of its TOML.

    After a change here, run tests/keywords.py, which writes them out for editors.
    """

    target: Any = option(
        "",
        N_("The column to estimate. Several make a sensor each."),
        kind=str | Sequence[str],
        before=as_names,
        required=True,
        metavar="COLUMN",
    )
    each: str | None = _column(N_("Build a sensor for each pot, stand or furnace in this column."))
    delay: Length = option(
        1, N_("How late a result comes: rows, or such as 90min."), before=as_delay, metavar="D"
    )
    ahead: Length = option(
        0, N_("How far ahead to estimate: rows, or such as 2h."), before=as_length, metavar="H"
    )
    lab: Sequence[str] = _columns(
        N_("Columns that arrive with the result, so count only as history.")
    )
    inputs: Sequence[str] = _columns(N_("Use only these inputs, even if they look like leaks."))
    ignore: Sequence[str] = _columns(
        N_("Never use these columns. Lists may hold patterns: *_Final.")
    )
    text: Sequence[str] = _columns(N_("Columns to read as text, such as grades that are numbers."))
    sums: Mapping[str, Mapping[str, float]] | None = option(
        None,
        N_(
            "New inputs, each a weighted sum of columns, as in Carbon.FeMn = 0.017 and "
            "Carbon.Coke = 0.96."
        ),
        after=_weighted_sums,
    )
    formula: Sequence[str] = option(
        (),
        N_("A new column, such as 'Basicity = CaO / SiO2'."),
        before=as_names,
        metavar="NAME=FORMULA",
    )
    zeros: Sequence[str] = _columns(N_("Columns in which a blank means 0, or none for no column."))
    sample: Literal["every", "last"] = option(
        "every", N_("Which of a heat's samples to estimate: every one, or the last from the first.")
    )
    events: Mapping[str, Literal["sum", "rate", "latest", "last"]] | None = option(
        None,
        N_(
            "What to make of a column of events: sum, rate (times the duration) or latest. A "
            "table that is given last is not rolled up."
        ),
    )
    bounds: str | tuple[float | None, float | None] | None = option(
        None,
        N_(
            "What the target can be, such as 0..100, 0.. or none. Default: not below 0, if it "
            "never has been."
        ),
        before=_as_bounds,
        after=_sound_bounds,
        metavar="LOW..HIGH",
    )
    unit: str | None = option(
        None,
        N_("The target's unit, for reports and pages, where the file gives none."),
        metavar="TEXT",
    )
    test: float = option(
        0.3,
        N_("The last rows to backtest on: a share or a count."),
        after=share_or_count,
        metavar="N",
    )
    time: str | None = _column(N_("The column of sample times, where it is not evident."))
    key: str | None = _column(
        N_("The column of heat, cast or coil numbers: it orders and joins rows.")
    )
    reported: str | None = _column(N_("The column of times when the results were reported."))
    group: str | None = _column(
        N_("The column of pots, coils or converters: no history crosses over.")
    )
    when: str | None = option(
        None, N_("When the plant is running, such as 'Blast > 1000'."), metavar="CONDITION"
    )
    exclude: Sequence[str] = option(
        (), N_("Bad periods, each as FROM..TO."), before=as_names, metavar="FROM..TO"
    )
    order: bool = option(
        True, N_("Whether the rows have a time order. If not, the test is random.")
    )
    max_age: Length | None = option(
        None, N_("How old a value joined by time may be."), before=as_duration, metavar="DURATION"
    )
    window: Length | None = option(
        None,
        N_("Average fast tags over this time before a sample."),
        before=as_duration,
        metavar="DURATION",
    )
    model: str = option(
        "blend",
        N_("The method: blend, ridge, svr, lssvm, local-lssvm, bp, ga-bp, pso-bp or esn."),
        metavar="NAME",
    )
    settings: Mapping[str, Any] | None = option(None, N_("The method's parameters, by name."))
    history: bool = option(
        True,
        N_("Whether to use lags. If not, only the inputs and each lab column's last value count."),
    )
    adapt: bool = option(True, N_("Whether to go on learning from lab results after training."))
    seed: int = option(0, N_("The seed of random starts and splits."), low=0, metavar="N")
    missing: Sequence[str] = option(
        (),
        N_(
            "Numbers that mean no value: -200 in every column, Temp=0 in one, or Temp=none to "
            "keep all of a column's numbers."
        ),
        before=as_names,
        metavar="CODE",
    )

    def __post_init__(self) -> None:
        vars(self).update(checked(FIT_OPTIONS, vars(self)))
        if len(self.targets) == 1:
            self.target = self.targets[0]
        if not self.target:
            raise SublanceError(_("Name the column to estimate with --target."), option="target")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        refuse_unknown(given, FIT_OPTIONS)
        return cls(**given)

    def plain(self) -> dict[str, Any]:
        """Every option, as JSON can hold it. `FitOptions.of` makes the same job of it."""
        return {name: as_plain(getattr(self, name)) for name in FIT_OPTIONS}

    @property
    def targets(self) -> list[str]:
        return [self.target] if isinstance(self.target, str) else list(self.target)

    @property
    def reading(self) -> "ReadOptions":
        from sublance.io.reading import ReadOptions

        as_text = [name for name in (self.key, self.group, self.each) if name]
        for item in self.text:  # a comma may be part of a name, or may part two names
            as_text += dict.fromkeys([item, *item.split(",")])
        layout = {name: getattr(self, name) for name in FILE_OPTIONS}
        return ReadOptions(text=as_text, **layout)


FIT_OPTIONS = options_of(FitOptions)


def span(name: str, length: Length) -> "Span":
    """The option `name` as the engine takes it.

    >>> span("--delay", "1h 30min").seconds, span("--delay", "8").rows
    (5400.0, 8)
    """
    from sublance.engine.events import Span

    try:
        return Span(*rows_and_seconds(length))
    except ValueError as error:
        raise SublanceError(
            _("{name} cannot be {value!r}: {reason}.", name=name, value=length, reason=error)
        ) from None
