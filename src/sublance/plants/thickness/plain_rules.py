"""What a mill does without a model, as an estimate for each row of the log."""

import numpy as np

from sublance.base.arrays import Floats
from sublance.engine.events import LabResults
from sublance.engine.intake.gauge_pairing import CAMPAIGN
from sublance.engine.stand.pieces import known_by
from sublance.numerics.linear import exponential_means
from sublance.plants.thickness.config import GAUGEMETER
from sublance.plants.thickness.paired import Paired

_KEEPS = (0.0, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99)


def plain_rules(paired: Paired, readings: LabResults) -> dict[str, Floats]:
    """The rules get only these `readings`, so that a gauge's fault does not flatter a model."""
    stream = paired.stream
    known = known_by(np.arange(len(stream)), readings.sample, readings.arrived)
    rules = {
        "gaugemeter": _with_bias_update(paired, readings),
        "last": np.append(np.nan, readings.values[:, 0])[known],
    }
    if paired.config.name("aim"):
        rules["aim"] = paired.setup.numbers(stream, "aim")
    return rules


def _with_bias_update(paired: Paired, readings: LabResults) -> Floats:
    """The bias starts afresh with new rolls, and its memory is the best on the training rows."""
    stream = paired.stream
    gaugemeter_mm = stream.cells.get(GAUGEMETER, np.zeros(len(stream)))
    readings = readings[np.isfinite(gaugemeter_mm[readings.sample])]
    errors_mm = readings.values[:, 0] - gaugemeter_mm[readings.sample]
    same_rolls = np.diff(stream.cells[CAMPAIGN][readings.sample], prepend=-1) == 0
    known = known_by(np.arange(len(stream)), readings.sample, readings.arrived)
    in_training = (readings.arrived < paired.log.cut) & (known[readings.sample] > 0)

    def biases_mm(keep: float) -> Floats:
        return exponential_means(errors_mm[:, None], np.zeros(1), keep * same_rolls)[known, 0]

    def training_error(keep: float) -> float:
        misses_mm = (errors_mm - biases_mm(keep)[readings.sample])[in_training]
        return float(misses_mm @ misses_mm)

    return gaugemeter_mm + biases_mm(min(_KEEPS, key=training_error))
