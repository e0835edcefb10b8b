"""The report on a furnace."""

import numpy as np
import polars as pl

from sublance.base.files import PathLike
from sublance.plants.config import PlantConfig
from sublance.plants.silicon import wording
from sublance.report import charts, history, summary
from sublance.report.page import write_page
from sublance.training.backtest import Backtest

_COLOURS = (charts.BLUE, charts.ORANGE, charts.GREEN)


def write_report(
    tests: list[Backtest],
    scores: wording.Scores,
    casts: pl.DataFrame,
    config: PlantConfig,
    path: PathLike,
    simulated: bool,
) -> None:
    over_time = history.over_time(tests[0]) if len(tests[0].lab) else None
    if over_time:
        limits = np.divide(config.settings["window"], config.one("silicon").factor)
        over_time["layout"]["shapes"] = [charts.rule("y", limit, charts.RED) for limit in limits]
    titles = {"call": "Rising, steady or falling", "window": "Leaving the window"}
    write_page(
        "silicon.html",
        path,
        simulated,
        title="Hot-metal silicon of the next casts",
        tested=tests[0],
        verdict=summary.verdict_sentence(tests[0]),
        forecast=wording.forecast_table(casts, config),
        scores=wording.score_table(scores, config),
        over_time=over_time,
        calibration={title: _reliability(scores, kind) for kind, title in titles.items()},
        data=summary.data_facts(tests[0].job),
    )


def _reliability(scores: wording.Scores, kind: str) -> charts.Figure:
    """How often things happened against the chance that they were given, for each cast ahead."""
    traces, axis_end = [], 10.0
    for name, found, colour in zip(wording.CASTS, scores, _COLOURS, strict=False):
        bins = found["calibration"][kind]["bins"]
        given = [100 * each["given"] for each in bins]
        seen = [100 * each["seen"] for each in bins]
        two_errors = np.array([2 * 100 * each["error"] for each in bins])
        bars = {"array": charts.values(two_errors), "thickness": 1}
        traces.append(charts.dots(given, seen, name, colour, "diamond", error_y=bars))
        axis_end = max([axis_end, *given, *seen])
    equal = charts.line([0, axis_end], [0, axis_end], "Equal", charts.GREY, "dot", showlegend=False)
    return charts.figure([equal, *traces], "Chance given (%)", "How often it happened (%)")
