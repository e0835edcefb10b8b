"""The later heats of a file, each advised from only what was known when it was tapped."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Floats
from sublance.base.errors import SublanceError
from sublance.base.files import PathLike
from sublance.base.lengths import rows_and_seconds
from sublance.base.progress import Progress, silent
from sublance.io.frames import Data
from sublance.io.reading import Source
from sublance.plants.alloy import replay_wording
from sublance.plants.alloy.balance import Balance
from sublance.plants.alloy.config import FEWEST_OF_A_GRADE, usual_windows
from sublance.plants.alloy.heats import Heats, read_heats
from sublance.plants.alloy.ladle import Ladle
from sublance.plants.alloy.orders import read_orders
from sublance.plants.alloy.practice import learn_practice
from sublance.plants.alloy.request import Request
from sublance.plants.alloy.slips import slips
from sublance.plants.alloy.swap_summary import swap_summary
from sublance.plants.alloy.windows import inside
from sublance.plants.alloy.wording import over_limit_lines
from sublance.plants.chances import calibration

_LEARNED_EVERY = 25  # heats
_ROUNDINGS = (np.arange(10) + 0.5) / 10 - 0.5  # where in its last digit a true content may lie


class _Advised(NamedTuple):
    kg: Floats
    chance: float
    planned_chance: float
    changes: dict[str, float]
    """How far the advice moves each element from where the operators' recipe put it."""
    resolutions: dict[str, float]
    note: str


class Replay:
    """Printing it gives the summary. `rows` has a row for each of the later heats."""

    def __init__(self, heats: Heats, planned: bool = True, progress: Progress = silent) -> None:
        self.heats, start = heats, first_later_heat(heats)
        self._planned, self._start, count = planned, start, len(heats.names)
        self._kg = np.full(heats.additions_kg.shape, np.nan)
        self.chance, self.planned_chance, self._estimated = np.full((3, count), np.nan)
        self._notes = [""] * count
        self.happened = inside(heats.final, heats.orders.limits)
        for row in range(start, count):
            if (row - start) % _LEARNED_EVERY == 0:
                ladle = Ladle(heats.config, learn_practice(_known_before(heats, row)))
            try:
                found = _advised(ladle, heats, row, planned)
            except SublanceError as error:
                self._notes[row] = str(error)
            else:
                self._kg[row], self._notes[row] = found.kg, found.note
                self.chance[row], self.planned_chance[row] = found.chance, found.planned_chance
                self._estimated[row] = _share_inside(heats, row, found)
            progress("Replaying", (row + 1 - start) / (count - start))
        self.advised = np.isfinite(self._kg).all(axis=1)
        if not self.advised.any():
            raise SublanceError(f"No later heat could be advised. The last: {self._notes[-1]}")
        self.cost, self.advised_cost = (
            kg @ heats.alloys.price / 1000 for kg in (heats.additions_kg, self._kg)
        )
        self.scored = np.isfinite(self.happened + self.planned_chance)
        self.summary = self._summary()

    def _summary(self) -> dict[str, Any]:
        heats, advised, scored = self.heats, self.advised, self.scored
        refused = [row for row in range(self._start, len(advised)) if not advised[row]]
        return {
            "planned": self._planned,
            "learned_from": self._start,
            "learned_every": _LEARNED_EVERY,
            **self._figures(advised),
            **swap_summary(heats.alloys, heats.additions_kg[advised], self._kg[advised]),
            "calibration": calibration(self.planned_chance[scored], self.happened[scored] == 1),
            "grades": {
                grade: self._figures(advised & (heats.grades == grade))
                for grade in np.unique(heats.grades[advised])
            },
            "not_advised": [{"heat": heats.names[r], "reason": self._notes[r]} for r in refused],
            "slips": slips(heats.alloys),
            "notes": heats.notes,
        }

    def _figures(self, rows: Bools) -> dict[str, Any]:
        scored = rows & self.scored

        def mean(values: Floats) -> float | None:
            return float(values[scored].mean()) if scored.any() else None

        cost, advised_cost = float(self.cost[rows].mean()), float(self.advised_cost[rows].mean())
        return {
            "heats": int(rows.sum()),
            "cost": cost,
            "advised_cost": advised_cost,
            "saving": 1 - advised_cost / cost if cost else None,
            "kg": float(self.heats.additions_kg[rows].sum(axis=1).mean()),
            "advised_kg": float(self._kg[rows].sum(axis=1).mean()),
            "scored_heats": int(scored.sum()),
            "on_grade": mean(self.happened),
            "chance": mean(self.planned_chance),
            "advised_chance": mean(self.chance),
            "advised_on_grade_estimate": mean(self._estimated),
        }

    @property
    def rows(self) -> pl.DataFrame:
        """In the file's order: what was added and what came of it, and the advice beside it."""
        heats = self.heats
        columns: dict[str, object] = {
            "grade": heats.grades.tolist(),
            "cost": self.cost.round(2),
            "advised_cost": self.advised_cost.round(2),
            "saving": (self.cost - self.advised_cost).round(2) + 0.0,  # -0.0 becomes 0.0
            "chance": self.planned_chance.round(4),
            "advised_chance": self.chance.round(4),
            "on_grade": pl.Series(self.happened, nan_to_null=True).cast(pl.Boolean),
        }
        for index, name in enumerate(heats.alloys.names):
            columns[f"{name} added (kg)"] = heats.additions_kg[:, index]
            columns[f"{name} advised (kg)"] = self._kg[:, index].round(2)
        rows = heats.in_file_order(columns | {"note": self._notes})
        return rows.filter(np.argsort(heats.places) >= self._start)

    def report(self, path: PathLike, *, simulated: bool = False) -> None:
        """Write the report: one HTML file that works offline. Say so if the data is simulated."""
        from sublance.plants.alloy.report import write_replay

        saved = (self.cost - self.advised_cost)[self.advised]
        chances = (self.happened, self.planned_chance, self.chance)
        over_time = [values[self.scored] for values in chances]
        write_replay(self.heats, self.summary, saved, over_time, path, simulated)

    def __str__(self) -> str:
        return replay_wording.replay_text(self.summary)


