"""A fitted stand in words and tables, for the terminal and the report alike."""

from typing import TYPE_CHECKING

from sublance.base.errors import listing
from sublance.plants.thickness.config import has_gaugemeter
from sublance.plants.thickness.sensors import KINDS
from sublance.report.summary import aligned, number, percent

if TYPE_CHECKING:
    from sublance.plants.thickness.fitting import FittedStand

_RIVALS = {"last": "The gauge's last reading", "aim": "The thickness ordered"}


def title(stand: "FittedStand", name: str) -> str:
    if name == "gaugemeter" and not has_gaugemeter(stand.config):
        return "A running mean of the gauge"
    return KINDS[name].title if name in KINDS else _RIVALS[name]


def facts(stand: "FittedStand") -> list[str]:
    config, cut, found = stand.config, stand.job.cut, stand.summary

    def constant(name: str, unit: str) -> str:
        return f"{found[name]:g} {unit} ({'fitted' if name in found['fitted'] else 'given'})"

    lines = [
        f"{stand.strip.table.name}: {cut:,} rows to learn, and {len(stand.strip) - cut:,} to test, "
        f"of which {stand.scored.sum():,} have a reading.",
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
        changes = stand.strip.roll_changes()
        lines.append(
            f"Roll changes: {changes[:cut].sum()} in training, {changes[cut:].sum()} in the test."
        )
    else:
        lines.append("No column shows roll changes, so the offset follows them only as drift.")
    if found["spikes"]:
        lines.append(
            f"Readings that every model held as suspect, and not scored: {found['spikes']}."
        )
    return [*lines, *stand.strip.notes]


def score_table(stand: "FittedStand") -> list[list[str]]:
    within = f"Within {stand.config.settings['tolerance_um']:g} µm"
    rows = [["", "RMSE (µm)", "At coil heads", within, "Online is lower by (95 %)"]]
    for name, found in stand.summary["models"].items():
        gain = found["online_gain"]
        edge = "{} ({} to {})".format(*map(percent, gain.values())) if gain else ""
        errors = [number(found[key], 3) for key in ("rmse_um", "head_rmse_um")]
        rows.append([title(stand, name), *errors, percent(found["within_tolerance"], 1), edge])
    return rows


def verdict(stand: "FittedStand") -> tuple[str, str]:
    """Against what a mill has without a model: as a word, and as a sentence."""
    models = stand.summary["models"]
    plain = [name for name in ("gaugemeter", *_RIVALS) if name in models]
    rival = min(plain, key=lambda name: models[name]["rmse_um"] or 0.0)
    word, ours, theirs = models[rival]["online_is"], models["online"], models[rival]
    if word == "too-little-data":
        return word, f"Too little data to judge: the test rows hold {ours['n']} readings."
    return word, (
        f"The online model {'beats' if word == 'better' else 'is not shown to beat'} the best "
        f"plain rule ({title(stand, rival).lower()}): its RMSE is {number(ours['rmse_um'], 3)} µm "
        f"against {number(theirs['rmse_um'], 3)}."
    )


def summary_text(stand: "FittedStand") -> str:
    band = f"The 90 % band held {percent(stand.summary['coverage'])} of the test readings."
    word, sentence = verdict(stand)
    lines = [
        *facts(stand),
        "",
        *aligned(score_table(stand)),
        band,
        "",
        f"Verdict: {word}. {sentence}",
    ]
    return "\n".join(line.rstrip() for line in lines)
