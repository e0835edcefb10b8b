"""The stages that watch a mill's instruments, made from what its history shows to be usual."""

from typing import NamedTuple

import numpy as np

from sublance.engine.intake.good_coils import GoodCoils
from sublance.engine.levelling.alarm import Alarm
from sublance.engine.levelling.bar_checks import HELD_FROM, BarChecks
from sublance.engine.levelling.cameras import Camera
from sublance.engine.levelling.gauges import Gauges
from sublance.engine.levelling.repeats import Repeats
from sublance.engine.levelling.results import result_columns, side_by_side
from sublance.engine.levelling.roll_changes import RollChanges
from sublance.engine.pipeline import Stage, Stream
from sublance.plants.config import PlantConfig
from sublance.plants.levelling import parts


class Checks(NamedTuple):
    """In the order in which they run."""

    roll_changes: RollChanges
    gauges: Gauges
    bars: BarChecks

    @classmethod
    def of(cls, config: PlantConfig, history: Stream) -> "Checks":
        used, outcomes = config.names("preset"), parts.outcome_columns(config)
        variables = [*config.names("roughing"), *config.names("setup")]
        camera = Camera.of(parts.measures_of(config), config.settings["head"], history.cells)
        repeats = Repeats.of(side_by_side(history.cells, variables), HELD_FROM)
        return cls(
            RollChanges.of(config.name("roll_change"), history),
            Gauges.of(outcomes, used, side_by_side(result_columns(history), outcomes.names)),
            BarChecks(camera, variables, repeats, used),
        )


def without_history(config: PlantConfig, selection: GoodCoils) -> list[Stage]:
    """The checks and the alarm of a mill of format 1. Nothing shows which variables are held."""
    used = [*selection.presets.values()]
    camera = Camera.unseen(parts.measures_of(config), config.settings["head"])
    return [
        Gauges.of(selection.outcomes, used, None),
        BarChecks(camera, [], Repeats.with_chances(np.empty(0), HELD_FROM), used),
        Alarm.of_limits(selection),
    ]
