"""What an element's yield moves with. It describes all the heats, and is no estimate."""

from typing import Any

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.languages import _
from sublance.io.reading import missing_codes
from sublance.plants.alloy.heats import Heats
from sublance.training.verdict import FEWEST_RESULTS, figures


def yield_drivers(heats: Heats, element: str, yields: Floats) -> dict[str, Any]:
    """`yields` has one for each heat, or NaN.

    `arithmetic_share` is the share of their variance that would be there had every heat ended on
    its grade's mean. `dose_slope` is what a point more of the element in the dose went with.
    """
    rows, final = np.isfinite(yields), heats.final[element]
    grades = np.unique(heats.grades[rows], return_inverse=True)[1]

    def within_grade(values: Floats) -> Floats:
        return values[rows] - (np.bincount(grades, values[rows]) / np.bincount(grades))[grades]

    grade_means = final.copy()
    grade_means[rows] -= within_grade(final)
    dose = within_grade(100 * heats.added_kg(element) / heats.final_kg)
    in_formula: dict[str, Floats] = {
        _("Steel's weight"): heats.steel_kg,
        _("{element} added", element=element): heats.added_kg(element),
        _("End-point {element}", element=element): heats.initial[element],
        _("Final {element}", element=element): final,
    }
    drivers: list[dict[str, Any]] = []
    for name, values in (in_formula | _other_columns(heats, element)).items():
        found = figures(yields, values)
        if found["r"] is not None and (found["n"] or 0) >= FEWEST_RESULTS:
            drivers.append({"name": name, "r": found["r"], "in_formula": name in in_formula})
    return {
        "arithmetic_share": figures(yields, heats.yield_at(element, grade_means))["r2"],
        "dose_slope": float(dose @ within_grade(final) / (dose @ dose)) if dose.any() else None,
        "drivers": sorted(drivers, key=lambda driver: -abs(driver["r"])),
    }


def _other_columns(heats: Heats, element: str) -> dict[str, Floats]:
    """What else is known of a heat at tapping."""
    columns: dict[str, Floats] = {
        _("End-point {element}", element=other): values
        for other, values in heats.initial.items()
        if other != element
    }
    for role in ("temperature", "slag_mn", "inputs"):
        for name in heats.config.names(role):
            if heats.table.column(name) not in heats.table.times:
                values = heats.table.numbers(name)
                is_code = np.isin(values, missing_codes(name, values, {}))
                columns[name] = np.where(is_code, np.nan, values)
    return columns
