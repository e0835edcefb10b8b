"""A simulated last stand of a hot-strip mill, with gauge control and an X-ray gauge downstream.

The constants are typical orders of magnitude, and describe no real mill.
"""

import math
from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl

GAUGE_DISTANCE_M = 12.0
MODULUS_MN_MM = 5.5
"""Of the housing and rolls under a full-width strip, well above the kiss point."""
_STEP_S, _STEPS_A_ROW = 0.1, 5
_BACKUP_ROLL_M = 4.7


class Product(NamedTuple):
    aim_mm: float
    width_mm: float
    force_mn: float
    speed_m_s: float
    gauge_error_mm: float
    """What is left after the X-ray gauge's compensation for the alloy."""


# A campaign runs from wide to narrow, so that no strip meets the worn edges of an earlier one.
PRODUCTS = (
    Product(4.5, 1500, 9.5, 6.0, 0.004),
    Product(3.0, 1450, 12.0, 8.5, -0.006),
    Product(3.8, 1300, 8.0, 7.0, 0.0),
    Product(2.5, 1250, 11.0, 9.5, 0.008),
    Product(3.2, 1150, 7.0, 8.0, -0.004),
    Product(2.0, 1050, 9.5, 10.5, 0.003),
    Product(2.75, 950, 6.0, 9.0, -0.008),
)
NEW_PRODUCT = Product(1.6, 1200, 14.0, 11.0, 0.012)


def stretch_mm(force_mn: float, width_mm: float) -> float:
    """The stand gives more under a narrow strip, and at low loads while its parts bed in."""
    modulus = MODULUS_MN_MM * (1 - 0.18 * (1 - width_mm / 1550))
    return force_mn / modulus + 0.35 * (1 - math.exp(-force_mn / 3))


def oil_film_mm(speed_m_s: float, force_mn: float) -> float:
    """The backup bearings ride up on their oil with speed over load, which closes the gap."""
    return 0.45 * speed_m_s / (speed_m_s + 1.4 * force_mn)


