"""How a sensor has done of late against the lab, and whether someone should look at it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sublance.live.records import Score

RECENT = 30
_RUN = 10
_MISSES = 5  # a sound 90 % band misses this many of ten in one run out of 600
_WORSE = 1.3
_HELD_OF_A_RUN, _HELD_OF_ALL = 3, 5  # a real step has two held, and is then accepted


def recent_error(scores: Sequence[Score]) -> dict[str, Any]:
    """Results that are held count too: for all that anyone knows, they are right."""
    if not scores:
        figures = dict.fromkeys(("rmse", "baseline_rmse", "coverage", "drift"))
        return {"n": 0, "held": 0, **figures}
    lab, estimate, low, high, baseline, held = np.array(scores, float).T
    errors, missed = estimate - lab, (lab < low) | (lab > high)
    rmse, theirs = (float(np.sqrt(np.mean(e**2))) for e in (errors, baseline - lab))
    last, half_band = errors[-_RUN:], np.mean(high[-_RUN:] - low[-_RUN:]) / 2
    drift = None
    if held.sum() >= _HELD_OF_ALL or held[-_RUN:].sum() >= _HELD_OF_A_RUN:
        drift = f"{held.sum():.0f} of the last {len(lab)} results were held as suspect"
    elif (misses := missed[-_RUN:].sum()) >= _MISSES:
        drift = f"{misses} of the last {len(last)} results fell outside the band"
    elif abs(np.sign(last).sum()) == _RUN and abs(last.mean()) > half_band / 2:
        drift = f"the last {_RUN} estimates were all too {'high' if last[0] > 0 else 'low'}"
    elif len(lab) >= 2 * _RUN and rmse > _WORSE * theirs:
        drift = "repeating the last lab result would have done clearly better"
    figures = {"rmse": rmse, "baseline_rmse": theirs, "coverage": float(1 - missed.mean())}
    return {"n": len(lab), "held": int(held.sum()), **figures, "drift": drift}
