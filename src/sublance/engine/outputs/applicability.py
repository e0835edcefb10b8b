"""What a mill has seen, so that a bar unlike any of it gets no preset."""

from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.store import stored
from sublance.engine.sensor.scaling import Scaling
from sublance.numerics.distances import squared_distances

_MARGIN = 0.25
"""The share of its range by which a variable may be outside it, as for `out-of-range`."""
_REACH_FACTOR = 1.5
"""How many times as far from its neighbour as the loneliest good coils a bar may be."""
_MOST_COILS = 3000


@stored("applicability-domain", version=2, fixed=True)
class ApplicabilityDomain:
    """The bars for which one stand's sensor can be trusted, and the presets that it has seen."""

    variables: list[str]
    """All that is known before threading."""
    ranges: Scaling
    """Of those variables, over all bars."""
    inputs: list[str]
    scaling: Scaling
    """Of the inputs, over the coils that ran well."""
    coils: Floats
    """The standardised inputs of those coils."""
    reach: float
    """How far from the nearest of them a bar may be, in standard units."""
    lowest: float
    highest: float
    """Of those coils' presets, in the mill's unit."""

    @classmethod
    def of(cls, variables: list[str], values: Floats, inputs: list[str], presets: Floats) -> Self:
        """From each bar's `values` of the variables, and its preset: NaN unless it ran well."""
        good = values[np.isfinite(presets)][-_MOST_COILS:, [variables.index(n) for n in inputs]]
        scaling, usual = Scaling.of(good), Scaling.of(presets[:, None])
        coils = np.nan_to_num(scaling.standardise(good))
        squares = squared_distances(coils, coils)
        np.fill_diagonal(squares, np.inf)
        loneliest = float(np.sqrt(np.quantile(squares.min(axis=1).clip(0), 0.99)))
        # With one or two inputs, coils lie so close that any bar between them would seem new.
        reach = max(_REACH_FACTOR * loneliest, 1.0)
        lowest, highest = usual.low.item(), usual.high.item()
        return cls(variables, Scaling.of(values), inputs, scaling, coils, reach, lowest, highest)

    def out_of_range(self, values: Floats) -> Bools:
        """Which of these (bars, variables) are well outside the range of the bars seen."""
        low, high = self.ranges.widened(_MARGIN)
        return ((values < low) | (values > high)) & (low < high)

    def unlike_good_coils(self, values: Floats) -> Bools:
        """The bars whose inputs no good coil came near. A blank input is not compared."""
        own = values[:, [self.variables.index(name) for name in self.inputs]]
        bars = ((own - self.scaling.centre) / self.scaling.spread).clip(-1e6, 1e6)
        nearest = [np.nansum((self.coils - bar) ** 2, axis=1).min() for bar in bars]
        return np.array(nearest) > self.reach**2