def replay(
    data: Data,
    alloys: Source,
    config: PathLike | None = None,
    *,
    planned: bool = True,
    progress: Progress = silent,
) -> Replay:
    """Walk the later heats in order, and set advice beside what was added and what came of it.

    Parameters
    ----------
    data
        The heats: a file's path, a pandas or polars frame, or a list of these.
    alloys
        The alloy list, with each one's contents and price: a file's path or a frame.
    config
        The file that `sublance alloy init` drafts. Without it, roles are guessed from names.
    planned
        Whether advice is told the operators' recipe, and gives its cheapest equal.
    progress
        Called now and then with the stage's name and the share of it that is done.
    """
    heats = read_heats(data, alloys, config)
    return Replay(heats if config else _with_earlier_windows(heats), planned, progress)


def first_later_heat(heats: Heats) -> int:
    """The configured share of the analysed heats comes from here on."""
    analysed = np.flatnonzero(heats.is_analysed)
    earlier = len(analysed) - max(round(heats.config.settings["test"] * len(analysed)), 1)
    if earlier < FEWEST_OF_A_GRADE:
        raise SublanceError(
            f"{heats.table.name} has {len(analysed)} analysed heats, which leaves "
            f"{max(earlier, 0)} to learn from: it takes {FEWEST_OF_A_GRADE}."
        )
    return int(analysed[earlier])


def _with_earlier_windows(heats: Heats) -> Heats:
    """Windows that were guessed from the whole file would know how the later heats ended."""
    config, earlier = heats.config, heats.first(first_later_heat(heats))
    elements = [e for window in config.settings["grades"].values() for e in window]
    windows = usual_windows(earlier.table, config.document["columns"], [*dict.fromkeys(elements)])
    config = replace(config, settings=config.settings | {"grades": windows})
    notes = ["With no configuration, a grade's window is the middle 98 % of its earlier heats."]
    orders = read_orders(heats.table, config, heats.grades)
    return replace(heats, config=config, orders=orders, notes=heats.notes + notes)


def _known_before(heats: Heats, row: int) -> Heats:
    """The heats whose analyses the lab had reported when this one was tapped."""
    rows, seconds = rows_and_seconds(heats.config.settings["delay"])
    if rows:
        return heats.first(max(row + 1 - rows, 1))
    if heats.seconds is None:
        raise SublanceError("A delay that is a duration needs the column of `time`.")
    known = int(np.searchsorted(heats.seconds, heats.seconds[row] - seconds, side="right"))
    return heats.first(max(known, 1))


def _advised(ladle: Ladle, heats: Heats, row: int, planned: bool) -> _Advised:
    assert ladle.practice
    alloys, added_kg, grades = heats.alloys, heats.additions_kg[row], ladle.practice["grades"]
    if not np.isfinite(added_kg).all():
        raise SublanceError("An addition is not a weight.")
    if np.isnan(heats.steel_kg[row]):
        raise SublanceError("The steel has no weight.")
    if heats.first(row + 1).has_odd_weight[-1]:
        raise SublanceError("The weight is far from this plant's.")
    measured = [e for e, (_, _, count) in grades[""]["initial"].items() if count]
    grade = str(heats.grades[row])
    heat: dict[str, Any] = {
        "grade": grade if grade in grades else "",
        "window": heats.orders.window_of(row),
        "aim": heats.orders.aims_of(row),
        "initial": {
            element: values.item(row)
            for element, values in heats.initial.items()
            if element in measured and 0 <= values[row] <= 100
        },
        "savings": False,
    }
    steel_kg, plan = (
        heats.steel_kg.item(row),
        dict(zip(alloys.names, added_kg.tolist(), strict=True)),
    )
    advice = equal = ladle.advise(alloys, steel_kg, planned=plan, **heat)
    if not planned:
        advice = ladle.advise(alloys, steel_kg, **heat)
    kg = np.array(list(advice["additions_kg"].values()))
    request = ladle.request(alloys, steel_kg, planned=plan, **heat)
    balance = Balance(Request.of(request))
    changes = balance.mean(kg) - balance.mean(added_kg)
    routine = (*alloys.notes, *advice["slips"])
    return _Advised(
        kg,
        np.nan if advice["chance"] is None else advice["chance"],
        np.nan if advice["chance"] is None else equal["planned"]["chance"],
        dict(zip(balance.names, changes.tolist(), strict=True)),
        request["anchor"]["resolution"],
        " ".join([*over_limit_lines(advice), *(n for n in advice["notes"] if n not in routine)]),
    )


def _share_inside(heats: Heats, row: int, advised: _Advised) -> float:
    """An estimate: the heat's own analysis, moved by the mass balance and rounded again."""
    finals = {}
    for element, values in heats.final.items():
        moved = np.full(len(_ROUNDINGS), values[row] + advised.changes.get(element, 0))
        step = advised.resolutions.get(element)
        finals[element] = step * np.round(moved / step + _ROUNDINGS) if step else moved
    return float(inside(finals, heats.orders.window_of(row)).mean())
