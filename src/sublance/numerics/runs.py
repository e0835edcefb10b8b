"""Runs of things that happen one after another."""

import numpy as np

from sublance.base.arrays import Bools, Ints


def run_lengths(happens: Bools, before: Ints | int = 0) -> Ints:
    """Down each column: how many times running it has happened, with the run `before` the first.

    >>> run_lengths(np.array([True, True, False, True]), before=3)
    array([4, 5, 0, 1])
    """
    counts = np.cumsum(happens, axis=0) + before
    return np.asarray(counts - np.maximum.accumulate(np.where(happens, 0, counts), axis=0))
