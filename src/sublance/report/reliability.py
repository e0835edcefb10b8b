"""The chart of how often things happened, against the chance that they were given."""

from typing import Any

import numpy as np

from sublance.base.languages import _
from sublance.report import charts

_COLOURS = (charts.BLUE, charts.ORANGE, charts.GREEN)


def reliability(series: dict[str, list[dict[str, Any]]]) -> charts.Figure:
    """`series` has up to three sets of bins, by name. A bar is two standard errors each way."""
    traces, axis_end = [], 10.0
    for (name, bins), colour in zip(series.items(), _COLOURS, strict=False):
        given, seen, error = (
            100 * np.array([each[key] for each in bins]) for key in ("given", "seen", "error")
        )
        bars = {
            "array": charts.values(np.minimum(2 * error, 100 - seen)),
            "arrayminus": charts.values(np.minimum(2 * error, seen)),
            "thickness": 1,
        }
        traces.append(charts.dots(given, seen, name, colour, "diamond", error_y=bars))
        axis_end = max([axis_end, *given, *seen])
    equal = charts.line([0, axis_end], [0, axis_end], _("As often as stated"), charts.GREY, "dot")
    return charts.figure([equal, *traces], _("Chance stated (%)"), _("How often it happened (%)"))
