"""The later heats of a file, each advised from only what was known when it was tapped."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import softmax

from sublance.base.arrays import Bools, Floats
from sublance.base.errors import SublanceError
from sublance.base.files import PathLike
from sublance.base.languages import N_, _, joined, reworded
from sublance.base.lengths import rows_and_seconds
from sublance.base.progress import Progress, silent
from sublance.io.frames import Data
from sublance.io.reading import Source
from sublance.plants.alloy.balance import MassBalance
from sublance.plants.alloy.config import FEWEST_OF_A_GRADE, elements_of, usual_windows
from sublance.plants.alloy.heats import Heats, read_heats
from sublance.plants.alloy.ladle import Ladle
from sublance.plants.alloy.orders import read_orders
from sublance.plants.alloy.practice import cannot_be_as_logged, learn_practice
from sublance.plants.alloy.request import Request
from sublance.plants.alloy.slips import slips
from sublance.plants.alloy.swap_summary import swap_summary
from sublance.plants.alloy.values import number
from sublance.plants.alloy.windows import inside
from sublance.plants.alloy.wording.advice import over_limit_lines
from sublance.plants.alloy.wording.replay import replay_text
from sublance.plants.chances import calibration

_LEARNED_EVERY, _ENOUGH_TO_START, _MOST_REPLAYED = 25, 100, 1000  # heats
_DRAWS = 200
_SAME_CHANCE = 0.01  # Chances that differ by less are as good as each other.


class _Advised(NamedTuple):
    kg: Floats
    chance: float
    planned_chance: float
    estimated: float
    """The chance that the advised recipe would have been on grade, given the heat's analysis."""
    expected: dict[str, float]
    """The per cent of each element that the operators' recipe was expected to give."""
    is_equal: bool
    note: str


