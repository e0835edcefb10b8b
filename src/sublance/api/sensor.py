"""A sensor as Python programs hold it."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from sublance.base import store
from sublance.base.files import PathLike
from sublance.base.progress import Progress, silent
from sublance.io.prediction import SensorFile, predict
from sublance.io.reading import ReadOptions, Source

Data = Source | Sequence[Source]
"""A path, a pandas or polars frame, or a list of these."""


class SoftSensor:
    """Estimates the target of new rows, going on from where its history ended."""

    def __init__(self, state: SensorFile) -> None:
        self.state = state

    @property
    def target(self) -> str:
        return self.state.spec.target

    @property
    def inputs(self) -> list[str]:
        """The file's own names for the columns that it estimates from."""
        spec = self.state.spec
        return list(dict.fromkeys(map(spec.source_of, spec.read_inputs)))

    @property
    def lab_columns(self) -> list[str]:
        return [self.state.spec.source_of(name) for name in self.state.spec.lab_columns]

    def predict(
        self, data: Data, *, update: bool = False, progress: Progress = silent, **reading: Any
    ) -> Any:
        """A frame with `estimate`, `low`, `high`, `status` and `reason` for each row of `data`.

        It is a pandas frame if `data` is one, and otherwise polars. Results in `data` are learned
        as they fall due, but this sensor keeps what was learned only with `update=True`.
        """
        done = predict(self.state, sources_of(data), ReadOptions.of(reading), progress)
        if update:
            self.state = done.after
        return like(data, done.rows)

    def save(self, path: PathLike) -> None:
        store.save(self.state, path)

    def __repr__(self) -> str:
        return f"<sensor for {self.target}, after {self.state.sensor.log.end:,} rows>"


def load(path: PathLike) -> SoftSensor:
    """Open a sensor file."""
    return SoftSensor(store.load(path, SensorFile))


def sources_of(data: Any) -> list[Source]:
    return list(data) if isinstance(data, list | tuple) else [data]


def like(data: Data, rows: pl.DataFrame) -> Any:
    """`rows` in the frame library that `data` came in."""
    first: Any = sources_of(data)[0]
    if hasattr(first, "iloc"):
        return type(first)({column.name: column.to_numpy() for column in rows})
    return rows
