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
        far_enough = shares + apart / radius >= 1
        eligible = (shares > accept) | ((shares > reject) & far_enough)
        if not eligible.any():
            break
        best = int(np.argmax(np.where(eligible, potentials, 0)))
        centres.append(best)
        squares = np.sum((Z - Z[best]) ** 2, axis=1)
        apart = np.minimum(apart, np.sqrt(squares))
        left = potentials - potentials[best] * np.exp(-4 * squares / (squash * radius) ** 2)
        potentials = np.where(potentials > potentials[best], 0, np.maximum(left, 0))
    return np.array(centres)
