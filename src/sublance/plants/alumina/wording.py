"""A line's figures as tables and sentences."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

import polars as pl

from sublance.base.errors import listing
from sublance.base.languages import N_, _, joined, ngettext, reworded
from sublance.engine.pots.climb import SLOPE_MINUTES
from sublance.plants.alumina.config import DAILY_TITLES
from sublance.plants.alumina.findings import Findings
from sublance.plants.alumina.ranking import FAULTY
from sublance.report.summary import aligned, number, percent, thousands, verdict_sentence
from sublance.training.verdict import FEWEST_RESULTS

RIVAL_TITLES = {"last_analysis": N_("The last analysis"), "pot_mean": N_("The pot's mean")}
_WORST, _MOST_NAMED = 10, 30
_SILENT = timedelta(hours=1)
_TROUBLES = {
    "lean": N_("lean bath"),
    "rich": N_("rich bath"),
    "anode_effects_a_day": N_("anode effects"),
    "current_efficiency": N_("low efficiency"),
    "instrument_faults": N_("faulty instruments"),
}


def pot_table(line: Findings) -> list[list[str]]:
    low, high = line.config.settings["window"]
    if line.found:
        in_window = _("Time in {low:g}-{high:g} %", low=low, high=high)
    else:
        in_window = _("Analyses in {low:g}-{high:g} %", low=low, high=high)
    columns: dict[str, tuple[str, Callable[[Any], str]]] = {
        "pot": (_("Pot"), str),
        "trouble": (_("Chief trouble"), lambda name: _(_TROUBLES[name])),
        "in_window": (in_window, _share),
        "lean": (_("Lean"), _share),
        "rich": (_("Rich"), _share),
        "anode_effects_a_day": (_("Anode effects a day"), "{:.2f}".format),
        "current_efficiency": (_("Current efficiency"), _share),
        "instrument_faults": (_("Instrument faults"), _share),
        "last_estimate": (_("Latest Al2O3 (%)"), "{:.2f}".format),
    }
    titles = {name: columns[name][0] for name in columns if name in line.pots.columns}
    rows = [
        ["-" if pot[name] is None else columns[name][1](pot[name]) for name in titles]
        for pot in line.pots.to_dicts()
    ]
    return [[*titles.values()], *rows]


def _share(share: float) -> str:
    return percent(share, 1)


def alarms_now(pots: pl.DataFrame) -> list[str]:
    """A sentence for each alarm that is on where the log ends."""
    if "last_time" not in pots.columns:
        return []
    faulty = pl.col("last_status").is_in(FAULTY)
    silent = pl.col("last_time") < pl.col("last_time").max() - _SILENT
    alarms = {
        N_("Pots near an anode effect where their log ends: {pots}."): pl.col("last_warning"),
        N_("Pots that are rich where their log ends: {pots}."): pl.col("last_rich"),
        N_("Pots with a faulty instrument where their log ends: {pots}."): faulty,
        N_("Pots whose log ends over an hour before the others': {pots}."): silent,
    }
    return [
        _(sentence, pots=listing(names, _MOST_NAMED))
        for sentence, is_on in alarms.items()
        if (names := pots.filter(is_on)["pot"].to_list())
    ]


def estimate_sentence(found: dict[str, Any]) -> str:
    """`found` is the summary's `between_analyses`."""
    if found["verdict"] == "too-little-data":
        return _(
            "The estimates are unchecked: it takes {fewest} analyses that can be scored against "
            "them, and there are only {count}.",
            fewest=FEWEST_RESULTS,
            count=found["n"],
        )
    if found["verdict"] == "better":
        verdict = _("The estimate beats plain practice.")
    else:
        verdict = _("The estimate is not shown to beat plain practice.")
    ours = ngettext(
        "On {count:,} analysis it usually misses by {miss:.2f} points of alumina.",
        "On {count:,} analyses it usually misses by {miss:.2f} points of alumina.",
        found["n"],
        miss=found["mae"],
    )
    rival = found["rival"]
    theirs = _(
        "{rival} usually misses by {miss:.2f}.",
        rival=_(RIVAL_TITLES[rival]),
        miss=found[f"mae_{rival}"],
    )
    band = _("The 90 % band held {share} of the analyses.", share=percent(found["coverage"]))
    return joined([verdict, ours, theirs, band])


