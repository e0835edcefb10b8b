"""Strip thickness before the gauge reads it: `fit` on a stand's log, or `load`, then `estimate`."""

from sublance.plants.thickness.fitting import FittedStand, fit
from sublance.plants.thickness.stand import Stand, load

__all__ = ["FittedStand", "Stand", "fit", "load"]
