"""Keeps the journal's word on each lab result true, when later results change the sensor's."""

import numpy as np

from sublance.base.arrays import Ints
from sublance.engine.held_results import held_and_learned, sensors_in
from sublance.engine.rows import NO_ID
from sublance.live.served import Served


def review_suspects(served: Served, after_correction: bool) -> None:
    """Results that agree free those that were held. A correction may also do the opposite."""
    sensors, history = sensors_in(served.application.pipeline), served.application.history
    if not sensors:
        return

    def readings_of(samples: Ints) -> list[int]:
        numbers = history.rows.id[samples[samples >= history.first] - history.first]
        return numbers[numbers != NO_ID].tolist()

    if not after_correction:
        oldest = min(int(sensor.log.number.min(initial=history.end)) for sensor in sensors)
        remembered = history.rows.id[max(oldest - history.first, 0) :]
        since = int(np.min(remembered, where=remembered != NO_ID, initial=served.count))
        if not served.records.has_suspects(since):
            return
    held, learned = map(readings_of, held_and_learned(served.application))
    served.records.set_suspects(held, learned)
