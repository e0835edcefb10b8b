"""What an application estimates, as the control room shows it: with its unit and its limits."""

import math
from typing import NamedTuple

from sublance.engine.application import Application
from sublance.engine.held_results import sensors_in
from sublance.engine.outputs.casts import CastOutlook
from sublance.engine.outputs.contents import FinalContents
from sublance.engine.outputs.presets import Presets, output_name
from sublance.live.blocks import finite


class Quantity(NamedTuple):
    name: str
    unit: str | None
    limits: tuple[float | None, float | None] = (None, None)
    lab_column: str | None = None
    """Unless it is a result's own `value`."""
    factor: float = 1.0
    """Turns the lab's unit, which is also that of an answer's own estimate, into `unit`."""
    outputs: tuple[str, ...] = ()
    """The names of its estimate, low, high and status, unless they are the answer's own."""
    aim: tuple[str, float] | None = None
    """The tag that says what it should be, and the factor that turns that into `unit`."""


def quantities_of(application: Application) -> list[Quantity]:
    """One for each stand of a mill or element of a shop. Any other application has just one."""
    layout = application.layout
    unit = layout.units.get(application.target) or layout.units.get(next(iter(layout.lab), ""))
    own = Quantity(application.target, unit, _stated_bounds(application))
    for output in application.outputs:
        if isinstance(output, Presets):
            return _presets(application, output)
        if isinstance(output, FinalContents):
            return _contents(application, output)
        if isinstance(output, CastOutlook):
            low, high = (limit / output.factor for limit in output.window)
            return [own._replace(unit="%" if output.factor == 1 else unit, limits=(low, high))]
    if application.plant == "alumina":
        from sublance.plants.alumina.folder import config_of

        return [own._replace(limits=tuple(config_of(application).settings["window"]))]
    if application.plant == "thickness":
        from sublance.plants.thickness.folder import fitted_config

        for aim in fitted_config(application).columns["aim"].values():
            return [own._replace(aim=(aim.name, aim.factor))]
    return [own]


def _stated_bounds(application: Application) -> tuple[float | None, float | None]:
    sensors = sensors_in(application.pipeline)
    if not sensors or (bounds := sensors[0].gate.bounds).assumed:
        return None, None
    return finite(float(bounds.low)), finite(float(bounds.high))


def _presets(application: Application, presets: Presets) -> list[Quantity]:
    actuator, found = presets.actuator, []
    for place, stand in enumerate(presets.stands):
        step = actuator.step_mm / stand.to_mm
        low, high = (round(n * step, 9) for n in (actuator.lowest_step, actuator.highest_step))
        parts = [output_name(stand.name, part) for part in ("preset", "low", "high", "status")]
        quantity = Quantity(stand.name, _length_unit(stand.to_mm), (finite(low), finite(high)))
        if place:
            column = application.layout.lab[place]
            quantity = quantity._replace(lab_column=column, outputs=tuple(parts))
        found.append(quantity)
    return found


def _length_unit(millimetres: float) -> str | None:
    units = {"µm": 0.001, "mm": 1.0, "cm": 10.0, "m": 1000.0}
    return next(
        (unit for unit, size in units.items() if math.isclose(abs(millimetres), size)), None
    )


def _contents(application: Application, contents: FinalContents) -> list[Quantity]:
    found = []
    for place, (element, factor) in enumerate(contents.factors.items()):
        parts = [f"{element}_{part}" for part in ("estimate", "low", "high", "status")]
        quantity = Quantity(element, "%", factor=factor)
        if place:
            column = application.layout.lab[place]
            quantity = quantity._replace(lab_column=column, outputs=tuple(parts))
        found.append(quantity)
    return found
