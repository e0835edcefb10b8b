"""Clusters that follow a stream: they move, open and retire. The rule is sublance's own."""

from dataclasses import field
from typing import Self

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.store import PLOT_DATA, stored
from sublance.models.clusters import Clusters

_OPENED, _RETIRED = 1, -1


def _no_ints() -> Ints:
    return np.empty(0, np.int64)


def _no_changes() -> Ints:
    return np.empty((0, 3), np.int64)


@stored("regions", version=2)
class Regions(Clusters):
    """A sample within a radius of a centre pulls the nearest one. Any other opens a region."""

    memory: int = 400
    """A centre is the running mean of about this many samples."""
    retire_after: int = 5000
    visits_kept: int = 2000
    changes_kept: int = 500
    seen_: int = 0
    """How many samples there have been."""
    opened_: int = 0
    """How many regions there have been."""
    ids_: Ints = field(default_factory=_no_ints)
    """A number for each region, which is never used again."""
    counts_: Ints = field(default_factory=_no_ints)
    """How many samples each centre is the mean of."""
    last_visit_: Ints = field(default_factory=_no_ints)
    """What `seen_` was when each region was last the nearest."""
    visits_: Ints = field(default_factory=_no_ints, metadata=PLOT_DATA)
    """The id of the nearest region for each of the latest samples, the last being `seen_` - 1."""
    changes_: Ints = field(default_factory=_no_changes, metadata=PLOT_DATA)
    """The latest rows of (sample number, id, 1 for opened or -1 for retired)."""

    def start_record(self, X: Floats) -> Self:
        """Count the training samples into their regions, once `fit` has placed the centres."""
        nearest, count = self.nearest(X), len(self.cluster_centers_)
        self.ids_, self.opened_, self.seen_ = np.arange(count), count, len(X)
        self.counts_ = np.bincount(nearest, minlength=count).clip(1, self.memory)
        self.last_visit_ = np.full(count, len(X))
        self.visits_, self.changes_ = nearest[-self.visits_kept :].copy(), _no_changes()
        return self

    def must_change(self, squares: Floats) -> bool:
        """Whether a region opens or retires before a sample at these squared distances."""
        return bool(squares.min() > 1 or self.seen_ - self.last_visit_.min() > self.retire_after)

    def change(self, x: Floats, squares: Floats) -> Ints:
        """Open and retire. For each region after it, give the one before that it descends from."""
        nearest, opens = int(squares.argmin()), bool(squares.min() > 1)
        # Weighing by count lets stray samples push out each other, and not a real product.
        idleness = (self.seen_ - self.last_visit_) / (self.retire_after + 1)
        worth = self.counts_ * (1 - idleness)
        stays = worth > 0
        if not opens:
            stays[nearest] = True
        elif stays.sum() == self.max_clusters:
            stays[worth.argmin()] = False
        changes = [(self.seen_, gone, _RETIRED) for gone in self.ids_[~stays]]
        sources = np.flatnonzero(stays)
        if opens:
            sources = np.append(sources, nearest)
        self.cluster_centers_, self.ids_ = self.cluster_centers_[sources], self.ids_[sources]
        self.counts_, self.last_visit_ = self.counts_[sources], self.last_visit_[sources]
        if opens:
            self.cluster_centers_[-1], self.ids_[-1], self.counts_[-1] = x, self.opened_, 0
            changes.append((self.seen_, self.opened_, _OPENED))
            self.opened_ += 1
        self.changes_ = np.vstack([self.changes_, *changes])[-self.changes_kept :]
        return sources

    def absorb(self, x: Floats, squares: Floats) -> None:
        """Move the nearest centre towards x."""
        nearest = int(squares.argmin())
        self.seen_ += 1
        # Forks share these arrays, so the change is made in copies.
        centres, counts = self.cluster_centers_.copy(), self.counts_.copy()
        last_visit = self.last_visit_.copy()
        counts[nearest] = min(counts[nearest] + 1, self.memory)
        centres[nearest] += (x - centres[nearest]) / counts[nearest]
        last_visit[nearest] = self.seen_
        self.cluster_centers_, self.counts_, self.last_visit_ = centres, counts, last_visit
        visit = self.ids_[nearest : nearest + 1]
        self.visits_ = np.concatenate([self.visits_, visit])[-self.visits_kept :]
