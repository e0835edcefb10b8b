"""Why an application's estimate is what it is, and what has moved it since the last sample."""

from typing import NamedTuple, cast

import numpy as np

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.store import fork
from sublance.engine.application import Application
from sublance.engine.outputs.casts import CastOutlook
from sublance.engine.outputs.contents import FinalContents
from sublance.engine.parts.part import Part
from sublance.engine.pipeline import Estimator, Pipeline
from sublance.engine.sensor.explanation import Paths
from sublance.engine.sensor_estimator import SensorEstimator


class Move(NamedTuple):
    driver: str
    change: float
    """Of the estimate."""
    then: float | None
    """The value of the driver's first tag, unless that is a text."""
    now: float | None


class SinceTheSample(NamedTuple):
    sample: int
    """The number of its row."""
    then: float
    """The estimate that had been issued for it."""
    moves: list[Move]
    """The largest first. What they leave of the whole change is due to lab results."""


def can_explain(application: Application) -> bool:
    """Whether its estimate is one ordinary sensor's, which no output limits or withholds.

    A furnace's is that of its next cast's sensor, and a shop's that of its first element's.
    """
    only_add = all(isinstance(each, CastOutlook | FinalContents) for each in application.outputs)
    return only_add and isinstance(_main_estimator(application.pipeline), SensorEstimator)


def main_sensor(application: Application) -> SensorEstimator:
    """The sensor that gives the application's estimate."""
    if not can_explain(application):
        raise SublanceError(why_not(application))
    return cast(SensorEstimator, _main_estimator(application.pipeline))


def why_not(application: Application) -> str:
    return _(
        "The {plant} application cannot say why, or what if, since its answer is not one ordinary "
        "sensor's. Its own report shows what it goes by.",
        plant=application.plant,
    )


def _main_estimator(pipeline: Pipeline) -> Estimator:
    estimator = pipeline.estimators[0]
    return estimator.estimator if isinstance(estimator, Part) else estimator


def with_explanations(application: Application, wanted: bool = True) -> Application:
    """A copy whose answers have, or no longer have, the outputs `base` and `due to NAME`."""
    main_sensor(application)
    copy = fork(application)
    for pipeline in (copy.pipeline, *copy.snapshots):
        if pipeline.estimators:
            cast(SensorEstimator, _main_estimator(pipeline)).explain(wanted)
    return copy


def since_the_sample(application: Application, group: int) -> SinceTheSample | None:
    """For the group's newest estimate, or the one ahead of it. None if it has had no result."""
    main_sensor(application)
    estimator = cast(SensorEstimator, _main_estimator(application.informed()))
    sensor = estimator.sensor
    if application.ahead:
        sensor = sensor.run_ahead(np.array([group]), sensor.count)[0]
    log, features = sensor.log, sensor.features
    rows = np.flatnonzero((log.group == group) & log.running)
    sampled = rows[:-1][log.learned[rows[:-1]]]
    if not len(sampled):
        return None

    then, now, drivers = sampled.item(-1), rows[-1:], estimator.driver_list
    paths = Paths(features, drivers)
    estimates = sensor.blend.predict(paths.variants(log, now, then)) @ sensor.blend.weights.weights_
    changes = features.target_spread * paths.shares(estimates[None])[0]
    scaling = features.input_scaling
    values = features.current_inputs(log.features[[then, *now]]) * scaling.spread + scaling.centre
    moves = []
    for driver, change in zip(drivers, changes.tolist(), strict=True):
        is_text = driver.columns[0] in estimator.columns.categories
        before, after = (None, None) if is_text else values[:, driver.tags[0]].tolist()
        moves.append(Move(driver.name, change, before, after))
    moves.sort(key=lambda move: -abs(move.change))
    return SinceTheSample(log.number.item(then), (log.estimate + log.level).item(then), moves)
