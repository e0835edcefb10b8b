"""Levelling presets of a hot-strip finishing mill: `fit` on its coils, or `load`, then `preset`."""

from typing import TYPE_CHECKING

from sublance.base.lazy import imported_on_use

if TYPE_CHECKING:
    from sublance.plants.levelling.fitting import FittedMill, fit
    from sublance.plants.levelling.mill import Mill, load

__all__ = ["FittedMill", "Mill", "fit", "load"]

# Imported on first use, so that a service which only opens a folder loads no training code.
__getattr__ = imported_on_use(
    __name__, {"FittedMill": "fitting", "Mill": "mill", "fit": "fitting", "load": "mill"}
)
