"""Shows the pairing as a table: each piece of strip beside the gauge's reading of it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from sublance.base.arrays import Floats
from sublance.engine.application import Application
from sublance.engine.intake.gauge_pairing import THICKNESS, GaugePairing
from sublance.io.answers import labels_of
from sublance.io.reading import ReadOptions, Source
from sublance.io.source import cell_series, read_for
from sublance.plants.thickness.checks import check_clock
from sublance.plants.thickness.config import GAUGEMETER, READ_AT, ROLLING, made_inputs, model_inputs
from sublance.plants.thickness.folder import fitted_config


def prepared_table(application: Application, sources: Sequence[Source]) -> pl.DataFrame:
    """The rows are paired by themselves, so they may be ones that the application has seen."""
    layout, config = application.layout, fitted_config(application)
    tables = read_for(layout, sources, ReadOptions())
    labels = labels_of(tables.main.table, tables.main.places, layout)
    check_clock(labels, config)
    pairing = application.pipeline.stages[0]
    assert isinstance(pairing, GaugePairing)
    stream = Application.of(layout, [GaugePairing(pairing.setup)]).prepared(tables.block(layout))

    results = stream.results
    thickness_mm, read_at = np.full((2, len(stream)), np.nan)
    thickness_mm[results.sample] = results.values[:, 0].round(7)
    read_at[results.sample] = stream.time[results.arrived]
    cells = stream.cells | {ROLLING: stream.running.astype(float), THICKNESS: thickness_mm}
    made = [name for name in made_inputs(config) if name != GAUGEMETER]
    columns = [labels[name] for name in layout.labels]
    for name in (*model_inputs(config), ROLLING, *made, THICKNESS):
        columns.append(cell_series(name, cells[name]))
    if layout.time:
        columns = [_dates(layout.time, stream.time), *columns, _dates(READ_AT, read_at)]
    return pl.DataFrame(columns)


def _dates(name: str, seconds: Floats) -> pl.Series:
    """Even for a clock in plain seconds, since `sublance fit --reported` takes only dates."""
    return cell_series(name, (seconds * 1e6).round()).cast(pl.Int64).cast(pl.Datetime("us"))
