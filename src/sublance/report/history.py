"""The charts of a backtest: over time, against the lab, and the errors."""

import numpy as np
import polars as pl

from sublance.base.arrays import Ints
from sublance.base.names import sort_key
from sublance.report import charts
from sublance.report.charts import BLUE, GREY, ORANGE, RED, Figure, Trace
from sublance.training.backtest import Backtest

_MOST_GROUPS = 100


def titled(tested: Backtest) -> str:
    """The target's name, with its unit where the file gives one."""
    spec = tested.job.spec
    unit = spec.units.get(spec.target)
    return f"{spec.target} ({unit})" if unit else spec.target


def _axis(tested: Backtest) -> pl.Series:
    job = tested.job
    first = job.stream.labels[job.cut :].to_series()
    if job.spec.time or (job.spec.ordered and first.dtype.is_integer()):
        return first
    return pl.Series("Test row", np.arange(1, len(first) + 1))


def groups_left_out(tested: Backtest) -> int:
    job = tested.job
    groups = job.stream.labels[job.spec.group][job.cut :].n_unique() if job.spec.group else 0
    return max(groups - _MOST_GROUPS, 0)


def over_time(tested: Backtest) -> Figure:
    """Estimate, band and lab results. With groups, a menu chooses among the longest."""
    job, x = tested.job, _axis(tested)
    parts = {"": np.arange(len(x))}
    if job.spec.group:
        names = job.stream.labels[job.spec.group][job.cut :].fill_null("").to_numpy()
        found, counts = np.unique(names, return_counts=True)
        longest = sorted(found[np.argsort(-counts, kind="stable")[:_MOST_GROUPS]], key=sort_key)
        parts = {f"{job.spec.group} {name}": np.flatnonzero(names == name) for name in longest}
    issued = tested.estimates
    y_range = _range(np.concatenate([tested.lab[~tested.suspect], issued.low, issued.high]))
    shown = [_traces(tested, x, rows, y_range) for rows in parts.values()]
    visible = [[mine is traces for traces in shown for _ in traces] for mine in shown]
    traces = [trace for traces in shown for trace in traces]
    for trace, first in zip(traces, visible[0], strict=True):
        trace.setdefault("visible", first)
    buttons = [
        {"label": charts.text(name), "method": "restyle", "args": [{"visible": flags}]}
        for name, flags in zip(parts, visible, strict=True)
    ]
    menus = [{"buttons": buttons, "x": 1, "y": 1.02, "yanchor": "bottom"}] if job.spec.group else []
    return charts.figure(
        traces,
        x.name,
        titled(tested),
        height=440,
        # Where rows are left out, the nearest result to an estimate may be another row's.
        hovermode="x unified" if len(x) <= charts.MOST_POINTS else "closest",
        hoverdistance=2 if len(x) <= charts.MOST_POINTS else 20,
        updatemenus=menus,
        yaxis={"range": y_range},
    )


def _traces(tested: Backtest, x: pl.Series, rows: Ints, y_range: list[float]) -> list[Trace]:
    most = max(charts.MOST_POINTS * len(rows) // len(x), 2)
    drawn = rows[charts.thinned(tested.estimates.estimate[rows], most)]
    issued, sampled = tested.estimates[drawn], rows[np.isfinite(tested.lab[rows])]
    held, sampled = sampled[tested.suspect[sampled]][:most], sampled[~tested.suspect[sampled]]
    sampled = sampled[charts.thinned(tested.lab[sampled], most)]
    # A mistyped value would flatten the whole chart, so an arrow at the edge gives its figure.
    is_off = tested.lab[held] != tested.lab[held].clip(y_range[0], y_range[1])
    held, off = held[~is_off], held[is_off]
    is_high = tested.lab[off] > y_range[1]
    edges = tested.lab[off].clip(*_range(np.array(y_range), margin=-0.02))
    arrows = charts.dots(x[off], edges, "Suspect, off the scale", RED, "triangle-up")
    arrows["marker"]["symbol"] = np.where(is_high, "triangle-up", "triangle-down").tolist()
    arrows |= {"text": [f"{value:g}" for value in tested.lab[off]], "hovertemplate": "%{text}"}
    arrows |= {"mode": "markers+text", "textposition": "middle right"}
    return [
        *charts.band(x[drawn], issued.low, issued.high),
        charts.line(x[drawn], issued.estimate, "Estimate", BLUE),
        charts.dots(x[sampled], tested.lab[sampled], "Lab result", ORANGE),
        charts.dots(x[held], tested.lab[held], "Held as suspect", RED, "x"),
        arrows,
    ]


def side_by_side(tests: dict[str, Backtest]) -> Figure:
    """Several sensors' estimates at the samples. The first three are shown, the rest on a click."""
    first = next(iter(tests.values()))
    x, rows = _axis(first), np.flatnonzero(np.isfinite(first.lab) & ~first.suspect)
    rows = rows[charts.thinned(first.lab[rows], charts.MOST_MARKERS)]
    lines = [
        charts.line(
            x[rows], tested.estimates.estimate[rows], name, visible=place < 3 or "legendonly"
        )
        for place, (name, tested) in enumerate(tests.items())
    ]
    lab = charts.dots(x[rows], first.lab[rows], "Lab result", GREY)
    return charts.figure([*lines, lab], x.name, titled(first), height=440, hovermode="x unified")


def _range(values: np.ndarray, margin: float = 0.04) -> list[float]:
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    return [float(low - margin * (high - low)), float(high + margin * (high - low))]


def error_charts(tested: Backtest) -> dict[str, Figure]:
    rows = np.flatnonzero(np.isfinite(tested.lab) & ~tested.suspect)
    if not len(rows):
        return {}
    errors = tested.estimates.estimate - tested.lab
    rows = rows[:: -(-len(rows) // charts.MOST_MARKERS)]
    lab, estimate, target, x = (
        tested.lab[rows],
        tested.estimates.estimate[rows],
        titled(tested),
        _axis(tested),
    )
    error = titled(tested).replace(tested.job.spec.target, "Estimate minus lab", 1)
    ends = _range(np.append(lab, estimate))
    parity = [
        charts.line(ends, ends, "Equal", GREY, "dot"),
        charts.dots(lab, estimate, "Result", BLUE),
    ]
    return {
        "Estimate against lab result": charts.figure(
            parity, f"Lab {target}", f"Estimated {target}", showlegend=False
        ),
        "Residuals in order": charts.figure(
            [charts.dots(x[rows], errors[rows], "Error", BLUE)], x.name, error
        ),
        "Residuals against the estimate": charts.figure(
            [charts.dots(estimate, errors[rows], "Error", BLUE)],
            f"Estimated {target}",
            error,
        ),
    }
