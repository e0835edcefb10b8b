"""Which columns are additions, in which a blank means that none was made."""

import re

import numpy as np

from sublance.base.arrays import Floats
from sublance.training.vocabulary import ADDITION, LEVEL, meaning_of, plain

_MOST_CONTROLS = 20
# These two are likelihood-ratio statistics, for a blank as zero against a blank as unknown.
_SHOWN, _REFUTED = 12.0, -6.0


def find_additions(columns: dict[str, Floats], y: Floats) -> list[str]:
    """From the training rows: where the results show it, or the name says it and they allow it."""
    sparse = [name for name, values in columns.items() if _could_be_addition(name, values)]
    stems = [re.sub(r"[\d\W]+", "", plain(name)) for name in sparse]
    found = []
    for name, stem in zip(sparse, stems, strict=True):
        # Bins and wires are often just numbered.
        is_named = ADDITION.search(plain(name)) or (stems.count(stem) >= 3 and len(stem) > 2)
        others = [np.nan_to_num(columns[other]) for other in columns if other != name]
        evidence = _evidence_for_zero(columns[name], others[:_MOST_CONTROLS], y)
        if evidence > (_REFUTED if is_named else _SHOWN):
            found.append(name)
    return found


def _could_be_addition(name: str, values: Floats) -> bool:
    """An addition is never written as zero, and comes neither at a steady pace nor in long runs."""
    filled = np.flatnonzero(np.isfinite(values))
    if not 2 <= len(filled) <= 0.98 * len(values) or (values[filled] <= 0).any():
        return False
    if meaning_of(name).family or LEVEL.search(plain(name)):
        return False
    gaps = np.diff(filled)
    return bool(
        np.count_nonzero(gaps > 1) >= 2
        and not (gaps.min() > 1 and np.mean(gaps == np.median(gaps)) > 0.8)
    )


def _evidence_for_zero(values: Floats, others: list[Floats], y: Floats) -> float:
    is_blank, rows = np.isnan(values), np.flatnonzero(np.isfinite(y))
    held = values[np.maximum.accumulate(np.where(is_blank, is_blank.argmin(), np.arange(len(y))))]
    controls = [
        np.ones(len(rows)),
        np.roll(y[rows], 1),
        *(other[rows] for other in others[: len(rows) // 10]),
    ]

    def deviance(filled: Floats) -> float:
        A = np.column_stack([*controls, filled[rows]])
        A /= np.maximum(np.abs(A).max(axis=0), 1e-300)
        left = y[rows] - A @ np.linalg.lstsq(A, y[rows])[0]
        return len(rows) * float(np.log(left @ left + 1e-300))

    unknown = min(deviance(held), deviance(np.where(is_blank, np.nanmean(values), values)))
    return unknown - deviance(np.nan_to_num(values))
