"""Regions of the input space, found by subtractive clustering."""

from dataclasses import field
from typing import Self

import numpy as np

from sublance.base.arrays import Floats, Ints, empty
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.store import stored
from sublance.models.checks import check_number
from sublance.numerics.rows import slabs
from sublance.numerics.subtractive import subtractive_centres

_VALUES_AT_ONCE = 1 << 18


@stored("clusters")
class Clusters:
    """Distances are measured with each input divided by its range in training."""

    radius: float = 0.5
    """A cluster's reach, as a share of the ranges. The defaults are Chiu's."""
    squash: float = 1.25
    """A new centre takes potential away over this many radii."""
    accept: float = 0.5
    """A row with more than this share of the first centre's potential is a centre."""
    reject: float = 0.15
    """A row with no more than this share is not."""
    max_clusters: int | None = None
    spans_: Floats = field(default_factory=empty)
    cluster_centers_: Floats = field(default_factory=empty)

    def fit(self, X: Floats) -> Self:
        check_number(self, "radius", 1e-6, 1e6)
        check_number(self, "squash", 1e-6, 1e6)
        check_number(self, "accept", 0, 1)
        check_number(self, "reject", 0, 1)
        if self.reject >= self.accept:
            raise SublanceError(
                _(
                    "reject ({reject}) must be below accept ({accept}).",
                    reject=self.reject,
                    accept=self.accept,
                )
            )
        if self.max_clusters is not None:
            check_number(self, "max_clusters", 1, whole=True)
        self.spans_ = spans(X)
        unit_cube = (X - X.min(axis=0)) / self.spans_
        most = self.max_clusters or len(X)
        rows = subtractive_centres(
            unit_cube, self.radius, self.squash, self.accept, self.reject, most
        )
        self.cluster_centers_ = X[rows]
        return self

    def squared_distances(self, X: Floats) -> Floats:
        """Squared distances (n, clusters) in radii.

        They come from plain differences, so a row gets the same bits alone as in a block.
        """
        squares = np.empty((len(X), len(self.cluster_centers_)))
        step = _VALUES_AT_ONCE // (self.cluster_centers_.size + 1) + 1
        for rows in slabs(len(X), step):
            offsets = (X[rows, None] - self.cluster_centers_) / self.spans_
            squares[rows] = np.square(offsets, out=offsets).sum(axis=2)
        return squares / self.radius**2

    def nearest(self, X: Floats) -> Ints:
        return self.squared_distances(X).argmin(axis=1)


def spans(X: Floats) -> Floats:
    """Each column's range, or one for a constant."""
    ranges = np.ptp(X, axis=0)
    return np.where(ranges > 0, ranges, 1.0)


def closeness(squares: Floats) -> Floats:
    """exp(-4 squares) as a share of the nearest cluster's, which cannot underflow."""
    return np.exp(-4 * (squares - squares.min(axis=-1, keepdims=True)))
