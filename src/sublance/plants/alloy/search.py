"""The search for the cheapest recipe that has a given chance of being on grade."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats
from sublance.plants.alloy.balance import MassBalance
from sublance.plants.alloy.constraints import Constraint
from sublance.plants.alloy.programme import Programme
from sublance.plants.alloy.request import Request

_CLOSE = 0.01  # a chance of missing that is within this share of the one allowed is near enough
_CENTRED_SLACK = 5e-4  # of risk, so that no money is spent on a chance too small to matter
_SOLVER_NOISE = 1e-5
_TRIES = 12


class Solution(NamedTuple):
    kg: Floats
    programme: Programme | None
    """The one that gave it. A plan that is left as it is has none."""
    centred: bool
    """Whether the chance was out of reach, so that this is the safest recipe."""


def cheapest(
    asked: Request,
    balance: MassBalance,
    deadline: float,
    constraints: Sequence[Constraint],
    chance: float,
) -> Solution | None:
    """None if not even the mean chemistry can be met."""
    programme_of = partial(Programme, asked, balance, deadline, constraints)
    bare, has_risks = programme_of(), not balance.is_exact and bool(asked.windows)
    if (near := bare.solve(steps=bare.has_steps and not has_risks)) is None:
        return None
    if not has_risks:
        return Solution(near, bare, False)
    programme = programme_of(near)
    if (kg := _at_chance(programme, balance, chance)) is not None:
        return Solution(kg, programme, False)
    programme = programme_of(near, centred=True)
    if (kg := _safest(programme)) is None:
        return None
    if balance.chance(kg) < chance:
        return Solution(kg, programme, True)
    # The carbon equivalent's spread depends on the mix, and the first recipe's misled.
    again = programme_of(kg)
    if (cheaper := _at_chance(again, balance, chance)) is not None:
        return Solution(cheaper, again, False)
    return Solution(kg, programme, False)


def _at_chance(programme: Programme, balance: MassBalance, chance: float) -> Floats | None:
    """The cheapest recipe found that has this chance.

    The sum of the risks treats the elements as independent. They are not, so the budget is moved
    until the true chance is the one asked for: first for any weights, and then in whole steps.
    """
    if not 0 < chance < 1 or programme.solve(aim="risk") is None:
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
