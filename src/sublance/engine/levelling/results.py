"""Coils' results as the stages see them: by name, and in the order in which they become known."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.engine.pipeline import Stream
from sublance.engine.rows import Cells

MEMORY = 1024
"""How many bars after its own a coil's result can still be handed in."""


class ArrivalOrder(NamedTuple):
    order: Ints
    """The stream's results, in the order in which they become known."""
    known: Ints
    """For each row, how many of them are known before it."""


def arrival_order(stream: Stream) -> ArrivalOrder:
    """A result is known once it has arrived, and never before its own bar has had its presets."""
    sample, arrived = stream.results.sample, stream.results.arrived
    late = (sample < arrived) & (arrived <= sample + MEMORY)
    due = np.where(late, arrived, sample + 1)
    # A bar's own result goes first, since a cut after that bar parts it from the late ones.
    order = np.lexsort([sample, late, due])
    return ArrivalOrder(
        order, np.searchsorted(due[order], stream.first + np.arange(len(stream)), "right")
    )


def result_columns(stream: Stream) -> Cells:
    return dict(zip(stream.lab, stream.results.values.T, strict=True))


def side_by_side(cells: Cells, names: Sequence[str]) -> Floats:
    """(rows, names), even of no names."""
    count = len(next(iter(cells.values())))
    return np.array([cells[name] for name in names], np.float64).reshape(len(names), count).T


def blank_results(stream: Stream, which: Bools, columns: Sequence[str]) -> None:
    if which.any():
        cells = which[:, None] & np.isin(stream.lab, columns)
        stream.results = replace(
            stream.results, values=np.where(cells, np.nan, stream.results.values)
        )
