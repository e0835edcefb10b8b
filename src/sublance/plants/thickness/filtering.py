"""Makes a stand's filter from its training rows."""

from dataclasses import replace

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.store import fork
from sublance.engine.pipeline import Stream
from sublance.engine.stand.cross_check import CrossCheck
from sublance.engine.stand.eccentricity import Eccentricity
from sublance.engine.stand.estimator import StandFilter, StandLimits
from sublance.engine.stand.inputs import StandInputs
from sublance.engine.stand.kalman import StandKalman, StandNoise
from sublance.engine.stand.pieces import Pieces
from sublance.engine.stand.signal_watch import SignalWatch
from sublance.engine.stand.terms import GAP, SPEED, STRETCH, StandTerms
from sublance.plants.thickness.config import model_inputs
from sublance.plants.thickness.paired import Paired
from sublance.plants.thickness.ripple import ripple_period_m
from sublance.training.normal import silence_limits_of

# These are shares of the stand's usual stretch, which sets the size of all the gaugemeter's errors.
_NEW_ROLLS, _REACH_IN_RUN, _REACH_BETWEEN_RUNS = 0.03, 0.015, 0.05
_LEAST_READ_LEAP, _LEAST_UNREAD_LEAP = 0.03, 0.15
_LEAST_NOISE, _LEAST_HEAD = 1e-5, 0.015
# These are shares of a reading's own noise.
_DRIFT, _COIL, _LOCAL = 0.4, 1.0, 0.3
_LEAST_SPREAD = 0.1
"""Of an input's size. The products to come will differ by more than the few that were seen."""
_WILD_SIZES = 6.0
_UNREAD_ROWS, _HEADS_TO_LEAP, _FEWEST_REPEATS = 5, 4.0, 8


def new_filter(paired: Paired) -> StandFilter:
    """It has seen no row yet. All its constants come from the training rows."""
    training, config = paired.between(0, paired.log.cut), paired.config
    pieces, watch = Pieces.of(training), _watch(paired, training)
    inputs = fork(watch).follow(training).values
    terms = _terms(pieces, inputs, paired)

    read, gauge_mm = pieces.number.searchsorted(training.results.sample), _readings(training)
    errors_mm = gauge_mm - inputs[read, GAP] - inputs[read, STRETCH]
    stretch_mm = terms.centre.item(STRETCH)
    reading_mm = max(_usual_size(np.diff(errors_mm)) / 2**0.5, _LEAST_NOISE * stretch_mm)
    drift_mm, coil_mm, local_mm = (share * reading_mm for share in (_DRIFT, _COIL, _LOCAL))
    noise = StandNoise(reading_mm, drift_mm, coil_mm, local_mm, _NEW_ROLLS * stretch_mm)
    untried = StandFilter(
        paired.setup,
        watch,
        terms,
        StandKalman.of(noise, terms.expected_mm, np.median(errors_mm[:50]).item()),
        CrossCheck(
            _REACH_IN_RUN * stretch_mm,
            _REACH_BETWEEN_RUNS * stretch_mm,
            has_aim=config.name("aim") in watch.names,
        ),
        SignalWatch.of(np.array([_frozen_after(gauge_mm)])),
        _limits(paired, training, pieces, stretch_mm, reading_mm),
    )
    return _with_read_leap(untried, training)


def _limits(
    paired: Paired, training: Stream, pieces: Pieces, stretch_mm: float, reading_mm: float
) -> StandLimits:
    """All but `read_leap_mm`, which shows only once a filter has run."""
    samples, row_m = training.results.sample, np.quantile(np.diff(pieces.length_m), 0.99).item()
    over_aim_mm = _readings(training) - paired.setup.numbers(training, "aim")[samples]
    usual_mm = _quantile(over_aim_mm, 0.5)
    is_head = np.diff(pieces.run[pieces.number.searchsorted(samples)], prepend=-1) != 0
    off_aim_mm = _quantile(np.abs(over_aim_mm - usual_mm)[is_head], 0.8)
    head_sd_mm = max(off_aim_mm, _LEAST_HEAD * stretch_mm)
    return StandLimits(
        unread_after_m=2 * paired.setup.gauge_distance_m + _UNREAD_ROWS * row_m,
        read_leap_mm=np.inf,
        unread_leap_mm=max(_HEADS_TO_LEAP * head_sd_mm, _LEAST_UNREAD_LEAP * stretch_mm),
        head_sd_mm=head_sd_mm,
        plain_sd_mm=reading_mm,
        usual_over_aim_mm=usual_mm,
    )


