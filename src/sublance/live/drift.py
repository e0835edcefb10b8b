"""How a sensor has done of late against the lab, and whether someone should look at it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sublance.live.records import Score

RECENT = 30
_RUN = 10
_MISSES = 5  # a sound 90 % band misses this many of ten in one run out of 600
_WORSE = 1.3


def recent_error(scores: Sequence[Score]) -> dict[str, Any]:
    """Results held as suspect are left out, so that one typing slip raises no alarm."""
    trusted = [score[:5] for score in scores if not score.suspect]
    if not trusted:
        return {"n": 0, "rmse": None, "baseline_rmse": None, "coverage": None, "drift": None}
    lab, estimate, low, high, baseline = np.array(trusted).T
    errors, missed = estimate - lab, (lab < low) | (lab > high)
    rmse, theirs = (float(np.sqrt(np.mean(e**2))) for e in (errors, baseline - lab))
    last, half_band = errors[-_RUN:], np.mean(high[-_RUN:] - low[-_RUN:]) / 2
    drift = None
    if (misses := missed[-_RUN:].sum()) >= _MISSES:
        drift = f"{misses} of the last {len(last)} results fell outside the band"
    elif abs(np.sign(last).sum()) == _RUN and abs(last.mean()) > half_band / 2:
        drift = f"the last {_RUN} estimates were all too {'high' if last[0] > 0 else 'low'}"
    elif len(lab) >= 2 * _RUN and rmse > _WORSE * theirs:
        drift = "repeating the last lab result would have done clearly better"
    figures = {"rmse": rmse, "baseline_rmse": theirs, "coverage": float(1 - missed.mean())}
    return {"n": len(lab), **figures, "drift": drift}
