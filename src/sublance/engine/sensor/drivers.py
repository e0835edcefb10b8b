"""A sensor's inputs as people think of them: tags that move together are one driver."""

from dataclasses import field

import numpy as np

from sublance.base.arrays import Floats, Ints, empty
from sublance.base.store import stored


@stored("response", fixed=True)
class Response:
    """What the plant's history shows of a lasting rise of one spread, all else being held."""

    rows: Ints
    """How many rows after the rise each figure holds."""
    change: Floats
    """Of the target, in its own unit. For a text, it is that of each value against the usual."""
    margin: Floats
    """Half of the 90 % interval."""
    moved_with: list[str] = field(default_factory=list)
    """The drivers without which this one never moved. The target's name stands for its results."""
    opposed_gains: Floats = field(default_factory=empty)
    """The lowest and highest of the periods' own changes, if they clearly differ in sign."""


@stored("driver", fixed=True)
class Driver:
    columns: list[str]
    """The plant's names for its tags."""
    tags: Ints
    """Their places among the model's inputs."""
    signs: Floats
    """-1 for a tag that falls as the first one rises."""
    response: Response | None = None

    @property
    def name(self) -> str:
        return " & ".join(self.columns)


def each_alone(input_tags: list[str]) -> list[Driver]:
    """A driver for each column, given the column behind each of the model's inputs."""
    places = {name: np.flatnonzero(np.array(input_tags) == name) for name in input_tags}
    return [Driver([name], tags, np.ones(len(tags))) for name, tags in places.items()]


def part_names(drivers: list[Driver]) -> list[str]:
    """The outputs that sum to an estimate."""
    return ["base", *(f"due to {driver.name}" for driver in drivers), "due to recent lab results"]
