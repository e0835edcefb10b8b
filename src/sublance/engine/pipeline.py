"""The fixed list of stages, estimators and outputs that rows pass through, once they are in order.

Whatever is here may keep state, but must give the same results wherever the stream is cut. It
may be forked, so it replaces its arrays and never writes into one that it held before the call.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.base.messages import Remark
from sublance.base.store import stored
from sublance.engine.events import Estimates, Issued, LabResults, Span
from sublance.engine.rows import Cells, Rows

_NO_RESULTS = LabResults.of(np.empty(0, np.int64), np.empty((0, 0)), np.empty(0), Span())


@dataclass
class Stream:
    """A stretch of rows in order, with the lab results that are handed on beside them.

    A stage changes it by replacing a field or a column. It may hold results and no rows.
    """

    first: int
    """The number of its first row. Rows are numbered from 0, the training rows included."""
    time: Floats
    key: Ints
    group: Ints
    running: Bools
    """False while the plant stands: such a row gets no estimate and teaches nothing."""
    cells: Cells
    tables: dict[str, Rows]
    """All that is kept of each joined table, which may reach past these rows."""
    results: LabResults
    lab: list[str]
    """The names of the columns of `results.values`."""
    declined: dict[int, Remark] = field(default_factory=dict)
    """By sample, why a result is not learned. Stages and estimators add to it."""

    @classmethod
    def of(cls, rows: Rows, first: int = 0) -> Self:
        """Rows of a plant that runs, with no joined table and no result yet."""
        running = np.ones(len(rows), bool)
        return cls(
            first, rows.time, rows.key, rows.group, running, dict(rows.cells), {}, _NO_RESULTS, []
        )

    def __len__(self) -> int:
        return len(self.time)


class Stage(ABC):
    """Turns raw columns into the readings and lab results that estimators take."""

    @abstractmethod
    def run(self, stream: Stream) -> None: ...

    def columns_behind(self, names: list[str]) -> list[str]:
        """These columns, with each that the stage makes replaced by those that it is made of."""
        return names


class Estimator(ABC):
    """Readings and lab results in; an estimate, its band and its remarks out."""

    @property
    @abstractmethod
    def target(self) -> str:
        """The name of what it estimates."""

    @property
    @abstractmethod
    def inputs(self) -> list[str]:
        """The columns of the stream that it estimates from."""

    @property
    @abstractmethod
    def memory(self) -> int:
        """How many rows after its sample a result can still be handed in.

        A later one is handed in beside its sample, as the history is run again.
        """

    @abstractmethod
    def run(self, stream: Stream, look_ahead: bool) -> Issued:
        """Estimate each row. With `look_ahead`, also the row to come after each, if it has one."""

    @property
    def ahead(self) -> Span:
        """How long before its row an estimate is issued."""
        return Span()

    @property
    def output_names(self) -> list[str]:
        """What it puts in the `outputs` of its estimates."""
        return []

    def do_without(self, inputs: list[str]) -> None:
        """Take these of its inputs, and no others, to be blank for good."""
        if inputs:
            raise SublanceError(
                _(
                    "{target} cannot be estimated without {inputs}.",
                    target=self.target,
                    inputs=listing(inputs),
                )
            )

    def to_come(self, groups: Ints) -> tuple[Estimates, Floats]:
        """The rows that it looks ahead to and their times: step by step, each group in turn."""
        raise NotImplementedError(f"{type(self).__name__} does not look ahead.")


class Output(ABC):
    """Makes named values of estimates, and may limit or withhold the answer. It keeps no state."""

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """What it adds to the answer's `outputs`."""

    @abstractmethod
    def applied(self, answer: Estimates, estimates: list[Estimates], cells: Cells) -> Estimates:
        """The answer to give in place of `answer`.

        `estimates` has an entry for each estimator. `cells` are the rows' columns after the
        stages, and are empty for rows that are still to come.
        """


@stored("pipeline")
class Pipeline:
    """The parts of an application that have state, as they stand before row `position`."""

    stages: list[Stage]
    estimators: list[Estimator] = field(default_factory=list)
    position: int = 0

    @property
    def inputs(self) -> list[str]:
        """The raw columns that its estimators estimate from."""
        return self._behind([name for estimator in self.estimators for name in estimator.inputs])

    def do_without(self, columns: list[str]) -> None:
        """Tell each estimator which of its inputs rest on these raw columns, which are gone."""
        for estimator in self.estimators:
            lost = [name for name in estimator.inputs if set(self._behind([name])) & set(columns)]
            estimator.do_without(lost)

    def _behind(self, names: list[str]) -> list[str]:
        for stage in reversed(self.stages):
            names = stage.columns_behind(names)
        return list(dict.fromkeys(names))

    def run(self, stream: Stream, look_ahead: bool = False) -> list[Issued]:
        """What each estimator issues for the rows, which must be the next ones."""
        for stage in self.stages:
            stage.run(stream)
        issued = [estimator.run(stream, look_ahead) for estimator in self.estimators]
        for each in issued:
            stream.declined = each.declined | stream.declined
        self.position += len(stream)
        return issued
