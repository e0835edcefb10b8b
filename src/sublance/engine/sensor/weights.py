"""How far to trust each member, from the errors of the estimates that it really issued."""

from dataclasses import field

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints, empty
from sublance.base.store import stored
from sublance.numerics.simplex import simplex_minimum

_PERIOD = 16
_NOTABLE = 0.2  # errors that add this share to the record cannot wait for the period to end
_FORGETTING = 0.998
_DIAGONAL = 0.02


@stored("blend-weights")
class Weights:
    """Weights that are not negative, sum to one, and give the least past squared error."""

    lab_free: Bools
    """The members that need no recent lab result, and take over when none comes."""
    frozen: bool = False
    products_: Floats = field(default_factory=empty)
    """The members' errors times each other, summed with forgetting."""
    waiting_: Floats = field(default_factory=empty)
    weights_: Floats = field(default_factory=empty)
    _fallback: tuple[Floats, Floats] | None = None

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
        known, errors = known + len(self.waiting_), np.vstack([self.waiting_, errors])
        products, weights, ends = [self.products_], [self.weights_], [0]
        news, notable = 0.0, _NOTABLE * self.products_.trace()
        for count, size in enumerate(np.einsum("ij,ij->i", errors, errors).tolist(), 1):
            news += size
            if count - ends[-1] == _PERIOD or news > notable:
                batch = errors[ends[-1] : count]
                products.append(_FORGETTING ** len(batch) * products[-1] + batch.T @ batch)
                weights.append(_best(products[-1], weights[-1] > 0))
                ends.append(count)
                news, notable = 0.0, _NOTABLE * products[-1].trace()
        self.products_, self.weights_, self.waiting_ = products[-1], weights[-1], errors[ends[-1] :]

        which = np.searchsorted(ends, known, side="right") - 1
        by_row, widening = np.array(weights)[which], np.ones(len(known))
        for index in set(which[overdue > 0].tolist()):
            rows = (which == index) & (overdue > 0)
            fresh, fallback = weights[index], self.without_lab(products[index])
            usual, alone = (w @ products[index] @ w + 1e-12 for w in (fresh, fallback))
            by_row[rows] = fallback + np.outer(
                _left(usual, alone, np.floor(overdue[rows])), fresh - fallback
            )
            # Most members owe their record to learning as they go, so expect the worst of them.
            worst = products[index].diagonal()[self.lab_free].max(initial=max(alone, usual))
            left = _left(usual, worst, overdue[rows])
            widening[rows] = np.sqrt(left**2 + (1 - left**2) * worst / usual)
        return by_row, widening

    def without_lab(self, products: Floats) -> Floats:
        """The best weights for the members that need no recent lab result."""
        if self._fallback and self._fallback[0] is products:
            return self._fallback[1]
        usable = self.lab_free if self.lab_free.any() else ~self.lab_free
        weights = np.zeros(len(usable))
        weights[usable] = _best(products[usable][:, usable], np.ones(usable.sum(), bool))
        self._fallback = products, weights
        return weights


def _left(with_lab: float, without: float, missed: Floats) -> Floats:
    """What a result adds fades as the autocorrelation that would explain these mean squares."""
    return max(1 - with_lab / without, 0.0) ** (missed / 2)


def _best(products: Floats, guess: Bools) -> Floats:
    # The diagonal spreads the weight over members that err alike, rather than on the luckiest.
    return simplex_minimum(products + np.diag(_DIAGONAL * products.diagonal() + 1e-12), guess)