class Replay:
    """Printing it gives the summary. `rows` has a row for each of the later heats."""

    def __init__(self, heats: Heats, start: int, planned: bool, progress: Progress) -> None:
        self.heats = heats
        self._planned, self._start, count = planned, start, len(heats.names)
        self._kg = np.full(heats.additions_kg.shape, np.nan)
        self.chance, self.planned_chance, self._estimated = np.full((3, count), np.nan)
        self._expected = {element: np.full(count, np.nan) for element in heats.final}
        self._notes, self._expected_to_miss = [""] * count, np.zeros(count, bool)
        self.happened = inside(heats.final, heats.orders.limits)
        self._walk(progress)
        self._has_advice = np.isfinite(self._kg).all(axis=1)
        self.advised = self._has_advice & ~cannot_be_as_logged(heats)
        if not self.advised.any():
            raise SublanceError(
                _(
                    "No later heat could be advised. The last: {reason}",
                    reason=self._reason(count - 1),
                )
            )
        self.cost, self.advised_cost = (
            kg @ heats.alloys.price / 1000 for kg in (heats.additions_kg, self._kg)
        )
        has_window = self.advised & np.isfinite(self.chance)
        self.counted = has_window if has_window.any() else self.advised
        """Costs and chances are of the same heats, so those with no window are shown apart."""
        self.scored = self.advised & np.isfinite(self.happened + self.planned_chance)
        self.summary = self._summary()

    def _walk(self, progress: Progress) -> None:
        heats, rows = self.heats, range(self._start, len(self.heats.names))
        for done, row in enumerate(rows):
            if done % _LEARNED_EVERY == 0:
                ladle = Ladle(heats.config, learn_practice(_known_before(heats, row)))
            try:
                found = _advised(ladle, heats, row, self._planned)
            except SublanceError as error:
                self._notes[row] = str(error)
            else:
                self._kg[row], self._notes[row] = found.kg, found.note
                self.chance[row], self.planned_chance[row] = found.chance, found.planned_chance
                self._expected_to_miss[row] = not found.is_equal
                self._estimated[row] = found.estimated
                for element, contents in self._expected.items():
                    contents[row] = found.expected.get(element, np.nan)
            progress(_("Replaying"), (done + 1) / len(rows))

    def _reason(self, row: int) -> str:
        """Why a heat is left out."""
        if self._has_advice[row]:
            return _("The additions that are logged cannot have given the analysis.")
        return self._notes[row]

    def _summary(self) -> dict[str, Any]:
        heats, advised, counted, scored = self.heats, self.advised, self.counted, self.scored
        left_out = [row for row in range(self._start, len(advised)) if not advised[row]]
        checked = calibration(self.planned_chance[scored], self.happened[scored] == 1)
        return {
            "verdict": self._verdict(checked["calibrated"]),
            "planned": self._planned,
            "learned_from": self._start,
            "learned_every": _LEARNED_EVERY,
            **self._figures(counted),
            **swap_summary(heats.alloys, heats.additions_kg[counted], self._kg[counted]),
            "calibration": checked,
            "usual_miss": self._usual_misses(),
            "grades": {
                grade: self._figures(advised & (heats.grades == grade))
                for grade in np.unique(heats.grades[advised])
            },
            "latest_quarter": self._figures(counted & (counted.cumsum() > 0.75 * counted.sum())),
            "with_no_window": self._figures(apart) if (apart := advised & ~counted).any() else None,
            "expected_to_miss": int(self._expected_to_miss[advised].sum()),
            "left_out": [{"heat": heats.names[r], "reason": self._reason(r)} for r in left_out],
            "slips": slips(heats.alloys),
            "notes": heats.notes,
        }

    def _verdict(self, chances_hold: bool | None) -> str:
        """Advice is better if its chances hold, it is no riskier, and it is cheaper or safer."""
        if chances_hold is None:
            return "too-little-data"
        saved = (self.cost - self.advised_cost)[self.counted]
        safer_by = (self.chance - self.planned_chance)[self.scored]
        # The analyses can show a loss that the stated chances do not.
        lost = (self.happened - self._estimated)[self.scored]
        is_riskier = safer_by.mean() < -_SAME_CHANCE or _is_clearly_positive(lost - _SAME_CHANCE)
        is_gain = _is_clearly_positive(saved) or _is_clearly_positive(safer_by - _SAME_CHANCE)
        return "better" if chances_hold and is_gain and not is_riskier else "no-better"

    def _usual_misses(self) -> dict[str, dict[str, float]]:
        """How far the lab was from what each heat was expected, and was meant, to end at."""
        heats, found = self.heats, {}
        for element in (each for each in elements_of(heats.config) if each in heats.final):
            final = heats.final[element]
            misses = np.abs(
                [self._expected[element] - final, heats.orders.targets(element) - final]
            )
            rows = self.counted & np.isfinite(misses).all(axis=0)
            if rows.any():
                expected, from_aim = misses[:, rows].mean(axis=1).tolist()
                found[element] = {"expected": expected, "from_aim": from_aim}
        return found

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
            "counted": self.counted,
        }
        for index, name in enumerate(heats.alloys.names):
            columns[f"{name} added (kg)"] = heats.additions_kg[:, index]
            columns[f"{name} advised (kg)"] = self._kg[:, index].round(2)
        rows = heats.in_file_order(columns | {"note": self._notes})
        return rows.filter(np.argsort(heats.places) >= self._start)

    def report(self, path: PathLike, *, simulated: bool = False) -> None:
        """Write the report: one HTML file that works offline. Say so if the data is simulated."""
        from sublance.plants.alloy.reports.replay import CheckedHeats, write_replay

        saved = (self.cost - self.advised_cost)[self.counted]
        chances = (self.happened, self.planned_chance, self.chance)
        checked = CheckedHeats(*(values[self.scored] for values in chances))
        write_replay(self.heats.table.name, reworded(self.summary), saved, checked, path, simulated)

    def __str__(self) -> str:
        return replay_text(reworded(self.summary))


