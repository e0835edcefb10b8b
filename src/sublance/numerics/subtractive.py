"""Subtractive clustering (Chiu, 1994)."""

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.numerics.gram import Gaussian, kernel_sums


def subtractive_centres(
    Z: Floats, radius: float, squash: float, accept: float, reject: float, most: int
) -> Ints:
    """The rows of Z that become centres, the strongest first. Z is scaled to the unit cube."""
    potentials = kernel_sums(Gaussian(4 / radius**2), Z, Z, np.ones(len(Z)))
    highest, apart = potentials.max(), np.full(len(Z), np.inf)
    centres: list[int] = []
    while len(centres) < most:
        shares = potentials / highest
        # Chiu zeroes a doubtful row and tries the next. Here all above the winner go at once.
        fit = (shares > accept) | ((shares > reject) & (shares + apart / radius >= 1))
        if not fit.any():
            break
        best = int(np.argmax(potentials * fit))
        centres.append(best)
        squares = np.sum((Z - Z[best]) ** 2, axis=1)
        apart = np.minimum(apart, np.sqrt(squares))
        left = potentials - potentials[best] * np.exp(-4 * squares / (squash * radius) ** 2)
        potentials = np.where(potentials > potentials[best], 0, np.maximum(left, 0))
    return np.array(centres)
