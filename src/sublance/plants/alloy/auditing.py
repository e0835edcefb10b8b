"""Heat by heat, the plant's cost against the cheapest like-for-like recipe."""

from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Floats
from sublance.base.errors import SublanceError
from sublance.base.files import PathLike
from sublance.base.languages import _, reworded
from sublance.io.frames import Data
from sublance.io.reading import Source
from sublance.plants.alloy.config import FEWEST_OF_A_GRADE, grade_windows
from sublance.plants.alloy.heat_yields import yields_of
from sublance.plants.alloy.heats import Heats, read_heats
from sublance.plants.alloy.practice import with_learned_yields
from sublance.plants.alloy.slips import doubtful_prices, slips
from sublance.plants.alloy.swap import Swap
from sublance.plants.alloy.swap_summary import swap_summary, without_idle_moves
from sublance.plants.alloy.wording.audit import audit_text
from sublance.training.fillings import resolution

_LOWER_BY = 0.25  # of the way from a grade's mean to its lowest limit
_SAMPLED_HEATS = 100
_WORTH_A_TRIAL = 0.005  # of the cost; less is lost in the changes of prices and analyses


class Audit:
    """Printing it gives the summary. `rows` has a row for each heat."""

    def __init__(self, heats: Heats) -> None:
        alloys, self.heats = with_learned_yields(heats), heats
        self.audited = heats.additions_kg.sum(axis=1) > 0  # and so not where a dose is unknown
        used, largest = heats.additions_kg[self.audited], heats.largest_doses_kg
        if not (used @ alloys.price).any() or not any(map(np.any, alloys.contents.values())):
            raise SublanceError(
                _("No heat of {source} has priced additions to audit.", source=heats.table.name)
            )
        doubtful = doubtful_prices(alloys)
        held = np.isin(alloys.names, list(doubtful))
        usage = np.mean(used > 0, axis=0)
        swap = Swap(alloys, largest, held, usage)
        swapped = without_idle_moves(alloys, used, swap.cheapest(used))
        with_none_held = swapped
        if doubtful:
            with_none_held = Swap(alloys, largest, np.zeros_like(held), usage).cheapest(used)
        self.cost, self.cheapest, at_listed_prices = (
            kg @ alloys.price / 1000 for kg in (used, swapped, with_none_held)
        )
        self._swapped = swapped
        saving = float(1 - self.cheapest.sum() / self.cost.sum())
        self.summary: dict[str, Any] = {
            "verdict": "better" if saving >= _WORTH_A_TRIAL else "no-better",
            "heats": len(used),
            "left_out": int((~self.audited).sum()),
            "cost": float(self.cost.mean()),
            "cheapest": float(self.cheapest.mean()),
            "saving": saving,
            "held": list(doubtful),
            "saving_if_prices_hold": float(1 - at_listed_prices.sum() / self.cost.sum()),
            **swap_summary(alloys, used, swapped),
            "aiming_lower": _aiming_lower(heats, self.audited, swap),
            "slips": slips(alloys),
            "notes": heats.notes,
        }

    @property
    def rows(self) -> pl.DataFrame:
        """`heat`, `grade`, `cost`, `cheapest`, `saving`, and the cheapest recipe's kilograms."""
        found = np.full((len(self.audited), 3 + self._swapped.shape[1]), np.nan)
        money = np.column_stack([self.cost, self.cheapest, self.cost - self.cheapest])
        found[self.audited] = np.hstack([money, self._swapped]).round(2) + 0.0  # -0.0 becomes 0.0
        names = ["cost", "cheapest", "saving", *(f"{n} (kg)" for n in self.heats.alloys.names)]
        columns: dict[str, object] = {"grade": self.heats.grades.tolist()}
        return self.heats.in_file_order(columns | dict(zip(names, found.T, strict=True)))

    def report(self, path: PathLike, *, simulated: bool = False) -> None:
        """Write the report: one HTML file that works offline. Say so if the data is simulated."""
        from sublance.plants.alloy.reports.audit import write_audit

        priced = self.cost > 0
        saved = (1 - self.cheapest[priced] / self.cost[priced]).clip(0)
        write_audit(self.heats.table.name, reworded(self.summary), saved, path, simulated)

    def __str__(self) -> str:
        return audit_text(reworded(self.summary))


def audit(data: Data, alloys: Source, config: PathLike | None = None) -> Audit:
    """Heat by heat, what the same elements would have cost from the cheapest alloys.

    Parameters
    ----------
    data
        The heats: a file's path, a pandas or polars frame, or a list of these.
    alloys
        The alloy list, with each one's contents and price: a file's path or a frame.
    config
        The file that `sublance alloy init` drafts. Without it, roles are guessed from names.
    """
    return Audit(read_heats(data, alloys, config))


def _aiming_lower(heats: Heats, audited: Bools, swap: Swap) -> list[dict[str, Any]]:
    """For each grade and element: move the operators' own results down, scatter and all."""
    found = []
    usual_yields = {}
    for element in swap.elements:
        with suppress(SublanceError):  # no yield, no estimate
            usual_yields[element] = float(np.nanmedian(yields_of(heats, element).usable))
    for grade in np.unique(heats.grades):
        rows = audited & (heats.grades == grade) & np.isfinite(heats.final_kg)
        for element, (low, high) in grade_windows(heats.config, grade).items():
            if element not in usual_yields or not low:
                continue
            final = heats.final[element][rows]
            final = final[np.isfinite(final)]
            if len(final) < FEWEST_OF_A_GRADE or final.mean() <= low:
                continue
            lower_by = _LOWER_BY * float(final.mean() - low)
            some = np.flatnonzero(rows & (heats.added_kg(element) > 0))
            some = some[:: max(len(some) // _SAMPLED_HEATS, 1)]
            less_kg = lower_by / 100 * heats.final_kg[some] / usual_yields[element]
            shares = np.ones((len(some), len(swap.elements)))
            shares[:, swap.elements.index(element)] -= less_kg / heats.added_kg(element)[some]
            used = heats.additions_kg[some]
            saved = (swap.cheapest(used) - swap.cheapest(used, shares)) @ heats.alloys.price / 1000
            if saved.sum() <= 1e-6 * np.sum(used @ heats.alloys.price / 1000):
                continue
            found.append(
                {
                    "grade": grade,
                    "element": element,
                    "lower_by": lower_by,
                    "saving": float(saved.mean()),
                    "inside_now": _inside(final, 0.0, low, high),
                    "inside_then": _inside(final, lower_by, low, high),
                }
            )
    return found


def _inside(final: Floats, lower_by: float, low: float, high: float) -> float:
    """The share of results in the window, were each truly anywhere within its rounding."""
    step = resolution(final.round(9))
    down, part = divmod(lower_by / step, 1)
    moved = [(final - step * count).round(9) for count in (down, down + 1)]
    near, far = (float(np.mean((low <= values) & (values <= high))) for values in moved)
    return (1 - part) * near + part * far
