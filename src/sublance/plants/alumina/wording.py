"""A line's figures as tables and sentences."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

import polars as pl

from sublance.base.errors import listing
from sublance.engine.pots.climb import SLOPE_MINUTES
from sublance.plants.alumina.config import DAILY_TITLES
from sublance.plants.alumina.findings import Findings
from sublance.plants.alumina.ranking import FAULTY
from sublance.plants.alumina.scores import RIVALS
from sublance.report.summary import aligned, number, percent, verdict_sentence
from sublance.training.verdict import FEWEST_RESULTS

_WORST, _MOST_NAMED = 10, 30
_SILENT = timedelta(hours=1)
_TROUBLES = {
    "lean": "lean",
    "rich": "rich",
    "anode_effects_a_day": "anode effects",
    "current_efficiency": "efficiency",
    "instrument_faults": "instruments",
}


def pot_table(line: Findings) -> list[list[str]]:
    low, high = line.config.settings["window"]
    of = "Time" if line.found else "Analyses"
    columns: dict[str, tuple[str, Callable[[Any], str]]] = {
        "pot": ("Pot", str),
        "trouble": ("Chief trouble", _TROUBLES.__getitem__),
        "in_window": (f"{of} in {low:g}-{high:g} %", lambda share: percent(share, 1)),
        "lean": ("Lean", lambda share: percent(share, 1)),
        "rich": ("Rich", lambda share: percent(share, 1)),
        "anode_effects_a_day": ("Anode effects a day", "{:.2f}".format),
        "current_efficiency": ("Current efficiency", lambda share: percent(share, 1)),
        "instrument_faults": ("Instrument faults", lambda share: percent(share, 1)),
        "last_estimate": ("Latest Al2O3, %", "{:.2f}".format),
    }
    shown = {name: each for name, each in columns.items() if name in line.pots.columns}
    rows = [
        ["-" if pot[name] is None else text(pot[name]) for name, (_, text) in shown.items()]
        for pot in line.pots.to_dicts()
    ]
    return [[title for title, _ in shown.values()], *rows]


def alarms_now(pots: pl.DataFrame) -> list[str]:
    """A sentence for each alarm that is on where the log ends."""
    if "last_time" not in pots.columns:
        return []
    silent = pl.col("last_time") < pl.col("last_time").max() - _SILENT
    alarms = {
        "Pots near an anode effect where their log ends": pl.col("last_warning"),
        "Pots that are rich where their log ends": pl.col("last_rich"),
        "Pots with a faulty instrument where their log ends": pl.col("last_status").is_in(FAULTY),
        "Pots whose log ends over an hour before the others'": silent,
    }
    named = {words: pots.filter(is_on)["pot"].to_list() for words, is_on in alarms.items()}
    return [f"{words}: {listing(names, _MOST_NAMED)}." for words, names in named.items() if names]


def estimate_sentence(found: dict[str, Any]) -> str:
    if found["verdict"] == "too-little-data":
        return (
            f"The estimates are unchecked: {found['n']} analyses can be scored against them, and "
            f"it takes {FEWEST_RESULTS}."
        )
    rival, theirs = RIVALS[found["rival"]], found[f"mae_{found['rival']}"]
    verdict = "beats" if found["verdict"] == "better" else "is not shown to beat"
    return (
        f"The estimate {verdict} plain practice. On {found['n']:,} analyses it usually misses by "
        f"{found['mae']:.2f} points of alumina, and {rival} by {theirs:.2f}. "
        f"The 90 % band held {percent(found['coverage'])}."
    )


def practice_tables(summary: dict[str, Any], settings: dict[str, Any]) -> list[list[list[str]]]:
    """The estimate and the two alarms, each beside what a plant would do without them."""
    tables = [_warning_table(summary, settings["slope_alarm_mv"])]
    if summary["between_analyses"]["n"]:
        tables.insert(0, _error_table(summary["between_analyses"]))
    if summary["rich_alarm"]["samples"]["rich"] or summary["rich_alarm"]["alarm"]["others"]:
        tables.append(_rich_table(summary["rich_alarm"], settings["window"][1]))
    return tables


def _error_table(found: dict[str, Any]) -> list[list[str]]:
    endings = {"The estimate": ""} | {text.capitalize(): f"_{n}" for n, text in RIVALS.items()}
    rows = [
        [title, f"{found['mae' + ending]:.3f}", f"{found['rmse' + ending]:.3f}"]
        for title, ending in endings.items()
    ]
    return [[f"Error on {found['n']:,} analyses, in points", "Mean", "RMSE"], *rows]


def _warning_table(summary: dict[str, Any], millivolts: float) -> list[list[str]]:
    alarms = {
        "The warning": summary["warnings"],
        f"A slope alarm, {millivolts:g} mV in {SLOPE_MINUTES} minutes": summary["slope_alarm"],
    }
    rows = [
        [
            title,
            _count_of(found["warned"], found["anode_effects"]),
            "-" if (lead := found["median_lead_minutes"]) is None else f"{lead:.0f}",
            "-" if (rate := found["false_alarms_a_pot_day"]) is None else f"{rate:.2f}",
        ]
        for title, found in alarms.items()
    ]
    effects = f"Anode effects: {summary['warnings']['anode_effects']:,}"
    return [[effects, "Warned of", "Minutes ahead", "False alarms a pot and day"], *rows]


def _rich_table(found: dict[str, Any], richest: float) -> list[list[str]]:
    signs = {
        "alarm": "The rich alarm",
        "estimate": "A rich estimate",
        "last_analysis": "A rich last analysis",
    }
    rows = [
        [title, *(_count_of(found[name][kind], whole) for kind, whole in found["samples"].items())]
        for name, title in signs.items()
    ]
    rich, others = found["samples"].values()
    titles = [f"Samples over {richest:g} %: {rich:,}", "On at those", f"On at the other {others:,}"]
    return [titles, *rows]


def _count_of(count: int, whole: int) -> str:
    return f"{count:,} ({percent(count / whole)})" if whole else "-"


def daily_table(scores: dict[str, Any]) -> list[list[str]]:
    def cells(found: dict[str, Any]) -> list[str]:
        rmse = found["rmse"]
        return [number(rmse and rmse**2, 3), number(rmse, 3)]

    titles = [f"{part.capitalize()} {measure}" for part in scores for measure in ("MSE", "RMSE")]
    rows = [
        [title, *(cell for part in scores.values() for cell in cells(part[name]))]
        for name, title in DAILY_TITLES.items()
    ]
    return [["Daily reports", *titles], *rows]


def summary_text(line: Findings) -> str:
    summary, table = line.summary, pot_table(line)
    lines = [f"Pots, worst first ({min(_WORST, len(line.pots))} of {len(line.pots):,}):"]
    lines += aligned(table[: _WORST + 1])
    if line.found:
        lines += ["", estimate_sentence(summary["between_analyses"])]
        for each in practice_tables(summary, line.config.settings):
            lines += ["", *aligned(each)]
        if alarms := alarms_now(line.pots):
            lines += ["", *alarms]
    if line.models:
        lines += ["", *aligned(daily_table(summary["daily"]))]
        lines.append(f"Default, over both parts: {verdict_sentence(line.models.default.tested)}")
    return "\n".join([*lines, *(["", *line.notes] if line.notes else [])])
