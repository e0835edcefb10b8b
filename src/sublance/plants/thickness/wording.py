"""A fitted stand in words and tables, for the terminal and the report alike."""

from sublance.base.errors import listing
from sublance.plants.thickness.backtests import Backtests
from sublance.plants.thickness.config import SCHEMA, has_gaugemeter, uses_filter
from sublance.plants.thickness.sensors import KINDS
from sublance.report.summary import aligned, number, percent

_PLAIN_RULES = {
    "gaugemeter": "Gaugemeter with a bias update",
    "last": "The gauge's last reading",
    "aim": "The thickness ordered",
}
_FILTER = "Gaugemeter filter"


def title(tests: Backtests, name: str) -> str:
    if name == "gaugemeter" and not has_gaugemeter(tests.config):
        return "A running mean of the gauge"
    if name == "filter" or (name == "online" and uses_filter(tests.config)):
        return _FILTER
    return KINDS[name].title if name in KINDS else _PLAIN_RULES[name]


def facts(tests: Backtests) -> list[str]:
    config, log, found = tests.config, tests.log, tests.summary

    def constant(name: str, unit: str) -> str:
        return f"{found[name]:g} {unit} ({'fitted' if name in found['fitted'] else 'given'})"

    lines = [
        f"{log.ordered.table.name}: {log.cut:,} rows to learn, and {len(tests.scored):,} to test, "
        f"of which {tests.scored.sum():,} have a reading.",
        f"Inputs: {listing(found['inputs'])}.",
    ]
    if config.name("speed"):
        distance = constant("gauge_distance_m", "m")
        lines.append(f"Each piece is paired with its reading {distance} downstream.")
    if has_gaugemeter(config):
        basis = "its error" if config.settings["residual"] else "the thickness itself"
        lines.append(
            f"The gaugemeter's modulus is {constant('modulus_mn_mm', 'MN/mm')}. "
            f"The model learns {basis}."
        )
    if period_m := found["ripple_period_m"]:
        lines.append(
            f"Eccentric rolls print a ripple on the force every {period_m:.1f} m of strip."
        )
    if "rolls" not in found["lacks"]:
        changes = log.strip.new_rolls
        lines.append(
            f"Roll changes: {changes[1 : log.cut].sum()} in training, "
            f"{changes[log.cut :].sum()} in the test."
        )
    if found["spikes"]:
        lines.append(
            f"Readings that were the gauge's fault, and are not scored: {found['spikes']}."
        )
    for reason, rows in found["faults"].items():
        lines.append(f"On {rows:,} rows of the log: {reason}.")
    return [*lines, *log.notes]


def losses(tests: Backtests) -> list[str]:
    return SCHEMA.losses(tests.config.document)


def score_table(tests: Backtests) -> list[list[str]]:
    within = f"Within {tests.config.settings['tolerance_um']:g} µm"
    rows = [["", "RMSE (µm)", "At coil heads", within, "The first is lower by (95 %)"]]
    for name, found in tests.summary["models"].items():
        gain = ""
        if found["online_gain"]:
            gain = "{} ({} to {})".format(*map(percent, found["online_gain"].values()))
        errors = [number(found[key], 3) for key in ("rmse_um", "head_rmse_um")]
        rows.append([title(tests, name), *errors, percent(found["within_tolerance"], 1), gain])
    return rows


def verdict(tests: Backtests) -> tuple[str, str]:
    """Against what a mill has without a model: as a word, and as a sentence."""
    models = tests.summary["models"]
    plain = [name for name in _PLAIN_RULES if name in models]
    rival = min(plain, key=lambda name: models[name]["rmse_um"] or 0.0)
    word, ours, theirs = models[rival]["online_is"], models["online"], models[rival]
    if word == "too-little-data":
        return word, f"Too little data to judge: the test rows hold {ours['n']} readings."
    if "speed" in tests.summary["lacks"]:
        premise = "If each reading stands beside its own piece, the"
    else:
        premise = "The"
    return word, (
        f"{premise} online model {'beats' if word == 'better' else 'is not shown to beat'} the "
        f"best plain rule ({title(tests, rival).lower()}): its RMSE is "
        f"{number(ours['rmse_um'], 3)} µm against {number(theirs['rmse_um'], 3)}."
    )


def coverage(tests: Backtests) -> str:
    held = f"The 90 % band held {percent(tests.summary['coverage'])} of the test readings"
    at_heads = tests.summary["head_coverage"]
    return held + ("." if at_heads is None else f", and {percent(at_heads)} at coil heads.")


def summary_text(tests: Backtests) -> str:
    word, sentence = verdict(tests)
    lines = [
        *facts(tests),
        "",
        *aligned(score_table(tests)),
        coverage(tests),
        "",
        f"Verdict: {word}. {sentence}",
        *losses(tests),
    ]
    return "\n".join(line.rstrip() for line in lines)
