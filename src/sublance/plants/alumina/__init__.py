"""Alumina in the pots of a reduction line: `fit` on all its tables, or `track` with no sensors."""

from sublance.plants.alumina.line import PotLine, fit, track

__all__ = ["PotLine", "fit", "track"]
