"""A simulated converter shop. Its figures are typical orders of magnitude, not measurements.

Oxygen in the steel rises as the end-point carbon falls, and slag is carried into the ladle; both
burn alloy. The weight in the file is a little off the true one. The operators see the slag and the
ladle's level, which the file does not hold, and dose for them. So, as in real plants, their heats
all end much alike, and the file hides what a kilogram does.
"""

from typing import Any

import numpy as np
import polars as pl

from sublance.base.arrays import Floats
from sublance.plants.alloy.config import SCHEMA

ELEMENTS = ("C", "Mn", "Si", "P", "S")
ALLOYS = pl.DataFrame(
    [
        ("SiMn", 0.017, 0.66, 0.175, 0.0018, 0.0003, 7400.0),
        ("FeMn high carbon", 0.068, 0.75, 0.012, 0.0022, 0.0002, 7000.0),
        ("FeMn medium carbon", 0.015, 0.78, 0.015, 0.0018, 0.0002, 10200.0),
        ("FeSi75", 0.001, 0.0, 0.75, 0.0003, 0.0002, 7200.0),
        ("Silicon carbide", 0.28, 0.0, 0.56, 0.0, 0.0005, 6100.0),
        ("Carburiser", 0.96, 0.0, 0.0, 0.0, 0.004, 4200.0),
    ],
    ["alloy", *ELEMENTS, "price"],
    orient="row",
)
_TRAMPS = {"P": [0, 0.045], "S": [0, 0.045]}
GRADES: dict[str, dict[str, list[float]]] = {
    "Rebar": {"C": [0.19, 0.25], "Mn": [1.25, 1.55], "Si": [0.35, 0.6], **_TRAMPS},
    "Plate": {"C": [0.14, 0.2], "Mn": [1.0, 1.3], "Si": [0.2, 0.4], **_TRAMPS},
}
GRADES["Rebar"]["Ceq"] = [0, 0.52]
_CONTENTS = ALLOYS.select(ELEMENTS).to_numpy()
_YIELDS = np.array([0.92, 0.91, 0.8, 1, 1])
_BY_OXYGEN = np.array([0.018, 0.01, 0.025, 0, 0])
_BY_SLAG = np.array([0.015, 0.014, 0.03, 0, 0])
_BY_CHANCE = np.array([0.012, 0.006, 0.012, 0, 0])
_LAB_ERROR = np.array([0.003, 0.008, 0.005, 0.0007, 0.0007])
_STEP_KG = 5


class Shop:
    """The heats are drawn once, so that any two ways of dosing meet the same luck."""

    def __init__(self, heats: int = 600, seed: int = 0) -> None:
        random = np.random.default_rng(seed)
        self.grades = np.where(random.random(heats) < 0.7, "Rebar", "Plate")
        oxygen, slag, level, heat = random.normal(size=(4, heats))
        self.steel_kg = (random.normal(80_000, 2000, heats) / 50).round() * 50
        self._true_kg = self.steel_kg * (1 + 0.02 * level)
        self.temperature = (1660 + 8 * oxygen + 12 * heat).round()
        others = random.normal([0.1, 0.003, 0.02, 0.025], [0.02, 0.001, 0.004, 0.004], (heats, 4))
        self.initial = np.column_stack([0.06 * np.exp(-0.25 * oxygen), others]).clip(1e-3).round(3)
        seen = _YIELDS - np.outer(oxygen, _BY_OXYGEN) - np.outer(slag, _BY_SLAG)
        self._yields = seen + _BY_CHANCE * random.normal(size=(heats, 5))
        self._errors = _LAB_ERROR * random.normal(size=(heats, 5))
        self._errors[:, 3] += 0.002 + 0.0005 * slag  # phosphorus comes back from the slag
        judged_kg = self._true_kg * (1 + 0.005 * random.normal(size=heats))
        self.operators_kg = self._dose(seen, judged_kg)

    def _dose(self, yields: Floats, steel_kg: Floats) -> Floats:
        """The middle of the window, from a habitual mix trimmed with three alloys."""
        aims = np.array([[np.mean(GRADES[g][e]) for e in ELEMENTS[:3]] for g in self.grades])
        needed = (1.025 * aims - self.initial[:, :3]) * steel_kg[:, None] / 100 / yields[:, :3]
        kg, trims = np.zeros((len(aims), len(ALLOYS))), [0, 3, 5]
        kg[:, [1, 2, 4]] = np.where(self.grades[:, None] == "Rebar", [150, 200, 80], [400, 100, 40])
        lacking = needed - kg @ _CONTENTS[:, :3]
        kg[:, trims] = np.linalg.solve(_CONTENTS[trims, :3].T, lacking.T).T
        return (kg.clip(0) / _STEP_KG).round() * _STEP_KG

    def finals(self, additions_kg: Floats) -> dict[str, Floats]:
        """What the lab would report, in per cent, after these doses of (heats, alloys)."""
        held = self.initial * self._true_kg[:, None] + 100 * self._yields * (
            additions_kg @ _CONTENTS
        )
        final = held / (self._true_kg + additions_kg.sum(axis=1))[:, None] + self._errors
        return dict(zip(ELEMENTS, final.round(3).T, strict=True))

    def table(self) -> pl.DataFrame:
        """The operators' heats, as the plant would log them."""
        return pl.DataFrame(
            {
                "heat": [f"H{number:05}" for number in range(1, len(self.grades) + 1)],
                "grade": self.grades,
                "steel_kg": self.steel_kg,
                "temperature": self.temperature,
                **{f"endpoint_{e}": self.initial[:, i] for i, e in enumerate(ELEMENTS)},
                **dict(zip(ALLOYS["alloy"], self.operators_kg.T, strict=True)),
                **{f"final_{e}": values for e, values in self.finals(self.operators_kg).items()},
            }
        )

    def heat(self, row: int) -> dict[str, Any]:
        """What is known of a heat at tapping, as keywords for advice."""
        initial = dict(zip(ELEMENTS, self.initial[row].tolist(), strict=True))
        grade, steel_kg = str(self.grades[row]), float(self.steel_kg[row])
        return {"steel_kg": steel_kg, "grade": grade, "initial": initial}


def shop_config() -> dict[str, Any]:
    names = {"heat": "heat", "grade": "grade", "steel": "steel_kg", "temperature": "temperature"}
    stages = {"initial": "endpoint", "final": "final"}
    analyses = {role: {e: f"{name}_{e}" for e in ELEMENTS} for role, name in stages.items()}
    settings = {name: setting.default for name, setting in SCHEMA.settings.items()}
    own = {"weight": "tapped", "grades": GRADES, "step_kg": {"*": _STEP_KG}}
    return {"columns": names | analyses, "settings": settings | own}
