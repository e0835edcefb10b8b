"""Every decision about columns, clocks and delays. `fit` makes them once; nothing else guesses."""

from dataclasses import field
from typing import Any

from sublance.base.store import stored
from sublance.engine.events import Span


@stored("lab-filling")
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


@stored("join")
class Join:
    """How the columns of another table are brought to the target's rows."""

    table: str
    on: str
    """That table's time or key column."""
    by_key: bool
    columns: dict[str, str]
    """Our name for each column taken, and the table's own."""
    max_age: float = 0.0
    window: float = 0.0
    """Seconds before each sample over which a fast tag is also averaged; 0 for a slow table."""

    @property
    def may_be_late(self) -> bool:
        return self.by_key or not self.window

    def mean_of(self, column: str) -> str:
        return f"{column} (mean of {Span(seconds=self.window)})"


@stored("spec")
class Spec:
    target: str
    delay: Span
    ahead: Span
    inputs: list[str] = field(default_factory=list)
    lab_columns: list[str] = field(default_factory=list)
    categories: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each text input, its values and their shares of the training rows."""
    constants: dict[str, float] = field(default_factory=dict)
    """Left out of the model, but watched in case they move."""
    sums: dict[str, dict[str, float]] = field(default_factory=dict)
    """Inputs that are weighted sums of columns."""
    time: str | None = None
    utc_offset: int | None = None
    """Seconds, where the times had an offset. Then the clock is UTC, and otherwise the wall's."""
    key: str | None = None
    evident_key: str | None = None
    """Labels the rows, and may reverse a file that runs newest first, but never sorts one."""
    group: str | None = None
    reported: str | None = None
    lateness: float = 0.0
    """The usual seconds from sample to report, for a result whose report time is blank."""
    only: dict[str, str] = field(default_factory=dict)
    """The pot or stand whose rows it takes, where a file has the column that names them."""
    ordered: bool = True
    step: float = 1.0
    """The usual time from one row of a group to the next: seconds, or rows without a clock."""
    key_step: float = 1.0
    key_gap: float = float("inf")
    """A longer jump of the key's number is a gap."""
    when: str | None = None
    missing: dict[str, list[float]] = field(default_factory=dict)
    zeros: list[str] = field(default_factory=list)
    """Columns in which a blank means none, such as an alloy that was not added."""
    fillings: dict[str, Filling] = field(default_factory=dict)
    joins: list[Join] = field(default_factory=list)
    reading: dict[str, Any] = field(default_factory=dict)
    """What the table reader settled on."""
    units: dict[str, str] = field(default_factory=dict)

    @property
    def results(self) -> list[str]:
        """The columns of a lab result."""
        return [self.target, *self.lab_columns]

    @property
    def input_tags(self) -> list[str]:
        """The column behind each input of the model. A text column gives one for each value."""
        return [name for name in self.inputs for _ in self.categories.get(name, [name])]

    @property
    def tags(self) -> list[str]:
        """The columns of a reading: the inputs, a flag for each new text value, the constants."""
        return [*self.input_tags, *self.categories, *self.constants]

    @property
    def read_inputs(self) -> list[str]:
        """The inputs, with each sum replaced by its columns."""
        return list(
            dict.fromkeys(term for name in self.inputs for term in self.sums.get(name, [name]))
        )

    def source_of(self, name: str) -> str:
        """The file's own column behind an input."""
        for join in self.joins:
            for ours, own in join.columns.items():
                if name in (ours, join.mean_of(ours)):
                    return own
        return name
