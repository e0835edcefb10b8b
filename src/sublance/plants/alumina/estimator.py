"""The concentration between analyses: the log is played through the filter in the order it came."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from sublance.base.arrays import Floats
from sublance.base.progress import Progress, silent
from sublance.engine.sensor.band import COVERAGE
from sublance.plants.alumina import bath

BY_POT: dict[str, Any] = {"by": "pot", "check_sortedness": False}
"""For `join_asof` between frames that are in time order."""
_GAP_MINUTES = 15
_SLOTS = 8  # of a pot's samples that can be in the lab at once and still correct it
_NORMAL_WIDTH, _PRIOR_ANALYSES, _RECENT_ANALYSES, _SETTLING_ANALYSES = 1.645, 20, 300, 2
_OVERDUE_SECONDS = 4 * 86400
_CLOCK = (1000 * pl.col("seconds")).cast(pl.Int64).cast(pl.Datetime("ms"))

Calendar = defaultdict[int, list[tuple[Any, ...]]]


class Estimated(NamedTuple):
    rows: pl.DataFrame
    """The log with `estimate`, `low`, `high`, `margin`, `warning` and `status`."""
    analyses: pl.DataFrame
    """Those within the log, each with the `estimate`, `low` and `high` issued at its sampling."""


def estimate(
    log: pl.DataFrame,
    analyses: pl.DataFrame,
    settings: Mapping[str, Any],
    progress: Progress = silent,
) -> Estimated:
    """Takes the frames of `Records`. No row's values depend on anything that came after it."""
    log = _with_balance(log, settings)
    analyses = _placed(analyses, log)
    alumina, variance, margin = _filtered(log, analyses, settings, progress)
    rows, lab = analyses["row"].to_numpy(), analyses["alumina"].to_numpy()
    arrived = np.searchsorted(analyses["known"].to_numpy(), log["seconds"].to_numpy(), "right")
    swing = pl.col("margin") - pl.col("margin").rolling_mean_by(_CLOCK, "6h").over("pot")
    swings = log.with_columns(margin=margin).select(swing).to_series().to_numpy()
    alumina = alumina + _stretches(swings[rows], lab - alumina[rows])[arrived] * swings
    spread = np.sqrt(variance + settings["analysis_error"] ** 2)
    count = pl.col("known").cum_count().over("pot")
    heard = analyses.select("pot", "known", last_analysis="alumina", heard=count)
    log = log.join_asof(heard, left_on="seconds", right_on="known", **BY_POT)
    # A pot's first variances are guesses on the safe side, and would narrow everyone's band.
    settled = log["heard"].fill_null(0).to_numpy()[rows] >= _SETTLING_ANALYSES
    widths = _widths((np.abs(lab - alumina[rows]) / spread[rows])[settled])
    half = widths[np.append(0, np.cumsum(settled))[arrived]] * spread
    log = log.with_columns(
        estimate=alumina, low=np.maximum(alumina - half, 0), high=alumina + half, margin=margin
    )
    statuses = {
        "anode-effect": pl.col("effect"),
        "gap": pl.col("gap"),
        "missing-input": pl.any_horizontal(pl.col("resistance", "fed").is_null()),
        "no-lab": pl.col("known").is_null(),
        "stale-lab": pl.col("seconds") - pl.col("known") > _OVERDUE_SECONDS,
    }
    log = log.with_columns(
        warning=(pl.col("margin") < settings["warning_margin"]) & ~pl.col("effect"),
        status=pl.coalesce(
            *(pl.when(c).then(pl.lit(s)) for s, c in statuses.items()), pl.lit("ok")
        ),
    )
    return Estimated(log, analyses.hstack(log.select("estimate", "low", "high")[rows]))


def _with_balance(log: pl.DataFrame, settings: Mapping[str, Any]) -> pl.DataFrame:
    """Each row's terms of the mass balance, in points of alumina, and what its resistance shows."""
    elapsed = pl.col("seconds").diff() / 3600
    # A row's feed covers one usual step, even where rows before it were lost.
    usual = elapsed.rolling_median(9, min_samples=1)
    hours = pl.when(elapsed > 1.5 * usual).then(usual).otherwise(elapsed)
    rated = pl.col("current").forward_fill().rolling_median(301, min_samples=1)
    effect = (pl.col("voltage") > settings["anode_effect_volts"]).fill_null(False)
    log = log.with_columns(
        elapsed=elapsed.over("pot").fill_null(0),
        hours=hours.over("pot").fill_null(0),
        rated=rated.over("pot"),
        effect=effect,
        step=pl.int_range(pl.len()).over("pot"),
        lane=pl.col("pot").rank("dense").cast(pl.Int64) - 1,
    )
    points = 100 / (settings["bath_kg_per_ka"] * pl.col("rated"))
    per_ka = bath.ALUMINA_PER_METAL * bath.METAL_KG_PER_KA_HOUR * pl.col("hours") * points
    fed, full = pl.col("feed") * points, per_ka * pl.col("rated")
    resistance = 100 * ((pl.col("voltage") - bath.BACK_EMF_VOLTS) / pl.col("current")).log()
    # Far from the usual current, the back EMF that is taken for granted no longer holds.
    normal = ~pl.col("effect") & ((pl.col("current") / pl.col("rated") - 1).abs() < 0.2)
    return log.with_columns(
        fed=pl.when((fed < 1.0 + 5 * full) & pl.col("current").is_not_null()).then(fed),
        used=settings["efficiency"] * per_ka * pl.col("current"),
        resistance=pl.when(normal).then(resistance),
        gap=pl.col("elapsed") > _GAP_MINUTES / 60,
        onset=pl.col("effect") & ~pl.col("effect").shift(fill_value=False).over("pot"),
    )


