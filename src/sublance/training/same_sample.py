"""Columns that by their names come from the target's own sample or test, and so arrive with it."""

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.languages import _
from sublance.io.reading import Table
from sublance.training.vocabulary import Meaning, meaning_of, names_a_sample

_MOST_PER_CENT = 100.0


def of_the_same_sample(target: str, names: list[str], training: Table) -> dict[str, str]:
    """Those of these columns that are, each with the reason."""
    own, found = meaning_of(target), {}
    level = _median(training.numbers(target))
    for name in names:
        other = meaning_of(name)
        is_number = training.frame[name].dtype.is_float()
        if other.family == "element" and not (
            is_number and _could_be_content(other, training.numbers(name), level)
        ):
            other = other._replace(family=None)
        if is_number and (reason := _reason(target, own, other)):
            found[name] = reason
    return found


def _reason(target: str, own: Meaning, other: Meaning) -> str | None:
    if other.stage == "earlier" and own.stage != "earlier":
        return None
    is_under_its_heading = bool(own.group) and (
        other.whole.startswith(own.group) or other.whole.endswith(own.group)
    )
    if own.family == other.family == "element" and (
        other.group == own.group or is_under_its_heading
    ):
        return _("another element of the same analysis")
    if own.family == other.family == "mechanical" and other.stage in (None, own.stage):
        return _("another result of the same test")
    if own.stage in ("final", "end") and other.stage == own.stage:
        return _("of the same stage, by its name")
    if is_under_its_heading and names_a_sample(own.group, target):
        return _("under the same heading")
    return None


def _could_be_content(meaning: Meaning, values: Floats, target_level: float) -> bool:
    """A pressure P of 3 is no phosphorus, unless the analysis is in ppm or thousandths."""
    most = 1.0 if meaning.is_ambiguous else _MOST_PER_CENT
    return bool(0 <= _median(values) <= (50 * target_level if target_level > 5 else most))


def _median(values: Floats) -> float:
    values = values[np.isfinite(values)]
    return float(np.median(values)) if len(values) else 0.0
