"""Results such as <0.005, which say only that a value is beyond what the method can measure."""

import re

# The patterns suit both `re` and polars.
LIMIT_SIGN = r"^\s*[<>＜＞≤≥⩽⩾]=?\s*"
BELOW_SIGN = r"^\s*[<＜≤⩽]"
BELOW_LIMIT_SHARE = 0.5


def value_beyond_limit(text: str) -> float | None:
    """What such a result counts as, or None for any other text.

    >>> [value_beyond_limit(text) for text in ("<0.005", "≤ 0,01", ">99", "<LOD", "0.005")]
    [0.0025, 0.005, 99.0, None, None]
    """
    if not (found := re.fullmatch(rf"{LIMIT_SIGN}(-?\d*[.,]?\d+(?:[eE][+-]?\d+)?)\s*%?", text)):
        return None
    limit = float(found[1].replace(",", "."))
    return limit * BELOW_LIMIT_SHARE if re.match(BELOW_SIGN, text) and limit > 0 else limit
