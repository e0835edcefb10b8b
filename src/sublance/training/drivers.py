"""What moves a sensor's estimate, in plant units."""

from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats
from sublance.engine.sensor.machine import Sensor
from sublance.numerics.linear import one_blas_thread
from sublance.training.spec import Spec

_ROWS_TRIED = 100
_MOST_INPUTS = 20


class Driver(NamedTuple):
    tag: int
    name: str
    change: float | None
    """A usual change of the tag: one standard deviation. None for a value of a text column."""
    effect: float
    """The mean change of the estimate that it brings."""
    size: float
    """The same, whatever its sign from row to row."""


def find_drivers(sensor: Sensor, spec: Spec, ranked: list[int]) -> list[Driver]:
    """Raise each tag for good, on the latest rows, and see the estimate move. Strongest first.

    An input is judged by the members that use readings alone, where there are any. The others
    get part of its effect by way of the lab's last results, so they would understate it.

    Args:
        sensor: The fitted sensor, which does not change.
        spec: Names its inputs and its lab columns.
        ranked: The inputs, most telling first. Only the first few are tried.
    """
    features, blend, inputs = sensor.features, sensor.blend, len(spec.input_tags)
    latest = sensor.log[-sensor.memory :]
    X = latest.features[latest.running]
    some = slice(None, None, max(len(X) // _ROWS_TRIED, 1))
    if not len(X):
        return []
    by_readings = blend.weights.without_lab()
    # The inputs at the last sample are in the past, so a change now does not reach them.
    movable = np.array(features.kinds) != "at-sample"
    levels = [level for name in spec.inputs for level in spec.categories.get(name, [None])]
    names = [*spec.input_tags, *spec.results]
    spreads = np.append(features.input_scaling.spread, features.lab_scaling.spread)

    def votes(changed: Floats) -> Floats:
        changed[:, features.columns("rank")] = features.ranks.of_rows(changed)
        if features.reservoir_states:  # the reservoir's states must follow the changed inputs
            states = features.reservoir_states.reservoir.run(features.current_inputs(changed))
            changed[:, features.columns("reservoir")] = states
        return blend.predict(changed[some])

    def moved(higher: Floats, lower: Floats, weights: Floats) -> tuple[float, float]:
        change = (votes(higher) - votes(lower)) @ weights * spreads[inputs]
        return float(change.mean()), float(np.abs(change).mean())

    drivers = []
    with one_blas_thread():
        for tag in [*ranked[:_MOST_INPUTS], *range(inputs, len(names))]:
            if tag < inputs and levels[tag] is not None:
                chosen = X.copy()
                for other in np.flatnonzero(np.array(names[:inputs]) == names[tag]):
                    value = ((other == tag) - features.input_scaling.centre[other]) / spreads[other]
                    chosen[:, movable & (features.owners == other)] = value
                name = f"{names[tag]} = {levels[tag]}"
                drivers.append(Driver(tag, name, None, *moved(chosen, X.copy(), by_readings)))
                continue
            half = 0.5 * (movable & (features.owners == tag))
            weights = by_readings if tag < inputs else blend.weights.weights_
            name = names[tag] if tag < inputs else f"recent {names[tag]} results"
            drivers.append(Driver(tag, name, spreads[tag], *moved(X + half, X - half, weights)))
    return sorted((driver for driver in drivers if driver.size > 0), key=lambda d: -d.size)
