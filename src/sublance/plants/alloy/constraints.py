"""What a recipe must keep beside its windows: its aims, and whatever makes it a plan's equal."""

from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.languages import N_
from sublance.plants.alloy.alloys import Alloys
from sublance.plants.alloy.balance import MassBalance
from sublance.plants.alloy.elements import DEOXIDISERS_AND_NITROGEN, TRAMPS
from sublance.plants.alloy.request import Request

_MORE_OF_A_TRAMP, _MORE_OF_OTHERS = 1.05, 1.001
_LESS_NITROGEN = 0.9  # of a plan's, where the grade's own heats show that to be enough
_ROUNDING = 1e-7
_NEAR = 0.5  # standard deviations
_USUAL = N_("Infeasible: no recipe can keep the usual {element}.")
_AIM = N_("Infeasible: no recipe can keep the aim for {element}.")
_PLAN = N_("Infeasible: no recipe can keep the plan's {element}.")


class Constraint(NamedTuple):
    """weights @ kg <= most."""

    refusal: str
    """What to say if no recipe can keep it. It is marked with `N_`, with a gap for the element."""
    element: str
    weights: Floats
    most: float


def most_for_like(element: str) -> float:
    """How many times as much of an element a like-for-like recipe may bring.

    An alloying element has a highest content too, even where nobody has typed it. Vanadium is too
    dear to be wasted, but a little more of it can come with the same nitrogen.
    """
    if element in (*DEOXIDISERS_AND_NITROGEN, "V"):
        return np.inf
    return _MORE_OF_A_TRAMP if element in TRAMPS else _MORE_OF_OTHERS


def of_practice(asked: Request) -> list[Constraint]:
    """The deoxidisers and nitrogen that the plant's heats get, as far as the stock has them."""
    if not asked.anchor.least_kg:
        return []
    alloys, found = asked.alloys, []
    most_kg, steps = alloys.most_kg.clip(max=asked.total_kg), alloys.supply["step_kg"]
    most_kg = np.where(most_kg < alloys.supply["min_kg"], 0, most_kg)
    most_kg -= np.fmod(most_kg, steps, out=np.zeros(len(steps)), where=steps > 0)
    for element, kg in asked.anchor.least_kg.items():
        content = alloys.content(element) * alloys.is_source(element)
        least = min(kg, float(content @ most_kg))
        found += _between(_USUAL, element, content, least, np.inf)
    return found


def of_aim(asked: Request, balance: MassBalance, element: str) -> list[Constraint]:
    row, aim = balance.names.index(element), asked.aims[element]
    near = _step_effect(asked.alloys, element, balance.gain[row])
    return _content_between(_AIM, balance, row, aim - near, aim + near)


def of_unlimited_elements(asked: Request, plan: Floats, missed: list[str]) -> list[Constraint]:
    """Like for like: where no window says what will do, the plan's own kilograms do.

    They do not for the elements whose windows the plan has `missed`.
    """
    alloys, found = asked.alloys, []
    yields = {e: each.mean for e, each in zip(asked.elements, asked.yields, strict=True)}
    for element in alloys.contents:
        if element in ("Fe", *missed) or (element in asked.aims and not asked.wants_equal):
            continue
        kept = alloys.kept_shares(element, yields.get(element))
        planned, window = float(kept @ plan), asked.windows.get(element)
        # A window with only a highest content does not say that the element may be left out.
        is_bought = element not in TRAMPS and plan[alloys.is_source(element)].any()
        least = planned if is_bought and not (window and window[0]) else 0.0
        if element == "N" and (usual := asked.anchor.least_kg.get(element)):
            # Vanadium's alloys differ in nitrogen, so the same vanadium cannot bring just the same.
            given = float(alloys.content(element) @ plan)
            least *= np.clip(usual / (given or usual), _LESS_NITROGEN, 1)
        most = np.inf
        if not window and most_for_like(element) < np.inf:
            most = most_for_like(element) * planned
            if is_bought:
                most += _step_effect(alloys, element, kept)
        found += _between(_PLAN, element, kept, least, most)
    return found


def near_plan(asked: Request, balance: MassBalance, plan: Floats) -> list[Constraint]:
    """An element that has a lowest content ends within half a standard deviation of the plan's.

    Two heats of one recipe differ by more. It may not move away from an aim.
    """
    mean, spread, found = balance.mean(plan), balance.spread(plan), []
    for row, element in enumerate(asked.elements):
        if not balance.low[row]:
            continue
        step = _step_effect(asked.alloys, element, balance.gain[row])
        low, high = mean[row] - _NEAR * spread[row], mean[row] + _NEAR * spread[row] + step
        if (aim := asked.aims.get(element)) is not None:
            low = max(low, min(mean[row], aim) - step)
            high = min(high, max(mean[row], aim) + step)
        found += _content_between(_PLAN, balance, row, low, high)
    return found


def _step_effect(alloys: Alloys, element: str, effect: Floats) -> float:
    """The effect of the finest weighing step by which the element can be bought."""
    steps = (effect * alloys.supply["step_kg"])[alloys.is_source(element) & (alloys.most_kg > 0)]
    return float(steps.min()) if len(steps) else 0.0


def _between(
    refusal: str, element: str, weights: Floats, least: float, most: float
) -> list[Constraint]:
    found = []
    if least > 0:
        found.append(_scaled(refusal, element, -weights, -least))
    if most < np.inf:
        found.append(_scaled(refusal, element, weights, most))
    return found


def _content_between(
    refusal: str, balance: MassBalance, row: int, low: float, high: float
) -> list[Constraint]:
    element, gain, start = balance.names[row], balance.gain[row], balance.start[row]
    return [
        _scaled(refusal, element, low * balance.growth - gain, start - low),
        _scaled(refusal, element, gain - high * balance.growth, high - start),
    ]


def _scaled(refusal: str, element: str, weights: Floats, most: float) -> Constraint:
    """Scaled, since sulphur comes in grams and the solver's tolerance is absolute."""
    scale = float(np.abs(weights).max()) or 1.0
    return Constraint(refusal, element, weights / scale, most / scale + _ROUNDING)
