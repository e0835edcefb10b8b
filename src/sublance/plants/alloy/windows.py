"""What a window asks for, and whether analyses met it."""

import math
from collections.abc import Mapping

import numpy as np

from sublance.base.arrays import Floats
from sublance.plants.alloy.elements import terms_of


def target_of(low: Floats | float, high: Floats | float, aim: Floats | float = math.nan) -> Floats:
    """The aim, or else the middle of a window that has both its ends, or else NaN."""
    middle = np.where((low > 0) & (high < math.inf), (low + high) / 2, np.nan)
    return np.where(np.isnan(aim), middle, aim)


def unrounded(low: Floats, high: Floats, step: Floats | float) -> tuple[Floats, Floats]:
    """The true contents that a lab, which rounds to this step, reports as inside these limits.

    >>> np.round(unrounded(np.array(0.22), np.array(0.247), 0.01), 6)
    array([0.215, 0.245])
    """
    step = np.maximum(step, 1e-12)
    least = np.where(low > 0, step * (np.ceil(low / step - 1e-6) - 0.5), 0)
    most = step * (np.floor(high / step + 1e-6) + 0.5)
    return np.where(least < most, least, low), np.where(least < most, most, high)


def inside(
    finals: Mapping[str, Floats], windows: Mapping[str, tuple[Floats | float, Floats | float]]
) -> Floats:
    """For each heat, 1 if it met every limit and 0 if not. The limits may differ by heat.

    It is NaN for a heat that has no limit, or lacks an analysis that its limits need and that other
    heats have.
    """
    count = len(next(iter(finals.values()), ()))
    met, known, judged = np.ones(count, bool), np.ones(count, bool), np.zeros(count, bool)
    for name, (low, high) in windows.items():
        terms = {e: w for e, w in terms_of(name).items() if np.isfinite(finals.get(e, [])).any()}
        if not terms:
            continue
        # A lab may leave a residual element out of the carbon equivalent, but not these two.
        parts = [
            weight * (finals[e] if e in (name, "C", "Mn") else np.nan_to_num(finals[e]))
            for e, weight in terms.items()
        ]
        content = np.sum(parts, axis=0).round(9)
        is_limited = (np.asarray(low) > 0) | (np.asarray(high) < math.inf)
        judged |= is_limited
        known &= ~is_limited | np.isfinite(content)
        met &= ~is_limited | ((low <= content) & (content <= high))
    return np.where(judged & known, met, np.nan)
