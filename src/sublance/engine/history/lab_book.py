"""The lab's last word on each kept row, and where in the stream it is handed to the estimators."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints, Texts
from sublance.base.store import stored
from sublance.engine.events import LabResults
from sublance.engine.rows import agree

TAKEN = ("learned", "learned:late", "correction", "correction:withdrawn")
"""The outcomes of the results that are entered in the book, and so reach the estimators."""


class Reach(NamedTuple):
    """How far back a change can still be acted on."""

    floor: int
    """The earliest row from which the history can be run again."""
    memory: int
    """How many rows after its sample the estimators can be handed a result."""


class Entered(NamedTuple):
    outcomes: Texts
    """The code of each result's outcome, as far as the book can tell."""
    changed_from: int | None
    """The first row before which the estimators should have been handed something else."""


@stored("lab-book")
class LabBook:
    """One result a sample. A correction takes its place and its time, as if it had come then."""

    results: LabResults
    """In order of `handed`. A withdrawn result stays, with its targets blank."""
    handed: Ints
    """The row with which each is handed on. It may then be pending for long, until it is due."""
    target_count: int = 1
    """How many of a result's first columns are targets."""

    @classmethod
    def empty(cls, columns: int, target_count: int = 1) -> Self:
        none = np.empty(0, np.int64)
        results = LabResults(none, np.empty((0, columns)), none, np.empty(0), none)
        return cls(results, none, target_count)

    def has_target(self, values: Floats) -> Bools:
        """Which rows of lab cells are results. Any other withdraws its sample's result."""
        return np.asarray(np.isfinite(values[:, : self.target_count]).any(axis=1))

    def handed_with(self, start: int, stop: int) -> LabResults:
        """The results that go with these rows."""
        first, last = self.handed.searchsorted((start, stop))
        return self.results[first:last]

    def enter(self, new: LabResults, reach: Reach, may_correct: bool) -> Entered:
        """Enter results, in order. Several may be of one sample."""
        outcomes, changes = np.empty(len(new), object), list[int]()
        waiting = np.arange(len(new))
        while len(waiting):
            firsts = np.sort(np.unique(new.sample[waiting], return_index=True)[1])
            outcomes[waiting[firsts]] = self._enter_distinct(
                new[waiting[firsts]], reach, may_correct, changes
            )
            waiting = np.delete(waiting, firsts)
        return Entered(outcomes, min(changes, default=None))

    def _enter_distinct(
        self, new: LabResults, reach: Reach, may_correct: bool, changes: list[int]
    ) -> Texts:
        """Enter results that are each of another sample, and add to `changes` where they go."""
        outcomes, entries = np.full(len(new), "learned", object), self._entries_of(new.sample)
        known = np.flatnonzero(entries >= 0)
        given = self.has_target(new.values)
        adding = (entries < 0) & given
        outcomes[(entries < 0) & ~adding] = "unmatched:nothing-to-withdraw"
        if len(known):
            new = replace(new, values=new.values.copy())
            old = self.results.values[entries[known]]
            new.values[known], outcomes[known] = self._amended(old, new.values[known], may_correct)
            amended = known[outcomes[known] != "repeat"]
            adding[self._correct(new, amended, entries, reach.floor, changes)] = True

        handed = _hand_over(new, reach.memory)
        outcomes[adding & (handed < reach.floor)] = "unmatched:too-old"
        adding &= handed >= reach.floor
        if adding.any():
            self._keep(~np.isin(self.results.sample, new.sample[adding & (entries >= 0)]))
            self._sort(self.results.then(new[adding]), np.append(self.handed, handed[adding]))
            changes.append(int(handed[adding].min()))
        return outcomes

    def _amended(self, old: Floats, new: Floats, may_correct: bool) -> tuple[Floats, Texts]:
        """What the results of samples that already have one become, and each one's outcome.

        A blank leaves a column as it was, but a result with no target at all is a withdrawal. One
        that is wholly blank takes the other columns with it, or the next result would inherit them.
        """
        given, is_target = self.has_target(new), np.arange(old.shape[1]) < self.target_count
        stays = given[:, None] | (~is_target & np.isfinite(new).any(axis=1, keepdims=True))
        values = np.where(np.isnan(new) & stays, old, new)
        changed = ~agree(values, old)
        outcomes = np.full(len(new), "repeat", object)
        if may_correct:
            differs = changed.any(axis=1)
            outcomes[differs] = np.where(given[differs], "correction", "correction:withdrawn")
        # An element that comes after the rest of its analysis corrects nothing.
        only_fills_in = self.has_target(old) & ~(changed & np.isfinite(old)).any(axis=1)
        outcomes[only_fills_in & changed[:, is_target].any(axis=1)] = "learned"
        return values, outcomes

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
