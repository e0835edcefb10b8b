"""One pass of a sensor over a stretch of readings, be it of one row or of thousands.

Whether a result is suspect depends on its sample's estimate, and later estimates depend on whether
it is. So the results that fall due inside a stretch are on trial: they are learned as if none were
suspect, and go through the gate afterwards. If one fails, the stretch was too long.

Say that the result of row 2 falls due at row 5 of eight, and is a typing slip. The pass over all
eight ends in `TooLongError(5)`. Rows 0 to 4 are run again, and the slip is then due at once, at the
start of the next stretch, where the gate sees it before anything is learned.
"""

from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.messages import Remark
from sublance.base.store import fork
from sublance.engine.events import Estimates, LabResults, Readings, repeated
from sublance.engine.sensor.band import Uncertainty, Widths
from sublance.engine.sensor.blend import Blend
from sublance.engine.sensor.checks import Signs
from sublance.engine.sensor.explanation import Paths
from sublance.engine.sensor.features import InputFeatures, LabFeatures
from sublance.engine.sensor.normal.findings import Finding
from sublance.engine.sensor.normal.levels import UNIT
from sublance.engine.sensor.pending import corrections, without_replaced
from sublance.engine.sensor.screening import Screening
from sublance.engine.sensor.state import SensorState

_NONE = np.empty(0, np.int64)


class TooLongError(Exception):
    """A stretch cannot be run in one pass, and the state that it was tried on is of no more use.

    It is never raised for a single row, nor when no result is pending.
    """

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
    """How many have passed the gate. The rest are on trial."""


class _Wanted(NamedTuple):
    """The estimates to make: each reading's own, followed by one ahead of it if that is asked."""

    group: Ints
    time: Floats
    readable: Ints
    """How many of the log's rows each may use."""
    known: Ints
    """How many of the results that are due each may use."""


