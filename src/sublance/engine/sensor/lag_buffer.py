"""Lags and exponential means of a stream of vectors, kept apart for each group."""

from dataclasses import field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints, empty
from sublance.base.store import stored
from sublance.numerics.linear import exponential_means

MAX_GROUPS = 2000
"""How many groups a new sensor remembers."""
_LONGER_THAN_ANY_RUN = 2**32


class Recalled(NamedTuple):
    """What a buffer held, with a row for each time that it was asked."""

    values: Floats
    """The taps, then for each half-life the means of the smoothed columns."""
    unchanged: Ints
    """For how many entries each column has kept its value."""


class _Lanes(NamedTuple):
    """A block's entries laid out group by group. Each lane is headed by a row for its past."""

    groups: list[int]
    """Those that are only asked, then those with entries, the last heard from at the end."""
    heard: int
    """How many of them have entries."""
    order: Ints
    """Puts the heads, followed by the entries, into lanes."""
    heads: Ints
    ends: Ints
    asked: Ints
    """The row of the lanes that answers each question."""


@stored("lag-buffer", version=2)
class LagBuffer:
    """Remembers enough of each group's entries to give their lags and their exponential means.

    This one gives the latest value, the one before, and a mean with a half-life of one entry.
    Pot 7 is asked after each of three entries, of which the second belongs to pot 9:

    >>> buffer = LagBuffer(np.zeros(1), np.array([0, 1]), np.array([0, 0]), np.array([0]), (1.0,))
    >>> values, pots = np.array([[4.0], [100.0], [8.0]]), np.array([7, 9, 7])
    >>> buffer.advance(values, pots, np.zeros(3, bool), np.full(3, 7), np.array([1, 2, 3])).values
    array([[4., 4., 4.],
           [4., 4., 4.],
           [8., 4., 6.]])
    """

    default: Floats
    """What a group holds before its first entry. A missing value is held at the one before it."""
    tap_lags: Ints
    tap_columns: Ints
    """Tap i is column `tap_columns[i]`, as it was `tap_lags[i]` entries ago."""
    smoothed: Ints
    """The columns that get an exponential mean for each half-life."""
    half_lives: tuple[float, ...] = ()
    """In entries."""
    max_groups: int = MAX_GROUPS
    """How many groups are remembered. Those heard from longest ago go first."""
    groups_: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    tails_: Floats = field(default_factory=empty)
    """(groups, depth, columns): the latest entries, as far back as the longest lag."""
    means_: Floats = field(default_factory=empty)
    """(groups, half-lives, smoothed columns)."""
    unchanged_: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """(groups, columns)."""
    _latest: dict[int, Floats] | None = None

    @classmethod
    def of_last(cls, default: Floats) -> Self:
        """A buffer of nothing but each column's latest value."""
        columns = np.arange(len(default))
        return cls(default, np.zeros_like(columns), columns, columns[:0])

    def __post_init__(self) -> None:
        if not len(self.groups_):
            tails, means, unchanged = self._blank()
            self.tails_, self.means_, self.unchanged_ = tails[:0], means[:0], unchanged[:0]

    def latest(self, asking: Ints) -> Floats:
        """The taps and means that each of these groups holds now."""
        groups = asking.tolist()
        # Most readings bring no lab result, so the lab's buffers are asked the same many times.
        if self._latest is None or len(self._latest) > self.max_groups:
            self._latest = {}
        if others := list(set(groups).difference(self._latest)):
            tails, means, _ = self._held(self._slots(others))
            taps = tails[:, -1 - self.tap_lags, self.tap_columns]
            rows = np.concatenate([taps, means.reshape(len(others), -1)], axis=1)
            self._latest.update(zip(others, rows, strict=True))
        if not groups:
            return np.empty((0, len(self.tap_lags) + len(self.half_lives) * len(self.smoothed)))
        return np.array([self._latest[group] for group in groups])

    def advance(
        self, values: Floats, group: Ints, restart: Bools, asking: Ints, known: Ints
    ) -> Recalled:
        """Take in a block of entries, and say what the buffer held at given points of it.

        Args:
            values: The entries (n, columns), NaN where missing.
            group: The group of each entry.
            restart: The entries at which their group's history starts afresh.
            asking: The group that each question is about.
            known: For each question, how many of the entries had been taken in.
        """
        if not len(values):
            return Recalled(self.latest(asking), self._held(self._slots(asking.tolist()))[2])
        lanes = _lay_out(group, asking, known)
        slots = self._slots(lanes.groups)
        tails, means, unchanged = self._held(slots)
        entries = _filled(np.concatenate([tails[:, -1], values]).take(lanes.order, axis=0))
        starts = np.concatenate([[True] * len(slots), restart]).take(lanes.order)
        if -1 in slots:  # A new group's lags repeat its first entry, and not the default.
            new = (np.array(slots) < 0) & (lanes.ends > lanes.heads)
            starts[lanes.heads[new] + 1] = True

        taps, tails = self._lags(entries, starts, tails, lanes)
        means = self._means(entries, starts, means, lanes.heads)
        unchanged = _run_lengths(entries, starts, unchanged, lanes.heads)
        ends = lanes.ends[-lanes.heard :]
        self._keep(
            lanes.groups[-lanes.heard :],
            tails[-lanes.heard :],
            means.take(ends, axis=0),
            unchanged.take(ends, axis=0),
        )
        means = means.take(lanes.asked, axis=0).reshape(len(asking), means[0].size)
        return Recalled(np.concatenate([taps, means], axis=1), unchanged.take(lanes.asked, axis=0))

    def _lags(
        self, entries: Floats, starts: Bools, tails: Floats, lanes: _Lanes
    ) -> tuple[Floats, Floats]:
        """The taps for each question, and the new tail of each lane."""
        # A start is repeated to a whole tail's length, so that no lag reaches back past it.
        repeats = np.where(starts, tails.shape[1], 1)
        padded, rows = entries.repeat(repeats, axis=0), repeats.cumsum()[:, None]
        padded[rows.take(lanes.heads, axis=0) + self._tail_rows] = tails
        taps = padded.take(rows.take(lanes.asked, axis=0) * tails.shape[2] + self._tap_cells)
        return taps, padded.take(rows.take(lanes.ends, axis=0) + self._tail_rows, axis=0)

    def _means(self, entries: Floats, starts: Bools, before: Floats, heads: Ints) -> Floats:
        """The exponential means after each row: (rows, half-lives, smoothed columns)."""
        shape = len(self.half_lives), len(entries), len(self.smoothed)
        if 0 in shape:
            return np.empty(shape).swapaxes(0, 1)
        # A start keeps nothing of what came before, so the half-lives can be run end to end.
        series = entries.take(self.smoothed, axis=1)[None].repeat(shape[0], axis=0)
        series[:, heads] = before.swapaxes(0, 1)
        series, keep = series.reshape(-1, shape[2]), (self._keeps * ~starts).ravel()
        return exponential_means(series[1:], series[0], keep[1:]).reshape(shape).swapaxes(0, 1)

    @cached_property
    def _tail_rows(self) -> Ints:
        """The rows of a tail, counted from just after its end."""
        return np.arange(-1 - self.tap_lags.max(initial=0), 0)

    @cached_property
    def _tap_cells(self) -> Ints:
        """The cell of each tap, counted in the same way."""
        return self.tap_columns - (self.tap_lags + 1) * len(self.default)

    @cached_property
    def _keeps(self) -> Floats:
        """The share of each mean that outlasts an entry, as a column."""
        return 0.5 ** (1 / np.array(self.half_lives)[:, None])

    def _slots(self, groups: list[int]) -> list[int]:
        """Where each group is kept, or -1 if it is new."""
        slots = dict(zip(self.groups_.tolist(), range(len(self.groups_)), strict=True))
        return [slots.get(group, -1) for group in groups]

    def _held(self, slots: list[int]) -> tuple[Floats, Floats, Ints]:
        tails, means, unchanged = self.tails_, self.means_, self.unchanged_
        if -1 in slots:
            blank = self._blank()
            tails, means = np.concatenate([tails, blank[0]]), np.concatenate([means, blank[1]])
            unchanged = np.concatenate([unchanged, blank[2]])
        at = np.array(slots, np.int64)
        return tails.take(at, axis=0), means.take(at, axis=0), unchanged.take(at, axis=0)

    def _blank(self) -> tuple[Floats, Floats, Ints]:
        return (
            np.tile(self.default, (1, len(self._tail_rows), 1)),
            np.tile(self.default[self.smoothed], (1, len(self.half_lives), 1)),
            np.zeros((1, len(self.default)), np.int64),
        )

    def _keep(self, groups: list[int], tails: Floats, means: Floats, unchanged: Ints) -> None:
        """Store what these groups now hold, after the groups that were silent."""
        before, heard = self.groups_.tolist(), set(groups)
        if len(heard) > self.max_groups or not heard.issuperset(before):
            silent = [slot for slot, group in enumerate(before) if group not in heard]
            groups = ([before[slot] for slot in silent] + groups)[-self.max_groups :]
            tails, means, unchanged = (
                np.concatenate(parts)[-self.max_groups :]
                for parts in zip(self._held(silent), (tails, means, unchanged), strict=True)
            )
        self.groups_, self._latest = np.array(groups), None
        self.tails_, self.means_, self.unchanged_ = tails, means, unchanged


