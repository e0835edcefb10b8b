"""Reads back what `learn_practice` gave."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from sublance.base.errors import SublanceError
from sublance.base.files import cannot_read
from sublance.base.languages import _, joined
from sublance.plants.alloy.alloys import Alloys
from sublance.plants.alloy.elements import ELEMENTS
from sublance.plants.alloy.habit import Habit

FORMAT = 2


def read_practice(path: Path) -> dict[str, Any]:
    """That of release 0.1.0 has no `alloys`."""
    try:
        practice: dict[str, Any] = json.loads(path.read_bytes())
        if practice["format"] == 1:
            _bring_up_to_date(practice)
        _check(practice)
    except OSError as error:
        sentences = [str(cannot_read(path, error)), _("`sublance alloy fit` writes it.")]
        raise SublanceError(joined(sentences)) from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise SublanceError(
            _("{path} is damaged, or of another version: fit again.", path=path)
        ) from error
    return practice


def _bring_up_to_date(practice: dict[str, Any]) -> None:
    """Format 1 knew no more of a habit than the pickup of an element that is not bought."""
    correlation = practice.pop("correlation")
    for grade in practice["grades"].values():
        grade["habits"] = {}
        for element, (rise, spread, count) in grade.pop("pickup").items():
            grade["habits"][element] = Habit([rise, 0.0, 0.0], spread, count)._asdict()
            # Its usual initial content held the pickup already.
            mean, whole_spread, heats = grade["initial"][element]
            own_spread = math.sqrt(max(whole_spread**2 - spread**2, 0))
            grade["initial"][element] = [max(mean - rise, 0.0), own_spread, heats]
        grade |= {"correlation": correlation, "planned_correlation": correlation, "strays": []}
        grade |= {"least_kg_a_tonne": {}, "on_grade": None}
    practice |= {"format": FORMAT, "yield_differences": {}}


def _check(practice: Any) -> None:
    """Go through all that advice will read, so that damage shows now."""
    if practice["format"] != FORMAT:
        raise ValueError(practice["format"])
    if "alloys" in practice:
        Alloys.of(practice["alloys"])
    if not set(practice.get("elements", ())).issubset(ELEMENTS):
        raise ValueError(practice["elements"])
    tables = [practice["largest_kg"], *practice["yield_differences"].values()]
    figures = []
    for grade in (practice["grades"][""], *practice["grades"].values()):
        np.array(list(grade["final"].values()), float)
        tables += [grade["least_kg_a_tonne"], *grade["strays"]]
        tables += [*grade["correlation"].values(), *grade["planned_correlation"].values()]
        figures.append(grade["on_grade"] or 0)
        for mean, spread, count in (*grade["yield"].values(), *grade["initial"].values()):
            figures += [mean, spread, count]
        for habit in grade["habits"].values():
            for value, blank in zip(Habit(**habit), Habit((0, 0, 0), 0, 0), strict=True):
                figures += np.array(value, float).reshape(np.array(blank).size).tolist()
    for figure in (*figures, *(value for table in tables for value in table.values())):
        if math.isnan(figure):  # What is no number at all raises a TypeError.
            raise ValueError(figure)
