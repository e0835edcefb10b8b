"""Errors, and whether one set of them is really smaller than another."""

from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats

FEWEST_RESULTS = 20
Figures = dict[str, float | None]


class Gain(NamedTuple):
    """The share by which an RMSE is lower than another, with its 95 % confidence interval."""

    value: float
    low: float
    high: float


def figures(lab: Floats, estimate: Floats) -> Figures:
    """RMSE, MAE, mean relative error, r and R². What is undefined is None.

    >>> figures(np.array([1.0, 3.0]), np.array([2.0, 2.0]))["r"] is None
    True
    """
    both = np.isfinite(lab) & np.isfinite(estimate)
    lab, estimate = lab[both], estimate[both]
    if not len(lab):
        return {"n": 0} | dict.fromkeys(("rmse", "mae", "mre", "r", "r2"))
    errors, nonzero, varies = np.abs(estimate - lab), lab != 0, np.ptp(lab) > 0
    moves = np.ptp(estimate) > 1e-12 * np.abs(estimate).max()
    return {
        "n": len(lab),
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "mae": float(errors.mean()),
        "mre": float(np.mean(errors[nonzero] / np.abs(lab[nonzero]))) if nonzero.any() else None,
        "r": float(np.corrcoef(lab, estimate)[0, 1]) if varies and moves else None,
        "r2": float(1 - np.mean(errors**2) / lab.var()) if varies else None,
    }


def verdict_of(found: Gain | None, results: int) -> str:
    if results < FEWEST_RESULTS:
        return "too-little-data"
    return "better" if found and found.low > 0 else "no-better"


def gain(errors: Floats, rival: Floats, overlap: int = 1) -> Gain | None:
    """How much smaller `errors` are than `rival`'s on the same samples, in time order.

    The interval is on the log of the ratio of mean squares. Its variance is the equal-weighted
    cosine estimate (Lazarus, Lewis, Stock and Watson, 2018), which allows for autocorrelation.
    `overlap` is how many results in a row were estimated before any of them was known.
    """
    from scipy.special import stdtrit

    n, ours, theirs = len(errors), errors**2, rival**2
    if n < FEWEST_RESULTS or not theirs.any():
        return None
    if not ours.any():
        return Gain(1.0, 1.0, 1.0)
    influence = ours / ours.mean() - theirs / theirs.mean()
    terms = max(int(min(0.4 * n ** (2 / 3), n / (2 * overlap), 200)), 2)
    phase = np.pi * (np.arange(n) + 0.5) / n
    variance = np.mean([2 / n * (np.cos(j * phase) @ influence) ** 2 for j in range(1, terms + 1)])
    margin = stdtrit(terms, 0.975) * np.sqrt(variance / n)
    log_ratio = np.log(ours.mean() / theirs.mean())
    return Gain(*(float(1 - np.exp((log_ratio + side * margin) / 2)) for side in (0, 1, -1)))
