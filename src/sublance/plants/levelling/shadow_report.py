"""The report on a trial in shadow, and the charts that a fit's report shares with it."""

import io

import numpy as np
import polars as pl

from sublance.base.files import PathLike
from sublance.engine.intake.good_coils import OFF_CENTRE, WEDGE
from sublance.engine.levelling.benefit import FEWEST_BARS, tamed
from sublance.engine.sensor.scaling import Scaling
from sublance.io.writing import write_csv
from sublance.plants.levelling import wording
from sublance.plants.levelling.comparison import Comparison
from sublance.report import charts
from sublance.report.charts import BLUE, ORANGE, Figure
from sublance.report.page import write_page
from sublance.report.summary import number

OUTCOME_TITLES = {OFF_CENTRE: ("Off-centre", "mm"), WEDGE: ("Wedge", "µm")}
_RUNNING_BARS = 20


def write_report(
    name: str,
    stands: list[str],
    found: Comparison,
    notes: list[str],
    rows: pl.DataFrame,
    path: PathLike,
    simulated: bool,
) -> None:
    write_csv(rows, text := io.BytesIO())
    write_page(
        "levelling-shadow.html",
        path,
        simulated,
        title="Levelling presets in shadow",
        name=name,
        stands=stands,
        found=found,
        notes=notes,
        wording=wording,
        outcomes=outcome_charts(found),
        presets=_preset_charts(stands, found),
        nearness=_by_nearness(found),
        csv=text.getvalue().decode("utf-8-sig"),
    )


def outcome_charts(found: Comparison) -> dict[str, Figure]:
    """Each outcome's running RMS, as rolled and under our presets."""
    if not found.benefit:
        return {}
    figures, window = {}, np.full(_RUNNING_BARS, 1 / _RUNNING_BARS)
    x = 1 + np.flatnonzero(found.counted)[_RUNNING_BARS - 1 :]
    for outcome, (title, unit) in OUTCOME_TITLES.items():
        traces = [
            charts.line(x, np.sqrt(np.convolve(values[:, outcome] ** 2, window, "valid")), *label)
            for values, label in (
                (tamed(found.bars.outcomes, found.crews_rms), ("As rolled", ORANGE)),
                (found.expected, ("Worked out for these presets", BLUE)),
            )
        ]
        y_title = f"RMS of the last {_RUNNING_BARS} bars ({unit})"
        figures[title] = charts.figure(traces, "Bar", y_title, yaxis={"rangemode": "tozero"})
    return figures


def _preset_charts(stands: list[str], found: Comparison) -> dict[str, Figure]:
    bars = np.flatnonzero(found.counted)[-charts.MOST_MARKERS :]
    latest = f", the latest {len(bars):,} bars" if len(bars) < len(found.bars) else ""
    return {
        f"{stand}{latest}": charts.figure(
            [
                charts.dots(1 + bars, found.used[bars, place], "Used", ORANGE),
                charts.dots(1 + bars, found.ours[bars, place], "These presets", BLUE),
            ],
            "Bar",
            "Preset (mm)",
        )
        for place, stand in enumerate(stands)
        if len(bars)
    }


def _by_nearness(found: Comparison) -> list[list[str]]:
    """How the bars really ran, by how near the crew came to our presets. No model is in it."""
    bars = found.bars
    if len(bars) < FEWEST_BARS:
        return []
    distance = np.linalg.norm(bars.moves / Scaling.of(found.used).spread, axis=1)
    rows = [["The crew's presets", "Bars", "Mean difference (mm)"]]
    rows[0] += [f"RMS {title.lower()} ({unit})" for title, unit in OUTCOME_TITLES.values()]
    thirds = np.array_split(np.argsort(distance), 3)
    for title, third in zip(("Nearest to ours", "Between", "Furthest"), thirds, strict=True):
        rms = np.sqrt(np.mean(tamed(bars.outcomes[third], found.crews_rms) ** 2, axis=0))
        difference = f"{np.abs(bars.moves[third]).mean():.2f}"
        rows.append(
            [title, f"{len(third):,}", difference, *(number(rms[o], 3) for o in OUTCOME_TITLES)]
        )
    return rows
