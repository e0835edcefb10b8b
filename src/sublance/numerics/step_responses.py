"""Step responses of several inputs at once, from a plant's own record.

The target is a sum of finite impulse responses and autoregressive noise, and both are fitted
together to the errors of prediction. That stays unbiased where operators answer the lab's results,
as a plain regression does not (Ljung, System Identification, 1999, section 13.5). Each response
has a prior that it fades, quickly or slowly (Chen, Ohlsson and Ljung, 2012), whose variances are
those of the greatest evidence (MacKay, 1992).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, cholesky, solve_triangular

from sublance.base.arrays import Floats, Ints

_FADES = (0.5, 0.9)
"""The share of a response's variance that outlasts a step of lag."""
_ROUNDS = 10
_FIRST_AUTOREGRESSION = 0.7
_PERIODS, _FEWEST_SAMPLES_A_PERIOD = 4, 30
_WIDER = 0.2
"""What a single period's prior adds to each variance."""
# These keep a record with few samples, or with no noise, from running away.
_LEAST_NOISE = 1e-5
_VARIANCE_LIMITS = (1e-7, 10.0)
_LARGEST_AUTOREGRESSION = 4.0
_TINY = 1e-9


class StepResponses(NamedTuple):
    """How far the target has moved by the end of each window, after a unit step in an input."""

    steps: Floats
    sd: Floats
    """Both are (inputs, windows)."""
    period_steps: Floats
    period_sd: Floats
    """Both are (periods, inputs, windows): up to four equal periods, and then the two halves."""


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
    kernels = np.array([_fading_prior(edges, fade) for fade in _FADES])
    variances, weights = np.full((inputs, len(kernels)), 0.1), np.zeros(X.shape[1])
    autoregression = np.where(np.arange(earlier.shape[1]) == 0, _FIRST_AUTOREGRESSION, 0.0)
    noise = 1.0
    both, earlier = np.column_stack([X, y]), earlier[used]
    for _ in range(_ROUNDS):
        # One step of Gauss-Newton, in which the noise's own weights are taken out first.
        filtered = both[used] - sum(
            weight * both[rows] for weight, rows in zip(autoregression, earlier.T, strict=True)
        )
        nuisance = np.column_stack([(y - X @ weights)[earlier], np.ones(len(earlier))])
        explained = np.linalg.lstsq(nuisance, filtered)[0]
        filtered -= nuisance @ explained
        A, b = filtered[:, :-1], filtered[:, -1]
        prior = block_diag(*np.tensordot(variances, kernels, 1), np.eye(static.shape[1]))
        weights, root, information, next_noise = _posterior(A, b, noise, prior)
        autoregression += explained[:-1, -1] - explained[:-1, :-1] @ weights
        autoregression /= max(np.abs(autoregression).sum() / _LARGEST_AUTOREGRESSION, 1)
        variances = _next_variances(
            variances, kernels, A.T @ (b - A @ weights) / noise, information
        )
        noise = next_noise

    sums = block_diag(*[np.tri(width)] * inputs, np.eye(static.shape[1]))
    steps, sd = sums @ weights, np.linalg.norm(sums @ root, axis=1)
    # Gains of opposite signs cancel in the whole record, so each period gets a wider prior.
    wide = block_diag(*np.tensordot(variances + _WIDER, kernels, 1), np.eye(static.shape[1]))
    periods = int(np.clip(len(b) // _FEWEST_SAMPLES_A_PERIOD, 1, _PERIODS))
    rows = [*np.array_split(np.arange(len(b)), periods), *np.array_split(np.arange(len(b)), 2)]
    gains, gain_sd = _by_period(A, b, rows, wide, sums, noise)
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


def _fading_prior(edges: Ints, fade: float) -> Floats:
    """The covariance of the windows' weights, for a whole gain of variance 1.

    Half of it is smooth, and half is not, for a response that comes at once after a dead time.
    """
    widths, left = np.diff(edges), fade ** edges[:-1].astype(float)
    smooth, sudden = np.outer(widths, widths) * np.minimum.outer(left, left), np.diag(widths * left)
    return (smooth / smooth.sum() + sudden / sudden.sum()) / 2


class _Posterior(NamedTuple):
    weights: Floats
    root: Floats
    """Of their covariance, which is root @ root.T."""
    information: Floats
    """What the data tell of them beyond the prior."""
    noise: float
    """The variance that is left, allowing for what the weights have taken up."""


def _posterior(A: Floats, b: Floats, noise: float, prior: Floats) -> _Posterior:
    gram, prior_root = A.T @ A / noise, cholesky(prior, lower=True)
    factor = cholesky(np.eye(len(gram)) + prior_root.T @ gram @ prior_root, lower=True)
    root = solve_triangular(factor, prior_root.T, lower=True).T
    weights, reached = root @ (root.T @ (A.T @ b)) / noise, gram @ root
    errors, degrees = b - A @ weights, np.vdot(reached, root)
    left = max(float(errors @ errors / max(len(b) - degrees, 1)), _LEAST_NOISE)
    return _Posterior(weights, root, gram - reached @ reached.T, left)


def _next_variances(
    variances: Floats, kernels: Floats, gradient: Floats, information: Floats
) -> Floats:
    """One step to the greatest evidence. The inputs' mean counts as one more degree of freedom.

    So no variance falls to zero, which would claim that an input surely does nothing.
    """
    inputs, width = len(variances), kernels.shape[1]
    own = np.arange(inputs * width).reshape(inputs, width)
    gradients, blocks = gradient[own], information[own[:, :, None], own[:, None, :]]
    squares = variances**2 * np.einsum("ia,kab,ib->ik", gradients, kernels, gradients)
    degrees = variances * np.einsum("kab,iab->ik", kernels, blocks)
    usual = (squares.sum() + _TINY) / (degrees.sum() + _TINY)
    return ((squares + usual) / (degrees + 1)).clip(*_VARIANCE_LIMITS)


def _by_period(
    A: Floats, b: Floats, periods: list[Ints], prior: Floats, sums: Floats, noise: float
) -> tuple[Floats, Floats]:
    """Each period's own steps, with their standard deviations."""
    steps, sd = np.empty((2, len(periods), len(sums)))
    for period, rows in enumerate(periods):
        own_noise = _posterior(A[rows], b[rows], noise, prior).noise
        found = _posterior(A[rows], b[rows], own_noise, prior)
        steps[period], sd[period] = sums @ found.weights, np.linalg.norm(sums @ found.root, axis=1)
    return steps, sd