def replay(
    data: Data,
    alloys: Source,
    config: PathLike | None = None,
    *,
    planned: bool = True,
    last: int | None = None,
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
    last
        How many of the latest heats to replay. Default: those after the first 100 that were
        analysed, up to 1,000.
    progress
        Called now and then with the stage's name and the share of it that is done.
    """
    heats = read_heats(data, alloys, config)
    start = _first_later_heat(heats, last)
    return Replay(
        heats if config else _with_earlier_windows(heats, start), start, planned, progress
    )


def _is_clearly_positive(values: Floats) -> bool:
    """Whether their mean is over two standard errors."""
    return bool(values.mean() > 2 * values.std(ddof=1) / np.sqrt(len(values)))


def _first_later_heat(heats: Heats, last: int | None) -> int:
    analysed = np.flatnonzero(heats.is_analysed)
    if last is None:
        start, earlier = 0, min(max(len(analysed) // 2, FEWEST_OF_A_GRADE), _ENOUGH_TO_START)
        if len(analysed) > earlier:
            start = max(int(analysed[earlier - 1]) + 1, len(heats.names) - _MOST_REPLAYED)
    else:
        start = len(heats.names) - int(number(last, 1, 1e9, N_("The number of heats to replay")))
    if np.count_nonzero(analysed < start) < FEWEST_OF_A_GRADE:
        raise SublanceError(
            _(
                "{source} has {analysed:,} analysed heats. A replay needs {fewest} to learn from, "
                "before those that it replays.",
                source=heats.table.name,
                analysed=len(analysed),
                fewest=FEWEST_OF_A_GRADE,
            )
        )
    return start


def _with_earlier_windows(heats: Heats, start: int) -> Heats:
    """Windows that were guessed from the whole file would know how the later heats ended."""
    config, earlier = heats.config, heats.first(start)
    elements = [e for window in config.settings["grades"].values() for e in window]
    windows = usual_windows(earlier.table, config.document["columns"], [*dict.fromkeys(elements)])
    config = replace(config, settings=config.settings | {"grades": windows})
    note = _("With no configuration, a grade's window is the middle 98 % of its earlier heats.")
    orders = read_orders(heats.table, config, heats.grades)
    return replace(heats, config=config, orders=orders, notes=[*heats.notes, note])


def _known_before(heats: Heats, row: int) -> Heats:
    """The heats whose analyses the lab had reported when this one was tapped."""
    rows, seconds = rows_and_seconds(heats.config.settings["delay"])
    if rows:
        return heats.first(max(row + 1 - rows, 1))
    if heats.seconds is None:
        raise SublanceError(_("A delay that is a duration needs the column of `time`."))
    known = int(np.searchsorted(heats.seconds, heats.seconds[row] - seconds, side="right"))
    return heats.first(max(known, 1))


def _advised(ladle: Ladle, heats: Heats, row: int, planned: bool) -> _Advised:
    assert ladle.practice
    alloys, added_kg, grades = heats.alloys, heats.additions_kg[row], ladle.practice["grades"]
    if not np.isfinite(added_kg).all():
        raise SublanceError(_("An addition is not a weight."))
    if np.isnan(heats.steel_kg[row]):
        raise SublanceError(_("The steel has no weight."))
    if heats.first(row + 1).has_odd_weight[-1]:
        raise SublanceError(_("The weight is far from this plant's."))
    measured = [e for e, (_mean, _spread, count) in grades[""]["initial"].items() if count]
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
    steel_kg = heats.steel_kg.item(row)
    plan = dict(zip(alloys.names, added_kg.tolist(), strict=True))
    advice = equal = ladle.advise(alloys, steel_kg, planned=plan, **heat)
    if not planned:
        advice = ladle.advise(alloys, steel_kg, **heat)
    kg = np.array(list(advice["additions_kg"].values()))
    request = Request.of(ladle.request(alloys, steel_kg, planned=plan, **heat))
    own_notes = [note for note in advice["notes"] if note not in alloys.notes]
    return _Advised(
        kg=kg,
        chance=np.nan if advice["chance"] is None else advice["chance"],
        planned_chance=np.nan if advice["chance"] is None else equal["planned"]["chance"],
        estimated=_share_inside(heats, row, request, kg),
        expected={name: each["estimate"] for name, each in equal["planned"]["chemistry"].items()},
        is_equal=equal["is_equal"],
        note=joined([*over_limit_lines(advice), *own_notes]),
    )


def _share_inside(heats: Heats, row: int, request: Request, kg: Floats) -> float:
    """An estimate: the heat's own analysis, moved by the mass balance and rounded again.

    The lab's last digit hides where the content lay, so that is drawn as the plan's spread has it.
    """
    balance, random, plan = MassBalance(request), np.random.default_rng(0), heats.additions_kg[row]
    finals = {element: np.full(_DRAWS, values[row]) for element, values in heats.final.items()}
    moves = zip(balance.mean(plan), balance.spread(plan), balance.mean(kg), strict=True)
    for element, (expected, spread, advised) in zip(balance.names, moves, strict=True):
        if element not in finals or np.isnan(finals[element][0]):
            continue
        if step := request.anchor.resolution.get(element):
            places = finals[element] + step * ((np.arange(_DRAWS) + 0.5) / _DRAWS - 0.5)
            weights = softmax(-0.5 * ((places - expected) / max(spread, step / 4)) ** 2)
            truths = random.choice(places, _DRAWS, p=weights)
            finals[element] = step * np.round((truths + advised - expected) / step)
        else:
            finals[element] += advised - expected
    return float(inside(finals, heats.orders.window_of(row)).mean())
