"""A fitted mill in words and tables, for the terminal and the report alike."""

from typing import Any

import numpy as np

from sublance.base.errors import listing
from sublance.base.messages import worded
from sublance.engine.intake.good_coils import OFF_CENTRE, WEDGE
from sublance.engine.levelling.benefit import FEWEST_BARS, Effect, Ratio
from sublance.plants.levelling.caveats import lacks_side, unused_tables
from sublance.plants.levelling.comparison import Comparison
from sublance.plants.levelling.config import SCHEMA
from sublance.plants.levelling.findings import Findings
from sublance.report.summary import aligned, number, percent

CAVEAT = (
    "The figures for other presets than the crews' are worked out from what presets were seen to "
    "do, with each bar's outcome known before the next. They cannot allow for what the crews saw "
    "and no column holds, nor for how they will trim once these presets are in use. Only running "
    "on the presets proves the gain."
)
SIMULATED_RESULTS = [
    ["Simulated mill", "Off-centre", "Wedge", "Head behind F1"],
    ["Ours", "0.46 (0.39 to 0.54)", "0.71 (0.67 to 0.82)", "0.37 (0.25 to 0.47)"],
    [
        "Second, on the paper's premise",
        "0.59 (0.52 to 0.70)",
        "0.97 (0.48 to 1.78)",
        "0.55 (0.45 to 1.08)",
    ],
    [
        "Second, with strong late stands",
        "0.80 (0.72 to 0.93)",
        "0.94 (0.82 to 1.38)",
        "1.33 (1.12 to 1.50)",
    ],
]
"""RMS under these presets over that under the crews. The manual's page gives the method."""
METHODS = {"steer": "Steering", "imitate": "Imitating the good coils"}


def change(ratio: Ratio) -> str:
    """
    >>> change(Ratio(0.8, 0.7, 1.02))
    '-20 % (-30 to +2)'
    """
    value, low, high = (f"{round(100 * (each - 1)):+,}" for each in ratio)
    return f"{value} % ({low} to {high})"


def verdict_sentence(found: Comparison, bars: str) -> str:
    """`bars` says which they are, such as "test bars"."""
    count = f"{len(found.bars):,} {bars}"
    if found.benefit is None:
        return (
            f"Too little data to judge: there are {count} to compare, and it takes {FEWEST_BARS}."
        )
    opening = {
        "better": "Better than the crews",
        "worse": "Worse than the crews",
        "no-better": f"Not shown to be {percent(found.least_gain)} better than the crews",
    }[found.verdict]
    return (
        f"{opening}: on {count}, these presets would have changed the RMS off-centre by "
        f"{change(found.benefit.off_centre)}, and the wedge by {change(found.benefit.wedge)}. "
        "The brackets hold 95 % intervals."
    )


def fit_verdict(findings: Findings) -> str:
    found = findings.tested.methods[findings.method]
    sentence = verdict_sentence(found, "test bars")
    if found.verdict == "better":
        return sentence
    if findings.method == "steer":
        return f"{sentence} So the presets are withheld, until further rolled coils show a gain."
    return f"{sentence} The method 'imitate' gives its presets all the same."


def comparison_table(methods: dict[str, Comparison]) -> list[list[str]]:
    """The first row is how the bars really ran."""
    rows = [["Presets", "RMS off-centre (mm)", "Change", "RMS wedge (µm)", "Change", "Verdict"]]
    for name, found in methods.items():
        if not found.benefit:
            continue
        wedge, off_centre = found.measured_rms.tolist()
        if len(rows) == 1:
            rows.append(["As rolled", number(off_centre, 3), "", number(wedge, 3), "", ""])
        our_wedge, our_off_centre = (number(rms, 3) for rms in found.expected_rms.tolist())
        changes = change(found.benefit.off_centre), change(found.benefit.wedge)
        rows.append([name, our_off_centre, changes[0], our_wedge, changes[1], found.verdict])
    return rows if len(rows) > 1 else []


def methods_table(findings: Findings) -> list[list[str]]:
    return comparison_table(
        {
            METHODS[method] + (" (in use)" if method == findings.method else ""): found
            for method, found in findings.tested.methods.items()
        }
    )


def effect_table(stands: list[str], effect: Effect) -> list[list[str]]:
    rows = [["1 mm of", "Off-centre (mm)", "95 % interval", "Wedge (µm)", "95 % interval"]]
    for place, stand in enumerate(stands):
        rows.append([stand])
        for outcome in (OFF_CENTRE, WEDGE):
            error = np.sqrt(effect.covariance[outcome, place, place])
            rows[-1] += _with_interval(effect.slopes[outcome, place], error)
    return rows


def heads_sentence(findings: Findings) -> str:
    heads = findings.tested.heads
    if not heads:
        return ""
    each = (
        f"{crews:.1f} to {ours:.1f} mm behind {stand}" for stand, (crews, ours) in heads.items()
    )
    sentence = f"Steering would take the head's RMS deviation from {', '.join(each)}."
    if any(ours > 1.1 * crews for crews, ours in heads.values()):
        sentence += (
            " Where it grows, it is the price of centring the head at the exit: raise "
            "between_stands_weight if your side guides cannot take it."
        )
    return sentence


def roll_changes_sentence(findings: Findings) -> str:
    changes, column = findings.summary["roll_changes"], findings.bars.config.name("roll_change")
    found = f"Roll changes by {column}" if column else "Pauses taken for roll changes"
    return f"{found}: {changes:,}. Jumps of the level in the test bars: {findings.tested.jumps:,}."


def caveats(findings: Findings) -> list[str]:
    """What the fit had to do without."""
    bars, summary = findings.bars, findings.summary
    lines = SCHEMA.losses(bars.config.document)
    lines += [
        f"{name} is not used: none of its columns has a role." for name in unused_tables(bars)
    ]
    if lacks_side(bars):
        lines.append(
            f"{bars.config.one('off_centre').name} never changes its sign. Steering needs it "
            "from the mill's centre line, with the side as its sign."
        )
    if dead := summary["dead_instruments"]:
        counts = "; ".join(f"{fault} ({count:,})" for fault, count in dead.items())
        lines.append(f"Bars with readings that were not learned from: {counts}.")
    if findings.alarm:
        lines.append(f"The history ends under an {worded([findings.alarm])}.")
    return [*lines, *bars.tables.main.notes]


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
        rows.append([stand, *_with_interval(found.head, found.error), f"{found.bars:,}"])
    return rows


def _with_interval(value: float, error: float) -> list[str]:
    return [f"{value:.1f}", f"{value - 2 * error:.1f} to {value + 2 * error:.1f}"]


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
    drivers_lines = [f"  {title}: {text}" for title, text in drivers(findings).items()]
    authority = aligned(authority_table(findings)) if findings.authority else []
    effects = effect_table(findings.stands, findings.tested.steering.rule.effect)
    paragraphs = [
        [fit_verdict(findings), *caveats(findings)],
        [*aligned(methods_table(findings)), heads_sentence(findings), CAVEAT],
        [*authority, stands_sentence(findings)],
        [*aligned(effects), roll_changes_sentence(findings)],
        [selection_sentence(findings), "Ridge-trace weights:", *drivers_lines],
        aligned(strategy_table(findings.summary["strategies"])),
    ]
    return "\n\n".join("\n".join(filter(None, lines)) for lines in paragraphs)