def _readings(stream: Stream) -> Floats:
    return stream.results.values[:, 0]


def _watch(paired: Paired, training: Stream) -> StandInputs:
    """An input that has been constant so far is kept, as the filter can learn it later."""
    config, roles = paired.config, paired.roles
    factors = {config.one("gap").name: config.one("gap").factor}
    factors[config.one("force").name] = (
        config.one("force").factor / config.settings["modulus_mn_mm"]
    )
    units = {column.name: column for role in config.columns.values() for column in role.values()}
    for name in model_inputs(config)[SPEED:]:
        if name in roles.inputs or name in roles.constants:
            factors[name] = units[name].factor

    columns = [training.cells[name][training.running] * factor for name, factor in factors.items()]
    usual = [column[np.isfinite(column)] for column in columns]
    sizes = np.array([np.quantile(np.abs(column), 0.99) for column in usual])
    sizes[GAP] += sizes[STRETCH] + np.median(_readings(training))  # A gap may be near zero.
    never_zero = np.array([np.mean(column > 0) > 0.99 for column in usual])
    never_zero[GAP] = False
    frozen_after, missing_after = np.array([*map(silence_limits_of, columns)]).T.copy()
    silence = replace(SignalWatch.of(frozen_after), last=np.array([*map(np.median, usual)]))
    return StandInputs(
        list(factors),
        np.array(list(factors.values())),
        np.where(sizes > 0, _WILD_SIZES * sizes, np.inf),
        never_zero,
        missing_after,
        silence,
    )


def _terms(pieces: Pieces, inputs: Floats, paired: Paired) -> StandTerms:
    centre = inputs.mean(axis=0)
    spread = np.maximum(inputs.std(axis=0), _LEAST_SPREAD * np.abs(centre))
    spread[spread == 0] = 1.0
    run = np.unique(pieces.run, return_inverse=True)[1]
    run_means = np.array([np.bincount(run, column) for column in inputs.T]) / np.bincount(run)
    swing = np.array([*map(_usual_size, inputs.T - run_means[:, run])])
    # An input that is set for the coil has no swings, but for rounding.
    swing = np.where(swing > 1e-6 * spread, swing, spread)

    has_speed = paired.config.name("speed") in [*paired.roles.inputs, *paired.roles.constants]
    eccentricity = None
    if has_speed and (period_m := ripple_period_m(pieces, inputs)):
        eccentricity = Eccentricity.of(period_m, signals=SPEED)

    wear_scale = np.inf
    if "rolls" in paired.setup.columns or "roll_age" in paired.setup.columns:
        work = np.diff(pieces.length_m, prepend=pieces.length_m[0]) * inputs[:, STRETCH]
        wear_scale = np.bincount(pieces.campaign, work).max().item()
    return StandTerms(centre, spread, swing, wear_scale, has_speed, eccentricity, centre)


def _usual_size(departures: Floats) -> float:
    """Their standard deviation but for outliers. A median would be 0 for a coarse instrument."""
    sizes = np.abs(departures)
    return 1.3 * np.minimum(sizes, np.quantile(sizes, 0.95)).mean().item()


def _frozen_after(gauge_mm: Floats) -> float:
    """A gauge is never still for long, so even a spell in the training rows must not count."""
    return max(4 * _quantile(np.diff(np.flatnonzero(np.diff(gauge_mm))), 0.99), _FEWEST_REPEATS)


def _with_read_leap(untried: StandFilter, training: Stream) -> StandFilter:
    """A leap is well beyond what the training rows show of real strip."""
    answers = fork(untried).issue(training).answers
    moves_mm = np.abs(answers.estimate - answers.baseline)[answers.status == "ok"]
    leap_mm = max(2 * _quantile(moves_mm, 0.999), _LEAST_READ_LEAP * untried.terms.centre[STRETCH])
    return replace(untried, limits=replace(untried.limits, read_leap_mm=leap_mm))


def _quantile(values: Floats, share: float) -> float:
    values = values[np.isfinite(values)]
    return np.quantile(values, share).item() if len(values) else 0.0
