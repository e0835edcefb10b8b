"""Soft sensors for metal plants: `fit` one on a plant's files, `load` it, and `predict`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sublance.errors import SublanceError

if TYPE_CHECKING:
    from sublance.api import SoftSensor, load
    from sublance.comparison import compare
    from sublance.fitting import FittedSensor, fit
    from sublance.fleet import fit_each

__all__ = ["FittedSensor", "SoftSensor", "SublanceError", "compare", "fit", "fit_each", "load"]

# Imported on first use, so that `sublance --help` does not wait for NumPy.
_HOMES = {"SoftSensor": "api", "load": "api", "FittedSensor": "fitting", "fit": "fitting"}
_HOMES |= {"compare": "comparison", "fit_each": "fleet"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sublance' has no attribute {name!r}")
    return getattr(import_module(f"sublance.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
