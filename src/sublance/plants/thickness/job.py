"""The job that the regions and their rivals are trained on."""

import numpy as np

from sublance.engine.events import Span
from sublance.engine.intake.gauge_pairing import ROLL_MARK, THICKNESS
from sublance.engine.sensor.timing import Timing, steps
from sublance.plants.thickness.config import GAUGEMETER
from sublance.plants.thickness.paired import Paired
from sublance.training.clocks import pace_of
from sublance.training.job import Events, Job
from sublance.training.options import FitOptions
from sublance.training.spec import Spec
from sublance.training.survey import Survey, survey

_MARGINS_TO_CLIP, _MARGINS_TO_WILD = 10.0, 52.0
_LARGEST_MARK = 1e12


def make_job(paired: Paired) -> Job:
    log, config, stream, roles = paired.log, paired.config, paired.stream, paired.roles
    cut, memory = log.cut, paired.setup.longest_wait
    step, longest_step = pace_of(steps(stream.time[:cut], stream.group[:cut]))
    timing = Timing(Span(), longest_step, memory, step)
    spec = Spec(
        target=THICKNESS, ahead=Span(), step=step, inputs=roles.inputs, constants=roles.constants
    )
    readings, results = spec.sensor_columns().readings(stream), stream.results
    found = survey(readings[:cut], results[results.sample < cut], timing, spec)
    # The usual floor is half the target's spread, which here is the gap between whole products.
    found.gate.floor = config.settings["spike_um"] / 1000
    _allow_for_new_products(found, spec.inputs)

    table = log.ordered.table
    return Job(
        options=FitOptions(THICKNESS, test=config.settings["test"], history=False),
        source=table.name,
        spec=spec,
        timing=timing,
        stream=Events(readings, results, log.labels, log.rows.key, table.source, table.rows - 1),
        intake=paired.intake,
        correctable_from=len(readings),  # A gauge never corrects a reading.
        cut=cut,
        survey=found,
        left_out=roles.left_out,
        notes=log.notes,
        late={},
        named_lab=[],
    )


def _allow_for_new_products(found: Survey, inputs: list[str]) -> None:
    """A new product may lie well outside the old ones, and clipping would hide how it moves."""
    extent = found.watch.ranges.trained
    # Any input may leap with the product, and the model has its own offset for new rolls.
    found.watch.leap[:], found.gate.levels.adapts = np.inf, False
    extent.clip_at[:], extent.wild_at[:] = _MARGINS_TO_CLIP, _MARGINS_TO_WILD
    if GAUGEMETER in inputs:  # It may be off by as much as the strip is thick.
        place = inputs.index(GAUGEMETER)
        extent.clip_at[place] += 2 * found.gate.habits.high / extent.margin[place]
        extent.wild_at[place] = 8 * extent.clip_at[place]
    if ROLL_MARK in inputs:  # No value of it is out of range, and it may stand for ever.
        place = inputs.index(ROLL_MARK)
        extent.low[place], extent.high[place] = -_LARGEST_MARK, _LARGEST_MARK
        found.checks.frozen_after[place], found.watch.never_zero[place] = np.inf, False
