"""The one path from events to estimates, for a backtest, a file or a single live reading."""

from collections.abc import Callable
from typing import Self

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.messages import Remark
from sublance.base.store import fork, stored
from sublance.engine.events import Estimates, Issued, LabResults, Readings
from sublance.engine.sensor.drivers import Driver
from sublance.engine.sensor.explanation import Paths
from sublance.engine.sensor.log import Log
from sublance.engine.sensor.pending import queued, with_waits_shortened, without_replaced
from sublance.engine.sensor.screening import Screening
from sublance.engine.sensor.state import SensorState
from sublance.engine.sensor.stretch import Stretch, TooLongError
from sublance.numerics.linear import one_blas_thread

# These change the speed and the memory in use, but no estimate.
_MOST_ROWS = 4096
_MOST_RESULTS = 384
_RESULTS_AFTER_A_CUT = 16
_FORGET_EVERY_ROWS = 128


@stored("sensor", version=2)
class Sensor(SensorState):
    """A state machine that is fed what the plant learned, in the order in which it learned it.

    The estimates do not depend on where the stream is cut into calls of `run`.
    """

    @property
    def count(self) -> int:
        """The number that the next reading gets."""
        return self.log.end

    @property
    def memory(self) -> int:
        """How many rows after its sample a result can still be handed in."""
        return self.timing.memory

    def run(
        self,
        readings: Readings,
        results: LabResults,
        *,
        look_ahead: bool = False,
        watch: Callable[[Log, Ints], None] | None = None,
        drivers: list[Driver] | None = None,
    ) -> Issued:
        """Issue an estimate for each reading, learning each result when it is due.

        Args:
            readings: The next readings, which may be none.
            results: Results for these readings or for earlier ones, in any order. Once one has
                arrived, it takes the place of any that is pending or held for its sample.
            look_ahead: Whether to give, after each reading, the furthest row of `to_come` as well.
                A sensor that does not estimate ahead has none.
            watch: Gets the log after each stretch of rows, and the places in it of the samples
                that were learned.
            drivers: If given, each reading's own estimate has its parts among its outputs.
        """
        declined: dict[int, Remark] = {}
        look_ahead = look_ahead and bool(self.timing.ahead)
        count, samples = len(readings.time), results.sample
        if len(samples):
            results = self._admit(results, declined)

        parts, done, most_results = [], 0, _MOST_RESULTS
        paths = None if drivers is None else Paths(self.features, drivers)
        most_rows = max(_MOST_ROWS // len(paths), 1) if paths else _MOST_ROWS
        with one_blas_thread():
            while done < count:
                rows = min(count - done, most_rows)
                if len(results.sample) > most_results:
                    rows = min(rows, max(results.sample.item(most_results) - self.count, 1))
                new = readings if rows == count else readings[done : done + rows]
                stretch = self._run_stretch(new, results, look_ahead, declined, paths)
                if stretch.rows < rows:  # Cuts come in clusters, and a short trial wastes little.
                    most_results = _RESULTS_AFTER_A_CUT
                done, most_results = done + stretch.rows, min(2 * most_results, _MOST_RESULTS)
                parts.append(stretch.estimates)
                if stretch.more_ahead:
                    coming = self.run_ahead(self.log.group[-1:], self.count - 1, drivers)[1]
                    parts[-1] = stretch.estimates[:-1].then(coming[-1:])
                if watch:
                    watch(self.log, stretch.learned)
                self._forget(stretch.rows)
                if len(results.sample):
                    results = results[results.sample.searchsorted(self.count) :]

        estimates = parts[0] if len(parts) == 1 else Estimates.none(0, ()).then(*parts)
        own, ahead = (estimates[::2], estimates[1::2]) if look_ahead else (estimates, None)
        return Issued(own, ahead, self._verdicts(samples, declined) if len(samples) else {})

    def to_come(
        self, groups: Ints, drivers: list[Driver] | None = None
    ) -> tuple[Estimates, Floats]:
        """Estimates for the rows that the sensor looks ahead to, and their times.

        The rows are taken to come at the usual pace, and each step holds each of `groups` in turn.
        The sensor does not change.
        """
        return self.run_ahead(groups, self.count, drivers)[1:]

    def run_ahead(
        self, groups: Ints, arrived: int, drivers: list[Driver] | None = None
    ) -> tuple[Self, Estimates, Floats]:
        """A copy that has run those rows, with the results that came before reading `arrived`."""
        sensor, (rows, step) = fork(self), self.timing.horizon
        sensor.pending = self.pending[self.pending.arrived <= arrived]
        time = self.log.time[-1] + step * np.arange(1, rows + 1).repeat(len(groups))
        values = np.full((len(time), self.log.values.shape[1]), np.nan)
        coming = Readings(values, time, np.tile(groups, rows), np.ones(len(time), bool))
        return sensor, sensor.run(coming, self.pending[:0], drivers=drivers).own, time

    def _admit(self, results: LabResults, declined: dict[int, Remark]) -> LabResults:
        """Queue the results of earlier readings. Gives the others, in order of sample."""
        results = results[np.lexsort((results.arrived, results.sample))]
        too_old, earlier = results.sample.searchsorted([self.count - self.memory, self.count])
        admitted = results[too_old:earlier]
        if too_old:
            old = results[:too_old]
            awaited = np.isin(old.sample, self.log.number[self._awaited()])
            for sample in old.sample[~awaited & np.isfinite(old.values[:, 0])].tolist():
                declined[sample] = Remark("unmatched:too-old")
            admitted = old[awaited].then(admitted)
        self.pending = without_replaced(queued(self.pending, admitted), self.count)
        return results[earlier:]

    def _verdicts(self, samples: Ints, declined: dict[int, Remark]) -> dict[int, Remark]:
        """Why these samples' results are not learned. A copy of the gate tries the pending ones."""
        wanted, pending = set(samples.tolist()), self.pending
        if not wanted.isdisjoint(pending.sample.tolist()):
            pending = without_replaced(pending, self.count)
            arrived = np.maximum(pending.arrived, self.count)
            if arrived.max() > self.count:
                chosen = np.flatnonzero((arrived == self.count) | np.isin(pending.sample, samples))
                pending = pending[chosen[arrived[chosen].argsort(kind="stable")]]
            log = self.log.with_own_results()
            Screening(fork(self.gate), log, self.features, declined).judge(pending)
        return {sample: remark for sample, remark in declined.items() if sample in wanted}

    def _run_stretch(
        self,
        new: Readings,
        results: LabResults,
        look_ahead: bool,
        declined: dict[int, Remark],
        paths: Paths | None,
    ) -> Stretch:
        """Run as many of these readings as one pass can take, with their share of `results`."""
        while True:
            rows = len(new.time)
            may_fail = rows > 1 and (len(self.pending) or len(results))
            trial = fork(self) if may_fail else self
            if len(results.sample):
                sampled = results[: results.sample.searchsorted(self.count + rows)]
                trial.pending = queued(trial.pending, sampled)
            try:
                stretch = Stretch(trial, new, look_ahead, declined, paths)
            except TooLongError as error:
                new = new[: error.rows]
            else:
                vars(self).update(vars(trial))
                return stretch

    def _awaited(self) -> Ints:
        """The places in the log of the samples whose results are pending or held."""
        held = np.array(self.gate.held_samples, np.int64)
        places = self.log.places(np.concatenate([self.pending.sample, held]))
        return places[places >= 0]

    def _forget(self, added: int) -> None:
        """Drop the rows that no result can need. That copies the log, so it is done seldom."""
        log = self.log
        # A long log waits longer, so that the copying costs each row the same.
        period = max(_FORGET_EVERY_ROWS, 2 ** len(log.number).bit_length() // 16)
        if log.end % period >= added:
            return
        reach = max(self.memory, int(self.pending.wait.max(initial=0)))
        kept = log.number >= self.consumed - 1 - reach
        if len(awaited := self._awaited()):
            # A group's newest learned sample shows which of its awaited results will come late.
            newest, groups = log.newest_learned(awaited), set(log.group[awaited].tolist())
            kept[awaited] = kept[[newest[group] for group in groups & newest.keys()]] = True
        if not kept.all():
            self.pending = with_waits_shortened(self.pending, log, ~kept)
            self.log = log[kept]
