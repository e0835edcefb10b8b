"""A small linear programme that stays in HiGHS, so that each solve starts from the last."""

import time
import weakref
from collections import deque

import highspy
import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.errors import SublanceError
from sublance.base.languages import _

WHOLE, MAY_BE_ZERO = 1, 2
"""HiGHS's kinds of column, which add up: an integer, and one that may be 0 below its bound."""
_STATUS = highspy.HighsModelStatus
_FEASIBLE = int(highspy.SolutionStatus.kSolutionStatusFeasible)
_OPTIONS: dict[str, bool | float | str] = {
    "output_flag": False,
    "presolve": "off",
    "mip_abs_gap": 0.0,
    # On a few dozen columns these cost more than the search that they would shorten.
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_detect_symmetry": False,
    "mip_allow_cut_separation_at_nodes": False,
}
_IDLE: deque[highspy.Highs] = deque(maxlen=8)


def _idle_highs() -> highspy.Highs:
    """One that an earlier programme has left, since a new one costs more than a solve."""
    try:
        highs = _IDLE.pop()
    except IndexError:
        highs = highspy.Highs()  # type: ignore[no-untyped-call]
        for name, value in _OPTIONS.items():
            highs.setOptionValue(name, value)
    # No basis is kept, so that an answer never depends on the heat before.
    highs.clearModel()
    return highs


class Solver:
    """Minimises cost @ x, with bounds on x and on matrix @ x."""

    def __init__(self, matrix: Floats, deadline: float = np.inf) -> None:
        self._highs, self._deadline = _idle_highs(), deadline
        weakref.finalize(self, _IDLE.append, self._highs).atexit = False
        self.proven = True
        """Whether the last answer is known to be the best, and not just the best in time."""
        self._rows, self._columns = (np.arange(size, dtype=np.int32) for size in matrix.shape)
        rows, columns = np.nonzero(matrix)
        free = np.full(len(matrix), np.inf)
        self._highs.addVars(matrix.shape[1], *np.zeros((2, matrix.shape[1])))
        starts, entries = np.searchsorted(rows, self._rows), matrix[rows, columns]
        self._highs.addRows(len(matrix), -free, free, len(rows), starts, columns, entries)

    def set_cost(self, cost: Floats) -> None:
        # The solver's tolerances are absolute, and the currency must not matter.
        sizes = np.sort(cost[cost > 0])
        scale = sizes[len(sizes) // 2] if len(sizes) else 1.0
        self._highs.changeColsCost(len(cost), self._columns, cost / scale)

    def bound_columns(self, low: Floats, high: Floats) -> None:
        self._highs.changeColsBounds(len(low), self._columns, low, high)

    def bound_rows(self, low: Floats, high: Floats) -> None:
        self._highs.changeRowsBounds(len(low), self._rows, low, high)  # type: ignore[attr-defined]

    def set_kinds(self, kinds: Ints) -> None:
        """For each column: 0, `WHOLE`, `MAY_BE_ZERO`, or the sum of those two."""
        self._highs.changeColsIntegrality(len(kinds), self._columns, kinds.astype(np.uint8))

    def solve(self, seconds: float = np.inf, gap: float = 0.0) -> Floats | None:
        """The best x, or None if there is none. With whole columns, best to within `gap`."""
        self._highs.setOptionValue("mip_rel_gap", gap)
        highs, left = self._highs, min(seconds, self._deadline - time.monotonic())
        highs.setOptionValue("time_limit", highs.getRunTime() + max(left, 0))
        highs.run()
        if highs.getModelStatus() in (_STATUS.kUnknown, _STATUS.kNotset, _STATUS.kSolveError):
            highs.clearSolver()  # the last answer can be too poor a start for new bounds
            highs.run()
        status = highs.getModelStatus()
        if status in (_STATUS.kInfeasible, _STATUS.kUnboundedOrInfeasible):
            return None
        self.proven = status == _STATUS.kOptimal
        if not self.proven and highs.getInfo().primal_solution_status != _FEASIBLE:
            raise SublanceError(
                _(
                    "The solver could not settle on a recipe: widen the window, give fewer alloys "
                    "or finer weighing steps, and check for numbers in the wrong unit."
                )
            )
        return np.array(highs.getSolution().col_value)

    def row_prices(self) -> Floats:
        """Not 0 for the rows that hold the last answer back."""
        prices = self._highs.getSolution().row_dual
        return np.array(prices) if len(prices) else np.zeros(len(self._rows))
