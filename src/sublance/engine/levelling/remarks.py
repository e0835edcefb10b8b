"""The stages leave their remarks on each bar in columns of the stream, for `Presets` to weigh."""

from collections.abc import Sequence

from sublance.base.arrays import Objects
from sublance.base.messages import Remark
from sublance.engine.events import repeated
from sublance.engine.pipeline import Stream
from sublance.engine.rows import Cells

ALARMS = "\0alarms"
"""The bars before this one have gone bad."""
FAULTS = "\0faults"
"""An instrument is dead."""
DOUBTS = "\0doubts"
"""The presets are not shown to help."""
NOTES = "\0notes"
"""These withhold nothing."""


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
