"""Step responses of several inputs at once, from a plant's own record.

The target is a sum of finite impulse responses and autoregressive noise, and both are fitted
together to the errors of prediction. That stays unbiased where operators answer the lab's results,
as a plain regression does not (Ljung, System Identification, 1999, section 13.5). Each response
has a prior that it fades, quickly or slowly (Chen, Ohlsson and Ljung, 2012), whose sizes are those
of the greatest evidence (MacKay, 1992).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from sublance.base.arrays import Floats, Ints

_FADES = (0.5, 0.9)
"""The share of a response's variance that outlasts a step of lag."""
_ROUNDS, _FIRST_MEMORY = 10, 0.7
_PERIODS, _FEWEST_SAMPLES_A_PERIOD = 4, 30
_WIDER = 0.2
_TINY = 1e-9


class StepResponses(NamedTuple):
    """Each is (inputs, windows). The last two are so for each quarter, and then each half."""

    steps: Floats
    sd: Floats
    period_steps: Floats
    period_sd: Floats


def step_responses(
    windows: Floats, edges: Ints, static: Floats, y: Floats, earlier: Ints
) -> tuple[StepResponses, StepResponses]:
    """The responses of the inputs with a past, and those of the `static` ones.

    Args:
        windows: (samples, inputs, windows), each input's mean over each window of lags.
        edges: The first lag of each window, and then the end of the last.
        static: (samples, further inputs), of which only the present value counts.
        y: For each sample, in order of time. All are standardised.
        earlier: (samples, order), the samples before each in its group. Those that lack some
            have -1, and serve only as the past of others.
    """
    samples, inputs, width = windows.shape
    X, used = np.hstack([windows.reshape(samples, -1), static]), (earlier >= 0).all(axis=1)
    kernels = np.array([_fading(edges, fade) for fade in _FADES])
    sizes, weights = np.full((inputs, len(kernels)), 0.1), np.zeros(X.shape[1])
    memory = _FIRST_MEMORY * (np.arange(earlier.shape[1]) == 0)
    both, earlier = np.column_stack([X, y]), earlier[used]
    for _ in range(_ROUNDS):
        # One step of Gauss-Newton, in which the noise's own weights are taken out first.
        filtered = both[used] - sum(
            weight * both[rows] for weight, rows in zip(memory, earlier.T, strict=True)
        )
        nuisance = np.column_stack([(y - X @ weights)[earlier], np.ones(len(earlier))])
        explained = np.linalg.lstsq(nuisance, filtered)[0]
        filtered -= nuisance @ explained
        A, b = filtered[:, :-1], filtered[:, -1]
        noise = float(np.mean((b - A @ weights) ** 2)) + _TINY
        prior = block_diag(*np.tensordot(sizes, kernels, 1), np.eye(static.shape[1]))
        weights, covariance, information = _posterior(A, b, noise, prior)
        memory = memory + (explained[:-1, -1] - explained[:-1, :-1] @ weights)
        pull = A.T @ (b - A @ weights) / noise
        sizes = _renewed(sizes, kernels, pull, information)

    sums = block_diag(*[np.tri(width)] * inputs, np.eye(static.shape[1]))
    steps, sd = sums @ weights, np.sqrt(np.vecdot(sums @ covariance, sums))
    # Gains of opposite signs cancel in the whole record, so each period gets a wider prior.
    wide = block_diag(*np.tensordot(sizes + _WIDER, kernels, 1), np.eye(static.shape[1]))
    periods = int(np.clip(len(b) // _FEWEST_SAMPLES_A_PERIOD, 1, _PERIODS))
    rows = [*np.array_split(np.arange(len(b)), periods), *np.array_split(np.arange(len(b)), 2)]
    gains, gain_sd = _by_period(A, b, rows, wide, sums, weights)
    # A gain that wanders is known less well than any one fit would say (Birge, 1932).
    scatter = ((gains - gains[:periods].mean(axis=0)) / gain_sd)[:periods] ** 2
    sd *= np.sqrt(scatter.sum(axis=0) / max(periods - 1, 1)).clip(1)
    first, found = inputs * width, (steps, sd, gains, gain_sd)
    return (
        StepResponses(
            *(each[..., :first].reshape(*each.shape[:-1], inputs, width) for each in found)
        ),
        StepResponses(*(each[..., first:, None] for each in found)),
    )


def _fading(edges: Ints, fade: float) -> Floats:
    """The covariance of the windows' weights, for a whole gain of variance 1.

    Half of it is smooth, and half is not, for a response that comes at once after a dead time.
    """
    widths, left = np.diff(edges), fade ** edges[:-1].astype(float)
    smooth, sudden = np.outer(widths, widths) * np.minimum.outer(left, left), np.diag(widths * left)
    return (smooth / smooth.sum() + sudden / sudden.sum()) / 2


def _posterior(A: Floats, b: Floats, noise: float, prior: Floats) -> tuple[Floats, Floats, Floats]:
    """The weights' mean and covariance, and what the data tell of them beyond the prior."""
    gram = A.T @ A / noise
    covariance = np.linalg.solve(np.eye(len(gram)) + prior @ gram, prior).astype(np.float64)
    return covariance @ (A.T @ b) / noise, covariance, gram - gram @ covariance @ gram


def _renewed(sizes: Floats, kernels: Floats, pull: Floats, information: Floats) -> Floats:
    """One step to the greatest evidence. The inputs' mean counts as one more degree of freedom.

    So no size falls to zero, which would claim that an input surely does nothing.
    """
    inputs, width = len(sizes), kernels.shape[1]
    own = np.arange(inputs * width).reshape(inputs, width)
    pulls, blocks = pull[own], information[own[:, :, None], own[:, None, :]]
    squares = sizes**2 * np.einsum("ia,kab,ib->ik", pulls, kernels, pulls)
    degrees = sizes * np.einsum("kab,iab->ik", kernels, blocks)
    usual = (squares.sum() + _TINY) / (degrees.sum() + _TINY)
    return (squares + usual) / (degrees + 1)


def _by_period(
    A: Floats, b: Floats, periods: list[Ints], prior: Floats, totals: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Each period's own steps, with their standard deviations."""
    gains, sd = np.empty((2, len(periods), len(totals)))
    for period, rows in enumerate(periods):
        noise = float(np.mean((b[rows] - A[rows] @ weights) ** 2)) + _TINY
        mean, _, information = _posterior(A[rows], b[rows], noise, prior)
        misses, fitted = b[rows] - A[rows] @ mean, np.vdot(prior, information)
        noise = float(misses @ misses / max(len(rows) - fitted, 1)) + _TINY
        mean, covariance, _ = _posterior(A[rows], b[rows], noise, prior)
        gains[period], sd[period] = totals @ mean, np.sqrt(np.vecdot(totals @ covariance, totals))
    return gains, sd + _TINY
