"""The one path from events to estimates, for a backtest, a file or a single live reading."""

from collections.abc import Callable
from dataclasses import field
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints, Objects
from sublance.base.messages import Remark
from sublance.base.store import fork, stored
from sublance.engine.events import Estimates, Issued, LabResults, Readings, repeated
from sublance.engine.sensor import pending as queue
from sublance.engine.sensor.band import ConformalBand, Uncertainty, Widths
from sublance.engine.sensor.blend import Blend
from sublance.engine.sensor.checks import InputChecks
from sublance.engine.sensor.features import Features, InputFeatures, LabFeatures
from sublance.engine.sensor.gate import Gate
from sublance.engine.sensor.log import Log
from sublance.engine.sensor.screening import Screening
from sublance.engine.sensor.timing import GapFinder, Timing
from sublance.numerics.linear import one_blas_thread

# The size of a stretch changes the speed and the memory in use, but no estimate.
_MOST_ROWS, _MOST_RESULTS, _RESULTS_AFTER_A_CUT = 4096, 384, 16
_STOPPED = (Remark("stopped"),)
_NONE = np.empty(0, np.int64)


class _TooLongError(Exception):
    """A stretch cannot be run in one pass. The copy of the sensor that tried is of no more use."""

    def __init__(self, rows: int) -> None:
        self.rows = rows
        """How many of its rows to try in its place."""


class _ResultsDue(NamedTuple):
    """The results to learn during a stretch, in order."""

    places: Ints = _NONE
    """Where their samples are in the log."""
    rows: Ints = _NONE
    """For each, the first row of the stretch that may use it."""
    screened: int = 0
    """How many have passed the gate. The rest are on trial until their samples have estimates."""
    more_ahead: bool = False
    """Whether the rows to come after the stretch may use results that are still pending."""


class _Wanted(NamedTuple):
    """The estimates to make in a stretch: each reading's own, and then perhaps one ahead of it."""

    start: int
    """The place in the log of the stretch's first reading."""
    each: int
    """How many estimates each reading gets."""
    group: Ints
    time: Floats
    readable: Ints
    """How many of the log's rows each may use."""
    known: Ints
    """How many of the results that are due each may use."""


