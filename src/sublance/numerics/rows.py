"""Ways to take some of the rows of a table."""

import numpy as np

from sublance.base.arrays import Ints


def evenly_spaced(rows: int, most: int) -> Ints:
    """At most `most` of the row numbers, from the first to the last.

    >>> evenly_spaced(9, 3)
    array([0, 4, 8])
    """
    return np.linspace(0, rows - 1, min(rows, most)).round().astype(np.int64)


def slabs(rows: int, size: int) -> list[slice]:
    """All the rows, in runs of at most `size`.

    >>> slabs(5, 3)
    [slice(0, 3, None), slice(3, 5, None)]
    """
    return [slice(first, min(first + size, rows)) for first in range(0, rows, size)]
