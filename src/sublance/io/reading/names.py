"""Column names: how they are tidied, and when two spellings are the same name."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache


@lru_cache(maxsize=1 << 14)
def fold(name: str) -> str:
    """What is left of a name without its case, spaces and character width.

    >>> fold(" 钒铁（FeV50） ") == fold("钒铁 (fev50)")
    True
    """
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def match(name: str, names: Iterable[str]) -> str | None:
    """The one of `names` that is meant. Case still tells CO from Co where a file has both."""
    wanted = fold(name)
    alike = [other for other in names if fold(other) == wanted]
    if len(alike) > 1:
        alike = [other for other in alike if other == name.strip()]
    return alike[0] if alike else None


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
