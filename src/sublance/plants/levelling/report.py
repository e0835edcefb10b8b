"""The report on a finishing mill's levelling."""

import numpy as np

from sublance.base.files import PathLike
from sublance.base.languages import N_, _
from sublance.engine.intake.curves import ALONG
from sublance.engine.intake.good_coils import WEDGE
from sublance.plants.levelling import wording
from sublance.plants.levelling.comparison_report import headline, outcome_charts
from sublance.plants.levelling.findings import Findings, Strategy, strategy_title
from sublance.plants.levelling.strips import behind_last_stand
from sublance.report import charts, methods
from sublance.report.charts import BLUE, GREY, ORANGE, RED, Figure, Trace
from sublance.report.page import write_page

_SIMULATED_RATIOS = {
    N_("Ours"): [(0.46, 0.39, 0.54), (0.71, 0.67, 0.82), (0.37, 0.25, 0.47)],
    N_("Second, with weak late stands"): [
        (0.59, 0.52, 0.70),
        (0.97, 0.48, 1.78),
        (0.55, 0.45, 1.08),
    ],
    N_("Second, with strong late stands"): [
        (0.80, 0.72, 0.93),
        (0.94, 0.82, 1.38),
        (1.33, 1.12, 1.50),
    ],
}
"""RMS under the presets over that under the crews: the median of the seeds, and their range."""


def write_report(findings: Findings, path: PathLike, simulated: bool) -> None:
    tested = findings.tested.methods[findings.method]
    write_page(
        "levelling.html",
        path,
        simulated,
        title=_("Levelling presets of the finishing mill"),
        findings=findings,
        wording=wording,
        headline=headline(tested),
        outcomes=outcome_charts(tested, _("Test bar, in rolling order")),
        exit_curves=_exit_curves(findings),
        selection=_selection(findings),
        curves=_curves(findings),
        traces={
            title: methods.ridge_trace(screen.trace, wording.variable_titles(screen.names))
            for title, screen in wording.screens(findings).items()
        },
        tests={_title(each): _tested(findings, each) for each in findings.strategies},
        surfaces={_title(each): methods.error_surface(each.svr) for each in findings.in_use},
        on_simulators=simulated_results(),
    )


def simulated_results() -> list[list[str]]:
    """The manual's table, which also gives the method."""
    rows: list[list[str]] = [
        [_("Simulated mill"), _("Off-centre"), _("Wedge"), _("Head behind F1")]
    ]
    for mill, ratios in _SIMULATED_RATIOS.items():
        rows.append([_(mill)])
        for figures in ratios:
            value, low, high = (f"{figure:.2f}" for figure in figures)
            rows[-1].append(_("{value} ({low} to {high})", value=value, low=low, high=high))
    return rows


def _title(strategy: Strategy) -> str:
    return strategy_title(strategy.stand, strategy.measure)


def _selection(findings: Findings) -> Figure:
    (wedge, off_centre), good, limits = findings.bars.outcomes(), findings.good, findings.limits
    every, traces = len(wedge) // charts.MOST_MARKERS + 1, []
    for rows, name, colour in ((~good, _("Other coils"), GREY), (good, _("Ran well"), BLUE)):
        if every > 1:
            name = _("{title} (one in {every} is drawn)", title=name, every=every)
        traces.append(charts.dots(off_centre[rows][::every], wedge[rows][::every], name, colour))
    across, up = np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]])
    box = limits.off_centre_mm * across, limits.wedge_um * up
    traces.append(charts.line(*box, _("Limits of a good coil"), RED))

    # A logger's code for no value would flatten the chart.
    x_end, y_end = (1.3 * float(np.nanquantile(np.abs(each), 0.98)) for each in (off_centre, wedge))
    x_title = _("Off-centre after the last stand (mm)")
    if beyond := int(np.sum((np.abs(off_centre) > x_end) | (np.abs(wedge) > y_end))):
        x_title = _("{title}. Coils beyond the axes: {count:,}", title=x_title, count=beyond)
    return charts.figure(
        traces,
        x_title,
        _("Wedge after the last stand (µm)"),
        height=440,
        xaxis={"range": [-x_end, x_end]},
        yaxis={"range": [-y_end, y_end]},
    )


def _along_the_strip(findings: Findings, traces: list[Trace], y_title: str) -> Figure:
    head = 100 * findings.bars.config.settings["head"]
    shapes = [charts.rule("x", head, name=_("End of the head"))]
    x_title = _("Share of the strip's length (%)")
    return charts.figure(traces, x_title, y_title, shapes=shapes, showlegend=True)


def _exit_curves(findings: Findings) -> dict[str, Figure]:
    figures: dict[str, Figure] = {}
    for outcome, curves in behind_last_stand(findings.bars).items():
        good, seen = findings.good[-len(curves) :], np.isfinite(curves[:, 0])
        if outcome == WEDGE:
            title = _("Wedge along the latest strips ({count:,})", count=int(seen.sum()))
            sizes, unit = 1000 * np.abs(curves), "µm"
        else:
            title = _("Off-centre along the latest strips ({count:,})", count=int(seen.sum()))
            sizes, unit = np.abs(curves), "mm"
        kinds = (seen & ~good, _("Other coils"), GREY), (seen & good, _("Ran well"), BLUE)
        traces = [
            charts.line(100 * ALONG, np.median(sizes[rows], axis=0), name, colour)
            for rows, name, colour in kinds
            if rows.any()
        ]
        figures[title] = _along_the_strip(findings, traces, _("Median size ({unit})", unit=unit))
    return figures


def _curves(findings: Findings) -> dict[str, Figure]:
    if not findings.authority:
        return {}
    between = findings.between.curves
    rated = [stand for stand in between if stand in findings.authority]
    gauged = np.sum([np.isfinite(between[stand][:, 0]) for stand in rated], axis=0)
    bar = int(np.flatnonzero(gauged == gauged.max())[-1])
    near = 2 * findings.bars.config.settings["head"] >= ALONG  # The tail has its own camber.
    gains, latest = [], []
    for stand in rated:
        name = _("Behind {stand}", stand=stand)
        gains.append(charts.line(100 * ALONG[near], findings.authority[stand].curve[near], name))
        latest.append(charts.line(100 * ALONG, between[stand][bar], name))
    y_title = _("Deviation from the centre (mm)")
    return {
        _("What 1 mm of a stand's levelling does"): _along_the_strip(findings, gains, y_title),
        _("The latest bar, stand by stand"): _along_the_strip(findings, latest, y_title),
    }


def _tested(findings: Findings, strategy: Strategy) -> Figure:
    tested = strategy.tested
    good = np.flatnonzero(np.isfinite(tested.lab))
    rows = good[-charts.MOST_MARKERS :]
    x, issued = np.arange(1, len(rows) + 1), tested.estimates[rows]
    traces = [
        *charts.band(x, issued.low, issued.high),
        charts.line(x, issued.estimate, _("Imitated preset"), BLUE),
        charts.dots(x, tested.lab[rows], _("The crew's presets"), ORANGE),
    ]
    x_title = _("Test coil that ran well, in rolling order")
    if len(rows) < len(good):
        x_title = _("{title} (only the latest {count:,})", title=x_title, count=len(rows))
    unit = findings.bars.config.columns["preset"][strategy.stand].unit
    return charts.figure(traces, x_title, _("Preset ({unit})", unit=unit))
