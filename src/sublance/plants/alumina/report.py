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
ON_SIMULATORS = [["Simulated"]]
"""As in the manual, and as `benchmarks/pot_accuracy.py` prints it."""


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
