"""The report's chart and table of what moves the target. They give what `what-if` does."""

from typing import NamedTuple

import numpy as np

from sublance.base.errors import listing
from sublance.engine.sensor.drivers import Driver
from sublance.report import charts, summary
from sublance.report.summary import number, signed
from sublance.training.job import Job


class _Effect(NamedTuple):
    name: str
    change: float
    margin: float
    """NaN where none is known."""
    cannot_tell: str = ""
    tag: int | None = None
    """The input whose rise it is. A text's value has none."""


def driver_chart(drivers: list[Driver], job: Job, title: str) -> charts.Figure:
    effects = [effect for effect in _effects(drivers, job) if not effect.cannot_tell]
    names, changes, margins = ([effect[part] for effect in effects] for part in range(3))
    colours = [_colour(effect) for effect in effects]
    figure = charts.bars(names, changes, colours, f"Change of {title}")  # type: ignore[arg-type]
    figure["data"][0]["error_x"] = {
        "array": charts.values(margins),
        "color": "#333",
        "thickness": 1,
    }
    return figure


def driver_table(drivers: list[Driver], job: Job) -> list[list[str]]:
    spec, spreads, effects = (
        job.spec,
        job.survey.features.input_scaling.spread,
        _effects(drivers, job),
    )
    rows = [
        [
            "",
            "A usual rise",
            f"moves {spec.target} by",
            "90 % interval",
            "For each unit",
            "Dead time",
        ]
    ]
    for name, change, margin, cannot_tell, tag in effects:
        interval = f"{signed(change - margin)} to {signed(change + margin)}" if margin > 0 else "-"
        rise, each, dead_time = "-", "-", ""
        if tag is not None:
            unit = spec.units.get(spec.source_of(spec.input_tags[tag]), "")
            rise, each = f"{number(spreads[tag], 3)} {unit}", signed(change / spreads[tag])
            dead_time = summary.dead_time(job, tag) if spec.ordered and not spec.has_events else ""
        figures = (
            ["cannot tell", cannot_tell, "-"] if cannot_tell else [signed(change), interval, each]
        )
        rows.append([name, rise, *figures, dead_time])
    return rows if effects else []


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
        cannot_tell = "its sign changes between periods" if len(response.opposed_gains) else ""
        if response.moved_with:
            cannot_tell = f"it moved only with {listing(response.moved_with)}"
        change, margin = response.change.item(-1), response.margin.item(-1)
        effects.append(_Effect(driver.name, change, margin, cannot_tell, driver.tags.item(0)))
    return sorted(effects, key=lambda effect: (bool(effect.cannot_tell), -abs(effect.change)))


def _colour(effect: _Effect) -> str:
    if abs(effect.change) <= np.nan_to_num(effect.margin):
        return charts.GREY
    return charts.BLUE if effect.change > 0 else charts.ORANGE
