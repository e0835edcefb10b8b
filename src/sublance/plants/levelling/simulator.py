"""A simulated hot-strip mill: how a bar's head steers through seven finishing stands.

Offsets are positive towards the drive side, and a positive levelling opens that side. The
constants are typical orders of magnitude, and describe no real mill.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from sublance.base.arrays import Floats
from sublance.numerics.linear import exponential_means

FREEDOM = (0.3, 0.13, 0.055, 0.025, 0.012, 0.007, 0.004)
"""The share of a pass's bend that neither sideways flow nor the grip of earlier stands takes up."""
_SCREWS_MM, _MODULUS_MN_MM, _STAND_SPACING_MM, _GUIDES_MM = 2600.0, 6.0, 5500.0, 150.0
_DRAFT_SHARES = np.cumsum([0.23, 0.21, 0.17, 0.14, 0.11, 0.085, 0.055])
_FORCES_MN = np.array([20.0, 19.0, 17.0, 14.0, 12.0, 10.0, 8.0])
_CAMPAIGN_BARS, _SHIFT_BARS, _GAUGED_BARS, _GAUGED_STANDS = 90, 200, 800, 4
_ALONG = np.linspace(0, 1, 41)
_HEAD = _ALONG <= 0.2
_HOOK = np.clip(1 - _ALONG / 0.2, 0, 1) ** 2


class Threading(NamedTuple):
    """What leaves each stand: (stands, bars), and for the deviation (stands, bars, along)."""

    deviation_mm: Floats
    wedge_mm: Floats
    force_difference_mn: Floats

    @property
    def head_mm(self) -> Floats:
        return self.deviation_mm[..., _HEAD].mean(axis=-1)


