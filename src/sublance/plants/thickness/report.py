"""The report on a stand's thickness."""

from typing import Any

import numpy as np

from sublance.api.fitting import FittedSensor
from sublance.base.arrays import Ints
from sublance.base.files import PathLike
from sublance.base.languages import _
from sublance.models import DriftingModel, LocalLSSVMModel
from sublance.plants.thickness import wording
from sublance.plants.thickness.backtests import Backtests
from sublance.report import charts
from sublance.report.charts import BLUE, GREEN, GREY, ORANGE, RED, Figure
from sublance.report.headline import ADVICE, Headline, in_unit
from sublance.report.page import write_page
from sublance.report.summary import percent

_COLOURS = {"offline": GREY, "gaugemeter": ORANGE, "global": GREEN, "online": BLUE}
_STRETCHES, _LATEST_ROWS, _MOST_ROLL_CHANGES = 60, 400, 50


def write_report(tests: Backtests, path: PathLike, simulated: bool) -> None:
    scored = tests.scored.any()
    write_page(
        "thickness.html",
        path,
        simulated,
        title=_("Strip thickness before the gauge reads it"),
        tests=tests,
        wording=wording,
        headline=headline(tests),
        errors=_errors(tests) if scored else None,
        latest=_latest(tests) if scored else None,
        regions=_regions(tests.trials.regions, tests) if tests.trials.regions else None,
    )


def headline(tests: Backtests) -> Headline:
    """The cards rest on the same readings as the verdict."""
    advice = _(ADVICE[tests.verdict])
    if tests.verdict == "better" and not tests.config.name("speed"):
        advice = _("Worth using, if the log is already paired.")
    theirs, ours = map(np.abs, tests.errors_beside_online_um(tests.rival))
    if not len(ours):
        return Headline(tests.verdict, advice, [])
    rival = wording.title(tests, tests.rival)
    cards: list[tuple[str, str]] = [
        (in_unit(ours.mean(), "µm"), _("is the estimate's usual miss of the gauge")),
        (in_unit(theirs.mean(), "µm"), _("is that of plain practice: {rule}", rule=rival)),
        (
            in_unit(np.quantile(ours, 0.9), "µm"),
            _("or less is the estimate's miss on nine pieces of strip in ten"),
        ),
        (
            percent(tests.summary["coverage"]),
            _("of the gauge's readings fell inside the 90 % band"),
        ),
    ]
    return Headline(tests.verdict, advice, cards)


def _figure(traces: list[charts.Trace], y_title: str, **layout: Any) -> Figure:
    x_title = _("Row of the log, in order of time")
    return charts.figure(traces, x_title, y_title, xaxis={"tickformat": ",d"}, **layout)


def _roll_changes(tests: Backtests, first: int) -> list[dict[str, Any]]:
    """A line at each, from this row on. Only one of them need be in the legend."""
    rows = first + np.flatnonzero(tests.log.strip.new_rolls[first:])
    name = _("Roll change")
    if len(rows) > _MOST_ROLL_CHANGES:
        rows = rows[-_MOST_ROLL_CHANGES:]
        name = _("{title} (only the latest {count:,})", title=name, count=len(rows))
    return [
        charts.rule("x", row, RED, name=name if place == 0 else "")
        for place, row in enumerate(rows.tolist())
    ]


def _errors(tests: Backtests) -> Figure:
    rows, cut = np.flatnonzero(tests.scored), tests.log.cut
    stretches = np.array_split(rows, min(_STRETCHES, len(rows)))
    x, traces = [cut + int(stretch.mean()) for stretch in stretches], []
    for name, colour in _COLOURS.items():
        if name not in tests.estimates_mm:
            continue
        errors = tests.errors_um(name)
        sizes = [float(np.sqrt(np.nanmean(errors[stretch] ** 2))) for stretch in stretches]
        traces.append(charts.line(x, sizes, wording.title(tests, name), colour))
    log = {"type": "log", "tickformat": "~g", "dtick": "D2"}
    return _figure(traces, _("RMSE (µm)"), yaxis=log, shapes=_roll_changes(tests, cut))


def _latest(tests: Backtests) -> Figure:
    """About the thickness ordered, since a change of product would flatten everything else."""
    rows = np.arange(np.flatnonzero(tests.scored)[-1] + 1)[-_LATEST_ROWS:]
    issued, x = tests.issued[rows], tests.log.cut + rows
    if "aim" in tests.estimates_mm:
        aim, y_title = tests.estimates_mm["aim"][rows], _("Over the thickness ordered (µm)")
    else:
        aim, y_title = np.zeros(len(rows)), _("Thickness (µm)")
    gauge = np.where(tests.scored, tests.gauge_mm, np.nan)[rows]
    traces = [
        *charts.band(x, 1000 * (issued.low - aim), 1000 * (issued.high - aim)),
        charts.line(x, 1000 * (issued.estimate - aim), wording.title(tests, "online"), BLUE),
        charts.dots(x, 1000 * (gauge - aim), _("Gauge, for the same piece"), ORANGE),
    ]
    return _figure(traces, y_title, hovermode="x unified")


def _regions(online: FittedSensor, tests: Backtests) -> Figure:
    sensor, job = online.fitted, online.tested.job
    model = sensor.blend.members[0].model
    assert isinstance(model, DriftingModel)
    assert isinstance(model.part, LocalLSSVMModel)
    regions, learned = model.part.regions_, _learned_rows(online)
    visits = regions.visits_[-len(learned) :]
    # The record of visits is short, so earlier pieces are placed among the regions as they are now.
    every, earlier_name = len(learned) // charts.MOST_MARKERS + 1, _("Nearest of today's regions")
    earlier = learned[: -len(visits)][::every]
    if every > 1:
        earlier_name = _("{title} (one in {every} is drawn)", title=earlier_name, every=every)
    inputs = job.stream.readings.values[earlier, : len(job.spec.inputs)]
    scaled = np.nan_to_num(sensor.features.input_scaling.standardise(inputs))
    nearest = regions.ids_[regions.nearest(scaled[:, model.inputs])]
    traces = [
        charts.dots(earlier, nearest + 1, earlier_name, GREY),
        charts.dots(learned[-len(visits) :], visits + 1, _("Nearest region at the time"), BLUE),
    ]
    changes = regions.changes_[regions.changes_[:, 0] >= regions.seen_ - len(learned)]
    marks = (1, _("Region opened"), ORANGE, "star"), (-1, _("Region retired"), RED, "x")
    for sign, name, colour, symbol in marks:
        samples, ids = changes[changes[:, 2] == sign, :2].T
        traces.append(charts.dots(learned[samples - regions.seen_], ids + 1, name, colour, symbol))
    ticks = {"tickformat": "d", "dtick": max(regions.opened_ // 12, 1)}
    return _figure(traces, _("Region number"), yaxis=ticks, shapes=_roll_changes(tests, learned[0]))


def _learned_rows(online: FittedSensor) -> Ints:
    """The row of each sample that the regions have counted: all but the pending and the suspect."""
    job = online.tested.job
    unlearned = [*online.fitted.pending.sample, *(job.cut + np.flatnonzero(online.tested.suspect))]
    return np.setdiff1d(job.stream.results.sample, unlearned).astype(np.int64)
