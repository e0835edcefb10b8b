"""A stand's log as its intake leaves it, with each piece paired with its reading."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.engine.application import Application
from sublance.engine.formulas.terms import weighted_sum
from sublance.engine.intake.clocks import CountedClock
from sublance.engine.intake.formulas import Formulas
from sublance.engine.intake.gauge_pairing import ROLL_MARK, THICKNESS, GaugePairing, StandSetup
from sublance.engine.pipeline import Stage, Stream
from sublance.engine.rows import Block
from sublance.engine.sensor.timing import Timing
from sublance.engine.stand.pieces import known_by
from sublance.io.order import take
from sublance.io.source import cell_series
from sublance.plants.config import PlantConfig
from sublance.plants.thickness.config import GAUGEMETER, has_gaugemeter, made_inputs, model_inputs
from sublance.plants.thickness.intake import setup_of
from sublance.plants.thickness.log import StandLog
from sublance.training.columns import Roles, choose_roles
from sublance.training.split import require_results

_FEWEST_ROWS_A_COIL = 5
"""With no more than this, a coil has too little history to keep apart from the others'."""
_SLOWER_STRIP = 3
"""Strip may come to move this many times as slowly as it ever did in the training rows."""


@dataclass
class Paired:
    log: StandLog
    config: PlantConfig
    """With its gauge distance and its modulus."""
    setup: StandSetup
    intake: Application
    """It has run through the whole log, and has no estimator."""
    stream: Stream

    @classmethod
    def of(cls, log: StandLog, config: PlantConfig, last_stage: Stage | None = None) -> Self:
        coils = np.count_nonzero(log.strip.new_coil[: log.cut])
        by_coil = bool(0 < _FEWEST_ROWS_A_COIL * coils < log.cut)
        setup = setup_of(config, log.layout.step, _rows_to_remember(log, config), by_coil)
        stages = [*_stages(setup, config), *filter(None, [last_stage])]
        intake, block = Application.of(log.layout, stages), Block(log.rows)
        stream = intake.prepared(block)
        intake.run(block)
        return cls(log, config, setup, intake, stream)

    def between(self, start: int, stop: int) -> Stream:
        """These rows, with the readings that come in them."""
        stream, rows, results = self.stream, slice(start, stop), self.stream.results
        return replace(
            stream,
            first=start,
            time=stream.time[rows],
            key=stream.key[rows],
            group=stream.group[rows],
            running=stream.running[rows],
            cells={name: column[rows] for name, column in stream.cells.items()},
            results=results[(start <= results.arrived) & (results.arrived < stop)],
        )

    @cached_property
    def lag(self) -> int:
        """How many pieces are usually estimated before the first of them has been read."""
        results = self.between(0, self.log.cut).results
        known = known_by(results.sample, results.sample, results.arrived)
        return int(np.median(np.arange(1, len(results) + 1) - known))

    @cached_property
    def roles(self) -> Roles:
        """Leaves out the inputs that the training rows show to be of no use."""
        log, config, training = self.log, self.config, self.between(0, self.log.cut)
        require_results(training.results.values[:, 0], log.ordered.table.name, THICKNESS)
        thickness_mm = np.full(log.cut, np.nan)
        thickness_mm[training.results.sample] = training.results.values[:, 0]

        rows, offered = (
            np.flatnonzero(training.running),
            [*model_inputs(config), *made_inputs(config)],
        )
        cells = {name: training.cells[name][rows] for name in offered if name != ROLL_MARK}
        frame = pl.DataFrame([cell_series(name, column) for name, column in cells.items()])
        roles = choose_roles(
            replace(take(log.ordered.table, rows), frame=frame),
            thickness_mm[rows],
            filled={name: np.isfinite(column) for name, column in cells.items()},
            along=np.arange(len(rows)),
            groups=1,
            lab=(),
            insisted=list(cells),
        )
        if not set(roles.inputs) - {GAUGEMETER}:
            raise SublanceError(
                _("No input moves in the training rows, so there is nothing to learn.")
            )
        if GAUGEMETER in roles.left_out:
            raise SublanceError(
                _(
                    "The gaugemeter cannot be used ({reason}): check that {column} comes from a "
                    "gauge.",
                    reason=roles.left_out[GAUGEMETER],
                    column=config.name("gauge"),
                )
            )
        # The mark is not there to be learned from, but to show a change, so it stays if constant.
        if ROLL_MARK in offered:
            roles.inputs.append(ROLL_MARK)
        return roles


def _rows_to_remember(log: StandLog, config: PlantConfig) -> int:
    """The sensor must remember a row for as long as its piece takes to reach the gauge."""
    pairs = log.strip.track[: log.cut].pair(config.settings["gauge_distance_m"])
    longest_wait = int(np.max(pairs.read - pairs.rolled, initial=0))
    return max(_SLOWER_STRIP * longest_wait, Timing.memory)


def _stages(setup: StandSetup, config: PlantConfig) -> list[Stage]:
    stages: list[Stage] = [GaugePairing(setup)]
    if has_gaugemeter(config):
        gap, force = config.one("gap"), config.one("force")
        stretch = force.factor / config.settings["modulus_mn_mm"]
        gaugemeter = weighted_sum({gap.name: gap.factor, force.name: stretch})
        stages.append(Formulas({GAUGEMETER: gaugemeter}))
    if not config.name("time"):
        stages.append(CountedClock())
    return stages
