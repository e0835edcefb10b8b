"""A heat's recipe as a linear programme.

A content is a ratio of two linear functions of the kilograms, so any bound on it is linear once
it is multiplied by the heat's mass. An element's *risk* is -log of its chance of lying in its
window. That is convex in its mean, so chords bound it from below; the risks add up, and one row
holds their sum to a budget. The solver thus spends the risk where it saves most.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.plants.alloy.balance import Balance
from sublance.plants.alloy.holds import Hold
from sublance.plants.alloy.request import Request
from sublance.plants.alloy.solver import MAY_BE_ZERO, WHOLE, Solver

_MARGINS = np.array([0, 0.4, 0.8, 1.1, 1.4, 1.6, 1.8, 2, 2.2, 2.4, 2.7, 3, 3.4, 4, 5, 8])
_NO_RISK = 1e-6
_LEAST_SPREAD = 2e-5  # per cent; steeper chords are beyond the solver's precision
_ROW_SCALE = 100.0  # so that the solver's tolerance is far below the lab's last digit
_STEPS_SECONDS = 1.5
_EXACT_GAP, _CHORDS_GAP = 1e-6, 1e-3  # a share of the cost; chords are no truer than the second


class Limit(NamedTuple):
    row: int
    """Of the balance."""
    side: str


class Programme:
    """The columns are the alloys, then the risks.

    The rows are the windows and their chords, then the holds, the total and the budget.
    """

    def __init__(
        self,
        request: Request,
        balance: Balance,
        deadline: float,
        holds: Sequence[Hold] = (),
        near: Floats | None = None,
        centred: bool = False,
    ) -> None:
        """With `near`, a recipe that meets the windows, the programme also knows the risks."""
        supply, count = request.alloys.supply, len(request.alloys.names)
        self.step_kg, self.least_kg = supply["step_kg"], supply["min_kg"]
        self.always_kg = supply["always_kg"]
        self.most_kg = np.minimum(supply["stock_kg"], supply["max_kg"])
        self.has_steps = bool(self.step_kg.any() or self.least_kg.any())
        self._unit_kg = np.where(self.step_kg > 0, self.step_kg, request.steel_kg.mean / 1e4)
        self._price, self._count = request.alloys.price, count
        self.holds = holds
        held = np.array([hold.weights for hold in holds]).reshape(len(holds), count)
        self._twins = self._find_twins(request, np.concatenate([balance.gain, held]))

        # A line (row, a, b, risk) says a + b x content <= that risk, or <= 0 where it is -1.
        lines: list[tuple[int, float, float, int]] = []
        for row, (low, high) in enumerate(
            zip(balance.low.tolist(), balance.high.tolist(), strict=True)
        ):
            if low > 0:
                lines.append((row, low, -1.0, -1))
            if high < np.inf:
                lines.append((row, -high, 1.0, -1))
        risks = 0
        for row in sorted({line[0] for line in lines}):
            if near is not None and (chords := _chords(balance, row, near, centred)):
                lines += [(row, a, b, risks) for a, b in chords]
                risks += 1
        rows, a, b, risk = np.array(lines).reshape(-1, 4).T
        self._of_row, scale = rows.astype(int), np.where(risk < 0, _ROW_SCALE, 1.0)
        self._slopes = b * scale
        matrix, own = np.zeros((len(lines) + len(holds) + 2, count + risks)), slice(len(lines))
        matrix[own, :count] = self._slopes[:, None] * balance.gain[self._of_row]
        matrix[own, :count] += (a * scale * balance.growth)[:, None]
        matrix[len(lines) : -2, :count] = held
        matrix[np.flatnonzero(risk >= 0), count + risk[risk >= 0].astype(int)] = -1
        matrix[-2, :count], matrix[-1, count:] = 1, 1
        matrix[:, :count] *= self._unit_kg
        ceilings = -scale * (a + b * balance.start[self._of_row])
        self.ceilings = np.append(ceilings, [*(h.most for h in holds), request.total_kg, np.inf])
        self._solver = Solver(matrix, deadline)
        self._risk_zeros, self._aim, self._stepped = np.zeros(risks), "", False
        self.risk = 0.0
        """The sum of the risks in the last answer."""

    def _find_twins(self, request: Request, effects: Floats) -> list[tuple[int, int]]:
        """Pairs of alloys that differ only in name, the one to use first and then the other.

        Twins are searched as one alloy, or the search would try every way to split a dose. The
        plan's own is used first, and one with a doubtful analysis last.
        """
        planned = np.zeros(self._count) if request.planned is None else request.planned
        sets: dict[tuple[float, ...], list[int]] = {}
        kinds = np.concatenate([effects, [self._price, self.step_kg]]).T.tolist()
        for index in np.flatnonzero((self.least_kg == 0) & (self.always_kg == 0)).tolist():
            sets.setdefault(tuple(kinds[index]), []).append(index)
        ranked = [
            sorted(twins, key=lambda i: (-planned[i], request.doubts.has_doubtful_analysis[i]))
            for twins in sets.values()
            if len(twins) > 1
        ]
        return [(first, other) for first, *others in ranked for other in others]

    @property
    def proven(self) -> bool:
        return self._solver.proven

    def limits(self) -> dict[Limit, Floats]:
        """For each limit of a window, how the ceilings rise as it is eased by one point."""
        found = {}
        for row in np.unique(self._of_row).tolist():
            for side, sign in (("lowest", -1), ("highest", 1)):
                rises = (sign * self._slopes).clip(0) * (self._of_row == row)
                if rises.any():
                    found[Limit(row, side)] = np.append(rises, np.zeros(len(self.holds) + 2))
        return found

    def holding(self) -> Bools:
        return self._solver.row_prices() != 0

    def solve(
        self,
        *,
        steps: bool = False,
        aim: str = "cost",
        ceilings: Floats | None = None,
        most_kg: Floats | None = None,
        around: Floats | None = None,
    ) -> Floats | None:
        """The kilograms of least "cost" or "risk", or "any" that meet the limits.

        `around` confines the search to the rounding of that recipe.
        """
        ceilings = self.ceilings if ceilings is None else ceilings
        low, high = self.always_kg, self.most_kg if most_kg is None else most_kg
        kinds = np.zeros(self._count, np.int64)
        if around is not None:
            reach = np.maximum(self.step_kg, self.least_kg) * (around > 0)
            low, high = np.maximum(low, around - reach), np.minimum(high, around + reach)
        if steps:
            high, optional = np.minimum(high, ceilings[-2]), low == 0
            low = np.maximum(low, self.least_kg)
        low, high = low / self._unit_kg, high / self._unit_kg
        if steps:
            whole = self.step_kg > 0
            low = np.where(whole, np.ceil(low - 1e-9), low)
            high = np.where(whole, np.floor(high + 1e-9), high)
            low, high = (np.where(optional & (low > high), 0, end) for end in (low, high))
            kinds[whole] += WHOLE
            kinds[optional & (low > 0)] += MAY_BE_ZERO
        if (low > high).any():
            return None
        solver, risk_zeros, own_high = self._solver, self._risk_zeros, high.copy()
        for first, other in self._twins:
            for ends in (low, high):
                ends[first], ends[other] = ends[first] + ends[other], 0
        if aim != self._aim:
            cost, self._aim = np.zeros(self._count + len(risk_zeros)), aim
            if aim == "cost":
                cost[: self._count] = self._price * self._unit_kg
            elif aim == "risk":
                cost[self._count :] = 1
            solver.set_cost(cost)
        if steps or self._stepped:
            solver.set_kinds(np.append(kinds, risk_zeros))
            self._stepped = steps
        solver.bound_columns(
            np.concatenate([low, risk_zeros]), np.concatenate([high, risk_zeros + np.inf])
        )
        solver.bound_rows(np.full(len(ceilings), -np.inf), ceilings)
        if (
            found := solver.solve(_STEPS_SECONDS, _CHORDS_GAP if len(risk_zeros) else _EXACT_GAP)
        ) is None:
            return None
        units, self.risk = found[: self._count], float(found[self._count :].sum())
        units = np.where(kinds & WHOLE, units.round(), units)
        for first, other in self._twins:
            units[other] = min(max(units[first] - own_high[first], 0), own_high[other])
            units[first] -= units[other]
        return (units * self._unit_kg).clip(0).round(6) + 0.0  # -0.0 becomes 0.0


def _chords(balance: Balance, row: int, near: Floats, centred: bool) -> list[tuple[float, float]]:
    """The intercept and slope of each straight piece of a row's risk."""
    low, high = balance.low[row], balance.high[row]
    ends = [(end, sign) for end, sign in ((low, 1), (high, -1)) if 0 < end < np.inf]
    spreads = balance.spread_at(row, np.array([end for end, _ in ends]), near)
    if high - low < 1e-8 or not spreads.any():
        return []
    spreads = spreads.clip(_LEAST_SPREAD)
    means = [end + sign * s * _MARGINS for (end, sign), s in zip(ends, spreads, strict=True)]
    middle = (low + high) / 2
    if len(ends) == 2:
        means = [means[0].clip(max=middle), means[1].clip(middle), np.linspace(low, high, 9)]
    grid = np.unique(np.concatenate(means).clip(low, high).round(10))
    # Less alloy means less spread, which would pull the safest recipe below the centre.
    at = np.full(len(grid), middle) if centred and len(ends) == 2 else grid
    spreads = balance.spread_at(row, at, near).clip(_LEAST_SPREAD)
    risk = -np.log(balance.inside(row, grid, spreads).clip(1e-12))
    if centred:  # Or else the rows, which are multiplied by the mass, would favour less of it.
        risk -= risk.min()
    hull: list[tuple[float, float]] = []
    for x, y in zip(grid.tolist(), risk.tolist(), strict=True):
        while len(hull) > 1 and _slope(hull[-2], hull[-1]) >= _slope(hull[-1], (x, y)):
            hull.pop()
        hull.append((x, y))
    return [
        (left[1] - _slope(left, right) * left[0], _slope(left, right))
        for left, right in pairwise(hull)
        if max(left[1], right[1]) > _NO_RISK
    ]


def _slope(left: tuple[float, float], right: tuple[float, float]) -> float:
    return (right[1] - left[1]) / (right[0] - left[0])
