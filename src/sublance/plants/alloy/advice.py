"""The least-cost additions for one heat."""

import time
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.errors import listing
from sublance.base.languages import _, reworded
from sublance.plants.alloy import constraints
from sublance.plants.alloy.balance import MassBalance
from sublance.plants.alloy.constraints import Constraint
from sublance.plants.alloy.elements import spelled, terms_of
from sublance.plants.alloy.limits import InfeasibleError, binding, conflict
from sublance.plants.alloy.programme import Programme
from sublance.plants.alloy.request import Request
from sublance.plants.alloy.search import Solution, cheapest
from sublance.plants.alloy.values import limits_in_json

_SECONDS = 10.0
_BAND = 1.6449  # standard deviations that hold 90 %
_CERTAIN = 0.9999  # a plan that is surer than this is equalled by a recipe that is as sure as this
_WORTH_A_CHANGE = 1e-3  # of the plan's cost
_MOST_DILUTION = 1.25  # times the additions that the other elements need


@dataclass
class _Heat:
    """A request, as far as any recipe can meet it."""

    asked: Request
    deadline: float
    balance: MassBalance = field(init=False)
    notes: list[str] = field(default_factory=list)
    """What the search for its recipe has had to say."""

    def __post_init__(self) -> None:
        self.balance = MassBalance(self.asked)

    def programme(self, kept: list[Constraint]) -> Programme:
        return Programme(self.asked, self.balance, self.deadline, kept)

    def cheapest(self, kept: list[Constraint], chance: float) -> Solution | None:
        return cheapest(self.asked, self.balance, self.deadline, kept, chance)


class _Answer(NamedTuple):
    heat: _Heat
    """The heat as far as it can be met."""
    solution: Solution
    is_equal: bool
    """Whether the recipe is the equal of a planned one."""
    over_limit: list[str]
    """What is over its limit before anything is added, and stays so."""


def advise_json(request: dict[str, Any]) -> dict[str, Any]:
    """Plain JSON in and out, as docs/alloy.md lists. It reads no file, and ends within 10 s."""
    asked = Request.of(request)
    whole = _Heat(asked, time.monotonic() + _SECONDS)
    heat, found, is_equal, over_limit = _within_reach(whole)
    kg, plan, sound = found.kg, asked.planned, asked.anchor.sound_share
    notes = [*asked.notes, *heat.notes]
    if found.programme and not found.programme.proven:
        notes.append(_("The search ran out of time, so a slightly cheaper recipe may exist."))
    notes += _on_nitrogen(asked, kg)
    chance_asked = asked.chance
    if plan is not None and is_equal:
        chance_asked = sound * heat.balance.chance(plan)
    limits = []
    # What holds back the equal of a plan is the plan.
    if asked.wants_savings and found.programme and not is_equal:
        limits = binding(heat.asked, heat.balance, found.programme, found.centred)
    return _described(asked, whole.balance, kg) | {
        "weight": asked.weight,
        "yields": {e: list(each) for e, each in zip(asked.elements, asked.yields, strict=True)},
        "alloy_yields": asked.alloys.own_yields(),
        "chance_asked": None if whole.balance.is_exact or not asked.windows else chance_asked,
        "centred": found.centred,
        "plant_on_grade": asked.plant_on_grade,
        "planned": None if plan is None else _described(asked, whole.balance, plan),
        "is_equal": is_equal,
        "saving": None if plan is None else float(asked.alloys.price @ (plan - kg) / 1000),
        "over_limit": over_limit,
        "chance_of_others": sound * heat.balance.chance(kg) if over_limit else None,
        "binding": limits,
        "slips": reworded(asked.doubts.slips),  # They were kept from a request in any language.
        "notes": notes,
    }


def _within_reach(whole: _Heat) -> _Answer:
    """What is over its limit before anything is added is given up, unless the usual additions
    dilute the steel enough to meet it.
    """
    asked, balance = whole.asked, whole.balance
    is_over = balance.unalloyed > balance.high
    if not (over := list(compress(balance.names, is_over))):
        return _Answer(whole, *_recipe(whole), over_limit=[])
    # A carbon equivalent would hold the other elements down for one that is lost already.
    windows = {n: w for n, w in asked.windows.items() if not {n, *terms_of(n)} & set(over)}
    aims = {name: aim for name, aim in asked.aims.items() if name not in over}
    others = _Heat(replace(asked, windows=windows, aims=aims), whole.deadline)
    for_others = _Answer(others, *_recipe(others), over_limit=over)

    planned_kg = 0.0 if asked.planned is None else float(asked.planned.sum())
    usual_kg = max(_MOST_DILUTION * float(for_others.solution.kg.sum()), planned_kg)
    diluted = _Heat(replace(asked, total_kg=min(usual_kg, asked.total_kg)), whole.deadline)
    try:
        for_all = _Answer(diluted, *_recipe(diluted), over_limit=[])
    except InfeasibleError:
        return for_others
    named = listing([spelled(name) for name in over])
    diluted.notes.append(
        _(
            "Over its limit before alloying, and expected just inside it after: {elements}.",
            elements=named,
        )
    )
    return for_all


