"""Inputs that are weighted sums of columns."""

import numpy as np

from sublance.base.store import stored
from sublance.engine.pipeline import Stage, Stream
from sublance.engine.rows import numbers_in


@stored("sums", fixed=True)
class Sums(Stage):
    """A blank term makes its sum blank, unless its column is among the `zeros`."""

    weights: dict[str, dict[str, float]]
    """For each sum, the weight of each of its columns."""
    zeros: list[str]
    """Columns in which a blank means none, such as an alloy that was not added."""

    def run(self, stream: Stream) -> None:
        for name, terms in self.weights.items():
            total = np.zeros(len(stream))
            for column, weight in terms.items():
                values = numbers_in(stream.cells[column])
                total += weight * (np.nan_to_num(values) if column in self.zeros else values)
            stream.cells[name] = total

    def columns_behind(self, names: list[str]) -> list[str]:
        return [term for name in names for term in self.weights.get(name, [name])]
