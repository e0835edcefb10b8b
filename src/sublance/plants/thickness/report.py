"""The report on a stand's thickness."""

from typing import Any

import numpy as np

from sublance.api.fitting import FittedSensor
from sublance.base.arrays import Ints
from sublance.base.files import PathLike
from sublance.models import DriftingModel, LocalLSSVMModel
from sublance.plants.thickness import wording
from sublance.plants.thickness.backtests import Backtests
from sublance.report import charts
from sublance.report.charts import BLUE, GREEN, GREY, ORANGE, RED, Figure
from sublance.report.page import write_page

_COLOURS = {"offline": GREY, "gaugemeter": ORANGE, "global": GREEN, "online": BLUE}
_STRETCHES, _LATEST_ROWS, _MOST_RULES = 60, 400, 50


def write_report(tests: Backtests, path: PathLike, simulated: bool) -> None:
    scored = tests.scored.any()
    write_page(
        "thickness.html",
        path,
        simulated,
        title="Strip thickness before the gauge reads it",
        verdict=wording.verdict(tests),
        facts=wording.facts(tests),
        scores=wording.score_table(tests),
        coverage=wording.coverage(tests),
        losses=wording.losses(tests),
        errors=_errors(tests) if scored else None,
        latest=_latest(tests) if scored else None,
        regions=tests.trials.regions and _regions(tests.trials.regions, tests),
    )


def _figure(traces: list[charts.Trace], y_title: str, **layout: Any) -> Figure:
    return charts.figure(traces, "Row of the log", y_title, xaxis={"tickformat": ",d"}, **layout)


def _roll_changes(tests: Backtests, first: int) -> list[dict[str, Any]]:
    rows = np.flatnonzero(tests.log.strip.new_rolls)
    return [charts.rule("x", int(row), RED) for row in rows[rows >= first][-_MOST_RULES:]]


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
    return _figure(traces, "RMSE (µm)", yaxis=log, shapes=_roll_changes(tests, cut))


def _latest(tests: Backtests) -> Figure:
    """About the thickness ordered, since a change of product would flatten everything else."""
    rows = np.arange(np.flatnonzero(tests.scored)[-1] + 1)[-_LATEST_ROWS:]
    issued, x = tests.issued[rows], tests.log.cut + rows
    aim = tests.estimates_mm["aim"][rows] if "aim" in tests.estimates_mm else 0.0
    gauge = np.where(tests.scored, tests.gauge_mm, np.nan)[rows]
    traces = [
        *charts.band(x, 1000 * (issued.low - aim), 1000 * (issued.high - aim)),
        charts.line(x, 1000 * (issued.estimate - aim), wording.title(tests, "online"), BLUE),
        charts.dots(x, 1000 * (gauge - aim), "Gauge, for the same piece", ORANGE),
    ]
    name = "Over the thickness ordered" if "aim" in tests.estimates_mm else "Thickness"
    return _figure(traces, f"{name} (µm)", hovermode="x unified")


def _regions(online: FittedSensor, tests: Backtests) -> Figure:
    sensor, job = online.fitted, online.tested.job
    model = sensor.blend.members[0].model
    assert isinstance(model, DriftingModel)
    assert isinstance(model.part, LocalLSSVMModel)
    regions, learned = model.part.regions_, _learned_rows(online)
    visits = regions.visits_[-len(learned) :]
    # The record of visits is short, so earlier pieces are placed among the regions as they are now.
    earlier = learned[: -len(visits)][:: len(learned) // charts.MOST_MARKERS + 1]
    inputs = job.stream.readings.values[earlier, : len(job.spec.inputs)]
    scaled = np.nan_to_num(sensor.features.input_scaling.standardise(inputs))
    nearest = regions.ids_[regions.nearest(scaled[:, model.inputs])]
    traces = [
        charts.dots(earlier, nearest + 1, "Nearest of today's regions", GREY),
        charts.dots(learned[-len(visits) :], visits + 1, "Nearest region at the time", BLUE),
    ]
    changes = regions.changes_[regions.changes_[:, 0] >= regions.seen_ - len(learned)]
    for sign, name, colour, symbol in ((1, "Opened", ORANGE, "star"), (-1, "Retired", RED, "x")):
        samples, ids, _ = changes[changes[:, 2] == sign].T
        traces.append(charts.dots(learned[samples - regions.seen_], ids + 1, name, colour, symbol))
    ticks = {"tickformat": "d", "dtick": max(regions.opened_ // 12, 1)}
    return _figure(traces, "Region", yaxis=ticks, shapes=_roll_changes(tests, learned[0]))


def _learned_rows(online: FittedSensor) -> Ints:
    """The row of each sample that the regions have counted: all but the pending and the suspect."""
    job = online.tested.job
    unlearned = [*online.fitted.pending.sample, *(job.cut + np.flatnonzero(online.tested.suspect))]
    return np.setdiff1d(job.stream.results.sample, unlearned).astype(np.int64)