def _lay_out(group: Ints, asking: Ints, known: Ints) -> _Lanes:
    last_first = dict.fromkeys(group[::-1].tolist())
    groups = [*set(asking.tolist()).difference(last_first), *reversed(last_first)]
    if len(groups) == 1:  # One lane is in order as it comes.
        order = np.arange(len(group) + 1)
        return _Lanes(groups, 1, order, order[:1], order[-1:], known)

    # A row's key sorts it by lane, and then by how many entries had come.
    stride, by_name = len(group) + 1, np.argsort(groups)
    lane = by_name[np.searchsorted(groups, np.concatenate([group, asking]), sorter=by_name)]
    head_keys = np.arange(len(groups)) * stride
    keys = np.concatenate([head_keys, lane[: len(group)] * stride + np.arange(1, stride)])
    order = keys.argsort()
    keys = keys[order]
    ends = keys.searchsorted(head_keys + stride) - 1
    asked = keys.searchsorted(lane[len(group) :] * stride + known, side="right") - 1
    return _Lanes(groups, len(last_first), order, keys.searchsorted(head_keys), ends, asked)


def _filled(entries: Floats) -> Floats:
    """Each missing value held at the one above it."""
    missing = np.isnan(entries)
    if not np.count_nonzero(missing):
        return entries
    sources = np.maximum.accumulate(np.where(missing, 0, np.arange(len(entries))[:, None]))
    return np.take_along_axis(entries, sources, axis=0)


def _run_lengths(entries: Floats, starts: Bools, before: Ints, heads: Ints) -> Ints:
    """For how many rows each column has kept its value, going on from `before` at the heads."""
    # The clock leaps at a start, so that a head's last change is later than all above it.
    clock = np.where(starts, _LONGER_THAN_ANY_RUN, 1).cumsum()[:, None]
    changed_at = np.empty(entries.shape, np.int64)
    changed_at[1:] = clock[1:] * ((entries[1:] != entries[:-1]) | starts[1:, None])
    changed_at[heads] = clock.take(heads, axis=0) - before
    return clock - np.maximum.accumulate(changed_at)
