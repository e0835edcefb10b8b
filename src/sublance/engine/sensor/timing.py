"""What was known when each estimate was issued. Nothing else in a sensor reasons about time."""

from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.events import LabResults, Readings, Span


class Schedule(NamedTuple):
    readable: Ints
    """For each row, how many readings its estimate may use."""
    due: Ints
    """For each lab result, the first row whose estimate may use it; past the end if none may."""


@stored("timing", version=2)
class Timing:
    ahead: Span
    longest_step: float = np.inf
    """More time than this between two readings is a gap."""
    memory: int = 1024
    """How many rows a sample waits for a lab result that has not been announced."""
    step: float = 1.0
    """The usual time from one row of a group to the next: seconds, or rows without a clock."""

    def schedule(self, readings: Readings, first: int, results: LabResults) -> Schedule:
        """Place `results` among `readings`, which start at number `first`. Counts are absolute."""
        rows = np.arange(len(readings))
        # An estimate is issued at `issued`, once the results due by reading `reached` are in.
        if self.ahead.seconds:
            issued = readings.time - self.ahead.seconds
            readable = np.searchsorted(readings.time, issued, side="right")
            reached = readable - 1
        else:
            readable = np.maximum(rows + 1 - self.ahead.rows, 0)
            reached = rows - max(self.ahead.rows - 1, 0)
            issued = np.where(reached >= 0, readings.time[np.maximum(reached, 0)], -np.inf)
        sample, arrived = results.sample - first, results.arrived - first
        arrival = np.maximum(later_in_group(readings.group, sample, results.wait), arrived)
        late = np.flatnonzero((results.wait > 0) & (arrived == arrival))
        for group in np.unique(readings.group[sample[late]]):
            own = np.append(np.flatnonzero(readings.group == group), len(rows))
            which = late[readings.group[sample[late]] == group]
            arrival[which] = own[np.searchsorted(own[:-1], arrived[which])]
        # A finished coil never has its further readings, so its last results wait by the table.
        latest = np.maximum(sample, arrived) + np.maximum(results.wait, self.memory)
        arrival = np.minimum(arrival, latest)
        due = np.maximum(
            np.searchsorted(reached, arrival), np.searchsorted(issued, results.reported)
        )
        return Schedule(first + readable, first + np.maximum(due, sample + 1))

    def gaps(self, readings: Readings) -> Bools:
        """The readings that follow a long gap or a stop in their group."""
        before = previous_in_group(readings.group)
        long = readings.time - readings.time[before] > self.longest_step
        return long | (readings.running & ~readings.running[before])


def later_in_group(group: Ints, rows: Ints, steps: Ints) -> Ints:
    """The row that is `steps` further on in each row's own group, or len(group) if none is."""
    order = np.argsort(group, kind="stable")
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    wanted = place[rows] + steps
    found = order[np.minimum(wanted, len(order) - 1)]
    return np.where((wanted < len(order)) & (group[found] == group[rows]), found, len(order))


def previous_in_group(group: Ints) -> Ints:
    """The row before each in its own group. The first of a group gets itself."""
    order = np.argsort(group, kind="stable")
    before = np.arange(len(group))
    follows = group[order[1:]] == group[order[:-1]]
    before[order[1:][follows]] = order[:-1][follows]
    return before


def steps(time: Floats, group: Ints) -> Floats:
    """The times between neighbours in a group, leaving out those of no length."""
    between = time - time[previous_in_group(group)]
    return between[between > 0]