class _Stand:
    def __init__(self, random: np.random.Generator) -> None:
        self.random, self.roll_set, self.seconds = random, 0, 0.0
        self.change_rolls()

    def change_rolls(self) -> None:
        self.roll_set += 1
        self.seconds += 900
        self.zero_mm, self.wear_mm, self.swell_mm = self.random.normal(0, 0.03), 0.0, 0.0
        self.learned_mm = 0.0
        self.eccentricity_mm = self.random.uniform(0.002, 0.005)

    def roll(self, product: Product) -> dict[str, np.ndarray]:
        """One coil, a row every half second."""
        random, (aim, width, usual_force, threading, gauge_error) = self.random, product
        pause = random.uniform(40, 90)
        self.swell_mm *= math.exp(-pause / 900)
        t = np.arange(int(random.uniform(38, 48) / _STEP_S)) * _STEP_S
        # Thread slowly, speed up to hold the temperature, and slow down for the tail.
        zoom = random.uniform(0.2, 0.4) * np.clip((t - 8) / 18, 0, 1)
        speed = threading * (1 + zoom * np.clip((t[-1] - t) / 6, 0.3, 1))
        length = np.cumsum(speed) * _STEP_S
        skids = np.sin(2 * np.pi * 5 * length / length[-1] + random.uniform(0, 7))
        temperature = random.normal(880, 8) - 0.3 * t + 40 * zoom + random.uniform(5, 11) * skids
        entry = aim * 1.18 * (1 + random.normal(0, 0.004) - 0.005 * skids)
        bending = random.normal(600, 60) + 3 * t - 25 * skids
        hardness = random.normal(1, 0.03) * np.exp((880 - temperature) / 300)
        hardness *= (speed / threading) ** 0.12
        runout = self.eccentricity_mm * np.sin(2 * np.pi * length / _BACKUP_ROLL_M)

        # The setup model knows the stand only roughly, and learns the rest from earlier coils.
        preset = aim - stretch_mm(usual_force, width) + oil_film_mm(threading, usual_force)
        gap = preset + self.learned_mm + random.normal(0, 0.015)
        gaps, forces, exits, readings = (np.zeros(len(t)) for _ in range(4))
        exit_mm, force, monitor = aim, usual_force, 0.0
        for i in range(len(t)):
            offset = self.zero_mm + self.wear_mm - self.swell_mm + runout[i] + 6e-5 * bending[i]
            for _ in range(2 if i else 8):  # Newton's method, where mill and strip curves cross
                draft = max(entry[i] - exit_mm, 0.01)
                force = usual_force * hardness[i] * (draft / (0.18 * aim)) ** 0.7
                opening = gap + stretch_mm(force, width) - oil_film_mm(speed[i], force) + offset
                exit_mm += (opening - exit_mm) / (1 + 0.7 * force / draft / MODULUS_MN_MM)
            gaps[i], forces[i], exits[i] = gap, force, exit_mm
            self.wear_mm += 1.1e-5 * speed[i] * _STEP_S * (force / width * 130)
            self.swell_mm += (0.4 - self.swell_mm) * _STEP_S / 1100
            if length[i] > length[0] + GAUGE_DISTANCE_M:
                under = np.interp(length[i] - GAUGE_DISTANCE_M, length[: i + 1], exits[: i + 1])
                readings[i] = under + gauge_error + random.normal(0, 0.0025)
                monitor += 0.25 * (aim - readings[i]) * _STEP_S
            # Gauge control takes out part of the stretch, and the X-ray's monitor trims slowly.
            wanted = gaps[0] - 0.6 * (force - forces[0]) / MODULUS_MN_MM + monitor
            gap += 0.5 * (wanted - gap)
        self.learned_mm += 0.4 * monitor
        start, self.seconds = self.seconds + round(pause), self.seconds + round(pause + t[-1])

        def measured(values: np.ndarray, noise: float, digits: int) -> np.ndarray:
            return (values + random.normal(0, noise, len(t))).round(digits)

        columns = {
            "Time": start + t,
            "Roll set": np.full(len(t), self.roll_set),
            "Target thickness (mm)": np.full(len(t), aim),
            "Width (mm)": np.full(len(t), width),
            "Entry thickness (mm)": measured(entry, 0.004, 3),
            "Entry temperature (C)": measured(temperature, 2, 0),
            "Bending force (kN)": measured(bending, 3, 0),
            "Roll gap (mm)": measured(gaps, 0.0007, 4),
            "Roll force (kN)": measured(1000 * forces, 8, 0),
            "Strip speed (m/s)": measured(speed, 0.01, 3),
            "X-ray thickness (mm)": readings.round(4),
            "true_mm": exits + gauge_error,
        }
        return {name: values[::_STEPS_A_ROW] for name, values in columns.items()}


def simulate_stand(
    campaigns: int = 4, coils_an_order: int = 4, seed: int = 0, *, truth: bool = False
) -> pl.DataFrame:
    """The stand's log. The last campaign, on new rolls, includes a product never rolled before.

    With `truth`, `true_mm` is what a noiseless gauge would read of the piece in the roll bite.
    """
    random = np.random.default_rng(seed)
    stand, coils = _Stand(random), list[pl.DataFrame]()
    for campaign in range(campaigns):
        orders = (*PRODUCTS, NEW_PRODUCT) if campaign == campaigns - 1 else PRODUCTS
        for product in sorted(orders, key=lambda product: -product.width_mm):
            for _ in range(max(coils_an_order + int(random.integers(-1, 2)), 1)):
                name = pl.lit(f"H{260001 + len(coils)}").alias("Coil")
                coils.append(pl.DataFrame(stand.roll(product)).insert_column(1, name))
        stand.change_rolls()
    log = pl.concat(coils)
    # Steam and water fool the gauge now and then, and the logger loses cells.
    gauge, chance = pl.col("X-ray thickness (mm)"), pl.Series(random.random(log.height))
    since_start = pl.duration(milliseconds=(pl.col("Time") * 1000).round())
    log = log.with_columns(
        (pl.lit(datetime(2026, 3, 2)) + since_start).alias("Time"),
        pl.when(chance > 0.003).then((gauge + 0.6 * (chance > 0.999) * (gauge > 0)).round(4)),
        pl.when(chance.reverse() > 0.002).then(pl.col("Entry temperature (C)")),
    )
    return log if truth else log.drop("true_mm")
