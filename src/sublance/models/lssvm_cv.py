"""The least-squares support vector machine, fitted in one go."""

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.store import stored
from sublance.models.checks import check_number
from sublance.models.kernel_machine import KernelMachine, Splits
from sublance.models.lssvm import WindowedLSSVM
from sublance.numerics.fixed_size import fixed_size_lssvm
from sublance.numerics.gram import upper_gram
from sublance.numerics.held_out import held_out_mse
from sublance.numerics.rows import evenly_spaced
from sublance.numerics.side_by_side import side_by_side, thread_count

_BYTES_PER_PAIR = 18
"""A job holds the kernel matrix, its factor, and a fold's share of that."""


@stored("lssvm")
class LSSVMModel(KernelMachine):
    """Solves (K + I/C) a + b = y with sum(a) = 0. A `cv` of None leaves out one row at a time."""

    max_support: int = 3000
    """Past this many samples all are still fitted, but only this many carry a kernel term."""

    def _check(self) -> None:
        super()._check()
        check_number(self, "max_support", 1, whole=True)

    def _usual_Cs(self, y: Floats) -> Floats:
        return np.array([0.1, 1, 10, 100, 1000])

    def _errors(
        self, X: Floats, y: Floats, Cs: Floats, gammas: Floats, splits: Splits | None
    ) -> Floats:
        folds = None if splits is None else [test for _training, test in splits]
        surface = np.empty((len(Cs), len(gammas)))

        def fill(cells: Ints) -> None:
            columns, rows = np.divmod(cells, len(Cs))
            for column in np.unique(columns).tolist():
                gram = upper_gram(self.kernel_at(gammas[column]), X)
                for row in rows[columns == column]:
                    surface[row, column] = held_out_mse(gram, y, Cs[row], folds)

        # Each thread takes an equal run of cells, gamma by gamma, so that it needs few matrices.
        threads = thread_count(_BYTES_PER_PAIR * len(y) ** 2)
        side_by_side(fill, np.array_split(np.arange(surface.size), threads))
        return surface

    def _solve(self, X: Floats, y: Floats, C: float) -> None:
        kernel = self.kernel_at(self.gamma_)
        try:
            if len(y) <= self.max_support:
                exact = WindowedLSSVM(kernel, C, window=len(y)).fit(X, y)
                solution = exact.X_, exact.dual_, exact.intercept_
            else:
                candidates = X[evenly_spaced(len(y), self.max_support)]
                solution = fixed_size_lssvm(kernel, X, y, C, candidates)
        except np.linalg.LinAlgError as error:
            raise no_solution(self.kernel, C) from error
        self.support_vectors_, self.dual_, self.intercept_ = solution


def no_solution(kernel: str, C: float) -> SublanceError:
    return SublanceError(
        _(
            "The LS-SVM has no solution with the {kernel} kernel and C = {C:g}: lower C, or "
            "standardise the inputs.",
            kernel=kernel,
            C=C,
        )
    )
