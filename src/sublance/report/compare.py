"""The report on several methods."""

import numpy as np

from sublance.base.files import PathLike
from sublance.base.languages import _
from sublance.engine.sensor.machine import Sensor
from sublance.report import charts, history, ranking, summary
from sublance.report.charts import Figure
from sublance.report.headline import headline
from sublance.report.methods import method_charts, method_text
from sublance.report.page import write_page
from sublance.training.backtest import Backtest
from sublance.training.job import Job
from sublance.training.ranking import Entry


def write_comparison(
    job: Job,
    fitted: dict[str, tuple[Sensor, Backtest]],
    entries: list[Entry],
    path: PathLike,
    simulated: bool,
) -> None:
    ranked = {entry.name: fitted[entry.name] for entry in entries if entry.name in fitted}
    tests = {name: tested for name, (_sensor, tested) in ranked.items()}
    best, tested = next(iter(tests.items()))
    write_page(
        "compare.html",
        path,
        simulated,
        title=_("Methods compared for {target}", target=job.spec.target),
        best=best,
        headline=headline(tested),
        conclusion=ranking.conclusion(entries),
        caution=ranking.caution(),
        ranking=ranking.ranking_table(entries),
        gains=_gains(entries),
        over_time=history.side_by_side(tests),
        group_shown=history.longest_group(tested),
        thinned=(tested.figures["n"] or 0) > charts.MOST_MARKERS,
        methods={
            name: (method_text(sensor, tested.job), method_charts(sensor, tested.job))
            for name, (sensor, tested) in ranked.items()
        },
        data=summary.data_facts(job),
    )


def _gains(entries: list[Entry]) -> Figure | None:
    gains = {
        e.name: e.over_baseline for e in entries if e.over_baseline and e.verdict != "baseline"
    }
    if not gains:
        return None
    value, low, high = 100 * np.array(list(gains.values())).T
    spread = {"array": charts.values(high - value), "arrayminus": charts.values(value - low)}
    trace = charts.dots(
        value, list(gains), _("Gain in RMSE"), charts.BLUE, "diamond", error_x=spread
    )
    return charts.figure(
        [trace],
        _("RMSE below the stronger baseline's (%), with its 95 % interval"),
        "",
        height=90 + 30 * len(gains),
        xaxis={"rangemode": "tozero"},
        yaxis=charts.NAMES_AXIS,
    )
