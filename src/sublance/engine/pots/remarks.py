"""What may be amiss with a row of a pot's log."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats, Objects
from sublance.base.messages import Remark, Remarks
from sublance.engine.pots.log import Balance

_OVERDUE_SECONDS = 4 * 86400
UNSETTLED_HOURS = 3.0
"""For so long after an anode effect, the log hardly shows whether the feed reaches the bath."""


class _Troubles(NamedTuple):
    """All but the last three are the balance's own."""

    effect: bool
    gap: bool
    no_current: bool
    no_voltage: bool
    no_feed: bool
    odd_current: bool
    dead_voltage: bool
    dead_current: bool
    dead_feed: bool
    dead_operations: bool
    shaking: bool
    unbalanced: bool
    unsettled: bool
    no_lab: bool
    stale_lab: bool


_BITS = 1 << np.arange(len(_Troubles._fields))


def remarks_on(balance: Balance, since_analysis: Floats) -> Objects:
    """Each row's remarks. Its troubles make one number, so that each mix is worked out once."""
    own = [getattr(balance, name) for name in _Troubles._fields[:-3]]
    lab = np.isnan(since_analysis), since_analysis > _OVERDUE_SECONDS
    codes = _BITS @ np.array([*own, balance.since_effect < UNSETTLED_HOURS, *lab])
    return np.fromiter(map(_remarks, codes.tolist()), object, len(codes))


@lru_cache(maxsize=256)
def _remarks(code: int) -> Remarks:
    row = _Troubles(*(code & _BITS > 0).tolist())
    missing = _named(current=row.no_current, voltage=row.no_voltage, feed=row.no_feed)
    frozen = _named(current=row.dead_current, voltage=row.dead_voltage)
    remarks = {
        Remark("anode-effect"): row.effect,
        Remark("frozen-input:pot", (frozen,)): bool(frozen),
        Remark("frozen-input:feed"): row.dead_feed,
        Remark("gap:log"): row.gap,
        Remark("missing-input", (missing,)): bool(missing),
        Remark("missing-input:unusual-current"): row.odd_current,
        Remark("frozen-input:operations"): row.dead_operations,
        Remark("suspect-input:voltage"): row.shaking and not row.effect,
        Remark("suspect-input:feed"): row.unbalanced and not row.dead_feed,
        Remark("out-of-range:anode-effect"): row.unsettled and not row.effect,
        Remark("no-lab"): row.no_lab,
        Remark("stale-lab"): row.stale_lab,
    }
    return tuple(remark for remark, holds in remarks.items() if holds)


def _named(**holds: bool) -> tuple[str, ...]:
    return tuple(name for name in holds if holds[name])
