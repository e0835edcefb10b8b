"""The report on a shop's yields and sensors."""

from typing import Any

import numpy as np

from sublance.base.files import PathLike
from sublance.base.languages import _, joined
from sublance.plants.alloy.elements import spelled
from sublance.plants.alloy.folder import DEFAULT_MODEL
from sublance.plants.alloy.heats import Heats
from sublance.plants.alloy.reports.figures import INK, bars_by_kind
from sublance.plants.alloy.sensors import BALANCE, MEAN, METHODS, ElementFit
from sublance.plants.alloy.wording import fit as wording
from sublance.plants.alloy.wording.common import Summary
from sublance.report import charts
from sublance.report.charts import BLUE, GREY, MOST_MARKERS, ORANGE, RED, Figure
from sublance.report.headline import ADVICE, Headline, in_unit
from sublance.report.page import write_page
from sublance.report.summary import percent

_DEFAULT = METHODS[DEFAULT_MODEL].title


def write_fit(
    heats: Heats, element_fits: list[ElementFit], summary: Summary, path: PathLike, simulated: bool
) -> None:
    write_page(
        "alloy.html",
        path,
        simulated,
        title=_("Ladle alloying: yields and final chemistry"),
        heats=heats,
        sections=[
            _section(heats, each, summary["elements"][each.element]) for each in element_fits
        ],
        most_drawn=MOST_MARKERS,
        test_note=_(wording.TEST_NOTE),
        fitted=wording.advice_yield_table(summary),
        by_alloy=wording.advice_yield_sentences(summary),
        remarks=[*summary["slips"], *summary["notes"]],
    )


def _section(heats: Heats, fitted: ElementFit, found: Summary) -> dict[str, Any]:
    element = fitted.element
    return {
        "name": spelled(element),
        "headline": element_headline(element, found),
        "of_default": _default_sentence(element, found),
        "of_all": wording.verdict_sentence(element, found),
        "scores": wording.score_table(found),
        "over_time": _over_time(heats, fitted),
        "is_cut": found["heats"] > MOST_MARKERS,
        "sentences": wording.driver_sentences(element, found),
        "yields": _yields(fitted),
        "figures": {
            _("What the yield moves with"): _drivers(found),
            _("The dose and the result"): _dose_response(heats, fitted),
        },
        "inputs": {
            joined([element, _(METHODS[model].title)], ": "): sensor.tested.job.spec.inputs
            for model, sensor in fitted.sensors.items()
        },
    }


def _default_sentence(element: str, found: Summary) -> str:
    """The report's verdict is on the default sensor, since that is the one which is served."""
    score = found["scores"][_DEFAULT]
    gaps = {"element": spelled(element), "heats": found["test_heats"]}
    if score["verdict"] == "too-little-data":
        return wording.verdict_sentence(element, found)
    if score["verdict"] == "no-better":
        return _(
            "On the latest {heats:,} heats, the sensor of final {element} is not shown to beat "
            "the grade's mean.",
            **gaps,
        )
    return _(
        "On the latest {heats:,} heats, the sensor of final {element} beats the grade's mean: its "
        "error is {gain} lower.",
        gain=percent(score["gain_over_mean"]["value"]),
        **gaps,
    )


def element_headline(element: str, found: Summary) -> Headline:
    verdict = found["scores"][_DEFAULT]["verdict"]
    if not found["test_heats"]:
        return Headline(verdict, _(ADVICE[verdict]), [])
    meanings = {
        _DEFAULT: _("is the sensor's usual miss of final {element}", element=element),
        MEAN: _("is the usual miss of the grade's mean"),
        BALANCE: _("is the usual miss of a mass balance at a fixed yield"),
    }
    cards: list[tuple[str, str]] = [
        (in_unit(found["scores"][title]["final_mae"], "%"), meaning)
        for title, meaning in meanings.items()
    ]
    return Headline(verdict, _(ADVICE[verdict]), cards)


def _final_axis(element: str) -> str:
    return _("Final {element} (%)", element=element)


def _over_time(heats: Heats, fitted: ElementFit) -> Figure:
    rows = np.flatnonzero(fitted.scored)[-MOST_MARKERS:]
    x = np.arange(1, len(rows) + 1)
    traces = [
        charts.line(x, fitted.estimates[title][rows], _(title), colour)
        for title, colour in {BALANCE: ORANGE, MEAN: GREY, _DEFAULT: BLUE}.items()
    ]
    names = charts.values([heats.names[row] for row in rows])
    lab = charts.dots(x, heats.final[fitted.element][rows], _("Lab result"), INK, text=names)
    return charts.figure([*traces, lab], _("Test heat, oldest first"), _final_axis(fitted.element))


def _yields(fitted: ElementFit) -> Figure:
    yields = fitted.yields
    rows = np.flatnonzero(np.isfinite(yields.values))[-MOST_MARKERS:]
    is_impossible = yields.is_impossible[rows]
    is_doubtful = yields.is_doubtful[rows] & ~is_impossible
    kinds = [
        (_("Sound yield"), rows[~is_doubtful & ~is_impossible], BLUE),
        (_("Doubtful yield"), rows[is_doubtful], ORANGE),
        (_("Impossible yield"), rows[is_impossible], RED),
    ]
    traces = [charts.dots(own + 1, yields.values[own], name, colour) for name, own, colour in kinds]
    traces.append(charts.line(rows[[0, -1]] + 1, [1, 1], _("All of it stays"), GREY, "dot"))
    return charts.figure(traces, _("Heat, oldest first"), _("Yield (kg per kg added)"))


def _drivers(found: Summary) -> Figure:
    in_formula, other = (_("In the yield's formula"), GREY), (_("Not in the formula"), BLUE)
    bars = [
        (each["name"], each["r"], in_formula if each["in_formula"] else other)
        for each in found["drivers"]
    ]
    return bars_by_kind(bars, _("Correlation, r (from -1 to 1)"))


def _dose_response(heats: Heats, fitted: ElementFit) -> Figure:
    """In the commonest grade, since between grades dose and result do rise together."""
    element, known = fitted.element, np.isfinite(fitted.yields.usable)
    grades, counts = np.unique(heats.grades[known], return_counts=True)
    grade = grades[counts.argmax()]
    rows = np.flatnonzero(known & (heats.grades == grade))[-MOST_MARKERS:]
    dose, final = (100 * heats.added_kg(element) / heats.final_kg)[rows], heats.final[element][rows]
    ends = np.quantile(dose, [0.02, 0.98])
    balance = final.mean() + fitted.summary["median_yield"] * (ends - dose.mean())
    name = _("Heats of {grade}", grade=grade) if grade else _("Heats")
    traces = [
        charts.dots(dose, final, name, BLUE),
        charts.line(ends, balance, _("Mass balance"), ORANGE),
    ]
    x_title = _("{element} added (% of the steel)", element=element)
    return charts.figure(traces, x_title, _final_axis(element))
