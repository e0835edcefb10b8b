"""Many sensors on one page, worst first."""

from collections import Counter
from pathlib import Path
from typing import Any

from sublance.base.errors import listing
from sublance.report import charts
from sublance.report.page import share_script, write_page
from sublance.report.summary import aligned, number, percent

Outcome = dict[str, Any]
"""A sensor's summary with its name, target and unit; or the verdict "failed" and the reason."""

_VERDICTS = ("failed", "too-little-data", "no-better", "better")
_MOST_LINES, _MOST_BARS = 20, 30


def worst_first(outcomes: list[Outcome]) -> list[Outcome]:
    def rank(outcome: Outcome) -> tuple[int, float, str]:
        gain = outcome.get("gain") or {"value": 0.0}
        return _VERDICTS.index(outcome["verdict"]), gain["value"], outcome["name"]

    return sorted(outcomes, key=rank)


def _table(outcomes: list[Outcome]) -> list[list[str]]:
    rows = [["Sensor", "Verdict", "Test results", "RMSE", "Baseline's RMSE", "Gain", "In band"]]
    for outcome in outcomes:
        if outcome["verdict"] != "failed":
            test, gain = outcome["test"], outcome["gain"] and outcome["gain"]["value"]
            errors = number(test["rmse"]), number(outcome["baselines"][outcome["baseline"]]["rmse"])
            shares = percent(gain), percent(test["coverage"])
            rows.append([outcome["name"], outcome["verdict"], f"{test['n']:,}", *errors, *shares])
    return rows


def _tally(outcomes: list[Outcome]) -> str:
    counts = Counter(outcome["verdict"] for outcome in outcomes)
    parts = [f"{counts[verdict]:,} {verdict}" for verdict in _VERDICTS[::-1] if counts[verdict]]
    return f"{len(outcomes):,} sensors against their stronger baselines: {', '.join(parts)}."


def _failures(outcomes: list[Outcome]) -> dict[str, str]:
    return {each["name"]: each["reason"] for each in outcomes if each["verdict"] == "failed"}


def overview_text(outcomes: list[Outcome], reused: int) -> str:
    table, failures = _table(outcomes), list(_failures(outcomes).items())
    lines = [f"{name} failed: {reason}" for name, reason in failures[:_MOST_LINES]]
    lines += aligned(table[: _MOST_LINES + 1]) if table[1:] else []
    if max(len(table) - 1, len(failures)) > _MOST_LINES:
        lines.append("These are the worst. The overview lists all.")
    if reused:
        lines.append(f"{reused:,} were already done with the same data and options, and were kept.")
    return "\n".join([*lines, _tally(outcomes)])


def write_overview(outcomes: list[Outcome], each: str | None, folder: Path) -> None:
    scored = [outcome for outcome in outcomes if outcome.get("gain")][:_MOST_BARS]
    colours = [charts.GREEN if o["verdict"] == "better" else charts.ORANGE for o in scored]
    gains = [100 * outcome["gain"]["value"] for outcome in scored]
    targets = listing(sorted({outcome["target"] for outcome in outcomes}))
    share_script(folder)
    write_page(
        "overview.html",
        folder / "overview.html",
        title=f"Soft sensors for {targets}" + (f", by {each}" if each else ""),
        tally=_tally(outcomes),
        failures=_failures(outcomes),
        rows=_table(outcomes),
        gains=scored
        and charts.bars(
            [o["name"] for o in scored], gains, colours, "RMSE below the baseline's (%)"
        ),
    )
