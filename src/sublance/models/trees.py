"""Gradient-boosted regression trees, for the steps and thresholds that a smooth kernel blurs."""

from dataclasses import field
from typing import Self

import numpy as np

from sublance.base.arrays import Floats, Ints, empty
from sublance.base.store import stored
from sublance.models.base import Model

_BINS = 64
_FEWEST_IN_LEAF = 3
_MOST_ROWS, _MOST_FEATURES = 3000, 16
_ROWS_AT_ONCE = 512


@stored("boosted-trees")
class BoostedTrees(Model):
    """Each tree is complete, and kept as a heap: node i leads to 2i + 1, or 2i + 2 if above."""

    trees: int = 400
    depth: int = 5
    rate: float = 0.06
    random_state: int = 0
    features_: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    thresholds_: Floats = field(default_factory=empty)
    leaves_: Floats = field(default_factory=empty)
    mean_: float = 0.0

    def fit(self, X: Floats, y: Floats) -> Self:
        (n, d), random = X.shape, np.random.default_rng(self.random_state)
        edges = np.array([_edges(column) for column in X.T])
        bins = np.column_stack([np.searchsorted(*pair) for pair in zip(edges, X.T, strict=True)])
        self.mean_ = float(y.mean())
        residuals, grown = y - self.mean_, []
        for _ in range(self.trees):
            rows = random.choice(n, min(round(0.7 * n), _MOST_ROWS), replace=False)
            offered = random.choice(d, min(-(-2 * d // 3), _MOST_FEATURES), replace=False)
            columns, cuts, leaves = _grow(bins[rows][:, offered], residuals[rows], self.depth)
            features, leaves = offered[columns], self.rate * leaves
            thresholds = edges[features, cuts]
            residuals -= _walk(X, features[None], thresholds[None], leaves[None])
            grown.append((features, thresholds, leaves))
        self.features_, self.thresholds_, self.leaves_ = map(np.array, zip(*grown, strict=True))
        return self

    def predict(self, X: Floats) -> Floats:
        slabs = np.array_split(X, len(X) // _ROWS_AT_ONCE + 1)
        sums = [_walk(slab, self.features_, self.thresholds_, self.leaves_) for slab in slabs]
        return self.mean_ + np.concatenate(sums)


def _edges(column: Floats) -> Floats:
    """Where to cut: midway between distinct values, so that rounding cannot change the side."""
    distinct = np.unique(column.round(9))
    below = np.unique(
        np.linspace(0, len(distinct) - 2, min(_BINS, len(distinct)) - 1).round()
    ).astype(int)
    middles = (distinct[below] + distinct[below + 1]) / 2
    return np.append(middles, np.full(_BINS - len(middles), np.finfo(float).max))


def _grow(bins: Ints, residuals: Floats, depth: int) -> tuple[Ints, Ints, Floats]:
    """The column and the bin at which each node cuts, and each leaf's value, a level at a time."""
    (n, d), node = bins.shape, np.zeros(len(bins), np.int64)
    cells, weights = bins + _BINS * np.arange(d), np.repeat(residuals, d)
    chosen = []
    for level in range(depth):
        shape, index = (2**level, d, _BINS), (cells + d * _BINS * node[:, None]).ravel()
        counts, sums = (
            np.bincount(index, w, 2**level * d * _BINS).reshape(shape).cumsum(axis=2)
            for w in (None, weights)
        )
        others, rest = counts[..., -1:] - counts, sums[..., -1:] - sums
        gains = (sums**2 / (counts + 1) + rest**2 / (others + 1)).round(9)
        gains[(counts < _FEWEST_IN_LEAF) | (others < _FEWEST_IN_LEAF)] = -1
        gains[..., -1] = 0  # the last bin sends every row left, for a node that cannot be cut
        columns, cuts = np.divmod(gains.reshape(len(gains), -1).argmax(axis=1), _BINS)
        chosen.append((columns, cuts))
        node = 2 * node + (bins[np.arange(n), columns[node]] > cuts[node])
    leaves = np.bincount(node, residuals, 2**depth) / (np.bincount(node, minlength=2**depth) + 1)
    columns, cuts = np.hstack(chosen)
    return columns, cuts, leaves


def _walk(X: Floats, features: Ints, thresholds: Floats, leaves: Floats) -> Floats:
    """The sum over these trees of the leaf that each row reaches."""
    trees, rows = np.arange(len(leaves)), np.arange(len(X))[:, None]
    node = np.zeros((len(X), len(trees)), np.int64)
    for _ in range(features.shape[1].bit_length()):
        node = 2 * node + 1 + (X[rows, features[trees, node]] > thresholds[trees, node])
    return leaves[trees, node - features.shape[1]].sum(axis=1)
