"""A simulated pot line, as its daily reports, its controllers' log and its lab would record it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from sublance.base.arrays import Floats, Ints
from sublance.plants.simulated import wander

_START = np.datetime64("2026-01-01T00:00", "ms")
_SETTLING_DAYS = 2
_ANALYSIS_ERROR = 0.1  # points of alumina, from sampling and the lab together


class SimulatedLine(NamedTuple):
    daily: pl.DataFrame
    log: pl.DataFrame
    analyses: pl.DataFrame
    truth: pl.DataFrame
    """What no plant has: `time`, `pot` and the bath's real `alumina`, at every step of the log."""


class _History(NamedTuple):
    pot: int
    random: np.random.Generator
    steps: dict[str, Floats]
    slow: Floats
    sampled: Ints
    """The step of each day's bath sample."""
    analysis: Floats


def simulate_daily(pots: int = 12, days: int = 130, seed: int = 0) -> pl.DataFrame:
    """Daily reports alone, one row a pot and day. Steps of five minutes make a whole line quick."""
    return pl.concat(map(_daily, _histories(pots, days, seed, 5))).sort("Date", "Pot")


def simulate_line(
    pots: int = 12, days: int = 14, seed: int = 0, *, log_days: int = 0, step_minutes: int = 2
) -> SimulatedLine:
    """All three tables. With `log_days`, the log and the analyses cover only the last so many."""
    first = max(days - (log_days or days), 0)
    parts = [
        (_daily(history), *_records(history, first, step_minutes))
        for history in _histories(pots, days, seed, step_minutes)
    ]
    tables = (pl.concat(frames) for frames in zip(*parts, strict=True))
    return SimulatedLine(*(table.sort(table.columns[:2]) for table in tables))


