"""The charts of a backtest: over time, against the lab, and the errors."""

import math

import numpy as np
import polars as pl

from sublance.base.arrays import Floats, Ints, Texts
from sublance.base.languages import _
from sublance.base.names import sort_key
from sublance.report import charts
from sublance.report.charts import BLUE, GREY, ORANGE, RED, Figure, Trace
from sublance.training.backtest import Backtest
from sublance.training.spec import Spec

_MOST_GROUPS = 100


def titled(quantity: str, spec: Spec) -> str:
    """The title of an axis or a column that is in the target's unit, with that unit if known."""
    unit = spec.units.get(spec.target)
    return f"{quantity} ({unit})" if unit else quantity


def _axis(tested: Backtest) -> pl.Series:
    job = tested.job
    first = job.stream.labels[job.cut :].to_series()
    if job.spec.time or (job.spec.ordered and first.dtype.is_integer()):
        return first
    return pl.Series(_("Test row"), np.arange(1, len(first) + 1))


def _groups(tested: Backtest) -> Texts:
    """The group of each test row."""
    job = tested.job
    return job.stream.labels[str(job.spec.group)][job.cut :].fill_null("").to_numpy()


def _longest_groups(tested: Backtest) -> list[str]:
    """All the groups of the test rows, those with the most rows first."""
    if not tested.job.spec.group:
        return []
    names, counts = np.unique(_groups(tested), return_counts=True)
    return names[np.argsort(-counts, kind="stable")].tolist()


def groups_left_out(tested: Backtest) -> int:
    return len(_longest_groups(tested)[_MOST_GROUPS:])


def longest_group(tested: Backtest) -> str | None:
    return next(iter(_longest_groups(tested)), None)


def over_time(tested: Backtest) -> Figure:
    """Estimate, band and lab results. With groups, a menu chooses among the longest."""
    job, x = tested.job, _axis(tested)
    parts = {"": np.arange(len(x))}
    if job.spec.group:
        names, longest = (
            _groups(tested),
            sorted(_longest_groups(tested)[:_MOST_GROUPS], key=sort_key),
        )
        parts = {f"{job.spec.group} {name}": np.flatnonzero(names == name) for name in longest}
    issued = tested.estimates
    y_range = _range(np.concatenate([tested.lab[~tested.suspect], issued.low, issued.high]))
    shown = [_traces(tested, x, rows, y_range) for rows in parts.values()]
    visible = [[mine is traces for traces in shown for _trace in traces] for mine in shown]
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
        titled(job.spec.target, job.spec),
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
    arrows = charts.dots(x[off], edges, _("Suspect, off the scale"), RED, "triangle-up")
    arrows["marker"]["symbol"] = np.where(is_high, "triangle-up", "triangle-down").tolist()
    arrows |= {"text": [f"{value:g}" for value in tested.lab[off]], "hovertemplate": "%{text}"}
    arrows |= {"mode": "markers+text", "textposition": "middle right"}
    return [
        *charts.band(x[drawn], issued.low, issued.high),
        charts.line(x[drawn], issued.estimate, _("Estimate"), BLUE),
        charts.dots(x[sampled], tested.lab[sampled], _("Lab result"), ORANGE),
        charts.dots(x[held], tested.lab[held], _("Held as suspect"), RED, "x"),
        arrows,
    ]


def side_by_side(tests: dict[str, Backtest]) -> Figure:
    """Several sensors' estimates at the samples. The first three are shown, the rest on a click."""
    first = next(iter(tests.values()))
    spec, x, shown = first.job.spec, _axis(first), np.isfinite(first.lab) & ~first.suspect
    if spec.group:  # One line through all the groups would only zigzag between them.
        shown &= _groups(first) == longest_group(first)
    rows = np.flatnonzero(shown)
    rows = rows[charts.thinned(first.lab[rows], charts.MOST_MARKERS)]
    lines = [
        charts.line(x[rows], tested.estimates.estimate[rows], name)
        for name, tested in tests.items()
    ]
    for line in lines[3:]:
        line["visible"] = "legendonly"
    lab = charts.dots(x[rows], first.lab[rows], _("Lab result"), GREY)
    return charts.figure(
        [*lines, lab], x.name, titled(spec.target, spec), height=440, hovermode="x unified"
    )


def _range(values: Floats, margin: float = 0.04) -> list[float]:
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    return [float(low - margin * (high - low)), float(high + margin * (high - low))]


def error_charts(tested: Backtest) -> dict[str, Figure]:
    rows = np.flatnonzero(np.isfinite(tested.lab) & ~tested.suspect)
    if not len(rows):
        return {}
    rows = rows[:: math.ceil(len(rows) / charts.MOST_MARKERS)]
    spec, x = tested.job.spec, _axis(tested)
    lab, estimate = tested.lab[rows], tested.estimates.estimate[rows]
    lab_title = titled(_("Lab {target}", target=spec.target), spec)
    estimate_title = titled(_("Estimated {target}", target=spec.target), spec)
    error_title = titled(_("Estimate minus lab"), spec)
    ends = _range(np.append(lab, estimate))
    parity = [
        charts.line(ends, ends, _("No error"), GREY, "dot"),
        charts.dots(lab, estimate, _("Sample"), BLUE),
    ]
    in_order = charts.dots(x[rows], estimate - lab, _("Sample"), BLUE)
    by_estimate = charts.dots(estimate, estimate - lab, _("Sample"), BLUE)
    return {
        _("Estimate against lab result"): charts.figure(parity, lab_title, estimate_title),
        _("Residuals in order"): charts.figure([in_order], x.name, error_title),
        _("Residuals against the estimate"): charts.figure(
            [by_estimate], estimate_title, error_title
        ),
    }
