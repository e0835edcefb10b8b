"""What there is to say of each piece's estimate."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Ints, Objects
from sublance.base.messages import Remark, Remarks
from sublance.engine.events import repeated
from sublance.engine.stand.cross_check import Suspect
from sublance.engine.stand.inputs import Watched
from sublance.engine.stand.terms import SPEED


class Troubles(NamedTuple):
    """Each has an entry for each piece."""

    doubt: Ints
    gauge_is_frozen: Bools
    has_leapt: Bools
    """The gaugemeter is further from the strip that was last read than it ever is."""
    is_head: Bools
    is_stale: Bools
    """The filter has learned no reading of the strip just before it."""


def remarks_on(troubles: Troubles, watched: Watched, inputs: list[str], gauge: str) -> Objects:
    """`inputs` and `gauge` are the log's names for those columns."""
    flags = np.column_stack([*troubles, *watched[1:]]).astype(np.uint8)
    remarks, by_flags = repeated((), len(flags)), dict[bytes, Remarks]()
    for row in np.flatnonzero(flags.any(axis=1)).tolist():
        key = flags[row].tobytes()
        if key not in by_flags:
            named = [tuple(compress(inputs, each[row])) for each in watched[1:]]
            by_flags[key] = _of_one(troubles, row, named, tuple(inputs[:SPEED]), gauge)
        remarks[row] = by_flags[key]
    return remarks


def _of_one(
    troubles: Troubles, row: int, named: list[tuple[str, ...]], meter: tuple[str, ...], gauge: str
) -> Remarks:
    doubt, gauge_is_frozen, has_leapt, is_head, is_stale = (each[row] for each in troubles)
    missing, wild, frozen = named
    if gauge_is_frozen:
        frozen = (gauge, *frozen)
    remarks = {
        Remark("missing-input", (missing,)): missing,
        Remark("out-of-range:leapt", (wild,)): wild,
        Remark("frozen-input", (frozen,)): frozen,
        Remark("suspect-input:gauge", (gauge,)): doubt == Suspect.GAUGE,
        Remark("suspect-input:gaugemeter", (meter,)): doubt == Suspect.GAUGEMETER,
        Remark("suspect-input:leap"): has_leapt,
        Remark("suspect-lab:reading"): doubt == Suspect.READING,
        Remark("stale-lab:head"): is_head,
    }
    found = tuple(remark for remark, holds in remarks.items() if holds)
    # Any other trouble is the cause of the staleness, or graver.
    return (Remark("stale-lab:gauge"),) if is_stale and not found else found
