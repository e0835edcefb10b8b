"""A simulated blast furnace. Its constants are typical orders of magnitude, not any plant's own."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

from sublance.base.arrays import Floats
from sublance.plants.simulated import wander

_STEP_H = 0.25
_HEARTH_LAG_H = 3.5
_AIM = 0.45  # % silicon
# For each lever: its usual value and spread, the hours between moves, the hours before it acts,
# and the kelvins of hearth heat that one unit of it gives in the end.
_LEVERS = {
    "Blast (m3/min)": (3600.0, 70.0, 14, 0.5, -0.055),  # a faster descent leaves less heat a tonne
    "Blast temperature (C)": (1180.0, 14.0, 10, 1.5, 0.30),
    "Humidity (g/m3)": (14.0, 2.2, 20, 1.0, -1.5),  # splitting water takes heat
    "Coal (t/h)": (31.0, 0.7, 9, 3.0, 5.5),
    "Coke rate (kg/t)": (355.0, 4.0, 30, 6.0, 1.3),
}


def simulate_furnace(casts: int = 1200, seed: int = 0) -> pl.DataFrame:
    """One row a cast: its time and number, the readings then, and the lab's Si and S in per cent.

    Hearth heat follows a heat balance, with a dead time for each lever and a lag, and silicon
    follows heat by an Arrhenius law. Operators trim the coal against each late lab result. The
    ore's reducibility wanders and shows only in the top gas; the wall's heat loss shows nowhere.
    """
    random = np.random.default_rng(seed)
    at = np.cumsum(random.integers(8, 13, casts)) + 48  # a cast every two to three hours
    steps = int(at[-1]) + 1
    levers = {name: _set_point(random, steps, *lever[:3]) for name, lever in _LEVERS.items()}
    utilisation = 47 + wander(random, steps, 0.8, 12 / _STEP_H)
    unseen = wander(random, steps, 3.5, 400 / _STEP_H) + wander(random, steps, 3.0, 5 / _STEP_H)
    # Gas that reduces more ore in the shaft spares the hearth that work, some hours later.
    balance = unseen + 7.0 * (_late(utilisation, 4.0) - 47)
    for name, (usual, _, _, dead_time, kelvins) in _LEVERS.items():
        balance += kelvins * (_late(levers[name], dead_time) - usual)

    *_, coal_dead_time, coal_kelvins = _LEVERS["Coal (t/h)"]
    trim, heat, silicon, now = np.zeros(steps), np.zeros(casts), np.zeros(casts), 0.0
    for cast, (start, stop) in enumerate(zip([0, *at[:-1]], at, strict=True)):
        for step in range(start, stop):
            coal = coal_kelvins * trim[max(step - round(coal_dead_time / _STEP_H), 0)]
            now += (balance[step] + coal - now) * _STEP_H / _HEARTH_LAG_H
        heat[cast] = now
        arrhenius = np.exp(60_000 * (1 / 1773 - 1 / (1773 + now)))
        silicon[cast] = _AIM * arrhenius + random.normal(0, 0.02)
        reported, off = stop + random.integers(2, 5), silicon[cast] - _AIM
        trim[reported : reported + 24] = 0.9 * trim[stop] - (2.5 * off if abs(off) > 0.06 else 0)
    levers["Coal (t/h)"] += trim

    readings = {name: values[at] for name, values in levers.items()}
    for name, (_, spread, *_) in _LEVERS.items():
        readings[name] += random.normal(0, 0.1 * spread, casts)
    readings["Gas utilisation (%)"] = utilisation[at] + random.normal(0, 0.15, casts)
    readings["Top pressure (kPa)"] = 210 + wander(random, steps, 3, 8 / _STEP_H)[at]
    for values in readings.values():
        values[random.random(casts) < 0.002] = np.nan
    sulphur = 0.028 * np.exp(-0.022 * heat + random.normal(0, 0.08, casts))
    start_time = datetime(2026, 1, 1)
    return pl.DataFrame(
        {
            "Time": [start_time + timedelta(hours=_STEP_H * int(step)) for step in at],
            "Cast": 10_001 + np.arange(casts),
            **{name: values.round(2) for name, values in readings.items()},
            "Si": silicon.clip(0.05).round(2),
            "S": sulphur.round(3),
        },
        nan_to_null=True,
    )


def _set_point(
    random: np.random.Generator, steps: int, usual: float, spread: float, hours: float
) -> Floats:
    moves = np.cumsum(random.random(steps) < _STEP_H / hours)
    return usual + random.normal(0, spread, moves[-1] + 1)[moves]


def _late(values: Floats, hours: float) -> Floats:
    return values[np.maximum(np.arange(len(values)) - round(hours / _STEP_H), 0)]
