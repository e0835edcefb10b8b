"""The queue of lab results that have been handed in, but that no estimate may use yet.

It is in order of sample, and one sample's results are in the order in which they were handed in.
"""

from dataclasses import replace

import numpy as np

from sublance.base.arrays import Bools, Ints
from sublance.engine.events import LabResults
from sublance.engine.sensor.log import Log


def queued(pending: LabResults, new: LabResults) -> LabResults:
    joined = pending.then(new)
    return joined[joined.sample.argsort(kind="stable")]


def corrections(pending: LabResults) -> Ints:
    """The places in the queue of the results that follow another for the same sample."""
    return (pending.sample[1:] == pending.sample[:-1]).nonzero()[0] + 1


def without_replaced(pending: LabResults, count: int) -> LabResults:
    """The queue without the results whose corrections are in hand before reading `count`.

    Sample 3 has two results, and the second arrives before reading 9:

    >>> sample, values, zeros = np.array([3, 3]), np.array([[45.0], [4.5]]), np.zeros(2, int)
    >>> pending = LabResults(sample, values, zeros, np.full(2, -np.inf), np.array([4, 9]))
    >>> without_replaced(pending, 8).values.ravel(), without_replaced(pending, 9).values.ravel()
    (array([45. ,  4.5]), array([4.5]))
    """
    later = corrections(pending)
    if not len(later):
        return pending
    kept = np.ones(len(pending), bool)
    for correction in later[pending.arrived[later] <= count]:
        kept[pending.sample.searchsorted(pending.sample[correction]) : correction] = False
    return pending[kept]


def with_waits_shortened(pending: LabResults, log: Log, dropped: Bools) -> LabResults:
    """A wait is counted in the log's rows, so those about to be dropped from it are taken off."""
    group, wait = log.group[log.places(pending.sample)], pending.wait.copy()
    for name in set(group[wait > 1].tolist()):
        own, gone = (group == name) & (wait > 1), log.number[dropped & (log.group == name)]
        passed = len(gone) - gone.searchsorted(pending.sample[own])
        wait[own] = np.maximum(wait[own] - passed, 1)
    return replace(pending, wait=wait)
