"""Strip thickness before the gauge reads it: `fit` on a stand's log, or `load`, then `estimate`."""

from typing import TYPE_CHECKING

from sublance.base.lazy import imported_on_use

if TYPE_CHECKING:
    from sublance.plants.thickness.fitting import FittedStand, fit
    from sublance.plants.thickness.stand import Stand, load

__all__ = ["FittedStand", "Stand", "fit", "load"]

# Imported on first use, so that running a fitted stand does not load the code that trains one.
__getattr__ = imported_on_use(
    __name__, {"FittedStand": "fitting", "fit": "fitting", "Stand": "stand", "load": "stand"}
)
