"""The least-cost additions for one heat."""

import time
from typing import Any

import numpy as np

from sublance.base.arrays import Floats
from sublance.plants.alloy.balance import Balance
from sublance.plants.alloy.limits import binding, conflict
from sublance.plants.alloy.programme import Programme
from sublance.plants.alloy.request import Request
from sublance.plants.alloy.slips import slips

_SECONDS = 10.0
_BAND = 1.6449  # standard deviations that hold 90 %
_CLOSE = 0.01  # a chance of missing that is within this share of the one allowed is near enough
_CENTRED_SLACK = 5e-4  # of risk, so that no money is spent on a chance too small to matter
_SOLVER_NOISE = 1e-5
_TRIES = 12


def advise_json(request: dict[str, Any]) -> dict[str, Any]:
    """Plain JSON in and out, as docs/alloy.md lists. It reads no file, and ends within 10 s."""
    asked, deadline = Request.of(request), time.monotonic() + _SECONDS
    balance = Balance(asked)
    programme = bare = Programme(asked, balance, deadline)
    near = kg = bare.solve(steps=balance.is_exact and bare.has_steps)
    if near is None:
        raise conflict(asked, balance, bare)
    if not balance.is_exact:
        programme = Programme(asked, balance, deadline, near)
        kg = _at_chance(programme, balance, asked.chance)
    if centred := kg is None:
        programme = Programme(asked, balance, deadline, near, centred=True)
        kg = _safest(programme)
    if kg is None:
        raise conflict(asked, balance, bare)
    if centred and balance.chance(kg) >= asked.chance:
        # The carbon equivalent's spread depends on the mix, and the first recipe's misled.
        centred, again = False, Programme(asked, balance, deadline, kg)
        if (cheaper := _at_chance(again, balance, asked.chance)) is not None:
            kg, programme = cheaper, again
    notes = list(asked.notes)
    if not programme.proven:
        notes.append("The search ran out of time, so a slightly cheaper recipe may exist.")
    return _described(asked, balance, kg) | {
        "centred": centred,
        "binding": binding(asked, balance, programme, centred),
        "slips": slips(asked.alloys),
        "notes": notes,
    }


def _at_chance(programme: Programme, balance: Balance, chance: float) -> Floats | None:
    """The cheapest recipe found that has this chance.

    The sum of the risks treats the elements as independent. They are not, so the budget is moved
    until the true chance is the one asked for: first for any weights, and then in whole steps.
    """
    if programme.solve(aim="risk") is None:
        return None
    least, allowed = programme.risk * (1 + _CLOSE / 10) + _SOLVER_NOISE, -np.log(chance)
    best, safe, unsafe, budget = None, 0.0, np.inf, allowed
    for _ in range(_TRIES):
        programme.ceilings[-1] = budget = max(budget, least)
        if budget >= unsafe or (kg := programme.solve()) is None:
            break
        risk = -np.log(max(balance.chance(kg), 1e-12))
        if risk > allowed:
            unsafe = budget
        else:
            best, safe = (kg, budget), budget
            if risk >= (1 - _CLOSE) * allowed or not programme.holding()[-1]:
                break
        budget *= min((1 - _CLOSE / 2) * allowed / max(risk, 1e-12), 4)
        if not safe < budget < unsafe:
            budget = (safe + unsafe) / 2
    if best is None:
        return None
    kg, programme.ceilings[-1] = best
    if not programme.has_steps:
        return kg
    for attempt in range(4):
        if (kg := programme.solve(steps=True)) is None or (got := balance.chance(kg)) >= chance:
            return kg
        programme.ceilings[-1] *= allowed / -np.log(max(got, 1e-12)) * (1 - _CLOSE * 2**attempt)
    return None


def _safest(programme: Programme) -> Floats | None:
    """The cheapest of the recipes that sit best in their windows."""
    safest = programme.solve(aim="risk")
    programme.ceilings[-1] = programme.risk + _CENTRED_SLACK
    cheapest = programme.solve()
    kg = safest if cheapest is None else cheapest
    if kg is None or not programme.has_steps:
        return kg
    # Left free, the search would buy a pinch of every alloy to hit the centre exactly.
    ceilings = _no_budget(programme)
    rounded = programme.solve(steps=True, aim="risk", ceilings=ceilings, around=kg)
    if rounded is None:
        return programme.solve(steps=True, aim="risk", ceilings=ceilings)
    return rounded


def _no_budget(programme: Programme) -> Floats:
    return np.append(programme.ceilings[:-1], np.inf)


def _described(asked: Request, balance: Balance, kg: Floats) -> dict[str, Any]:
    mean, spread, chemistry = balance.mean(kg), balance.spread(kg), {}
    for row, name in enumerate(balance.names):
        window = asked.windows.get(name)
        chemistry[name] = {
            "estimate": float(mean[row]),
            "low": max(float(mean[row] - _BAND * spread[row]), 0.0),
            "high": float(mean[row] + _BAND * spread[row]),
            "window": window and [end if end < np.inf else None for end in window],
            "chance": window and float(balance.inside(row, mean[row], spread[row])),
        }
    return {
        "additions_kg": dict(zip(asked.alloys.names, kg.tolist(), strict=True)),
        "cost": float(asked.alloys.price @ kg / 1000),
        "weight": asked.weight,
        "final_steel_kg": asked.steel_kg.mean * balance.mass(kg),
        "chemistry": chemistry,
        "chance": balance.chance(kg),
        "chance_asked": None if balance.is_exact else asked.chance,
        "plant_on_grade": asked.plant_on_grade,
    }
