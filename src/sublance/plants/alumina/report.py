"""The report on a pot line."""

from typing import TYPE_CHECKING, Any

import polars as pl

from sublance.base.files import PathLike
from sublance.base.languages import N_, _, reworded
from sublance.engine.pots.warning import LEAD_MINUTES
from sublance.models import NetworkModel
from sublance.plants.alumina import wording
from sublance.plants.alumina.config import DAILY_TITLES
from sublance.plants.alumina.findings import Findings
from sublance.plants.alumina.pot_charts import DAYS, pot_charts, seconds_between_points
from sublance.plants.alumina.ranking import AS_BAD
from sublance.report import charts
from sublance.report.charts import BLUE, GREY, ORANGE, Figure
from sublance.report.headline import ADVICE, Headline, headline, in_unit
from sublance.report.methods import training_curves
from sublance.report.page import write_page
from sublance.report.summary import data_facts, number, percent, verdict_sentence

if TYPE_CHECKING:
    from sublance.plants.alumina.daily import DailyModels

_MOST_ROWS = 2500
_POINTS = "% Al2O3"
_ON_SIMULATORS = {
    N_("RMSE of the estimate"): ("0.14-0.19", "0.14-0.28", "0.37-0.49"),
    N_("RMSE of the last analysis"): ("0.53-0.56", "0.46-0.63", "1.00-1.31"),
    N_("RMSE of the pot's mean"): ("0.42-0.45", "0.40-0.60", "0.91-1.17"),
    N_("The estimate's over the last analysis's"): ("0.26-0.35", "0.31-0.45", "0.35-0.41"),
    N_("True values inside the band"): ("95-98 %", "94-98 %", "89-95 %"),
    N_("Anode effects warned of"): ("79-97 %", "83-100 %", "23-49 %"),
    N_("The same by a slope alarm"): ("79-98 %", "57-85 %", "9-26 %"),
    N_("False alarms a pot and day"): ("0.12-0.32", "0.19-0.26", "1.9-2.9"),
    N_("The same of a slope alarm"): ("0.15-0.41", "0.31-0.41", "4.4-4.7"),
}


def write_report(line: Findings, path: PathLike, simulated: bool) -> None:
    figures = line.summary
    write_page(
        "alumina.html",
        path,
        simulated,
        title=_("Alumina in the pot line"),
        line_cards=_line_cards(line),
        pots=wording.pot_table(line),
        as_bad=AS_BAD,
        alarms=wording.alarms_now(line.pots),
        log=_log(line, figures),
        daily=_daily(line.models) if line.models else None,
        notes=reworded(line.notes),
    )


def line_headline(line: Findings) -> Headline:
    """That of the log's estimates, or else that of the daily model."""
    if line.tracked:
        return _log_headline(line.summary)
    if line.models:
        return headline(line.models.tested)
    return Headline("too-little-data", _("The pots are only ranked."), _line_cards(line))


def simulated_results() -> list[list[str]]:
    """The manual's table, from the slow tests. The page sets it apart from the plant's figures."""
    titles: list[str] = [
        _("Simulated"),
        _("Our simulator"),
        _("A second one"),
        _("The second, flat and noisy"),
    ]
    return [titles, *([_(title), *ranges] for title, ranges in _ON_SIMULATORS.items())]


def _line_cards(line: Findings) -> list[tuple[str, str]]:
    """The means over the pots."""
    means = line.pots.select(pl.col(pl.Float64).mean()).row(0, named=True)
    low, high = line.config.settings["window"]
    if line.tracked:
        in_window = _("of the time, the alumina was within {low:g}-{high:g} %", low=low, high=high)
    else:
        in_window = _("of the analyses were within {low:g}-{high:g} % alumina", low=low, high=high)
    cards: list[tuple[str, str]] = [(percent(means["in_window"], 1), in_window)]
    if "anode_effects_a_day" in means:
        cards.append((number(means["anode_effects_a_day"], 2), _("anode effects a pot and day")))
    if "current_efficiency" in means:
        cards.append(
            (
                percent(means["current_efficiency"], 1),
                _("current efficiency, from the metal tapped"),
            )
        )
    return cards


def _log(line: Findings, figures: dict[str, Any]) -> dict[str, Any] | None:
    if line.tracked is None:
        return None
    drawn = pot_charts(line.tracked, line.config.settings["window"])
    return {
        "headline": _log_headline(figures),
        "sentence": wording.estimate_sentence(figures["between_analyses"]),
        "tables": wording.practice_tables(figures, line.config.settings),
        "lead": LEAD_MINUTES,
        "charts": {pot: drawn[pot] for pot in line.pots["pot"] if pot in drawn},
        "days": DAYS,
        "minutes": f"{seconds_between_points(line.tracked) / 60:.2g}",
        "simulated": simulated_results(),
    }


def _log_headline(figures: dict[str, Any]) -> Headline:
    """The cards rest on the same analyses as the verdict."""
    found, cards = figures["between_analyses"], list[tuple[str, str]]()
    if found["n"]:
        rival = found["rival"]
        cards += [
            (
                in_unit(found["mae"], _POINTS),
                _("is the estimate's usual miss of the alumina in the bath"),
            ),
            (
                in_unit(found[f"mae_{rival}"], _POINTS),
                _("is that of plain practice: {rule}", rule=_(wording.RIVAL_TITLES[rival])),
            ),
        ]
    if effects := figures["warnings"]["anode_effects"]:
        cards += [
            (
                percent(figures["warnings"]["share_warned"]),
                _("of the anode effects ({count:,}) were warned of in time", count=effects),
            ),
            (
                percent(figures["slope_alarm"]["share_warned"]),
                _("of them would have set off a plain slope alarm in time"),
            ),
        ]
    return Headline(found["verdict"], _(ADVICE[found["verdict"]]), cards)


def _daily(models: "DailyModels") -> dict[str, Any]:
    network, tested = models.network.fitted.blend.members[0].model, models.tested
    assert isinstance(network, NetworkModel)
    return {
        "headline": headline(tested),
        "sentence": verdict_sentence(tested),
        "shape": f"{len(network.input_range_.centre)}-{network.hidden_}-1",
        "scaled_mse": network.validation_curve_[network.best_epoch_],
        "scores": wording.daily_table(models.scores),
        "parts": [
            _error_charts(
                models.part("validation"), _("Validation: estimates"), _("Validation: errors")
            ),
            _error_charts(models.part("test"), _("Test: estimates"), _("Test: errors")),
        ],
        "curves": training_curves(network),
        "data": data_facts(tested.job),
    }


def _error_charts(rows: pl.DataFrame, of_estimates: str, of_errors: str) -> dict[str, Figure]:
    """Two charts, under these titles."""
    every, x_title = 1 + rows.height // _MOST_ROWS, _("Analysis, by day and pot")
    if every > 1:
        x_title = _("{title} (one in {every} is drawn)", title=x_title, every=every)
    rows = rows.with_row_index(offset=1).gather_every(every)
    x, lab = rows["index"], rows["lab"]
    estimates, errors = [charts.dots(x, lab, _("Bath analysis"), GREY)], []
    for name, colour in (("network", ORANGE), ("default", BLUE)):
        estimates.append(charts.line(x, rows[name], _(DAILY_TITLES[name]), colour))
        errors.append(charts.dots(x, rows[name] - lab, _(DAILY_TITLES[name]), colour))
    return {
        of_estimates: charts.figure(estimates, x_title, _("Alumina in the bath (%)")),
        of_errors: charts.figure(errors, x_title, _("Estimate minus analysis (% Al2O3)")),
    }
