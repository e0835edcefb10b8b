"""The curves of a history's strips: between the stands, and behind the last."""

from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.engine.intake.curves import (
    ALONG,
    HEAD_DEVIATION,
    SIGNS,
    CurveColumns,
    HeadMean,
    mean_head_deviation,
)
from sublance.engine.levelling.cameras import Camera
from sublance.engine.rows import Cells
from sublance.io.lab_curves import points_by_key, table_of_curves
from sublance.io.order import texts
from sublance.io.source import name_column
from sublance.plants.levelling.bars import Bars, holder

LATEST_BARS = 300
"""Of so many bars, the curves behind the last stand are kept for the report."""


class Between(NamedTuple):
    """For each stand with a camera behind it."""

    curves: dict[str, Floats]
    """(bars, along), aligned and in mm. Blank where the camera saw nothing, or was dead."""
    dead: dict[str, int]
    """On how many bars it was dead."""


def between_stands(bars: Bars) -> Between:
    config, found = bars.config, Between({}, {})
    if not config.name("deviation"):
        return found
    deviation = config.one("deviation")
    table = holder(bars.sources, deviation.name, lacking=config.names("preset")[0])
    written = texts(table, config.one("stand").name)
    numbers = {text: _stand_number(text) for text in set(written)}
    gauges = np.array([numbers[text] for text in written])
    stands = [s for s in config.columns["preset"] if _stand_number(s) in numbers.values()]
    if not stands:
        raise SublanceError(
            _(
                "The stands of {source} ({stands}) are not those under [columns.preset].",
                source=table.name,
                stands=listing(sorted(set(numbers.values()))),
            )
        )

    position = config.name("strip_position") or config.name("position")
    columns = CurveColumns(deviation.name, deviation.factor, position and table.column(position))
    keys = name_column(table, config.one("coil").name)
    for stand in stands:
        points = points_by_key(table, keys * (gauges == _stand_number(stand)), columns.names)
        curves, signs = _curves_of(
            bars.stream.key.tolist(), points, columns, config.settings["head"]
        )
        seen = np.flatnonzero(np.isfinite(curves[:, 0]))
        dead = seen[_are_dead(curves[seen], signs[seen], config.settings["head"])]
        curves[dead] = np.nan
        found.curves[stand], found.dead[stand] = curves, len(dead)
    return found


def behind_last_stand(bars: Bars) -> dict[int, Floats]:
    """For each outcome that came as curves, by its place: the latest bars' (bars, along) in mm."""
    found, keys = {}, bars.stream.key[-LATEST_BARS:].tolist()
    for outcome, join in enumerate(bars.layout.lab_curves):
        if table := table_of_curves(bars.sources, join, bars.layout):
            assert isinstance(join.summary, HeadMean)
            points = points_by_key(table, name_column(table, join.on), join.numbers)
            curves = _curves_of(keys, points, join.summary.columns, join.summary.head)[0]
            curves[np.isnan(bars.outcomes()[outcome, -LATEST_BARS:])] = np.nan
            if np.isfinite(curves).any():
                found[outcome] = curves
    return found


def _curves_of(
    keys: list[int], points: dict[int, Cells], columns: CurveColumns, head: float
) -> tuple[Floats, Floats]:
    """Each bar's aligned curve, and its signs."""
    curves, signs = (np.full((len(keys), len(part)), np.nan) for part in (ALONG, SIGNS))
    for bar, key in enumerate(keys):
        if key in points and (curve := columns.curve(points[key])):
            curves[bar], signs[bar] = curve.aligned(), curve.signs(head)
    return curves, signs


def _are_dead(curves: Floats, signs: Floats, head: float) -> Bools:
    if not len(curves):
        return np.zeros(0, bool)
    cells = dict(zip(SIGNS, signs.T, strict=True))
    cells[HEAD_DEVIATION] = mean_head_deviation(curves, head)
    return np.asarray(Camera.of([HEAD_DEVIATION], head, cells).faults(cells) != "")


def _stand_number(stand: str) -> str:
    """F2, f2, 2 and F2-F3 all mean the gauge behind the second stand."""
    return stand.casefold().lstrip("f ").partition("-")[0].strip()
