"""How a sensor has done of late against the lab, and whether someone should look at it."""

from collections.abc import Mapping, Sequence
from statistics import median_low

import numpy as np
from typing_extensions import TypedDict

from sublance.base.languages import _
from sublance.live.records import Score

RECENT = 30
_RUN = 10
_MISSES = 5  # a sound 90 % band misses this many of ten in one run out of 600
_WORSE = 1.3
_FEWEST_TO_COMPARE, _TIMES_THE_OTHERS = 8, 3.5
_HELD_OF_A_RUN, _HELD_OF_ALL = 3, 5  # a real step has two held, and is then accepted


class RecentError(TypedDict):
    """Of the last `n` results, `held` of which are suspect. `drift` says why the alarm is on."""

    n: int
    held: int
    rmse: float | None
    baseline_rmse: float | None
    coverage: float | None
    drift: str | None


def recent_error(scores: Sequence[Score]) -> RecentError:
    """Results that are held count too: for all that anyone knows, they are right."""
    if not scores:
        return RecentError(n=0, held=0, rmse=None, baseline_rmse=None, coverage=None, drift=None)
    lab, estimate, low, high, baseline, held = np.array(scores, float).T
    errors, missed = estimate - lab, (lab < low) | (lab > high)
    rmse, baseline_rmse = (float(np.sqrt(np.mean(e**2))) for e in (errors, baseline - lab))
    last, half_band = errors[-_RUN:], np.mean(high[-_RUN:] - low[-_RUN:]) / 2
    drift = None
    if held.sum() >= _HELD_OF_ALL or held[-_RUN:].sum() >= _HELD_OF_A_RUN:
        drift = _(
            "{held} of the last {results} results were held as suspect",
            held=int(held.sum()),
            results=len(lab),
        )
    elif (misses := int(missed[-_RUN:].sum())) >= _MISSES:
        drift = _(
            "{misses} of the last {results} results fell outside the band",
            misses=misses,
            results=len(last),
        )
    elif abs(np.sign(last).sum()) == _RUN and abs(last.mean()) > half_band / 2:
        if last[0] > 0:
            drift = _("the last {estimates} estimates were all too high", estimates=_RUN)
        else:
            drift = _("the last {estimates} estimates were all too low", estimates=_RUN)
    elif len(lab) >= 2 * _RUN and rmse > _WORSE * baseline_rmse:
        drift = _("repeating the last lab result would have done clearly better")
    return RecentError(
        n=len(lab),
        held=int(held.sum()),
        rmse=rmse,
        baseline_rmse=baseline_rmse,
        coverage=float(1 - missed.mean()),
        drift=drift,
    )


def recent_errors(scores: Mapping[str, Sequence[Score]]) -> dict[str, RecentError]:
    """For each of several groups. They share their band, which one bad group soon widens for all,
    so each is also held against the others.
    """
    errors = {group: recent_error(own) for group, own in scores.items()}
    misses = {
        group: float(np.median([abs(each.estimate - each.lab) for each in own[-_RUN:]]))
        for group, own in scores.items()
        if len(own) >= _FEWEST_TO_COMPARE
    }
    usual = median_low(misses.values()) if misses else 0.0
    for group, miss in misses.items():
        if miss > _TIMES_THE_OTHERS * usual > 0 and not errors[group]["drift"]:
            errors[group]["drift"] = _("its errors are several times those of the others")
    return errors
