"""Levenberg-Marquardt least squares, with the damping schedule of MATLAB's `trainlm`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats
from sublance.numerics.linear import backward, cholesky, forward

_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-3, 1e-20, 1e10
_STALL_EPOCHS = 5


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
    reason: str


def levenberg_marquardt(
    problem: Callable[[Floats], Point],
    weights: Floats,
    *,
    epochs: int = 1000,
    goal: float = 0.0,
    least_gradient: float = 1e-7,
    tolerance: float = 0.0,
    penalty: float = 0.0,
    validate: Callable[[Floats], float] | None = None,
    patience: int = 6,
    slack: float = 0.0,
) -> Descent:
    """Minimise e'e + penalty w'w by steps of -(J'J + μI)⁻¹J'e.

    With `validate`, the weights returned are the latest to score within a share `slack` of its
    lowest score. The reason for stopping is "goal", "validation", "stalled", "epochs", "gradient"
    or "damping".
    """
    point, damping, best, best_epoch = problem(weights), _FIRST_DAMPING, weights, 0
    count = len(point.errors)
    training: list[float] = []
    validation: list[float] = []

    def squared(values: Floats) -> float:
        return float(values @ values) / count

    def stop(reason: str) -> Descent:
        return Descent(best, best_epoch, np.array(training), np.array(validation), reason)

    while True:
        epoch, decay = len(training), penalty * squared(weights)
        training.append(squared(point.errors) + decay)
        if validate:
            validation.append(validate(weights) + decay)
        if not validate or validation[-1] <= (1 + slack) * min(validation):
            best, best_epoch = weights, epoch
        if squared(point.errors) <= goal:
            return stop("goal")
        if epoch - best_epoch >= patience:
            return stop("validation")
        if epoch >= _STALL_EPOCHS and training[-1] > (1 - tolerance) * training[-1 - _STALL_EPOCHS]:
            return stop("stalled")
        if epoch >= epochs:
            return stop("epochs")

        curvature, gradient = point.normal_equations(damping + penalty)
        gradient = gradient + penalty * weights
        if 2 * np.linalg.norm(gradient) / count < least_gradient:
            return stop("gradient")
        diagonal = curvature.diagonal() + penalty
        while True:
            np.fill_diagonal(curvature, diagonal + damping)
            trial = weights - _step(curvature, gradient)
            point = problem(trial)
            if squared(point.errors) + penalty * squared(trial) < training[-1]:
                break
            damping *= 10
            if damping > _MOST_DAMPING:
                return stop("damping")
        weights, damping = trial, max(damping / 10, _LEAST_DAMPING)


def _step(curvature: Floats, gradient: Floats) -> Floats:
    """No step where rounding has left the matrix singular, so that the damping rises."""
    try:
        factor = cholesky(curvature)
    except np.linalg.LinAlgError:
        return np.zeros(len(gradient))
    return backward(factor, forward(factor, gradient))
