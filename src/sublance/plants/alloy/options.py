"""What can be said of a heat, when asking for advice. `Request.of` checks the values.

After a change here, run tests/keywords.py, which writes them out for editors.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sublance.base.languages import N_
from sublance.base.options import Option

Value = float | tuple[float, float]
"""An exact number, or a number and its standard deviation."""


def _by_alloy(description: str) -> Option:
    return Option(Mapping[str, float] | None, None, description)


HEAT_OPTIONS = {
    "grade": Option(str, "", N_("Take this grade's window, and its yields if they were fitted.")),
    "initial": Option(
        Mapping[str, Value] | None,
        None,
        N_("Each element's per cent before alloying: exact, or with its standard deviation."),
    ),
    "window": Option(
        Mapping[str, Sequence[float | None]] | None,
        None,
        N_("The lowest and highest per cent wanted of each element, or of Ceq. None is no limit."),
    ),
    "aim": Option(
        Mapping[str, float] | None,
        None,
        N_("The per cent of an element to aim at, inside its window."),
    ),
    "planned": Option(
        Mapping[str, float] | None,
        None,
        N_("The melter's own recipe, in kg by alloy. The advice is then its cheapest equal."),
    ),
    "yields": Option(
        Mapping[str, Value] | None,
        None,
        N_(
            "The share of each element that stays in the steel: exact, or with its standard "
            "deviation."
        ),
    ),
    "alloy_yields": Option(
        Mapping[str, Mapping[str, float]] | None,
        None,
        N_("Yields that differ by alloy, as {'FeSi75': {'Si': 0.8}}."),
    ),
    "chance": Option(
        float | None,
        None,
        N_("The chance of being on grade to aim at. Default: the plan's, configured, or 0.95."),
    ),
    "savings": Option(bool, True, N_("Whether to work out what easing each limit would save.")),
    "weight": Option(
        str | None,
        None,
        N_("Whether steel_kg is 'tapped' (unalloyed) or 'final'. Default: configured, or tapped."),
    ),
    "total_kg": Option(
        float | None,
        None,
        N_("The most to add in all. Default: configured, or a fifth of the steel."),
    ),
    "stock_kg": _by_alloy(N_("What is in stock, by alloy, or under '*' for all.")),
    "max_kg": _by_alloy(N_("The most that a bin can deliver, by alloy, or under '*' for all.")),
    "min_kg": _by_alloy(
        N_("The least that a bin can deliver if it is used at all, by alloy, or under '*' for all.")
    ),
    "step_kg": _by_alloy(N_("The weighing step, by alloy, or under '*' for all.")),
    "always_kg": _by_alloy(N_("What the heat gets at the least, by alloy, or under '*' for all.")),
}

SHOP_OPTIONS = {
    "steel_kg": Option(
        Value, None, N_("The steel's weight: exact, or with its standard deviation."), required=True
    ),
    **HEAT_OPTIONS,
    "yield": replace(HEAT_OPTIONS["yields"], description=N_("Another name for yields.")),
    "alloys": Option(
        list[dict[str, Any]] | None,
        None,
        N_('In place of the shop\'s list, as [{"alloy": "FeMn", "Mn": 0.75, "price": 7000}].'),
    ),
    "correlation": Option(
        Mapping[str, Mapping[str, float]] | None,
        None,
        N_('In place of the fitted correlations of yields, as {"C": {"Mn": 0.4}}.'),
    ),
    "anchor": Option(
        Mapping[str, Any] | None, None, N_("In place of what the shop's practice says of the heat.")
    ),
    "plant_on_grade": Option(
        float | None, None, N_("In place of the share of the shop's own heats that met the window.")
    ),
}
"""The keys of a request to a served shop."""
