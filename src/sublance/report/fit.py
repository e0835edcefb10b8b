"""The report on one sensor."""

import io
from typing import NamedTuple

import numpy as np

from sublance.base.files import PathLike
from sublance.base.languages import _, joined
from sublance.base.messages import status_counts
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
    units = [f"{column} {name}" for column, name in spec.only.items()]
    running = tested.estimates.status[tested.estimates.status != "stopped"]
    write_page(
        "fit.html",
        path,
        simulated,
        alone,
        title=_("Soft sensor for {target}", target=joined([spec.target, *units], ", ")),
        job=job,
        tested=tested,
        ours=tested.figures,
        verdict=summary.verdict_sentence(tested),
        headline=headline(tested),
        groups_left_out=history.groups_left_out(tested),
        errors=summary.backtest_table(tested),
        suspect=summary.suspect_sentence(tested),
        over_time=history.over_time(tested) if len(tested.lab) else None,
        thinned=len(tested.lab) > charts.MOST_POINTS,
        error_charts=history.error_charts(tested),
        errors_thinned=(tested.figures["n"] or 0) > charts.MOST_MARKERS,
        driver_chart=driver_chart(tested.drivers, job),
        drivers=driver_table(tested.drivers, job),
        data=summary.data_facts(job),
        statuses=status_counts(running.tolist()),
        method=method_text(sensor, job),
        method_charts=method_charts(sensor, job),
        export=_export(tested),
    )


class _Export(NamedTuple):
    csv: str
    is_whole: bool


def _export(tested: Backtest) -> _Export | None:
    """The backtest's rows as CSV, or only those with a result if all would make the page heavy."""
    rows = tested.rows()
    for part in (rows, rows.filter(np.isfinite(tested.lab[tested.shown]))):
        if part.height <= _MOST_EXPORTED_ROWS:
            write_csv(part, buffer := io.BytesIO())
            if buffer.tell() <= _MOST_EXPORTED_BYTES:
                return _Export(buffer.getvalue().decode(), part is rows)
    return None
