"""What a report opens with: whether to use the sensor, and by how much it usually misses."""

from typing import NamedTuple

import numpy as np

from sublance.base.languages import N_, _
from sublance.report.summary import BASELINES, number, percent
from sublance.training.backtest import Backtest

ADVICE = {
    "better": N_("Worth using."),
    "no-better": N_("Not shown to be worth using."),
    "too-little-data": N_("Too early to say."),
}


class Headline(NamedTuple):
    advice: str
    cards: list[tuple[str, str]]
    """Each has a figure, and what it is."""


def headline(tested: Backtest) -> Headline:
    """The figures rest on the same results as the verdict, so that one slip sways neither."""
    judged, issued, spec = tested.judged, tested.estimates, tested.job.spec
    if not judged.any():
        return Headline(_(ADVICE[tested.verdict]), [])

    def in_unit(size: float) -> str:
        return f"{number(size, 2)} {spec.units.get(spec.target, '')}".strip()

    ours = np.abs(tested.errors(issued.estimate))
    theirs = np.abs(tested.errors(tested.baselines[tested.rival]))
    inside = ((issued.low <= tested.lab) & (tested.lab <= issued.high))[judged]
    cards = [
        (in_unit(ours.mean()), f"is the sensor's usual miss of {spec.target}"),
        (in_unit(theirs.mean()), f"is that of {BASELINES[tested.rival]}"),
        (in_unit(np.quantile(ours, 0.9)), "or less is its miss on nine results in ten"),
        (percent(inside.mean()), f"of {len(inside):,} results fell inside its 90 % band"),
    ]
    return Headline(_(ADVICE[tested.verdict]), cards)
