"""Looking rows up by time, within their own group or key."""

from typing import Literal

import numpy as np

from sublance.base.arrays import Floats, Ints


def sums_between(values: Floats, starts: Ints, stops: Ints) -> Floats:
    """The sum of each values[start:stop], by itself, so that no other row affects its rounding.

    >>> sums_between(np.array([1.0, 2.0, 4.0]), np.array([0, 1, 2]), np.array([2, 1, 3]))
    array([3., 0., 4.])
    """
    edges = np.column_stack([starts, stops]).ravel()
    return np.where(stops > starts, np.add.reduceat(np.append(values, 0.0), edges)[::2], 0.0)


class AsOf:
    """Rows sorted by lane and then by time. A lane is a group or a key.

    >>> rows = AsOf(lane=np.array([7, 9, 7]), time=np.array([1.0, 2.0, 3.0]))
    >>> rows.latest(lane=np.array([7, 9, 9]), time=np.array([5.0, 5.0, 0.0]))
    array([ 2,  1, -1])
    """

    def __init__(self, lane: Ints, time: Floats) -> None:
        time = np.nan_to_num(time, nan=-np.inf)
        by_time = np.argsort(time, kind="stable")
        by_lane = np.argsort(lane[by_time], kind="stable")
        self.order: Ints = by_time[by_lane]
        """The rows, as sorted."""
        self._times, self._lanes = time[by_time], lane[self.order]
        # One rising axis serves all lanes: a lane's first place, then a row's rank in time.
        self._stride = len(time) + 1
        self._axis = np.searchsorted(self._lanes, self._lanes) * self._stride + by_lane

    def count(self, lane: Ints, time: Floats, side: Literal["left", "right"] = "right") -> Ints:
        """The place in `order` that follows each lane's rows up to `time`.

        With "left", rows at that very time are not counted.
        """
        start, stop = self.span(lane)
        rank = np.searchsorted(self._times, time, side)
        return np.minimum(np.searchsorted(self._axis, start * self._stride + rank), stop)

    def span(self, lane: Ints) -> tuple[Ints, Ints]:
        """Where each lane starts and stops in `order`."""
        return np.searchsorted(self._lanes, lane), np.searchsorted(self._lanes, lane, "right")

    def latest(self, lane: Ints, time: Floats) -> Ints:
        """Each lane's last row at or before `time`, or -1."""
        count = self.count(lane, time)
        return np.where(count > self.span(lane)[0], np.append(self.order, -1)[count - 1], -1)

    def last_record(self, lane: Ints, time: Floats) -> Ints:
        """As `latest`, where a row with no time has always been known and knows all."""
        return self.latest(lane, np.nan_to_num(time, nan=np.inf))

    def earliest(self, lane: Ints, time: Floats) -> Ints:
        """Each lane's first row at or after `time`, or -1."""
        count = self.count(lane, time, "left")
        return np.where(count < self.span(lane)[1], np.append(self.order, -1)[count], -1)
