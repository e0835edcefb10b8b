"""The report on a replay."""

from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.files import PathLike
from sublance.base.languages import _
from sublance.plants.alloy.reports.figures import INK, money_moved
from sublance.plants.alloy.wording import replay as wording
from sublance.plants.alloy.wording.common import Summary, in_currency
from sublance.plants.alloy.wording.swap import swap_sentences
from sublance.report import charts
from sublance.report.charts import BLUE, GREEN, ORANGE, Figure
from sublance.report.page import write_page
from sublance.report.reliability import reliability


class CheckedHeats(NamedTuple):
    """For each heat that has a window and an analysis."""

    on_grade: Floats
    chance: Floats
    """That which was stated for the operators' recipe."""
    advised_chance: Floats


def write_replay(
    source: str,
    summary: Summary,
    saved: Floats,
    checked: CheckedHeats,
    path: PathLike,
    simulated: bool,
) -> None:
    """`saved` is the money that advice saves on each heat that counts."""
    chances: dict[str, Figure] = {}
    if summary["scored_heats"]:
        chances[_("Stated and real, as the heats add up")] = _running_rates(checked)
    if bins := summary["calibration"]["bins"]:
        chances[_("Heats sorted by their stated chance")] = reliability(
            {_("Operators' recipes"): bins}
        )
    write_page(
        "alloy-replay.html",
        path,
        simulated,
        title=_("Ladle alloying: advice beside what was added"),
        source=source,
        summary=summary,
        wording=wording,
        estimate_note=_(wording.ESTIMATE_NOTE),
        swap=swap_sentences(summary),
        chances=chances,
        money_moved=money_moved(summary),
        saving=_running_saving(saved, summary),
    )


def _running_saving(saved: Floats, summary: Summary) -> Figure:
    so_far = charts.line(np.arange(1, len(saved) + 1), saved.cumsum(), _("Saved so far"), GREEN)
    y_title = in_currency(_("Saved so far"), summary)
    return charts.figure(
        [so_far], _("Later heat, oldest first"), y_title, height=280, yaxis={"tickformat": ",~r"}
    )


def _running_rates(checked: CheckedHeats) -> Figure:
    counts = np.arange(1, len(checked.on_grade) + 1)
    lines = [
        (checked.on_grade, _("Really on grade"), INK),
        (checked.chance, _("Stated for the operators"), BLUE),
        (checked.advised_chance, _("Stated for the advice"), ORANGE),
    ]
    traces = [
        charts.line(counts, 100 * shares.cumsum() / counts, name, colour)
        for shares, name, colour in lines
    ]
    return charts.figure(traces, _("Heats checked so far"), _("Mean so far (% of heats)"))
