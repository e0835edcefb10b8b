"""Clusters that follow a stream: they move, open and retire. The rule is sublance's own."""

from dataclasses import field
from typing import Self

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.store import stored
from sublance.models.clusters import Clusters

_VISITS_KEPT = 2000
_CHANGES_KEPT = 500


def _no_ints() -> Ints:
    return np.empty(0, np.int64)


@stored("regions")
class Regions(Clusters):
    """A sample within a radius of a centre pulls the nearest one. Any other opens a region."""

    memory: int = 400
    """A centre is the running mean of about this many samples."""
    retire_after: int = 5000
    seen_: int = 0
    opened_: int = 0
    ids_: Ints = field(default_factory=_no_ints)
    """A number for each region, which is never used again."""
    counts_: Ints = field(default_factory=_no_ints)
    last_visit_: Ints = field(default_factory=_no_ints)
    visits_: Ints = field(default_factory=_no_ints)
    """The id of the nearest region for each of the latest samples, the last being `seen_` - 1."""
    changes_: Ints = field(default_factory=_no_ints)
    """The latest rows of (sample number, id, 1 for opened or -1 for retired)."""

    def settle(self, X: Floats) -> Self:
        """Start the record from the training samples, once `fit` has placed the centres."""
        nearest, self.ids_ = self.nearest(X), np.arange(len(self.cluster_centers_))
        self.seen_, self.visits_ = len(X), nearest[-_VISITS_KEPT:].copy()
        self.counts_ = np.bincount(nearest, minlength=len(self.ids_)).clip(1, self.memory)
        self.last_visit_ = np.full(len(self.ids_), len(X))
        self.opened_, self.changes_ = len(self.ids_), np.empty((0, 3), np.int64)
        return self

    def must_change(self, squares: Floats) -> bool:
        """Whether a region opens or retires before a sample at these squared distances."""
        return bool(squares.min() > 1 or self.seen_ - self.last_visit_.min() > self.retire_after)

    def change(self, x: Floats, squares: Floats) -> Ints:
        """Open and retire. For each region after it, give the one before that it descends from."""
        nearest, opens = int(squares.argmin()), bool(squares.min() > 1)
        # Weighing by count lets stray samples push out each other, and not a real product.
        worth = self.counts_ * (1 - (self.seen_ - self.last_visit_) / (self.retire_after + 1))
        stays = worth > 0
        if not opens:
            stays[nearest] = True
        elif stays.sum() == self.max_clusters:
            stays[worth.argmin()] = False
        changes = [(self.seen_, gone, -1) for gone in self.ids_[~stays]]
        sources = np.flatnonzero(stays)
        sources = np.append(sources, nearest) if opens else sources
        self.cluster_centers_, self.ids_ = self.cluster_centers_[sources], self.ids_[sources]
        self.counts_, self.last_visit_ = self.counts_[sources], self.last_visit_[sources]
        if opens:
            self.cluster_centers_[-1], self.ids_[-1], self.counts_[-1] = x, self.opened_, 0
            changes.append((self.seen_, self.opened_, 1))
            self.opened_ += 1
        self.changes_ = np.vstack([self.changes_, *changes])[-_CHANGES_KEPT:]
        return sources

    def absorb(self, x: Floats, squares: Floats) -> None:
        """Move the nearest centre towards x."""
        nearest = squares.argmin()
        centres, counts = self.cluster_centers_.copy(), self.counts_.copy()
        last_visit = self.last_visit_.copy()
        self.seen_ += 1
        counts[nearest], last_visit[nearest] = min(counts[nearest] + 1, self.memory), self.seen_
        centres[nearest] += (x - centres[nearest]) / counts[nearest]
        self.cluster_centers_, self.counts_, self.last_visit_ = centres, counts, last_visit
        self.visits_ = np.concatenate([self.visits_[1 - _VISITS_KEPT :], self.ids_[[nearest]]])
