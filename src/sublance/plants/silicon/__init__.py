"""Hot-metal silicon of a blast furnace: `fit` on its casts, or `load`, then `forecast`."""

from sublance.plants.silicon.furnace import FittedFurnace, Furnace, fit, load

__all__ = ["FittedFurnace", "Furnace", "fit", "load"]