class SimulatedMill:
    """A run of bars with the operators' presets, which can be threaded again under others."""

    def __init__(
        self, bars: int = 2500, seed: int = 0, freedom: tuple[float, ...] = FREEDOM
    ) -> None:
        self.bars, self.seed, self.freedom = bars, seed, freedom
        self._random = np.random.default_rng(seed)
        self.names = np.array([f"C{260001 + bar}" for bar in range(bars)])
        self._schedule()
        self._rough()
        self._operate()

    def _noise(self, spread: float) -> Floats:
        return self._random.normal(0, spread, self.bars)

    def _wander(self, spread: float, keep: float) -> Floats:
        shocks = self._noise(spread * np.sqrt((1 + keep) / (1 - keep)))
        return exponential_means(shocks[:, None], np.zeros(1), keep)[1:, 0]

    def _held(self, values: Floats, bars: int) -> Floats:
        return values[np.arange(self.bars) // bars]

    def _schedule(self) -> None:
        pick = self._random.choice
        self.width = self._held(pick([1050.0, 1150, 1250, 1350, 1450], self.bars), 6)
        self.aim = self._held(pick([2.3, 2.75, 3.0, 3.5, 4.5], self.bars), 6)
        self.bar = self._held(pick([36.0, 38, 40, 42, 44], self.bars), 6) + self._noise(0.2)
        self.temperature = 1060 + self._wander(12, 0.9) + self._noise(6)
        self.length_m = 2400 / self.bar + self._noise(2.5)
        self.exits = self.bar * (self.aim / self.bar) ** _DRAFT_SHARES[:, None]
        hardness = self._held(pick([0.92, 1.0, 1.1], self.bars), 6) * self.width / 1250
        self.hardness = hardness * np.exp((1060 - self.temperature) / 400)
        self.forces = _FORCES_MN[:, None] * self.hardness * np.log(self.bar / self.aim) / 2.55
        # Each roll change leaves a stand a little out of level, and it wears on from there.
        self.zero_errors = np.array(
            [
                self._held(self._noise(0.05), _CAMPAIGN_BARS) + self._wander(0.02, 0.98)
                for _ in range(7)
            ]
        )

    def _pass(
        self, tilt: Floats, wedge: Floats, off_centre: Floats, sizes: tuple[Floats, Floats, Floats]
    ) -> tuple[Floats, Floats, Floats]:
        """The exit wedge, the curvature from its change of ratio, and the force difference."""
        force, entry_mm, exit_mm = sizes
        plastic, across = force / (entry_mm - exit_mm), self.width / _SCREWS_MM
        # A strip off centre, or colder on one side, loads that side and so opens it.
        load = 2 * force * off_centre / _SCREWS_MM + force * self.harder_side * across / 6
        opening = across * (tilt + load / (_MODULUS_MN_MM / 2))
        leaves = (_MODULUS_MN_MM * opening + plastic * wedge) / (_MODULUS_MN_MM + plastic)
        curvature = (leaves / exit_mm - wedge / entry_mm) / self.width
        return leaves, curvature, load + plastic * (wedge - leaves) * across / 6

    def _rough(self) -> None:
        self.harder_side = self._wander(0.04, 0.7)
        self.r2_tilt = self._wander(0.15, 0.9) + self._noise(0.1)
        self.r2_force = 24 * self.hardness
        off_centre, sizes = self._noise(7), (self.r2_force, 1.6 * self.bar, self.bar)
        self.wedge, curvature, self.r2_load = self._pass(
            self.r2_tilt, self._noise(0.15), off_centre, sizes
        )
        self.r2_load += self._noise(0.05)
        self.hook = 0.07 * curvature * 12_000**2 / 2 + self._noise(24)
        bow = self._noise(3)[:, None] * np.sin(np.pi * _ALONG)
        tail = self._noise(25)[:, None] * _HOOK[::-1]
        self.centre_line = off_centre[:, None] + self.hook[:, None] * _HOOK + bow + tail
        self.knocks = np.array([self._noise(2.5) for _ in range(7)])

    def _operate(self) -> None:
        """Operators steer against the head that they see and R2's panel, each crew in its way."""
        seen = 0.4 * self.hook + 1.4 * self.centre_line[:, _HEAD].mean(axis=1)
        habit = -0.008 * seen - 0.3 * self.r2_load + 0.4 * self.r2_tilt + 0.015 * (self.bar - 40)
        trims = -exponential_means(self.zero_errors.T, np.zeros(7), 0.9)[:-1].T
        self.presets = trims
        for stand, share in enumerate([1.0, 0.6, 0.0, 0.0]):
            crews = self._random.normal(0, 0.05, 4)[np.arange(self.bars) // _SHIFT_BARS % 4]
            scatter = self._noise(0.1 + 0.15 * share)
            self.presets[stand] += share * habit * (1 + self._noise(0.25)) + crews + scatter
        self.presets = self.presets.clip(-2, 2).round(2)

    def thread(self, presets: Mapping[str, Floats] | None = None) -> Threading:
        """Roll the heads. Stands are named F1 to F7; the operators set what is absent or NaN."""
        line, wedge, entry, stands = self.centre_line, self.wedge, self.bar, []
        for stand, own in enumerate(self.presets):
            given = (presets or {}).get(f"F{stand + 1}", own)
            tilt = np.where(np.isnan(given), own, given) + self.zero_errors[stand]
            sizes = self.forces[stand], entry, self.exits[stand]
            wedge, curvature, load = self._pass(tilt, wedge, line[:, _HEAD].mean(axis=1), sizes)
            # Old curvature falls with the square of the elongation, so old offsets stay as they
            # were. The new bend acts until the next stand takes the head and tension holds it.
            swing = self.freedom[stand] * curvature * _STAND_SPACING_MM**2 / 2 + self.knocks[stand]
            line = _GUIDES_MM * np.tanh((line + swing[:, None] * _HOOK) / _GUIDES_MM)
            entry = self.exits[stand]
            stands.append((line, wedge, load))
        return Threading(*map(np.array, zip(*stands, strict=True)))

    def tables(self) -> dict[str, pl.DataFrame]:
        """What the mill logs: `coils`, `centre-lines` after R2, and `inter-stand` deviations."""
        self._random, rolled = np.random.default_rng([self.seed, 1]), self.thread()
        bars = np.arange(self.bars)
        between = [
            self._curves(bars[-_GAUGED_BARS:], rolled.deviation_mm[stand], stand, 4.0)
            .rename(
                {"Position (m)": "Strip length (m)", "Centre-line offset (mm)": "Deviation (mm)"}
            )
            .insert_column(1, pl.lit(f"F{stand + 1}").alias("Stand"))
            for stand in range(_GAUGED_STANDS)
        ]
        return {
            "coils": self._coils(rolled),
            "centre-lines": self._curves(bars, self.centre_line, None, 1.5),
            "inter-stand": pl.concat(between),
        }

    def _curves(
        self, bars: np.ndarray, lines: Floats, stand: int | None, step_m: float
    ) -> pl.DataFrame:
        """A camera's samples, at even distances, with noise, steam and lost frames."""
        lengths = self.length_m * (1 if stand is None else self.bar / self.exits[stand])
        places = [np.arange(0.0, float(lengths[bar]), step_m) for bar in bars]
        offsets = np.concatenate(
            [np.interp(x, _ALONG * lengths[b], lines[b]) for b, x in zip(bars, places, strict=True)]
        )
        offsets += self._random.normal(0, 1.5, len(offsets))
        offsets += 200 * (self._random.random(len(offsets)) < 0.001)
        columns = {
            "Coil": np.repeat(self.names[bars], list(map(len, places))),
            "Position (m)": np.concatenate(places),
            "Centre-line offset (mm)": offsets.round(1),
        }
        return pl.DataFrame(columns).filter(self._random.random(len(offsets)) > 0.01)

    def _coils(self, rolled: Threading) -> pl.DataFrame:
        noise, wander = self._noise, self._wander
        speed = 3.2 + wander(0.2, 0.8)
        columns = {
            "R2 force difference (kN)": 1000 * self.r2_load,
            "R2 gap difference (mm)": self.r2_tilt + noise(0.02),
            "R2 gap (mm)": self.bar - self.r2_force / _MODULUS_MN_MM,
            "R2 force (kN)": 1000 * self.r2_force + noise(300),
            "R2 torque (kN m)": 130 * self.r2_force + noise(150),
            "R2 speed (m/s)": speed,
            "R2 current (A)": 55 * self.r2_force * speed + noise(200),
            "R2 exit temperature (C)": self.temperature + noise(4),
            "R2 exit width (mm)": self.width + 12 + noise(3),
            "R2 guide opening (mm)": self.width + 60 + noise(15),
            "R2 edger force (kN)": 1500 + wander(200, 0.6),
            "R2 descaler pressure (MPa)": 18 + noise(0.5),
            "R1 force (kN)": 21_000 * self.hardness + noise(900),
            "R1 force difference (kN)": 1500 * self.harder_side + noise(200),
            "R1 gap difference (mm)": wander(0.2, 0.9),
            "R1 speed (m/s)": 2.1 + wander(0.15, 0.8),
            "Slab discharge temperature (C)": self.temperature + 170 + noise(12),
            "Slab time in furnace (min)": 190 + wander(20, 0.95),
            "Target thickness (mm)": self.aim,
            "Threading speed setup (m/s)": 19 / np.sqrt(self.aim) + noise(0.3),
            "Side guide setup (mm)": self.width + 40 + noise(10),
        }
        outcomes = {}
        for stand in range(_GAUGED_STANDS):
            name, head = f"F{stand + 1}", rolled.head_mm[stand]
            load = 1000 * rolled.force_difference_mn[stand] + noise(40)
            tension = 0.2 * head + noise(4)
            columns |= {
                f"{name} bending setup (kN)": 700 + wander(120, 0.8),
                f"{name} roll shift setup (mm)": wander(50, 0.7),
                f"{name} force (kN)": 1000 * self.forces[stand] + noise(300),
                f"{name} force difference (kN)": load,
                f"{name} torque difference (kN m)": noise(30),
                f"{name} speed difference (%)": noise(0.2),
                f"{name} looper tension difference (kN)": tension,
            }
            outcomes[f"{name} levelling preset (mm)"] = self.presets[stand]
            # Once the strip is through, the operator levels on the load cells and the looper.
            applied = -3e-4 * load - 0.008 * tension + noise(0.04)
            outcomes[f"{name} levelling applied (mm)"] = applied
        outcomes["F7 wedge (um)"] = 1000 * rolled.wedge_mm[-1] + noise(2)
        outcomes["F7 off-centre (mm)"] = rolled.head_mm[-1] + noise(1.5)
        for values in (*columns.values(), outcomes["F7 wedge (um)"]):
            lost = self._random.random(self.bars) < 0.002
            if values is not self.aim:
                values[lost] = np.nan
        seconds = np.cumsum(self._random.integers(110, 170, self.bars)).astype("timedelta64[s]")
        times = np.datetime64(datetime(2026, 3, 2), "us") + seconds
        numbers = {name: values.round(2) for name, values in (columns | outcomes).items()}
        campaign = 1 + np.arange(self.bars) // _CAMPAIGN_BARS
        labels = {"Time": times, "Coil": self.names, "Campaign": campaign}
        return pl.DataFrame(labels | numbers, nan_to_null=True)