@stored("sensor", version=2)
class Sensor:
    """A state machine that is fed what the plant learned, in the order in which it learned it.

    The estimates do not depend on where the stream is cut into calls of `run`.
    """

    timing: Timing
    features: Features
    blend: Blend
    gate: Gate
    band: ConformalBand
    checks: InputChecks
    log: Log
    pending: LabResults
    """Results that have been handed in, but that no estimate may use yet."""
    gaps: GapFinder = field(default_factory=GapFinder)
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

        Args:
            readings: The next readings, which may be none.
            results: Results for these readings or for earlier ones, in any order. Once one has
                arrived, it takes the place of any that is pending or held for its sample.
            look_ahead: Whether to give, after each reading, the furthest row of `to_come` as well.
                A sensor that does not estimate ahead has none.
            watch: Gets the log after each stretch of rows, and the places in it of the samples
                that were learned.
        """
        declined: dict[int, Remark] = {}
        look_ahead = look_ahead and bool(self.timing.ahead)
        count, handed_in = len(readings.time), results.sample
        if len(handed_in):
            results = self._admit(results, declined)

        parts, done, most = [], 0, _MOST_RESULTS
        with one_blas_thread():
            while done < count:
                rows = min(count - done, _MOST_ROWS)
                if len(results.sample) > most:
                    rows = min(rows, max(results.sample.item(most) - self.count, 1))
                while True:
                    new = readings if rows == count else readings[done : done + rows]
                    try:
                        estimates, learned = self._try_stretch(new, results, look_ahead, declined)
                        break
                    except _TooLongError as error:
                        rows, most = error.rows, _RESULTS_AFTER_A_CUT
                parts.append(estimates)
                if watch:
                    watch(self.log, learned)
                self._forget(rows)
                if len(results.sample):
                    results = results[results.sample.searchsorted(self.count) :]
                done, most = done + rows, min(2 * most, _MOST_RESULTS)

        if len(handed_in):
            declined = self._verdicts(handed_in, declined)
        estimates = parts[0] if len(parts) == 1 else Estimates.none(0, ()).then(*parts)
        own, ahead = (estimates[::2], estimates[1::2]) if look_ahead else (estimates, None)
        return Issued(own, ahead, declined if len(handed_in) else {})

    def to_come(self, groups: Ints) -> tuple[Estimates, Floats]:
        """Estimates for the rows that the sensor looks ahead to, and their times.

        The rows are taken to come at the usual pace, and each step holds each of `groups` in turn.
        The sensor does not change.
        """
        return self._to_come(groups, self.count)

    def _to_come(self, groups: Ints, arrived: int) -> tuple[Estimates, Floats]:
        """`to_come`, from the results that were in hand before reading `arrived`."""
        sensor, (rows, step) = fork(self), self.timing.horizon
        sensor.pending = self.pending[self.pending.arrived <= arrived]
        time = self.log.time[-1] + step * np.arange(1, rows + 1).repeat(len(groups))
        values = np.full((len(time), self.log.values.shape[1]), np.nan)
        coming = Readings(values, time, np.tile(groups, rows), np.ones(len(time), bool))
        return sensor.run(coming, self.pending[:0]).own, time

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
        self.pending = queue.without_replaced(queue.queued(self.pending, admitted), self.count)
        return results[earlier:]

    def _verdicts(self, samples: Ints, declined: dict[int, Remark]) -> dict[int, Remark]:
        """Why these samples' results are not learned. A copy of the gate tries the pending ones."""
        wanted, pending = set(samples.tolist()), self.pending
        if not wanted.isdisjoint(pending.sample.tolist()):
            pending = queue.without_replaced(pending, self.count)
            arrived = np.maximum(pending.arrived, self.count)
            if arrived.max() > self.count:
                chosen = np.flatnonzero((arrived == self.count) | np.isin(pending.sample, samples))
                pending = pending[chosen[arrived[chosen].argsort(kind="stable")]]
            log = self.log.with_own_results()
            Screening(fork(self.gate), log, self.features, declined).judge(pending)
        return {sample: remark for sample, remark in declined.items() if sample in wanted}

    def _try_stretch(
        self, new: Readings, results: LabResults, look_ahead: bool, declined: dict[int, Remark]
    ) -> tuple[Estimates, Ints]:
        """Run a stretch of rows in one pass, or else raise `_TooLongError` and change nothing.

        Whether a result is suspect depends on its sample's estimate, and later estimates depend on
        whether it is. So a stretch is run on trial, as if none were, and is cut short if one is.

        Gives the estimates, and the places in the log of the samples that were learned.
        """
        rows, trial = len(new.time), self
        if rows > 1 and (len(self.pending) or len(results)):
            trial = fork(self)
        if len(results.sample):
            sampled = results[: results.sample.searchsorted(self.count + rows)]
            trial.pending = queue.queued(trial.pending, sampled)
        outcome = trial._run_stretch(new, look_ahead, declined)
        self.__dict__ = trial.__dict__
        return outcome

    def _run_stretch(
        self, new: Readings, look_ahead: bool, declined: dict[int, Remark]
    ) -> tuple[Estimates, Ints]:
        start = len(self.log.number)
        self.log = self.log.extended(new, self.gaps.advance(new, self.timing.longest_step))
        due = self._take_due(start, look_ahead, declined)
        wanted = self._wanted(new, start, due, look_ahead)

        inputs = self._input_features(wanted)
        labs = self._lab_features(wanted, due, inputs)
        overdue = self.checks.overdue(wanted.time - labs.sampled)
        features = np.concatenate([*inputs.blocks, *labs.blocks], axis=1)
        estimate, uncertainty = self._estimate(wanted, due, features, overdue)
        if due.screened < len(due.places):
            self._end_trial(due, declined)
        half_width = self._half_width(wanted, due, uncertainty)

        estimates = Estimates(
            estimate,
            estimate - half_width,
            estimate + half_width,
            labs.last_result,
            self._remarks(wanted, inputs, overdue),
        )
        if np.count_nonzero(new.running) < len(new.running):
            _blank_stops(estimates, ~new.running.repeat(wanted.each), wanted.each)
        if due.more_ahead:
            # Those results must not be learned yet, so a copy of the sensor looks ahead instead.
            coming, _ = self._to_come(new.group[-1:], arrived=self.count - 1)
            estimates = estimates[:-1].then(coming[-1:])
        return estimates, due.places

    def _take_due(self, start: int, look_ahead: bool, declined: dict[int, Remark]) -> _ResultsDue:
        """Take from the queue what falls due in the log's rows from `start`, and screen it."""
        if not len(self.pending.sample):
            return _ResultsDue()
        log, timing, first = self.log, self.timing, self.log.number.item(start)
        rows = len(log) - start
        pending = self.pending = queue.without_replaced(self.pending, first)
        corrected_at = pending.arrived[queue.corrections(pending)] - first
        if (cut := min(corrected_at.tolist(), default=rows)) < rows:
            raise _TooLongError(cut)

        # Results that are far off, and rows before the first sample, have no say in the timing.
        is_near = (pending.arrived < log.end) & (pending.reported <= log.time[-1] + timing.step)
        if not np.count_nonzero(is_near):
            return _ResultsDue()
        near = pending[is_near]
        oldest = min(int(log.number.searchsorted(near.sample[0])), start)
        among = log.readings(slice(oldest, None)), log.number[oldest:]
        due = np.maximum(timing.due(*among, near) + (oldest - start), 0)

        more_ahead = False
        if look_ahead and due.max() > 0:
            stretch = np.arange(rows)
            serves = timing.may_fall_due_ahead(*among, near, stretch + (start - oldest))
            served = (serves & (stretch < due[:, None])).any(axis=0) & log.running[start:]
            if served[:-1].any():
                raise _TooLongError(int(served.argmax()) + 1)
            more_ahead = bool(served[-1])

        order = due.argsort(kind="stable")[: np.count_nonzero(due < rows)]
        if not len(order):
            return _ResultsDue(more_ahead=more_ahead)
        is_near[is_near] = due < rows
        self.pending = pending[~is_near]
        return self._screen(near[order], due[order], declined)._replace(more_ahead=more_ahead)

    def _screen(self, results: LabResults, rows: Ints, declined: dict[int, Remark]) -> _ResultsDue:
        """Screen the results that are due at once. Those due at later `rows` go on trial."""
        self.log = self.log.with_own_results()
        screening = Screening(self.gate, self.log, self.features, declined)
        at_once = int(rows.searchsorted(1))
        accepted = np.array(screening.judge(results[:at_once]), np.int64)
        places, values = self.log.number.searchsorted(results.sample[at_once:]), results.values
        rows, values = rows[at_once:], values[at_once:]
        if (routine := screening.count_routine(places, values)) < len(places):
            raise _TooLongError(rows.item(routine))
        screening.enter(places, values)
        rows = np.concatenate([np.zeros(len(accepted), np.int64), rows])
        return _ResultsDue(np.concatenate([accepted, places]), rows, len(accepted))

    def _end_trial(self, due: _ResultsDue, declined: dict[int, Remark]) -> None:
        """Put the results on trial through the gate, now that their samples have estimates."""
        places, rows = due.places[due.screened :], due.rows[due.screened :]
        screening = Screening(self.gate, self.log, self.features, declined)
        passed = screening.accept_until_suspect(places, self.log.result[places, 0])
        if passed < len(places):
            raise _TooLongError(rows.item(passed))

    def _wanted(self, new: Readings, start: int, due: _ResultsDue, look_ahead: bool) -> _Wanted:
        group, time, places = new.group, new.time, np.arange(start, len(self.log.number))
        known = due.rows.searchsorted(places - start, side="right")
        if not look_ahead:
            readable = self.timing.readable(self.log.time, places, time)
            return _Wanted(start, 1, group, time, readable, known)
        rows, step = self.timing.horizon
        group, known = group.repeat(2), known.repeat(2)
        time, places = time.repeat(2), places.repeat(2)
        so_far = places + 1
        time[1::2] += step * rows
        places[1::2] += rows
        readable = np.minimum(self.timing.readable(self.log.time, places, time), so_far)
        return _Wanted(start, 2, group, time, readable, known)

    def _input_features(self, wanted: _Wanted) -> InputFeatures:
        """Take in the readings that every later row may use, and describe the wanted rows."""
        log, first, end = self.log, self.consumed, len(self.log.number)
        unread = first - log.end + end
        # The next row comes no earlier than the last, so it may use at least these readings.
        settled = self.timing.readable(log.time, np.array([end]), log.time[-1:]).item()
        settled = min(max(settled, unread), end)
        self.consumed += settled - unread

        features, rows = self.features, slice(unread, settled)
        if (furthest := wanted.readable.item(-1)) > settled:
            features = fork(features)
            self.features.read(log.readings(rows), first, log.gap[rows], _NONE, _NONE)
            rows = slice(unread, furthest)
        known = np.maximum(wanted.readable - unread, 0)
        return features.read(log.readings(rows), first, log.gap[rows], wanted.group, known)

    def _lab_features(
        self, wanted: _Wanted, due: _ResultsDue, inputs: InputFeatures
    ) -> LabFeatures:
        if not len(due.places):
            return self.features.recall_labs(wanted.group, wanted.time)
        log, current_inputs = self.log, self.features.current_inputs
        own_inputs = current_inputs(inputs.blocks[0])[:: wanted.each]
        current_inputs(log.features)[wanted.start :] = own_inputs
        # A late result is learned, but it must not pass for its group's latest.
        is_latest = ~log.superseded(due.places)
        places = due.places[is_latest]
        known = is_latest.nonzero()[0].searchsorted(wanted.known)
        inputs_then = current_inputs(log.features)[places]
        entries = self.features.lab_entries(log.result[places], inputs_then, log.time[places])
        return self.features.follow_labs(
            entries, log.group[places], wanted.group, wanted.time, known
        )

    def _estimate(
        self, wanted: _Wanted, due: _ResultsDue, features: Floats, overdue: Floats
    ) -> tuple[Floats, Uncertainty]:
        """Blend the members' votes, and enter the readings' own rows in the log."""
        log, blend, places = self.log, self.blend, due.places
        new, own = slice(wanted.start, None), slice(None, None, wanted.each)
        log.features[new] = features[own]
        if len(places):
            # Samples may lie in this stretch, so each step's outcome is logged before the next.
            y = self.features.standard_target(log.result[places, :1])
            votes = blend.replay(log.features[places], y[:, 0], features, wanted.known)
            log.votes[new] = votes[own]
            errors = y - log.votes[places]
            blend.replay_bias(votes, errors, log.group[places], wanted.group, wanted.known)
            log.votes[new] = votes[own]
            weights, widening = blend.weights.replay(y - log.votes[places], wanted.known, overdue)
        else:
            votes = blend.votes(features, wanted.group)
            log.votes[new] = votes[own]
            weights, widening = blend.weights.of_rows(overdue)
        blended = np.vecdot(weights, votes)
        estimate = self.features.plant_target(blended)
        log.estimate[new] = estimate[own]
        spread = np.sqrt(np.vecdot(weights, np.square(votes - blended[:, None])))
        return estimate, Uncertainty(spread * self.features.target_spread, widening)

    def _half_width(self, wanted: _Wanted, due: _ResultsDue, uncertainty: Uncertainty) -> Floats:
        log, places, start, each = self.log, due.places, wanted.start, wanted.each
        if len(places):
            errors = np.abs(log.result[places, 0] - log.estimate[places])
            issued, rows = (
                Widths(log.scale[places], log.half_width[places]),
                (places - start) * each,
            )
            scale, half_width = self.band.replay(errors, rows, issued, wanted.known, uncertainty)
        else:
            scale, half_width = self.band.widths(uncertainty)
        log.scale[start:], log.half_width[start:] = scale[::each], half_width[::each]
        return half_width

    def _remarks(self, wanted: _Wanted, inputs: InputFeatures, overdue: Floats) -> Objects:
        log = self.log
        values, gap = log.values[wanted.start :], log.gap[wanted.start :]
        if self.timing.ahead:  # The inputs to check are those of the newest reading that was used.
            places = log.places(inputs.source.astype(np.int64))
            is_recent = places >= np.maximum(wanted.readable - 1 - self.memory, 0)
            values = np.where(is_recent[:, None], log.values.take(places, axis=0), np.nan)
        if wanted.each > 1:  # Rows to come keep the usual pace.
            gap = gap.repeat(2)
            gap[1::2] = False
        suspect = self.gate.holds(wanted.group)
        return self.checks.remarks(values, inputs.unchanged, overdue, gap, suspect)

    def _awaited(self) -> Ints:
        """The places in the log of the samples whose results are pending or held."""
        held = np.array(self.gate.held_samples, np.int64)
        places = self.log.places(np.concatenate([self.pending.sample, held]))
        return places[places >= 0]

    def _forget(self, added: int) -> None:
        """Drop the rows that no result can need. That copies the log, so it is done seldom."""
        log = self.log
        period = 1 << max(len(log.number).bit_length() - 4, 7)
        if log.end % period >= added:
            return
        reach = max(self.memory, int(self.pending.wait.max(initial=0)))
        kept = log.number >= self.consumed - 1 - reach
        if len(awaited := self._awaited()):
            # A group's newest learned sample shows which of its awaited results will come late.
            newest, groups = log.newest_learned(awaited), set(log.group[awaited].tolist())
            kept[awaited] = kept[[newest[group] for group in groups & newest.keys()]] = True
        if not kept.all():
            self.pending = queue.with_waits_shortened(self.pending, log, ~kept)
            self.log = log[kept]


def _blank_stops(estimates: Estimates, stopped: Bools, each: int) -> None:
    """Take back the estimates of the rows in which the plant stood."""
    for column in (estimates.estimate, estimates.low, estimates.high):
        column[stopped] = np.nan
    estimates.remarks[stopped] = repeated(_STOPPED, 1)
    if each > 1:  # Nothing is to come after a stop, so there is no baseline for it either.
        estimates.baseline[1::2][stopped[1::2]] = np.nan
