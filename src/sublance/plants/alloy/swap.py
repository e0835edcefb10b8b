"""The cheapest recipe that delivers what another did."""

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.plants.alloy.alloys import Alloys
from sublance.plants.alloy.constraints import most_for_like
from sublance.plants.alloy.elements import TRAMPS
from sublance.plants.alloy.solver import Solver

_TIE_BREAK = 1e-5  # of a price


class Swap:
    """One programme for all heats, which differ only in its bounds."""

    def __init__(self, alloys: Alloys, largest_kg: Floats, held: Bools, usage: Floats) -> None:
        """`usage` is the share of the heats that got each alloy."""
        self.elements = [e for e, values in alloys.contents.items() if e != "Fe" and values.any()]
        self._contents = np.array([alloys.kept_shares(e) for e in self.elements])
        self._contents /= self._contents.max(axis=1, keepdims=True)  # sulphur comes in grams
        self._least = np.array([e not in TRAMPS for e in self.elements], float)
        self._most = np.array([most_for_like(e) for e in self.elements])
        self._largest_kg, self._held = largest_kg, held
        self._solver = Solver(self._contents)
        # Between two alloys that are as good and as cheap, keep to the one that the plant uses.
        self._solver.set_cost(alloys.price * (1 - _TIE_BREAK * usage))

    def cheapest(self, additions_kg: Floats, shares: Floats | float = 1.0) -> Floats:
        """For each row of doses, the cheapest with the same elements, or these shares of them.

        A heat's own doses are always allowed, so no answer is dearer than the heat was.
        """
        delivered = additions_kg @ self._contents.T
        floors = delivered * self._least * shares
        ceilings = np.full_like(delivered, np.inf)
        np.multiply(delivered, self._most, out=ceilings, where=self._most < np.inf)
        lows = additions_kg * self._held
        highs = np.where(self._held, additions_kg, np.maximum(additions_kg, self._largest_kg))
        found, solver = additions_kg.copy(), self._solver
        for row in range(len(found)):
            solver.bound_columns(lows[row], highs[row])
            solver.bound_rows(floors[row], ceilings[row])
            if (kg := solver.solve()) is not None:
                found[row] = kg
        return found.clip(0)