def _placed(analyses: pl.DataFrame, log: pl.DataFrame) -> pl.DataFrame:
    """In order of arrival, with the log's `row` and `step` at sampling, and its step when `due`."""
    steps = log.select("pot", "seconds", "step", "lane").with_row_index("row")
    due = steps.select("pot", known="seconds", due="step")
    return (
        analyses.join_asof(steps, on="seconds", tolerance=60 * _GAP_MINUTES, **BY_POT)
        .drop_nulls("row")
        .with_columns(pl.max_horizontal("known", pl.col("seconds") + 1))
        .sort("known", maintain_order=True)
        .join_asof(due, on="known", strategy="forward", **BY_POT)
    )


def _filtered(
    log: pl.DataFrame, analyses: pl.DataFrame, settings: Mapping[str, Any], progress: Progress
) -> Floats:
    """For each row: the concentration, its variance, and the margin to an anode effect."""
    step, lane = log["step"].to_numpy(), log["lane"].to_numpy()
    shape = (step.max() + 1, lane.max() + 1)

    def grid(values: pl.Expr, blank: float = 0.0) -> Floats:
        """Each pot keeps its own clock: its nth row is in line n."""
        cells = np.full(shape, blank)
        cells[step, lane] = log.select(values.cast(pl.Float64).fill_null(blank)).to_series()
        return cells

    counted = pl.col("fed").is_not_null()
    hours, fed, used = (grid(pl.col(name) * counted) for name in ("hours", "fed", "used"))
    blind, resistance = grid(pl.col("elapsed")) - hours, grid(pl.col("resistance"), np.nan)
    moved, onset = grid(pl.any_horizontal("moved", "gap", "effect")) > 0, grid(pl.col("onset")) > 0
    taken, arriving, slots = _calendars(analyses)
    baths, issued = bath.Baths(shape[1], slots, settings), np.empty((3, *shape))
    for now in range(shape[0]):
        baths.advance(hours[now], fed[now], used[now], blind[now])
        baths.disturb(moved[now])
        baths.see_resistance(resistance[now])
        if onset[now].any():
            baths.see_anode_effect(np.flatnonzero(onset[now]))
        for pot, slot, alumina in arriving.get(now, ()):
            baths.see_analysis(pot, slot, alumina)
        for pot, slot in taken.get(now, ()):
            baths.take_sample(pot, slot)
        issued[:, now] = baths.outlook()
        if not now % 500:
            progress("Following the pots", now / shape[0])
    return issued[:, step, lane]


def _calendars(analyses: pl.DataFrame) -> tuple[Calendar, Calendar, int]:
    """By step, the samples taken and the analyses that arrive, and the slots that they need."""
    taken: Calendar = defaultdict(list)
    arriving: Calendar = defaultdict(list)
    busy_until: defaultdict[int, Floats] = defaultdict(lambda: np.zeros(_SLOTS))
    slots, samples = 0, analyses.sort("seconds").select("lane", "step", "due", "alumina")
    for pot, step, due, alumina in samples.iter_rows():
        for slot in np.flatnonzero(busy_until[pot] <= step)[:1]:
            busy_until[pot][slot], slots = np.inf if due is None else due, max(slots, slot + 1)
            taken[step].append((pot, slot))
            arriving[due].append((pot, slot, alumina))
    return taken, arriving, slots


def _stretches(swings: Floats, misses: Floats) -> Floats:
    """The share by which the feed cycle's swings were too small, after none, one... analyses.

    The resistance cannot tell a light bath from a steep curve, and one pot's analyses are too few
    to, so the whole line's are pooled. The 1 holds the share near none until they are many.
    """
    products = np.cumsum(swings * misses.clip(-1, 1))
    return np.append(0.0, products / (1 + np.cumsum(swings**2)))


def _widths(misses: Floats) -> Floats:
    """The band's half-width in standard deviations, after none, one, two... analyses of the line.

    The filter's own variance trusts its model, so the band is set by the errors really issued.
    """
    widths = np.full(len(misses) + 1, _NORMAL_WIDTH)
    for count in range(1, len(widths)):
        recent = misses[max(count - _RECENT_ANALYSES, 0) : count]
        trust = count / (count + _PRIOR_ANALYSES)
        widths[count] += trust * (np.quantile(recent, COVERAGE, method="weibull") - _NORMAL_WIDTH)
    return widths