def practice_tables(summary: dict[str, Any], settings: dict[str, Any]) -> list[list[list[str]]]:
    """The estimate and the two alarms, each beside what a plant would do without them."""
    tables = [_warning_table(summary, settings["slope_alarm_mv"])]
    if summary["between_analyses"]["n"]:
        tables.insert(0, _error_table(summary["between_analyses"]))
    if summary["rich_alarm"]["samples"]["rich"] or summary["rich_alarm"]["alarm"]["others"]:
        tables.append(_rich_table(summary["rich_alarm"], settings["window"][1]))
    return tables


def _error_table(found: dict[str, Any]) -> list[list[str]]:
    heading = ngettext(
        "Error on {count:,} analysis, in points",
        "Error on {count:,} analyses, in points",
        found["n"],
    )
    rows: list[list[str]] = [
        [heading, _("Usual miss"), _("RMSE")],
        [_("The estimate"), f"{found['mae']:.3f}", f"{found['rmse']:.3f}"],
    ]
    for name, title in RIVAL_TITLES.items():
        rows.append([_(title), *(f"{found[f'{error}_{name}']:.3f}" for error in ("mae", "rmse"))])
    return rows


def _warning_table(summary: dict[str, Any], millivolts: float) -> list[list[str]]:
    slope_alarm = _(
        "A slope alarm, {millivolts:g} mV in {minutes} minutes",
        millivolts=millivolts,
        minutes=SLOPE_MINUTES,
    )
    alarms = {_("The warning"): summary["warnings"], slope_alarm: summary["slope_alarm"]}
    rows = [
        [
            title,
            _count_of(found["warned"], found["anode_effects"]),
            "-" if (lead := found["median_lead_minutes"]) is None else f"{lead:.0f}",
            "-" if (rate := found["false_alarms_a_pot_day"]) is None else f"{rate:.2f}",
        ]
        for title, found in alarms.items()
    ]
    effects = _("Anode effects: {count:,}", count=summary["warnings"]["anode_effects"])
    return [[effects, _("Warned of"), _("Minutes ahead"), _("False alarms a pot and day")], *rows]


def _rich_table(found: dict[str, Any], richest: float) -> list[list[str]]:
    signs = {
        "alarm": _("The rich alarm"),
        "estimate": _("A rich estimate"),
        "last_analysis": _("A rich last analysis"),
    }
    rows = [
        [title, *(_count_of(found[name][kind], whole) for kind, whole in found["samples"].items())]
        for name, title in signs.items()
    ]
    rich, others = found["samples"].values()
    titles: list[str] = [
        _("Samples over {limit:g} %: {count:,}", limit=richest, count=rich),
        _("On at those"),
        _("On at the others ({count:,})", count=others),
    ]
    return [titles, *rows]


def _count_of(count: int, whole: int) -> str:
    return f"{thousands(count)} ({percent(count / whole)})" if whole else "-"


def daily_table(scores: dict[str, Any]) -> list[list[str]]:
    rows: list[list[str]] = [
        [
            _("Daily reports"),
            _("Validation MSE"),
            _("Validation RMSE"),
            _("Test MSE"),
            _("Test RMSE"),
        ]
    ]
    for name, title in DAILY_TITLES.items():
        rows.append([_(title)])
        for part in ("validation", "test"):
            rmse = scores[part][name]["rmse"]
            rows[-1] += [number(None if rmse is None else rmse**2, 3), number(rmse, 3)]
    return rows


def summary_text(line: Findings) -> str:
    summary, count = line.summary, len(line.pots)
    lines: list[str] = [
        _("Pots, worst first ({shown} of {count:,}):", shown=min(_WORST, count), count=count)
    ]
    lines += aligned(pot_table(line)[: _WORST + 1])
    if line.found:
        lines += ["", estimate_sentence(summary["between_analyses"])]
        for each in practice_tables(summary, line.config.settings):
            lines += ["", *aligned(each)]
        if alarms := alarms_now(line.pots):
            lines += ["", *alarms]
    if line.models:
        verdict = verdict_sentence(line.models.tested)
        lines += ["", *aligned(daily_table(summary["daily"]))]
        lines.append(_("The default sensor, over both parts: {verdict}", verdict=verdict))
    if line.notes:
        lines += ["", *reworded(line.notes)]
    return "\n".join(lines)
