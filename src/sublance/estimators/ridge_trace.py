"""The ridge trace, as a regressor and as a feature selector."""

from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from sublance.base.arrays import Bools
from sublance.estimators.base import Regressor
from sublance.models.ridge_trace import RidgeTraceModel


class RidgeTrace(SelectorMixin, Regressor):  # type: ignore[misc]
    """Ridge regression at the penalty where its weights settle. `transform` keeps the weightiest.

    Args:
        penalty: The k added to the correlation matrix's diagonal. None chooses it by `rule`.
        rule: "settled" for weights that are steady enough to rank, or "cv" for the best estimates.
        threshold: An input is kept if its weight is at least this share of the largest.
        max_features: The most inputs to keep. None sets no limit.

    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 4))
    >>> trace = RidgeTrace().fit(X, X[:, 1] - 3 * X[:, 2])
    >>> trace.ranking_[:2], trace.get_support()
    (array([2, 1]), array([False,  True,  True, False]))
    """

    model_class = RidgeTraceModel

    def __init__(
        self,
        penalty: float | None = RidgeTraceModel.penalty,
        *,
        rule: str = "settled",
        threshold: float = RidgeTraceModel.threshold,
        max_features: int | None = RidgeTraceModel.max_features,
    ) -> None:
        self.penalty = penalty
        self.rule = rule
        self.threshold = threshold
        self.max_features = max_features

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self, "model_")
        return self.model_.support_
