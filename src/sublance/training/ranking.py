"""Backtests of the same rows, ranked together with the baselines."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sublance.base.arrays import Floats
from sublance.training.backtest import Backtest
from sublance.training.verdict import Figures, Gain, figures, gain, verdict_of


@dataclass
class Entry:
    name: str
    figures: Figures
    over_baseline: Gain | None
    """Its gain over the stronger baseline."""
    over_best: Gain | None
    """Its gain over the first of the ranking, and so at most zero."""
    verdict: str

    def plain(self) -> dict[str, Any]:
        gains = {"over_baseline": self.over_baseline, "over_best": self.over_best}
        spread = {k: g._asdict() if g else dict.fromkeys(Gain._fields) for k, g in gains.items()}
        return (
            {"model": self.name, "coverage": None}
            | self.figures
            | spread
            | {"verdict": self.verdict}
        )


def rank(tests: dict[str, Backtest]) -> list[Entry]:
    """Least RMSE first. All are scored on the same rows: all but what each found suspect."""
    first = next(iter(tests.values()))
    judged = np.any([tested.judged for tested in tests.values()], axis=0)
    lab = np.where(judged, first.lab, np.nan)
    baselines = {name: v for name, v in first.baselines.items() if np.isfinite(v).any()}
    series = {name: tested.estimates.estimate for name, tested in tests.items()} | baselines
    scores = {name: figures(lab, values) for name, values in series.items()}
    order = sorted(series, key=lambda name: scores[name]["rmse"] or 0.0)
    rival = next(name for name in order if name in baselines)

    def errors(name: str) -> Floats:
        return (series[name] - lab)[judged]

    def over(name: str, other: str) -> Gain | None:
        return None if name == other else gain(errors(name), errors(other), first.job.survey.lag)

    entries = []
    for name in order:
        found, verdict = over(name, rival), "baseline"
        if name in tests:
            scores[name]["coverage"] = tests[name].figures["coverage"]
            verdict = verdict_of(found, int(judged.sum()))
        entries.append(Entry(name, scores[name], found, over(name, order[0]), verdict))
    return entries
