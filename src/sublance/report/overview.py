"""Many sensors on one page, worst first."""

from collections import Counter
from pathlib import Path
from typing import Any

from sublance.base.errors import listing
from sublance.base.languages import N_, _, joined
from sublance.report import charts
from sublance.report.headline import in_unit
from sublance.report.page import share_script, write_page
from sublance.report.summary import aligned, percent, thousands, verdict_label

Outcome = dict[str, Any]
"""A sensor's summary with its name, target and unit; or the verdict "failed" and the reason."""

# Worst first, each with the words for how many have it.
_VERDICTS = {
    "failed": N_("{count:,} failed"),
    "too-little-data": N_("{count:,} too-little-data"),
    "no-better": N_("{count:,} no-better"),
    "better": N_("{count:,} better"),
}
_MOST_LINES, _MOST_BARS = 20, 30


def worst_first(outcomes: list[Outcome]) -> list[Outcome]:
    def rank(outcome: Outcome) -> tuple[int, float, str]:
        return list(_VERDICTS).index(outcome["verdict"]), _gain(outcome) or 0.0, outcome["name"]

    return sorted(outcomes, key=rank)


def _gain(outcome: Outcome) -> float | None:
    return outcome["gain"]["value"] if outcome.get("gain") else None


def _table(outcomes: list[Outcome]) -> list[list[str]]:
    """The misses and the gain rest on the same results as the verdict."""
    rows: list[list[str]] = [
        [
            _("Sensor"),
            _("Verdict"),
            _("Test results"),
            _("Usual miss"),
            _("Baseline's miss"),
            _("Gain in RMSE"),
            _("In band"),
        ]
    ]
    for outcome in outcomes:
        if outcome["verdict"] == "failed":
            continue
        test, miss = outcome["test"], outcome["usual_miss"]
        misses = in_unit(miss["sensor"], miss["unit"]), in_unit(miss["baseline"], miss["unit"])
        shares = percent(_gain(outcome)), percent(test["coverage"])
        verdict = verdict_label(outcome["verdict"])
        rows.append([outcome["name"], verdict, thousands(test["n"]), *misses, *shares])
    return rows


def _tally(outcomes: list[Outcome]) -> str:
    counts = Counter(outcome["verdict"] for outcome in outcomes)
    parts = [_(_VERDICTS[code], count=counts[code]) for code in reversed(_VERDICTS) if counts[code]]
    return _(
        "{count:,} sensors against their stronger baselines: {verdicts}.",
        count=len(outcomes),
        verdicts=joined(parts, ", "),
    )


def _failures(outcomes: list[Outcome]) -> dict[str, str]:
    return {each["name"]: each["reason"] for each in outcomes if each["verdict"] == "failed"}


def overview_text(outcomes: list[Outcome], reused: int) -> str:
    table, failures = _table(outcomes), list(_failures(outcomes).items())
    lines: list[str] = [
        _("{name} failed: {reason}", name=name, reason=reason)
        for name, reason in failures[:_MOST_LINES]
    ]
    if table[1:]:
        lines += aligned(table[: _MOST_LINES + 1])
    if max(len(table) - 1, len(failures)) > _MOST_LINES:
        lines.append(_("These are the worst. The overview lists all."))
    if reused:
        lines.append(
            _(
                "{count:,} were already done with the same data and options, and were kept.",
                count=reused,
            )
        )
    return joined([*lines, _tally(outcomes)], "\n")


def write_overview(outcomes: list[Outcome], each: str | None, folder: Path) -> None:
    targets = listing(sorted({outcome["target"] for outcome in outcomes}))
    if each:
        title = _("Soft sensors for {targets}, by {column}", targets=targets, column=each)
    else:
        title = _("Soft sensors for {targets}", targets=targets)
    scored = [outcome for outcome in outcomes if outcome.get("gain")]
    share_script(folder)
    write_page(
        "overview.html",
        folder / "overview.html",
        title=title,
        tally=_tally(outcomes),
        failures=_failures(outcomes),
        rows=_table(outcomes),
        gains=_gains(scored[:_MOST_BARS]) if scored else None,
        gains_left_out=len(scored[_MOST_BARS:]),
    )


def _gains(scored: list[Outcome]) -> charts.Figure:
    return charts.bars(
        [outcome["name"] for outcome in scored],
        [100 * outcome["gain"]["value"] for outcome in scored],
        [charts.GREEN if outcome["verdict"] == "better" else charts.ORANGE for outcome in scored],
        _("RMSE below the baseline's (%)"),
    )
