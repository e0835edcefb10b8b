"""The job that every thickness model is trained on: the stand's intake, and what it hands on."""

from dataclasses import replace

import numpy as np
import polars as pl

from sublance.base.errors import SublanceError
from sublance.engine.application import Application
from sublance.engine.events import Span
from sublance.engine.formulas.terms import weighted_sum
from sublance.engine.intake.clocks import CountedClock
from sublance.engine.intake.formulas import Formulas
from sublance.engine.intake.gauge_pairing import ROLL_MARK, THICKNESS, GaugePairing
from sublance.engine.pipeline import Stage, Stream
from sublance.engine.rows import Block
from sublance.engine.sensor.timing import Timing, steps
from sublance.io.order import take
from sublance.io.source import cell_series
from sublance.plants.config import PlantConfig
from sublance.plants.thickness.config import GAUGEMETER, has_gaugemeter, made_inputs, model_inputs
from sublance.plants.thickness.intake import setup_of
from sublance.plants.thickness.log import StandLog
from sublance.training.clocks import pace_of
from sublance.training.columns import Roles, choose_roles
from sublance.training.job import Events, Job, require_results
from sublance.training.options import FitOptions
from sublance.training.spec import Spec
from sublance.training.survey import Survey, survey

_FEWEST_ROWS_A_COIL = 5
"""With no more than this, a coil has too little history to keep apart from the others'."""
_SLOWER_STRIP = 3
"""Strip may come to move this many times as slowly as it ever did in the training rows."""
_MARGINS_TO_CLIP, _MARGINS_TO_WILD = 10.0, 52.0
_LARGEST_MARK = 1e12


def make_job(log: StandLog, config: PlantConfig) -> Job:
    """`config` has its gauge distance and its modulus by now."""
    cut, block, memory = log.cut, Block(log.rows), _rows_to_remember(log, config)
    intake = Application.of(log.layout, _stages(log, config, memory))
    stream = intake.prepared(block)
    intake.run(block)

    roles = _choose_inputs(log, stream, config)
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
        intake=intake,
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


def _rows_to_remember(log: StandLog, config: PlantConfig) -> int:
    """The sensor must remember a row for as long as its piece takes to reach the gauge."""
    pairs = log.strip.track[: log.cut].pair(config.settings["gauge_distance_m"])
    longest_wait = int(np.max(pairs.read - pairs.rolled, initial=0))
    return max(_SLOWER_STRIP * longest_wait, Timing.memory)


def _stages(log: StandLog, config: PlantConfig, longest_wait: int) -> list[Stage]:
    coils = np.count_nonzero(log.strip.new_coil[: log.cut])
    by_coil = bool(0 < _FEWEST_ROWS_A_COIL * coils < log.cut)
    stages: list[Stage] = [GaugePairing(setup_of(config, log.layout.step, longest_wait, by_coil))]
    if has_gaugemeter(config):
        gap, force = config.one("gap"), config.one("force")
        stretch = force.factor / config.settings["modulus_mn_mm"]
        gaugemeter = weighted_sum({gap.name: gap.factor, force.name: stretch})
        stages.append(Formulas({GAUGEMETER: gaugemeter}))
    if not config.name("time"):
        stages.append(CountedClock())
    return stages


def _choose_inputs(log: StandLog, stream: Stream, config: PlantConfig) -> Roles:
    """Leave out the inputs that the training rows show to be of no use."""
    known = stream.results[stream.results.arrived < log.cut]
    require_results(known.values[:, 0], log.ordered.table.name, THICKNESS)
    thickness_mm = np.full(log.cut, np.nan)
    thickness_mm[known.sample] = known.values[:, 0]

    rows = np.flatnonzero(stream.running[: log.cut])
    names = [name for name in (*model_inputs(config), *made_inputs(config)) if name != ROLL_MARK]
    cells = {name: stream.cells[name][rows] for name in names}
    frame = pl.DataFrame([cell_series(name, column) for name, column in cells.items()])
    roles = choose_roles(
        replace(take(log.ordered.table, rows), frame=frame),
        thickness_mm[rows],
        filled={name: np.isfinite(column) for name, column in cells.items()},
        along=np.arange(len(rows)),
        groups=1,
        lab=(),
        insisted=names,
    )
    if not set(roles.inputs) - {GAUGEMETER}:
        raise SublanceError("No input moves in the training rows, so there is nothing to learn.")
    if GAUGEMETER in roles.left_out:
        raise SublanceError(
            f"The gaugemeter is {roles.left_out[GAUGEMETER]}: check that {config.name('gauge')} "
            "comes from a gauge."
        )
    # The mark is not there to be learned from, but to show a change, so it stays even if constant.
    if ROLL_MARK in made_inputs(config):
        roles.inputs.append(ROLL_MARK)
    return roles
