"""Signs of a lacking role or a wrong unit, which would spoil a line's figures without any error."""

import polars as pl

from sublance.base.errors import listing
from sublance.base.languages import _, joined
from sublance.io.reading import Table
from sublance.plants.alumina.config import LOG
from sublance.plants.config import PlantConfig
from sublance.report.summary import number

_USUAL_FEED = (0.75, 1.33)
"""The feed that a sound log counts, as a share of what its current consumes."""
_LONGEST_STEP_MINUTES = 5.5


def about_log(rows: pl.DataFrame, log: Table, config: PlantConfig) -> list[str]:
    notes = [*_about_feed(rows, config), *_about_operations(rows, log, config)]
    if config.settings["warning_margin"] is not None:
        notes.append(
            _("Warnings follow warning_margin. Delete it to have them learned from the log.")
        )
    return notes


def _about_feed(rows: pl.DataFrame, config: PlantConfig) -> list[str]:
    notes, counted = list[str](), rows.drop_nulls(["counted", "used"])
    ratio, minutes = counted.select(
        pl.col("counted").sum() / pl.col("used").sum(), 60 * pl.col("hours").median()
    ).row(0)
    least, most = _USUAL_FEED
    if not least < ratio < most:
        sentences = [
            _(
                "The log's feed is {ratio} times what its current consumes, so the estimates "
                "cannot be trusted: check the units and feed_is_counter.",
                ratio=number(ratio, 2),
            )
        ]
        if config.one("log_feed").unit == "shots" and ratio > 0:
            shot_kg = config.settings["shot_kg"] / ratio
            sentences.append(
                _("If those are right, set shot_kg to {shot_kg:.3g}.", shot_kg=shot_kg)
            )
        notes.append(joined(sentences))
    if minutes and minutes > _LONGEST_STEP_MINUTES:
        notes.append(
            _(
                "The log's rows are {minutes:.0f} minutes apart: too slow for a feed cycle.",
                minutes=minutes,
            )
        )
    return notes


def _about_operations(rows: pl.DataFrame, log: Table, config: PlantConfig) -> list[str]:
    notes = list[str]()
    if not rows["work"].any():
        if config.name("operations") or config.name("beam_position"):
            cause = _(
                "The columns that are named for beam moves, tapping and anode changes show none."
            )
        else:
            cause = _(
                "The role operations has no column, so beam moves, tapping and anode changes are "
                "not known."
            )
        harm = _(
            "They then pass for changes of alumina, which can double the error and the false "
            "alarms."
        )
        notes.append(joined([cause, harm]))
    named = {log.find(name) for role in ("pot", *LOG) for name in config.names(role)}
    if spare := [name for name in log.frame.columns if name not in named]:
        notes.append(
            _(
                "These columns of the log have no role: {columns}. Name under operations any that "
                "mark beam moves, tapping and anode changes.",
                columns=listing(spare),
            )
        )
    return notes


def about_analyses(analyses: Table, config: PlantConfig) -> list[str]:
    if config.name("reported"):
        return []
    return [
        _(
            "The role reported has no column, so each analysis of {source} counts as known "
            "{delay} after its sample.",
            source=analyses.name,
            delay=config.settings["delay"],
        )
    ]


def about_daily(pots: pl.DataFrame, config: PlantConfig) -> list[str]:
    if lacking := [role for role in ("current", "tapped") if not config.name(role)]:
        return [
            _(
                "Current efficiency is not known: no column is named for {roles}.",
                roles=listing(lacking),
            )
        ]
    if odd := (~pots["current_efficiency"].is_between(0.7, 1)).sum():
        return [
            _(
                "Pots with a current efficiency outside 70-100 %: {count:,}. Check the units, "
                "write 0 for a day with no tapping, and give some weeks of reports.",
                count=odd,
            )
        ]
    return []
