"""Learns a `Habit` from the heats of a grade."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from sublance.base.arrays import Bools, Floats
from sublance.plants.alloy.habit import Habit
from sublance.plants.alloy.windows import unrounded
from sublance.training.fillings import resolution

_STRAY = 4.0  # standard deviations
_FOUR_IN_FIVE = 1.2816  # of a normal distribution lie within so many standard deviations
_SHARES = np.linspace(0, 0.95, 20)  # those that `_yield_share` tries
_SHARE_PRIOR_SPREAD = 0.25
_WIDEST = (3.0, 5.0)  # the least and most, in standard deviations of the dose
_FACTORS = np.exp(np.linspace(-0.5, 0.5, 41))  # those that `_factor_that_holds` tries
_FACTOR_PRIOR_SPREAD = 0.2  # of its logarithm


class HeatRecord(NamedTuple):
    """For each heat, in per cent. Only `initial` may be NaN."""

    final: Floats
    balance: Floats
    """The mass balance's final content, from the usual end point where the heat has none."""
    added: Floats
    initial: Floats
    steel_kg: Floats
    target: Floats
    lowest: Floats
    highest: Floats


class Misses(NamedTuple):
    """For each heat, by how many points the final content lay from what the habit says."""

    unplanned: Floats
    planned: Floats
    """Both as at the usual addition, and NaN for a stray."""
    strays: Floats
    """NaN for all but the heats that went wrong whatever their recipe."""


def fit_habit(record: HeatRecord, usual_initial: float, is_bought: bool) -> tuple[Habit, Misses]:
    final, known = record.final, np.isfinite(record.initial)
    initial = np.where(known, record.initial, usual_initial)
    habit = Habit(
        level=(),
        spread=0.0,
        heats=len(final),
        final=float(np.median(final)),
        resolution=resolution(final.round(9)),
        initial=float(initial.mean()),
        steel_kg=float(record.steel_kg.mean()),
        target=float(record.target.mean()),
        follows_orders=bool(np.ptp(record.target) > 1e-9),
        ranges=[[-np.inf, np.inf]] * 2,
        end_points=float(known.mean()),
        added=float(np.sqrt(np.mean(record.added**2))) or 1.0,
    )
    unlimited = habit.conditions(initial, record.steel_kg, record.target)[:, 1:]
    habit = habit._replace(ranges=np.quantile(unlimited, [0.005, 0.995], axis=0).T.tolist())
    conditions = habit.conditions(initial, record.steel_kg, record.target)
    if not is_bought:  # Then no dose was reckoned on the weight, so its error does not show.
        conditions[:, 2] = 0

    # The line is fitted again without the heats that lie far from it, until those are settled.
    beyond, kept, rounding = final - record.balance, np.ones(len(final), bool), habit.resolution
    for _ in range(3):
        level = _line(conditions[kept], beyond[kept])
        left = beyond - conditions @ level
        if is_bought:
            habit = habit._replace(yield_share=_yield_share(habit, left[kept], record.added[kept]))
        widening = habit.widening(record.added)
        kept = _is_usual(left / widening, rounding)
    spread = _spread((left / widening)[kept], rounding)
    habit = habit._replace(level=level.tolist(), spread=spread, planned_spread=spread)

    departure = np.zeros(len(final))
    if is_bought:
        habit, departure = _with_doses(habit, conditions, record.balance - record.target, left)
    planned = (left + habit.compensation * departure) / widening
    # A recipe that was logged wrongly misleads the mass balance, but its heat did not go wrong.
    nearest = np.where(np.abs(planned) < np.abs(left / widening), planned, left / widening)
    trusted = habit.trust(departure) == 1
    usual = _is_usual(planned, rounding)
    if (usual & trusted).sum() > len(final) / 2:
        habit = habit._replace(planned_spread=_spread(planned[usual & trusted], rounding))
    else:
        habit = habit._replace(compensation=0.0)
    misses = Misses(
        np.where(kept, left / widening, np.nan),
        np.where(usual, planned, np.nan),
        np.where(usual | _is_within(nearest, planned, rounding), np.nan, nearest * widening),
    )
    if is_bought and (rows := usual & trusted).any():
        expected, spreads = final - planned * widening, habit.planned_spread * widening
        checked = HeatRecord(*(column[rows] for column in record))
        factor = _factor_that_holds(checked, expected[rows], spreads[rows], rounding)
        habit = habit._replace(planned_spread=habit.planned_spread * factor)
    return habit, misses


