"""The declared options, as editors read them. Do not edit: tests/keywords.py writes this."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, TypedDict


class FileKeywords(TypedDict, total=False):
    encoding: str | None
    """The text's encoding, such as utf-8, gb18030 or cp1251."""
    separator: str | None
    """Between cells: comma, semicolon, tab, space (any run of blanks), or the mark itself."""
    decimal: str | None
    """The decimal mark: point or comma."""
    date_order: str | None
    """dmy, mdy or ymd, for dates like 03/04/26."""
    header_row: int | None
    """The row of column names, from 1; 0 for none."""
    sheet: str | None
    """Read only this sheet of a workbook."""


class CompareKeywords(FileKeywords, total=False):
    delay: int | str | timedelta
    """How late a result comes: rows, or such as 90min. Default: 1."""
    ahead: int | str | timedelta
    """How far ahead to estimate: rows, or such as 2h. Default: 0."""
    lab: Sequence[str]
    """Columns that arrive with the result, so count only as history."""
    inputs: Sequence[str]
    """Use only these inputs, even if they look like leaks."""
    ignore: Sequence[str]
    """Never use these columns. Lists may hold patterns: *_Final."""
    text: Sequence[str]
    """Columns to read as text, such as grades that are numbers."""
    sums: Mapping[str, Mapping[str, float]] | None
    """New inputs, each a weighted sum of columns, as in Carbon.FeMn = 0.017 and Carbon.Coke =
    0.96."""
    formula: Sequence[str]
    """A new column, such as 'Basicity = CaO / SiO2'."""
    zeros: Sequence[str]
    """Columns in which a blank means 0, or none for no column."""
    sample: Literal["every", "last"]
    """Which of a heat's samples to estimate: every one, or the last from the first. Default:
    'every'."""
    events: Mapping[str, Literal["sum", "rate", "latest", "last"]] | None
    """What to make of a column of events: sum, rate (times the duration) or latest. A table that is
    given last is not rolled up."""
    bounds: str | tuple[float | None, float | None] | None
    """What the target can be, such as 0..100, 0.. or none. Default: not below 0, if it never has
    been."""
    unit: str | None
    """The target's unit, for reports and pages, where the file gives none."""
    test: float
    """The last rows to backtest on: a share or a count. Default: 0.3."""
    time: str | None
    """The column of sample times, where it is not evident."""
    key: str | None
    """The column of heat, cast or coil numbers: it orders and joins rows."""
    reported: str | None
    """The column of times when the results were reported."""
    group: str | None
    """The column of pots, coils or converters: no history crosses over."""
    when: str | None
    """When the plant is running, such as 'Blast > 1000'."""
    exclude: Sequence[str]
    """Bad periods, each as FROM..TO."""
    order: bool
    """Whether the rows have a time order. If not, the test is random. Default: True."""
    max_age: int | str | timedelta | None
    """How old a value joined by time may be."""
    window: int | str | timedelta | None
    """Average fast tags over this time before a sample."""
    history: bool
    """Whether to use lags. If not, only the inputs and each lab column's last value count. Default:
    True."""
    adapt: bool
    """Whether to go on learning from lab results after training. Default: True."""
    seed: int
    """The seed of random starts and splits. Default: 0."""
    missing: Sequence[str]
    """Numbers that mean no value: -200 in every column, Temp=0 in one, or Temp=none to keep all of
    a column's numbers."""


class FitKeywords(CompareKeywords, total=False):
    model: str
    """The method: blend, ridge, svr, lssvm, local-lssvm, bp, ga-bp, pso-bp or esn. Default:
    'blend'."""
    settings: Mapping[str, Any] | None
    """The method's parameters, by name."""


class FitEachKeywords(FitKeywords, total=False):
    each: str | None
    """Build a sensor for each pot, stand or furnace in this column."""
