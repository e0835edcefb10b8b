"""Checks on a model's numeric settings."""

import math
from numbers import Integral, Real

from sublance.base.errors import SublanceError
from sublance.base.languages import N_, _


def check_number(
    model: object, name: str, low: float, high: float = math.inf, whole: bool = False
) -> None:
    """Raise unless the setting `name` is a finite number from `low` to `high`."""
    value = getattr(model, name)
    kind = Integral if whole else Real
    if isinstance(value, kind) and math.isfinite(value) and low <= float(value) <= high:
        return
    if whole and high == math.inf:
        fault = N_("{name} must be a whole number of at least {low:g}, not {value!r}.")
    elif whole:
        fault = N_("{name} must be a whole number from {low:g} to {high:g}, not {value!r}.")
    elif high == math.inf:
        fault = N_("{name} must be a number of at least {low:g}, not {value!r}.")
    else:
        fault = N_("{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    raise SublanceError(_(fault, name=name, low=low, high=high, value=value))
