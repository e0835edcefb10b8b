"""Names for the array types."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Texts = NDArray[np.object_]
Objects = NDArray[np.object_]


def empty() -> Floats:
    """The value of a learned array before anything is learned."""
    return np.empty(0)
