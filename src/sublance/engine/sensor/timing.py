"""What was known when each estimate was issued. Nothing else in a sensor reasons about time."""

from dataclasses import field
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.events import LabResults, Readings, Span
from sublance.engine.sensor.lag_buffer import MAX_GROUPS

_MOST_TO_COME = 100_000


class Schedule(NamedTuple):
    readable: Ints
    """For each row, how many readings its estimate may use."""
    due: Ints
    """For each lab result, the first row whose estimate may use it; past the end if none may."""


class Horizon(NamedTuple):
    """The rows that a sensor looks ahead to: so many in each group, so far apart in time."""

    rows: int
    step: float


@stored("timing", version=2)
class Timing:
    """When each reading and each lab result may first be used.

    Of six hourly rows, the first two are sampled, and each result takes 90 minutes:

    >>> readings = Readings.of(np.zeros((6, 1)), 3600.0 * np.arange(6))
    >>> results = LabResults.of(np.arange(2), np.ones((2, 1)), readings.time[:2], Span(0, 5400))
    >>> Timing(ahead=Span()).schedule(readings, 0, results)
    Schedule(readable=array([1, 2, 3, 4, 5, 6]), due=array([2, 3]))

    An estimate that is issued two hours ahead of its row has less to go on:

    >>> Timing(ahead=Span(seconds=7200)).schedule(readings, 0, results)
    Schedule(readable=array([0, 0, 1, 2, 3, 4]), due=array([4, 5]))
    """

    ahead: Span
    """How long before its row an estimate is issued."""
    longest_step: float = np.inf
    """More time than this between two readings of a group is a gap."""
    memory: int = 1024
    """How many rows after its sample a result can still be handed in."""
    step: float = 1.0
    """The usual time from one row of a group to the next: seconds, or rows without a clock."""

    @property
    def horizon(self) -> Horizon:
        if self.ahead.rows:
            return Horizon(self.ahead.rows, self.step)
        rows = min(max(int(self.ahead.seconds // self.step), 1), _MOST_TO_COME)
        return Horizon(rows, min(self.step, self.ahead.seconds))

    def schedule(self, readings: Readings, first: int, results: LabResults) -> Schedule:
        """Place `results` among `readings`, which start at number `first`. Counts are absolute."""
        rows = np.arange(len(readings))
        readable = np.maximum(self.readable(readings.time, rows, readings.time), 0)
        return Schedule(first + readable, first + self.due(readings, first + rows, results))

    def readable(self, time: Floats, rows: Ints, row_time: Floats) -> Ints:
        """How many of the readings at `time` the estimates of these rows may use.

        Args:
            time: The time of each reading.
            rows: The places of the rows among the readings, or beyond them.
            row_time: The time of each of those rows.
        """
        if self.ahead.seconds:
            return time.searchsorted(row_time - self.ahead.seconds, side="right")
        return rows + (1 - self.ahead.rows)

    def due(self, readings: Readings, numbers: Ints, results: LabResults) -> Ints:
        """For each result, the place of the first row that may use it; past the end if none may.

        `numbers` are those of the readings, which must include the results' samples.
        """
        # A row's estimate is issued at time `issued`, once reading `reached` is the next to come.
        if self.ahead.seconds:
            issued = readings.time - self.ahead.seconds
            reached = readings.time.searchsorted(issued, side="right") - 1
        else:
            reached = np.arange(len(numbers)) - max(self.ahead.rows - 1, 0)
            issued = np.where(reached >= 0, readings.time[np.maximum(reached, 0)], -np.inf)
        waited = reached.searchsorted(self._end_of_wait(readings, numbers, results))
        reported = issued.searchsorted(results.reported)
        return np.maximum(np.maximum(waited, reported), numbers.searchsorted(results.sample) + 1)

    def may_fall_due_ahead(
        self, readings: Readings, numbers: Ints, results: LabResults, rows: Ints
    ) -> Bools:
        """(results, rows): whether a result could serve the rows to come after each of `rows`.

        It may say yes in vain, but never no.
        """
        number, column = numbers[rows], np.s_[:, None]
        in_hand = np.maximum(results.sample, results.arrived)[column] <= number
        reported = results.reported[column] <= readings.time[rows] + self.step
        group = readings.group[numbers.searchsorted(results.sample)]
        waited = (
            (group[column] == readings.group[rows])
            | (self._end_of_wait(readings, numbers, results)[column] <= rows)
            | (self._longest_wait(results)[column] <= number + 1)
        )
        return in_hand & reported & waited

    def _end_of_wait(self, readings: Readings, numbers: Ints, results: LabResults) -> Ints:
        """The place of the reading just before which each result has arrived and waited."""
        sample, arrived = (numbers.searchsorted(at) for at in (results.sample, results.arrived))
        in_group = later_in_group(readings.group, sample, results.wait, arrived)
        waited = np.where(results.wait > 0, in_group, np.maximum(sample, arrived))
        return np.minimum(waited, numbers.searchsorted(self._longest_wait(results)))

    def _longest_wait(self, results: LabResults) -> Ints:
        """A finished coil has no further rows, so a wait ends at this reading of any group."""
        return np.maximum(results.sample, results.arrived) + np.maximum(results.wait, self.memory)


@stored("gap-finder")
class GapFinder:
    """Finds the readings that follow a long gap or a stop in their group."""

    max_groups: int = MAX_GROUPS
    last_: dict[int, tuple[float, bool]] = field(default_factory=dict)
    """The time of each group's last reading, and whether it was running; the newest last."""

    def advance(self, new: Readings, longest_step: float) -> Bools:
        last, gaps = self.last_, []
        for group, time, running in zip(
            new.group.tolist(), new.time.tolist(), new.running.tolist(), strict=True
        ):
            time_before, was_running = last.pop(group, (time, running))
            last[group] = time, running
            gaps.append(time - time_before > longest_step or (running and not was_running))
        if len(last) > self.max_groups:
            self.last_ = dict(list(last.items())[-self.max_groups :])
        return np.array(gaps, bool)


def later_in_group(group: Ints, rows: Ints, steps: Ints, not_before: Ints | int = 0) -> Ints:
    """The first row of each row's own group that is at least `steps` on, or len(group) if none is.

    Rows before `not_before` count as steps, but are not chosen.

    >>> pots = np.array([7, 9, 7, 9, 7])
    >>> later_in_group(pots, np.array([0, 0, 1]), np.array([1, 1, 2]), np.array([0, 3, 0]))
    array([2, 4, 5])
    """
    count, order = len(group), group.argsort(kind="stable")
    # A row's key sorts it by where its group begins in that order, and then by its place.
    in_order = group[order]
    keys = in_order.searchsorted(in_order) * count + order
    lane = in_order.searchsorted(group[rows]) * count
    wanted = np.maximum(
        keys.searchsorted(lane + rows) + steps, keys.searchsorted(lane + not_before)
    )
    found = order[np.minimum(wanted, count - 1)]
    return np.where((wanted < count) & (group[found] == group[rows]), found, count)


def previous_in_group(group: Ints) -> Ints:
    """The row before each in its own group. The first of a group gets itself.

    >>> previous_in_group(np.array([7, 9, 7, 9, 7]))
    array([0, 1, 0, 1, 2])
    """
    order = group.argsort(kind="stable")
    before = np.arange(len(group))
    follows = group[order[1:]] == group[order[:-1]]
    before[order[1:][follows]] = order[:-1][follows]
    return before


def steps(time: Floats, group: Ints) -> Floats:
    """The times between neighbours in a group, leaving out those of no length."""
    between = time - time[previous_in_group(group)]
    return between[between > 0]
