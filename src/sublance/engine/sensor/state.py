"""The parts of a sensor, which hold all that it has learned."""

from dataclasses import dataclass, field

from sublance.engine.events import LabResults
from sublance.engine.sensor.band import ConformalBand
from sublance.engine.sensor.blend import Blend
from sublance.engine.sensor.checks import InputChecks
from sublance.engine.sensor.features import Features
from sublance.engine.sensor.log import Log
from sublance.engine.sensor.normal.gate import Gate
from sublance.engine.sensor.normal.tags import TagWatch
from sublance.engine.sensor.timing import GapFinder, Timing


@dataclass(eq=False)
class SensorState:
    """The fields of a `Sensor`. A `Stretch` moves them on."""

    timing: Timing
    features: Features
    blend: Blend
    watch: TagWatch
    gate: Gate
    band: ConformalBand
    checks: InputChecks
    log: Log
    pending: LabResults
    """Results that have been handed in, but that no estimate may use yet."""
    gaps: GapFinder = field(default_factory=GapFinder)
    consumed: int = 0
    """How many readings the features have taken in. It trails the log when estimating ahead."""
