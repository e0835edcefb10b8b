"""The one path from events to estimates, for a backtest, a file or a single live reading."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.messages import Remark
from sublance.base.store import fork, stored
from sublance.engine.events import Estimates, Issued, LabResults, Readings, repeated
from sublance.engine.sensor.band import Band, Doubt
from sublance.engine.sensor.blend import Blend
from sublance.engine.sensor.features import Features, InputFeatures
from sublance.engine.sensor.gate import Arrivals, Gate
from sublance.engine.sensor.health import Health
from sublance.engine.sensor.log import Log
from sublance.engine.sensor.timing import Timing
from sublance.numerics.linear import one_blas_thread

_MOST_ROWS, _MOST_RESULTS = 4096, 384
_MOST_TO_COME = 100_000
_STOPPED = (Remark("stopped"),)


class Lessons(NamedTuple):
    """The results to learn during a stretch of rows, in order."""

    places: Ints
    """Where their samples are in the log."""
    known: Ints
    """How many of them each row of the stretch may use."""


@stored("sensor")
class Sensor:
    """Fed what the plant learned, in the order in which it learned it.

    The estimates do not depend on where the stream is cut into calls of `run`.
    """

    timing: Timing
    features: Features
    blend: Blend
    gate: Gate
    band: Band
    health: Health
    log: Log
    pending: LabResults
    """Results that have been announced, but that no estimate may use yet."""
    consumed: int = 0
    """How many readings the features have taken in. It trails the log when estimating ahead."""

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
    ) -> Issued:
        """Issue an estimate for each reading, learning each result when it is due.

        After each stretch, `watch` gets the log and the places in it of the samples just learned.
        """
        results = results[np.lexsort((results.arrived, results.sample))]
        first, done, most = self.count, 0, _MOST_RESULTS
        old = (results.sample < first - self.memory) & ~np.isin(results.sample, self.pending.sample)
        old |= results.sample < self.log.first
        given = np.isfinite(results.values[:, 0])
        declined = dict.fromkeys(results.sample[old & given].tolist(), Remark("unmatched:too-old"))
        handed, results = set(results.sample.tolist()), results[~old]
        self._announce(results[results.sample < first])
        samples = results.sample - first
        look_ahead = look_ahead and bool(self.timing.ahead)
        own, ahead = [Estimates.none(0, ())], [Estimates.none(0, ())]
        with one_blas_thread():
            while done < len(readings):
                next_result = int(np.searchsorted(samples, done))
                later = samples[next_result + most : next_result + most + 1]
                rows = 1 if look_ahead else _MOST_ROWS
                stop = max(int(min([len(readings), done + rows, *later])), done + 1)
                # Whether a result is suspect depends on its estimate, and later estimates depend
                # on that. So a stretch is run on the bet that none is, and cut short if one was.
                while True:
                    trial = fork(self) if stop - done > 1 else self  # one row needs no bet
                    trial._announce(results[next_result : np.searchsorted(samples, stop)])
                    outcome = trial._advance(readings[done:stop], declined)
                    if not isinstance(outcome, int):
                        break
                    stop, most = done + outcome, 16
                vars(self).update(vars(trial))
                own.append(outcome[0])
                if watch:
                    watch(self.log, outcome[1])
                self._forget()
                if look_ahead and readings.running[done]:
                    then = fork(self)
                    then.pending = then.pending[then.pending.arrived < self.count]
                    ahead.append(then.to_come(readings.group[done:stop])[0][-1:])
                elif look_ahead:
                    ahead.append(Estimates.none(1, _STOPPED))
                done, most = stop, min(2 * most, _MOST_RESULTS)
        self._announce(results[:0])
        if not handed.isdisjoint(self.pending.sample.tolist()):
            self._screen(declined)
        return Issued(
            own[0].then(*own[1:]),
            ahead[0].then(*ahead[1:]) if look_ahead else None,
            {sample: remark for sample, remark in declined.items() if sample in handed},
        )

    def to_come(self, groups: Ints) -> tuple[Estimates, Floats]:
        """Estimates for the rows that the sensor looks ahead to, and their times.

        The rows are taken to come at the usual pace, and each step holds each of `groups` in turn.
        The sensor does not change.
        """
        sensor, ahead, step = fork(self), self.timing.ahead, self.timing.step
        count = ahead.rows or min(max(int(ahead.seconds // step), 1), _MOST_TO_COME)
        step = step if ahead.rows else min(step, ahead.seconds)
        time = sensor.log.time[-1] + step * np.repeat(np.arange(1, count + 1), len(groups))
        values = np.full((len(time), self.log.values.shape[1]), np.nan)
        coming = Readings(values, time, np.tile(groups, count), np.ones(len(time), bool))
        sensor.pending = sensor.pending[sensor.pending.arrived <= self.count]
        return sensor.run(coming, sensor.pending[:0]).own, time

    def _announce(self, results: LabResults) -> None:
        """Queue results. Once one is in hand, it takes the place of its sample's earlier ones."""
        pending = self.pending.then(results)
        pending = pending[np.argsort(pending.sample, kind="stable")]
        kept = np.ones(len(pending), bool)
        for later in np.flatnonzero(pending.sample[1:] == pending.sample[:-1]) + 1:
            if pending.arrived[later] <= self.count:
                kept[:later] &= pending.sample[:later] != pending.sample[later]
        self.pending = pending[kept]

    def _screen(self, declined: dict[int, Remark]) -> None:
        """Note what the gate would decline of the pending results. This sensor does not change."""
        trial = copy(self)
        trial.gate = fork(self.gate)
        trial.log = replace(self.log, result=self.log.result.copy())
        trial._judge(self.pending, declined)

    def _advance(self, new: Readings, declined: dict[int, Remark]) -> tuple[Estimates, Ints] | int:
        """Run a stretch; or, leaving this sensor spoilt, say after how many rows to cut it."""
        start = len(self.log)
        again = np.flatnonzero(self.pending.sample[1:] == self.pending.sample[:-1]) + 1
        if (until := self.pending.arrived[again].min(initial=2**62) - self.count) < len(new):
            return int(until)  # a result arrives there that may take the place of another
        log = self.log = self.log.extended(new)
        readable, due = self.timing.schedule(log.readings, log.first, self.pending)
        due = np.maximum(due - log.first - start, 0)
        order = np.argsort(due, kind="stable")[: np.sum(due < len(new))]
        results, self.pending, due = self.pending[order], self.pending[due >= len(new)], due[order]

        # Results that are due at once belong to rows already issued, so they need no bet.
        sure = int(np.sum(due == 0))
        judged = self._judge(results[:sure], declined)
        hoped, due = results[sure:], due[sure:]
        places = hoped.sample - log.first
        doubted = np.zeros(len(log), bool)
        for group in self.gate.held_:
            doubted |= log.group == int(group)
        tangled = doubted[places] | np.isfinite(log.result[places, 0])
        tangled |= np.isnan(hoped.values[:, 0]) | ~log.running[places]
        tangled |= self.gate.leaps(hoped.values[:, 0])
        by_place = np.argsort(places, kind="stable")
        tangled[by_place[1:]] |= places[by_place[1:]] == places[by_place[:-1]]
        if tangled.any():  # a correction, a wild value, or one that may confirm a held result
            return int(due[tangled][0])
        log.result[places] = hoped.values
        known = len(judged) + np.searchsorted(due, np.arange(len(new)), side="right")
        lessons = Lessons(np.concatenate([judged, places]).astype(np.int64), known)

        gaps = self.timing.gaps(log.readings)
        inputs, overdue = self._describe(start, readable[start:], gaps, lessons)
        doubt = self._estimate(start, lessons, overdue)
        if len(places):
            arrivals = self._arrivals(places)
            if (suspect := self.gate.first_suspect(arrivals)) is not None:
                return int(due[suspect])
            self.gate.accept(arrivals)
        log.learned[lessons.places] = True
        self._draw_band(start, lessons, doubt)

        source = inputs.source[:, None] - log.first
        values = np.where(source < 0, np.nan, log.values[np.maximum(source[:, 0], 0)])
        remarks = self.health.check(
            values, inputs.unchanged, overdue, gaps[start:], doubted[start:]
        )
        remarks[~new.running] = repeated(_STOPPED, 1)
        estimate, half = np.where(new.running, log.estimate[start:], np.nan), log.half_width[start:]
        last = self.features.plant_target(log.features[start:, self.features.kinds.index("result")])
        return Estimates(estimate, estimate - half, estimate + half, last, remarks), lessons.places

    def _judge(self, results: LabResults, declined: dict[int, Remark]) -> list[int]:
        """Put results through the gate one by one. Gives the places of the samples to learn."""
        log, accepted = self.log, list[int]()
        for place, values in zip(results.sample - log.first, results.values, strict=True):
            sample = int(place) + log.first
            if log.learned[place] or place in accepted:
                declined[sample] = Remark("unmatched:learned")
            elif np.isnan(values[0]):
                log.result[place] = np.nan
                self.gate.withdraw(int(log.group[place]), sample)
                declined.pop(sample, None)
            elif not log.running[place]:
                declined[sample] = Remark("unmatched:stopped")
            else:
                log.result[place], declined[sample] = values, Remark("suspect")
                for passed in self.gate.judge(self._arrivals(np.array([place]))):
                    declined.pop(passed, None)
                    if passed >= log.first:
                        accepted.append(passed - log.first)
        return accepted

    def _arrivals(self, places: Ints) -> Arrivals:
        log = self.log
        columns = log.number, log.group, log.result[:, 0], log.estimate
        return Arrivals(*columns, self.features.current_inputs(log.features))[places]

    def _describe(
        self, start: int, readable: Ints, gaps: Bools, lessons: Lessons
    ) -> tuple[InputFeatures, Floats]:
        """Fill in the features of the log's rows from `start`. Also, how overdue the lab is."""
        log, asking = self.log, self.log.readings[start:]
        readable = np.maximum(readable, self.consumed)
        unread = slice(self.consumed - log.first, readable[-1] - log.first)
        inputs = self.features.read(
            log.readings[unread],
            self.consumed,
            gaps[unread],
            asking.group,
            readable - self.consumed,
        )
        self.consumed, width = int(readable[-1]), inputs.values.shape[1]
        log.features[start:, :width] = inputs.values

        current = ~log.superseded(lessons.places)
        places, known = lessons.places[current], np.append(0, np.cumsum(current))[lessons.known]
        labs = self.features.follow(
            log.result[places], log.readings[places], log.features[places], asking, known
        )
        log.features[start:, width:] = labs.values
        return inputs, self.health.overdue(log.time[start:] - labs.sampled)

    def _estimate(self, start: int, lessons: Lessons, overdue: Floats) -> Doubt:
        """Fill in the votes and the estimates."""
        log, blend, (places, known) = self.log, self.blend, lessons
        y, own = self.features.standard_target(log.result[places, :1]), len(blend.members)
        log.votes[start:] = blend.replay(log.features[places], y[:, 0], log.features[start:], known)
        log.votes[start:, own:] += blend.update_bias(
            y - log.votes[places, :own], log.group[places], log.group[start:], known
        )
        weights, widening = blend.weights.replay(y - log.votes[places], known, overdue)
        blended = np.vecdot(weights, log.votes[start:])
        log.estimate[start:] = self.features.plant_target(blended)
        discord = np.sqrt(np.vecdot(weights, (log.votes[start:] - blended[:, None]) ** 2))
        return Doubt(discord * self.features.lab_scaling.spread[0], widening)

    def _draw_band(self, start: int, lessons: Lessons, doubt: Doubt) -> None:
        log, places = self.log, lessons.places
        errors = np.abs(log.result[places, 0] - log.estimate[places])
        issued = log.scale[places], log.half_width[places]
        drawn = self.band.replay(errors, places - start, *issued, lessons.known, doubt)
        log.scale[start:], log.half_width[start:] = drawn

    def _forget(self) -> None:
        needed = [self.log.end - self.timing.memory, self.consumed - 1, *self.pending.sample]
        self.log = self.log[max(min(needed) - self.log.first, 0) :]
