"""The one error that users are meant to see."""

from collections.abc import Sequence
from difflib import get_close_matches


class SublanceError(ValueError):
    """Bad input. The message says where, what, and how to mend it."""


def listing(names: Sequence[str], most: int = 12) -> str:
    """Names for a sentence, cut short where there are many.

    >>> listing(["a", "b", "c"], most=2)
    'a, b and 1 more'
    """
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest} more" if rest > 0 else "")


def unknown_column(source: str, name: str, columns: Sequence[str]) -> SublanceError:
    """The error for a column that `source` lacks, with the nearest name that it has."""
    folded = {column.casefold(): column for column in columns}
    near = get_close_matches(name.strip().casefold(), folded, n=1)
    hint = f" Did you mean {folded[near[0]]!r}?" if near else ""
    return SublanceError(
        f"{source} has no column {name!r}.{hint} Its columns are: {listing(columns, 30)}."
    )
