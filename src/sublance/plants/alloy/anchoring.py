"""Fills in a request from a shop's fitted practice."""

import math
from typing import Any, NamedTuple

import numpy as np

from sublance.base.errors import listing
from sublance.base.languages import _, joined
from sublance.plants.alloy.alloys import Alloys
from sublance.plants.alloy.checked_list import checked_list
from sublance.plants.alloy.elements import spelled, terms_of
from sublance.plants.alloy.habit import Habit
from sublance.plants.alloy.request import aims_of, recipe_of
from sublance.plants.alloy.values import Uncertain, initial_content, steel_weight, windows_of
from sublance.plants.alloy.windows import inside, target_of

_WORTH_A_WORD = 2.0  # standard deviations from the usual dose
_MOST_STRAYS = 0.5


class _Learned(NamedTuple):
    """A yield or a usual end point. One that nobody measured rests on no heats."""

    mean: float
    spread: float
    heats: int


class Anchoring:
    """One heat beside the heats of its grade, or beside all heats where its grade has too few."""

    def __init__(
        self, practice: dict[str, Any], grade: str | None, request: dict[str, Any]
    ) -> None:
        """`grade` is a key of the practice's grades, or None."""
        self._request, grades = request, practice["grades"]
        self._own = grades.get(grade, {})
        # Other grades were not aimed at this window, so their heats say nothing of it. A shop of
        # one grade has two entries: that grade's, and that of all its heats.
        self._is_own_grade = bool(self._own and (grade or len(grades) <= 2))
        self._group = self._own if self._own.get("habits") else grades[""]
        yields, usual, habits = (
            grades[""][key] | self._own.get(key, {}) for key in ("yield", "initial", "habits")
        )
        self._yields = {element: _Learned(*figures) for element, figures in yields.items()}
        self._usual = {element: _Learned(*figures) for element, figures in usual.items()}
        self._habits = {element: Habit(**habit) for element, habit in habits.items()}
        self._differences = practice["yield_differences"]
        self._listed = checked_list(request["alloys"]).alloys
        self._steel_kg = steel_weight(request["steel_kg"]).mean
        self._windows = windows_of(request["window"])
        self._aims = aims_of(request.get("aim", {}), self._windows)
        self._plan = None
        if request.get("planned"):
            self._plan = recipe_of(request["planned"], self._listed, self._steel_kg)
        self.notes: list[str] = []

    def completed(self) -> dict[str, Any]:
        """The request, with what the heat does not say taken from the practice."""
        request, typed_yields = self._request, self._request["yield"]
        initial, finals, assumed = dict(request["initial"]), {}, []
        # A yield that was learned with no end point holds the usual one, so it fits no other.
        unmeasured = [e for e in initial if e in self._usual and not self._usual[e].heats]
        yields = {
            element: [found.mean, found.spread]
            for element, found in self._yields.items()
            if element not in unmeasured
        }
        limited = (element for name in (*self._windows, *self._aims) for element in terms_of(name))
        for element in dict.fromkeys([*limited, *(e for e in initial if e in yields)]):
            habit = None if element in unmeasured else self._habits.get(element)
            is_given = element in initial
            if not is_given and element in self._usual:
                usual = self._usual[element]
                initial[element] = [usual.mean, usual.spread]
                if usual.heats:
                    assumed.append(f"{element} {usual.mean:.3g} %")
            if habit is None or element not in initial:
                continue
            start = initial_content(initial[element], element)
            if not is_given:  # The habit's spread holds this already, as far as its heats had none.
                start = Uncertain(start.mean, start.spread * math.sqrt(habit.end_points))
            if element in yields and self._plan is not None:
                finals[element] = self._planned(element, habit, start)
            elif element in yields and element not in typed_yields:
                finals[element] = self._unalloyed(element, habit, start)
            elif element not in typed_yields:
                mean, spread = self._unalloyed(element, habit, start)
                initial[element] = [max(mean, 0.0), spread]
        if assumed:
            self.notes.append(
                _("Not given, so taken as usual: {contents}.", contents=listing(assumed))
            )
        alloys = self._listed
        for element in yields.keys() - typed_yields.keys():
            alloys = self._with_differences(alloys, element)
        return request | {
            "alloys": request["alloys"] if alloys is self._listed else alloys.records(),
            "initial": initial,
            "yield": yields | typed_yields,
            "correlation": self._group["correlation"],
            "plant_on_grade": self._on_grade_rate(),
            "anchor": self._anchor(finals),
        }

    def _with_differences(self, alloys: Alloys, element: str) -> Alloys:
        differences = self._differences.get(element, {})
        return alloys.with_differences(element, self._yields[element].mean, differences)

    def _target(self, element: str) -> float:
        low, high = self._windows.get(element, (0, math.inf))
        return float(target_of(low, high, self._aims.get(element, math.nan)))

    def _lines(self, element: str, habit: Habit, initial: float) -> tuple[float, float]:
        """What the habit adds to the mass balance, and where that puts the usual recipe."""
        target = self._target(element)
        if not habit.follows_orders or math.isnan(target):
            target = habit.target
        [conditions] = habit.conditions(*np.array([[initial], [self._steel_kg], [target]]))
        return float(conditions @ habit.level), target + float(conditions @ habit.dose)

    def _unalloyed(self, element: str, habit: Habit, start: Uncertain) -> list[float]:
        level = self._lines(element, habit, start.mean)[0]
        return [start.mean + level, math.hypot(habit.own_spread, _passed_on(habit, start))]

    def _planned(self, element: str, habit: Habit, start: Uncertain) -> list[float]:
        """What the plan gives: the practice's result, as far as the plan is like the practice."""
        assert self._plan is not None
        alloys, plan = self._with_differences(self._listed, element), self._plan
        final_kg = self._steel_kg
        if self._request["weight"] != "final":
            final_kg += float(plan.sum())
        added = 100 * alloys.content(element) @ plan / final_kg
        kept = 100 * alloys.kept_shares(element, self._yields[element].mean) @ plan / final_kg
        balance = start.mean * self._steel_kg / final_kg + kept
        level, usual = self._lines(element, habit, start.mean)
        departure = float(balance - usual)
        trust = 0.0
        if self._is_practised(element, habit):
            trust = float(habit.trust(np.array(departure)))
            self._remark_on(element, habit, departure, trust)
        allowed_for = habit.compensation * departure
        widening = float(habit.widening(np.array(added)))
        # The plan either allows for something that the record lacks, or means what it says.
        variance = widening**2 * (trust * habit.planned_spread**2 + (1 - trust) * habit.spread**2)
        variance += trust * (1 - trust) * allowed_for**2 + _passed_on(habit, start) ** 2
        return [float(balance + level - trust * allowed_for), math.sqrt(variance)]

    def _is_practised(self, element: str, habit: Habit) -> bool:
        """Whether the fitted heats show how the operators dose for what this heat asks."""
        if habit.follows_orders:
            return not math.isnan(self._target(element))
        low, high = self._windows.get(element, (0, math.inf))
        aim = self._aims.get(element, habit.final)
        is_usual_aim = min(abs(aim - habit.final), abs(aim - habit.target)) <= habit.planned_spread
        return low <= habit.final <= high and is_usual_aim

    def _remark_on(self, element: str, habit: Habit, departure: float, trust: float) -> None:
        hidden = habit.compensation * abs(departure)
        if abs(departure) <= _WORTH_A_WORD * habit.dose_spread or hidden < habit.planned_spread:
            return
        gaps = {"points": abs(departure), "element": spelled(element)}
        if departure > 0:
            unusual = _(
                "The plan gives {points:.2g} points more {element} than is usual for such a heat.",
                **gaps,
            )
        else:
            unusual = _(
                "The plan gives {points:.2g} points less {element} than is usual for such a heat.",
                **gaps,
            )
        taken = _("The melter is taken to have a reason.") if trust == 1 else _("Check the plan.")
        self.notes.append(joined([unusual, taken]))

    def _anchor(self, finals: dict[str, list[float]]) -> dict[str, Any]:
        is_planned, least = self._plan is not None, {}
        if self._is_own_grade:
            least = {
                element: kg * self._steel_kg / 1000
                for element, kg in self._own["least_kg_a_tonne"].items()
                if element not in (*self._windows, *self._aims)
            }
        return {
            "final": finals,
            "correlation": self._group["planned_correlation" if is_planned else "correlation"],
            "resolution": {element: self._habits[element].resolution for element in finals},
            "strays": self._stray_share(finals),
            "least_kg": least,
        }

    def _stray_share(self, finals: dict[str, list[float]]) -> float:
        """The share of heats that went so far astray that no recipe would have met this window."""

        def misses(element: str, by: float) -> bool:
            low, high = self._windows.get(element, (0, math.inf))
            centre = float(target_of(low, high))
            centre = self._habits[element].final if math.isnan(centre) else centre
            return not low <= max(centre + by, 0) <= high

        followed = [e for e in self._habits if e in finals or e not in self._request["yield"]]
        count = sum(
            any(misses(element, by) for element, by in stray.items() if element in followed)
            for stray in self._group["strays"]
        )
        heats = max((habit["heats"] for habit in self._group["habits"].values()), default=1)
        return float(min(count / heats, _MOST_STRAYS))

    def _on_grade_rate(self) -> float | None:
        if not self._is_own_grade:
            return None
        own = self._own["habits"]
        if any(own[element]["follows_orders"] for element in own.keys() & self._windows):
            rate: float | None = self._own["on_grade"]
            return rate
        finals = {e: np.array(values, float) for e, values in self._own["final"].items()}
        were_inside = inside(finals, self._windows)
        return float(np.nanmean(were_inside)) if np.isfinite(were_inside).any() else None


def _passed_on(habit: Habit, start: Uncertain) -> float:
    """How much of the doubt on the end point reaches the final content."""
    return abs(1 + habit.level[1]) * start.spread
