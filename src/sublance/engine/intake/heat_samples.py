"""What a heat's earlier samples say of each of its rows, as far as their results were known."""

from dataclasses import field, replace
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.recent import put_last
from sublance.base.store import stored
from sublance.engine.events import Columns, LabResults
from sublance.engine.layout import TWO_WEEKS
from sublance.engine.pipeline import Stream
from sublance.engine.rows import Cells
from sublance.engine.sensor.lag_buffer import MAX_GROUPS


class SampleNames(NamedTuple):
    first: str
    since_first: str
    samples: str
    last: str
    since_last: str


@stored("heat-rows")
class HeatRows(Columns):
    key: Ints
    time: Floats
    group: Ints
    turn: Ints
    """Each one's number among the rows of its group."""


@stored("heat-samples")
class HeatSamples:
    """Gives each row its heat's first and last known result, and the minutes since each."""

    target: str
    usual: float
    """What stands in for those results until the heat has one."""
    only_last: bool = False
    """Whether a heat's last sample is to be estimated from its first, and no other is learned."""
    quiet: float = 0.0
    """Seconds without a further sample, after which one is known to have been the heat's last."""
    rows_kept: int = 4096
    rows_: HeatRows | None = None
    """The latest rows, up to the one before the stream's next."""
    results_: LabResults | None = None
    """Their results, in order of sample."""
    turns_: dict[int, int] = field(default_factory=dict)

    @property
    def names(self) -> SampleNames:
        return SampleNames(
            f"{self.target} of the first sample",
            "minutes since the first sample",
            "samples so far",
            f"{self.target} of the last sample",
            "minutes since the last sample",
        )

    @property
    def made(self) -> list[str]:
        return list(self.names[:3] if self.only_last else self.names)

    def run(self, stream: Stream) -> Floats:
        """Add the columns. Gives for each row the time of the sample that it goes on from."""
        new = HeatRows(stream.key, stream.time, stream.group, self._turns(stream.group))
        rows = self.rows_.then(new) if self.rows_ else new
        start = stream.first + len(stream) - len(rows)  # The number of the oldest of them.
        results = self.results_.then(stream.results) if self.results_ else stream.results
        results = results[results.sample >= start]
        results = results[np.argsort(results.sample, kind="stable")]

        first, last, count = self._known(rows, results, start, len(stream))
        if self.only_last:
            last, count = first, np.minimum(count, 1)
            stream.results = self._found_to_be_last(rows, results, start, stream.first)
        values = np.append(results.values[:, :1], self.usual)
        sampled = np.append(rows.time[results.sample - start], np.nan)
        minutes = [np.nan_to_num(stream.time - sampled[each]) / 60 for each in (first, last)]
        columns = values[first], minutes[0], count.astype(float), values[last], minutes[1]
        cells: Cells = dict(zip(self.names, columns, strict=True))
        stream.cells |= {name: cells[name] for name in self.made}

        self.rows_ = rows[-self.rows_kept :]
        self.results_ = results[results.sample >= start + len(rows) - self.rows_kept]
        return np.where(count > 0, sampled[last], np.inf)

    def _turns(self, groups: Ints) -> Ints:
        turns = []
        for group in groups.tolist():
            turns.append(self.turns_.get(group, 0) + 1)
            put_last(self.turns_, group, turns[-1], MAX_GROUPS)
        return np.array(turns, np.int64)

    def _known(
        self, rows: HeatRows, results: LabResults, start: int, new: int
    ) -> tuple[Ints, Ints, Ints]:
        """For the `new` last rows: the first and the last known result or -1, and their count."""
        own = np.arange(len(rows) - new, len(rows))
        asking, result = _same_key(rows.key[own], rows.key[results.sample - start])
        row, sample = own[asking], results.sample[result] - start
        is_known = (sample < row) & (row <= sample + self.rows_kept)
        is_known &= results.arrived[result] <= start + row
        is_known &= np.isfinite(results.values[result, :1]).ravel()
        is_known &= rows.turn[row] - rows.turn[sample] >= results.wait[result]
        is_known &= (results.reported[result] <= rows.time[row]) & _same_heat(rows, row, sample)
        asking, result = asking[is_known], result[is_known]
        first, last = np.full(new, -1), np.full(new, -1)
        first[asking[::-1]], last[asking] = result[::-1], result
        return first, last, np.bincount(asking, minlength=new)

    def _found_to_be_last(
        self, rows: HeatRows, results: LabResults, start: int, first_new: int
    ) -> LabResults:
        """The results that the new rows show to have been their heats' last, and not first."""
        results = results[np.isfinite(results.values[:, :1]).ravel()]
        sample = results.sample - start
        in_hand = np.maximum(sample + 1, results.arrived - start)
        clock = np.maximum.accumulate(rows.time)
        settled = np.maximum(clock.searchsorted(rows.time[sample] + self.quiet, "right"), in_hand)
        one, other = _same_key(rows.key[sample], rows.key[sample])
        is_seen = (in_hand[other] <= settled[one]) & _same_heat(rows, sample[one], sample[other])
        chosen = np.zeros(len(results), bool)
        chosen[one[is_seen & (other < one)]] = True
        chosen[one[is_seen & (other > one)]] = False
        chosen &= (settled >= first_new - start) & (settled < len(rows))
        return replace(results, arrived=start + settled)[chosen]


def _same_heat(rows: HeatRows, some: Ints, others: Ints) -> Bools:
    """For rows of one key. Heats' numbers come round again, and each furnace may have its own."""
    is_near = np.abs(rows.time[some] - rows.time[others]) <= TWO_WEEKS
    return is_near & (rows.group[some] == rows.group[others])


def _same_key(some: Ints, others: Ints) -> tuple[Ints, Ints]:
    """Every pair of places with one key, in order of the first and then of the second.

    >>> _same_key(np.array([7, 9]), np.array([9, 7, 9]))
    (array([0, 1, 1]), array([1, 0, 2]))
    """
    order = np.argsort(others, kind="stable")
    begins, ends = (others[order].searchsorted(some, side) for side in ("left", "right"))
    counts = np.where(some == 0, 0, ends - begins)
    within = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    return np.arange(len(some)).repeat(counts), order[begins.repeat(counts) + within]
