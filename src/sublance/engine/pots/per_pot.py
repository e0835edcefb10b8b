"""State that each pot has for itself, and the rounds in which many pots are stepped at once.

A pot's rows must be taken one after another, but pots do not depend on each other. So round n
takes the nth row of every pot, whatever its time, and costs about as much for 300 pots as for one.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar, Self, TypeVar

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored

NO_POTS: Ints = np.empty(0, np.int64)


@stored("per-pot")
class PerPot:
    """Arrays whose last axis runs over the pots.

    Steps write into them, so they are only ever made on a copy that `taken` gave.
    """

    COUNTS: ClassVar[tuple[str, ...]] = ()
    """The fields that add up what the line is to learn from."""

    pot: Ints
    """Each pot's group number. They rise, except in a copy that `taken` gave."""

    def with_pots(self, pots: Ints, new: Callable[[Ints], Self]) -> Self:
        """The same, with `new` state for those of `pots` that have none yet."""
        if len(self.pot):
            pots = pots[self.pot.take(self.pot.searchsorted(pots), mode="clip") != pots]
        if not len(pots):
            return self
        order = np.append(self.pot, pots).argsort()
        pairs = zip(vars(self).values(), vars(new(pots)).values(), strict=True)
        return type(self)(*[np.concatenate(pair, axis=-1).take(order, axis=-1) for pair in pairs])

    def taken(self, pots: Ints) -> Self:
        """A copy of these pots' state, in this order."""
        places = self.pot.searchsorted(pots)
        return type(self)(*[array.take(places, axis=-1) for array in vars(self).values()])

    def view(self, start: int, stop: int) -> Self:
        """Some neighbouring pots. What is written into them is written into these."""
        return type(self)(*[array[..., start:stop] for array in vars(self).values()])

    def updated(self, part: Self) -> Self:
        """A copy in which the pots of `part` have its state."""
        places = self.pot.searchsorted(part.pot)
        arrays = [array.copy() for array in vars(self).values()]
        for array, new in zip(arrays, vars(part).values(), strict=True):
            array[..., places] = new
        return type(self)(*arrays)

    def faded(self, kept: float) -> Self:
        """A copy in which the `COUNTS` weigh less."""
        return replace(self, **{name: kept * getattr(self, name) for name in self.COUNTS})


def push(window: Floats, values: Floats, where: Bools) -> None:
    """For some pots, drop the oldest of the window and add their value."""
    np.copyto(window, np.concatenate([window[1:], values[None]]), where=where)


State = TypeVar("State", bound=PerPot)


class Rounds:
    """The rows of a stream, in rounds. Pots with more rows come first, so that a round is a prefix.

    >>> rounds = Rounds(np.array([7, 9, 9, 7, 9]), idle=np.array([4]))
    >>> rounds.pots, rounds.round_of
    (array([9, 7, 4]), array([0, 0, 1, 1, 2]))
    >>> [(rows, part.pot) for rows, part in zip(rounds.rows, rounds.over(PerPot(rounds.pots)))]
    [(array([1, 0]), array([9, 7])), (array([2, 3]), array([9, 7])), (array([4]), array([9]))]
    """

    def __init__(self, group: Ints, idle: Ints | None = None) -> None:
        """`idle` are further pots that are wanted, though they may have no row."""
        named = group if idle is None else np.append(group, idle)
        distinct = np.array(sorted(set(named.tolist())), np.int64)
        which = distinct.searchsorted(group)
        counts = np.bincount(which, minlength=len(distinct))
        busiest = (-counts).argsort(kind="stable")
        self.pots: Ints = distinct[busiest]
        self.place_of: Ints = busiest.argsort()[which]
        """For each row, its pot's place in `pots`."""
        self.round_of: Ints = np.empty(len(group), np.int64)
        by_pot = which.argsort(kind="stable")
        self.round_of[by_pot] = np.arange(len(group)) - (counts.cumsum() - counts)[which[by_pot]]
        order = np.lexsort([self.place_of, self.round_of])
        ends = np.bincount(self.round_of).cumsum()
        self.rows: list[Ints] = [order[a:b] for a, b in pairwise([0, *ends.tolist()])]
        """Those of each round."""

    def over(self, state: State) -> Iterator[State]:
        """For each round, a view of its pots in `state`, which must be of `self.pots`."""
        part = state
        for rows in self.rows:
            if len(rows) != len(part.pot):
                part = state.view(0, len(rows))
            yield part
