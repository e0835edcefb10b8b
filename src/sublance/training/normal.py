"""The first picture of what is normal, from the training rows. The sensor keeps it up to date."""

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.engine.events import LabResults, Readings
from sublance.engine.sensor.checks import FirstSamples
from sublance.engine.sensor.normal.bounds import Bounds
from sublance.engine.sensor.normal.doubts import LabHabits
from sublance.engine.sensor.normal.gate import Gate
from sublance.engine.sensor.normal.peers import Peers
from sublance.engine.sensor.normal.ranges import MARGIN, Extent, RunningRanges
from sublance.engine.sensor.normal.tags import TagWatch
from sublance.engine.sensor.scaling import Scaling
from sublance.training.spec import Spec
from sublance.training.vocabulary import is_signed

# These two are in margins, each a quarter of the range.
_CLIP_AT, _WILD_AT = 2.0, 16.0
_CONSTANTS_MARGIN = 0.01
_ROWS_FOR_A_RANGE = 300
"""Fewer rows show only a part of a tag's range, and so its margin is wider."""
_SILENT_AFTER_SAMPLES = 5
_LASTING_ROWS, _LASTING_RESULTS = 6, 4
_LASTING_IN_AN_EPOCH = 250
_DISAGREEMENT_LASTS = 4
"""A tag that drifts from its peers is named this many times as long as one out of range."""


def normal_rows(readings: Readings, samples: Ints, spec: Spec) -> Bools:
    """The rows that show the plant as the lab knows it.

    Those of a stop do not, whether it shows as zeros or only in that no sample is taken.
    """
    inputs = len(spec.input_tags)
    fallen = ~(np.abs(readings.values[:, :inputs]) > 0)  # Zeros may have been made blank by now.
    fallen[:, [name in (*spec.rolled_up, *spec.zeros) for name in spec.input_tags]] = False
    seldom = fallen[readings.running].mean(axis=0) < 0.25
    normal = readings.running & (
        fallen[:, seldom].sum(axis=1) < max(seldom.sum() / 2, inputs / 4, 2)
    )
    if spec.ordered:
        rows_to_sample = np.diff(samples, prepend=-1, append=len(readings) - 1)
        is_silence = rows_to_sample > _SILENT_AFTER_SAMPLES * np.median(np.diff(samples))
        in_silence = is_silence.repeat(rows_to_sample)
        in_silence[samples] = False
        normal &= ~in_silence
    return normal if 2 * normal[samples].sum() > len(samples) else readings.running


def first_watch(
    seen: Readings, typical: Floats, scaling: Scaling, rows_per_result: float, spec: Spec
) -> TagWatch:
    """
    Args:
        seen: The latest normal rows.
        typical: The inputs of normal rows from all over the training part.
        scaling: That of `typical`.
        rows_per_result: How many of its rows a group has from one sample to the next.
        spec: Names the tags.
    """
    # Pots take turns all the time. Coils follow each other, and so share their instruments.
    turns = np.count_nonzero(np.diff(seen.group))
    groups_are_units = bool(turns > 2 * len(np.unique(seen.group)))
    order = seen.group.argsort(kind="stable") if groups_are_units else slice(None)
    paces = [_pace(column[order]) for column in seen.values[:, : typical.shape[1]].T]
    step, leap = np.array(paces).reshape(-1, 2).T.copy()

    is_number = np.array([name not in spec.categories for name in spec.input_tags], bool)
    # What is rolled up leaps with each heat, and is no instrument's reading.
    is_number &= np.array([name not in spec.rolled_up for name in spec.input_tags], bool)
    step[~is_number], leap[~is_number] = 0.0, np.inf
    peers = Peers.none()
    if spec.ordered:
        clean = np.where(np.isnan(scaling.standardise(typical)), np.nan, typical)
        peers = Peers.of(clean, np.flatnonzero(is_number & np.isfinite(leap)))
    lasting = max(_LASTING_ROWS, round(_LASTING_RESULTS * rows_per_result))
    groups = len(np.unique(seen.group)) if groups_are_units else 1
    extent = _first_extent(scaling, len(typical), peers, spec)
    counts = np.repeat(
        [lasting, _DISAGREEMENT_LASTS * lasting], [len(spec.tags), len(peers.followers)]
    )
    ranges = RunningRanges(extent, extent, counts, _LASTING_IN_AN_EPOCH * lasting * groups)
    never_zero = is_number & (np.mean(typical == 0, axis=0) < 0.01)
    return TagWatch(ranges, peers, step, leap, never_zero, len(spec.categories), groups_are_units)


def _pace(column: Floats) -> tuple[float, float]:
    """A tag's mean step, and the step that is a leap. A set point has neither."""
    steps = np.abs(np.diff(column))
    steps = steps[np.isfinite(steps)]
    if np.count_nonzero(steps) <= max(len(column) / 5, 2):
        return 0.0, np.inf
    # For normal steps the two agree. The first keeps a few spikes from hiding every leap.
    leap = float(np.min(np.quantile(steps[steps > 0], [0.95, 0.995]) * [3, 2]))
    return float(np.minimum(steps, leap).mean()), leap


