"""The report on one sensor."""

import io
from collections import Counter

import numpy as np

from sublance.base.files import PathLike
from sublance.engine.sensor.machine import Sensor
from sublance.io.writing import write_csv
from sublance.report import charts, history, summary
from sublance.report.methods import method_charts, method_text
from sublance.report.page import write_page
from sublance.report.summary import number
from sublance.training.backtest import Backtest
from sublance.training.drivers import Driver, find_drivers
from sublance.training.job import Job

_MOST_EXPORTED_ROWS, _MOST_EXPORTED_BYTES = 25_000, 2_000_000


def write_report(
    sensor: Sensor, tested: Backtest, path: PathLike, simulated: bool = False, alone: bool = True
) -> None:
    job, spec = tested.job, tested.job.spec
    drivers = find_drivers(sensor, spec, job.survey.ranked.tolist())
    colours = [charts.BLUE if driver.effect >= 0 else charts.ORANGE for driver in drivers]
    sizes = [driver.size for driver in drivers]
    running = tested.estimates.status[tested.estimates.status != "stopped"]
    write_page(
        "fit.html",
        path,
        simulated,
        alone,
        title=f"Soft sensor for {spec.target}"
        + "".join(f", {k} {v}" for k, v in spec.only.items()),
        job=job,
        tested=tested,
        ours=tested.figures,
        verdict=summary.verdict_sentence(tested),
        rival=summary.BASELINES[tested.rival],
        errors=summary.error_table({"Sensor": tested.figures} | summary.baseline_scores(tested)),
        suspect=summary.suspect_sentence(tested),
        over_time=history.over_time(tested) if len(tested.lab) else None,
        thinned=len(tested.lab) > charts.MOST_POINTS or tested.judged.sum() > charts.MOST_MARKERS,
        error_charts=history.error_charts(tested),
        driver_chart=charts.bars(
            [d.name for d in drivers], sizes, colours, f"Usual effect on {history.titled(tested)}"
        ),
        drivers=_driver_table(drivers, job),
        data=summary.data_facts(job),
        statuses=Counter(running.tolist()).most_common(),
        method=method_text(sensor, job),
        method_charts=method_charts(sensor, job),
        export=_export(tested),
    )


def _driver_table(drivers: list[Driver], job: Job) -> list[list[str]]:
    spec = job.spec
    rows = [["", "A usual rise", f"moves {spec.target} by", "For each unit", "Dead time"]]
    for tag, name, change, effect, _ in drivers:
        unit = spec.units.get(spec.source_of(name), "")
        timed = tag < len(spec.input_tags) and change and spec.ordered and not spec.has_events
        rows.append(
            [
                name,
                f"{number(change, 3)} {unit}" if change else "-",
                f"{'+' * (effect > 0)}{number(effect, 3)}",
                f"{'+' * (effect > 0)}{number(effect / change, 3)}" if change else "-",
                summary.dead_time(job, tag) if timed else "",
            ]
        )
    return rows if drivers else []


def _export(tested: Backtest) -> dict[str, str] | None:
    """The backtest's rows as CSV, or only those with a result if all would make the page heavy."""
    rows = tested.rows()
    for label, part in (
        ("rows", rows),
        ("rows that have a result", rows.filter(np.isfinite(tested.lab[tested.shown]))),
    ):
        if part.height <= _MOST_EXPORTED_ROWS:
            write_csv(part, buffer := io.BytesIO())
            if buffer.tell() <= _MOST_EXPORTED_BYTES:
                return {"label": label, "csv": buffer.getvalue().decode()}
    return None
