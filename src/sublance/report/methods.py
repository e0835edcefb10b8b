"""Each method's own picture."""

import numpy as np

from sublance.report import charts
from sublance.report.charts import Figure
from sublance.sensor.machine import Sensor
from sublance.training.job import Job


def method_charts(sensor: Sensor, job: Job) -> dict[str, Figure]:
    blend = sensor.blend
    shares = np.bincount(blend.voters, blend.weights.weights_)
    order = [index for index in np.argsort(-shares) if shares[index] >= 0.005]
    names = [blend.members[index].name for index in order]
    weights = charts.bars(
        names, (100 * shares[order]).tolist(), [charts.BLUE] * len(order), "Weight (%)"
    )
    return {"The members of the blend, after the last row": weights}