def _first_extent(scaling: Scaling, rows: int, peers: Peers, spec: Spec) -> Extent:
    """Of the inputs, the words, the constants and the followers' residuals."""
    share = MARGIN * np.clip(np.sqrt(_ROWS_FOR_A_RANGE / rows), 1, 2)
    constants = np.array(list(spec.constants.values()), float)
    words, residuals = np.zeros(len(spec.categories)), np.zeros(len(peers.followers))
    low, high = (
        np.concatenate([end, words, constants, residuals]) for end in (scaling.low, scaling.high)
    )
    margins: list[Floats] = [
        share * (scaling.high - scaling.low),
        np.full(len(words), np.finfo(np.float32).max),
        _CONSTANTS_MARGIN * np.abs(constants),
        peers.tolerance,
    ]
    clip_at, wild_at = np.full(len(low), _CLIP_AT), np.full(len(low), _WILD_AT)
    # A range follows a tag that drifts before it needs a remark, but a disagreement is named.
    notable_at = np.repeat([0.5, 1.0], [len(spec.tags), len(residuals)])
    return Extent(low, high, np.concatenate(margins), notable_at, clip_at, wild_at)


def silence_limits(seen: Readings, spec: Spec) -> tuple[Floats, Floats]:
    """For how many readings each input may stay unchanged, and for how many it may be blank.

    A set point, which mostly stays unchanged, may do so for ever. So may a tag in shuffled rows.
    """
    inputs, order = len(spec.input_tags), seen.group.argsort(kind="stable")
    frozen_after, missing_after = np.full(inputs, np.inf), np.zeros(inputs)
    for tag in range(inputs if spec.ordered else 0):
        if spec.input_tags[tag] in spec.rolled_up:
            continue
        frozen_after[tag], missing_after[tag] = silence_limits_of(seen.values[order, tag])
    return frozen_after, missing_after


def silence_limits_of(column: Floats) -> tuple[float, float]:
    """The same for one instrument's readings, in their order."""
    frozen_after, missing_after = np.inf, 0.0
    filled = np.flatnonzero(np.isfinite(column))
    changes = filled[np.flatnonzero(np.diff(column[filled]))]
    if len(changes) > max(len(column) / 5, 2):
        frozen_after = max(8, 3 * np.quantile(np.diff(changes), 0.999))
    # A tag that is logged at its own slower pace is blank on most rows, and briefly each time.
    blank_runs = np.diff(filled)[np.diff(filled) > 1] - 1
    if len(blank_runs) >= 8 and len(filled) < 0.8 * len(column) and len(changes) > 2:
        missing_after = 2 * np.quantile(np.diff(changes), 0.9)
    return frozen_after, missing_after


def first_gate(results: Floats, groups: Ints, scaling: Scaling, spec: Spec) -> Gate:
    """From the target's results in training, with their groups and the lab's scaling."""
    habits = LabHabits.of(results, groups)
    # Until the gate has seen errors, it takes those of the last lab value.
    jumps = np.abs(np.diff(results[: Gate.window + 1]))
    bounds = spec.bounds or Bounds()
    if np.mean(bounds.clip(results) != results) > 0.5:
        raise SublanceError(
            _(
                "Most results of {target} are outside --bounds: they run from {low:g} to {high:g}.",
                target=spec.target,
                low=habits.low,
                high=habits.high,
            ),
            option="bounds",
        )
    # The gate holds a code such as -1, and lifts the bound at the first true negative result.
    if not spec.bounds and not is_signed(spec.target) and np.median(results) >= 0:
        negative = results[results < 0]
        if len(set(negative.tolist())) <= 1 or len(negative) < 0.01 * len(results):
            bounds = Bounds(0.0, assumed=True)
    return Gate(scaling.spread.item(0) / 2, jumps, habits, bounds)


def first_samples(readings: Readings, known: LabResults, spec: Spec) -> FirstSamples | None:
    """How much less is known of a heat's first sample than a straight line knows of the others."""
    assert spec.heat_samples
    if spec.heat_samples.names.samples not in spec.input_tags:
        return None
    tag, inputs = spec.input_tags.index(spec.heat_samples.names.samples), len(spec.input_tags)
    X, y = np.nan_to_num(readings.values[known.sample, :inputs]), known.values[:, 0]
    is_first = X[:, tag] == 0
    errors = np.abs(y - np.median(y))
    if np.count_nonzero(~is_first) > 3 * inputs:
        X = np.column_stack([np.ones(len(y)), X / np.maximum(np.abs(X).max(axis=0), 1e-300)])
        later = np.abs(y - X @ np.linalg.lstsq(X[~is_first], y[~is_first])[0])[~is_first]
        rough = np.abs(y - spec.heat_samples.usual)[is_first] if is_first.any() else errors
        return FirstSamples(tag, max(float(np.median(rough) / (np.median(later) or np.inf)), 1.0))
    return FirstSamples(tag, 1.0)
