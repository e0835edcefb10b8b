"""Lab columns that a message has as curves, in lists, in place of one figure."""

import numpy as np

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.engine.layout import Layout
from sublance.live.blocks import respelled
from sublance.live.messages import Values


def with_curves_summarised(values: Values, layout: Layout) -> Values:
    """`values`, with a figure for each such curve. The points are not kept."""
    names = [name for join in layout.lab_curves for name in join.columns]
    values = respelled(values, names) if names else values
    lists = {n: np.array(cell, float) for n in names if isinstance(cell := values.get(n), list)}
    if len({len(points) for points in lists.values()}) > 1:
        raise SublanceError(_("The lists {names} differ in length.", names=listing([*lists])))
    kept = {name: cell for name, cell in values.items() if name not in lists}
    for join in layout.lab_curves:
        assert join.summary
        if (name := join.numbers[0]) in lists:
            figures = join.summary.of(lists)
            kept[name] = figures[0] if figures else None
    return kept
