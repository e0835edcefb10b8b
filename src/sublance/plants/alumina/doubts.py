"""Signs of a lacking role or a wrong unit, which would spoil a line's figures without any error."""

import polars as pl

from sublance.base.errors import listing
from sublance.io.reading import Table
from sublance.plants.alumina.config import LOG
from sublance.plants.config import PlantConfig
from sublance.report.summary import number

_WORK = "beam moves, tapping and anode changes"


def about_log(rows: pl.DataFrame, log: Table, config: PlantConfig) -> list[str]:
    notes, counted = [], rows.drop_nulls(["counted", "used"])
    ratio, step = counted.select(
        pl.col("counted").sum() / pl.col("used").sum(), 60 * pl.col("hours").median()
    ).row(0)
    if not 0.75 < ratio < 1.33:
        mend = "check the units and feed_is_counter"
        if config.one("log_feed").unit == "shots" and ratio > 0:
            mend += f", or set shot_kg to {config.settings['shot_kg'] / ratio:.3g}"
        notes.append(
            f"The log's feed is {number(ratio, 2)} times what its current consumes, so the "
            f"estimates cannot be trusted: {mend}."
        )
    if step and step > 5.5:
        notes.append(f"The log's rows are {step:.0f} minutes apart: too slow for a feed cycle.")

    harm = "They then pass for changes of alumina, which can double the error and the false alarms."
    if not config.name("operations") and not config.name("beam_position"):
        notes.append(f"The role operations has no column, so {_WORK} are not known. {harm}")
    elif not rows["work"].any():
        notes.append(f"The columns that are named for {_WORK} show none. {harm}")
    named = {log.find(name) for role in ("pot", *LOG) for name in config.names(role)}
    if spare := [name for name in log.frame.columns if name not in named]:
        notes.append(
            f"These columns of the log have no role: {listing(spare)}. "
            f"Name under operations any that mark {_WORK}."
        )
    if config.settings["warning_margin"] is not None:
        notes.append("Warnings follow warning_margin. Delete it to have them learned from the log.")
    return notes


def about_analyses(analyses: Table, config: PlantConfig) -> list[str]:
    if config.name("reported"):
        return []
    return [
        f"The role reported has no column, so each analysis of {analyses.name} counts as known "
        f"{config.settings['delay']} after its sample."
    ]


def about_daily(pots: pl.DataFrame, config: PlantConfig) -> list[str]:
    if lacking := [role for role in ("current", "tapped") if not config.name(role)]:
        return [f"Current efficiency is not known: no column is named for {listing(lacking)}."]
    if odd := (~pots["current_efficiency"].is_between(0.7, 1)).sum():
        return [
            f"Pots with a current efficiency outside 70-100 %: {odd:,}. Check the units, write 0 "
            "for a day with no tapping, and give some weeks of reports."
        ]
    return []
