"""One row a bar, as the sensors see it: the head's measures, and the good coils' presets."""

from dataclasses import replace

import numpy as np
import polars as pl

from sublance.engine.application import Application
from sublance.engine.layout import Layout
from sublance.engine.pipeline import Stage, Stream
from sublance.io.source import Tables


def staged_bars(tables: Tables, layout: Layout, stages: list[Stage]) -> Stream:
    """All the bars as these stages leave them, with each result in columns beside its bar."""
    stream = Application.of(layout, stages).prepared(tables.block(layout))
    results = np.full((len(stream), len(stream.lab)), np.nan)
    results[stream.results.sample] = stream.results.values
    return replace(stream, cells=stream.cells | dict(zip(stream.lab, results.T, strict=True)))


def prepared_table(labels: pl.DataFrame, bars: Stream, variables: list[str]) -> pl.DataFrame:
    numbers = {name: bars.cells[name] for name in (*variables, *bars.lab)}
    return pl.DataFrame([*labels, *pl.DataFrame(numbers, nan_to_null=True)])
