"""Checks on a model's numeric settings."""

import math
from numbers import Integral, Real

from sublance.base.errors import SublanceError


def check_number(
    model: object, name: str, low: float, high: float = math.inf, whole: bool = False
) -> None:
    """Raise unless the setting `name` is a finite number from `low` to `high`."""
    value = getattr(model, name)
    kind = Integral if whole else Real
    if not (isinstance(value, kind) and math.isfinite(value) and low <= float(value) <= high):
        span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        number = "a whole number" if whole else "a number"
        raise SublanceError(f"{name} must be {number} {span}, not {value!r}.")
