"""Lags and exponential means of a stream of vectors, kept apart for each group."""

from dataclasses import field
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints, empty
from sublance.base.store import stored
from sublance.numerics.linear import exponential_means

MAX_GROUPS = 2000
"""How many groups are remembered. Those heard from longest ago go first."""


class Recalled(NamedTuple):
    values: Floats
    """The taps, then for each half-life the means of the smoothed columns."""
    unchanged: Ints
    """For how many entries each column has kept its value."""


@stored("lag-buffer")
class Memory:
    """A missing value is held at the one before it, or at `default` when there was none."""

    default: Floats
    tap_lags: Ints
    tap_columns: Ints
    smoothed: Ints
    half_lives: tuple[float, ...] = ()
    groups_: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    tails_: Floats = field(default_factory=empty)
    means_: Floats = field(default_factory=empty)
    unchanged_: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of_last(cls, default: Floats) -> Self:
        """A memory of nothing but each column's latest value."""
        columns = np.arange(len(default))
        return cls(default, np.zeros_like(columns), columns, columns[:0])

    def __post_init__(self) -> None:
        if not len(self.groups_):
            tails, means, unchanged = self._blank()
            self.tails_, self.means_, self.unchanged_ = tails[:0], means[:0], unchanged[:0]

    def _blank(self) -> tuple[Floats, Floats, Ints]:
        depth = int(self.tap_lags.max(initial=0)) + 1
        return (
            np.tile(self.default, (1, depth, 1)),
            np.tile(self.default[self.smoothed], (1, len(self.half_lives), 1)),
            np.zeros((1, len(self.default)), np.int64),
        )

    def advance(
        self, values: Floats, group: Ints, restart: Bools, asking: Ints, known: Ints
    ) -> Recalled:
        """Take in `values`, and recall for group `asking[i]` what it held after `known[i]` of them.

        History starts afresh at an entry where `restart` is set.
        """
        groups, lane = _lanes(np.concatenate([group, asking]))
        slots, tails, means, unchanged = self._look_up(groups)
        depth, width = tails.shape[1:]
        if not len(values):  # as for most live readings, which bring no lab result
            held = [tails[:, -1 - self.tap_lags, self.tap_columns], *means.transpose(1, 0, 2)]
            return Recalled(np.concatenate(held, axis=1)[lane], unchanged[lane])

        # Lay the entries out group by group, each headed by what the group remembered.
        stride = len(values) + 1
        keys = np.concatenate(
            [np.arange(len(groups)) * stride, lane[: len(values)] * stride + np.arange(1, stride)]
        )
        order = np.argsort(keys, kind="stable")
        keys, head = keys[order], order < len(groups)
        heads = np.flatnonzero(head)
        ends = np.append(heads[1:], len(keys)) - 1
        asked = np.searchsorted(keys, lane[len(values) :] * stride + known, side="right") - 1
        place = np.arange(len(keys))[:, None]

        entries = np.vstack([tails[:, -1], values])[order]
        if (missing := np.isnan(entries)).any():
            entries = entries[np.maximum.accumulate(np.where(missing, 0, place)), np.arange(width)]
        fresh = np.concatenate([np.zeros(len(groups), bool), restart])[order]
        fresh[heads[(slots < 0) & (ends > heads)] + 1] = True
        starts = head | fresh

        # A start takes up a whole tail's length, so that no lag reaches back past it.
        repeats = np.where(starts, depth, 1)
        padded, position = np.repeat(entries, repeats, axis=0), np.cumsum(repeats) - 1
        back = np.arange(1 - depth, 1)
        padded[position[heads, None] + back] = tails
        taps = position[asked, None] * width + (self.tap_columns - self.tap_lags * width)
        recalled = [padded.take(taps)]

        smoothed = entries[:, self.smoothed]
        for index, half_life in enumerate(self.half_lives):
            smoothed[heads] = means[:, index]
            keep = np.where(starts[1:], 0.0, 0.5 ** (1 / half_life))
            running = exponential_means(smoothed[1:], smoothed[0], keep)
            means[:, index] = running[ends]
            recalled.append(running[asked])

        changed = entries != entries[place[:, 0] - 1]
        changed[starts] = True
        since = np.maximum.accumulate(np.where(changed, place, 0))
        carried = np.where(head[since], unchanged[np.cumsum(head) - 1], 0)
        runs = place - since + carried

        heard = np.flatnonzero(ends > heads)
        heard = heard[np.argsort(order[ends[heard]])]
        last = ends[heard]
        self._keep(groups[heard], padded[position[last, None] + back], means[heard], runs[last])
        return Recalled(np.hstack(recalled), runs[asked])

    def _look_up(self, groups: Ints) -> tuple[Ints, Floats, Floats, Ints]:
        """Where each group is kept (-1 if it is new), and copies of what it holds."""
        index = {group: slot for slot, group in enumerate(self.groups_.tolist())}
        slots = np.array([index.get(group, -1) for group in groups.tolist()], np.int64)
        tails, means, unchanged = self.tails_, self.means_, self.unchanged_
        if slots.min(initial=0) < 0:
            kept = zip((tails, means, unchanged), self._blank(), strict=True)
            tails, means, unchanged = (np.concatenate(parts) for parts in kept)
        return slots, tails[slots], means[slots], unchanged[slots]

    def _keep(self, groups: Ints, tails: Floats, means: Floats, unchanged: Ints) -> None:
        heard = set(groups.tolist())
        if silent := [slot for slot, old in enumerate(self.groups_.tolist()) if old not in heard]:
            groups = np.concatenate([self.groups_[silent], groups])
            tails = np.concatenate([self.tails_[silent], tails])
            means = np.concatenate([self.means_[silent], means])
            unchanged = np.concatenate([self.unchanged_[silent], unchanged])
        latest = slice(-MAX_GROUPS, None)
        self.groups_, self.tails_ = groups[latest], tails[latest]
        self.means_, self.unchanged_ = means[latest], unchanged[latest]


def _lanes(group: Ints) -> tuple[Ints, Ints]:
    """The distinct groups, and each entry's place among them."""
    if (group == group[:1]).all():
        return group[:1], np.zeros(len(group), np.int64)
    return np.unique(group, return_inverse=True)
