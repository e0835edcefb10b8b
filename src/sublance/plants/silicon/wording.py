"""A furnace's figures as tables and sentences."""

from typing import Any

import polars as pl

from sublance.engine.outputs.casts import CHECKS, OFF
from sublance.plants.config import PlantConfig
from sublance.report import summary
from sublance.report.summary import percent

Scores = list[dict[str, Any]]
"""The `trade_scores` of each cast ahead."""
CASTS = ("Next cast", "Second cast", "Third cast")
_KINDS = {"call": "rising, steady or falling", "window": "leaving the window"}


def forecast_table(casts: pl.DataFrame, config: PlantConfig) -> list[list[str]]:
    lowest, highest = config.settings["window"]
    chances = [f"Against {casts['last'][0]:g}", f"Below {lowest:g}", f"Above {highest:g}"]
    rows = [["", "Si, %", "90 % band", *chances, "Status"]]
    for name, cast in zip(CASTS, casts.to_dicts(), strict=False):
        band = f"{cast['low']:.2f} to {cast['high']:.2f}"
        call = f"{cast['call']} ({percent(cast['probability'])})"
        outside = [percent(cast["below_window"]), percent(cast["above_window"])]
        if cast["call_chances"] == OFF:
            call += " *"
        if cast["window_chances"] == OFF:
            outside = [f"{chance} *" for chance in outside]
        rows.append([name, f"{cast['estimate']:.3f}", band, call, *outside, cast["status"]])
    return rows


def forecast_lines(casts: pl.DataFrame, config: PlantConfig) -> list[str]:
    reasons = [f"Note: {reason}." for reason in dict.fromkeys(casts["reason"]) if reason]
    return [*summary.aligned(forecast_table(casts, config)), *cautions(casts), *reasons]


def caution(calibrations: dict[str, dict[str, Any]]) -> str:
    """What a backtest has against one cast's chances: nothing, if they held."""
    if all(found["calibrated"] is None for found in calibrations.values()):
        return "The chances have not been checked against enough test casts."
    sentences = []
    for kind, found in calibrations.items():
        if found["calibrated"] is None:
            sentences.append(f"The chances of {_KINDS[kind]} rest on too few test casts to check.")
        elif not found["calibrated"]:
            worst = found["worst"]
            sentences.append(
                f"The chances of {_KINDS[kind]} did not hold in the backtest: what was given "
                f"{percent(worst['given'])} happened {percent(worst['seen'])} of the time."
            )
    return " ".join(sentences)


def cautions(casts: pl.DataFrame) -> list[str]:
    """A line for each caution, with the casts that it is about."""
    about: dict[str, list[str]] = {}
    for name, cast in zip(CASTS, casts.to_dicts(), strict=False):
        if cast["caution"]:
            mark = "* " if OFF in (cast[check] for check in CHECKS) else ""
            about.setdefault(f"{mark}{{}}: {cast['caution']}", []).append(name)
    return [line.format(", ".join(names).capitalize()) for line, names in about.items()]


def score_table(scores: Scores, config: PlantConfig) -> list[list[str]]:
    hit, dead_band = config.settings["hit"], config.settings["dead_band"]
    measures = [
        (f"Hits within {hit:g}", "hit_rate", "last_cast", "repeating the last cast"),
        ("Mean relative error", "mre", "last_cast", "repeating the last cast"),
        (
            f"Direction right, of moves over {dead_band:g}",
            "direction",
            "towards_mean",
            "turning back to the mean",
        ),
        ("Call right", "call", "towards_mean", "turning back to the mean"),
    ]
    rows = [["", *CASTS[: len(scores)]]]
    for title, measure, baseline, words in measures:
        rows.append([title, *(percent(found[measure]["sensor"], 1) for found in scores)])
        rows.append([f"  by {words}", *(percent(found[measure][baseline], 1) for found in scores)])
    rows.append(
        ["  by always calling steady", *(percent(s["call"]["always_steady"], 1) for s in scores)]
    )
    rows.append(["Inside the 90 % band", *(percent(found["coverage"], 1) for found in scores)])
    answers = {True: "yes", False: "no", None: "too few casts"}
    for kind, title in (
        ("call", "Chances of the calls hold"),
        ("window", "Chances of leaving the window hold"),
    ):
        rows.append([title, *(answers[s["calibration"][kind]["calibrated"]] for s in scores)])
    return [*rows, ["Verdict on RMSE", *(found["verdict"] for found in scores)]]


def summary_text(
    data_lines: list[str], verdict: str, scores: Scores, casts: pl.DataFrame, config: PlantConfig
) -> str:
    """`verdict` is the sentence on the next cast, and `casts` is the forecast."""
    tested = [*summary.aligned(score_table(scores, config)), f"Next cast: {verdict}"]
    return "\n".join([*data_lines, "", *tested, "", *forecast_lines(casts, config)])
