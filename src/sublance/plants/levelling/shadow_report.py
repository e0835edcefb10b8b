"""The report on a trial in shadow."""

import io

import numpy as np
import polars as pl

from sublance.base.files import PathLike
from sublance.base.languages import _
from sublance.engine.levelling.benefit import FEWEST_BARS, tamed
from sublance.engine.sensor.scaling import Scaling
from sublance.io.writing import write_csv
from sublance.plants.levelling import wording
from sublance.plants.levelling.comparison import Comparison
from sublance.plants.levelling.comparison_report import headline, outcome_charts
from sublance.report import charts
from sublance.report.charts import BLUE, ORANGE, Figure
from sublance.report.page import write_page
from sublance.report.summary import number, thousands


def write_report(
    source: str,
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
        title=_("Levelling presets in shadow"),
        source=source,
        stands=stands,
        found=found,
        headline=headline(found),
        notes=notes,
        wording=wording,
        outcomes=outcome_charts(found, _("Bar of the trial, in rolling order")),
        presets=_preset_charts(stands, found),
        nearness=_by_nearness(found),
        csv=text.getvalue().decode("utf-8-sig"),
    )


def _preset_charts(stands: list[str], found: Comparison) -> dict[str, Figure]:
    bars = np.flatnonzero(found.counted)[-charts.MOST_MARKERS :]
    if not len(bars):
        return {}
    x_title = _("Bar of the trial, in rolling order")
    if len(bars) < len(found.bars):
        x_title = _("{title} (only the latest {count:,})", title=x_title, count=len(bars))
    return {
        _("{stand} preset", stand=stand): charts.figure(
            [
                charts.dots(1 + bars, found.used[bars, place], _("The crew's presets"), ORANGE),
                charts.dots(1 + bars, found.ours[bars, place], _("These presets"), BLUE),
            ],
            x_title,
            _("Preset ({unit})", unit="mm"),
        )
        for place, stand in enumerate(stands)
    }


def _by_nearness(found: Comparison) -> list[list[str]]:
    """How the bars really ran, by how near the crew came to our presets. No model is in it."""
    bars = found.bars
    if len(bars) < FEWEST_BARS:
        return []
    distance = np.linalg.norm(bars.moves / Scaling.of(found.used).spread, axis=1)
    rows: list[list[str]] = [
        [
            _("The crew's presets"),
            _("Number of bars"),
            _("Mean difference (mm)"),
            _("RMS off-centre (mm)"),
            _("RMS wedge (µm)"),
        ]
    ]
    titles = _("The third nearest to ours"), _("The middle third"), _("The furthest third")
    for title, third in zip(titles, np.array_split(np.argsort(distance), 3), strict=True):
        squares = tamed(bars.outcomes[third], found.crews_rms) ** 2
        wedge, off_centre = (number(rms, 3) for rms in np.sqrt(squares.mean(axis=0)))
        difference = f"{np.abs(bars.moves[third]).mean():.2f}"
        rows.append([title, thousands(len(third)), difference, off_centre, wedge])
    return rows
