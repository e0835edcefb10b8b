"""An ordinary sensor as one of an application's estimators."""

from dataclasses import replace
from typing import Any

from sublance.base.arrays import Floats, Ints
from sublance.base.store import stored
from sublance.engine.events import Estimates, Issued, Span
from sublance.engine.pipeline import Estimator, Pipeline, Stream


@stored("part-origin", fixed=True)
class Origin:
    """What it takes to make a part an application of its own again."""

    needed: list[str]
    """The columns that a source must bring it."""
    lab: list[str]
    options: dict[str, Any]


@stored("part")
class Part(Estimator):
    """It keeps its own stages, since each fit settles its sums and clocks on its own rows."""

    origin: Origin
    pipeline: Pipeline
    """With one estimator."""

    @property
    def estimator(self) -> Estimator:
        return self.pipeline.estimators[0]

    @property
    def target(self) -> str:
        return self.estimator.target

    @property
    def inputs(self) -> list[str]:
        return self.pipeline.inputs

    @property
    def memory(self) -> int:
        return self.estimator.memory

    @property
    def ahead(self) -> Span:
        return self.estimator.ahead

    @property
    def output_names(self) -> list[str]:
        return self.estimator.output_names

    def run(self, stream: Stream, look_ahead: bool) -> Issued:
        own = replace(stream, cells=dict(stream.cells), declined={})
        [issued] = self.pipeline.run(own, look_ahead)
        return issued._replace(declined=own.declined)

    def do_without(self, inputs: list[str]) -> None:
        self.pipeline.do_without(inputs)

    def to_come(self, groups: Ints) -> tuple[Estimates, Floats]:
        return self.estimator.to_come(groups)
