"""What was understood of a table, as plain data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from sublance.io.reading.missing import missing_codes
from sublance.io.reading.stamps import NO_TIME, SECOND, to_moments
from sublance.io.reading.table import Table

GAP_STEPS = 3  # a gap is longer than this many usual steps
_SETTINGS = ("encoding", "separator", "decimal", "date_order", "header_row")


def summarise(table: Table, missing: Mapping[str | None, Sequence[float]]) -> dict[str, Any]:
    return {
        "name": table.name,
        "rows": table.frame.height,
        **{name: getattr(table.decided, name) for name in _SETTINGS},
        "columns": [_column(table, cells, missing) for cells in table.frame],
        "clocks": [_clock(table, name) for name in table.times],
        "notes": table.notes,
    }


def _column(
    table: Table, cells: pl.Series, missing: Mapping[str | None, Sequence[float]]
) -> dict[str, Any]:
    name, known, codes = cells.name, cells.drop_nulls(), []
    if cells.dtype == pl.Float64:
        for code in missing_codes(name, cells.to_numpy(), missing):
            if count := int((known == code).sum()):
                codes.append({"code": code, "count": count})
                known = known.filter(known != code)
        kind, ends = "number", [known.min(), known.max()]
    elif cells.dtype == pl.String:
        kind, ends = "text", [known.min(), known.max()]
    else:
        kind, ends = "time", [_iso(known.min()), _iso(known.max())]
    return {
        "name": name,
        "kind": kind,
        "unit": table.units.get(name),
        "min": ends[0],
        "max": ends[1],
        "missing": len(cells) - len(known),
        "codes": codes,
        "rejected": [
            {"word": word, "count": count, "first_row": row}
            for word, (count, row) in table.rejected.get(name, {}).items()
        ],
    }


def _clock(table: Table, name: str) -> dict[str, Any]:
    moments = to_moments(table.frame[name])
    at = np.flatnonzero(moments != NO_TIME)
    offsets = table.offsets.get(name)
    true = moments[at] - (0 if offsets is None else offsets[at] * SECOND)
    moves = np.diff(true)
    order = "mixed" if (moves > 0).any() else "newest first"
    distinct, first = np.unique(true, return_index=True)
    steps = np.diff(distinct) / SECOND
    step = float(np.median(steps)) if len(steps) else None
    gaps = int((steps > GAP_STEPS * (step or 0)).sum())
    longest = None
    if gaps:
        start = table.frame[name][int(at[first[steps.argmax()]])]
        longest = {"after": _iso(start), "seconds": float(steps.max())}
    return {
        "column": name,
        "order": order if (moves < 0).any() else "oldest first",
        "step_seconds": step,
        "repeats": len(true) - len(distinct),
        "gaps": gaps,
        "longest_gap": longest,
        "utc_offsets_seconds": [] if offsets is None else np.unique(offsets).tolist(),
    }


def _iso(moment: Any) -> str | None:
    return None if moment is None else moment.isoformat()
