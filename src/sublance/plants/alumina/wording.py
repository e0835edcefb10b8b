"""A line's figures as tables and sentences."""

from collections.abc import Callable
from typing import Any

import polars as pl

from sublance.base.errors import listing
from sublance.plants.alumina.config import DAILY_TITLES
from sublance.plants.alumina.findings import Findings
from sublance.plants.alumina.scores import LEAD_MINUTES
from sublance.report.summary import aligned, number, percent, verdict_sentence
from sublance.training.verdict import FEWEST_RESULTS

_WORST = 10


def pot_table(line: Findings) -> list[list[str]]:
    low, high = line.config.settings["window"]
    of = "Time" if line.found else "Analyses"
    columns: dict[str, tuple[str, Callable[[Any], str]]] = {
        "pot": ("Pot", str),
        "in_window": (f"{of} in {low:g}-{high:g} %", lambda share: percent(share, 1)),
        "lean": ("Lean", lambda share: percent(share, 1)),
        "rich": ("Rich", lambda share: percent(share, 1)),
        "anode_effects_a_day": ("Anode effects a day", "{:.2f}".format),
        "current_efficiency": ("Current efficiency", lambda share: percent(share, 1)),
        "last_estimate": ("Latest Al2O3, %", "{:.2f}".format),
    }
    shown = {name: each for name, each in columns.items() if name in line.pots.columns}
    rows = [
        ["-" if pot[name] is None else text(pot[name]) for name, (_, text) in shown.items()]
        for pot in line.pots.to_dicts()
    ]
    return [[title for title, _ in shown.values()], *rows]


def lean_now(pots: pl.DataFrame) -> list[str]:
    """A sentence, if any pot's log ends on a warning."""
    if "last_warning" not in pots.columns or not pots["last_warning"].any():
        return []
    lean = pots.filter("last_warning")["pot"].to_list()
    return [f"Pots near an anode effect where their log ends: {listing(lean, 30)}."]


def estimate_sentence(found: dict[str, Any]) -> str:
    if found["n"] < FEWEST_RESULTS:
        return (
            f"The estimates are unchecked: {found['n']} analyses can be scored against them, and "
            f"it takes {FEWEST_RESULTS}."
        )
    return (
        f"On {found['n']:,} analyses, the estimate issued at sampling has an RMSE of "
        f"{found['rmse']:.3f} points, and holding the last analysis has "
        f"{found['rmse_last_analysis']:.3f}. The 90 % band held {percent(found['coverage'])}."
    )


def warning_sentence(found: dict[str, Any]) -> str:
    effects = "The log shows no anode effect."
    if found["anode_effects"]:
        lead = found["median_lead_minutes"]
        effects = (
            f"Of {found['anode_effects']:,} anode effects, {found['warned']:,} "
            f"({percent(found['share_warned'])}) were warned of at least {LEAD_MINUTES[0]} minutes "
            f"ahead{f', typically {lead:.0f}' if lead else ''}."
        )
    return (
        f"{effects} Of {found['warnings']:,} warnings, {found['false_alarms']:,} were false "
        f"alarms: {number(found['false_alarms_a_pot_day'], 2)} for each pot and day."
    )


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


def doubts(rows: pl.DataFrame | None, pots: pl.DataFrame) -> list[str]:
    """Signs of a wrong unit or role, which would spoil the figures without any error."""
    notes = []
    if rows is not None:
        counted = rows.drop_nulls("counted")
        ratio, step = counted.select(
            pl.col("counted").sum() / pl.col("used").sum(), 60 * pl.col("hours").median()
        ).row(0)
        if not 0.7 < ratio < 1.4:
            notes.append(
                f"The log's feed is {number(ratio, 2)} times what its current consumes, so the "
                "estimates cannot be trusted: check the units, shot_kg and feed_is_counter."
            )
        if step and step > 5.5:
            notes.append(f"The log's rows are {step:.0f} minutes apart: too slow for a feed cycle.")
        if not rows["moved"].any():
            notes.append("The log shows no beam move or tapping, so small ones pass for alumina.")
    if "current_efficiency" in pots.columns and (
        odd := (~pots["current_efficiency"].is_between(0.7, 1)).sum()
    ):
        notes.append(
            f"Pots with a current efficiency outside 70-100 %: {odd:,}. Check the units, write 0 "
            "for a day with no tapping, and give some weeks of reports."
        )
    return notes


def summary_text(line: Findings) -> str:
    summary, table = line.summary, pot_table(line)
    lines = [f"Pots, worst first ({min(_WORST, len(line.pots))} of {len(line.pots):,}):"]
    lines += aligned(table[: _WORST + 1])
    if line.found:
        lines += ["", estimate_sentence(summary["between_analyses"])]
        lines += [warning_sentence(summary["warnings"]), *lean_now(line.pots)]
    if line.models:
        lines += ["", *aligned(daily_table(summary["daily"]))]
        lines.append(f"Default, over both parts: {verdict_sentence(line.models.default.tested)}")
    return "\n".join([*lines, *(["", *line.notes] if line.notes else [])])
