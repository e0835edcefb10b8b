"""A fitted mill in words and tables, for the terminal and the report alike."""

from typing import Any

import numpy as np

from sublance.base.errors import listing
from sublance.plants.levelling.findings import Findings
from sublance.report.summary import aligned, number, percent

CAVEAT = (
    "The presets imitate those of the coils that ran well. These figures show how closely, and "
    "only a trial on the mill can show that wedge and off-centre improve."
)


def selection_sentence(findings: Findings) -> str:
    good, (wedge, off_centre) = findings.summary["good"], findings.limits
    unmeasured = int(np.isnan(findings.bars.outcomes()).any(axis=0).sum())
    sentence = (
        f"{findings.good.sum():,} of {len(findings.bars):,} coils ran well, with wedge within "
        f"{wedge:g} µm and off-centre within {off_centre:g} mm: {good['training']:,} to learn "
        f"from, and {good['test']:,} later ones to test on."
    )
    if unmeasured:
        sentence += f" {unmeasured:,} coils lack one of the two measurements."
    return sentence


def stands_sentence(findings: Findings) -> str:
    return f"Stands to preset: {listing(findings.stands)} ({findings.why_these_stands})."


def authority_table(findings: Findings) -> list[list[str]]:
    rows = [["Stand", "Head moves (mm for 1 mm)", "95 % interval", "Bars"]]
    for stand, found in findings.authority.items():
        interval = f"{found.head - 2 * found.error:.1f} to {found.head + 2 * found.error:.1f}"
        rows.append([stand, f"{found.head:.1f}", interval, f"{found.bars:,}"])
    return rows


def drivers(findings: Findings) -> dict[str, str]:
    def weighed(weights: dict[str, float]) -> str:
        return "; ".join(f"{name} {w:+.2f}" for name, w in weights.items()) or "nothing clear"

    lines = {}
    for stand, found in findings.summary["screening"].items():
        lines[f"{stand} preset"] = weighed(found["preset"])
        if found["barred"]:
            lines[f"Too late to be an input of {stand}"] = "; ".join(found["barred"])
        if found["applied"] is not None:
            lines[f"{stand} levelling during the bar"] = weighed(found["applied"])
    return lines


def strategy_table(strategies: dict[str, dict[str, Any]]) -> list[list[str]]:
    errors = ["CV MSE", "Test MSE (mm²)", "Of the mean", "Relative error", "r", "Verdict"]
    rows = [["Strategy", "C", "σ", *errors]]
    for name, found in strategies.items():
        figures = [
            number(found[k], 3) for k in ("C", "sigma", "cv_mse_mm2", "mse_mm2", "mean_mse_mm2")
        ]
        fit = [percent(found["relative_error"]), number(found["r"], 2), found["verdict"]]
        rows.append([f"{name} (in use)" if found["in_use"] else name, *figures, *fit])
    return rows


def summary_text(findings: Findings) -> str:
    lines = [selection_sentence(findings), *findings.bars.notes, ""]
    if findings.authority:
        lines += aligned(authority_table(findings))
    lines += [stands_sentence(findings), "", "Ridge-trace weights:"]
    lines += [f"  {title}: {text}" for title, text in drivers(findings).items()]
    return "\n".join([*lines, "", *aligned(strategy_table(findings.summary["strategies"])), CAVEAT])
