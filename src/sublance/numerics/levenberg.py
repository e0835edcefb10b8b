"""Levenberg-Marquardt least squares, with or without weight decay."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats
from sublance.numerics import unlocked
from sublance.numerics.linear import backward, cholesky, forward

_LEAST_DAMPING, _MOST_DAMPING = 1e-20, 1e10
_STALL_EPOCHS = 5
_EPOCHS_PER_PENALTY = 3
_CAUTION = 2.0
"""The evidence takes the errors to be independent and the plant to stand still, so it asks for too
little decay. Twice as much estimates better on plant series, and no worse on shuffled rows."""
_LEAST_PENALTY, _MOST_PENALTY = 1e-4, 1e4
"""With no noise, or with nothing else, the evidence would move the penalty without end."""


class Point(NamedTuple):
    """A least-squares problem at one vector of weights."""

    errors: Floats
    normal_equations: Callable[[float], tuple[Floats, Floats]]
    """A fresh J'J and J'e, which a refused step never pays for. It is told the damping that will
    be added, as that bounds the precision that J'J needs."""


class Descent(NamedTuple):
    """The outcome of a minimisation."""

    weights: Floats
    epoch: int
    """The epoch that `weights` come from. Epoch 0 is the start."""
    training: Floats
    """(e'e + penalty w'w) / n at each epoch."""
    validation: Floats
    """The score from `validate`, plus the same penalty term."""
    penalty: float
    """As it stood at that epoch."""
    reason: str


class _TenfoldDamping:
    """The schedule of MATLAB's `trainlm`."""

    def __init__(self) -> None:
        self.value = 1e-3

    def accept(self, gain_ratio: float) -> None:
        self.value = max(self.value / 10, _LEAST_DAMPING)

    def refuse(self) -> None:
        self.value *= 10


class _NielsenDamping:
    """It follows how much of its promised gain each step made, so few fail (Nielsen, 1999)."""

    def __init__(self) -> None:
        self.value, self._rise = 1.0, 2.0

    def accept(self, gain_ratio: float) -> None:
        change = max(1 - (2 * min(gain_ratio, 1) - 1) ** 3, 1 / 3)
        self.value, self._rise = max(self.value * change, _LEAST_DAMPING), 2.0

    def refuse(self) -> None:
        self.value, self._rise = self.value * self._rise, 2 * self._rise


def levenberg_marquardt(
    problem: Callable[[Floats], Point],
    weights: Floats,
    *,
    epochs: int = 1000,
    goal: float = 0.0,
    least_gradient: float = 1e-7,
    tolerance: float = 0.0,
    penalty: float = 0.0,
    by_evidence: bool = False,
    validate: Callable[[Floats], float] | None = None,
    patience: int = 6,
    slack: float = 0.0,
) -> Descent:
    """Minimise e'e + penalty w'w by steps of -(J'J + μI)⁻¹J'e.

    The damping μ is `trainlm`'s with no penalty, and Nielsen's with one. With `by_evidence`, the
    penalty is only the first, and `evidence_penalty` renews it on the way.

    With `validate`, the weights returned are the latest to score within a share `slack` of its
    lowest score. The reason for stopping is "goal", "validation", "stalled", "epochs", "gradient"
    or "damping".
    """
    damping = _NielsenDamping() if penalty else _TenfoldDamping()
    point, best, best_epoch, best_penalty = problem(weights), weights, 0, penalty
    count = len(point.errors)
    training: list[float] = []
    validation: list[float] = []
    shares_left: list[float] = []  # What each step left of the loss, under its own penalty.

    def squared(values: Floats) -> float:
        return float(values @ values) / count

    def stop(reason: str) -> Descent:
        curves = np.array(training), np.array(validation)
        return Descent(best, best_epoch, *curves, best_penalty, reason)

    while True:
        epoch, decay = len(training), penalty * squared(weights)
        training.append(squared(point.errors) + decay)
        if validate:
            validation.append(validate(weights) + decay)
        if not validate or validation[-1] <= (1 + slack) * min(validation):
            best, best_epoch, best_penalty = weights, epoch, penalty
        if squared(point.errors) <= goal:
            return stop("goal")
        if epoch - best_epoch >= patience:
            return stop("validation")
        if epoch >= _STALL_EPOCHS and math.prod(shares_left[-_STALL_EPOCHS:]) > 1 - tolerance:
            return stop("stalled")
        if epoch >= epochs:
            return stop("epochs")

        curvature, gradient = point.normal_equations(damping.value + penalty)
        if by_evidence and epoch and epoch % _EPOCHS_PER_PENALTY == 0:
            penalty = evidence_penalty(curvature, point.errors, weights, penalty)
        loss = squared(point.errors) + penalty * squared(weights)
        gradient = gradient + penalty * weights
        if 2 * np.linalg.norm(gradient) / count < least_gradient:
            return stop("gradient")
        while True:
            step = _step(curvature, penalty + damping.value, gradient)
            trial = weights - step
            point = problem(trial)
            new_loss = squared(point.errors) + penalty * squared(trial)
            if new_loss < loss:
                break
            damping.refuse()
            if damping.value > _MOST_DAMPING:
                return stop("damping")
        promised = float(step @ (gradient + damping.value * step)) / count
        damping.accept((loss - new_loss) / promised)
        weights = trial
        shares_left.append(new_loss / loss)


def evidence_penalty(curvature: Floats, errors: Floats, weights: Floats, penalty: float) -> float:
    """The next penalty by MacKay's evidence rule (1992), as in MATLAB's `trainbr`.

    That is the variance of the noise over the variance of those weights that the data determine.
    """
    try:
        root = _damped_factor(curvature, penalty)
    except np.linalg.LinAlgError:
        return 10 * penalty  # It has sunk into the rounding of J'J.
    unlocked.invert(root)
    determined = len(weights) - penalty * float(np.sum(root**2))
    noise = float(errors @ errors) / max(len(errors) - determined, 1)
    weight_variance = float(weights @ weights) / max(determined, 1)
    return min(max(_CAUTION * noise / weight_variance, _LEAST_PENALTY), _MOST_PENALTY)


def _damped_factor(curvature: Floats, damping: float) -> Floats:
    damped = curvature.copy()
    damped.flat[:: len(damped) + 1] += damping
    return cholesky(damped)


def _step(curvature: Floats, damping: float, gradient: Floats) -> Floats:
    """No step where rounding has left the matrix singular, so that the damping rises."""
    try:
        factor = _damped_factor(curvature, damping)
    except np.linalg.LinAlgError:
        return np.zeros(len(gradient))
    return backward(factor, forward(factor, gradient))
