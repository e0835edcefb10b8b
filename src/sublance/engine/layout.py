"""What an application's raw rows look like. `fit` decides it once, and nothing else guesses."""

import re
from abc import ABC, abstractmethod
from dataclasses import field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.languages import in_english
from sublance.base.lengths import exactly
from sublance.base.store import stored
from sublance.engine.events import Span
from sublance.engine.formulas.terms import Term, columns_behind
from sublance.engine.rows import Cells, Rows

TWO_WEEKS = 14 * 86400.0
_SIX_HOURS = 6 * 3600.0


@stored("lab-filling", fixed=True)
class Filling:
    """How an export filled a lab column between its real samples."""

    interpolated: bool
    period: int = 0
    """Rows from one sample to the next, where they come at a steady pace."""
    tolerance: float = 0.0
    """The largest bend of an interpolated line that is only rounding."""
    by_time: bool = False
    """Whether that line is straight in time, rather than in rows."""
    phase_rows: int = 0
    """How many first rows show where the samples fall, if corners cannot."""


class Summary(ABC):
    """A stage that makes a few numbers of all the rows that a table has for one key.

    It runs as the rows come in, ahead of the history, so that they need not be kept.
    """

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The columns that it fills, which are among the layout's optional numbers."""

    @abstractmethod
    def of(self, cells: Cells) -> list[float] | None:
        """A value for each name from one key's rows, as they came. None if they are of no use."""


@stored("total", fixed=True)
class Total:
    """One number that is made of a heat's events."""

    kind: str
    """`sum`; `minutes`, which is the sum of each value times its event's duration; or `latest`."""
    column: str | None = None
    """With none, each event counts as 1."""
    since_sample: bool = False
    """Whether it starts afresh at a sample, and not only when the heat begins."""
    word: str | None = None
    """If given, only the events of this material or kind count."""
    usual: float = 0.0
    """What stands in for a latest value until the heat has one."""
    always_given: bool = False
    """Whether every event has a value, so that a blank is a lost one and makes the sum unknown."""


@stored("event-table", fixed=True)
class EventTable:
    """What a table with several timed rows for a heat holds, and what is made of it."""

    ends: dict[str, str]
    """For each column, the column of the times at which its events ended."""
    start: str | None = None
    """The column of the times at which they began."""
    sorted_by: str | None = None
    """The column that names each event's material or kind."""
    totals: dict[str, Total] = field(default_factory=dict)
    duration: str | None = None
    """The column that says how long they took, in a table that has only one time."""
    unit: float = 60.0
    """The seconds in that column's unit."""
    stamped_at_start: bool = False
    """Whether that one time is each event's start, so that it ended its duration later."""

    def minutes(self, events: Rows) -> Floats | None:
        """How long each took, if the table tells."""
        if self.duration:
            return events.cells[self.duration] * self.unit / 60
        return (events.time - events.cells[self.start]) / 60 if self.start else None

    def columns_of(self, total: Total) -> list[str]:
        """The columns that a total rests on. A bare count rests on the times."""
        own = [total.column or next(iter(self.ends.values()))]
        if total.kind == "minutes" or self.stamped_at_start:
            own += filter(None, (self.start, self.duration))
        return own + ([self.sorted_by] if self.sorted_by and total.word else [])


@stored("join", fixed=True)
class Join:
    """A further table, whose rows are matched to the estimated rows by time or by key."""

    table: str
    on: str
    """That table's time or key column."""
    by_key: bool
    columns: dict[str, str]
    """Our name for each column taken, and the table's own."""
    max_age: float = 0.0
    """Seconds for which a value joined by time still counts as the latest."""
    window: float = 0.0
    """Seconds before each sample over which a fast tag is also averaged; 0 for a slow table."""
    texts: list[str] = field(default_factory=list)
    """Those of our columns that hold text."""
    summary: Summary | None = None
    """For a table with many rows a key: what the estimated row takes of them."""
    events: EventTable | None = None
    """For a table with several timed rows a key: how they are rolled up."""
    times: list[str] = field(default_factory=list)
    """Those of our columns that hold times, as seconds."""
    on_change: list[str] = field(default_factory=list)
    """Tags that are logged only when they change, so that a value holds however old it is."""

    @property
    def numbers(self) -> list[str]:
        return [name for name in self.columns if name not in self.texts]

    @property
    def averaged(self) -> list[str]:
        """The columns that are also given as a mean over the window."""
        steady = [*self.on_change, *self.times]
        return [name for name in self.numbers if self.window and name not in steady]

    @property
    def made(self) -> list[str]:
        """The columns that it gives each estimated row."""
        if self.events:
            return list(self.events.totals)
        return [*self.columns, *map(self.mean_of, self.averaged)]

    def mean_of(self, column: str) -> str:
        """The name of a column, so it is the same in every language."""
        return f"{column} (mean of {_in_english(self.window)})"


