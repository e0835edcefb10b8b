"""What the mill has seen, so that a bar unlike any of it gets no preset."""

from typing import Self

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.errors import listing
from sublance.base.store import stored
from sublance.engine.sensor.scaling import Scaling
from sublance.numerics.distances import squared_distances

_MARGIN = 0.25  # of the range, as for a sensor's out-of-range status
_FURTHER = 1.5
_MOST_COILS = 3000


@stored("applicability-domain")
class Experience:
    """Of one stand."""

    sensor: str
    """The file of the strategy in use."""
    variables: list[str]
    ranges: Scaling
    """Of every variable that is known before threading, over all bars."""
    inputs: list[str]
    scaling: Scaling
    coils: Floats
    """The standardised inputs of the coils that ran well."""
    reach: float
    lowest: float
    highest: float
    """Of those coils' presets, in the mill's unit."""

    @classmethod
    def of(
        cls, sensor: str, variables: list[str], values: Floats, inputs: list[str], presets: Floats
    ) -> Self:
        good = values[np.isfinite(presets)][-_MOST_COILS:, [variables.index(n) for n in inputs]]
        scaling, usual = Scaling.of(good), Scaling.of(presets[:, None])
        coils = np.nan_to_num(scaling.standardise(good))
        squares = squared_distances(coils, coils)
        np.fill_diagonal(squares, np.inf)
        # With one or two inputs, coils lie so close that any bar between them would seem new.
        reach = max(_FURTHER * float(np.sqrt(np.quantile(squares.min(axis=1).clip(0), 0.99))), 1.0)
        span = float(usual.low[0]), float(usual.high[0])
        return cls(sensor, variables, Scaling.of(values), inputs, scaling, coils, reach, *span)

    def objections(self, values: Floats) -> list[str]:
        """For each row of `variables`, why it gets no preset, or nothing."""
        low, high = self.ranges.widened(_MARGIN)
        outside = ((values < low) | (values > high)) & (low < high)
        own = values[:, [self.variables.index(name) for name in self.inputs]]
        scaled = np.nan_to_num((own - self.scaling.centre) / self.scaling.spread).clip(-1e6, 1e6)
        reasons = []
        for row, blank, beyond in zip(scaled, np.isnan(own), outside, strict=True):
            if blank.any():
                reasons.append(f"missing: {listing(np.array(self.inputs)[blank].tolist())}")
            elif beyond.any():
                names = listing(np.array(self.variables)[beyond].tolist())
                reasons.append(f"outside the range of the bars seen: {names}")
            else:
                far = np.sum((self.coils - row) ** 2, axis=1).min() > self.reach**2
                reasons.append("unlike any coil that ran well" if far else "")
        return reasons


@stored("levelling-practice")
class Practice:
    """What a mill keeps beside its sensors."""

    wedge_limit_um: float
    off_centre_limit_mm: float
    stands: dict[str, Experience]
    sensors: list[str]
    """The files of all strategies."""