def _recipe(heat: _Heat) -> tuple[Solution, bool]:
    """The recipe to advise, and whether it is a plan's equal."""
    asked, plan, balance = heat.asked, heat.asked.planned, heat.balance
    if plan is None:
        kept = _usual_deoxidisers(heat)
    else:
        heat.asked = asked = _with_doubtful_alloys_as_planned(asked, plan)
        missed = list(compress(balance.names, balance.missed(plan)))
        kept = constraints.of_unlimited_elements(asked, plan, missed)
    chance = asked.chance / asked.anchor.sound_share
    if plan is not None and asked.wants_equal:
        if not missed:
            return _equal(heat, plan, kept), True
        heat.notes.append(
            _(
                "The planned recipe is expected to miss the window of {elements}, so this is not "
                "its equal, but a recipe that meets the window.",
                elements=listing([spelled(name) for name in missed]),
            )
        )
    for element, aim in asked.aims.items():
        aimed = heat.programme([*kept, *constraints.of_aim(asked, balance, element)])
        if aimed.solve(steps=aimed.has_steps, aim="any") is not None:
            kept = list(aimed.constraints)
        else:
            heat.notes.append(
                _(
                    "No recipe takes {element} to its aim of {aim:g} %.",
                    element=spelled(element),
                    aim=aim,
                )
            )
    if (found := heat.cheapest(kept, chance)) is None:
        raise conflict(asked, balance, heat.programme(kept))
    return found, False


def _usual_deoxidisers(heat: _Heat) -> list[Constraint]:
    """The deoxidisers and nitrogen of the plant's practice, unless the window rules them out."""
    if not (kept := constraints.of_practice(heat.asked)):
        return []
    named, programme = listing(list(heat.asked.anchor.least_kg)), heat.programme(kept)
    if programme.solve(steps=programme.has_steps, aim="any") is None:
        heat.notes.append(
            _(
                "The window leaves no room for the {elements} that this grade usually gets.",
                elements=named,
            )
        )
        return []
    heat.notes.append(
        _(
            "It keeps the {elements} that nine in ten heats of this grade got, as stock allows.",
            elements=named,
        )
    )
    return kept


def _equal(heat: _Heat, plan: Floats, kept: list[Constraint]) -> Solution:
    """The cheapest recipe that ends near where the plan does, and is as likely to be on grade."""
    asked, balance, price = heat.asked, heat.balance, heat.asked.alloys.price
    kept = [*kept, *constraints.near_plan(asked, balance, plan)]
    found = heat.cheapest(kept, min(balance.chance(plan), _CERTAIN))
    is_off = ~_can_be_supplied(asked, plan)
    if is_off.any() or plan.sum() > asked.total_kg:
        if is_off.any():
            names = listing([asked.alloys.names[i] for i in np.flatnonzero(is_off)])
            heat.notes.append(
                _(
                    "The planned recipe is outside the stock or the limits of {alloys}.",
                    alloys=names,
                )
            )
        else:
            heat.notes.append(_("The planned recipe weighs more than may be added in all."))
        if found is None:
            raise conflict(asked, balance, heat.programme(kept))
        return found
    if found is None or found.centred or price @ found.kg > (1 - _WORTH_A_CHANGE) * price @ plan:
        return Solution(plan, None, False)
    return found


def _can_be_supplied(asked: Request, plan: Floats) -> Bools:
    return (asked.alloys.supply["always_kg"] <= plan) & (plan <= asked.alloys.most_kg)


def _with_doubtful_alloys_as_planned(asked: Request, plan: Floats) -> Request:
    """A saving must not rest on a price that may be a slip."""
    supply = asked.alloys.supply
    held = asked.doubts.has_doubtful_price & _can_be_supplied(asked, plan)
    fixed: dict[str, Any] = {"always_kg": plan, "max_kg": plan, "step_kg": 0.0, "min_kg": 0.0}
    supply = supply | {key: np.where(held, kg, supply[key]) for key, kg in fixed.items()}
    return replace(asked, alloys=replace(asked.alloys, supply=supply))


def _on_nitrogen(asked: Request, kg: Floats) -> list[str]:
    if asked.planned is None or "N" not in asked.anchor.least_kg:
        return []
    ours, planned = (float(asked.alloys.content("N") @ each) for each in (kg, asked.planned))
    less = round(100 * (1 - ours / planned)) if planned else 0
    if less <= 0:
        return []
    return [
        _(
            "It brings {share} % less nitrogen than the plan, which this grade's practice allows.",
            share=less,
        )
    ]


def _described(asked: Request, balance: MassBalance, kg: Floats) -> dict[str, Any]:
    mean, spread, chemistry = balance.mean(kg), balance.spread(kg), {}
    figures = mean, spread, balance.inside(slice(None), mean, spread)
    for name, estimate, error, chance in zip(
        balance.names, *np.array(figures).tolist(), strict=True
    ):
        window = asked.windows.get(name)
        chemistry[name] = {
            "estimate": max(estimate, 0.0),
            "low": max(estimate - _BAND * error, 0.0),
            "high": estimate + _BAND * error,
            "window": limits_in_json(window) if window else None,
            "aim": asked.aims.get(name),
            "chance": chance if window else None,
        }
    return {
        "additions_kg": dict(zip(asked.alloys.names, kg.tolist(), strict=True)),
        "cost": float(asked.alloys.price @ kg / 1000),
        "final_steel_kg": asked.steel_kg.mean * balance.mass(kg),
        "chemistry": chemistry,
        "chance": asked.anchor.sound_share * balance.chance(kg) if asked.windows else None,
    }
