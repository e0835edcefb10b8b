"""Hot-metal silicon of a blast furnace: `fit` on its casts, or `load`, then `forecast`."""

from typing import TYPE_CHECKING

from sublance.base.lazy import imported_on_use

if TYPE_CHECKING:
    from sublance.plants.silicon.fitting import FittedFurnace, fit
    from sublance.plants.silicon.furnace import Furnace, load

__all__ = ["FittedFurnace", "Furnace", "fit", "load"]

# Imported on first use, so that a service loads none of the code that fits.
__getattr__ = imported_on_use(
    __name__,
    {"FittedFurnace": "fitting", "fit": "fitting", "Furnace": "furnace", "load": "furnace"},
)
