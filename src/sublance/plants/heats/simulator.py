"""A ladle furnace whose steel cools, is reheated by the arc, and is chilled by additions."""

from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from sublance.plants.simulated import wander

_HEAT_TO_HEAT = timedelta(minutes=55)
_DEGREES_PER_MWH = 19.0
_COOLING_PER_MINUTE = 0.9
_CHILL_PER_KG = {"Lime": 0.022, "FeMn": 0.016, "FeSi": -0.004}
"""In °C, for 120 t of steel. Ferrosilicon gives off heat as it dissolves."""
_THERMOCOUPLE_ERROR = 2.0

_Row = tuple[object, ...]


class HeatTables(NamedTuple):
    dips: pl.DataFrame
    heatings: pl.DataFrame
    additions: pl.DataFrame

    def of_heats(self, first: int, stop: int) -> "HeatTables":
        return HeatTables(
            *(table.filter(first <= pl.col("Heat"), pl.col("Heat") < stop) for table in self)
        )


def simulate_heats(count: int, seed: int, last_dip: datetime) -> HeatTables:
    """Heats numbered from 1. A heat has a dip on arrival, and one after each round of treatment."""
    random = np.random.default_rng(seed)
    # The ladles' linings wear and are renewed, which nothing logs.
    cooling = _COOLING_PER_MINUTE + wander(random, count, 0.15, 40)
    dips, heatings, additions = list[_Row](), list[_Row](), list[_Row]()
    for heat in range(1, count + 1):
        now, temperature = last_dip + heat * _HEAT_TO_HEAT, random.normal(1565, 14)
        dips.append((heat, now, round(random.normal(temperature, _THERMOCOUPLE_ERROR))))
        for _round in range(random.integers(2, 4)):
            for material, chill in _CHILL_PER_KG.items():
                if random.random() < 0.6:
                    kg = round(random.uniform(60, 520))
                    additions.append((heat, now + timedelta(minutes=1), material, kg))
                    temperature -= chill * kg
            start = now + timedelta(minutes=2)
            minutes, power = int(random.integers(2, 9)), round(random.uniform(10, 18), 1)
            heatings.append((heat, start, start + timedelta(minutes=minutes), power))
            passed = 2 + minutes + int(random.integers(1, 6))
            temperature += _DEGREES_PER_MWH * power * minutes / 60 - cooling[heat - 1] * passed
            now += timedelta(minutes=passed)
            dips.append((heat, now, round(random.normal(temperature, _THERMOCOUPLE_ERROR))))

    def table(rows: list[_Row], *names: str) -> pl.DataFrame:
        frame = pl.DataFrame(rows, schema=["Heat", *names], orient="row")
        return frame.with_columns(pl.col(pl.Datetime) - (now - last_dip))

    return HeatTables(
        table(dips, "Time", "Temperature"),
        table(heatings, "Start", "End", "Power (MW)"),
        table(additions, "Added", "Material", "Weight (kg)"),
    )
