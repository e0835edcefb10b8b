"""A fitted mill in words and tables, for the terminal and the report alike."""

from collections.abc import Iterable

import numpy as np

from sublance.base.errors import listing
from sublance.base.languages import N_, _, joined, ngettext, reworded
from sublance.base.messages import worded
from sublance.engine.intake.curves import CAMBER, HEAD_DEVIATION
from sublance.engine.intake.good_coils import OFF_CENTRE, WEDGE
from sublance.engine.levelling.benefit import FEWEST_BARS, Effect, Ratio
from sublance.plants.levelling.caveats import dead_instruments, lacks_side, unused_tables
from sublance.plants.levelling.comparison import Comparison
from sublance.plants.levelling.config import SCHEMA
from sublance.plants.levelling.findings import Findings, strategy_title
from sublance.plants.levelling.screening import Screen
from sublance.report.summary import aligned, number, percent, thousands, verdict_label

_METHODS = {"steer": N_("Steering"), "imitate": N_("Imitating the good coils")}
_MEASURES = {CAMBER: N_("head camber (mm)"), HEAD_DEVIATION: N_("mean head deviation (mm)")}
_NOTABLE_GROWTH = 1.1


def caveat() -> str:
    return _(
        "The figures for other presets than the crews' are worked out from what presets were seen "
        "to do, with each bar's outcome known before the next. They cannot allow for what the "
        "crews saw and no column holds, nor for how they will trim once these presets are in use. "
        "Only running on the presets proves the gain."
    )


def variable_titles(names: Iterable[str]) -> list[str]:
    """The columns' own names, but for the measures that we made of the centre line."""
    return [_(_MEASURES[name]) if name in _MEASURES else name for name in names]


def change(ratio: Ratio) -> str:
    """
    >>> change(Ratio(0.8, 0.7, 1.02))
    '-20 % (-30 to +2)'
    """
    value, low, high = (f"{round(100 * (each - 1)):+,}" for each in ratio)
    return _("{value} % ({low} to {high})", value=value, low=low, high=high)


def verdict_sentence(found: Comparison) -> str:
    count = len(found.bars)
    if found.benefit is None:
        return _(
            "Too little data to judge: it takes {fewest} bars to compare, and there are only "
            "{count}.",
            fewest=FEWEST_BARS,
            count=count,
        )
    if found.verdict == "better":
        opening = _("Better than the crews.")
    elif found.verdict == "worse":
        opening = _("Worse than the crews.")
    else:
        opening = _("Not shown to be {gain} better than the crews.", gain=percent(found.least_gain))
    evidence = ngettext(
        "On {count:,} later bar, these presets would have changed the RMS off-centre by "
        "{off_centre}, and the wedge by {wedge}.",
        "On {count:,} later bars, these presets would have changed the RMS off-centre by "
        "{off_centre}, and the wedge by {wedge}.",
        count,
        off_centre=change(found.benefit.off_centre),
        wedge=change(found.benefit.wedge),
    )
    return joined([opening, evidence, _("The brackets hold 95 % intervals.")])


def fit_verdict(findings: Findings) -> str:
    found = findings.tested.methods[findings.method]
    sentence = verdict_sentence(found)
    if found.verdict == "better":
        return sentence
    if findings.method == "steer":
        result = _("So the presets are withheld, until further rolled coils show a gain.")
    else:
        result = _("The method 'imitate' gives its presets all the same.")
    return joined([sentence, result])


def comparison_table(methods: dict[str, Comparison]) -> list[list[str]]:
    """The first row is how the bars really ran. It is empty if there are too few to compare."""
    rows: list[list[str]] = []
    for title, found in methods.items():
        if not found.benefit:
            continue
        if not rows:
            wedge, off_centre = (number(rms, 3) for rms in found.measured_rms.tolist())
            rows.append([_("As rolled"), off_centre, "", wedge, "", ""])
        wedge, off_centre = (number(rms, 3) for rms in found.expected_rms.tolist())
        changes = change(found.benefit.off_centre), change(found.benefit.wedge)
        verdict = _("worse") if found.verdict == "worse" else verdict_label(found.verdict)
        rows.append([title, off_centre, changes[0], wedge, changes[1], verdict])
    if not rows:
        return []
    off_centre, wedge, changed = _("RMS off-centre (mm)"), _("RMS wedge (µm)"), _("Change in RMS")
    return [[_("Presets"), off_centre, changed, wedge, changed, _("Verdict")], *rows]


def methods_table(findings: Findings) -> list[list[str]]:
    return comparison_table(
        {
            _marked(_(_METHODS[method]), in_use=method == findings.method): found
            for method, found in findings.tested.methods.items()
        }
    )


def _marked(title: str, in_use: bool) -> str:
    return _("{title} (in use)", title=title) if in_use else title


def effect_table(stands: list[str], effect: Effect) -> list[list[str]]:
    interval = _("95 % interval")
    rows: list[list[str]] = [
        [_("Stand"), _("Off-centre (mm for 1 mm)"), interval, _("Wedge (µm for 1 mm)"), interval]
    ]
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
    changes = [
        _(
            "from {before:.1f} to {after:.1f} mm behind {stand}",
            before=crews,
            after=ours,
            stand=stand,
        )
        for stand, (crews, ours) in heads.items()
    ]
    sentences = [
        _(
            "Steering would change the head's RMS deviation: {changes}.",
            changes=joined(changes, "; "),
        )
    ]
    if any(ours > _NOTABLE_GROWTH * crews for crews, ours in heads.values()):
        sentences.append(
            _(
                "Where it grows, it is the price of centring the head at the exit: raise "
                "between_stands_weight if your side guides cannot take it."
            )
        )
    return joined(sentences)


