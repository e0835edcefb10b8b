"""A heat's recipe as a linear programme.

A content is a ratio of two linear functions of the kilograms, so any bound on it is linear once
it is multiplied by the heat's mass. An element's *risk* is -log of its chance of lying in its
window. That is convex in its mean, so chords bound it from below; the risks add up, and one row
holds their sum to a budget. The solver thus spends the risk where it saves most.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.plants.alloy.balance import MassBalance
from sublance.plants.alloy.constraints import Constraint
from sublance.plants.alloy.request import Request
from sublance.plants.alloy.solver import MAY_BE_ZERO, WHOLE, Solver

# The corners of the chords, in standard deviations from a limit.
_MARGINS = np.array([0, 0.4, 0.8, 1.1, 1.4, 1.6, 1.8, 2, 2.2, 2.4, 2.7, 3, 3.4, 4, 5, 8])
_NO_RISK = 1e-6
_HARD = -1
_LEAST_SPREAD = 2e-5  # per cent; steeper chords are beyond the solver's precision
_ROW_SCALE = 100.0  # so that the solver's tolerance is far below the lab's last digit
_STEPS_SECONDS = 1.5
_EXACT_GAP, _CHORDS_GAP = 1e-6, 1e-3  # a share of the cost; chords are no truer than the second


class Limit(NamedTuple):
    row: int
    """Of the balance."""
    side: str


class _Line(NamedTuple):
    """intercept + slope x content <= risk, where the content is that of a row of the balance."""

    row: int
    intercept: float
    slope: float
    risk: int
    """Which of the risks. A limit of a window has `_HARD`, and then that side is 0."""


class Programme:
    """The columns are the alloys, then the risks.

    The rows are the windows and their chords, then the constraints, the total and the budget.
    """

    def __init__(
        self,
        request: Request,
        balance: MassBalance,
        deadline: float,
        constraints: Sequence[Constraint] = (),
        near: Floats | None = None,
        centred: bool = False,
    ) -> None:
        """With `near`, a recipe that meets the windows, the programme also knows the risks."""
        supply, count = request.alloys.supply, len(request.alloys.names)
        self.step_kg, self.least_kg = supply["step_kg"], supply["min_kg"]
        self.always_kg = supply["always_kg"]
        self.most_kg = request.alloys.most_kg
        self.has_steps = bool(self.step_kg.any() or self.least_kg.any())
        self._unit_kg = np.where(self.step_kg > 0, self.step_kg, request.steel_kg.mean / 1e4)
        self._price, self._count = request.alloys.price, count
        self.constraints = constraints
        held = np.array([each.weights for each in constraints]).reshape(len(constraints), count)
        self._twins = self._find_twins(request, np.concatenate([balance.gain, held]))

        lines, risks = _lines(balance, near, centred)
        rows, a, b, risk = np.array(lines).reshape(-1, 4).T
        self._of_row, scale = rows.astype(int), np.where(risk == _HARD, _ROW_SCALE, 1.0)
        self._slopes = b * scale
        matrix, own = (
            np.zeros((len(lines) + len(constraints) + 2, count + risks)),
            slice(len(lines)),
        )
        matrix[own, :count] = self._slopes[:, None] * balance.gain[self._of_row]
        matrix[own, :count] += (a * scale * balance.growth)[:, None]
        matrix[len(lines) : -2, :count] = held
        chords = np.flatnonzero(risk != _HARD)
        matrix[chords, count + risk[chords].astype(int)] = -1
        matrix[-2, :count], matrix[-1, count:] = 1, 1
        matrix[:, :count] *= self._unit_kg
        ceilings = -scale * (a + b * balance.start[self._of_row])
        self.ceilings = np.append(
            ceilings, [*(each.most for each in constraints), request.total_kg, np.inf]
        )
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
                    found[Limit(row, side)] = np.append(rises, np.zeros(len(self.constraints) + 2))
        return found

    def holding(self) -> Bools:
        return self._solver.row_prices() != 0

    def solve(
        self,
        *,
        steps: bool = False,
        aim: Literal["cost", "risk", "any"] = "cost",
        ceilings: Floats | None = None,
        most_kg: Floats | None = None,
        around: Floats | None = None,
    ) -> Floats | None:
        """The kilograms of least "cost" or "risk", or "any" that meet the limits.

        `around` confines the search to the rounding of that recipe.
        """
        ceilings = self.ceilings if ceilings is None else ceilings
        low, high = self.always_kg, self.most_kg if most_kg is None else most_kg
        if around is not None:
            reach = np.maximum(self.step_kg, self.least_kg) * (around > 0)
            low, high = np.maximum(low, around - reach), np.minimum(high, around + reach)
        if steps:
            low, high, kinds = self._in_steps(low, np.minimum(high, ceilings[-2]))
        else:
            low, high = low / self._unit_kg, high / self._unit_kg
            kinds = np.zeros(self._count, np.int64)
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
        gap = _CHORDS_GAP if len(risk_zeros) else _EXACT_GAP
        if (found := solver.solve(_STEPS_SECONDS, gap)) is None:
            return None
        units, self.risk = found[: self._count], float(found[self._count :].sum())
        units = np.where(kinds & WHOLE, units.round(), units)
        for first, other in self._twins:
            units[other] = min(max(units[first] - own_high[first], 0), own_high[other])
            units[first] -= units[other]
        return (units * self._unit_kg).clip(0).round(6) + 0.0  # -0.0 becomes 0.0

    def _in_steps(self, low_kg: Floats, high_kg: Floats) -> tuple[Floats, Floats, Ints]:
        """Each alloy's bounds in its weighing steps and above its bin's least, and its kind."""
        is_optional, is_whole = low_kg == 0, self.step_kg > 0
        low, high = np.maximum(low_kg, self.least_kg) / self._unit_kg, high_kg / self._unit_kg
        low = np.where(is_whole, np.ceil(low - 1e-9), low)
        high = np.where(is_whole, np.floor(high + 1e-9), high)
        is_unusable = is_optional & (low > high)
        low[is_unusable] = high[is_unusable] = 0
        kinds = np.where(is_whole, WHOLE, 0) + np.where(is_optional & (low > 0), MAY_BE_ZERO, 0)
        return low, high, kinds


def _lines(balance: MassBalance, near: Floats | None, centred: bool) -> tuple[list[_Line], int]:
    """The limits of the windows, and with `near` the chords of their risks; and how many risks."""
    lines = []
    for row, (low, high) in enumerate(
        zip(balance.low.tolist(), balance.high.tolist(), strict=True)
    ):
        if low > 0:
            lines.append(_Line(row, low, -1.0, _HARD))
        if high < np.inf:
            lines.append(_Line(row, -high, 1.0, _HARD))
    risks = 0
    for row in sorted({line.row for line in lines}):
        if near is not None and (chords := _chords(balance, row, near, centred)):
            lines += [_Line(row, intercept, slope, risks) for intercept, slope in chords]
            risks += 1
    return lines, risks


def _chords(
    balance: MassBalance, row: int, near: Floats, centred: bool
) -> list[tuple[float, float]]:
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
