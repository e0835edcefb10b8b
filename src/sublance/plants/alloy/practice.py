"""What history teaches advice: yields, habits, usual end points and largest doses."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.plants.alloy.alloys import Alloys
from sublance.plants.alloy.config import FEWEST_OF_A_GRADE
from sublance.plants.alloy.elements import DEOXIDISERS_AND_NITROGEN, TRAMPS
from sublance.plants.alloy.habit import Habit
from sublance.plants.alloy.habit_fitting import HeatRecord, Misses, fit_habit
from sublance.plants.alloy.heats import Heats
from sublance.plants.alloy.pooled_yields import FEWEST, LATEST, LOWEST_YIELD, PooledYields, Yield
from sublance.plants.alloy.practice_file import FORMAT
from sublance.plants.alloy.values import HIGHEST_YIELD
from sublance.plants.alloy.windows import inside

_ROUGH, _CLOSE = 0.2, 0.03  # the most standard error of a shop's yield, and of a grade's own
_MOST_PICKUP = 0.3  # of the final content
_SLIP = 3  # times the range of nine heats in ten, by which a mistyped content lies above it
_SLIGHT = 4  # A usual end point is slight if the final content is so many times as high.
_NEARLY_ALL = 0.1  # the share of a grade's heats that may have got less of a deoxidiser


def learn_practice(heats: Heats) -> dict[str, Any]:
    """Plain JSON. The grade "" stands for all heats together.

    A yield and an initial content are each a mean, a spread and a count of heats.
    """
    elements = [_Element(heats, name) for name in heats.final]
    on_grade, everything = inside(heats.final, heats.orders.limits), np.ones(len(heats.names), bool)
    grades = {"": _of_grade(heats, everything, elements, on_grade, FEWEST)}
    for grade in filter(None, np.unique(heats.grades)):
        rows = heats.grades == grade
        grades[grade] = _of_grade(heats, rows, elements, on_grade, FEWEST_OF_A_GRADE)
    return {
        "format": FORMAT,
        "alloys": heats.alloys.records(),
        "largest_kg": dict(
            zip(heats.alloys.names, np.ceil(heats.largest_doses_kg).tolist(), strict=True)
        ),
        "yield_differences": {each.name: each.differences for each in elements if each.differences},
        "grades": grades,
    }


def with_learned_yields(heats: Heats) -> Alloys:
    """The alloy list, in which an element whose yield differs by alloy has one for every alloy."""
    alloys = heats.alloys
    for each in (_Element(heats, name) for name in heats.final):
        if each.pooled and (each.differences or each.name in alloys.yields):
            differences = dict.fromkeys(alloys.names, 0.0) | each.differences
            alloys = alloys.with_differences(each.name, each.pooled.mean, differences)
    return alloys


def cannot_be_as_logged(heats: Heats) -> Bools:
    """The heats that gained far more of an element than their additions held."""
    found = np.zeros(len(heats.names), bool)
    for each in (_Element(heats, name) for name in heats.final):
        if each.pooled:
            found |= each.gained_too_much()
    return found


class _OfElement(NamedTuple):
    """What some of the heats show of one element."""

    kept: Yield | None
    habit: Habit
    misses: Misses
    """With an entry for every heat of the shop."""


class _Element:
    """One element in all the heats."""

    def __init__(self, heats: Heats, name: str) -> None:
        self.name, self._heats, self._final = name, heats, heats.final[name]
        self._initial = heats.initial.get(name, np.full(len(self._final), np.nan))
        self._added = heats.added_by_alloy(name)
        self.has_end_points = np.isfinite(self._initial + self._final).sum() >= FEWEST
        self._pooled_yields, self.pooled = None, None
        was_bought = np.nansum(self._added[:, heats.alloys.is_source(name)], axis=1) > 0
        if not self.has_end_points:
            # Then only heats that got none show what the steel has of it to begin with.
            bare = self._final[~was_bought & np.isfinite(self._final)]
            self._initial = np.full(len(self._final), np.median(bare) if len(bare) >= FEWEST else 0)
        if name not in TRAMPS and was_bought.sum() >= FEWEST:
            self._pooled_yields = PooledYields(heats, name, self._initial)
            self.pooled = self._yield(np.ones(len(self._final), bool), FEWEST, _ROUGH)
        self.differences = (
            self._pooled_yields.differences if self._pooled_yields and self.pooled else {}
        )

    def _yield(self, rows: Bools, fewest: int, error: float) -> Yield | None:
        found = self._pooled_yields.of(rows) if self._pooled_yields else None
        if found is None or found.heats < fewest or found.error > error:
            return None
        if not LOWEST_YIELD < found.mean < HIGHEST_YIELD:
            return None
        # With no end point, what was there before passes for a gain.
        return found if self.has_end_points else found._replace(mean=min(found.mean, 1.0))

    def gained_too_much(self) -> Bools:
        start = np.where(np.isfinite(self._initial), self._initial, np.nanmedian(self._initial))
        is_impossible = PooledYields(self._heats, self.name, start).is_impossible
        # An end point that was not measured may itself have been high, unless it is usually slight.
        is_sure = np.isfinite(self._initial) | (self._final > _SLIGHT * start)
        return np.asarray(is_impossible & is_sure & (self._final > start))

    def usual_initial(self, rows: Bools, fewest: int) -> list[float] | None:
        """Its count is 0 where it only stands in for an end point that nobody measured."""
        if self.has_end_points:
            return _summed_up(self._initial[rows], fewest)
        if self.pooled:
            return [float(self._initial[0]), 0.0, 0]
        if self._heats.alloys.is_source(self.name).any():
            return None
        # What the alloys do not explain, such as copper from the scrap.
        return _summed_up((self._final - self._added.sum(axis=1)).clip(0)[rows], fewest)

    def learn(self, rows: Bools, fewest: int) -> _OfElement | None:
        heats, known = self._heats, np.isfinite(self._initial)
        if not (self.has_end_points or self.pooled):
            return None
        found = (self._yield(rows, fewest, _CLOSE) or self.pooled) if self.pooled else None
        share = found.mean if found else 1.0
        alloys = heats.alloys.with_differences(self.name, share, self.differences)
        kept = self._added @ alloys.yields_at(self.name, share)
        summed_up = self.usual_initial(rows, fewest)
        usual = summed_up[0] if summed_up else float(np.nanmean(self._initial))
        balance = np.where(known, self._initial, usual) * heats.steel_kg / heats.final_kg + kept
        usable = rows & np.isfinite(balance + self._final) & ~heats.has_odd_weight
        usable &= ~_is_slip(np.where(rows, self._initial, np.nan))
        if (usable & known).sum() >= max(usable.sum() / 2, fewest):
            usable &= known
        if len(latest := np.flatnonzero(usable)[-LATEST:]) < fewest:
            return None
        columns = (self._final, balance, self._added.sum(axis=1), self._initial, heats.steel_kg)
        asked = (heats.targets(self.name), *heats.orders.limits_of(self.name))
        record = HeatRecord(*(column[latest] for column in (*columns, *asked)))
        habit, misses = fit_habit(record, usual, is_bought=found is not None)
        is_for_sale = self.name not in TRAMPS and alloys.is_source(self.name).any()
        if is_for_sale and not found and habit.level[0] > _MOST_PICKUP * habit.final:
            return None  # It came from an alloy whose column is not in the file.
        everywhere = np.full((len(misses), len(rows)), np.nan)
        everywhere[:, latest] = misses
        return _OfElement(found, habit, Misses(*everywhere))


def _of_grade(
    heats: Heats, rows: Bools, elements: list[_Element], on_grade: Floats, fewest: int
) -> dict[str, Any]:
    learned = {each.name: found for each in elements if (found := each.learn(rows, fewest))}
    misses = {name: each.misses for name, each in learned.items()}
    initial = {each.name: each.usual_initial(rows, fewest) for each in elements}
    initial |= {
        e: _summed_up(v[rows], fewest) for e, v in heats.initial.items() if e not in initial
    }
    finals = {e: v[rows] for e, v in heats.final.items()}
    analysed, judged = heats.is_analysed[rows], on_grade[rows & np.isfinite(on_grade)][-LATEST:]
    return {
        "yield": {
            name: [found.mean, float(np.hypot(habit.yield_spread, found.error)), found.heats]
            for name, (found, habit, _misses) in learned.items()
            if found
        },
        "initial": {name: usual for name, usual in initial.items() if usual},
        "habits": {name: each.habit._asdict() for name, each in learned.items()},
        "correlation": _correlations({e: each.unplanned for e, each in misses.items()}),
        "planned_correlation": _correlations({e: each.planned for e, each in misses.items()}),
        "strays": _strays(misses),
        "least_kg_a_tonne": _least_deoxidisers(heats, rows) if rows.sum() >= fewest else {},
        "on_grade": float(judged.mean()) if len(judged) >= fewest else None,
        "final": {
            e: [None if np.isnan(x) else round(x, 9) for x in v[analysed][-LATEST:].tolist()]
            for e, v in finals.items()
        },
    }


def _strays(misses: dict[str, Misses]) -> list[dict[str, float]]:
    """For each heat that went astray, by how many points in each element."""
    by_heat: dict[int, dict[str, float]] = {}
    for element, each in misses.items():
        for row in np.flatnonzero(np.isfinite(each.strays)).tolist():
            by_heat.setdefault(row, {})[element] = each.strays.item(row)
    return [by_heat[row] for row in sorted(by_heat)]


def _is_slip(contents: Floats) -> Bools:
    """Such as 6 typed for 0.06: far outside the range of nine heats in ten."""
    if not np.isfinite(contents).any():
        return np.zeros(len(contents), bool)
    low, high = np.nanquantile(contents, [0.05, 0.95])
    return np.asarray((contents > high + _SLIP * (high - low)) & (contents > 2 * high) & (high > 0))


def _summed_up(values: Floats, fewest: int) -> list[float] | None:
    latest = values[np.isfinite(values) & ~_is_slip(values)][-LATEST:]
    if len(latest) < fewest:
        return None
    # The next heat also differs by the error of the mean itself.
    spread = latest.std(ddof=1) * np.sqrt(1 + 1 / len(latest))
    return [float(latest.mean()), float(spread), len(latest)]


def _least_deoxidisers(heats: Heats, rows: Bools) -> dict[str, float]:
    """The deoxidisers and nitrogen that nearly every heat got."""
    found = {}
    for element in DEOXIDISERS_AND_NITROGEN:
        content = heats.alloys.content(element) * heats.alloys.is_source(element)
        given = (1000 * heats.additions_kg @ content / heats.steel_kg)[rows]
        given = given[np.isfinite(given)][-LATEST:]
        if len(given) and (least := float(np.quantile(given, _NEARLY_ALL))):
            found[element] = least
    return found


def _correlations(misses: dict[str, Floats]) -> dict[str, dict[str, float]]:
    found: dict[str, dict[str, float]] = {}
    for first, second in combinations(misses, 2):
        both = np.column_stack([misses[first], misses[second]])
        both = both[np.isfinite(both).all(axis=1)]
        if len(both) >= FEWEST_OF_A_GRADE and (np.ptp(both, axis=0) > 1e-6).all():
            found.setdefault(first, {})[second] = float(np.corrcoef(*both.T)[0, 1])
    return found
