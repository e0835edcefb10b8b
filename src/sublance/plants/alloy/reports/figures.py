"""The charts that more than one report has."""

from collections.abc import Sequence

from sublance.base.languages import _
from sublance.plants.alloy.wording.common import Summary, in_currency
from sublance.plants.alloy.wording.swap import moved_alloys
from sublance.report import charts
from sublance.report.charts import GREEN, NAMES_AXIS, ORANGE, Figure

INK = "#1c2530"
Kind = tuple[str, str]
"""A bar's entry in the legend, and its colour."""


def bars_by_kind(bars: Sequence[tuple[str, float, Kind]], title: str) -> Figure:
    """Horizontal bars, the first on top. Each has a name, a size and a kind."""
    traces = []
    for legend, colour in dict.fromkeys(kind for *_bar, kind in bars):
        own = [(name, size) for name, size, kind in bars if kind == (legend, colour)]
        names, sizes = zip(*own, strict=True)
        trace = {"type": "bar", "orientation": "h", "name": legend, "marker": {"color": colour}}
        traces.append(trace | {"x": charts.values(sizes), "y": charts.values(names)})
    order = {"categoryorder": "array", "categoryarray": charts.values([bar[0] for bar in bars])}
    return charts.figure(
        traces,
        title,
        "",
        height=120 + 26 * len(bars),
        yaxis=NAMES_AXIS | order,
        barmode="overlay",
        showlegend=True,
    )


def money_moved(summary: Summary) -> Figure:
    less, more = (_("Less is bought"), GREEN), (_("More is bought"), ORANGE)
    bars = [
        (each["alloy"], each["cost_change"], less if each["cost_change"] < 0 else more)
        for each in moved_alloys(summary)
    ]
    return bars_by_kind(bars, in_currency(_("Change in cost a heat"), summary))
