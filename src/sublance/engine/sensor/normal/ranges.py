"""Where each signal usually lies, which grows with what lasts and shrinks when that has gone."""

from dataclasses import field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints, empty
from sublance.base.store import stored

MARGIN = 0.25
"""The share of its range by which a value may be outside it without remark."""


class Limits(NamedTuple):
    low: Floats
    high: Floats

    def exclude(self, values: Floats) -> Bools:
        """Which values are outside. A blank is not."""
        return (values < self.low[: values.shape[-1]]) | (values > self.high[: values.shape[-1]])


@stored("extent", fixed=True)
class Extent:
    """The range of each signal, and the ever wider limits around it."""

    low: Floats
    high: Floats
    margin: Floats
    """A value is remarked on when it is this far outside."""
    notable_at: Floats
    """In margins: from how far outside a value counts towards a wider range."""
    clip_at: Floats
    """In margins: how far outside a value is clipped for the models."""
    wild_at: Floats
    """In margins: how far outside a value says nothing."""

    @cached_property
    def usual(self) -> Limits:
        return self._widened(0.0)

    @cached_property
    def notable(self) -> Limits:
        return self._widened(self.notable_at)

    @cached_property
    def tolerated(self) -> Limits:
        return self._widened(1.0)

    @cached_property
    def clipped(self) -> Limits:
        return self._widened(self.clip_at)

    @cached_property
    def credible(self) -> Limits:
        return self._widened(self.wild_at)

    def reaching(self, low: Floats, high: Floats) -> "Extent":
        """The extent that takes in these values too. A blank one changes nothing."""
        low, high = np.fmin(self.low, low), np.fmax(self.high, high)
        margin = np.maximum(self.margin, MARGIN * (high - low))
        return replace(self, low=low, high=high, margin=margin)

    def _widened(self, margins: Floats | float) -> Limits:
        return Limits(self.low - margins * self.margin, self.high + margins * self.margin)


@stored("running-ranges")
class RunningRanges:
    """Starts from the training rows' extent, and takes in what is seen outside it often enough.

    >>> extent = Extent(*np.array([[0.0], [4], [1], [0.5], [2], [16]]))
    >>> ranges = RunningRanges(extent, extent, lasting=np.array([3]), epoch=1000)
    >>> values = np.array([[6.0], [2.0], [6.0], [6.0], [6.0]])
    >>> notable = ranges.now.notable.exclude(values)
    >>> ranges.rows_until_change(notable)
    4
    >>> ranges.take_in(values[:4], notable[:4])
    >>> ranges.now.high
    array([6.])
    """

    trained: Extent
    now: Extent
    lasting: Ints
    """For each signal, how many values outside its range make it grow."""
    epoch: int
    """After so many rows, a range shrinks to what was trained on or seen in that time."""
    rows_: int = 0
    """How many rows of this epoch have passed."""
    outside_: dict[int, Floats] = field(default_factory=dict)
    """By signal, the values of this epoch that its range has not reached."""
    seen_: Floats = field(default_factory=empty)
    """(2, signals): the extremes of this epoch. It is empty while no range has grown."""

    def rows_until_change(self, notable: Bools) -> int:
        """How many of the rows, with these cells outside the ranges, the ranges hold for."""
        rows = min(len(notable), self.epoch - self.rows_)
        if np.count_nonzero(notable):
            for signal in np.flatnonzero(notable.any(axis=0)).tolist():
                needed = max(self.lasting.item(signal) - len(self.outside_.get(signal, ())), 1)
                if len(found := np.flatnonzero(notable[:rows, signal])) >= needed:
                    rows = found.item(needed - 1) + 1
        return rows

    def take_in(self, values: Floats, notable: Bools) -> None:
        """Learn from no more rows than `rows_until_change` allows."""
        if self.seen_.size:
            inside = np.where(notable, np.nan, values)
            self._see(np.fmin.reduce(inside), np.fmax.reduce(inside))
        if np.count_nonzero(notable):
            for signal in np.flatnonzero(notable.any(axis=0)).tolist():
                self._count(signal, values[notable[:, signal], signal])
        self.rows_ += len(values)
        if self.rows_ == self.epoch:
            self._end_epoch()

    def _count(self, signal: int, values: Floats) -> None:
        outside = np.append(self.outside_.pop(signal, empty()), values)
        if len(outside) >= (lasting := self.lasting[signal]):
            # Each end goes out as far as so many values have been.
            reached, in_order = np.full((2, len(self.now.low)), np.nan), np.sort(outside)
            reached[:, signal] = in_order[lasting - 1], in_order[-lasting]
            self.now = self.now.reaching(*reached)
            self._see(*reached)
            low, high = self.now.notable
            outside = outside[(outside < low[signal]) | (outside > high[signal])]
        self.outside_[signal] = outside

    def _see(self, low: Floats, high: Floats) -> None:
        if self.seen_.size:
            low, high = np.fmin(self.seen_[0], low), np.fmax(self.seen_[1], high)
        self.seen_ = np.array([low, high])

    def _end_epoch(self) -> None:
        self.rows_, self.outside_ = 0, {}
        if self.seen_.size:
            self.now = self.trained.reaching(*self.seen_.clip(self.now.low, self.now.high))
            self.seen_ = np.full_like(self.seen_, np.nan)
