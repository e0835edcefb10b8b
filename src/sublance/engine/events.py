"""What a plant learns, held in columns: readings at once, and lab results late."""

from collections.abc import Callable, Sequence
from dataclasses import field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sublance.base.arrays import Bools, Floats, Ints, Objects, Texts
from sublance.base.languages import ngettext
from sublance.base.lengths import exactly
from sublance.base.messages import Remark, Remarks, status_of, worded
from sublance.base.store import stored


@stored("columns")
class Columns:
    """Arrays of one length, which are cut and joined together.

    Any field but the first may also be a dict of such arrays.
    """

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(
            *[
                {name: array[rows] for name, array in column.items()}
                if type(column) is dict
                else column[rows]
                for column in vars(self).values()
            ]
        )

    def then(self, *later: Self) -> Self:
        """These rows and then the later ones, in new arrays. A part with no rows is left out."""
        parts = [vars(part).values() for part in (self, *later) if len(part)]
        return type(self)(*map(_joined, zip(*parts, strict=True))) if parts else self


def _joined(pieces: Sequence[Any]) -> Any:
    if type(pieces[0]) is dict:
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    return np.concatenate(pieces)


@stored("readings")
class Readings(Columns):
    """Instrument values. A sensor numbers its readings from 0, in the order that they come."""

    values: Floats
    """(n, tags), NaN where missing."""
    time: Floats
    """Seconds, or a count of rows where there is no clock. Never falls."""
    group: Ints
    """The pot, coil or converter. No history crosses from one to another."""
    running: Bools
    """False while the plant stands: such a row gets no estimate and teaches nothing."""

    @classmethod
    def of(cls, values: Floats, time: Floats) -> Self:
        """Readings of one plant that runs throughout."""
        return cls(values, time, np.zeros(len(time), np.int64), np.ones(len(time), bool))


@stored("lab-results", version=2)
class LabResults(Columns):
    """Each is known just before the first reading that comes after its sample, and meets its terms.

    The terms are `wait`, `reported` and `arrived`. A NaN target withdraws the sample's result.
    """

    sample: Ints
    """The number of the reading that the sample belongs to."""
    values: Floats
    """(m, 1 + other lab columns), the target first."""
    wait: Ints
    """If above 0, that reading is of the sample's group, and at least so many of its rows later."""
    reported: Floats
    """The time before which the result is not known, or -inf."""
    arrived: Ints
    """The number of the first reading before which it was in hand; 0 for a file's own results."""

    @classmethod
    def of(cls, sample: Ints, values: Floats, time: Floats, delay: "Span") -> Self:
        """Results that come `delay` after their samples, which were taken at `time`."""
        reported = time + delay.seconds if delay.seconds else np.full(len(sample), -np.inf)
        wait, arrived = np.full(len(sample), delay.rows), np.zeros(len(sample), np.int64)
        return cls(sample, values, wait, reported, arrived)


@stored("estimates")
class Estimates(Columns):
    """What is issued for each row. The numbers are NaN where a row gets no estimate."""

    estimate: Floats
    low: Floats
    high: Floats
    baseline: Floats
    """The last lab result that the estimate knew."""
    remarks: Objects
    """Each row's `Remarks`, the gravest first; () when all is well."""
    outputs: dict[str, NDArray[Any]] = field(default_factory=dict)
    """Named values that are made from the estimates."""

    @classmethod
    def none(cls, count: int, remarks: Remarks) -> Self:
        """`count` rows that get no estimate, all for the same reason.

        >>> Estimates.none(2, (Remark("stopped"),)).status
        array(['stopped', 'stopped'], dtype=object)
        """
        estimate, low, high, baseline = np.full((4, count), np.nan)
        return cls(estimate, low, high, baseline, repeated(remarks, count))

    @property
    def status(self) -> Texts:
        """One word for each row: `ok`, or what its first remark gives."""
        return self._in_words(status_of)

    @property
    def reason(self) -> Texts:
        """All of each row's remarks, in words."""
        return self._in_words(worded)

    def _in_words(self, word: Callable[[Remarks], str]) -> Texts:
        # Rows share a few distinct remarks, so each is worded once.
        rows = self.remarks.tolist()
        words = {remarks: word(remarks) for remarks in set(rows)}
        return np.fromiter(map(words.get, rows), object, len(rows))


def repeated(remarks: Remarks, count: int) -> Objects:
    """The same remarks for `count` rows. `np.full` would take the tuple for a row of values."""
    column = np.empty(count, object)
    column.fill(remarks)
    return column


class Issued(NamedTuple):
    """What an estimator gives for a block of readings and lab results."""

    own: Estimates
    """The estimate of each reading's own row."""
    ahead: Estimates | None
    """Where asked for, the estimate of the furthest row to come, straight after each reading."""
    declined: dict[int, Remark]
    """Why each of the block's results that is not learned is not, by the number of its sample."""


@stored("span")
class Span:
    """A delay or a horizon: so many rows, or so many seconds."""

    rows: int = 0
    seconds: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.rows or self.seconds)

    def __str__(self) -> str:
        """
        >>> str(Span(rows=1)), str(Span(seconds=5400))
        ('1 row', '90 min')
        """
        if self.seconds:
            return exactly(self.seconds)
        return ngettext("{count:,} row", "{count:,} rows", self.rows)
