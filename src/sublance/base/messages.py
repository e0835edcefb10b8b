"""What the engine has to say, as codes with arguments. Words are put to them only at the edge."""

from collections.abc import Iterable
from typing import NamedTuple

from sublance.base.errors import listing


class Remark(NamedTuple):
    """Something to say of a row, a lab result or a file."""

    code: str
    """A key of `WORDINGS`. What comes before any colon is the status or outcome that it gives."""
    arguments: tuple[str | float | tuple[str, ...], ...] = ()
    """What its wording leaves open, in order. A tuple is a list of names."""


Remarks = tuple[Remark, ...]

WORDINGS = {
    # Of an estimate.
    "gap": "history was reset after a long gap or a stop",
    "missing-input": "missing: {}",
    "out-of-range": "outside the range of the training rows: {}",
    "frozen-input": "frozen: {}",
    "stale-lab": "the lab result is stale",
    "suspect-lab": "the last lab result is held as suspect",
    "stopped": "the plant is not running",
    # Of a lab result.
    "suspect": (
        "It is far from its estimate and from the last result, so it is held until it is corrected."
    ),
    "unmatched:stopped": (
        "The sample was taken while the plant was not running. The result is kept, but not learned."
    ),
    "unmatched:learned": "The sample already has a result, which the sensor has learned.",
    "unmatched:too-old": "The sample is older than any reading that the sensor still holds.",
}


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
    return "; ".join(
        WORDINGS[code].format(*(listing(a) if isinstance(a, tuple) else a for a in arguments))
        for code, arguments in remarks
    )
