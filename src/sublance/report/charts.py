"""Plotly figures as plain data, which is far quicker to build than Plotly's own objects."""

import html
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from sublance.base.arrays import Floats, Ints
from sublance.base.languages import _

Figure = dict[str, Any]
Trace = dict[str, Any]

BLUE, ORANGE, GREY, RED, GREEN = "#1f63b0", "#d9730d", "#8a94a0", "#c0352b", "#2c8558"
BAND = "rgba(31,99,176,0.16)"
NAMES_AXIS = {"autorange": "reversed", "type": "category", "ticklabelstandoff": 8}
MOST_POINTS, MOST_MARKERS = 20_000, 5000


def text(words: str) -> str:
    """Plotly reads a little HTML in its labels, and users' words must stay words."""
    return html.escape(words, quote=False).replace("%{", "%&#123;")


def values(data: Floats | Ints | pl.Series | Sequence[Any]) -> list[Any]:
    """A trace's data, with seven digits and None for a blank."""
    if isinstance(data, pl.Series) and data.dtype == pl.Datetime:
        return data.dt.to_string("%Y-%m-%d %H:%M:%S").to_list()
    cells = data.to_list() if isinstance(data, pl.Series) else np.asarray(data).tolist()
    return [_cell(cell) for cell in cells]


def _cell(cell: Any) -> Any:
    if isinstance(cell, list):
        return [_cell(item) for item in cell]
    if isinstance(cell, float):
        return float(f"{cell:.7g}") if np.isfinite(cell) else None
    return text(cell) if isinstance(cell, str) else cell


def thinned(heights: Floats, most: int) -> Ints:
    """At most `most` places, in order, that keep the highest and lowest of each stretch."""
    if len(heights) <= most:
        return np.arange(len(heights))
    size = math.ceil(2 * len(heights) / most)
    padded = np.pad(np.nan_to_num(heights), (0, -len(heights) % size), "edge").reshape(-1, size)
    starts = size * np.arange(len(padded))
    places = np.union1d(starts + padded.argmin(axis=1), starts + padded.argmax(axis=1))
    return places[places < len(heights)]


def line(
    x: Any, y: Any, name: str, colour: str | None = None, dash: str = "solid", **more: Any
) -> Trace:
    style = {"color": colour, "width": 1.6, "dash": dash}
    return {
        "x": values(x),
        "y": values(y),
        "name": text(name),
        "mode": "lines",
        "line": style,
    } | more


def dots(
    x: Any, y: Any, name: str, colour: str | None = None, symbol: str = "circle", **more: Any
) -> Trace:
    if symbol != "circle":  # a mark that must stand out
        size, opacity = 10.0, 1.0
    elif len(y) > 600:
        size, opacity = 3.5, 0.55
    else:
        size, opacity = 6.0, 0.8
    marker = {"color": colour, "symbol": symbol, "size": size, "opacity": opacity}
    return {
        "x": values(x),
        "y": values(y),
        "name": text(name),
        "mode": "markers",
        "marker": marker,
    } | more


def band(x: Any, low: Floats, high: Floats, name: str | None = None) -> list[Trace]:
    name = name or _("90 % band")
    edge = {"line": {"width": 0}, "legendgroup": name}
    return [
        line(x, high, _("Band, high"), **edge, showlegend=False),  # type: ignore[arg-type]
        line(x, low, name, **edge, fill="tonexty", fillcolor=BAND),  # type: ignore[arg-type]
    ]


def rule(axis: str, value: float | None, colour: str = GREY, name: str = "") -> dict[str, Any]:
    """A shape: a dotted line across the chart at this "x" or "y". A name puts it in the legend."""
    across = "y" if axis == "x" else "x"
    ends = {f"{axis}0": value, f"{axis}1": value, f"{across}0": 0, f"{across}1": 1}
    style = {"color": colour, "dash": "dot", "width": 1.5}
    legend = {"name": text(name), "showlegend": bool(name)}
    return {"type": "line", f"{across}ref": "paper", "line": style} | ends | legend


def bars(
    names: Sequence[str], sizes: Sequence[float], colours: Sequence[str], title: str
) -> Figure:
    """Horizontal bars, the first on top."""
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": values(sizes),
        "y": values(names),
        "marker": {"color": list(colours)},
    }
    return figure([trace], title, "", height=80 + 28 * len(names), yaxis=NAMES_AXIS)


def figure(traces: list[Trace], x_title: str, y_title: str, **layout: Any) -> Figure:
    axes = {
        name: {
            "title": {"text": text(title), "standoff": 8},
            "automargin": True,
            "gridcolor": "#e8ebef",
            "zerolinecolor": "#b8c0ca",
            "exponentformat": "e",
            "minexponent": 8,
        }
        | layout.pop(name, {})
        for name, title in (("xaxis", x_title), ("yaxis", y_title))
    }
    return {
        "data": traces,
        "layout": {"height": 360, "showlegend": len(traces) > 1} | axes | layout,
    }
