"""Tidies the names of a table's columns."""

import re
from collections.abc import Sequence


def unique_names(cells: Sequence[str]) -> list[str]:
    """Names on one line each, with blank ones filled in and repeated ones numbered.

    >>> unique_names(["", "Si ", "Si", "Si_2"])
    ['column_1', 'Si', 'Si_3', 'Si_2']
    """
    written = [" ".join(filter(None, map(str.strip, cell.splitlines()))) for cell in cells]
    written = [cell.replace("\xa0", " ") for cell in written]
    # polars would take these for patterns that select columns.
    written = [f"{cell}_" if re.fullmatch(r"\*|\^.*\$", cell) else cell for cell in written]
    reserved = set(written)
    names: dict[str, None] = {}
    counts: dict[str, int] = {}
    for position, cell in enumerate(written, 1):
        name = stem = cell or f"column_{position}"
        while name in names or (name != cell and name in reserved):
            counts[stem] = counts.get(stem, 1) + 1
            name = f"{stem}_{counts[stem]}"
        names[name] = None
    return list(names)
