"""Ladle alloying: `yields`, `fit`, the cheapest recipe from `advise`, `replay` and `audit`."""

from typing import TYPE_CHECKING

from sublance.base.lazy import imported_on_use

if TYPE_CHECKING:
    from sublance.plants.alloy.advice import advise_json
    from sublance.plants.alloy.auditing import Audit, audit
    from sublance.plants.alloy.fitting import FittedLadle, fit
    from sublance.plants.alloy.heat_yields import yields
    from sublance.plants.alloy.ladle import Ladle, advise, load
    from sublance.plants.alloy.replaying import Replay, replay

__all__ = [
    "Audit",
    "FittedLadle",
    "Ladle",
    "Replay",
    "advise",
    "advise_json",
    "audit",
    "fit",
    "load",
    "replay",
    "yields",
]

# Imported on first use, so that a service loads neither the solver nor the code that fits.
_HOMES = {
    "Audit": "auditing",
    "FittedLadle": "fitting",
    "Ladle": "ladle",
    "Replay": "replaying",
    "advise": "ladle",
    "advise_json": "advice",
    "audit": "auditing",
    "fit": "fitting",
    "load": "ladle",
    "replay": "replaying",
    "yields": "heat_yields",
}
__getattr__ = imported_on_use(__name__, _HOMES)