@lru_cache(maxsize=64)
def _in_english(seconds: float) -> str:
    """Every reading asks for this, so it is worded only once."""
    return in_english(exactly(seconds))


@stored("layout", fixed=True)
class Layout:
    """The columns that a source must bring, and the clocks by which its rows are placed."""

    numbers: list[str] = field(default_factory=list)
    """The columns of numbers in the estimated rows' own table."""
    texts: list[str] = field(default_factory=list)
    """Its columns of text."""
    optional: list[str] = field(default_factory=list)
    """The columns, of any table, that a source may leave out."""
    joins: list[Join] = field(default_factory=list)
    missing: dict[str, list[float]] = field(default_factory=dict)
    """For any column, the numbers that stand for "no value"."""
    formulas: dict[str, Term] = field(default_factory=dict)
    """Columns that no source brings, but that are worked out from the others of one row."""
    renamed: dict[str, str] = field(default_factory=dict)
    """What the plant now calls columns that had other names in the fit."""
    without: list[str] = field(default_factory=list)
    """Columns that are no longer read, even where a source has them."""

    lab: list[str] = field(default_factory=list)
    """The columns of a lab result, the targets first. A row has a result if a target is filled."""
    target_count: int = 1
    """More than one where each estimator has its own, such as the elements of one analysis."""
    gauges: list[str] = field(default_factory=list)
    """Optional columns of which a stage makes the results, so that without them none is learned."""
    lab_for_refit: list[str] = field(default_factory=list)
    """Further columns of a live result, which no estimator uses but a new fit would."""
    lab_joins: list[Join] = field(default_factory=list)
    """Where a file has some of those columns in other tables than the target's."""
    lab_curves: list[Join] = field(default_factory=list)
    """Those columns that may come as a curve for each key, which is summarised as it is read."""
    sampled: str | None = None
    """Where the rows are a log, and the results a table of their own: its column of sample times.

    A sample then belongs to the last row of its group at or before that time.
    """
    delay: Span = field(default_factory=lambda: Span(rows=1))
    """How late a file's result is known."""
    reported: str | None = None
    """The column of times before which a file's results are not known either."""
    lateness: float = 0.0
    """The usual seconds from sample to report, for a result whose report time is blank."""
    fillings: dict[str, Filling] = field(default_factory=dict)
    patience: float = TWO_WEEKS
    """Seconds for which a row can still be given a result, or have it corrected."""

    time: str | None = None
    time_in_seconds: bool = False
    """Whether that column counts seconds from the start of a recording, and holds no dates."""
    utc_offset: int | None = None
    """Seconds, where the times had an offset. Then the clock is UTC, and otherwise the wall's."""
    key: str | None = None
    samples: str | None = None
    """Where a heat has several samples: `every` if each is estimated, or else `last`."""
    same_key_within: float = 0.0
    """Seconds within which a further row of a key is only another sample of the first, if ever."""
    evident_key: str | None = None
    """Labels the rows, and may reverse a file that runs newest first, but never sorts one.

    It may be the same column as `key`, which then only tells the rows apart.
    """
    group: str | None = None
    group_aliases: list[str] = field(default_factory=list)
    """What other tables call that column."""
    padded_groups: bool = False
    """Whether one system may write 0101 for the group that another calls 101."""
    labels: list[str] = field(default_factory=list)
    """Further columns that a file's answers repeat. A blank counts as the cell above it."""
    only: dict[str, str] = field(default_factory=dict)
    """The pot or stand whose rows it takes, where a source has the column that names them."""
    only_case_matters: bool = False
    """Whether the plant has another whose name differs in case alone, as a1 does from A1."""
    ordered: bool = True
    step: float = 1.0
    """The usual time from one row of a group to the next: seconds, or rows without a clock."""
    slack: float = 0.0
    """Seconds by which one group's rows may trail another's, and still count as on time."""
    reach: float = 0.0
    """Seconds by which a sample's time may differ from its row's."""

    reading: dict[str, Any] = field(default_factory=dict)
    """What the table reader settled on."""
    units: dict[str, str] = field(default_factory=dict)

    @property
    def targets(self) -> list[str]:
        return self.lab[: self.target_count]

    @property
    def columns(self) -> list[str]:
        """The columns of all tables that a live reading may hold."""
        return [*self.numbers, *self.texts, *(name for join in self.joins for name in join.columns)]

    @property
    def needed(self) -> list[str]:
        """Those that it should hold."""
        return [name for name in self.columns if name not in self.spared or name in self.gauges]

    @property
    def has_events(self) -> bool:
        """Whether a row is a moment in a heat, so that it needs only its key and its time."""
        return bool(self.samples) or any(join.events for join in self.joins)

    def raw_columns(self, names: list[str]) -> list[str]:
        """These columns, with each formula replaced by those that a source must bring for it."""
        return columns_behind(names, self.formulas)

    @property
    def spared(self) -> list[str]:
        """The columns that a source need not bring."""
        gone = set(self.without)
        lost = [name for name in self.formulas if gone.intersection(self.raw_columns([name]))]
        return [*self.optional, *self.without, *lost]

    @property
    def own_columns(self) -> list[str]:
        """The columns that the estimated rows' own table must have."""
        return [name for name in (*self.numbers, *self.texts) if name not in self.spared]

    @property
    def sorting_key(self) -> str | None:
        """The key, if it also gives the order of the rows."""
        return None if self.key == self.evident_key else self.key

    @property
    def window(self) -> float:
        """Over how many seconds fast tags are averaged, if any are."""
        return max((join.window for join in self.joins), default=0.0)

    @property
    def leap(self) -> float:
        """A row that is stamped this long after the one before may have a wrong stamp.

        It is five steps, or six hours in a slow plant, so that an ordinary pause is no leap.
        """
        return max(min(5 * self.step, _SIX_HOURS), 1.5 * self.step)

    def group_name(self, written: str) -> str:
        """The one name of a group, however a table or a message writes it.

        >>> Layout(padded_groups=True).group_name("0101"), Layout().group_name("0101")
        ('101', '0101')
        """
        return re.sub(r"^0+(\d+)$", r"\1", written.strip()) if self.padded_groups else written

    def source_of(self, name: str) -> str:
        """The file's own column behind one of ours."""
        for join in (*self.joins, *self.lab_joins):
            for ours, own in join.columns.items():
                if name in (ours, join.mean_of(ours)):
                    return own
        return name

    def tag_behind(self, name: str) -> str:
        """The fast tag that this column is the mean of, or else the column itself."""
        means = {join.mean_of(tag): tag for join in self.joins for tag in join.averaged}
        return means.get(name, name)

    def present_name(self, name: str) -> str:
        """What the plant's files now call the column behind one of ours."""
        own = self.source_of(name)
        return next((new for old, new in self.renamed.items() if self.source_of(old) == own), own)

    def without_codes(self, rows: Rows) -> Rows:
        """The rows, with the numbers that stand for "no value" made blank, and what is not read."""
        blanked = {
            name: np.where(np.isin(rows.cells[name], codes), np.nan, rows.cells[name])
            for name, codes in self.missing.items()
            if name in rows.cells and rows.cells[name].dtype != object
        }
        unread = set(self.spared) - set(self.optional) if self.without else set()
        for name in rows.cells.keys() & unread:
            blank = "" if rows.cells[name].dtype == object else np.nan
            blanked[name] = np.full_like(rows.cells[name], blank)
        return replace(rows, cells=rows.cells | blanked) if blanked else rows
