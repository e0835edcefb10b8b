"""What a report opens with: whether to use the sensor, and by how much it usually misses."""

from typing import NamedTuple

import numpy as np

from sublance.base.languages import N_, _
from sublance.report.summary import number, percent, rival_name, with_unit
from sublance.training.backtest import Backtest

ADVICE = {
    "better": N_("Worth using."),
    "no-better": N_("Not shown to be worth using."),
    "too-little-data": N_("Too early to say."),
}


class Headline(NamedTuple):
    verdict: str
    """One of the keys of `ADVICE`."""
    advice: str
    cards: list[tuple[str, str]]
    """Each has a figure, and what it is."""


class UsualMisses(NamedTuple):
    """Mean absolute errors on the results that the verdict rests on. None if there are none."""

    sensor: float | None
    baseline: float | None
    unit: str | None


def usual_misses(tested: Backtest) -> UsualMisses:
    spec = tested.job.spec
    if not tested.judged.any():
        return UsualMisses(None, None, spec.units.get(spec.target))
    series = tested.estimates.estimate, tested.baselines[tested.rival]
    ours, theirs = (float(np.abs(tested.errors(each)).mean()) for each in series)
    return UsualMisses(ours, theirs, spec.units.get(spec.target))


def in_unit(size: float | None, unit: str | None) -> str:
    """A miss as a manager reads it."""
    return "-" if size is None else with_unit(number(size, 2), unit)


def headline(tested: Backtest) -> Headline:
    """The figures rest on the same results as the verdict, so that one slip sways neither."""
    judged, issued, advice = tested.judged, tested.estimates, _(ADVICE[tested.verdict])
    if not judged.any():
        return Headline(tested.verdict, advice, [])
    ours, theirs, unit = usual_misses(tested)
    large = float(np.quantile(np.abs(tested.errors(issued.estimate)), 0.9))
    inside = ((issued.low <= tested.lab) & (tested.lab <= issued.high))[judged]
    cards: list[tuple[str, str]] = [
        (
            in_unit(ours, unit),
            _("is the sensor's usual miss of {target}", target=tested.job.spec.target),
        ),
        (in_unit(theirs, unit), _("is the usual miss of {baseline}", baseline=rival_name(tested))),
        (in_unit(large, unit), _("or less is the sensor's miss on nine results in ten")),
        (
            percent(inside.mean()),
            _("of {count:,} results fell inside its 90 % band", count=len(inside)),
        ),
    ]
    return Headline(tested.verdict, advice, cards)
