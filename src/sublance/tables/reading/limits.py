"""The largest table that is read. Each limit is checked before the memory is spent."""

from sublance.errors import SublanceError

LIMITS = {
    "bytes": 4_000_000_000,
    "bytes when unpacked": 1_000_000_000,
    "rows": 50_000_000,
    "columns": 5_000,
    "cells": 500_000_000,
    "cells in a sheet": 50_000_000,
}


def check(name: str, count: int, what: str) -> None:
    if count > LIMITS[what]:
        raise SublanceError(
            f"{name} is past the limit of {LIMITS[what]:,} {what}: "
            "export a shorter period or fewer tags."
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    check(name, columns, "columns")
    check(name, rows, "rows")
    check(name, rows * columns, "cells")
