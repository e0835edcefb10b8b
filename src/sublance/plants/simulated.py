"""What the simulators share."""

import numpy as np

from sublance.base.arrays import Floats
from sublance.numerics.linear import exponential_means


def wander(random: np.random.Generator, count: int, spread: float, steps: float) -> Floats:
    """A disturbance about zero with this standard deviation, and a time constant of `steps`."""
    keep = np.exp(-1 / steps)
    shocks = random.normal(0, spread * np.sqrt((1 + keep) / (1 - keep)), (count - 1, 1))
    return exponential_means(shocks, random.normal(0, spread, 1), keep)[:, 0]
