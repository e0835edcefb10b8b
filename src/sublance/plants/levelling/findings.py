"""What a fit found out about a mill, for its summary and its report."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sublance.base.arrays import Bools
from sublance.base.languages import _
from sublance.base.messages import Remark, worded
from sublance.engine.intake.curves import CAMBER
from sublance.engine.levelling.roll_changes import ROLL_CHANGE
from sublance.models import SVRModel
from sublance.plants.levelling.authority import Authority
from sublance.plants.levelling.backtest import Tested
from sublance.plants.levelling.bars import Bars
from sublance.plants.levelling.caveats import dead_instruments
from sublance.plants.levelling.config import SCHEMA
from sublance.plants.levelling.parts import Limits
from sublance.plants.levelling.screening import Screening
from sublance.plants.levelling.strips import Between
from sublance.training.backtest import Backtest


@dataclass(eq=False)
class Strategy:
    """One stand's preset from one measure of the head, with the other screened variables."""

    stand: str
    measure: str
    svr: SVRModel
    preset_spread: float
    """Of the good coils' presets, which is the unit that the SVR works in."""
    tested: Backtest

    @property
    def name(self) -> str:
        """Its key in the summary, which is the same in every language."""
        return f"{self.stand} from {'camber' if self.measure == CAMBER else 'mean deviation'}"

    @property
    def inputs(self) -> list[str]:
        return self.tested.job.spec.inputs

    def scores(self, to_mm: float) -> dict[str, Any]:
        figures, presets = self.tested.figures, self.tested.lab
        mean_size = np.abs(presets[np.isfinite(presets)]).mean() if figures["n"] else 0

        def mse_mm2(rmse: float | None) -> float | None:
            return None if rmse is None else (to_mm * rmse) ** 2

        return {
            "inputs": self.inputs,
            "C": self.svr.C_,
            "sigma": (2 * self.svr.gamma_) ** -0.5,
            "cv_mse_mm2": mse_mm2(float(self.preset_spread * np.sqrt(self.svr.best_mse_))),
            "n": figures["n"],
            "mse_mm2": mse_mm2(figures["rmse"]),
            # Presets pass through zero, so a mean of each coil's own ratio would say nothing.
            "relative_error": float((figures["mae"] or 0.0) / mean_size) if mean_size else None,
            "r": figures["r"],
            "mean_mse_mm2": mse_mm2(self.tested.baseline_figures["mean"]["rmse"]),
            "verdict": self.tested.verdict,
        }


def strategy_title(stand: str, measure: str) -> str:
    if measure == CAMBER:
        return _("{stand} from camber", stand=stand)
    return _("{stand} from mean deviation", stand=stand)


def best_strategies(strategies: list[Strategy]) -> list[Strategy]:
    """For each stand, by cross-validation: a choice by the test would flatter its figures."""
    return [
        min((s for s in strategies if s.stand == stand), key=lambda s: s.svr.best_mse_)
        for stand in dict.fromkeys(each.stand for each in strategies)
    ]


@dataclass
class Findings:
    bars: Bars
    limits: Limits
    good: Bools
    """Which coils ran well."""
    between: Between
    authority: dict[str, Authority]
    stands: list[str]
    why_these_stands: str
    screening: dict[str, Screening]
    strategies: list[Strategy]
    tested: Tested
    alarm: Remark | None
    """The one that is on after the last bar."""

    @property
    def training(self) -> int:
        return self.bars.training

    @property
    def in_use(self) -> list[Strategy]:
        return best_strategies(self.strategies)

    @property
    def method(self) -> str:
        return str(self.bars.config.settings["method"])

    @property
    def roll_changes(self) -> int:
        return int(self.bars.stream.cells[ROLL_CHANGE].sum())

    def scores_of(self, strategy: Strategy) -> dict[str, Any]:
        to_mm = self.bars.config.columns["preset"][strategy.stand].factor
        return strategy.scores(to_mm) | {"in_use": strategy in self.in_use}

    @property
    def summary(self) -> dict[str, Any]:
        rule = self.tested.steering.rule
        wedge, off_centre = rule.effect.slopes.tolist()
        return {
            "bars": len(self.bars),
            "method": self.method,
            "verdict": self.tested.methods[self.method].verdict,
            "against_the_crews": {name: each.summary for name, each in self.tested.methods.items()},
            "lacking": SCHEMA.lacking(self.bars.config.document),
            "dead_instruments": dead_instruments(self.bars, self.between),
            "alarm": worded([self.alarm]) if self.alarm else None,
            "roll_changes": self.roll_changes,
            "steering": {
                "inputs": rule.inputs,
                "wedge_um_per_mm": dict(zip(self.stands, wedge, strict=True)),
                "off_centre_mm_per_mm": dict(zip(self.stands, off_centre, strict=True)),
                "head_rms_mm": {
                    stand: {"crews": crews, "steered": steered}
                    for stand, (crews, steered) in self.tested.heads.items()
                },
            },
            "limits": self.limits._asdict(),
            "good": {
                "training": int(self.good[: self.training].sum()),
                "test": int(self.good[self.training :].sum()),
            },
            "authority": {
                stand: {"mm_per_mm": found.head, "error": found.error, "bars": found.bars}
                for stand, found in self.authority.items()
            },
            "stands": self.stands,
            "screening": {
                stand: {
                    "preset": found.preset.kept_weights,
                    "barred": found.barred,
                    "applied": found.applied.kept_weights if found.applied else None,
                }
                for stand, found in self.screening.items()
            },
            "strategies": {each.name: self.scores_of(each) for each in self.strategies},
        }
