"""What the reports of a fit and of a trial in shadow share: our presets beside the crews'."""

import numpy as np

from sublance.base.languages import _
from sublance.engine.intake.good_coils import OFF_CENTRE, WEDGE
from sublance.engine.levelling.benefit import winsorised
from sublance.plants.levelling.comparison import Comparison
from sublance.report import charts
from sublance.report.charts import BLUE, ORANGE, Figure
from sublance.report.headline import ADVICE, Headline, in_unit

_RUNNING_BARS = 20


def headline(found: Comparison) -> Headline:
    """The cards rest on the same bars as the verdict."""
    if found.verdict == "worse":
        verdict, advice = "no-better", _("Do not use them.")
    else:
        verdict, advice = found.verdict, _(ADVICE[found.verdict])
    if not found.benefit:
        return Headline(verdict, advice, [])
    ours, crews = found.expected_usual_size, found.crews_usual_size
    cards: list[tuple[str, str]] = [
        (
            in_unit(ours[OFF_CENTRE], "mm"),
            _("is how far off centre a head would usually run under these presets"),
        ),
        (
            in_unit(crews[OFF_CENTRE], "mm"),
            _("is how far off centre it usually ran under the crews"),
        ),
        (in_unit(ours[WEDGE], "µm"), _("would be the usual wedge under these presets")),
        (in_unit(crews[WEDGE], "µm"), _("was the usual wedge under the crews")),
    ]
    return Headline(verdict, advice, cards)


def outcome_charts(found: Comparison, x_title: str) -> dict[str, Figure]:
    """Each outcome's running RMS, as rolled and under our presets."""
    if not found.benefit:
        return {}
    bars = 1 + np.flatnonzero(found.counted)[_RUNNING_BARS - 1 :]
    rolled, weights = (
        winsorised(found.bars.outcomes, found.crews_rms),
        np.ones(_RUNNING_BARS) / _RUNNING_BARS,
    )

    def chart(outcome: int, unit: str) -> Figure:
        as_rolled, under_ours = (
            np.sqrt(np.convolve(values[:, outcome] ** 2, weights, "valid"))
            for values in (rolled, found.expected)
        )
        traces = [
            charts.line(bars, as_rolled, _("As rolled"), ORANGE),
            charts.line(bars, under_ours, _("Worked out for these presets"), BLUE),
        ]
        y_title = _("RMS of the last {bars} bars ({unit})", bars=_RUNNING_BARS, unit=unit)
        return charts.figure(traces, x_title, y_title, yaxis={"rangemode": "tozero"})

    return {_("Off-centre"): chart(OFF_CENTRE, "mm"), _("Wedge"): chart(WEDGE, "µm")}
