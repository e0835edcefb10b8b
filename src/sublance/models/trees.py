"""Gradient-boosted regression trees, for the steps and thresholds that a smooth kernel blurs."""

from dataclasses import field
from math import ceil
from typing import Self

import numpy as np

from sublance.base.arrays import Floats, Ints, empty
from sublance.base.store import stored
from sublance.models.base import Model
from sublance.numerics.rows import slabs

_BINS = 64
_FEWEST_IN_LEAF = 3
_ROW_SHARE, _MOST_ROWS = 0.7, 3000
_FEATURE_SHARE, _MOST_FEATURES = 2 / 3, 16
_ROWS_AT_ONCE = 512


@stored("boosted-trees")
class BoostedTrees(Model):
    """Each tree fits the residuals on a random draw of rows and features (Friedman, 2002).

    A tree is complete, and kept as a heap: node i leads to 2i + 1, or to 2i + 2 if the row's
    feature is above the threshold.
    """

    trees: int = 400
    depth: int = 5
    rate: float = 0.06
    """The share of its correction that each tree makes."""
    random_state: int = 0
    features_: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    thresholds_: Floats = field(default_factory=empty)
    leaves_: Floats = field(default_factory=empty)
    mean_: float = 0.0

    def fit(self, X: Floats, y: Floats) -> Self:
        (n, d), random = X.shape, np.random.default_rng(self.random_state)
        edges = np.array([_bin_edges(column) for column in X.T])
        bins = np.column_stack([np.searchsorted(*pair) for pair in zip(edges, X.T, strict=True)])
        self.mean_ = float(y.mean())
        residuals, grown = y - self.mean_, []
        for _ in range(self.trees):
            rows = random.choice(n, min(round(_ROW_SHARE * n), _MOST_ROWS), replace=False)
            offered = random.choice(d, min(ceil(_FEATURE_SHARE * d), _MOST_FEATURES), replace=False)
            columns, cuts, leaves = _grow_tree(bins[rows][:, offered], residuals[rows], self.depth)
            features, leaves = offered[columns], self.rate * leaves
            thresholds = edges[features, cuts]
            residuals -= _leaf_sums(X, features[None], thresholds[None], leaves[None])
            grown.append((features, thresholds, leaves))
        self.features_, self.thresholds_, self.leaves_ = map(np.array, zip(*grown, strict=True))
        return self

    def predict(self, X: Floats) -> Floats:
        estimates = np.full(len(X), self.mean_)
        for rows in slabs(len(X), _ROWS_AT_ONCE):
            estimates[rows] += _leaf_sums(X[rows], self.features_, self.thresholds_, self.leaves_)
        return estimates


def _bin_edges(column: Floats) -> Floats:
    """Where to cut: midway between distinct values, so that rounding cannot change the side."""
    distinct = np.unique(column.round(9))
    places = np.linspace(0, len(distinct) - 2, min(_BINS, len(distinct)) - 1)
    below = np.unique(places.round()).astype(int)
    middles = (distinct[below] + distinct[below + 1]) / 2
    return np.append(middles, np.full(_BINS - len(middles), np.finfo(float).max))


def _grow_tree(bins: Ints, residuals: Floats, depth: int) -> tuple[Ints, Ints, Floats]:
    """The column and the bin at which each node cuts, and each leaf's value, a level at a time."""
    (n, d), node = bins.shape, np.zeros(len(bins), np.int64)
    cells, weights = bins + _BINS * np.arange(d), np.repeat(residuals, d)
    chosen = []
    for level in range(depth):
        # One histogram for each node and column gives what every cut would send to the left.
        shape, size = (2**level, d, _BINS), 2**level * d * _BINS
        index = (cells + d * _BINS * node[:, None]).ravel()
        left_counts = np.bincount(index, None, size).reshape(shape).cumsum(axis=2)
        left_sums = np.bincount(index, weights, size).reshape(shape).cumsum(axis=2)
        right_counts = left_counts[..., -1:] - left_counts
        right_sums = left_sums[..., -1:] - left_sums
        # The extra 1 shrinks small leaves. Rounding makes a tie a tie on every processor.
        gains = (left_sums**2 / (left_counts + 1) + right_sums**2 / (right_counts + 1)).round(9)
        gains[(left_counts < _FEWEST_IN_LEAF) | (right_counts < _FEWEST_IN_LEAF)] = -1
        gains[..., -1] = 0  # The last bin sends every row left, for a node that cannot be cut.
        columns, cuts = np.divmod(gains.reshape(len(gains), -1).argmax(axis=1), _BINS)
        chosen.append((columns, cuts))
        node = 2 * node + (bins[np.arange(n), columns[node]] > cuts[node])
    leaves = np.bincount(node, residuals, 2**depth) / (np.bincount(node, minlength=2**depth) + 1)
    columns, cuts = np.hstack(chosen)
    return columns, cuts, leaves


def _leaf_sums(X: Floats, features: Ints, thresholds: Floats, leaves: Floats) -> Floats:
    """The sum over these trees of the leaf that each row reaches."""
    trees, rows = np.arange(len(leaves)), np.arange(len(X))[:, None]
    node = np.zeros((len(X), len(trees)), np.int64)
    inner_nodes = features.shape[1]
    depth = inner_nodes.bit_length()  # A complete tree has 2^depth - 1 inner nodes.
    for _ in range(depth):
        above = X[rows, features[trees, node]] > thresholds[trees, node]
        node = 2 * node + 1 + above
    return leaves[trees, node - inner_nodes].sum(axis=1)
