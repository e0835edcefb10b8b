"""Levelling presets of a hot-strip finishing mill: `fit` on its coils, or `load`, then `preset`."""

from sublance.plants.levelling.fitting import FittedMill, fit
from sublance.plants.levelling.mill import Mill, load

__all__ = ["FittedMill", "Mill", "fit", "load"]
