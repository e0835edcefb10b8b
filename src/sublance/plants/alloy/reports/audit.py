"""The report on an audit."""

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.files import PathLike
from sublance.base.languages import _
from sublance.plants.alloy.reports.figures import money_moved
from sublance.plants.alloy.wording import audit as wording
from sublance.plants.alloy.wording.common import Summary
from sublance.report import charts
from sublance.report.page import write_page


def write_audit(
    source: str, summary: Summary, saved: Floats, path: PathLike, simulated: bool
) -> None:
    """`saved` is the share of each heat's cost that the cheapest recipe saves."""
    counts, edges = np.histogram((100 * saved).round(6), 40, (0, max(100 * saved.max(), 1)))
    spread = {
        "type": "bar",
        "name": _("Heats"),
        "x": charts.values((edges[1:] + edges[:-1]) / 2),
        "y": charts.values(counts),
        "marker": {"color": charts.BLUE},
    }
    by_heat = charts.figure([spread], _("Saving (% of the cost)"), _("Heats"), height=280)
    write_page(
        "alloy-audit.html",
        path,
        simulated,
        title=_("Ladle alloying: what the same steel could have cost"),
        source=source,
        summary=summary,
        wording=wording,
        lower_note=_(wording.LOWER_NOTE),
        money_moved=money_moved(summary),
        by_heat=by_heat,
    )
