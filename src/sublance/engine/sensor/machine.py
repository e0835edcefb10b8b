"""The one path from events to estimates, for a backtest, a file or a single live reading."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints, Texts
from sublance.base.store import fork, stored
from sublance.engine.events import Columns, LabResults, Readings
from sublance.engine.sensor.band import Band, Doubt
from sublance.engine.sensor.blend import Blend
from sublance.engine.sensor.features import Features, InputFeatures
from sublance.engine.sensor.gate import Arrivals, Gate
from sublance.engine.sensor.health import Health
from sublance.engine.sensor.log import Log
from sublance.engine.sensor.timing import Timing
from sublance.numerics.linear import one_blas_thread

_MOST_ROWS, _MOST_RESULTS = 4096, 384


@stored("estimates")
class Estimates(Columns):
    estimate: Floats
    low: Floats
    high: Floats
    status: Texts
    reason: Texts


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

    def run(
        self,
        readings: Readings,
        results: LabResults,
        watch: Callable[[Log, Ints], None] | None = None,
    ) -> Estimates:
        """Issue an estimate for each reading, learning each result when it is due.

        After each stretch, `watch` gets the log and the places in it of the samples just learned.
        """
        results = results[np.argsort(results.sample, kind="stable")]
        first, done, most = self.log.end, 0, _MOST_RESULTS
        self.announce(results[results.sample < first])
        samples = results.sample - first
        issued = [Estimates(*(np.empty(0, kind) for kind in (float, float, float, object, object)))]
        with one_blas_thread():
            while done < len(readings):
                next_result = int(np.searchsorted(samples, done))
                later = samples[next_result + most : next_result + most + 1]
                stop = max(int(min([len(readings), done + _MOST_ROWS, *later])), done + 1)
                # Whether a result is suspect depends on its estimate, and later estimates depend
                # on that. So a stretch is run on the bet that none is, and cut short if one was.
                while True:
                    trial = fork(self) if stop - done > 1 else self  # one row needs no bet
                    trial.announce(
                        results[next_result : np.searchsorted(samples, stop)], stop - done
                    )
                    outcome = trial._advance(readings[done:stop])
                    if not isinstance(outcome, int):
                        break
                    stop, most = done + outcome, 16
                vars(self).update(vars(trial))
                issued.append(outcome[0])
                if watch:
                    watch(self.log, outcome[1])
                self._forget()
                done, most = stop, min(2 * most, _MOST_RESULTS)
        return issued[0].then(*issued[1:])

    def announce(self, results: LabResults, coming: int = 0) -> None:
        """Queue results for rows in the log, or for the next `coming` rows."""
        if not len(results):
            return
        present = (results.sample >= self.log.first) & (results.sample < self.log.end + coming)
        self.pending = self.pending.then(results[present & np.isfinite(results.values[:, 0])])

    def screened(self) -> Log:
        """The log once the gate has seen every pending result. This sensor does not change."""
        trial, log = copy(self), self.log
        trial.gate = fork(self.gate)
        trial.log = replace(log, result=log.result.copy(), learned=log.learned.copy())
        trial.log.learned[
            trial._judge(self.pending[log.running[self.pending.sample - log.first]])
        ] = True
        return trial.log

    def _advance(self, new: Readings) -> tuple[Estimates, Ints] | int:
        """Run a stretch; or, leaving this sensor spoilt, say after how many rows to cut it."""
        start = len(self.log)
        log = self.log = self.log.extended(new)
        readable, due = self.timing.schedule(log.readings, log.first, self.pending)
        due = np.maximum(due - log.first - start, 0)
        order = np.argsort(due, kind="stable")[: np.sum(due < len(new))]
        order = order[log.running[self.pending.sample[order] - log.first]]
        results, self.pending, due = self.pending[order], self.pending[due >= len(new)], due[order]

        # Results that are due at once belong to rows already issued, so they need no bet.
        sure = int(np.sum(due == 0))
        judged = self._judge(results[:sure])
        hoped, due = results[sure:], due[sure:]
        places = hoped.sample - log.first
        doubted = np.zeros(len(log), bool)
        for group in self.gate.held_:
            doubted |= log.group == int(group)
        tangled = doubted[places] | np.isfinite(log.result[places, 0])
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
        status, reason = self.health.check(
            values, inputs.unchanged, overdue, gaps[start:], doubted[start:]
        )
        status[~new.running], reason[~new.running] = "stopped", "the plant is not running"
        estimate, half = np.where(new.running, log.estimate[start:], np.nan), log.half_width[start:]
        return Estimates(estimate, estimate - half, estimate + half, status, reason), lessons.places

    def _judge(self, results: LabResults) -> list[int]:
        """Put results through the gate one by one. Gives the places of the samples to learn."""
        log, accepted = self.log, list[int]()
        for place, values in zip(results.sample - log.first, results.values, strict=True):
            if not log.learned[place] and place not in accepted:
                log.result[place] = values
                samples = self.gate.judge(self._arrivals(np.array([place])))
                accepted += [sample - log.first for sample in samples if sample >= log.first]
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
