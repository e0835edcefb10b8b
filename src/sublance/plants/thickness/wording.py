"""A fitted stand in words and tables, for the terminal and the report alike."""

from sublance.base.errors import listing
from sublance.plants.thickness.backtests import Backtests
from sublance.plants.thickness.config import has_gaugemeter
from sublance.plants.thickness.sensors import KINDS
from sublance.report.summary import aligned, number, percent

_RIVALS = {"last": "The gauge's last reading", "aim": "The thickness ordered"}


def title(tests: Backtests, name: str) -> str:
    if name == "gaugemeter" and not has_gaugemeter(tests.config):
        return "A running mean of the gauge"
    return KINDS[name].title if name in KINDS else _RIVALS[name]


def facts(tests: Backtests) -> list[str]:
    config, cut, found = tests.config, tests.job.cut, tests.summary

    def constant(name: str, unit: str) -> str:
        return f"{found[name]:g} {unit} ({'fitted' if name in found['fitted'] else 'given'})"

    lines = [
        f"{tests.job.source}: {cut:,} rows to learn, and {len(tests.scored):,} to test, "
        f"of which {tests.scored.sum():,} have a reading.",
        f"Inputs: {listing(found['inputs'])}.",
        f"Each piece is paired with its reading {constant('gauge_distance_m', 'm')} downstream."
        if config.name("speed")
        else "With no speed, each reading is taken for its own row's, and known by the next.",
    ]
    if has_gaugemeter(config):
        basis = "its error" if config.settings["residual"] else "the thickness itself"
        lines.append(
            f"The gaugemeter's modulus is {constant('modulus_mn_mm', 'MN/mm')}. "
            f"The models learn {basis}."
        )
    if config.name("rolls") or config.name("roll_age"):
        changes = tests.log.strip.new_rolls
        lines.append(
            f"Roll changes: {changes[:cut].sum()} in training, {changes[cut:].sum()} in the test."
        )
    else:
        lines.append("No column shows roll changes, so the offset follows them only as drift.")
    if found["spikes"]:
        lines.append(
            f"Readings that every model held as suspect, and not scored: {found['spikes']}."
        )
    return [*lines, *tests.log.notes]


def score_table(tests: Backtests) -> list[list[str]]:
    within = f"Within {tests.config.settings['tolerance_um']:g} µm"
    rows = [["", "RMSE (µm)", "At coil heads", within, "Online is lower by (95 %)"]]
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
    plain = [name for name in ("gaugemeter", *_RIVALS) if name in models]
    rival = min(plain, key=lambda name: models[name]["rmse_um"] or 0.0)
    word, ours, theirs = models[rival]["online_is"], models["online"], models[rival]
    if word == "too-little-data":
        return word, f"Too little data to judge: the test rows hold {ours['n']} readings."
    return word, (
        f"The online model {'beats' if word == 'better' else 'is not shown to beat'} the best "
        f"plain rule ({title(tests, rival).lower()}): its RMSE is {number(ours['rmse_um'], 3)} µm "
        f"against {number(theirs['rmse_um'], 3)}."
    )


def summary_text(tests: Backtests) -> str:
    band = f"The 90 % band held {percent(tests.summary['coverage'])} of the test readings."
    word, sentence = verdict(tests)
    lines = [
        *facts(tests),
        "",
        *aligned(score_table(tests)),
        band,
        "",
        f"Verdict: {word}. {sentence}",
    ]
    return "\n".join(line.rstrip() for line in lines)
