"""Which lab results are held just now. One that was may since have proved to be a real change."""

import numpy as np

from sublance.base.arrays import Ints
from sublance.base.store import fork
from sublance.engine.application import Application
from sublance.engine.parts.part import Part
from sublance.engine.pipeline import Pipeline
from sublance.engine.sensor.machine import Sensor
from sublance.engine.sensor.pending import without_replaced
from sublance.engine.sensor.screening import Screening
from sublance.engine.sensor_estimator import SensorEstimator


def sensors_in(pipeline: Pipeline) -> list[Sensor]:
    """Its ordinary sensors. No other estimator goes back on its verdict on a result."""
    estimators = [e.estimator if isinstance(e, Part) else e for e in pipeline.estimators]
    return [each.sensor for each in estimators if isinstance(each, SensorEstimator)]


def held_and_learned(application: Application) -> tuple[Ints, Ints]:
    """The samples, of those that its sensors still remember, whose results are each of these.

    Results that no estimate has used yet are judged on a copy. If any sensor holds its part of an
    analysis, the whole counts as held.
    """
    held = learned = np.empty(0, np.int64)
    for sensor in sensors_in(application.informed()):
        log = sensor.log.with_own_results()
        pending = without_replaced(sensor.pending, sensor.count)
        Screening(fork(sensor.gate), log, sensor.features, {}).judge(pending)
        has_result = np.isfinite(log.result[:, 0]) & log.running
        held = np.union1d(held, log.number[has_result & ~log.learned])
        learned = np.union1d(learned, log.number[log.learned])
    return held, np.setdiff1d(learned, held)
