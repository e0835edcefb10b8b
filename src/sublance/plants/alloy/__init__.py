"""Ladle alloying: historical `yields`, `fit`, the cheapest recipe from `advise`, and `audit`."""

from sublance.plants.alloy.advice import advise_json
from sublance.plants.alloy.auditing import Audit
from sublance.plants.alloy.ladle import Ladle, load
from sublance.plants.alloy.shop import FittedLadle, advise, audit, fit, yields

__all__ = [
    "Audit",
    "FittedLadle",
    "Ladle",
    "advise",
    "advise_json",
    "audit",
    "fit",
    "load",
    "yields",
]
