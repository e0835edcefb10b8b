"""What the training rows show before any model is fitted: ranges, paces and dead times."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.engine.events import LabResults, Readings
from sublance.engine.sensor.checks import InputChecks
from sublance.engine.sensor.features import MOST_SMOOTHED, Features
from sublance.engine.sensor.lag_buffer import LagBuffer
from sublance.engine.sensor.normal.gate import Gate
from sublance.engine.sensor.normal.tags import TagWatch
from sublance.engine.sensor.scaling import Ranks, Scaling
from sublance.engine.sensor.timing import Timing, previous_in_group, steps
from sublance.training.delays import find_dead_times
from sublance.training.normal import (
    first_gate,
    first_samples,
    first_watch,
    normal_rows,
    silence_limits,
)
from sublance.training.spec import Spec

_MOST_CELLS = 5_000_000
_LONGEST_DEAD_TIME_ROWS = 360


@dataclass
class Survey:
    """The parts of a sensor that do not depend on its model."""

    known: LabResults
    """The results that are in before the test begins."""
    features: Features
    watch: TagWatch
    gate: Gate
    checks: InputChecks
    ranked: Ints
    """The inputs, most telling first."""
    dead_times: Ints
    """For each input, in rows; -1 where there is no clear delay."""
    lag: int
    """How many samples late a result usually is."""
    informed: int
    """The first row whose estimate had a lab result to go on."""


def survey(readings: Readings, results: LabResults, timing: Timing, spec: Spec) -> Survey:
    """Look over the training rows and their results. Nothing is used before it was known."""
    readable, due = timing.schedule(readings, 0, results)
    known, due = results[due < len(readings)], due[due < len(readings)]
    # A model is fitted only on samples whose own estimates already had a result to go on.
    if len(known) < 8 or not (known.sample >= due.min()).any():
        raise SublanceError(
            _("Too few results of {target} come before the test rows begin.", target=spec.target)
        )
    inputs = len(spec.input_tags)
    # Of a very long table, ranges come from rows spread over it, and paces from its latest.
    most, end = max(_MOST_CELLS // (inputs + 1), 20_000), int(readable[-1])
    is_normal = normal_rows(readings, np.unique(known.sample), spec)
    thinned, first = slice(None, end, end // most + 1), max(end - most, 0)
    typical = readings.values[thinned][is_normal[thinned], :inputs]
    input_scaling = Scaling.of(typical)
    seen, usual_results = readings[first:end], known[is_normal[known.sample]]
    lab_scaling = Scaling.of(usual_results.values)

    sampled, group = readings.time[known.sample], readings.group[known.sample]
    interval = _typical(steps(sampled, group), spec.step)
    # How old is the newest known sample of its group, when each sample is estimated?
    order = np.argsort(due, kind="stable")
    count = np.searchsorted(due[order], known.sample, side="right")
    newest = LagBuffer.of_last(np.array([np.nan])).advance(
        sampled[order, None], group[order], np.zeros(len(known), bool), group, count
    )
    age = sampled - newest.values[:, 0]
    usual_age = _typical(age[np.isfinite(age)], math.inf, 0.9) if spec.ordered else math.inf

    # Rows are then moments of a heat, which may be asked for at any time and so have no pace.
    has_past = spec.ordered and not spec.has_events
    y = lab_scaling.standardise(known.values)[:, 0]
    clean = np.isfinite(y) & is_normal[known.sample]
    clean &= (known.sample >= first) & (known.sample < end)
    longest = min(max(24, round(3 * interval / spec.step)), len(seen) // 8, _LONGEST_DEAD_TIME_ROWS)
    standard = input_scaling.standardise(seen.values[:, :inputs])
    standard[~is_normal[first:end]] = np.nan
    dead_times, strength = find_dead_times(
        np.nan_to_num(standard, copy=False),
        previous_in_group(seen.group),
        known.sample[clean] - first,
        y[clean],
        previous_in_group(group[clean]),
        longest if has_past else 0,
    )
    del standard  # It is large, and so is what follows.
    ranked = np.argsort(-strength.round(6), kind="stable")
    lead = spec.ahead.rows + math.ceil(spec.ahead.seconds / spec.step)
    features = Features.of(
        input_scaling,
        # The lab's other columns are typed by hand and no gate sees them, so less is wild there.
        replace(lab_scaling, wild_at=lab_scaling.clip_at),
        Ranks.of(input_scaling.standardise(typical), ranked[:MOST_SMOOTHED]),
        ranked if has_past else ranked[:0],
        dead_times - lead,
        clock_zero=float(readings.time[0]),
        lab_interval=_typical(steps(sampled, np.zeros_like(group)), spec.step),
        holds=spec.ordered,
    )
    seen = seen[is_normal[first:end]]
    watch = first_watch(seen, typical, input_scaling, interval / spec.step, spec)
    checks = InputChecks(spec.tags, *silence_limits(seen, spec), usual_age, interval)
    if spec.heat_samples:
        checks.first_samples = first_samples(readings, known, spec)
    gate = first_gate(
        usual_results.values[:, 0], readings.group[usual_results.sample], lab_scaling, spec
    )
    lag = int(np.median(np.arange(1, len(known) + 1) - count))
    return Survey(
        known, features, watch, gate, checks, ranked, dead_times, max(lag, 1), int(due.min())
    )


def _typical(values: Floats, default: float, quantile: float = 0.5) -> float:
    return float(np.quantile(values, quantile)) if len(values) else default
