"""A line in the smelter's own measures."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from sublance.engine.pots.log import METAL_KG_PER_KA_HOUR
from sublance.training.verdict import figures

LEAD_MINUTES = (4, 60)
"""A warning counts if it was on this long before: time to feed, yet about this anode effect."""
_SAME_MINUTES = 20
"""Warnings, or anode effects, that are closer than this are one."""
_BY_POT: dict[str, Any] = {"by": "pot", "check_sortedness": False}
"""For `join_asof` between frames that are in time order."""


def against_analyses(analyses: pl.DataFrame) -> dict[str, Any]:
    """The estimates issued at sampling, beside the analysis that the plant then knew last."""
    scored = analyses.drop_nulls("last_analysis")
    lab = scored["alumina"].to_numpy()
    return {
        "n": len(lab),
        "rmse": figures(lab, scored["estimate"].to_numpy())["rmse"],
        "rmse_last_analysis": figures(lab, scored["last_analysis"].to_numpy())["rmse"],
        "coverage": scored.select(pl.col("alumina").is_between("low", "high").mean()).item(),
    }


def spells(rows: pl.DataFrame, flag: str) -> pl.DataFrame:
    """The `pot`, `time`, `start` and `end` of each stretch in which `flag` is on."""
    opens = (pl.col("seconds").diff() > 60 * _SAME_MINUTES).fill_null(True)
    return (
        rows.filter(flag)
        .group_by("pot", opens.cum_sum().over("pot").alias("spell"))
        .agg(pl.col("time").first(), start=pl.col("seconds").min(), end=pl.col("seconds").max())
        .sort("start", "pot")
    )


def warning_scores(rows: pl.DataFrame) -> dict[str, Any]:
    """The anode effects that were warned of, and the warnings that none followed."""
    least, most = (60 * minutes for minutes in LEAD_MINUTES)
    effects = spells(rows, "effect").select("pot", effect="start")
    # The bath is still lean while an anode effect is quenched, which is no news.
    after = rows.join_asof(effects, left_on="seconds", right_on="effect", suffix="_at", **_BY_POT)
    news = (pl.col("seconds") - pl.col("effect_at") > 60 * _SAME_MINUTES).fill_null(True)
    warnings = spells(after.filter(news), "warning")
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


def rank_pots(
    daily: pl.DataFrame | None, rows: pl.DataFrame | None, window: Sequence[float]
) -> pl.DataFrame:
    """Worst first: by the mean of a pot's places in time in the window, anode effects, efficiency.

    Without a log, the shares below, in and above the window are of the daily analyses.
    """
    parts = []
    if rows is not None:
        effects = spells(rows, "effect").group_by("pot").len()
        days = rows.group_by("pot").agg(
            *_shares("estimate", pl.col("hours"), window),
            days=pl.col("hours").sum() / 24,
            **{f"last_{name}": pl.col(name).last() for name in ("time", "estimate", "warning")},
        )
        rate = pl.col("len").fill_null(0) / pl.col("days")
        days = days.join(effects, on="pot", how="left").with_columns(anode_effects_a_day=rate)
        parts.append(days.drop("len", "days"))
    if daily is not None:
        known = pl.col("tapped").is_not_null() & pl.col("current").is_not_null()
        possible = 24 * METAL_KG_PER_KA_HOUR * pl.col("current").filter(known).sum()
        efficiency = (pl.col("tapped").filter(known).sum() / possible).alias("current_efficiency")
        shares = _shares("alumina", pl.col("alumina").is_not_null(), window) if rows is None else []
        parts.append(daily.group_by("pot").agg(*shares, efficiency))
    pots = pl.concat(parts, how="align").with_columns(pl.col(pl.Float64).fill_nan(None))
    good = {"in_window": 1, "anode_effects_a_day": -1, "current_efficiency": 1}
    places = [
        (sign * pl.col(name)).rank() / pl.col(name).count()
        for name, sign in good.items()
        if name in pots.columns
    ]
    return pots.sort(pl.mean_horizontal(places), "pot", nulls_last=True)


def _shares(name: str, weight: pl.Expr, window: Sequence[float]) -> list[pl.Expr]:
    alumina, (low, high) = pl.col(name), window
    sides = {
        "in_window": alumina.is_between(low, high),
        "lean": alumina < low,
        "rich": alumina > high,
    }
    return [(weight.filter(side).sum() / weight.sum()).alias(key) for key, side in sides.items()]
