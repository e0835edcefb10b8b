"""What the engine has to say, as codes with arguments. Words are put to them only at the edge."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from string import Formatter
from typing import Any, NamedTuple

from sublance.base.errors import listing
from sublance.base.languages import Message, figure, joined
from sublance.base.wordings import WORDINGS


class Remark(NamedTuple):
    """Something to say of a row, a lab result or a file."""

    code: str
    """A key of `WORDINGS`. What comes before any colon is the status or outcome that it gives."""
    arguments: tuple[Any, ...] = ()
    """What fills the gaps of its English wording, in their order: numbers, names, tuples of names,
    or remarks."""


Remarks = tuple[Remark, ...]


def status_of(remarks: Remarks) -> str:
    """The status that the first remark gives.

    >>> status_of(()), status_of((Remark("unmatched:stopped"), Remark("gap")))
    ('ok', 'unmatched')
    """
    return remarks[0].code.partition(":")[0] if remarks else "ok"


def status_counts(statuses: Iterable[str]) -> str:
    """
    >>> status_counts(["gap", "ok", "ok"])
    '2 ok, 1 gap'
    """
    counts = Counter(statuses).most_common()
    return joined([figure(f"{count:,} {status}") for status, count in counts], ", ")


def worded(remarks: Iterable[Remark]) -> str:
    """
    >>> worded([Remark("missing-input", (("Blast", "Coal"),)), Remark("stale-lab")])
    'missing: Blast, Coal; the lab result is stale'
    """
    clauses = [_clause(*remark) for remark in remarks]
    return joined(clauses, "; ") if clauses else ""


def _clause(code: str, arguments: tuple[Any, ...]) -> Message:
    template = WORDINGS[code]
    values = zip(_gap_names(template), map(_shown, arguments), strict=False)
    return Message.of(template, None, dict(values))


@cache
def _gap_names(template: str) -> list[str]:
    names = [part[1] for part in Formatter().parse(template) if part[1] is not None]
    return list(dict.fromkeys(name or str(place) for place, name in enumerate(names)))


def _shown(argument: Any) -> Any:
    if isinstance(argument, Remark):
        return worded([argument])
    return listing(argument) if isinstance(argument, tuple) else argument
