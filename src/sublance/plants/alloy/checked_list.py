"""An alloy list with what is doubtful in it. Heat after heat brings the same, so it is kept."""

import marshal
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sublance.base.arrays import Bools
from sublance.plants.alloy.alloys import Alloys
from sublance.plants.alloy.slips import doubtful_prices, doubts_on_analysis, slips


class CheckedList(NamedTuple):
    """Requests share it, so nothing may write into it."""

    alloys: Alloys
    slips: tuple[str, ...]
    has_doubtful_price: Bools
    has_doubtful_analysis: list[bool]


class _CacheKey(bytes):
    """A list's bytes. Unlike equality, they tell True from 1, which the check must refuse."""

    records: Any


def checked_list(records: Any) -> CheckedList:
    try:
        key = _CacheKey(marshal.dumps(records, 2))
    except ValueError:  # It holds more than plain values.
        return _checked(records)
    key.records = records
    return _cached(key)


@lru_cache(maxsize=16)
def _cached(key: _CacheKey) -> CheckedList:
    return _checked(key.records)


def _checked(records: Any) -> CheckedList:
    alloys = Alloys.of(records)
    return CheckedList(
        alloys,
        tuple(slips(alloys)),
        np.isin(alloys.names, list(doubtful_prices(alloys))),
        [bool(doubts_on_analysis(alloys, index)) for index in range(len(alloys.names))],
    )
