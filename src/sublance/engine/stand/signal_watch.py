"""Tells when an instrument has stood still, or given nothing, for longer than it ever does."""

from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored


class Signals(NamedTuple):
    """Each is (rows, instruments)."""

    values: Floats
    """With the last value in place of a blank."""
    is_frozen: Bools
    blank_for: Ints
    """For how many rows there has been no value, this one included."""


@stored("silence")
class SignalWatch:
    frozen_after: Floats
    """For each instrument, how many times in a row it may repeat itself."""
    last: Floats
    repeats: Ints
    blank_for: Ints

    @classmethod
    def of(cls, frozen_after: Floats) -> Self:
        none = np.zeros(len(frozen_after), np.int64)
        return cls(frozen_after, np.full(len(frozen_after), np.nan), none, none)

    def follow(self, values: Floats) -> Signals:
        """A blank neither ends a run of repeats nor adds to it.

        >>> signals = SignalWatch.of(np.array([2])).follow(np.array([[5, 5, np.nan, 5, 6]]).T)
        >>> signals.is_frozen.ravel(), signals.blank_for.ravel()
        (array([False, False, False,  True, False]), array([0, 0, 1, 0, 0]))
        """
        is_given = np.isfinite(values)
        held = _last_where(is_given, values, self.last)
        moved = is_given & (values != held[:-1])
        repeats = _counted(is_given, moved, self.repeats)
        blank_for = _counted(~is_given, is_given, self.blank_for)
        self.last, self.repeats, self.blank_for = held[-1], repeats[-1], blank_for[-1]
        return Signals(held[1:], repeats[1:] >= self.frozen_after, blank_for[1:])


def _last_where(chosen: Bools, values: np.ndarray, before: np.ndarray) -> np.ndarray:
    """`before`, and then down each column the last of the values that were chosen."""
    places = np.zeros((len(values) + 1, len(before)), np.int64)
    places[1:] = chosen * np.arange(1, len(values) + 1)[:, None]
    places = np.maximum.accumulate(places)
    return np.concatenate([before[None], values])[places, np.arange(len(before))]


def _counted(counts: Bools, resets: Bools, before: Ints) -> Ints:
    """`before`, and then down each column how many rows have counted since the last reset."""
    totals = np.concatenate([before[None], counts]).cumsum(axis=0)
    return totals - _last_where(resets, totals[1:], np.zeros_like(before))
