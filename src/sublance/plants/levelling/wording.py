"""A fitted mill in words and tables, for the terminal and the report alike."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sublance.base.errors import listing
from sublance.report.summary import aligned, number, percent

if TYPE_CHECKING:
    from sublance.plants.levelling.fitting import FittedMill

CAVEAT = (
    "The presets imitate those of the coils that ran well. These figures show how closely, and "
    "only a trial on the mill can show that wedge and off-centre improve."
)


def selection_sentence(mill: "FittedMill") -> str:
    good, (wedge, off_centre) = mill.summary["good"], mill.limits
    unmeasured = int(np.isnan(mill.bars.outcomes()).any(axis=0).sum())
    return (
        f"{mill.good.sum():,} of {len(mill.bars):,} coils ran well, with wedge within {wedge:g} µm "
        f"and off-centre within {off_centre:g} mm: {good['training']:,} to learn from, and "
        f"{good['test']:,} later ones to test on."
        + f" {unmeasured:,} coils lack one of the two measurements."
        * bool(unmeasured)
    )


def stands_sentence(mill: "FittedMill") -> str:
    return f"Stands to preset: {listing(mill.stands)} ({mill.why_these_stands})."


def authority_table(mill: "FittedMill") -> list[list[str]]:
    rows = [["Stand", "Head moves (mm for 1 mm)", "95 % interval", "Bars"]]
    for stand, found in mill.authority.items():
        interval = f"{found.head - 2 * found.error:.1f} to {found.head + 2 * found.error:.1f}"
        rows.append([stand, f"{found.head:.1f}", interval, f"{found.bars:,}"])
    return rows


def drivers(mill: "FittedMill") -> dict[str, str]:
    def weighed(weights: dict[str, float]) -> str:
        return "; ".join(f"{name} {w:+.2f}" for name, w in weights.items()) or "nothing clear"

    lines = {}
    for stand, found in mill.summary["screening"].items():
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
        rows.append([name + " (in use)" * found["in_use"], *figures, *fit])
    return rows


def summary_text(mill: "FittedMill") -> str:
    lines = [selection_sentence(mill), *mill.bars.notes, ""]
    if mill.authority:
        lines += aligned(authority_table(mill))
    lines += [stands_sentence(mill), "", "Ridge-trace weights:"]
    lines += [f"  {title}: {text}" for title, text in drivers(mill).items()]
    return "\n".join([*lines, "", *aligned(strategy_table(mill.summary["strategies"])), CAVEAT])
