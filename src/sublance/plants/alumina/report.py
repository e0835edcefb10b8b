"""The report on a pot line."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from sublance.base.files import PathLike
from sublance.models import NetworkModel
from sublance.plants.alumina import scores, wording
from sublance.plants.alumina.config import DAILY_TITLES
from sublance.plants.alumina.findings import Findings
from sublance.plants.alumina.tracking import Estimated
from sublance.report import charts, summary
from sublance.report.charts import BLUE, GREEN, GREY, ORANGE, RED, Figure
from sublance.report.methods import training_curves
from sublance.report.page import write_page

if TYPE_CHECKING:
    from sublance.plants.alumina.daily import DailyModels

_POTS_DRAWN, _DAYS_DRAWN, _MOST_ROWS = 4, 3, 2500
_ALUMINA = "Al2O3 (%)"


def write_report(line: Findings, path: PathLike, simulated: bool) -> None:
    figures, window = line.summary, line.config.settings["window"]
    log = None
    if found := line.found:
        worst = line.pots.drop_nulls("last_time")["pot"][:_POTS_DRAWN]
        log = {
            "estimates": wording.estimate_sentence(figures["between_analyses"]),
            "warnings": wording.warning_sentence(figures["warnings"]),
            "lead": scores.LEAD_MINUTES,
            "pots": {pot: _pot_chart(found, pot, window) for pot in worst},
            "days": _DAYS_DRAWN,
        }
    averaged = [
        n for n in ("in_window", "anode_effects_a_day", "current_efficiency") if n in line.pots
    ]
    write_page(
        "alumina.html",
        path,
        simulated,
        title="Alumina in the pot line",
        window=window,
        means=line.pots.select(averaged).mean().to_dicts()[0],
        pots=wording.pot_table(line),
        lean_now=wording.lean_now(line.pots),
        log=log,
        daily=line.models and _daily(line.models),
        notes=line.notes,
    )


def _pot_chart(found: Estimated, pot: str, window: Sequence[float]) -> Figure:
    own = found.rows.filter(pl.col("pot") == pot)
    own = own.filter(pl.col("seconds") > pl.col("seconds").max() - _DAYS_DRAWN * 86400)
    analyses = found.analyses.filter(pl.col("pot") == pot, pl.col("seconds") >= own["seconds"][0])
    rows = own[charts.thinned(own["estimate"].to_numpy(), _MOST_ROWS)]
    estimate, low, high = (rows[name].to_numpy() for name in ("estimate", "low", "high"))
    warned, effects = rows.filter("warning"), own.filter("onset")
    traces = [
        *charts.band(rows["time"], low, high),
        charts.line(rows["time"], np.where(rows["gap"], np.nan, estimate), "Estimate", BLUE),
        charts.line(rows["time"], rows["last_analysis"], "Last analysis known", GREY, "dash"),
        charts.dots(warned["time"], warned["estimate"], "Warning", ORANGE),
        charts.dots(effects["time"], effects["estimate"], "Anode effect", RED, "x"),
        charts.dots(analyses["time"], analyses["alumina"], "Analysis", GREEN, "diamond"),
    ]
    limits = [charts.rule("y", limit, RED) for limit in window]
    return charts.figure(traces, "", _ALUMINA, height=300, shapes=limits)


def _daily(models: "DailyModels") -> dict[str, Any]:
    network, tested = models.network.fitted.blend.members[0].model, models.default.tested
    assert isinstance(network, NetworkModel)
    return {
        "shape": f"{len(network.input_range_.centre)}-{network.hidden_}-1",
        "scaled_mse": network.validation_curve_[network.best_epoch_],
        "scores": wording.daily_table(models.scores),
        "tested": tested,
        "verdict": summary.verdict_sentence(tested),
        "parts": [_error_charts(models.part(part), part) for part in models.scores],
        "curves": training_curves(network),
        "data": summary.data_facts(tested.job),
    }


def _error_charts(rows: pl.DataFrame, part: str) -> dict[str, Figure]:
    rows = rows.with_row_index(offset=1).gather_every(1 + rows.height // _MOST_ROWS)
    colours = {"network": ORANGE, "default": BLUE}
    x, lab, order = rows["index"], rows["lab"], "Analysis, by day and pot"
    values = [charts.line(x, rows[n], DAILY_TITLES[n], colour) for n, colour in colours.items()]
    errors = [charts.dots(x, rows[n] - lab, DAILY_TITLES[n], c) for n, c in colours.items()]
    return {
        f"{part.capitalize()}: estimates": charts.figure(
            [charts.dots(x, lab, "Analysis", GREY), *values], order, _ALUMINA
        ),
        f"{part.capitalize()}: errors": charts.figure(errors, order, "Estimate minus analysis"),
    }
