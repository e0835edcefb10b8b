"""What the engine has to say, as codes with arguments. Words are put to them only at the edge."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sublance.base.errors import listing
from sublance.base.wordings import WORDINGS


class Remark(NamedTuple):
    """Something to say of a row, a lab result or a file."""

    code: str
    """A key of `WORDINGS`. What comes before any colon is the status or outcome that it gives."""
    arguments: tuple[Any, ...] = ()
    """What its wording leaves open, in order: numbers, names, tuples of names, or remarks."""


Remarks = tuple[Remark, ...]


def status_of(remarks: Remarks) -> str:
    """The status that the first remark gives.

    >>> status_of(()), status_of((Remark("unmatched:stopped"), Remark("gap")))
    ('ok', 'unmatched')
    """
    return remarks[0].code.partition(":")[0] if remarks else "ok"


def worded(remarks: Iterable[Remark]) -> str:
    """
    >>> worded([Remark("missing-input", (("Blast", "Coal"),)), Remark("stale-lab")])
    'missing: Blast, Coal; the lab result is stale'
    """
    return "; ".join(WORDINGS[code].format(*map(_shown, arguments)) for code, arguments in remarks)


def _shown(argument: Any) -> Any:
    if isinstance(argument, Remark):
        return worded([argument])
    return listing(argument) if isinstance(argument, tuple) else argument
