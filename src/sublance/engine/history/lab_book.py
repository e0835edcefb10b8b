"""The lab's last word on each kept row, and where in the stream it is handed to the estimators."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Ints, Texts
from sublance.base.store import stored
from sublance.engine.events import LabResults

TAKEN = ("learned", "learned:late", "correction", "correction:withdrawn")
"""The outcomes of the results that are entered in the book, and so reach the estimators."""


class Reach(NamedTuple):
    """How far back a change can still be acted on."""

    floor: int
    """The earliest row from which the history can be run again."""
    memory: int
    """How many rows after its sample the estimators can be handed a result."""


class Filed(NamedTuple):
    outcomes: Texts
    """The code of each result's outcome, as far as the book can tell."""
    changed_from: int | None
    """The first row before which the estimators should have been handed something else."""


@stored("lab-book")
class LabBook:
    """One result a sample. A correction takes its place and its time, as if it had come then."""

    results: LabResults
    """In order of `handed`. A withdrawn result stays, with a blank target."""
    handed: Ints
    """The row with which each is handed on. It may then be pending for long, until it is due."""

    @classmethod
    def empty(cls, columns: int) -> Self:
        none = np.empty(0, np.int64)
        return cls(LabResults(none, np.empty((0, columns)), none, np.empty(0), none), none)

    def handed_with(self, start: int, stop: int) -> LabResults:
        """The results that go with these rows."""
        first, last = self.handed.searchsorted((start, stop))
        return self.results[first:last]

    def file(self, new: LabResults, reach: Reach, may_correct: bool) -> Filed:
        """Enter results, in order. Several may be of one sample."""
        outcomes, changes = np.empty(len(new), object), list[int]()
        waiting = np.arange(len(new))
        while len(waiting):
            firsts = np.sort(np.unique(new.sample[waiting], return_index=True)[1])
            outcomes[waiting[firsts]] = self._file(
                new[waiting[firsts]], reach, may_correct, changes
            )
            waiting = np.delete(waiting, firsts)
        return Filed(outcomes, min(changes, default=None))

    def _file(self, new: LabResults, reach: Reach, may_correct: bool, changes: list[int]) -> Texts:
        """Enter results that are each of another sample, and add to `changes` where they go."""
        outcomes, entries = np.full(len(new), "learned", object), self._entries_of(new.sample)
        known = np.flatnonzero(entries >= 0)
        adding = (entries < 0) & np.isfinite(new.values[:, 0])
        outcomes[(entries < 0) & ~adding] = "unmatched:nothing-to-withdraw"
        if len(known):
            # A blank leaves another lab column as it was, but withdraws the target.
            old = self.results.values[entries[known]]
            new = replace(new, values=new.values.copy())
            kept = np.isnan(new.values[known]) & (np.arange(old.shape[1]) > 0)
            new.values[known] = np.where(kept, old, new.values[known])
            same = np.isclose(new.values[known], old, rtol=1e-7, atol=0, equal_nan=True).all(axis=1)
            outcomes[known] = "repeat"
            if may_correct:
                adding[self._correct(new, known[~same], entries, reach.floor, changes)] = True
                withdrawn = np.isnan(new.values[known[~same], 0])
                outcomes[known[~same]] = np.where(withdrawn, "correction:withdrawn", "correction")

        handed = _hand_over(new, reach.memory)
        outcomes[adding & (handed < reach.floor)] = "unmatched:too-old"
        adding &= handed >= reach.floor
        if adding.any():
            self._keep(~np.isin(self.results.sample, new.sample[adding & (entries >= 0)]))
            self._sort(self.results.then(new[adding]), np.append(self.handed, handed[adding]))
            changes.append(int(handed[adding].min()))
        return outcomes

    def _correct(
        self, new: LabResults, which: Ints, entries: Ints, floor: int, changes: list[int]
    ) -> Ints:
        """Write these results over their entries. Gives those for which it is too late.

        They are entered as new, since an estimator still takes one if it only held the old one.
        """
        in_time = self.handed[entries[which]] >= floor
        if in_time.any():
            values = self.results.values.copy()
            values[entries[which[in_time]]] = new.values[which[in_time]]
            self.results = replace(self.results, values=values)
            changes.append(int(self.handed[entries[which[in_time]]].min()))
        return which[~in_time]

    def _entries_of(self, samples: Ints) -> Ints:
        """Where each sample's result is in the book, or -1. None is handed before its sample."""
        start = int(self.handed.searchsorted(samples.min()))
        order = start + np.argsort(self.results.sample[start:])
        entries = np.append(order, -1)[np.searchsorted(self.results.sample[order], samples)]
        return np.where(np.append(self.results.sample, -1)[entries] == samples, entries, -1)

    def make_room(self, places: Ints, reach: Reach) -> int:
        """Renumber for rows inserted before these (sorted) rows. Gives the first row affected."""
        old = self.results
        sample = old.sample + np.searchsorted(places, old.sample, "right")
        arrived = old.arrived + np.searchsorted(places, old.arrived, "left")
        renumbered = replace(old, sample=sample, arrived=arrived)
        # The new rows may take a result so far from its sample that it must be handed on earlier.
        handed = _hand_over(renumbered, reach.memory)
        handed = np.where((self.handed < places[0]) | (handed < reach.floor), self.handed, handed)
        first = int(handed[handed != self.handed].min(initial=places[0]))
        self._sort(renumbered, handed)
        return first

    def strike_from(self, row: int) -> None:
        """Forget that the rows from this one on ever came."""
        self._keep(self.results.sample < row)
        self.results = replace(self.results, arrived=np.minimum(self.results.arrived, row))
        self.handed = np.minimum(self.handed, row)

    def forget_before(self, row: int) -> None:
        self._keep((self.results.sample >= row) | (self.handed >= row))

    def _keep(self, entries: Bools) -> None:
        if not entries.all():
            self.results, self.handed = self.results[entries], self.handed[entries]

    def _sort(self, results: LabResults, handed: Ints) -> None:
        order = slice(None) if (np.diff(handed) >= 0).all() else np.argsort(handed, kind="stable")
        self.results, self.handed = results[order], handed[order]


def _hand_over(results: LabResults, memory: int) -> Ints:
    """When it arrives; or with its sample, if the estimators would forget that before then."""
    forgotten = results.arrived - results.sample > memory
    return np.where(forgotten, results.sample, np.maximum(results.sample, results.arrived))