def _factor_that_holds(
    record: HeatRecord, expected: Floats, spreads: Floats, rounding: float
) -> float:
    """What to multiply the spreads by, for the chances to say how often the limits were met.

    Results are seldom quite normal: operators steer clear of a limit, or some heats scatter more.
    """
    low, high = unrounded(record.lowest, record.highest, rounding)
    scales = np.outer(_FACTORS, spreads)
    chances = ndtr((high - expected) / scales) - ndtr((low - expected) / scales) * (low > 0)
    was_inside = (low <= record.final) & (record.final <= high)
    likelihoods = np.where(was_inside, chances, 1 - chances).clip(1e-3)
    misfit = (np.log(_FACTORS) / _FACTOR_PRIOR_SPREAD) ** 2 / 2 - np.log(likelihoods).sum(axis=1)
    return float(_FACTORS[misfit.argmin()])


def _with_doses(
    habit: Habit, conditions: Floats, over_target: Floats, left: Floats
) -> tuple[Habit, Floats]:
    """The habit with the operators' usual dose, and each recipe's departure from that."""
    kept = np.ones(len(left), bool)
    for _ in range(3):
        dose = _line(conditions[kept], over_target[kept])
        departure = over_target - conditions @ dose
        kept = _is_usual(departure, habit.resolution / 10)
    spread = float(departure[kept].std())
    widest = np.clip(np.quantile(np.abs(departure), 0.99), *np.multiply(_WIDEST, spread))
    habit = habit._replace(dose=dose.tolist(), dose_spread=spread, widest=float(widest))
    kept &= _is_usual(left, habit.resolution)
    slope = _line(np.column_stack([np.ones(kept.sum()), departure[kept]]), left[kept])[1]
    return habit._replace(compensation=float(np.clip(-slope, 0, 1))), departure


def _line(conditions: Floats, values: Floats) -> Floats:
    """Least squares, with each slope drawn towards 0 as far as chance could have given it."""
    centres = conditions[:, 1:].mean(axis=0)
    centred = conditions[:, 1:] - centres
    centred[:, np.ptp(centred, axis=0) < 1e-9] = 0
    inverse = np.linalg.pinv(centred.T @ centred)
    slopes = inverse @ centred.T @ values
    variances = inverse.diagonal() * np.var(values - centred @ slopes)
    slopes *= (1 - 2 * variances / np.maximum(slopes**2, 1e-300)).clip(0)
    return np.append(values.mean() - centres @ slopes, slopes)


def _yield_share(habit: Habit, left: Floats, added: Floats) -> float:
    """The likeliest. Where doses hardly vary, it is as the addition's share of the content."""
    variances = 1 - _SHARES[:, None] + np.outer(_SHARES, (added / habit.added) ** 2)
    scales = np.mean(left**2 / variances, axis=1, keepdims=True) + 1e-18
    expected = min(habit.added / habit.final, 1) ** 2
    misfit = (
        np.log(scales * variances).sum(axis=1) + ((_SHARES - expected) / _SHARE_PRIOR_SPREAD) ** 2
    )
    return float(_SHARES[misfit.argmin()])


def _is_usual(misses: Floats, rounding: float) -> Bools:
    return _is_within(misses, misses, rounding)


def _is_within(misses: Floats, among: Floats, rounding: float) -> Bools:
    centre = np.median(among)
    spread = np.quantile(np.abs(among - centre), 0.8) / _FOUR_IN_FIVE
    return np.asarray(np.abs(misses - centre) <= _STRAY * max(spread, rounding / 2))


def _spread(misses: Floats, rounding: float) -> float:
    """For a new heat, which also meets the error of what was fitted, and before the lab rounds."""
    count = len(misses)
    variance = float(np.mean(misses**2)) * (count + 2) / max(count - 2, 1)
    return float(np.sqrt(max(variance - rounding**2 / 12, variance / 4, (rounding / 10) ** 2)))
