"""What a plant learns, held in columns: readings at once, and lab results late."""

from typing import Any, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored


@stored("columns")
class Columns:
    """Arrays of one length, which are cut and joined together."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*[column[rows] for column in vars(self).values()])

    def then(self, *later: Self) -> Self:
        parts = [vars(part).values() for part in (self, *later) if len(part)]
        return type(self)(*map(np.concatenate, zip(*parts, strict=True))) if parts else self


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


@stored("lab-results")
class LabResults(Columns):
    """Each is known once `wait` more readings of its group have come, and not before `reported`."""

    sample: Ints
    """The number of the reading that the sample belongs to."""
    values: Floats
    """(m, 1 + other lab columns), the target first."""
    wait: Ints
    reported: Floats

    @classmethod
    def of(cls, sample: Ints, values: Floats, time: Floats, delay: "Span") -> Self:
        """Results that come `delay` after their samples, which were taken at `time`."""
        reported = time + delay.seconds if delay.seconds else np.full(len(sample), -np.inf)
        return cls(sample, values, np.full(len(sample), delay.rows), reported)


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
        if not self.seconds:
            return f"{self.rows} row{'s' * (self.rows != 1)}"
        for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
            if self.seconds % size == 0:
                return f"{self.seconds / size:g} {unit}"
        return f"{self.seconds:g} s"
