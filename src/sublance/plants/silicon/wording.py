"""A furnace's figures as tables and sentences."""

from typing import Any

import polars as pl

from sublance.base.languages import N_, _, joined
from sublance.engine.outputs.casts import CHECKS, OFF
from sublance.plants.config import PlantConfig
from sublance.report import summary
from sublance.report.summary import percent

Scores = list[dict[str, Any]]
"""The `trade_scores` of each cast ahead."""

_CALLS = {
    "falling": N_("falling ({chance})"),
    "steady": N_("steady ({chance})"),
    "rising": N_("rising ({chance})"),
}
_UNCHECKED = {
    "call": N_("The chances of rising, steady or falling rest on too few test casts to check."),
    "window": N_("The chances of leaving the window rest on too few test casts to check."),
}
_DID_NOT_HOLD = {
    "call": N_(
        "The chances of rising, steady or falling did not hold in the backtest: what was given "
        "{given} happened {seen} of the time."
    ),
    "window": N_(
        "The chances of leaving the window did not hold in the backtest: what was given {given} "
        "happened {seen} of the time."
    ),
}


def cast_names() -> list[str]:
    return [_("Next cast"), _("Second cast"), _("Third cast")]


def forecast_table(casts: pl.DataFrame, config: PlantConfig) -> list[list[str]]:
    """A chance that did not hold in the backtest has a star, which `cautions` explains."""
    lowest, highest = config.settings["window"]
    rows: list[list[str]] = [
        [
            "",
            "Si, %",
            _("90 % band"),
            _("Against {silicon:g} %", silicon=casts["last"][0]),
            _("Below {silicon:g} %", silicon=lowest),
            _("Above {silicon:g} %", silicon=highest),
            _("Status"),
        ]
    ]
    for name, cast in zip(cast_names(), casts.to_dicts(), strict=False):
        band = _("{low:.2f} to {high:.2f}", low=cast["low"], high=cast["high"])
        call: str = _(_CALLS[cast["call"]], chance=percent(cast["probability"]))
        outside = [_chance(cast["below_window"]), _chance(cast["above_window"])]
        if cast["call_chances"] == OFF:
            call += " *"
        if cast["window_chances"] == OFF:
            outside = [f"{chance} *" for chance in outside]
        rows.append([name, f"{cast['estimate']:.3f}", band, call, *outside, cast["status"]])
    return rows


def _chance(share: float) -> str:
    """Rounding must not make a cast outside the window look impossible."""
    return "<1 %" if share < 0.005 else percent(share)


def forecast_lines(casts: pl.DataFrame, config: PlantConfig) -> list[str]:
    return [*summary.aligned(forecast_table(casts, config)), *remarks(casts)]


def caution(calibrations: dict[str, dict[str, Any]]) -> str:
    """What a backtest has against one cast's chances: nothing, if they held."""
    if all(found["calibrated"] is None for found in calibrations.values()):
        return _("The chances have not been checked against enough test casts.")
    sentences = []
    for kind, found in calibrations.items():
        if found["calibrated"] is None:
            sentences.append(_(_UNCHECKED[kind]))
        elif not found["calibrated"]:
            given, seen = percent(found["worst"]["given"]), percent(found["worst"]["seen"])
            sentences.append(_(_DID_NOT_HOLD[kind], given=given, seen=seen))
    return joined(sentences)


def remarks(casts: pl.DataFrame) -> list[str]:
    """What stands under a forecast: each caution with the casts that it is about, and reasons."""
    about: dict[tuple[str, bool], list[str]] = {}
    for name, cast in zip(cast_names(), casts.to_dicts(), strict=False):
        if cast["caution"]:
            is_starred = any(cast[check] == OFF for check in CHECKS)
            about.setdefault((cast["caution"], is_starred), []).append(name)
    lines: list[str] = []
    for (sentences, is_starred), names in about.items():
        line = joined([joined(names, ", ").capitalize(), sentences], ": ")
        lines.append(f"* {line}" if is_starred else line)
    reasons = dict.fromkeys(filter(None, casts["reason"]))
    return [*lines, *(_("Note: {reason}.", reason=reason) for reason in reasons)]


def score_table(scores: Scores, config: PlantConfig) -> list[list[str]]:
    hit, dead_band = config.settings["hit"], config.settings["dead_band"]
    repeating, turning = _("by repeating the last cast"), _("by turning back to the mean")

    def row(title: str, measure: str, rival: str | None = None) -> list[str]:
        """The sensor's figures, or those of a rival, whose row is indented under the sensor's."""
        shares = [percent(found[measure][rival or "sensor"], 1) for found in scores]
        return [f"  {title}" if rival else title, *shares]

    def held(kind: str) -> list[str]:
        answers = {True: _("yes"), False: _("no"), None: _("too few casts")}
        return [answers[found["calibration"][kind]["calibrated"]] for found in scores]

    return [
        ["", *cast_names()[: len(scores)]],
        row(_("Hits within {points:g}", points=hit), "hit_rate"),
        row(repeating, "hit_rate", "last_cast"),
        row(_("Mean relative error"), "mre"),
        row(repeating, "mre", "last_cast"),
        row(_("Direction right, of moves over {points:g}", points=dead_band), "direction"),
        row(turning, "direction", "towards_mean"),
        row(_("Call right"), "call"),
        row(turning, "call", "towards_mean"),
        row(_("by always calling steady"), "call", "always_steady"),
        [_("Inside the 90 % band"), *(percent(found["coverage"], 1) for found in scores)],
        [_("Chances of the calls hold"), *held("call")],
        [_("Chances of leaving the window hold"), *held("window")],
        [_("Verdict on RMSE"), *(summary.verdict_label(found["verdict"]) for found in scores)],
    ]


def summary_text(
    data_lines: list[str], verdict: str, scores: Scores, casts: pl.DataFrame, config: PlantConfig
) -> str:
    """`verdict` is the sentence on the next cast, and `casts` is the forecast."""
    tested = summary.aligned(score_table(scores, config))
    tested.append(joined([_("Next cast"), verdict], ": "))
    return "\n".join([*data_lines, "", *tested, "", *forecast_lines(casts, config)])
