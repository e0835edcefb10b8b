"""Alumina in the pots of a reduction line: `fit` or `track` on its tables, and `load` to go on."""

from typing import TYPE_CHECKING

from sublance.base.lazy import imported_on_use

if TYPE_CHECKING:
    from sublance.plants.alumina.line import PotLine, fit, track
    from sublance.plants.alumina.running import RunningLine, load

__all__ = ["PotLine", "RunningLine", "fit", "load", "track"]

# Imported on first use, so that a service loads none of the code that fits.
__getattr__ = imported_on_use(
    __name__,
    {
        "PotLine": "line",
        "fit": "line",
        "track": "line",
        "RunningLine": "running",
        "load": "running",
    },
)
