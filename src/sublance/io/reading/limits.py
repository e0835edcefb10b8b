"""The largest table that is read. Each limit is checked before the memory is spent."""

from pathlib import Path

from sublance.base.errors import SublanceError
from sublance.base.languages import N_, _, joined

LIMITS = {
    "bytes": 4_000_000_000,
    "bytes when unpacked": 1_000_000_000,
    "rows": 50_000_000,
    "columns": 5_000,
    "cells": 500_000_000,
    "cells in a sheet": 50_000_000,
}
_REFUSALS = {
    "bytes": N_("{source} is past the limit of {limit:,} bytes."),
    "bytes when unpacked": N_("{source} is past the limit of {limit:,} bytes when unpacked."),
    "rows": N_("{source} is past the limit of {limit:,} rows."),
    "columns": N_("{source} is past the limit of {limit:,} columns."),
    "cells": N_("{source} is past the limit of {limit:,} cells."),
    "cells in a sheet": N_("{source} is past the limit of {limit:,} cells in a sheet."),
}
_BLOCK = 1 << 20


def check(name: str, count: int, what: str) -> None:
    if count > LIMITS[what]:
        refusal = _(_REFUSALS[what], source=name, limit=LIMITS[what])
        raise SublanceError(joined([refusal, _("Export a shorter period or fewer tags.")]))


def check_shape(name: str, rows: int, columns: int) -> None:
    check(name, columns, "columns")
    check(name, rows, "rows")
    check(name, rows * columns, "cells")


def check_lines(path: Path) -> None:
    """Size up a large text file from its raw lines, stopping at the first limit passed."""
    with path.open("rb") as file:
        lines = file.read(_BLOCK)[_BLOCK // 2 :].splitlines()[1:-1][:3]  # none in a small file
        columns = 1 + max(min((line.count(mark) for line in lines), default=0) for mark in b",;\t")
        check(path.name, columns, "columns")
        rows = 0
        while block := file.read(_BLOCK):
            rows += block.count(b"\n")
            check_shape(path.name, rows, columns)
