"""How far to trust each member, from the errors of the estimates that it really issued."""

from dataclasses import field

import numpy as np

from sublance.arrays import Bools, Floats, Ints, empty
from sublance.numerics.simplex import simplex_minimum
from sublance.store import stored

_PERIOD = 8
_FORGETTING = 0.998
_DIAGONAL = 0.04


@stored
class Weights:
    """Weights that are not negative, sum to one, and give the least past squared error."""

    lab_free: Bools
    """The members that need no recent lab result, and take over when none comes."""
    frozen: bool = False
    products_: Floats = field(default_factory=empty)
    """The members' errors times each other, summed with forgetting."""
    waiting_: Floats = field(default_factory=empty)
    weights_: Floats = field(default_factory=empty)

    def __post_init__(self) -> None:
        if not len(self.weights_):
            size = len(self.lab_free)
            self.products_, self.waiting_ = np.zeros((size, size)), np.empty((0, size))
            self.weights_ = np.full(size, 1 / size)

    def replay(self, errors: Floats, known: Ints, overdue: Floats) -> tuple[Floats, Floats]:
        """Learn the members' `errors` (m, members), and weigh row i by the first `known[i]`.

        Also gives how many times the usual error to expect of each row.
        """
        if self.frozen:
            errors, known = errors[:0], np.zeros_like(known)
        which = (len(self.waiting_) + known) // _PERIOD
        errors = np.vstack([self.waiting_, errors])
        products, weights = [self.products_], [self.weights_]
        while len(errors) >= _PERIOD:
            batch, errors = errors[:_PERIOD], errors[_PERIOD:]
            products.append(_FORGETTING**_PERIOD * products[-1] + batch.T @ batch)
            weights.append(_best(products[-1], weights[-1] > 0))
        self.products_, self.weights_, self.waiting_ = products[-1], weights[-1], errors

        by_row, widening = np.array(weights)[which], np.ones(len(known))
        for index in np.unique(which[overdue > 0]):
            rows = (which == index) & (overdue > 0)
            fresh, fallback = weights[index], self.without_lab(products[index])
            usual, worst = (w @ products[index] @ w + 1e-12 for w in (fresh, fallback))
            # What a result adds fades as the autocorrelation that would explain that gain.
            left = max(1 - usual / worst, 0.0) ** (overdue[rows] / 2)
            by_row[rows] = fallback + np.outer(left, fresh - fallback)
            widening[rows] = np.sqrt(left**2 + (1 - left**2) * max(worst / usual, 1.0))
        return by_row, widening

    def without_lab(self, products: Floats) -> Floats:
        """The best weights for the members that need no recent lab result."""
        usable = self.lab_free if self.lab_free.any() else ~self.lab_free
        weights = np.zeros(len(usable))
        weights[usable] = _best(products[usable][:, usable], np.ones(usable.sum(), bool))
        return weights


def _best(products: Floats, guess: Bools) -> Floats:
    # The diagonal spreads the weight over members that err alike, rather than on the luckiest.
    return simplex_minimum(products + np.diag(_DIAGONAL * products.diagonal() + 1e-12), guess)
