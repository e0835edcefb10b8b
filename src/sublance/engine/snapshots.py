"""Earlier states of the pipeline, from which the history is run again when the past changes."""

from itertools import pairwise

from sublance.engine.history.record import FEWEST_ROWS, History
from sublance.engine.layout import Layout
from sublance.engine.pipeline import Pipeline

EVERY_ROWS = 256
_SPACING = 4
"""A change that is n rows back is run again from about this many times n rows back, at worst."""
_WIDEST_ROWS = 131_072
"""Nor from much more than this many rows before it, which are 7 hours of a line of 300 pots."""


def places_for(start: int, end: int, horizon: int) -> list[int]:
    """The rows before which a run from `start` to `end` should leave a snapshot.

    >>> places_for(0, 5000, horizon=2000)
    [2000, 3976, 4744]
    """
    places, back = {horizon, *range(max(start, horizon), end, _WIDEST_ROWS)}, EVERY_ROWS
    while end - back > max(start, horizon):
        places.add(end - back)
        back *= _SPACING
    return sorted(place for place in places if start < place < end)


def is_due(last: Pipeline, history: History, layout: Layout) -> bool:
    """Whether so much has come since the `last` snapshot that a run should leave another."""
    since = history.end - last.position
    return since > EVERY_ROWS or (bool(layout.joins) and since > history.cheap_rows(layout))


def thinned(
    snapshots: list[Pipeline], history: History, layout: Layout, *, dense: bool
) -> list[Pipeline]:
    """The newest that is not after the horizon, and enough later ones to take its place in turn.

    If `dense`, more of the recent ones stay, since that is where most corrections fall.
    """
    end, horizon = history.end, history.horizon(layout)
    passed = max(sum(snapshot.position <= horizon for snapshot in snapshots), 1)
    kept, later = [snapshots[passed - 1]], snapshots[passed:]
    # Rows stay until the next snapshot has passed the horizon, so a wide gap costs memory.
    affordable = max((end - horizon) // 8, history.cheap_rows(layout))
    widest = min(max((end - horizon) // 2, FEWEST_ROWS), affordable, _WIDEST_ROWS)
    for snapshot, following in pairwise(later):
        allowed = min(_SPACING * (end - following.position), widest) if dense else widest
        if following.position - kept[-1].position > allowed:
            kept.append(snapshot)
    return kept + later[-1:]
