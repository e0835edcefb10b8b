"""A simulated ladle furnace that trims stainless steel to each order. It shares nothing with ours.

The first sample is a little off the truth, the melters dose from it by a rule of thumb, and each
alloy has its own yield. Chromium comes from two alloys, in a mix that follows what is in the bins.
"""

import numpy as np
import polars as pl

ALLOYS = pl.DataFrame(
    {
        "Material": ["FeCr LC", "FeCr fines", "FeMn LC", "FeMo"],
        "Cr %": [68.0, 62.0, 0, 0],
        "Mn %": [0.0, 0, 82.0, 0],
        "Mo %": [0.0, 0, 0, 65.0],
        "Price, EUR/t": [3100.0, 1900.0, 2000.0, 30_000.0],
    }
)
ELEMENTS = ("Cr", "Mn", "Mo")
_CONTENTS = ALLOYS["Cr %", "Mn %", "Mo %"].to_numpy()


class TrimShop:
    def __init__(self, heats, seed, fines=0.96, lab=0.04, habit=0.1):
        """`fines` is that alloy's yield, `lab` the error of chromium, `habit` the melters' own."""
        random = np.random.default_rng(seed)
        self.yields = np.array([0.96, fines, 0.88, 0.98])
        self.steel_kg = random.normal(60_000, 3000, heats).round(-2)
        self.aims = random.choice([11.5, 11.7, 12.0], heats)[:, None] * [1, 0, 0] + [0, 0.6, 0.5]
        self._true = self.aims - random.normal([0.7, 0.2, 0.06], [0.3, 0.06, 0.03], (heats, 3))
        errors = random.normal(size=(2, heats, 3)) * lab * np.array([1, 0.25, 0.15])
        self.sample, self._error = (self._true + errors[0]).round(2), errors[1]
        self._luck = random.normal(1, 0.04, (heats, 1))
        self.low, self.high = (self.aims + sign * np.array([0.15, 0.04, 0.02]) for sign in (-1, 1))
        lacking = (self.aims * 1.012 - self.sample).clip(0) * self.steel_kg[:, None]
        lacking *= random.normal(1, habit, (heats, 3)) / 0.93
        share = random.choice([0, 0.3, 0.6], heats)
        parts = np.column_stack([1 - share, share, np.ones((heats, 2))])
        self.operators_kg = (lacking[:, [0, 0, 1, 2]] * parts / _CONTENTS.max(axis=1)).round()

    def finals(self, kg):
        gained = (kg * self.yields * self._luck) @ _CONTENTS
        mass = self.steel_kg + kg.sum(axis=1)
        return ((self._true * self.steel_kg[:, None] + gained) / mass[:, None] + self._error).round(
            2
        )

    def on_grade(self, kg):
        finals = self.finals(kg)
        return ((self.low - 1e-9 <= finals) & (finals <= self.high + 1e-9)).all(axis=1)

    def table(self):
        columns = {"Heat": np.arange(len(self.aims)) + 5001, "Steel weight, kg": self.steel_kg}
        figures = {
            "Initial {}": self.sample,
            "{} min": self.low.round(2),
            "{} max": self.high.round(2),
            "Order aim {}": self.aims,
            "Final {}": self.finals(self.operators_kg),
        }
        for name, values in figures.items():
            columns |= dict(zip(map(name.format, ELEMENTS), values.T, strict=True))
        return pl.DataFrame(
            columns | dict(zip(ALLOYS["Material"], self.operators_kg.T, strict=True))
        )
