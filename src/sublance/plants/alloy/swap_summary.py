"""What changes between two sets of recipes, alloy by alloy."""

from typing import Any

import numpy as np

from sublance.base.arrays import Floats
from sublance.plants.alloy.alloys import Alloys


def swap_summary(alloys: Alloys, used_kg: Floats, cheapest_kg: Floats) -> dict[str, Any]:
    """Each alloy's kilograms a heat, before and after. The recipes are (heats, alloys)."""
    before = used_kg.mean(axis=0)
    after = without_idle_moves(alloys, used_kg, cheapest_kg).mean(axis=0)
    changes = (after - before) * alloys.price / 1000
    return {
        "currency": alloys.currency,
        "saving_a_heat": float(-changes.sum()),
        "saving_in_all": float(-changes.sum() * len(used_kg)),
        "alloys": [
            {"alloy": name, "used_kg": used, "cheapest_kg": cheapest, "cost_change": change}
            for name, used, cheapest, change in zip(
                alloys.names, before.tolist(), after.tolist(), changes.tolist(), strict=True
            )
        ],
    }


def without_idle_moves(alloys: Alloys, used_kg: Floats, cheapest_kg: Floats) -> Floats:
    """The cheapest recipes, with no kilogram moved between alloys that differ only in name.

    Of such alloys, only the net rise or fall is kept.
    """
    found, sets = cheapest_kg.copy(), dict[bytes, list[int]]()
    kinds = np.column_stack([alloys.price, *map(alloys.kept_shares, alloys.contents)])
    for index, kind in enumerate(kinds):
        sets.setdefault(kind.tobytes(), []).append(index)
    for twins in (each for each in sets.values() if len(each) > 1):
        used, change = used_kg[:, twins], cheapest_kg[:, twins] - used_kg[:, twins]
        net = change.sum(axis=1, keepdims=True)
        along = np.where(change * net > 0, change, 0)
        total = along.sum(axis=1, keepdims=True)
        found[:, twins] = used + along * net / np.where(total == 0, 1, total)
    return found
