"""A simulated shop whose lab skips elements, and writes final manganese as a fraction."""

from functools import cache

import polars as pl

from sublance.base.progress import silent
from sublance.plants import alloy
from sublance.plants.alloy.alloy_file import read_alloys
from sublance.plants.alloy.config import SCHEMA
from sublance.plants.alloy.heats import heats_in
from sublance.plants.alloy.simulator import ALLOYS, Shop, shop_config
from sublance.plants.config import PlantConfig

_ROW = pl.int_range(pl.len())
HEATS = (
    Shop(220)
    .table()
    .with_columns(
        pl.when(_ROW % 5 != 1).then("final_C"),
        pl.when(_ROW % 3 != 1).then(pl.col("final_Mn") / 100),
    )
)
FITTED, NEW, LATER = HEATS[:100], HEATS[100:130], HEATS[130:]


@cache
def fitted_shop():
    """Fitted once for all the tests that save it."""
    document = shop_config()
    document["columns"]["final"]["Mn"] = {"column": "final_Mn", "unit": "fraction"}
    heats = heats_in([FITTED], read_alloys(ALLOYS), PlantConfig.of(document, SCHEMA, "shop.toml"))
    return alloy.FittedLadle(heats, ["C", "Mn"], silent)
