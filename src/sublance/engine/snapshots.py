"""Earlier states of the pipeline, from which the history is run again when the past changes."""

from itertools import pairwise

from sublance.engine.history.record import FEWEST_ROWS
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


def thinned(snapshots: list[Pipeline], end: int, horizon: int, *, dense: bool) -> list[Pipeline]:
    """The newest that is not after `horizon`, and enough later ones to take its place in turn.

    If `dense`, more of the recent ones stay, since that is where most corrections fall.
    """
    passed = max(sum(snapshot.position <= horizon for snapshot in snapshots), 1)
    kept, later = [snapshots[passed - 1]], snapshots[passed:]
    widest = min(max((end - horizon) // 2, FEWEST_ROWS), _WIDEST_ROWS)
    for snapshot, following in pairwise(later):
        allowed = min(_SPACING * (end - following.position), widest) if dense else widest
        if following.position - kept[-1].position > allowed:
            kept.append(snapshot)
    return kept + later[-1:]
