"""Soft sensors for metal plants: `fit` one on a plant's files, `load` it, and `predict`."""

from importlib import import_module

TYPE_CHECKING = False  # importing typing for it would take longer than all the rest

if TYPE_CHECKING:
    from sublance.api.compare import compare
    from sublance.api.fitting import FittedSensor, fit
    from sublance.api.fleet import fit_each
    from sublance.api.language import set_language
    from sublance.api.sensor import SoftSensor
    from sublance.base.errors import SublanceError
    from sublance.plants.folders import load

__all__ = [
    "FittedSensor",
    "SoftSensor",
    "SublanceError",
    "compare",
    "fit",
    "fit_each",
    "load",
    "set_language",
]

# Imported on first use, so that the program handles Ctrl-C at once, and `--help` needs no NumPy.
_HOMES = {
    "FittedSensor": "api.fitting",
    "SoftSensor": "api.sensor",
    "SublanceError": "base.errors",
    "compare": "api.compare",
    "fit": "api.fitting",
    "fit_each": "api.fleet",
    "load": "plants.folders",
    "set_language": "api.language",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'sublance' has no attribute {name!r}")
    return getattr(import_module(f"sublance.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
