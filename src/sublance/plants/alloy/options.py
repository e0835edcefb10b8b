"""What can be said of a heat, when asking for advice. `Request.of` checks the values.

After a change here, run tests/keywords.py, which writes them out for editors.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sublance.base.options import Option

Value = float | tuple[float, float]
"""An exact number, or a number and its standard deviation."""


def _by_alloy(description: str) -> Option:
    return Option(
        Mapping[str, float] | None, None, f"{description}, by alloy, or under '*' for all."
    )


HEAT_OPTIONS = {
    "grade": Option(str, "", "Take this grade's window, and its yields if they were fitted."),
    "initial": Option(
        Mapping[str, Value] | None,
        None,
        "Each element's per cent before alloying: exact, or with its standard deviation.",
    ),
    "window": Option(
        Mapping[str, Sequence[float | None]] | None,
        None,
        "The lowest and highest per cent wanted of each element, or of Ceq. None is no limit.",
    ),
    "aim": Option(
        Mapping[str, float] | None, None, "The per cent of an element to aim at, inside its window."
    ),
    "planned": Option(
        Mapping[str, float] | None,
        None,
        "The melter's own recipe, in kg by alloy. The advice is then its cheapest equal.",
    ),
    "yields": Option(
        Mapping[str, Value] | None,
        None,
        "The share of each element that stays in the steel: exact, or with its standard deviation.",
    ),
    "alloy_yields": Option(
        Mapping[str, Mapping[str, float]] | None,
        None,
        "Yields that differ by alloy, as {'FeSi75': {'Si': 0.8}}.",
    ),
    "chance": Option(
        float | None,
        None,
        "The chance of being on grade to aim at. Default: the plan's, configured, or 0.95.",
    ),
    "savings": Option(bool, True, "Whether to work out what easing each limit would save."),
    "weight": Option(
        str | None,
        None,
        "Whether steel_kg is 'tapped' (unalloyed) or 'final'. Default: configured, or tapped.",
    ),
    "total_kg": Option(
        float | None, None, "The most to add in all. Default: configured, or a fifth of the steel."
    ),
    "stock_kg": _by_alloy("What is in stock"),
    "max_kg": _by_alloy("The most that a bin can deliver"),
    "min_kg": _by_alloy("The least that a bin can deliver if it is used at all"),
    "step_kg": _by_alloy("The weighing step"),
    "always_kg": _by_alloy("What the heat gets at the least"),
}

SHOP_OPTIONS = {
    "steel_kg": Option(
        Value, None, "The steel's weight: exact, or with its standard deviation.", required=True
    ),
    **HEAT_OPTIONS,
    "yield": replace(HEAT_OPTIONS["yields"], description="Another name for yields."),
    "alloys": Option(
        list[dict[str, Any]] | None,
        None,
        'In place of the shop\'s list, as [{"alloy": "FeMn", "Mn": 0.75, "price": 7000}].',
    ),
    "correlation": Option(
        Mapping[str, Mapping[str, float]] | None,
        None,
        'In place of the fitted correlations of yields, as {"C": {"Mn": 0.4}}.',
    ),
    "anchor": Option(
        Mapping[str, Any] | None, None, "In place of what the shop's practice says of the heat."
    ),
    "plant_on_grade": Option(
        float | None, None, "In place of the share of the shop's own heats that met the window."
    ),
}
"""The keys of a request to a served shop."""
