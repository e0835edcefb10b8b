"""Puts the gauge pairing in front of a stand's sensor of format 1.

That sensor read the prepared table, and only the folder's configuration tells how the table was
made. So this cannot be a step of `base.migrations`, which sees one file at a time.
"""

from dataclasses import replace

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.store import fork
from sublance.engine.application import Application
from sublance.engine.history.record import History
from sublance.engine.intake.clocks import CountedClock
from sublance.engine.intake.formulas import Formulas
from sublance.engine.intake.gauge_pairing import (
    ROLL_MARK,
    THICKNESS,
    TIME_IN_COIL,
    GaugePairing,
    StandState,
)
from sublance.engine.layout import Layout
from sublance.engine.pipeline import Pipeline, Stage
from sublance.engine.rows import Rows
from sublance.engine.sensor_estimator import SensorEstimator
from sublance.plants.config import PlantConfig
from sublance.plants.thickness.config import GAUGEMETER, SCHEMA, made_inputs
from sublance.plants.thickness.intake import layout_of, setup_of

_SUMMED_MARK = "roll changes"
"""Format 1 read the roll mark as this sum, whose other term was too small to show as a change."""
_SLOWER_STRIP = 10
"""Format 1 kept only the usual time to the gauge. Strip may take this many times as long."""
_YEAR_1980 = 315_532_800.0
"""Format 1 took a count of seconds for a date, which then fell before this."""


def on_the_raw_log(old: Application, config: PlantConfig, name: str) -> Application:
    """`old` with all that it has learned, taking the stand's own log. `name` is for messages."""
    layout = replace(
        layout_of(config, old.layout.missing),
        time_in_seconds=bool(old.layout.time) and old.history.newest < _YEAR_1980,
        step=old.layout.step,
    )
    estimator = old.pipeline.estimators[0]
    offered = {*layout.numbers, *made_inputs(config)}
    if (
        not isinstance(estimator, SensorEstimator)
        or estimator.target != THICKNESS
        or not offered.issuperset([*old.inputs, *estimator.columns.constants])
    ):
        raise SublanceError(
            _("{path} was not fitted with the configuration beside it: fit again.", path=name)
        )

    sensor, inputs = estimator.sensor, estimator.columns.inputs
    usual_wait = old.layout.lateness / old.layout.step
    sensor.timing.memory = max(sensor.memory, round(_SLOWER_STRIP * usual_wait))
    setup = setup_of(config, layout.step, sensor.memory, groups_by_coil=bool(old.layout.group))
    stages: list[Stage] = [GaugePairing(setup, _last_state(estimator))]
    for stage in old.pipeline.stages:
        if isinstance(stage, Formulas) and GAUGEMETER in stage.formulas:
            stages.append(Formulas({GAUGEMETER: stage.formulas[GAUGEMETER]}))
        elif isinstance(stage, CountedClock):
            stages.append(stage)

    inputs = [ROLL_MARK if column == _SUMMED_MARK else column for column in inputs]
    renamed = SensorEstimator(replace(estimator.columns, inputs=inputs), sensor)
    pipeline = Pipeline(stages, [renamed], old.pipeline.position)
    history, snapshots = _raw_history(old.history, layout), [fork(pipeline, caches=False)]
    return Application(
        layout, history, pipeline, snapshots, options=config.document, plant=SCHEMA.plant
    )


def _last_state(estimator: SensorEstimator) -> StandState:
    """The stand as the sensor's last row shows it. The strip behind it starts a new run."""
    log, columns = estimator.sensor.log, estimator.columns
    tags = dict(zip([*columns.inputs, *columns.constants], log.values[-1].tolist(), strict=True))
    return StandState(
        coil=log.group.item(-1),
        coil_began=log.time.item(-1) - tags.get(TIME_IN_COIL, 0.0),
        roll_mark=tags.get(_SUMMED_MARK, 0.0),
        rolling=log.running.item(-1),
    )


def _raw_history(old: History, layout: Layout) -> History:
    """The same rows, so that they are known when they come again. What was not kept is blank."""
    blank = Rows.blank(len(old.rows), layout.numbers, layout.texts)
    cells = blank.cells | {n: old.rows.cells[n] for n in layout.numbers if n in old.rows.cells}
    history = History.empty(layout)
    history.first = old.first
    history.append(replace(blank, id=old.rows.id, time=old.rows.time, cells=cells))
    return history
