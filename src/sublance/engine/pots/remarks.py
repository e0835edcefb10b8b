"""What may be amiss with a row of a pot's log."""

import numpy as np

from sublance.base.arrays import Floats, Objects
from sublance.base.messages import Remark
from sublance.engine.pots.log import Balance

_OVERDUE_SECONDS = 4 * 86400
UNSETTLED_HOURS = 3.0
"""For so long after an anode effect, the log hardly shows whether the feed reaches the bath."""


def remarks_on(log: Balance, since_analysis: Floats) -> Objects:
    """Each row's remarks, the gravest first."""
    no_effect = ~log.effect
    holds = {
        "anode-effect": log.effect,
        "frozen-input:current": log.dead_current,
        "frozen-input:voltage": log.dead_voltage,
        "frozen-input:feed": log.dead_feed,
        "gap:log": log.gap,
        "missing-input:current": log.no_current,
        "missing-input:voltage": log.no_voltage,
        "missing-input:feed": log.no_feed,
        "missing-input:unusual-current": log.odd_current,
        "frozen-input:operations": log.dead_operations,
        "suspect-input:voltage": log.shaking & no_effect,
        "suspect-input:feed": log.unbalanced & ~log.dead_feed,
        "out-of-range:anode-effect": (log.since_effect < UNSETTLED_HOURS) & no_effect,
        "no-lab": np.isnan(since_analysis),
        "stale-lab": since_analysis > _OVERDUE_SECONDS,
    }
    # A row's remarks make one number, with a bit for each, so that each mix is put together once.
    numbers = ((1 << np.arange(len(holds))) @ np.array([*holds.values()])).tolist()
    remarks = {
        mix: tuple(Remark(code) for bit, code in enumerate(holds) if mix >> bit & 1)
        for mix in set(numbers)
    }
    return np.fromiter(map(remarks.get, numbers), object, len(numbers))
