"""What the stages share: the order in which results become known, and objections to a preset."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints, Objects
from sublance.base.messages import Remark
from sublance.engine.events import repeated
from sublance.engine.pipeline import Stream
from sublance.engine.rows import Cells

MEMORY = 1024
"""How many bars after its own a coil's result can still be handed in."""
ALARMS, FAULTS, DOUBTS = "\0alarms", "\0faults", "\0doubts"
"""The columns of remarks against a bar's presets: of the bars before it, of an instrument, and of
the presets' own worth."""
NOTES = "\0notes"
"""The column of remarks that withhold nothing."""


class Turns(NamedTuple):
    order: Ints
    """The stream's results, in the order in which they become known."""
    known: Ints
    """For each row, how many of them are known before it."""


def turns_of(stream: Stream) -> Turns:
    """A result is known once it has arrived, and never before its own bar has had its presets."""
    sample, arrived = stream.results.sample, stream.results.arrived
    late = (sample < arrived) & (arrived <= sample + MEMORY)
    due = np.where(late, arrived, sample + 1)
    # A bar's own result goes first, since a cut after that bar parts it from the late ones.
    order = np.lexsort([sample, late, due])
    return Turns(order, np.searchsorted(due[order], stream.first + np.arange(len(stream)), "right"))


def result_columns(stream: Stream) -> Cells:
    return dict(zip(stream.lab, stream.results.values.T, strict=True))


def side_by_side(cells: Cells, names: Sequence[str]) -> Floats:
    """(rows, names), even of no names."""
    count = len(next(iter(cells.values())))
    return np.array([cells[name] for name in names], np.float64).reshape(len(names), count).T


def remarks_in(cells: Cells, column: str, count: int) -> Objects:
    return cells[column] if column in cells else repeated((), count)


def add_remarks(stream: Stream, column: str, found: Sequence[Remark | None]) -> None:
    """Add each row's remark, if it has one, to those in the column."""
    if not any(found):
        return
    remarks = remarks_in(stream.cells, column, len(stream)).copy()
    for row, remark in enumerate(found):
        if remark:
            remarks[row] = (*remarks[row], remark)
    stream.cells[column] = remarks


def blank_results(stream: Stream, which: Bools, columns: Sequence[str]) -> None:
    if which.any():
        cells = which[:, None] & np.isin(stream.lab, columns)
        stream.results = replace(
            stream.results, values=np.where(cells, np.nan, stream.results.values)
        )
