"""The report on a furnace."""

import numpy as np
import polars as pl

from sublance.base.files import PathLike
from sublance.plants.config import PlantConfig
from sublance.plants.silicon import wording
from sublance.report import charts, history, summary
from sublance.report.page import write_page
from sublance.report.reliability import reliability
from sublance.training.backtest import Backtest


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
        _add_window(over_time, config)
    titles = {"call": "Rising, steady or falling", "window": "Leaving the window"}
    write_page(
        "silicon.html",
        path,
        simulated,
        title="Hot-metal silicon of the next casts",
        tested=tests[0],
        verdict=summary.verdict_sentence(tests[0]),
        forecast=wording.forecast_table(casts, config),
        cautions=wording.cautions(casts),
        scores=wording.score_table(scores, config),
        over_time=over_time,
        calibration={title: _reliability(scores, kind) for kind, title in titles.items()},
        data=summary.data_facts(tests[0].job),
    )


def _add_window(figure: charts.Figure, config: PlantConfig) -> None:
    silicon, layout = config.one("silicon"), figure["layout"]
    limits = np.divide(config.settings["window"], silicon.factor)
    layout["shapes"] = [charts.rule("y", limit, charts.RED) for limit in limits]
    layout["shapes"][0] |= {"name": "Window", "showlegend": True}
    layout["yaxis"]["title"]["text"] = f"Silicon ({silicon.unit})"
    if layout["xaxis"]["title"]["text"] == "row":
        layout["xaxis"]["title"]["text"] = "Cast, by its row in the file"


def _reliability(scores: wording.Scores, kind: str) -> charts.Figure:
    """How often things happened against the chance that they were given, for each cast ahead."""
    bins = [found["calibration"][kind]["bins"] for found in scores]
    return reliability(dict(zip(wording.CASTS, bins, strict=False)))
