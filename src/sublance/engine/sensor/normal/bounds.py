"""The values that the target can take at all."""

import math

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.store import stored


@stored("bounds", fixed=True)
class Bounds:
    low: float = -math.inf
    high: float = math.inf
    assumed: bool = False
    """Whether the low bound stands only because no result has ever been below it."""

    def clip(self, values: Floats) -> Floats:
        return np.minimum(np.maximum(values, self.low), self.high)

    def after(self, value: float) -> "Bounds":
        """The bounds once a result of this value has been taken for true."""
        return Bounds() if self.assumed and value < self.low else self
