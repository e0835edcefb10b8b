"""The pots of a line, worst first."""

from collections.abc import Sequence

import polars as pl

from sublance.engine.pots.columns import METAL_KG_PER_KA_HOUR
from sublance.plants.alumina.scores import spells

FAULTY = ("frozen-input", "suspect-input", "missing-input")
"""The statuses of a row whose instruments cannot all be used."""
AS_BAD = {
    "lean": 0.1,
    "rich": 0.1,
    "anode_effects_a_day": 0.3,
    "current_efficiency": 0.02,
    "instrument_faults": 0.1,
}
"""Shortfalls that count alike. That of the efficiency is from the line's median."""


def rank_pots(
    daily: pl.DataFrame | None, rows: pl.DataFrame | None, window: Sequence[float]
) -> pl.DataFrame:
    """By the sum of each pot's shortfalls. `trouble` names the greatest, if it is one of `AS_BAD`.

    Sizes count, and not places: a rich pot has no anode effects, and that must not excuse it.
    Without a log, the shares below, in and above the window are of the daily analyses.
    """
    parts = [] if rows is None else [_from_log(rows, window)]
    if daily is not None:
        known = pl.col("tapped").is_not_null() & pl.col("current").is_not_null()
        possible = 24 * METAL_KG_PER_KA_HOUR * pl.col("current").filter(known).sum()
        efficiency = (pl.col("tapped").filter(known).sum() / possible).alias("current_efficiency")
        shares = _shares("alumina", pl.col("alumina").is_not_null(), window) if rows is None else []
        parts.append(daily.group_by("pot").agg(*shares, efficiency))
    pots = pl.concat(parts, how="align").with_columns(pl.col(pl.Float64).fill_nan(None))

    shortfalls = {name: _shortfall(name) for name in AS_BAD if name in pots.columns}
    greatest = pl.max_horizontal(*shortfalls.values(), 1)
    trouble = pl.coalesce(
        pl.when(size >= greatest).then(pl.lit(name)) for name, size in shortfalls.items()
    )
    total = pl.sum_horizontal(shortfalls.values())
    return pots.with_columns(trouble=trouble).sort(-total, "pot")


def _from_log(rows: pl.DataFrame, window: Sequence[float]) -> pl.DataFrame:
    hours, last = pl.col("hours"), ("time", "estimate", "warning", "rich", "status")
    pots = rows.group_by("pot").agg(
        *_shares("estimate", hours, window),
        days=hours.sum() / 24,
        instrument_faults=hours.filter(pl.col("status").is_in(FAULTY)).sum() / hours.sum(),
        **{f"last_{name}": pl.col(name).last() for name in last},
    )
    pots = pots.join(spells(rows, "effect").group_by("pot").len(), on="pot", how="left")
    rate = pl.col("len").fill_null(0) / pl.col("days")
    return pots.with_columns(anode_effects_a_day=rate).drop("len", "days")


def _shortfall(name: str) -> pl.Expr:
    size = pl.col(name)
    if name == "current_efficiency":
        size = (size.median() - size).clip(0)
    return size / AS_BAD[name]


def _shares(name: str, weight: pl.Expr, window: Sequence[float]) -> list[pl.Expr]:
    alumina, (low, high) = pl.col(name), window
    sides = {
        "in_window": alumina.is_between(low, high),
        "lean": alumina < low,
        "rich": alumina > high,
    }
    return [(weight.filter(side).sum() / weight.sum()).alias(key) for key, side in sides.items()]
