"""Refuses a log whose clock cannot follow the strip."""

import polars as pl

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.plants.config import PlantConfig

_MOST_TIED_SHARE, _FEW_TIES = 0.1, 10
_MOST_VISITS_A_COIL = 3


def check_clock(labels: pl.DataFrame, config: PlantConfig) -> None:
    """`labels` has the time and the coil of each row, in order of time."""
    time, coil = config.name("time"), config.name("coil")
    if coil:
        coils = labels[coil].drop_nulls()
        if len(coils.rle()) > _MOST_VISITS_A_COIL * coils.n_unique():
            raise SublanceError(
                _(
                    "The coils of the log are mixed up in order of time: give a time that runs on "
                    "from one coil to the next."
                )
            )
    if time and config.name("speed"):
        stamps = labels[time].drop_nulls()
        ties = len(stamps) - len(stamps.rle())
        if ties > max(_MOST_TIED_SHARE * len(stamps), _FEW_TIES):
            raise SublanceError(
                _(
                    "Rows of the log share their time, so the strip cannot be followed to the "
                    "gauge: export times with fractions of a second."
                )
            )
