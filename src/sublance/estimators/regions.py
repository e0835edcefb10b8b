"""Subtractive clustering, and the LS-SVM with a sub-model for each cluster."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.utils.validation import validate_data

from sublance.base.arrays import Floats, Ints
from sublance.estimators.base import ModelEstimator, Regressor
from sublance.models.clusters import Clusters, closeness
from sublance.models.local_lssvm import LocalLSSVMModel
from sublance.numerics.linear import one_blas_thread


class SubtractiveClustering(ClusterMixin, ModelEstimator):  # type: ignore[misc]
    """Chiu's method: the densest rows become centres, and their number follows from `radius`.

    Args:
        radius: A cluster's reach, as a share of the columns' ranges.
        squash: A new centre takes potential away over this many radii.
        accept: A row with more than this share of the first centre's potential is a centre.
        reject: A row with no more than this share is not. In between, it must be far enough from
            the centres.
        max_clusters: The search stops at this many. None sets no limit.

    >>> SubtractiveClustering().fit([[0.0], [1.0], [2.0], [9.0], [10.0]]).labels_
    array([0, 0, 0, 1, 1])
    """

    model_class = Clusters

    def __init__(
        self,
        radius: float = Clusters.radius,
        *,
        squash: float = Clusters.squash,
        accept: float = Clusters.accept,
        reject: float = Clusters.reject,
        max_clusters: int | None = Clusters.max_clusters,
    ) -> None:
        self.radius = radius
        self.squash = squash
        self.accept = accept
        self.reject = reject
        self.max_clusters = max_clusters

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Find the centres among the rows of X (n, d)."""
        rows = validate_data(self, X, dtype=np.float64, order="C")
        with one_blas_thread():
            self.model_ = self._new_model().fit(rows)
        self.labels_ = self.model_.nearest(rows)
        return self

    def predict(self, X: ArrayLike) -> Ints:
        """The nearest centre to each row."""
        rows = self._checked_rows(X)
        return self.model_.nearest(rows)

    def memberships(self, X: ArrayLike) -> Floats:
        """Weights (n, clusters) that fall as exp(-4 distance² / radius²), and sum to one."""
        rows = self._checked_rows(X)
        weights = closeness(self.model_.squared_distances(rows))
        return weights / weights.sum(axis=1, keepdims=True)


class LocalLSSVM(Regressor):
    """An LS-SVM for each region. Under `partial_fit` the regions move, open and retire.

    Args:
        radius: A region's size, as a share of the columns' ranges. None tries three.
        C: The inverse of the ridge penalty, shared by all regions. None searches for it.
        gamma: The Gaussian kernel's scale, shared by all regions. None searches for it.
        output: "weighted" for a mean over the close regions, or "nearest" for one alone.
        max_regions: The most regions at one time.
        window: How many of its latest samples a region keeps.
        retire_after: A region retires when this many samples in a row were nearer to others.
    """

    model_class = LocalLSSVMModel

    def __init__(
        self,
        radius: float | None = LocalLSSVMModel.radius,
        *,
        C: float | None = LocalLSSVMModel.C,
        gamma: float | str | None = LocalLSSVMModel.gamma,
        output: str = LocalLSSVMModel.output,
        max_regions: int = LocalLSSVMModel.max_regions,
        window: int = LocalLSSVMModel.window,
        retire_after: int = LocalLSSVMModel.retire_after,
    ) -> None:
        self.radius = radius
        self.C = C
        self.gamma = gamma
        self.output = output
        self.max_regions = max_regions
        self.window = window
        self.retire_after = retire_after

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn more samples, in order. With nothing learned yet, this is `fit`."""
        if not hasattr(self, "model_"):
            return self.fit(X, y)
        rows, targets = self._checked_samples(X, y, reset=False)
        with one_blas_thread():
            self.model_.replay(rows, targets, rows[:0], np.empty(0, np.int64))
        return self
