"""The report on a furnace."""

import numpy as np
import polars as pl

from sublance.base.arrays import Floats
from sublance.base.files import PathLike
from sublance.base.languages import _
from sublance.plants.config import PlantConfig
from sublance.plants.silicon import wording
from sublance.plants.silicon.scores import is_hit
from sublance.report import charts, history, summary
from sublance.report.headline import Headline, headline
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
    next_cast = tests[0]
    write_page(
        "silicon.html",
        path,
        simulated,
        title=_("Hot-metal silicon of the next casts"),
        tested=next_cast,
        headline=furnace_headline(next_cast, config),
        verdict=summary.verdict_sentence(next_cast),
        suspect=summary.suspect_sentence(next_cast),
        forecast=wording.forecast_table(casts, config),
        remarks=wording.remarks(casts),
        scores=wording.score_table(scores, config),
        over_time=_over_time(next_cast, config) if len(next_cast.lab) else None,
        is_thinned=len(next_cast.lab) > charts.MOST_POINTS,
        calibration=_reliability(scores),
        data=summary.data_facts(next_cast.job),
    )


def furnace_headline(tested: Backtest, config: PlantConfig) -> Headline:
    """That of an ordinary sensor, with the hit rate, by which a furnace judges its forecasts."""
    ordinary = headline(tested)
    if not ordinary.cards:
        return ordinary

    def hit_rate(estimates: Floats) -> str:
        """On the results that the verdict rests on, so that a mistyped one sways no card."""
        errors = config.one("silicon").factor * tested.errors(estimates)
        return summary.percent(float(is_hit(errors, config).mean()))

    meaning = _(
        "of casts were hit within {points:g} % Si, against {share} by repeating the last cast",
        points=config.settings["hit"],
        share=hit_rate(tested.baselines["last_lab"]),
    )
    usual_miss, that_of_practice, _large_miss, in_band = ordinary.cards
    hits = hit_rate(tested.estimates.estimate), meaning
    return ordinary._replace(cards=[usual_miss, that_of_practice, hits, in_band])


def _over_time(tested: Backtest, config: PlantConfig) -> charts.Figure:
    figure, silicon = history.over_time(tested), config.one("silicon")
    layout, limits = figure["layout"], np.divide(config.settings["window"], silicon.factor)
    layout["shapes"] = [
        charts.rule("y", limits[0], charts.RED, _("The furnace's window")),
        charts.rule("y", limits[1], charts.RED),
    ]
    # The window is in view even if no cast came near it.
    low, high = layout["yaxis"]["range"]
    margin = 0.04 * np.ptp(limits)
    layout["yaxis"]["range"] = [min(low, limits[0] - margin), max(high, limits[1] + margin)]
    is_per_cent = silicon.unit == "%"
    layout["yaxis"]["title"]["text"] = _("Silicon (%)") if is_per_cent else _("Silicon (fraction)")
    if not (tested.job.spec.time or tested.job.spec.key):
        layout["xaxis"]["title"]["text"] = _("Cast, by its row in the file")
    return figure


def _reliability(scores: wording.Scores) -> dict[str, charts.Figure]:
    """How often things happened against the chance that they were given, for each cast ahead."""
    titles = {"call": _("Rising, steady or falling"), "window": _("Leaving the window")}
    figures: dict[str, charts.Figure] = {}
    for kind, title in titles.items():
        bins = [found["calibration"][kind]["bins"] for found in scores]
        if any(bins):
            figures[title] = reliability(dict(zip(wording.cast_names(), bins, strict=False)))
    return figures
