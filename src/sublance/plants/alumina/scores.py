"""A line in the smelter's own measures."""

from typing import Any

import numpy as np
import polars as pl

from sublance.engine.pots.states import RICHEST_ANALYSIS
from sublance.engine.pots.warning import LEAD_MINUTES, SAME_MINUTES
from sublance.training.verdict import figures, gain, verdict_of

RIVALS = ("last_analysis", "pot_mean")
"""What a plant would go by without the filter."""
_BY_POT: dict[str, Any] = {"by": "pot", "check_sortedness": False}
"""For `join_asof` between frames that are in time order."""


def against_analyses(analyses: pl.DataFrame) -> dict[str, Any]:
    """The estimates issued at sampling, beside `RIVALS`. The verdict is on the better of those.

    The mean is of all the pot's earlier samples, even any that were still in the lab. Nobody would
    score against a slipped decimal point, or repeat one, and beyond saturation it is one.
    """
    alumina = pl.col("alumina")
    mean = (alumina.cum_sum() / alumina.cum_count()).shift().over("pot")
    scored = analyses.filter(alumina <= RICHEST_ANALYSIS).sort("seconds", "pot")
    scored = scored.with_columns(pot_mean=mean).drop_nulls([*RIVALS])
    scored = scored.filter(pl.col("last_analysis") <= RICHEST_ANALYSIS)
    lab = scored["alumina"].to_numpy()
    values = {name: scored[name].to_numpy() for name in ("estimate", *RIVALS)}
    found = {name: figures(lab, each) for name, each in values.items()}
    rival = min(RIVALS, key=lambda name: found[name]["mae"] or 0)
    # The verdict is on the usual miss that it is stated with. `gain` squares what it is given.
    gained = gain(*(np.sqrt(np.abs(values[name] - lab)) for name in ("estimate", rival)))
    return {
        "n": len(lab),
        **{error: found["estimate"][error] for error in ("rmse", "mae")},
        **{f"{error}_{name}": found[name][error] for name in RIVALS for error in ("rmse", "mae")},
        "coverage": scored.select(alumina.is_between("low", "high").mean()).item(),
        "rival": rival,
        "verdict": verdict_of(gained, len(lab)),
    }


def rich_scores(analyses: pl.DataFrame, richest: float) -> dict[str, Any]:
    """At how many rich samples, and how many others, each sign of a rich pot was on."""
    rich = pl.col("alumina") > richest
    signs = {
        "samples": pl.lit(True),
        "alarm": pl.col("rich"),
        "estimate": pl.col("estimate") > richest,
        "last_analysis": pl.col("last_analysis") > richest,
    }
    return {
        name: analyses.select(rich=(on & rich).sum(), others=(on & ~rich).sum()).to_dicts()[0]
        for name, on in signs.items()
    }


def spells(rows: pl.DataFrame, flag: str) -> pl.DataFrame:
    """The `pot`, `time`, `start` and `end` of each stretch in which `flag` is on."""
    opens = (pl.col("seconds").diff() > 60 * SAME_MINUTES).fill_null(True)
    return (
        rows.filter(flag)
        .group_by("pot", opens.cum_sum().over("pot").alias("spell"))
        .agg(pl.col("time").first(), start=pl.col("seconds").min(), end=pl.col("seconds").max())
        .sort("start", "pot")
    )


def warning_scores(rows: pl.DataFrame, flag: str = "warning") -> dict[str, Any]:
    """The anode effects that were warned of, and the warnings that none followed."""
    least, most = (60 * minutes for minutes in LEAD_MINUTES)
    effects = spells(rows, "effect").select("pot", effect="start")
    # The bath is still lean while an anode effect is quenched, which is no news.
    on = rows.select("pot", "time", "seconds", flag).filter(flag)
    after = on.join_asof(effects, left_on="seconds", right_on="effect", **_BY_POT)
    news = (pl.col("seconds") - pl.col("effect") > 60 * SAME_MINUTES).fill_null(True)
    warnings = spells(after.filter(news), flag)
    warned = (
        effects.with_columns(
            start=pl.col("effect") - least, before=pl.col("effect").shift().over("pot")
        )
        .join_asof(warnings.with_columns(began="start"), on="start", **_BY_POT)
        .filter(pl.col("effect") - pl.col("end") <= most)
        .filter((pl.col("began") > pl.col("before")).fill_null(True))  # one warning, one effect
    )
    followed = warnings.join_asof(
        effects, left_on="start", right_on="effect", strategy="forward", **_BY_POT
    ).filter(pl.col("effect") - pl.col("end") <= most)
    false_alarms, pot_days = warnings.height - followed.height, rows["hours"].sum() / 24
    return {
        "anode_effects": effects.height,
        "warned": warned.height,
        "share_warned": warned.height / effects.height if effects.height else None,
        "median_lead_minutes": warned.select(
            (pl.col("effect") - pl.col("began")).median() / 60
        ).item(),
        "warnings": warnings.height,
        "false_alarms": false_alarms,
        "false_alarms_a_pot_day": false_alarms / float(pot_days) if pot_days else None,
    }
