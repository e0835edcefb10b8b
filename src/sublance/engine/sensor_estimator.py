"""A sensor as an application's estimator: named columns in, and its own arrays behind them."""

from dataclasses import field, replace

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.names import fold, name_number
from sublance.base.store import stored
from sublance.engine.events import Estimates, Issued, LabResults, Readings, Span
from sublance.engine.pipeline import Estimator, Stream
from sublance.engine.rows import Column, numbers_in
from sublance.engine.sensor.drivers import Driver, each_alone, part_names
from sublance.engine.sensor.machine import Sensor

_NEW_WORD, _BLANK = -1, -2
_WORD_NUMBERS = 2**40
"""Few enough that a sum of such numbers is exact as a float."""


@stored("sensor-columns", fixed=True)
class SensorColumns:
    """Which columns of the stream a sensor reads, and how they become its tags."""

    inputs: list[str]
    results: list[str]
    """The columns of a lab result, the target first."""
    categories: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each text input, its values and their shares of the training rows."""
    constants: list[str] = field(default_factory=list)
    """Left out of the model, but watched in case they move."""

    @property
    def input_tags(self) -> list[str]:
        """The column behind each input of the model. A text column gives one for each value."""
        return [name for name in self.inputs for _ in self.categories.get(name, [name])]

    def readings(self, stream: Stream) -> Readings:
        """The tags are the inputs, then a number for each text's word, then the constants."""
        tags, words = [], []
        for name in self.inputs:
            if name not in self.categories:
                tags.append(numbers_in(stream.cells[name]))
                continue
            levels = _level_numbers(stream.cells[name], list(self.categories[name]))
            words.append(_word_numbers(name, stream.cells[name], levels))
            for level, share in enumerate(self.categories[name].values()):
                # A grade never seen is taken for the average of those that were.
                known = np.where(levels == _NEW_WORD, share, levels == level)
                tags.append(np.where(levels == _BLANK, np.nan, known))
        columns = [*tags, *words, *(numbers_in(stream.cells[name]) for name in self.constants)]
        values = np.array(columns, np.float64).reshape(len(columns), len(stream)).T
        return Readings(values, stream.time, stream.group, stream.running)

    def lab_results(self, stream: Stream) -> LabResults:
        if stream.lab == self.results:
            return stream.results
        columns = [stream.lab.index(name) for name in self.results]
        return replace(stream.results, values=stream.results.values[:, columns])


@stored("sensor-estimator")
class SensorEstimator(Estimator):
    columns: SensorColumns
    sensor: Sensor
    drivers: list[Driver] = field(default_factory=list)
    """As the fit found them."""
    _explains: bool | None = None

    @property
    def driver_list(self) -> list[Driver]:
        """With none from the fit, each input is one."""
        return self.drivers or each_alone(self.columns.input_tags)

    def explain(self, wanted: bool) -> None:
        """Whether its estimates are to come with their parts. A saved one gives none."""
        self._explains = wanted

    @property
    def output_names(self) -> list[str]:
        return part_names(self.driver_list) if self._explains else []

    @property
    def _explained_by(self) -> list[Driver] | None:
        return self.driver_list if self._explains else None

    @property
    def target(self) -> str:
        return self.columns.results[0]

    @property
    def inputs(self) -> list[str]:
        return self.columns.inputs

    @property
    def memory(self) -> int:
        return self.sensor.memory

    @property
    def ahead(self) -> Span:
        return self.sensor.timing.ahead

    def run(self, stream: Stream, look_ahead: bool) -> Issued:
        readings, results = self.columns.readings(stream), self.columns.lab_results(stream)
        return self.sensor.run(readings, results, look_ahead=look_ahead, drivers=self._explained_by)

    def do_without(self, inputs: list[str]) -> None:
        self.sensor.checks = replace(self.sensor.checks, absent=inputs)

    def to_come(self, groups: Ints) -> tuple[Estimates, Floats]:
        return self.sensor.to_come(groups, self._explained_by)


def _word_numbers(column: str, words: Column, levels: Ints) -> Floats:
    """A number for each word of a column, which is negative if it is new, and 0 for a blank."""
    number = {word: 1 + name_number(f"{column} is {word}") % _WORD_NUMBERS for word in set(words)}
    numbers = np.fromiter(map(number.get, words), np.float64, len(words))
    return np.select([levels == _BLANK, levels == _NEW_WORD], [0.0, -numbers], numbers)


def _level_numbers(words: Column, levels: list[str]) -> Ints:
    """Each word's place among `levels`, or else `_NEW_WORD` or `_BLANK`."""
    known = {"": _BLANK} | {fold(level): place for place, level in enumerate(levels)}
    number = {word: known.get(fold(word), _NEW_WORD) for word in set(words)}
    return np.fromiter(map(number.get, words), np.int64, len(words))
