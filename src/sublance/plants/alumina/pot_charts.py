"""Each pot's last days, small enough that a report can hold those of a whole line."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from sublance.base.languages import _
from sublance.plants.alumina.ranking import FAULTY
from sublance.plants.alumina.tracking import Estimated
from sublance.report import charts
from sublance.report.charts import BLUE, GREEN, GREY, ORANGE, RED, Figure, Trace

DAYS = 3
_PURPLE, _BLACK = "#7b4fb5", "#1c2530"
_MOST_POINTS, _MOST_OF_A_POT, _LONGEST_SECONDS = 150_000, 2160, 900


def seconds_between_points(found: Estimated) -> float:
    """The curves are on an even grid of time, which is coarser for a longer line."""
    points = min(_MOST_POINTS / found.rows["pot"].n_unique(), _MOST_OF_A_POT)
    return max(min(DAYS * 86400 / points, _LONGEST_SECONDS), found.application.layout.step or 0)


def pot_charts(found: Estimated, window: Sequence[float]) -> dict[str, Figure]:
    """By pot."""
    seconds, step = pl.col("seconds"), seconds_between_points(found)
    rows = found.rows.filter(seconds > seconds.max().over("pot") - DAYS * 86400)
    by_pot = rows.partition_by("pot", as_dict=True)
    return {
        str(pot): _chart(own, found.analyses.filter(pot=pot), window, step)
        for (pot,), own in by_pot.items()
    }


def _chart(
    rows: pl.DataFrame, analyses: pl.DataFrame, window: Sequence[float], step: float
) -> Figure:
    start, ends = rows["seconds"][0], rows["time"].gather([0, -1])
    rows = rows.with_columns(place=((pl.col("seconds") - start) / step).round().cast(pl.Int64))
    marked = rows.group_by("place", maintain_order=True).agg(
        pl.col("time", "estimate", "low", "high").first(),
        pl.col("warning", "rich", "onset").any(),
        fault=pl.col("status").is_in(FAULTY).mean() > 0.5,
    )

    def on_grid(name: str) -> Any:
        values = np.full(marked["place"][-1] + 1, np.nan)
        values[marked["place"]] = marked[name].round(2)
        return values

    def marks(flag: str, name: str, colour: str, symbol: str = "circle") -> Trace:
        own = marked.filter(flag)
        return charts.dots(own["time"], own["estimate"].round(2), name, colour, symbol)

    # Plotly fills askew between broken lines, so only the estimate shows the gaps.
    curves = [
        *(edge | {"connectgaps": True} for edge in charts.band([], *map(on_grid, ("low", "high")))),
        charts.line([], on_grid("estimate"), _("Estimate"), BLUE),
    ]
    for curve in curves:
        del curve["x"]
        curve |= {"x0": charts.values(ends)[0], "dx": 1000 * step}
    held = pl.col("last_analysis")
    changes = rows.filter(held.ne_missing(held.shift()) | held.ne_missing(held.shift(-1)))
    analyses, (low, high) = analyses.filter(pl.col("seconds") >= start), window
    limits = ends.gather([0, 1, 1, 0, 1]), [low, low, None, high, high]
    traces = [
        *curves,
        charts.line(
            changes["time"], changes["last_analysis"], _("Last analysis known"), GREY, "dash"
        ),
        charts.line(*limits, _("Wanted range"), RED, "dot"),
        marks("rich", _("Rich alarm"), _PURPLE),
        marks("fault", _("Instrument fault"), _BLACK),
        marks("warning", _("Warning of an anode effect"), ORANGE),
        marks("onset", _("Anode effect"), RED, "x"),
        charts.dots(analyses["time"], analyses["alumina"], _("Bath analysis"), GREEN, "diamond"),
    ]
    return charts.figure(
        traces, _("Time"), _("Alumina in the bath (%)"), height=400, xaxis={"type": "date"}
    )
