"""The parts of a finishing mill's application, as its configuration gives them.

centre line ──> HeadShape ──┐                ┌──> Steering ─────────────────────────────┐
the bar's variables ────────┼──> the checks ─┤                                          ├──> Presets
presets used, and outcomes ─┘    and Alarm   └──> GoodCoils ──> a sensor for each stand ┘
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from sublance.base.store import fork
from sublance.engine.application import Application
from sublance.engine.formulas.terms import weighted_sum
from sublance.engine.intake.clocks import CountedClock
from sublance.engine.intake.curves import CAMBER, HEAD_DEVIATION, CurveColumns, HeadMean, HeadShape
from sublance.engine.intake.formulas import Formulas
from sublance.engine.intake.good_coils import GoodCoils, OutcomeColumns, good_preset
from sublance.engine.layout import Join, Layout
from sublance.engine.levelling.steering import Steering
from sublance.engine.outputs.applicability import ApplicabilityDomain
from sublance.engine.outputs.presets import Actuator, Presets, PresetStand
from sublance.engine.pipeline import Stage
from sublance.plants.config import Column, PlantConfig
from sublance.plants.levelling.config import steps_allowed

PLANT = "levelling"
CENTRE_LINES = "centre lines"
_MEASURES = {CAMBER: "camber", HEAD_DEVIATION: "head_deviation"}
"""Each measure of the head, and its role where the mill logs it ready-made."""

S = TypeVar("S", bound=Stage)


class Limits(NamedTuple):
    """Within which a coil ran well."""

    wedge_um: float
    off_centre_mm: float


def measures_of(config: PlantConfig) -> list[str]:
    return list(_MEASURES if config.name("centre_line") else _logged_measures(config))


def before_threading(config: PlantConfig) -> list[str]:
    """The variables from which a preset may be made."""
    return [*measures_of(config), *config.names("roughing"), *config.names("setup")]


def outcome_columns(config: PlantConfig) -> OutcomeColumns:
    wedge, off_centre = config.one("wedge"), config.one("off_centre")
    return OutcomeColumns(wedge.name, wedge.factor, off_centre.name, off_centre.factor)


def good_coils(config: PlantConfig, stands: Sequence[str], limits: Limits) -> GoodCoils:
    presets = {stand: config.columns["preset"][stand].name for stand in stands}
    return GoodCoils(outcome_columns(config), *limits, presets)


def layout_of(config: PlantConfig, stands: Sequence[str]) -> Layout:
    """The mill's raw columns, none of which is needed as yet.

    A result is the presets that were used, the first stand's first, and the coil's outcomes.
    """
    logged = _logged_measures(config)
    numbers = [logged[name].name if name in logged else name for name in before_threading(config)]
    numbers += config.names("roll_change")
    presets = [config.columns["preset"][stand].name for stand in stands]
    lab = [*presets, config.one("wedge").name, config.one("off_centre").name]
    time, coil = config.name("time"), config.name("coil")
    joins = []
    if config.name("centre_line"):
        offset = config.one("centre_line")
        line = CurveColumns(offset.name, offset.factor, config.name("position"))
        shape = HeadShape(line, config.settings["head"])
        columns = {name: name for name in line.names}
        joins.append(Join(CENTRE_LINES, str(coil), by_key=True, columns=columns, summary=shape))
        numbers += [name for name in shape.names if name not in numbers]
    return Layout(
        numbers=numbers,
        optional=[*numbers, *lab],
        joins=joins,
        lab=lab,
        lab_curves=exit_curves(config, config.name("exit_position") or config.name("position")),
        target_count=len(presets),
        time=time,
        key=coil,
        evident_key=None if time else coil,
    )


def exit_curves(config: PlantConfig, position: str | None) -> list[Join]:
    """The wedge and the off-centre, for whenever they come as curves."""
    joins, coil = list[Join](), config.name("coil")
    if coil is None:
        return joins
    for column in (config.one("wedge"), config.one("off_centre")):
        curve = CurveColumns(column.name, column.factor, position)
        columns = {name: name for name in curve.names}
        mean = HeadMean(curve, config.settings["head"])
        joins.append(Join(column.name, coil, by_key=True, columns=columns, summary=mean))
    return joins


def measuring_stages(config: PlantConfig) -> list[Stage]:
    """What brings ready-made measures of the head to mm, and under the sensors' names."""
    logged = _logged_measures(config)
    weights = {
        measure: weighted_sum({column.name: column.factor}) for measure, column in logged.items()
    }
    return [Formulas(weights)] if weights else []


def intake_for(
    config: PlantConfig,
    layout: Layout,
    selection: GoodCoils,
    sensors: Sequence[Application],
    also_needed: Sequence[str] = (),
) -> Application:
    """The mill's application with no row and no estimator yet, made ready for these sensors.

    They are one for each stand, fitted on the prepared table, and have settled its pace and codes.
    """
    needed, codes = set(also_needed), dict(layout.missing)
    for sensor, (stand, used) in zip(sensors, selection.presets.items(), strict=True):
        needed.update(sensor.inputs)
        for name, found in sensor.layout.missing.items():
            codes[used if name == good_preset(stand) else name] = found
    # A measure stands for the mill's own column, or else is made of the centre line.
    logged = {column.name for name, column in _logged_measures(config).items() if name in needed}
    needed = (needed - set(_MEASURES)) | logged
    first = sensors[0]
    layout = replace(
        layout,
        optional=[name for name in layout.optional if name not in needed],
        missing=codes,
        step=first.layout.step,
        reach=first.layout.reach,
    )
    clock = [] if layout.time else [CountedClock()]
    return Application.of(layout, [*measuring_stages(config), *clock, selection])


def put_before_selection(application: Application, stages: Sequence[Stage]) -> None:
    """Add stages that stand where the application does, which has no earlier snapshot."""
    for pipeline in (application.pipeline, *application.snapshots):
        pipeline.stages = [*pipeline.stages[:-1], *fork(list(stages)), pipeline.stages[-1]]


def set_presets(
    application: Application, config: PlantConfig, domains: dict[str, ApplicabilityDomain]
) -> None:
    """Give each estimator's stand its domain, and the limits that the configuration has now."""
    estimators = application.pipeline.estimators
    # A mill of format 1 kept no outcomes to steer by, and goes on imitating.
    steering = stage_of(application, Steering) if config.settings["method"] == "steer" else None
    steering_inputs = steering.rule.inputs if steering else []
    stands = [
        PresetStand(
            name,
            config.columns["preset"][name].factor,
            [*dict.fromkeys([*estimator.inputs, *steering_inputs])],
            domain,
        )
        for (name, domain), estimator in zip(domains.items(), estimators, strict=True)
    ]
    step_mm, side = config.settings["step_mm"], config.settings["positive_opens"]
    actuator = Actuator(step_mm, *steps_allowed(config), side)
    application.outputs = [Presets(stands, actuator, steers=steering is not None)]


def presets_of(application: Application) -> Presets:
    return next(output for output in application.outputs if isinstance(output, Presets))


def selection_of(application: Application) -> GoodCoils:
    return next(stage for stage in application.pipeline.stages if isinstance(stage, GoodCoils))


def stage_of(application: Application, kind: type[S]) -> S | None:
    return next((stage for stage in application.pipeline.stages if isinstance(stage, kind)), None)


def _logged_measures(config: PlantConfig) -> dict[str, Column]:
    """The mill's own columns of the measures. They are not used beside a centre line."""
    if config.name("centre_line"):
        return {}
    return {name: config.one(role) for name, role in _MEASURES.items() if config.name(role)}
