"""A fitted stand in words and tables, for the terminal and the report alike."""

from sublance.base.errors import listing
from sublance.base.languages import N_, _, joined, reworded
from sublance.plants.thickness.backtests import Backtests
from sublance.plants.thickness.config import SCHEMA, has_gaugemeter, uses_filter
from sublance.plants.thickness.sensors import KINDS
from sublance.report.summary import aligned, number, percent, verdict_label

_TITLES = {name: kind.title for name, kind in KINDS.items()} | {
    "filter": N_("Gaugemeter filter"),
    "gaugemeter": N_("Gaugemeter with a bias update"),
    "last": N_("The gauge's last reading"),
    "aim": N_("The thickness ordered"),
}


def title(tests: Backtests, name: str) -> str:
    if name == "gaugemeter" and not has_gaugemeter(tests.config):
        return _("A running mean of the gauge")
    if name == "online" and uses_filter(tests.config):
        name = "filter"
    return _(_TITLES[name])


def facts(tests: Backtests) -> list[str]:
    log, found = tests.log, tests.summary
    lines: list[str] = [
        _(
            "{source}: {training:,} rows to learn, and {test:,} to test, of which {scored:,} have "
            "a reading.",
            source=log.ordered.table.name,
            training=log.cut,
            test=len(tests.scored),
            scored=int(tests.scored.sum()),
        ),
        _("Inputs: {names}.", names=listing(found["inputs"])),
        *_constants(tests),
    ]
    if period_m := found["ripple_period_m"]:
        lines.append(
            _(
                "Eccentric rolls print a ripple on the force every {period:.1f} m of strip.",
                period=period_m,
            )
        )
    if "rolls" not in found["lacks"]:
        changes = log.strip.new_rolls
        training, test = int(changes[1 : log.cut].sum()), int(changes[log.cut :].sum())
        lines.append(
            _(
                "Roll changes: {training:,} in training, {test:,} in the test.",
                training=training,
                test=test,
            )
        )
    if found["spikes"]:
        lines.append(
            _(
                "Readings that were the gauge's fault, and are not scored: {count:,}.",
                count=found["spikes"],
            )
        )
    for reason, rows in found["faults"].items():
        lines.append(
            _("Rows of the log with a fault: {count:,} ({reason}).", count=rows, reason=reason)
        )
    return [*lines, *reworded(log.notes)]


def _constants(tests: Backtests) -> list[str]:
    config, lines = tests.config, list[str]()

    def origin(name: str) -> str:
        return _("found from the log") if name in tests.fitted_constants else _("as configured")

    if config.name("speed"):
        lines.append(
            _(
                "Each piece is paired with its reading {distance:g} m downstream ({origin}).",
                distance=config.settings["gauge_distance_m"],
                origin=origin("gauge_distance_m"),
            )
        )
    if has_gaugemeter(config):
        modulus = _(
            "The gaugemeter's modulus is {modulus:g} MN/mm ({origin}).",
            modulus=config.settings["modulus_mn_mm"],
            origin=origin("modulus_mn_mm"),
        )
        if config.settings["residual"]:
            learned = _("The model learns the gaugemeter's error.")
        else:
            learned = _("The model learns the thickness itself.")
        lines.append(joined([modulus, learned]))
    return lines


def losses(tests: Backtests) -> list[str]:
    return SCHEMA.losses(tests.config.document)


def score_table(tests: Backtests) -> list[list[str]]:
    within = _("Within {tolerance:g} µm", tolerance=tests.config.settings["tolerance_um"])
    gain_title = _("The first is lower by (95 % interval)")
    rows: list[list[str]] = [["", _("RMSE (µm)"), _("At coil heads (µm)"), within, gain_title]]
    for name, found in tests.scores.items():
        gain = ""
        if found["online_gain"]:
            value, low, high = map(percent, found["online_gain"].values())
            gain = _("{value} ({low} to {high})", value=value, low=low, high=high)
        errors = [number(found[key], 3) for key in ("rmse_um", "head_rmse_um")]
        rows.append([title(tests, name), *errors, percent(found["within_tolerance"], 1), gain])
    return rows


def verdict_sentence(tests: Backtests) -> str:
    """Against what a mill has without a model."""
    ours, theirs = tests.scores["online"], tests.scores[tests.rival]
    if tests.verdict == "too-little-data":
        return _(
            "Too little data to judge. Readings of the gauge in the test rows: {count}.",
            count=ours["n"],
        )
    gaps = {
        "rule": title(tests, tests.rival),
        "ours": number(ours["rmse_um"], 3),
        "theirs": number(theirs["rmse_um"], 3),
    }
    if tests.verdict == "better":
        sentence = _(
            "The online model beats the best plain rule ({rule}): its RMSE is {ours} µm against "
            "{theirs}.",
            **gaps,
        )
    else:
        sentence = _(
            "The online model is not shown to beat the best plain rule ({rule}): its RMSE is "
            "{ours} µm against {theirs}.",
            **gaps,
        )
    if tests.config.name("speed"):
        return sentence
    return joined(
        [sentence, _("These figures hold only if each reading stands beside its own piece.")]
    )


def coverage(tests: Backtests) -> str:
    share, at_heads = percent(tests.summary["coverage"]), tests.summary["head_coverage"]
    if at_heads is None:
        return _("The 90 % band held {share} of the test readings.", share=share)
    return _(
        "The 90 % band held {share} of the test readings, and {at_heads} at coil heads.",
        share=share,
        at_heads=percent(at_heads),
    )


def summary_text(tests: Backtests) -> str:
    verdict = verdict_label(tests.verdict)
    lines = [
        *facts(tests),
        "",
        *aligned(score_table(tests)),
        coverage(tests),
        "",
        _("Verdict: {verdict}. {reason}", verdict=verdict, reason=verdict_sentence(tests)),
        *losses(tests),
    ]
    return "\n".join(line.rstrip() for line in lines)
