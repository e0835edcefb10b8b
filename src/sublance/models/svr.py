"""Support vector regression with an ε-insensitive loss."""

from dataclasses import field
from itertools import product

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.store import stored
from sublance.models.checks import check_number
from sublance.models.kernel_machine import KernelMachine, Splits
from sublance.numerics.gram import Gaussian, Similarity
from sublance.numerics.side_by_side import side_by_side


@stored("svr")
class SVRModel(KernelMachine):
    """LIBSVM's ε-SVR: errors within `epsilon` are free, and larger ones cost C times the excess."""

    epsilon: float = 0.1
    tol: float = 1e-3
    """The largest violation of optimality that is let stand, in the target's unit."""
    support_: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    converged_: bool = True
    _searched: dict[tuple[float, float], Floats] | None = None
    """The weights that the search found for each C and gamma. The next fit starts from them."""

    def _check(self) -> None:
        super()._check()
        check_number(self, "epsilon", 0)
        check_number(self, "tol", 1e-15)

    def _usual_Cs(self, y: Floats) -> Floats:
        # Measured from one of its own values, a constant target has a spread of exactly zero.
        return ((y - y[0]).std() or 1.0) * 4.0 ** np.arange(-1, 4)

    def _similarity(self, gamma: float) -> Similarity:
        """The solver has a quicker path for a kernel that it knows to be Gaussian."""
        return Gaussian(float(gamma)) if self.kernel == "rbf" else self.kernel_at(gamma)

    def _errors(
        self, X: Floats, y: Floats, Cs: Floats, gammas: Floats, splits: Splits | None
    ) -> Floats:
        from sublance.numerics.svr import Solver, memory_needed

        if not splits or not all(len(train) and len(test) for train, test in splits):
            raise SublanceError(_("SVR's cv must be 2 or more folds, with rows on both sides."))

        searched = self._searched = self._searched or {}

        def summed_mse(job: tuple[float, Splits]) -> Floats:
            gamma, folds = job
            solver = Solver(self._similarity(gamma), X, y, self.epsilon, self.tol)
            sums = np.zeros(len(Cs))
            for place, C in enumerate(Cs):
                solver.solve(C)
                searched[C, gamma] = solver.weights
                sums[place] = sum(np.mean(solver.held_out_errors(*fold) ** 2) for fold in folds)
            return sums

        # Each gamma has a job for the even folds and one for the odd, to keep two cores evenly
        # busy. Large gammas take longest, and go first.
        jobs = list(product(gammas[::-1], [splits[::2], splits[1::2]]))
        sums = np.array(side_by_side(summed_mse, jobs, memory_needed(len(y))))
        by_falling_gamma = sums[::2] + sums[1::2]
        return by_falling_gamma[::-1].T / len(splits)

    def _solve(self, X: Floats, y: Floats, C: float) -> None:
        from sublance.numerics.svr import Solver

        solver = Solver(self._similarity(self.gamma_), X, y, self.epsilon, self.tol)
        start, self._searched = (self._searched or {}).get((C, self.gamma_)), None
        solver.solve(C, start if start is not None and len(start) == len(y) else None)
        self.support_ = np.flatnonzero(solver.weights)
        self.support_vectors_, self.dual_ = X[self.support_], solver.weights[self.support_]
        self.intercept_, self.converged_ = float(solver.intercept), bool(solver.converged)
