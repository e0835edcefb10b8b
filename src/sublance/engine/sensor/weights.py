"""How far to trust each member, from the errors of the estimates that it really issued."""

from dataclasses import field
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints, empty
from sublance.base.store import stored
from sublance.numerics.simplex import simplex_minimum

_TINY = 1e-12


class RowWeights(NamedTuple):
    weights: Floats
    """(rows, votes)."""
    widening: Floats
    """How many times the usual error to expect of each row."""


class _Fallback(NamedTuple):
    """What becomes of the weights and the error when lab results stop coming."""

    weights: Floats
    """The best for the members that need no recent result."""
    lead: Floats
    """What a fresh result adds to those weights."""
    lead_kept: float
    """The share of that lead which outlasts one missed result."""
    worst: float
    """The mean squared error to expect in the end, as a multiple of the usual one."""
    accuracy_kept: float
    """The share of the way to that which is still to go after one missed result."""


@stored("blend-weights", version=2)
class BlendWeights:
    """Weights that are not negative, sum to one, and give the least past squared error.

    The second member errs twice as much as the first, and independently:

    >>> weights = BlendWeights(np.array([False, True]), prior=0)
    >>> errors = np.array([[1.0, 2], [1, -2]])
    >>> weights.replay(errors, known=np.array([0, 2]), overdue=np.zeros(2)).weights.round(2)
    array([[0.5, 0.5],
           [0.8, 0.2]])

    But it needs no lab result, so it takes over when many have been missed:

    >>> weights.of_rows(overdue=np.array([100.0])).weights.round(2)
    array([[0., 1.]])
    """

    lab_free: Bools
    """The members that need no recent lab result, and take over when none comes."""
    frozen: bool = False
    """Whether the weights stay as they are."""
    period: int = 16
    """After how many results the weights are solved anew."""
    notable: float = 0.2
    """Errors that add this share to the record do not wait for the period to end."""
    forgetting: float = 0.998
    """The share of the record that outlasts a result."""
    shrinkage: float = 0.02
    """Spreads the weight over members that err alike, rather than on the luckiest."""
    prior: float = 60.0
    """The same for the first results: even weights count as much as this many of them."""
    drift_factor: float = 2.0
    least_worsening: float = 4.0
    """With no lab, the mean squared error is expected to grow at least so many times."""
    results_: float = 0.0
    """How many results the record holds, summed with forgetting."""
    products_: Floats = field(default_factory=empty)
    """The record: the members' errors times each other, summed with forgetting."""
    waiting_: Floats = field(default_factory=empty)
    """The errors since the weights were last solved."""
    weights_: Floats = field(default_factory=empty)
    _fallback: _Fallback | None = None

    def __post_init__(self) -> None:
        if not len(self.weights_):
            size = len(self.lab_free)
            self.products_, self.waiting_ = np.zeros((size, size)), np.empty((0, size))
            self.weights_ = np.full(size, 1 / size)

    def of_rows(self, overdue: Floats) -> RowWeights:
        """The weights for rows that know all errors so far, and have missed so many results."""
        if not np.count_nonzero(overdue):
            weights = self.weights_[None].repeat(len(overdue), axis=0)
            return RowWeights(weights, np.ones(len(overdue)))
        if self._fallback is None:
            self._fallback = self._find_fallback()
        without_lab, lead, lead_kept, worst, accuracy_kept = self._fallback
        weights = without_lab + lead_kept ** np.floor(overdue)[:, None] * lead
        return RowWeights(weights, np.sqrt(1 + (worst - 1) * (1 - accuracy_kept**overdue)))

    def replay(self, errors: Floats, known: Ints, overdue: Floats) -> RowWeights:
        """Learn errors in order, and give the weights for the rows that are estimated meanwhile.

        Args:
            errors: The error of each vote (results, votes).
            known: For each row, how many of the errors it may use. It never falls.
            overdue: How many lab results each row has missed.
        """
        if self.frozen:
            return self.of_rows(overdue)
        known, errors = known + len(self.waiting_), np.concatenate([self.waiting_, errors])
        parts, solved, weighed = [], 0, 0
        news, notable = 0.0, self.notable * self.products_.trace()
        for count, size in enumerate(np.vecdot(errors, errors).tolist(), 1):
            news += size
            if count - solved == self.period or news > notable:
                rows = slice(weighed, int(known.searchsorted(count)))
                parts.append(self.of_rows(overdue[rows]))
                self._solve(errors[solved:count])
                solved, weighed = count, rows.stop
                news, notable = 0.0, self.notable * self.products_.trace()
        self.waiting_ = errors[solved:]
        parts.append(self.of_rows(overdue[weighed:]))
        return RowWeights(*map(np.concatenate, zip(*parts, strict=True)))

    def without_lab(self) -> Floats:
        """The best weights for the members that need no recent lab result, or else for all."""
        usable = self.lab_free if self.lab_free.any() else ~self.lab_free
        weights = np.zeros(len(usable))
        weights[usable] = self._best(self.products_[usable][:, usable], usable[usable])
        return weights

    def _solve(self, errors: Floats) -> None:
        fading = self.forgetting ** len(errors)
        self.products_ = fading * self.products_ + errors.T @ errors
        self.results_ = fading * self.results_ + len(errors)
        self.weights_, self._fallback = self._best(self.products_, self.weights_ > 0), None

    def _best(self, products: Floats, guess: Bools) -> Floats:
        # The prior holds a member back the more, the further it trails the best.
        squares = products.diagonal() + _TINY
        shrinkage = self.shrinkage + self.prior / max(self.results_, 1.0) * squares / squares.min()
        return simplex_minimum(products + np.diag(shrinkage * squares + _TINY), guess)

    def _find_fallback(self) -> _Fallback:
        """What a result adds fades as the autocorrelation that would explain the mean squares."""
        weights, products = self.without_lab(), self.products_
        usual, alone = (float(w @ products @ w) + _TINY for w in (self.weights_, weights))
        # Most members owe their record to learning as they go, so expect the worst of them.
        worst = float(products.diagonal()[self.lab_free].max(initial=max(alone, usual)))
        # The plant drifts one way from its mean, and may have been last seen as far the other way.
        worst = max(usual + self.drift_factor * (worst - usual), self.least_worsening * usual)
        lead_kept = max(1 - usual / alone, 0.0) ** 0.5
        lead = self.weights_ - weights
        return _Fallback(weights, lead, lead_kept, worst / usual, 1 - usual / worst)
