"""The report on a finishing mill's levelling."""

import numpy as np

from sublance.base.files import PathLike
from sublance.engine.intake.curves import ALONG
from sublance.engine.intake.good_coils import WEDGE
from sublance.plants.levelling import wording
from sublance.plants.levelling.findings import Findings, Strategy
from sublance.plants.levelling.shadow_report import OUTCOME_TITLES, outcome_charts
from sublance.plants.levelling.strips import behind_last_stand
from sublance.report import charts, methods
from sublance.report.charts import BLUE, GREY, ORANGE, RED, Figure
from sublance.report.page import write_page

_ALONG = "Share of the length (%). Dotted: the head's end"


def write_report(findings: Findings, path: PathLike, simulated: bool) -> None:
    traces = {}
    for stand, found in findings.screening.items():
        for title, screen in (
            ("preset", found.preset),
            ("levelling during the bar", found.applied),
        ):
            if screen:
                traces[f"{stand} {title}"] = methods.ridge_trace(screen.trace, screen.names)
    in_use, tested = findings.in_use, findings.tested.methods[findings.method]
    write_page(
        "levelling.html",
        path,
        simulated,
        title="Levelling presets of the finishing mill",
        findings=findings,
        wording=wording,
        verdict=tested.verdict,
        outcomes=outcome_charts(tested),
        exit_curves=_exit_curves(findings),
        selection=_selection(findings),
        curves=_curves(findings),
        traces=traces,
        tests={each.name: _tested(findings, each) for each in findings.strategies},
        surfaces={each.name: methods.error_surface(each.svr) for each in in_use},
    )


def _selection(findings: Findings) -> Figure:
    (wedge, off_centre), (most_wedge, most_off) = findings.bars.outcomes(), findings.limits
    every = len(wedge) // charts.MOST_MARKERS + 1
    traces = [
        charts.dots(off_centre[rows][::every], wedge[rows][::every], name, colour)
        for rows, name, colour in (
            (~findings.good, "Others", GREY),
            (findings.good, "Ran well", BLUE),
        )
    ]
    if every > 1:
        for trace in traces:
            trace["name"] += f" (one in {every})"
    across, up = np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]])
    traces.append(charts.line(most_off * across, most_wedge * up, "Limits", RED))
    # A logger's code for no value would flatten the chart.
    x, y = (1.3 * np.nanquantile(np.abs(v), 0.98) * np.array([-1, 1]) for v in (off_centre, wedge))
    beyond = np.sum((np.abs(off_centre) > x[1]) | (np.abs(wedge) > y[1]))
    unseen = f". Coils beyond the axes: {beyond:,}" if beyond else ""
    return charts.figure(
        traces,
        f"Off-centre after the last stand (mm){unseen}",
        "Wedge after the last stand (µm)",
        height=440,
        xaxis={"range": x.tolist()},
        yaxis={"range": y.tolist()},
    )


def _exit_curves(findings: Findings) -> dict[str, Figure]:
    figures, head = {}, [charts.rule("x", 100 * findings.bars.config.settings["head"])]
    for outcome, curves in behind_last_stand(findings.bars).items():
        (title, unit), good = OUTCOME_TITLES[outcome], findings.good[-len(curves) :]
        sizes, seen = np.abs(curves) * (1000 if outcome == WEDGE else 1), np.isfinite(curves[:, 0])
        traces = [
            charts.line(100 * ALONG, np.median(sizes[rows], axis=0), name, colour)
            for rows, name, colour in (
                (seen & ~good, "Others", GREY),
                (seen & good, "Ran well", BLUE),
            )
            if rows.any()
        ]
        figures[f"{title} along the latest {seen.sum():,} strips"] = charts.figure(
            traces, _ALONG, f"Median size ({unit})", shapes=head
        )
    return figures


def _curves(findings: Findings) -> dict[str, Figure]:
    if not findings.authority:
        return {}
    between = findings.between.curves
    head = [charts.rule("x", 100 * findings.bars.config.settings["head"])]
    rated = [stand for stand in between if stand in findings.authority]
    gauged = np.sum([np.isfinite(between[stand][:, 0]) for stand in rated], axis=0)
    bar = int(np.flatnonzero(gauged == gauged.max())[-1])
    near = 2 * findings.bars.config.settings["head"] >= ALONG  # The tail has its own camber.
    gains = [charts.line(100 * ALONG[near], findings.authority[s].curve[near], s) for s in rated]
    latest = [charts.line(100 * ALONG, between[s][bar], f"Behind {s}") for s in rated]
    return {
        "What 1 mm of levelling does": charts.figure(gains, _ALONG, "Deviation (mm)", shapes=head),
        "The latest bar, aligned": charts.figure(latest, _ALONG, "Deviation (mm)", shapes=head),
    }


def _tested(findings: Findings, strategy: Strategy) -> Figure:
    tested = strategy.tested
    good = np.flatnonzero(np.isfinite(tested.lab))
    rows = good[-charts.MOST_MARKERS :]
    latest = f", the latest {len(rows):,}" if len(rows) < len(good) else ""
    x, issued = np.arange(1, len(rows) + 1), tested.estimates[rows]
    traces = [
        *charts.band(x, issued.low, issued.high),
        charts.line(x, issued.estimate, "Model", BLUE),
        charts.dots(x, tested.lab[rows], "Crews", ORANGE),
    ]
    unit = findings.bars.config.columns["preset"][strategy.stand].unit
    return charts.figure(traces, f"Test coils that ran well{latest}", f"Preset ({unit})")
