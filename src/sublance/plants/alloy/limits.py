"""Which limits hold a recipe back, and which leave none at all."""

from typing import Any

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError, listing
from sublance.base.languages import N_, _, joined
from sublance.plants.alloy.balance import MassBalance
from sublance.plants.alloy.elements import spelled
from sublance.plants.alloy.programme import Limit, Programme
from sublance.plants.alloy.request import Request

_EASED_KG = 10.0
_LIMIT_NAMES = {"lowest": N_("lowest {element}"), "highest": N_("highest {element}")}
_LIMITS = {
    "lowest": N_("{element} at least {limit:g} %"),
    "highest": N_("{element} at most {limit:g} %"),
}


class InfeasibleError(SublanceError):
    """No recipe meets even the mean chemistry."""


def binding(
    request: Request, balance: MassBalance, programme: Programme, centred: bool
) -> list[dict[str, Any]]:
    """What easing each limit alone would save, the most first.

    Weighing steps are set aside here: with them, a saving would be the luck of the rounding.
    """
    alloys, ceilings, most_kg = request.alloys, programme.ceilings, programme.most_kg
    kg = programme.solve()
    assert kg is not None
    holding, cost = programme.holding(), float(alloys.price @ kg) / 1000
    found: list[dict[str, Any]] = []

    def ease(name: str, value: float, by: float, unit: str, **eased: Any) -> None:
        cheaper = programme.solve(**eased)
        saving = 0.0 if cheaper is None else cost - float(alloys.price @ cheaper) / 1000
        if saving > 1e-5 * cost:
            found.append(
                {"limit": name, "value": value, "eased_by": by, "unit": unit, "saving": saving}
            )

    # The centre of a window is not a limit that could be eased.
    limits = {} if centred else programme.limits()
    for limit, rises in limits.items():
        if rises[holding].any():
            value = _value(balance, limit)
            by = 0.01 if value >= 0.1 else 0.001 if value >= 0.01 else 0.0001
            name = _(_LIMIT_NAMES[limit.side], element=balance.names[limit.row])
            ease(name, value, by, "%", ceilings=ceilings + by * rises)
    total, budget = np.eye(2, len(ceilings), len(ceilings) - 2)
    if holding[-2]:
        ease(_("total"), request.total_kg, _EASED_KG, "kg", ceilings=ceilings + _EASED_KG * total)
    if holding[-1] and not centred:
        more = ceilings[-1] * (np.log(request.chance - 0.01) / np.log(request.chance) - 1)
        ease(_("chance"), 100 * request.chance, 1.0, "%", ceilings=ceilings + more * budget)
    for index in np.flatnonzero(kg >= most_kg - 1e-5):
        if alloys.supply["stock_kg"][index] == most_kg[index]:
            name = _("stock of {alloy}", alloy=alloys.names[index])
        else:
            name = _("largest dose of {alloy}", alloy=alloys.names[index])
        eased = most_kg.copy()
        eased[index] += _EASED_KG
        ease(name, float(most_kg[index]), _EASED_KG, "kg", most_kg=eased)
    return sorted(found, key=lambda each: -each["saving"])


def conflict(request: Request, balance: MassBalance, programme: Programme) -> InfeasibleError:
    """Name a set of limits that cannot all be met, none of which can be left out of it."""
    steps = programme.solve(aim="any") is not None
    ceilings, kept = programme.ceilings, []
    for limit, rises in reversed(programme.limits().items()):
        without = np.where(rises > 0, np.inf, ceilings)
        if programme.solve(steps=steps, aim="any", ceilings=without) is None:
            ceilings = without
        else:
            kept.append(limit)
    held = ceilings.copy()
    for row, constraint in enumerate(
        programme.constraints, len(ceilings) - len(programme.constraints) - 2
    ):
        held[row] = np.inf
        if programme.solve(steps=steps, aim="any", ceilings=held) is not None:
            clash = _(constraint.refusal, element=spelled(constraint.element))
            return InfeasibleError(joined([clash, _cause(request, programme, ceilings, steps)]))
    if not kept:
        return InfeasibleError(
            _("Infeasible: what must always be added is more than the stock, bins or total allow.")
        )
    # A highest content is what the other additions push too far, so it is named first.
    kept.sort(key=lambda limit: (limit.side, limit.row))
    limits = [
        _(
            _LIMITS[limit.side],
            element=spelled(balance.names[limit.row]),
            limit=_value(balance, limit),
        )
        for limit in kept
    ]
    if len(limits) == 1:
        clash = _("Infeasible: no recipe gives {limit}.", limit=limits[0])
    else:
        clash = _(
            "Infeasible: no recipe meets these limits at once: {limits}.",
            limits=joined(limits, "; "),
        )
    return InfeasibleError(joined([clash, _cause(request, programme, ceilings, steps)]))


def _cause(request: Request, programme: Programme, ceilings: Floats, is_the_steps: bool) -> str:
    if is_the_steps:
        return _("The weighing steps or the bins' least doses rule that out.")
    unlimited = np.full(len(programme.most_kg), np.inf)
    if (kg := programme.solve(ceilings=ceilings, most_kg=unlimited)) is not None:
        short = [request.alloys.names[i] for i in np.flatnonzero(kg > programme.most_kg)]
        return _(
            "That takes more than the stock or largest dose of {alloys}.", alloys=listing(short)
        )
    if programme.solve(ceilings=np.append(ceilings[:-2], [np.inf, np.inf])) is not None:
        return _("That takes more than {kg:,.0f} kg added in all.", kg=request.total_kg)
    return _("That takes other alloys than these.")


def _value(balance: MassBalance, limit: Limit) -> float:
    return float((balance.low if limit.side == "lowest" else balance.high)[limit.row])
