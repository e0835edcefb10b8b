"""Opens an application's file. Importing this module makes every kind known that one may hold."""

import sublance.engine.intake.clocks
import sublance.engine.intake.curves
import sublance.engine.intake.formulas
import sublance.engine.intake.gauge_pairing
import sublance.engine.intake.good_coils
import sublance.engine.intake.joins
import sublance.engine.intake.roll_ups
import sublance.engine.intake.stops
import sublance.engine.levelling.bar_checks
import sublance.engine.levelling.gauges
import sublance.engine.outputs.casts
import sublance.engine.outputs.contents
import sublance.engine.outputs.lean_warning
import sublance.engine.outputs.presets
import sublance.engine.parts.part
import sublance.engine.pots.estimator
import sublance.engine.sensor_estimator
import sublance.engine.stand.guard
import sublance.models  # noqa: F401
from sublance.base import store
from sublance.base.files import PathLike
from sublance.engine.application import Application


def load_application(path: PathLike) -> Application:
    return store.load(path, Application)


def application_in(content: bytes, name: str) -> Application:
    """From the bytes of a file. `name` says what they are in a message."""
    return store.loads(content, name, Application)
