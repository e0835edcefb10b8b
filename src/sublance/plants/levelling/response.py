"""Learns how the outcomes answer to a bar and its presets, and from that a rule to steer by."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.engine.intake.good_coils import OFF_CENTRE, WEDGE
from sublance.engine.levelling.benefit import Effect
from sublance.engine.levelling.level import Level, LevelLaw
from sublance.engine.levelling.steering import Rule
from sublance.engine.sensor.scaling import Scaling
from sublance.plants.levelling.regression import Regression, regress

_WEDGE_WEIGHT = 0.3
"""Against 1 for the off-centre. Each counts as a share of its RMS under the crews."""
_PRACTICE_WEIGHT = 0.05
"""Of a move from the crews' presets, as a share of their spread."""
_NEAR = 0.15
"""A preset this near to ours, as a share of the crews' scatter, counts as ours."""
_UNSEEN = 0.1
"""The share by which a slope may be wrong however many bars there are: crews see more than we."""
_STANDARD_ERRORS = 3.5
"""A variable becomes an input if its weight is so far from zero. There are dozens to try."""
_SETTLING_BARS = 100
_WILD_AT = 2.5
"""A value is wild so many widths beyond the middle 80 %. That is nearly 8 standard deviations."""


@dataclass
class Record:
    """Bars in rolling order. A value is blank where it is not to be learned from."""

    variables: dict[str, Floats]
    """All that was known before threading."""
    measures: list[str]
    """Those of them that describe the head."""
    presets: Floats
    """(bars, stands), in mm, of the stands to preset."""
    controls: Floats
    """(bars, columns): what else the crews saw or did, such as the other stands' presets."""
    outcomes: Floats
    """(bars, outcomes)."""
    heads: Floats
    """(bars, gauges): the head's mean deviation between the stands."""
    changes: Bools
    """Marks the first bar after each roll change."""
    good: Bools

    def __getitem__(self, bars: slice) -> "Record":
        variables = {name: values[bars] for name, values in self.variables.items()}
        arrays = {n: part[bars] for n, part in vars(self).items() if isinstance(part, np.ndarray)}
        return replace(self, variables=variables, **arrays)  # type: ignore[arg-type]


def effect_on(targets: Floats, record: Record) -> Effect:
    """What the presets do to each column of `targets`, with the bar and other stands held fixed.

    It shows wherever the crews gave like bars unlike presets.
    """
    others = np.nan_to_num(Scaling.of(record.controls).standardise(record.controls))
    columns = np.column_stack([_without_outliers(record.presets), _terms(record)[0], others])
    stands, slopes, covariances = record.presets.shape[1], [], []
    for target in _without_outliers(targets).T:
        found = regress(target, columns, record.changes)
        weights, covariance, _ = found.on(list(range(columns.shape[1])))
        slopes.append(weights[:stands])
        covariances.append(
            covariance[:stands, :stands] + _UNSEEN**2 * np.outer(slopes[-1], slopes[-1])
        )
    return Effect(np.reshape(slopes, (-1, stands)), np.reshape(covariances, (-1, stands, stands)))


def learn_rule(record: Record, settings: dict[str, Any]) -> Rule:
    """`settings` are those of the mill's configuration."""
    presets, (terms, scaling), names = (
        _without_outliers(record.presets),
        _terms(record),
        [*record.variables],
    )
    effect = effect_on(record.outcomes, record)
    unlevelled = (
        _without_outliers(record.outcomes)[:, OFF_CENTRE] - presets @ effect.slopes[OFF_CENTRE]
    )
    regressions = [regress(target, terms, record.changes) for target in (unlevelled, *presets.T)]
    first = [0, *(1 + names.index(name) for name in record.measures)]
    chosen = _chosen_terms(regressions, first, settings["most_inputs"])
    fits = [found.on(chosen) for found in regressions]
    weights = np.array([fit.weights for fit in fits]).T
    noise = np.array([fit.noise for fit in fits])
    kept, kept_at_change, share = np.array([found.drift for found in regressions]).T
    law = LevelLaw(kept, kept_at_change, share * noise, noise)

    heads, gauges = centred(record.heads), record.heads.shape[1]
    aims = np.column_stack([record.outcomes, heads])
    head_weight = settings["between_stands_weight"] / max(gauges, 1)
    importance = np.append([_WEDGE_WEIGHT, 1.0], np.full(gauges, head_weight))
    effects, sizes = (effect, effect_on(heads, record)), typical_size(aims)
    moves = _best_moves(effects, importance / sizes**2, Scaling.of(presets).spread)
    # Only the off-centre's level is steered. The wedge's is mostly the later stands' doing: to
    # answer it here would send the head off centre, and the crews would tilt those stands further.
    spared = [WEDGE, *range(2, 2 + gauges)]
    by_terms = _under_the_crews(aims[:, spared], terms[:, chosen]) @ moves[spared]

    inputs, good = np.array(chosen[1:]) - 1, Scaling.of(presets[record.good])
    spread = np.append(1.0, scaling.spread[inputs])[:, None]
    return Rule(
        inputs=[names[place] for place in inputs],
        centre=scaling.centre[inputs],
        effect=effect,
        expected=weights / spread,
        law=law,
        by_off_centre=moves[OFF_CENTRE],
        by_terms=by_terms / spread,
        lowest=good.low,
        highest=good.high,
        limits=tuple(settings["limits_mm"]),
        tolerance=np.maximum(_NEAR * np.sqrt(noise[1:]), settings["step_mm"]),
        crews_rms=sizes[:2],
        usual_variance=_settled_variance(law),
    )


