"""The report on a pot line."""

from typing import TYPE_CHECKING, Any

import polars as pl

from sublance.base.files import PathLike
from sublance.engine.pots.warning import LEAD_MINUTES
from sublance.models import NetworkModel
from sublance.plants.alumina import wording
from sublance.plants.alumina.config import DAILY_TITLES
from sublance.plants.alumina.findings import Findings
from sublance.plants.alumina.pot_charts import ALUMINA, DAYS, pot_charts
from sublance.plants.alumina.ranking import AS_BAD
from sublance.report import charts, summary
from sublance.report.charts import BLUE, GREY, ORANGE, Figure
from sublance.report.methods import training_curves
from sublance.report.page import write_page

if TYPE_CHECKING:
    from sublance.plants.alumina.daily import DailyModels

_MOST_ROWS = 2500
ON_SIMULATORS = [
    ["Simulated", "Our simulator", "A second one", "The second, flat and noisy"],
    ["RMSE of the estimate", "0.14-0.19", "0.14-0.28", "0.37-0.49"],
    ["RMSE of the last analysis", "0.53-0.56", "0.46-0.63", "1.00-1.31"],
    ["RMSE of the pot's mean", "0.42-0.45", "0.40-0.60", "0.91-1.17"],
    ["The estimate's over the last analysis's", "0.26-0.35", "0.31-0.45", "0.35-0.41"],
    ["True values inside the band", "95-98 %", "94-98 %", "89-95 %"],
    ["Anode effects warned of", "79-97 %", "83-100 %", "23-49 %"],
    ["The same by a slope alarm", "79-98 %", "57-85 %", "9-26 %"],
    ["False alarms a pot and day", "0.12-0.32", "0.19-0.26", "1.9-2.9"],
    ["The same of a slope alarm", "0.15-0.41", "0.31-0.41", "4.4-4.7"],
]
"""The manual's table, from the slow tests. The page sets it apart from the plant's own figures."""


def write_report(line: Findings, path: PathLike, simulated: bool) -> None:
    figures, window = line.summary, line.config.settings["window"]
    log = None
    if found := line.found:
        drawn = pot_charts(found, window)
        log = {
            "verdict": figures["between_analyses"]["verdict"],
            "estimates": wording.estimate_sentence(figures["between_analyses"]),
            "tables": wording.practice_tables(figures, line.config.settings),
            "lead": LEAD_MINUTES,
            "pots": [(pot, drawn[pot]) for pot in line.pots["pot"] if pot in drawn],
            "days": DAYS,
            "simulated": ON_SIMULATORS,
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
        as_bad=AS_BAD,
        alarms=wording.alarms_now(line.pots),
        log=log,
        daily=line.models and _daily(line.models),
        notes=line.notes,
    )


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
            [charts.dots(x, lab, "Analysis", GREY), *values], order, ALUMINA
        ),
        f"{part.capitalize()}: errors": charts.figure(
            errors, order, "Estimate minus analysis (points)"
        ),
    }
