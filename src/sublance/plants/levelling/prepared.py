"""One row a bar, as the sensors see it: the head's measures, and the good coils' presets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sublance.engine.application import Application
from sublance.engine.layout import Layout
from sublance.engine.pipeline import Stage, Stream
from sublance.engine.rows import Cells
from sublance.io.source import Tables, cell_series


def staged_bars(tables: Tables, layout: Layout, stages: list[Stage]) -> Stream:
    """All the bars as these stages leave them."""
    return Application.of(layout, stages).prepared(tables.block(layout))


def after(stages: Sequence[Stage], bars: Stream) -> Stream:
    """The bars as these further stages leave them."""
    bars = replace(bars, cells=dict(bars.cells), declined={})
    for stage in stages:
        stage.run(bars)
    return bars


def stretch(bars: Stream, start: int, stop: int) -> Stream:
    """The bars of these numbers, with their own results."""
    rows, sample = slice(start - bars.first, stop - bars.first), bars.results.sample
    labels = bars.time[rows], bars.key[rows], bars.group[rows], bars.running[rows]
    cells = {name: column[rows] for name, column in bars.cells.items()}
    results = bars.results[(start <= sample) & (sample < stop)]
    return Stream(start, *labels, cells, {}, results, bars.lab)


def results_by_bar(bars: Stream) -> Cells:
    """Each column of the results, with a cell for each bar."""
    results, own = np.full((len(bars), len(bars.lab)), np.nan), bars.results.sample >= bars.first
    results[bars.results.sample[own] - bars.first] = bars.results.values[own]
    return dict(zip(bars.lab, results.T, strict=True))


def prepared_table(labels: pl.DataFrame, bars: Stream, variables: list[str]) -> pl.DataFrame:
    cells = {name: bars.cells[name] for name in variables} | results_by_bar(bars)
    return pl.DataFrame([*labels, *(cell_series(name, column) for name, column in cells.items())])
