"""What history teaches advice: yields, their spread, usual end points and largest doses.

A yield here is a mean and a spread. It is never a function of the dose, because operators
compensate: in their heats more alloy goes with no more in the steel.
"""

import json
import math
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.errors import SublanceError
from sublance.plants.alloy.alloys import Alloys
from sublance.plants.alloy.config import FEWEST_OF_A_GRADE
from sublance.plants.alloy.elements import ELEMENTS, TRAMPS, terms_of
from sublance.plants.alloy.heats import Heats
from sublance.plants.alloy.history import yields_of
from sublance.plants.alloy.values import Windows, number

FORMAT = 1
_LATEST, _FEWEST = 500, 10
_LEAST_GAIN = 0.3  # of the final content; below it, a yield is mostly the lab's rounding
_LEAST_CONTENT = 0.05  # of an alloy; below it, an element only comes along with others


def learn_practice(heats: Heats) -> dict[str, Any]:
    """Plain JSON. The grade "" stands for all heats together.

    A yield, an initial content and a pickup are each a mean, a spread and a count of heats.
    """
    yields: dict[str, Floats] = {}
    for element, final in heats.final.items():
        bought = 100 * heats.added_kg(element) / heats.final_kg > _LEAST_GAIN * final
        if element in heats.initial and element not in TRAMPS and bought.sum() >= _FEWEST:
            with suppress(SublanceError):  # advice asks for this yield if it comes to need it
                yields[element] = np.where(bought, yields_of(heats, element).usable, np.nan)
    # What the alloys do not explain: phosphorus back from the slag, copper from the scrap.
    unbought = [e for e in heats.final if e not in yields and not _is_bought(heats, e)]
    unexplained = {e: heats.final[e] - heats.final_at(e, 1.0) for e in unbought}
    columns = {
        "yield": yields,
        "initial": heats.initial | {e: v + heats.initial.get(e, 0) for e, v in unexplained.items()},
        "pickup": {e: v for e, v in unexplained.items() if e in heats.initial},
    }
    pooled = np.ones(len(heats.names), bool)
    grades = {"": _of_grade(heats, pooled, columns, _FEWEST)}
    for grade in filter(None, np.unique(heats.grades)):
        grades[grade] = _of_grade(heats, heats.grades == grade, columns, FEWEST_OF_A_GRADE)
    return {
        "format": FORMAT,
        "alloys": heats.alloys.records(),
        "largest_kg": dict(
            zip(heats.alloys.names, np.ceil(heats.largest_doses_kg).tolist(), strict=True)
        ),
        "correlation": _correlations(yields),
        "grades": grades,
    }


def read_practice(path: Path) -> dict[str, Any]:
    """What `learn_practice` gave, from its file. That of release 0.1.0 has no `alloys`."""
    try:
        practice: dict[str, Any] = json.loads(path.read_bytes())
        _check(practice)
    except OSError as error:
        raise SublanceError(f"Cannot read {path}: {error.strerror}. `fit` writes it.") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise SublanceError(f"{path} is damaged, or of another version: fit again.") from error
    return practice


def _check(practice: Any) -> None:
    """Go through all that advice will read, so that damage shows now."""
    if practice["format"] != FORMAT:
        raise ValueError(practice["format"])
    if "alloys" in practice:
        Alloys.of(practice["alloys"])
    if not set(practice.get("elements", ())).issubset(ELEMENTS):
        raise ValueError(practice["elements"])
    figures = [*practice["largest_kg"].values(), len(practice["correlation"])]
    for grade in (practice["grades"][""], *practice["grades"].values()):
        np.array(list(grade["final"].values()), float)
        for key in ("yield", "initial", "pickup"):
            for mean, spread, count in grade[key].values():
                figures += [mean, spread, count]
    for figure in figures:
        number(figure, "A figure", -math.inf, math.inf)


def _is_bought(heats: Heats, element: str) -> bool:
    return element not in TRAMPS and heats.alloys.content(element).max() > _LEAST_CONTENT


def _of_grade(
    heats: Heats, rows: Bools, columns: dict[str, dict[str, Floats]], fewest: int
) -> dict[str, Any]:
    def summed_up(figures: dict[str, Floats]) -> dict[str, list[float]]:
        latest = {e: v[rows & np.isfinite(v)][-_LATEST:] for e, v in figures.items()}
        # The next heat also differs by the error of the mean itself.
        return {
            e: [float(v.mean()), float(v.std(ddof=1) * np.sqrt(1 + 1 / len(v))), len(v)]
            for e, v in latest.items()
            if len(v) >= fewest
        }

    finals = {e: v[rows] for e, v in heats.final.items()}
    # The heats that count as analysed are those with a result of the first element that is bought.
    first = next(iter(columns["yield"]), None)
    analysed = np.isfinite(finals[first]) if first else np.zeros(rows.sum(), bool)
    return {key: summed_up(figures) for key, figures in columns.items()} | {
        "final": {
            e: [None if np.isnan(x) else round(x, 9) for x in v[analysed][-_LATEST:].tolist()]
            for e, v in finals.items()
        },
    }


def _correlations(yields: dict[str, Floats]) -> dict[str, dict[str, float]]:
    found: dict[str, dict[str, float]] = {}
    for first, second in combinations(yields, 2):
        both = np.column_stack([yields[first], yields[second]])
        both = both[np.isfinite(both).all(axis=1)][-_LATEST:]
        if len(both) >= FEWEST_OF_A_GRADE and np.ptp(both, axis=0).all():
            found.setdefault(first, {})[second] = float(np.corrcoef(*both.T)[0, 1])
    return found


def on_grade_rate(finals: dict[str, Floats], windows: Windows) -> float | None:
    """The share inside, among the heats that were analysed for every limit that any was."""
    contents = {}
    for name in windows:
        terms = {e: w for e, w in terms_of(name).items() if np.isfinite(finals.get(e, [])).any()}
        if terms:
            contents[name] = np.sum([w * finals[e] for e, w in terms.items()], axis=0).round(9)
    if not contents or not (known := np.isfinite(list(contents.values())).all(axis=0)).any():
        return None
    inside = [(windows[n][0] <= v) & (v <= windows[n][1]) for n, v in contents.items()]
    return float(np.all(inside, axis=0)[known].mean())