def _histories(pots: int, days: int, seed: int, dt: int) -> Iterator[_History]:
    from sublance.plants.alumina.simulated_pot import OUTPUTS, SHOT_KG, Pot, run_pot

    line, a_day, span = np.random.default_rng(seed), 1440 // dt, days + _SETTLING_DAYS
    load = np.repeat(1 + wander(line, span, 0.006, 20), a_day) + line.normal(0, 1e-3, span * a_day)
    for start in np.flatnonzero(line.random(len(load)) < 0.1 / a_day):  # the grid asks for a cut
        load[start : start + line.integers(20, 90) // dt] *= line.uniform(0.85, 0.95)
    density = 1 + wander(line, span + 1, 0.025, 10)
    for number, random in enumerate(line.spawn(pots), 101):
        pot = Pot(
            bath_kg_per_cm=400 * random.lognormal(0, 0.08),
            dose_kg=SHOT_KG * random.normal(1, 0.04),
            critical=1.3 * random.lognormal(0, 0.08),
            efficiency=random.normal(0.93, 0.01),
            lining_volts=random.normal(0.6, 0.02),
            noise_volts=0.003 * random.lognormal(0, 0.3),
            trigger_volts=0.03 * random.lognormal(0, 0.3),
            overfeed_minutes=random.uniform(40, 65),
            blockages_a_day=0.2 * random.lognormal(0, 0.7),
            tapping_minute=random.uniform(0, 1440),
        )
        heat = wander(random, span + 1, 1.0, 6)  # a hot pot melts its ledge, which is cryolite
        slow = np.column_stack(
            [
                random.normal(2.4, 0.05) + 0.04 * heat + wander(random, span + 1, 0.04, 10),
                20 + 0.7 * heat + wander(random, span + 1, 0.8, 4),
                np.exp(0.18 * heat),
                density,
                pot.lining_volts + 3.42 + wander(random, span + 1, 0.02, 15),
            ]
        )
        outputs = [*run_pot(random, pot, load, slow, dt).T, 400 * load]
        steps = {
            name: values[_SETTLING_DAYS * a_day :]
            for name, values in zip((*OUTPUTS, "current"), outputs, strict=True)
        }
        steps["feed"] = SHOT_KG * steps["shots"]
        sampled = a_day * np.arange(days) + random.integers(8 * 60, 11 * 60, days) // dt
        analysis = (steps["alumina"][sampled] + random.normal(0, _ANALYSIS_ERROR, days)).round(2)
        analysis[random.random(days) < 0.003] *= 10  # a slipped decimal point
        analysis[random.random(days) < 0.04] = np.nan
        yield _History(number, random, steps, slow[_SETTLING_DAYS:-1], sampled, analysis.round(2))


def _daily(history: _History) -> pl.DataFrame:
    days, random = len(history.sampled), history.random
    by_day = {name: values.reshape(days, -1) for name, values in history.steps.items()}
    current, voltage = by_day["current"].mean(axis=1), by_day["voltage"].mean(axis=1)
    working = np.minimum(by_day["voltage"], 4.5).mean(axis=1)  # without the anode effects
    columns = {
        "Current (kA)": current.round(1),
        "Voltage (V)": voltage.round(3),
        "Feed (kg)": by_day["feed"].sum(axis=1).round(),
        "Metal tapped (kg)": (by_day["tapped_kg"].sum(axis=1) + random.normal(0, 15, days)).round(),
        "Metal level (cm)": (by_day["metal_cm"].max(axis=1) + random.normal(0, 0.5, days)).round(1),
        "Resistance (uOhm)": (1000 * (working - 1.65) / current).round(3),
        "Bath level (cm)": (history.slow[:, 1] + random.normal(0, 0.5, days)).round(1),
    }
    for values in columns.values():
        values[random.random(days) < 0.003] = np.nan
    ratio = (history.slow[:, 0] + random.normal(0, 0.02, days)).round(2)
    return pl.DataFrame(
        {
            "Date": _START.astype("datetime64[D]") + np.arange(days),
            "Pot": np.full(days, history.pot),
            **columns,
            "Molar ratio": np.where(np.isnan(history.analysis), np.nan, ratio),
            "Al2O3 (%)": history.analysis,
        },
        nan_to_null=True,
    )


def _records(history: _History, first_day: int, dt: int) -> list[pl.DataFrame]:
    """The log, the analyses and the truth of one pot."""
    random, start = history.random, first_day * 1440 // dt
    time = _START + np.timedelta64(dt, "m") * np.arange(1, len(history.steps["feed"]) + 1)
    late = np.timedelta64(1, "m") * random.integers(4 * 60, 30 * 60, len(history.sampled))
    analyses = pl.DataFrame(
        {
            "Sampled": time[history.sampled],
            "Pot": history.pot,
            "Reported": time[history.sampled] + late,
            "Al2O3 (%)": history.analysis,
        }
    )[first_day:].drop_nans()
    steps, time = {name: values[start:] for name, values in history.steps.items()}, time[start:]
    readings = {
        "Current (kA)": (steps["current"] + random.normal(0, 0.15, len(time))).round(1),
        "Voltage (V)": steps["voltage"].round(3),
        "Feed (kg)": steps["feed"].round(1),
    }
    for values in readings.values():
        values[random.random(len(time)) < 0.001] = np.nan
        values[random.random(len(time)) < 0.0002] = -9999
    kept = random.random(len(time)) > 0.002
    for lost in np.flatnonzero(random.random(len(time)) < 0.1 * dt / 1440):  # the link is down
        kept[lost : lost + random.integers(20, 240) // dt] = False
    labels = {"Time": time, "Pot": history.pot}
    work = pl.Series(steps["work"]).replace_strict({1: "tapping", 2: "anode change"}, default=None)
    moves = {"Beam move (mm)": steps["beam_mm"].round(1), "Operation": work}
    log = pl.DataFrame(labels | readings | moves, nan_to_null=True).filter(kept)
    truth = pl.DataFrame({"time": time, "pot": str(history.pot), "alumina": steps["alumina"]})
    return [log, analyses, truth]