def centred(heads: Floats) -> Floats:
    """A camera's zero is seldom exact, so where the crews keep the head is taken for the centre."""
    return np.asarray(heads - Scaling.of(heads).centre)


def typical_size(values: Floats) -> Floats:
    """Each column's RMS, in which the rarest values count only as the largest of the others."""
    ranges = Scaling.of(_without_outliers(values))
    return np.asarray(np.sqrt(np.nanmean(values.clip(ranges.low, ranges.high) ** 2, axis=0)))


def _without_outliers(values: Floats) -> Floats:
    """Without the wild ones, any of which would decide a slope by itself."""
    sound = np.where(np.isnan(Scaling.of(values).standardise(values)), np.nan, values)
    for column in sound.T:
        if np.isfinite(column).any():
            low, high = np.nanquantile(column, [0.1, 0.9])
            reach = _WILD_AT * (high - low) if high > low else np.inf
            column[(column < low - reach) | (column > high + reach)] = np.nan
    return sound


def _terms(record: Record) -> tuple[Floats, Scaling]:
    """A 1 and the standardised variables. Only a blank measure leaves its bar out."""
    values = np.column_stack([*record.variables.values()])
    scaling = Scaling.of(values)
    standard = scaling.standardise(values)
    is_measure = np.isin([*record.variables], record.measures)
    filled = np.where(is_measure, standard, np.nan_to_num(standard))
    return np.column_stack([np.ones(len(values)), filled]), scaling


def _chosen_terms(regressions: list[Regression], first: list[int], most: int) -> list[int]:
    """Add the variable that tells most of any target, for as long as that is beyond chance."""
    chosen = list(first)

    def evidence(term: int) -> float:
        fits = (found.on([*chosen, term]) for found in regressions)
        return float(max(abs(fit.weights[-1]) / np.sqrt(fit.covariance[-1, -1]) for fit in fits))

    while len(chosen) <= most:
        others = {t: evidence(t) for t in range(len(regressions[0].gram) - 1) if t not in chosen}
        if max(others.values(), default=0) < _STANDARD_ERRORS:
            break
        chosen.append(max(others, key=others.__getitem__))
    return chosen


def _best_moves(effects: tuple[Effect, ...], weights: Floats, spread: Floats) -> Floats:
    """(aims, stands): the move for each unit of an aim that leaves the least weighted squares.

    An error in a slope does harm in step with the move, so a doubtful slope makes for a small one.
    """
    slopes = np.concatenate([effect.slopes for effect in effects])
    doubt = np.tensordot(weights, np.concatenate([effect.covariance for effect in effects]), 1)
    cost = (slopes.T * weights) @ slopes + doubt + np.diag(_PRACTICE_WEIGHT / spread**2)
    return np.asarray(-np.linalg.solve(cost, slopes.T * weights).T, np.float64)


def _under_the_crews(aims: Floats, terms: Floats) -> Floats:
    """(terms, aims): how each differs with the bar under the crews' presets, its mean apart."""
    weights = np.zeros((terms.shape[1], aims.shape[1]))
    for place, values in enumerate(_without_outliers(aims).T):
        seen = np.isfinite(values) & np.isfinite(terms).all(axis=1)
        weights[1:, place] = np.linalg.lstsq(terms[seen], values[seen])[0][1:]
    return weights


def _settled_variance(law: LevelLaw) -> float:
    level = Level.unknown(law, 0)
    for bar in range(1, _SETTLING_BARS):
        level = level.after(level.mean).at(bar, 0)
    return float(level.variance[0])
