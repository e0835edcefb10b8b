"""The report on one sensor."""

import io
from collections import Counter

import numpy as np

from sublance.base.files import PathLike
from sublance.engine.sensor.machine import Sensor
from sublance.io.writing import write_csv
from sublance.report import charts, history, summary
from sublance.report.drivers import driver_chart, driver_table
from sublance.report.headline import headline
from sublance.report.methods import method_charts, method_text
from sublance.report.page import write_page
from sublance.training.backtest import Backtest

_MOST_EXPORTED_ROWS, _MOST_EXPORTED_BYTES = 25_000, 2_000_000


def write_report(
    sensor: Sensor, tested: Backtest, path: PathLike, simulated: bool = False, alone: bool = True
) -> None:
    job, spec = tested.job, tested.job.spec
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
        headline=headline(tested),
        groups_left_out=history.groups_left_out(tested),
        errors=summary.error_table({"Sensor": tested.figures} | summary.baseline_scores(tested)),
        suspect=summary.suspect_sentence(tested),
        over_time=history.over_time(tested) if len(tested.lab) else None,
        thinned=len(tested.lab) > charts.MOST_POINTS,
        error_charts=history.error_charts(tested),
        driver_chart=driver_chart(tested.drivers, job, history.titled(tested)),
        drivers=driver_table(tested.drivers, job),
        data=summary.data_facts(job),
        statuses=Counter(running.tolist()).most_common(),
        method=method_text(sensor, job),
        method_charts=method_charts(sensor, job),
        export=_export(tested),
    )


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