class Stretch:
    """Making one runs it, and moves the sensor's state on.

    Args:
        sensor: The state, with the results for these readings already pending.
        new: The readings, at least one.
        look_ahead: Whether each reading also gets the estimate of its furthest row to come.
        declined: Gains the reason for each result that falls due and is not learned.
        paths: If given, each estimate has its reading's parts among its outputs.

    Attributes:
        rows: How many readings it has.
        estimates: One for each reading; or, looking ahead, its own and then the one ahead.
        learned: The places in the log of the samples whose results were learned.
        more_ahead: Whether the last row to come may use results that are still pending.
            Its estimate here does not, since they must not be learned yet.
    """

    def __init__(
        self,
        sensor: SensorState,
        new: Readings,
        look_ahead: bool,
        declined: dict[int, Remark],
        paths: Paths | None,
    ) -> None:
        self._sensor, self._new, self._declined, self._paths = sensor, new, declined, paths
        self._start, self._look_ahead = len(sensor.log.number), look_ahead
        self._per_reading = 2 if look_ahead else 1  # estimates
        self.rows, self.more_ahead = len(new.time), False
        sensor.log = sensor.log.extended(new, sensor.gaps.advance(new, sensor.timing.longest_step))
        sensor.watch.read(sensor.log, self._start)
        self._due = self._take_due() if len(sensor.pending.sample) else _ResultsDue()
        self._wanted = self._list_wanted()
        self.estimates, self.learned = self._issue(), self._due.places

    def _take_due(self) -> _ResultsDue:
        """Take from the queue the results that fall due in the stretch, and screen them."""
        sensor, start, count = self._sensor, self._start, self.rows
        log, timing, first = sensor.log, sensor.timing, sensor.log.number.item(start)
        pending = sensor.pending = without_replaced(sensor.pending, first)
        corrected_at = pending.arrived[corrections(pending)] - first
        if (cut := min(corrected_at.tolist(), default=count)) < count:
            raise TooLongError(cut)

        # Results that are far off, and rows before the first sample, have no say in the timing.
        is_near = (pending.arrived < log.end) & (pending.reported <= log.time[-1] + timing.step)
        if not np.count_nonzero(is_near):
            return _ResultsDue()
        near = pending[is_near]
        oldest = min(int(log.number.searchsorted(near.sample[0])), start)
        readings, numbers = log.readings(slice(oldest, None)), log.number[oldest:]
        due = np.maximum(timing.due(readings, numbers, near) - (start - oldest), 0)

        if self._look_ahead and np.count_nonzero(due):
            rows = np.arange(count)
            serves = timing.may_fall_due_ahead(readings, numbers, near, rows + (start - oldest))
            more_ahead = (serves & (rows < due[:, None])).any(axis=0) & self._new.running
            if more_ahead[:-1].any():
                raise TooLongError(int(more_ahead.argmax()) + 1)
            self.more_ahead = bool(more_ahead[-1])

        order = due.argsort(kind="stable")[: np.count_nonzero(due < count)]
        if not len(order):
            return _ResultsDue()
        still_pending = ~is_near
        still_pending[is_near] = due >= count
        sensor.pending = pending[still_pending]
        return self._screen(near[order], due[order])

    def _screen(self, results: LabResults, rows: Ints) -> _ResultsDue:
        """Screen the results that are due at once. Those due at later `rows` go on trial."""
        log = self._sensor.log = self._sensor.log.with_own_results()
        screening, at_once = self._screening(), int(rows.searchsorted(1))
        accepted = np.array(screening.judge(results[:at_once]), np.int64)
        places = log.number.searchsorted(results.sample[at_once:])
        rows, values = rows[at_once:], results.values[at_once:]
        if (routine := screening.count_routine(places, values)) < len(places):
            raise TooLongError(rows.item(routine))
        screening.enter(places, values)
        rows = np.concatenate([np.zeros(len(accepted), np.int64), rows])
        return _ResultsDue(np.concatenate([accepted, places]), rows, len(accepted))

    def _end_trial(self) -> None:
        """Put the results on trial through the gate, now that their samples have estimates."""
        places, rows, screened = self._due
        places, rows = places[screened:], rows[screened:]
        passed = self._screening().accept_until_suspect(places, self._sensor.log.result[places, 0])
        if passed < len(places):
            raise TooLongError(rows.item(passed))

    def _screening(self) -> Screening:
        sensor = self._sensor
        return Screening(sensor.gate, sensor.log, sensor.features, self._declined)

    def _list_wanted(self) -> _Wanted:
        timing, log_time = self._sensor.timing, self._sensor.log.time
        group, time = self._new.group, self._new.time
        rows = np.arange(self.rows)
        places, known = rows + self._start, self._due.rows.searchsorted(rows, side="right")
        if not self._look_ahead:
            return _Wanted(group, time, timing.readable(log_time, places, time), known)
        horizon, time, places = timing.horizon, time.repeat(2), places.repeat(2)
        read_so_far = places + 1
        time[1::2] += horizon.step * horizon.rows
        places[1::2] += horizon.rows
        readable = np.minimum(timing.readable(log_time, places, time), read_so_far)
        return _Wanted(group.repeat(2), time, readable, known.repeat(2))

    def _issue(self) -> Estimates:
        inputs = self._input_features()
        labs = self._lab_features(inputs)
        overdue = self._sensor.checks.overdue(self._wanted.time - labs.sampled)
        features = np.concatenate([*inputs.blocks, *labs.blocks], axis=1)
        unlearned = fork(self._sensor.blend) if self._paths else None
        estimate, uncertainty, weights = self._blend(features, overdue)
        if self._due.screened < len(self._due.places):
            self._end_trial()
        signs, gate = self._signs(inputs, overdue), self._sensor.gate
        if first_samples := self._sensor.checks.first_samples:
            uncertainty.widening[signs.is_first] *= first_samples.widening
        half_width = self._half_width(uncertainty)
        baseline, remarks = labs.last_result, self._sensor.checks.remarks(signs, gate.levels)
        estimate = gate.bounds.clip(estimate + gate.levels.of(signs.causes))

        if np.count_nonzero(running := self._new.running) < self.rows:
            stopped = ~running.repeat(self._per_reading)
            estimate[stopped], remarks[stopped] = np.nan, repeated((Remark("stopped"),), 1)
            if self._look_ahead:  # No row is to come after a stop, so it has no baseline either.
                baseline[1::2][~running] = np.nan
        low, high = gate.bounds.clip(estimate - half_width), gate.bounds.clip(estimate + half_width)
        parts = self._parts(estimate, unlearned, weights) if unlearned else {}
        return Estimates(estimate, low, high, baseline, remarks, parts)

    def _parts(self, estimate: Floats, blend: Blend, weights: Floats) -> dict[str, Floats]:
        """The estimate as a sum. `blend` is a copy from before the stretch, and learns it again."""
        assert self._paths
        features, log, places = self._sensor.features, self._sensor.log, self._due.places
        paths, own = self._paths, slice(None, None, self._per_reading)
        variants = paths.variants(log, self._start + np.arange(self.rows))
        y, known = features.standard_target(log.targets(places)), self._wanted.known[own]
        votes = blend.replay(log.features[places], y, variants, known.repeat(len(paths)))
        estimates = np.vecdot(votes.reshape(self.rows, len(paths), -1), weights[own, None])
        shares = features.target_spread * paths.shares(estimates).repeat(self._per_reading, axis=0)
        base = np.full(len(estimate), features.lab_scaling.centre.item(0))
        # All else was learned from results: the last ones, the bias, the drift, and any offsets.
        parts = np.array([base, *shares.T, estimate - base - shares.sum(axis=1)])
        return dict(zip(paths.part_names, np.where(np.isnan(estimate), np.nan, parts), strict=True))

    def _input_features(self) -> InputFeatures:
        """Take in the readings that every later row may use, and describe the wanted rows."""
        sensor, wanted = self._sensor, self._wanted
        log, first, end = sensor.log, sensor.consumed, len(sensor.log.number)
        unread = end - (log.end - first)
        # The next row comes no earlier than the last, so it may use at least these readings.
        settled = sensor.timing.readable(log.time, np.array([end]), log.time[-1:]).item()
        settled = min(max(settled, unread), end)
        sensor.consumed += settled - unread

        features, rows = sensor.features, slice(unread, settled)
        if (furthest := wanted.readable.item(-1)) > settled:
            # Rows to come use more readings than the next real row may, so a copy takes those in.
            features = fork(features)
            sensor.features.read(log.readings(rows), first, log.gap[rows], _NONE, _NONE)
            rows = slice(unread, furthest)
        known = np.maximum(wanted.readable - unread, 0)
        return features.read(log.readings(rows), first, log.gap[rows], wanted.group, known)

    def _lab_features(self, inputs: InputFeatures) -> LabFeatures:
        features, log, wanted = self._sensor.features, self._sensor.log, self._wanted
        if not len(self._due.places):
            return features.recall_labs(wanted.group, wanted.time)
        # A sample may lie in this stretch, and its inputs are remembered with its result.
        logged_inputs = features.current_inputs(log.features)
        logged_inputs[self._start :] = features.current_inputs(inputs.blocks[0])[
            :: self._per_reading
        ]
        # A late result is learned, but it must not pass for its group's latest.
        is_latest = ~log.superseded(self._due.places)
        places = self._due.places[is_latest]
        known = is_latest.nonzero()[0].searchsorted(wanted.known)
        entries = features.lab_entries(
            log.result[places], log.level[places], logged_inputs[places], log.time[places]
        )
        return features.follow_labs(entries, log.group[places], wanted.group, wanted.time, known)

    def _blend(self, X: Floats, overdue: Floats) -> tuple[Floats, Uncertainty, Floats]:
        """The estimates from these features, and their weights. The readings' own are logged."""
        features, blend, log = self._sensor.features, self._sensor.blend, self._sensor.log
        places, wanted = self._due.places, self._wanted
        new, own = slice(self._start, None), slice(None, None, self._per_reading)
        log.features[new] = X[own]
        if len(places):
            # A sample may lie in this stretch, so each step's outcome is logged before the next.
            y = features.standard_target(log.targets(places))[:, None]
            votes = blend.replay(log.features[places], y[:, 0], X, wanted.known)
            log.votes[new] = votes[own]
            errors = y - log.votes[places]
            blend.replay_bias(votes, errors, log.group[places], wanted.group, wanted.known)
            log.votes[new] = votes[own]
            weights, widening = blend.weights.replay(y - log.votes[places], wanted.known, overdue)
        else:
            votes = blend.votes(X, wanted.group)
            log.votes[new] = votes[own]
            weights, widening = blend.weights.of_rows(overdue)
        blended = np.vecdot(weights, votes)
        estimate = features.plant_target(blended)
        log.estimate[new] = estimate[own]
        spread = np.sqrt(np.vecdot(weights, np.square(votes - blended[:, None])))
        return estimate, Uncertainty(spread * features.target_spread, widening), weights

    def _half_width(self, uncertainty: Uncertainty) -> Floats:
        band, log, places = self._sensor.band, self._sensor.log, self._due.places
        start, stride = self._start, self._per_reading
        if len(places):
            errors, rows = np.abs(log.targets(places) - log.estimate[places]), places - start
            issued, known = Widths(log.scale[places], log.half_width[places]), self._wanted.known
            scale, half_width = band.replay(errors, rows * stride, issued, known, uncertainty)
        else:
            scale, half_width = band.widths(uncertainty)
        log.scale[start:], log.half_width[start:] = scale[::stride], half_width[::stride]
        return half_width

    def _signs(self, inputs: InputFeatures, overdue: Floats) -> Signs:
        sensor, log, wanted = self._sensor, self._sensor.log, self._wanted
        new = slice(self._start, None)
        findings, causes, gap = log.findings[new], log.causes[new], log.gap[new]
        if self._look_ahead:  # Rows to come keep the usual pace.
            causes, gap = causes.repeat(2, axis=0), gap.repeat(2)
            gap[1::2] = False
        if sensor.timing.ahead:  # The inputs to check are those of the newest reading used.
            places = log.places(inputs.source.astype(np.int64))
            is_recent = places >= np.maximum(wanted.readable - (sensor.timing.memory + 1), 0)
            findings, units = log.findings[places], causes[:, UNIT]
            findings[~is_recent] = Finding.FINE
            findings[~is_recent, : log.believed.shape[1]] = Finding.BLANK
            causes = np.where(is_recent[:, None], log.causes[places], 0)
            causes[:, UNIT] = units
        doubts = sensor.gate.doubts_on(causes)
        is_first = np.zeros(len(gap), bool)
        if first_samples := sensor.checks.first_samples:
            is_first = self._new.values[:, first_samples.tag] == 0
        return Signs(findings, causes, inputs.unchanged, overdue, gap, is_first, doubts)
