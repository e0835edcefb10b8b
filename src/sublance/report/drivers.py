"""The report's chart and table of what moves the target. They give what `what-if` does."""

from typing import NamedTuple

import numpy as np

from sublance.base.errors import listing
from sublance.base.languages import _
from sublance.engine.sensor.drivers import Driver
from sublance.report import charts, summary
from sublance.report.history import titled
from sublance.report.summary import number, signed, with_unit
from sublance.training.job import Job


class _Effect(NamedTuple):
    name: str
    change: float
    margin: float
    """NaN where none is known."""
    cannot_tell: str = ""
    tag: int | None = None
    """The input whose rise it is. A text's value has none."""


def driver_chart(drivers: list[Driver], job: Job) -> charts.Figure:
    effects = [effect for effect in _effects(drivers, job) if not effect.cannot_tell]
    figure = charts.bars(
        [effect.name for effect in effects],
        [effect.change for effect in effects],
        [_colour(effect) for effect in effects],
        titled(_("Change of {target}", target=job.spec.target), job.spec),
    )
    margins = charts.values([effect.margin for effect in effects])
    figure["data"][0]["error_x"] = {"array": margins, "color": "#333", "thickness": 1}
    return figure


def driver_table(drivers: list[Driver], job: Job) -> list[list[str]]:
    if not (effects := _effects(drivers, job)):
        return []
    spec, spreads = job.spec, job.survey.features.input_scaling.spread
    dead_times = summary.dead_times(job)
    moves = titled(_("moves {target} by", target=spec.target), spec)
    rows = [["", _("A usual rise"), moves, _("90 % interval"), _("For each unit"), _("Dead time")]]
    for name, change, margin, cannot_tell, tag in effects:
        rise, interval, each, dead_time = "-", "-", "-", ""
        if margin > 0:
            interval = _(
                "{low} to {high}", low=signed(change - margin), high=signed(change + margin)
            )
        if tag is not None:
            column = spec.input_tags[tag]
            rise = with_unit(number(spreads[tag], 3), spec.units.get(spec.source_of(column)))
            each, dead_time = signed(change / spreads[tag]), dead_times.get(column, "")
        if cannot_tell:
            rows.append([name, rise, _("cannot tell"), cannot_tell, "-", dead_time])
        else:
            rows.append([name, rise, signed(change), interval, each, dead_time])
    return rows


def _effects(drivers: list[Driver], job: Job) -> list[_Effect]:
    """The largest first."""
    effects = list[_Effect]()
    for driver in drivers:
        if (response := driver.response) is None:
            continue
        if levels := job.spec.categories.get(driver.columns[0]):
            names = [f"{driver.name} = {level}" for level in levels]
            effects += map(_Effect, names, response.change.tolist(), response.margin.tolist())
            continue
        cannot_tell = ""
        if partners := summary.moved_with(response, job.spec.target):
            cannot_tell = _("it moved only with {others}", others=listing(partners))
        elif len(response.opposed_gains):
            cannot_tell = _("its sign changes between periods")
        change, margin = response.change.item(-1), response.margin.item(-1)
        effects.append(_Effect(driver.name, change, margin, cannot_tell, driver.tags.item(0)))
    return sorted(effects, key=lambda effect: (bool(effect.cannot_tell), -abs(effect.change)))


def _colour(effect: _Effect) -> str:
    if abs(effect.change) <= np.nan_to_num(effect.margin):
        return charts.GREY
    return charts.BLUE if effect.change > 0 else charts.ORANGE