def roll_changes_sentence(findings: Findings) -> str:
    count = findings.roll_changes
    if column := findings.bars.config.name("roll_change"):
        changes = _("Roll changes by {column}: {count:,}.", column=column, count=count)
    else:
        changes = _("Pauses taken for roll changes: {count:,}.", count=count)
    jumps = _("Jumps of the level in the test bars: {count:,}.", count=findings.tested.jumps)
    return joined([changes, jumps])


def caveats(findings: Findings) -> list[str]:
    """What the fit had to do without."""
    bars = findings.bars
    lines = SCHEMA.losses(bars.config.document)
    for name in unused_tables(bars):
        lines.append(_("{source} is not used: none of its columns has a role.", source=name))
    if lacks_side(bars):
        lines.append(
            _(
                "{column} never changes its sign. Steering needs it from the mill's centre line, "
                "with the side as its sign.",
                column=bars.config.one("off_centre").name,
            )
        )
    if dead := dead_instruments(bars, findings.between):
        faults = [_("{fault} ({count:,})", fault=fault, count=dead[fault]) for fault in dead]
        lines.append(
            _(
                "Bars with readings that were not learned from: {faults}.",
                faults=joined(faults, "; "),
            )
        )
    if findings.alarm:
        lines.append(
            _(
                "The last bar of the history has this remark: {alarm}.",
                alarm=worded([findings.alarm]),
            )
        )
    return [*lines, *reworded(bars.tables.main.notes)]


def selection_sentence(findings: Findings) -> str:
    good, (wedge, off_centre) = findings.good, findings.limits
    sentences = [
        _(
            "Coils that ran well, with wedge within {wedge:g} µm and off-centre within "
            "{off_centre:g} mm: {good:,} of {total:,}. Of those, {training:,} are to learn from, "
            "and the {test:,} later ones to test on.",
            wedge=wedge,
            off_centre=off_centre,
            good=int(good.sum()),
            total=len(good),
            training=int(good[: findings.training].sum()),
            test=int(good[findings.training :].sum()),
        )
    ]
    if unmeasured := int(np.isnan(findings.bars.outcomes()).any(axis=0).sum()):
        sentences.append(
            _("Coils that lack one of the two measurements: {count:,}.", count=unmeasured)
        )
    return joined(sentences)


def stands_sentence(findings: Findings) -> str:
    stands = _("Stands to preset: {stands}.", stands=listing(findings.stands))
    return joined([stands, findings.why_these_stands])


def authority_table(findings: Findings) -> list[list[str]]:
    rows: list[list[str]] = [
        [_("Stand"), _("Head moves (mm for 1 mm)"), _("95 % interval"), _("Number of bars")]
    ]
    for stand, found in findings.authority.items():
        rows.append([stand, *_with_interval(found.head, found.error), thousands(found.bars)])
    return rows


def _with_interval(value: float, error: float) -> list[str]:
    low, high = f"{value - 2 * error:.1f}", f"{value + 2 * error:.1f}"
    return [f"{value:.1f}", _("{low} to {high}", low=low, high=high)]


def screens(findings: Findings) -> dict[str, Screen]:
    """Each ridge trace, under its title."""
    found: dict[str, Screen] = {}
    for stand, screening in findings.screening.items():
        found[_("{stand} preset", stand=stand)] = screening.preset
        if screening.applied:
            found[_("{stand} levelling during the bar", stand=stand)] = screening.applied
    return found


def drivers(findings: Findings) -> dict[str, str]:
    """The variables that each ridge trace kept, and then those that come too late."""
    lines: dict[str, str] = {}
    for title, screen in screens(findings).items():
        weights = screen.kept_weights
        kept = [
            _("{variable} {weight:+.2f}", variable=variable, weight=weight)
            for variable, weight in zip(variable_titles(weights), weights.values(), strict=True)
        ]
        lines[title] = joined(kept, "; ") or _("nothing clear")
    for stand, screening in findings.screening.items():
        if screening.barred:
            lines[_("Too late to be an input of {stand}", stand=stand)] = joined(
                screening.barred, "; "
            )
    return lines


def strategy_table(findings: Findings) -> list[list[str]]:
    errors = [_("CV MSE (mm²)"), _("Test MSE (mm²)"), _("MSE of the mean (mm²)")]
    rows: list[list[str]] = [
        [_("Strategy"), "C", "σ", *errors, _("Relative error"), "r", _("Verdict")]
    ]
    for strategy in findings.strategies:
        found = findings.scores_of(strategy)
        title = _marked(strategy_title(strategy.stand, strategy.measure), found["in_use"])
        keys = ("C", "sigma", "cv_mse_mm2", "mse_mm2", "mean_mse_mm2")
        fit = [
            percent(found["relative_error"]),
            number(found["r"], 2),
            verdict_label(found["verdict"]),
        ]
        rows.append([title, *(number(found[key], 3) for key in keys), *fit])
    return rows


def summary_text(findings: Findings) -> str:
    weights = ["  " + joined(line, ": ") for line in drivers(findings).items()]
    authority = aligned(authority_table(findings)) if findings.authority else []
    effects = effect_table(findings.stands, findings.tested.steering.rule.effect)
    paragraphs = [
        [fit_verdict(findings), *caveats(findings)],
        [*aligned(methods_table(findings)), heads_sentence(findings), caveat()],
        [*authority, stands_sentence(findings)],
        [*aligned(effects), roll_changes_sentence(findings)],
        [selection_sentence(findings), _("Ridge-trace weights:"), *weights],
        aligned(strategy_table(findings)),
    ]
    return "\n\n".join("\n".join(filter(None, lines)) for lines in paragraphs)
