"""The one path from raw rows to answers, for a file, a frame or a single live reading.

    block ──> history ──> stages ──> estimators ──> outputs ──> answers

The history puts rows in order and keeps the last two weeks of them. Whatever concerns the past
(a late row, a late or corrected result) is entered where it belongs, and the history is run again
from a snapshot before it. So the state never depends on how the plant's data was cut or sent.
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.languages import _
from sublance.base.messages import Remark, status_of
from sublance.base.progress import Progress, silent
from sublance.base.store import fork, stored
from sublance.engine import snapshots
from sublance.engine.events import Estimates, Span
from sublance.engine.history.admission import Receipt, admit
from sublance.engine.history.lab_book import TAKEN, Reach
from sublance.engine.history.placing import NEW, Placed, Placing
from sublance.engine.history.record import FEWEST_ROWS, History, is_worth_dropping
from sublance.engine.layout import Layout
from sublance.engine.pipeline import Estimator, Output, Pipeline, Stage, Stream
from sublance.engine.rows import NO_ID, Block, Cells, Rows

_ROWS_AT_ONCE = 16_384


@dataclass
class Reply:
    """What an application says to a block."""

    answers: Estimates
    """One for each row of the block, in the block's order."""
    ahead: Estimates | None
    """If asked for, and if the application looks ahead: the row to come after each row."""
    rows: Placed
    samples: Ints
    """The row of each lab result, or -1: first the block's `results`, then those in its rows."""
    outcomes: list[Remark]
    """What became of each of those results."""
    measured: list[tuple[int, float, bool]]
    """Results that a stage made of the block's own rows, as of a gauge downstream: the id of each
    one's live row, its value, and whether it was declined."""


@dataclass
class _Run:
    """What came of running the pipeline, stretch by stretch."""

    own: list[Estimates] = field(default_factory=list)
    ahead: list[Estimates] = field(default_factory=list)
    declined: dict[int, Remark] = field(default_factory=dict)
    measured: list[tuple[int, float, bool]] = field(default_factory=list)


class Coming(NamedTuple):
    """Rows that an application looks ahead to."""

    answers: Estimates
    time: Floats
    group: Ints


@stored("application", version=2)
class Application:
    """A state machine, fed what the plant learned in the order in which it learned it."""

    layout: Layout
    history: History
    pipeline: Pipeline
    snapshots: list[Pipeline]
    """Oldest first. Nothing before the first can be changed any more."""
    outputs: list[Output] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    """Every option of the fit that made it, so that a refit is the same job."""
    plant: str | None = None
    """The plant application that it is, if any. Then `options` is that plant's configuration."""

    @classmethod
    def of(cls, layout: Layout, stages: list[Stage]) -> Self:
        """One that has seen no row, and has no estimator yet."""
        return cls(layout, History.empty(layout), Pipeline(stages), [fork(Pipeline(stages))])

    @property
    def ahead(self) -> Span:
        """How far the main estimator looks ahead."""
        return self.pipeline.estimators[0].ahead

    @property
    def target(self) -> str:
        return self.pipeline.estimators[0].target

    @property
    def inputs(self) -> list[str]:
        """The raw columns that it estimates from."""
        names = self.pipeline.inputs
        for join in self.layout.joins:
            if join.summary and set(join.summary.names) & set(names):
                names = [*join.columns, *(n for n in names if n not in join.summary.names)]
        return self.layout.raw_columns(names)

    @property
    def output_names(self) -> list[str]:
        own = self.pipeline.estimators[0].output_names
        return [*own, *(name for output in self.outputs for name in output.names)]

    def run(self, block: Block, progress: Progress = silent, *, look_ahead: bool = False) -> Reply:
        """Answer each row of the block, and learn each lab result when it is due."""
        return self.answer(self.receive(block), progress, look_ahead=look_ahead)

    def receive(self, block: Block) -> Receipt:
        """The quick half of `run`: enter the block in the history. Then see `backlog`."""
        receipt = admit(self.history, self.layout, self._reach(), block)
        changed, self.history.changed_from = self.history.changed_from, None
        if changed is not None and changed < self.pipeline.position:
            self.snapshots = [kept for kept in self.snapshots if kept.position <= changed]
            self.pipeline = fork(self.snapshots[-1])
        return receipt

    @property
    def backlog(self) -> int:
        """How many rows `answer` has to run, which is what it costs."""
        return self.history.end - self.pipeline.position

    def answer(
        self, receipt: Receipt, progress: Progress = silent, *, look_ahead: bool = False
    ) -> Reply:
        """The other half of `run`."""
        placed, look_ahead = receipt.rows, look_ahead and bool(self.ahead)
        run = self._catch_up(placed.start, look_ahead, progress)
        if len(receipt.samples):
            run.declined |= self._informed()[1]
        outcomes = [
            _outcome(code, run.declined.get(sample))
            for code, sample in zip(receipt.outcomes, receipt.samples.tolist(), strict=True)
        ]
        own = _for_block(run.own, placed)
        ahead = _for_block(run.ahead, placed) if look_ahead else None
        return Reply(own, ahead, placed, receipt.samples, outcomes, run.measured)

    def to_come(self, groups: Ints) -> Coming:
        """The rows that it looks ahead to, taken to come at the usual pace. Nothing changes."""
        estimates, time = self.estimates_to_come(groups)
        return Coming(self._with_outputs(estimates, {}), time, np.resize(groups, len(time)))

    def estimates_to_come(self, groups: Ints) -> tuple[list[Estimates], Floats]:
        """What each estimator says of those rows, before the outputs; and the rows' times.

        Where there are several estimators, each gives only its furthest row of each group, and
        the times are the first one's.
        """
        found = [estimator.to_come(groups) for estimator in self.informed().estimators]
        estimates, time = [each for each, _time in found], found[0][1]
        if len(found) > 1:
            estimates, time = [each[-len(groups) :] for each in estimates], time[-len(groups) :]
        return estimates, time

    def informed(self) -> Pipeline:
        """The pipeline as if it knew the results that have come since the last row."""
        return self._informed()[0]

    def pipeline_at(self, row: int) -> Pipeline:
        """A copy of the pipeline as it stood before this row, which no snapshot need be at."""
        earlier = [kept for kept in (*self.snapshots, self.pipeline) if kept.position <= row]
        past = replace(self, pipeline=fork(earlier[-1]))
        if past.pipeline.position < row:
            past.pipeline.run(past._stream(row))
        return past.pipeline

    def prepared(self, block: Block) -> Stream:
        """The block's new rows and their results as the stages leave them. Nothing changes."""
        trial = fork(self)
        trial.pipeline.estimators = []
        start = trial.receive(block).rows.start
        trial.pipeline.run(trial._stream(start))
        trial.pipeline.run(stream := trial._stream(trial.history.end))
        return stream

    def with_estimators(self, trained: dict[int, list[Estimator]]) -> Self:
        """This application, which has only stages, with estimators that were trained on its rows.

        `trained` gives them as they stood before certain rows, the last of which is the end. From
        the first of those rows on, a result can be corrected.
        """
        whole = fork(self)
        whole.pipeline, whole.snapshots = fork(self.snapshots[0]), []
        for position, estimators in sorted(trained.items()):
            if position >= whole.pipeline.position:
                whole.pipeline.run(whole._stream(position))
                trained_then = replace(whole.pipeline, estimators=estimators)
                whole.snapshots.append(fork(trained_then, caches=False))
        whole.pipeline.estimators = fork(trained[self.history.end])
        return whole

    def recognise(self, rows: Rows) -> int:
        """Find live rows among those that it was fitted on, and let results name them by their ids.

        Gives how many of `rows` its history reaches over.
        """
        placing = Placing(self.history, self.layout, self._reach(), live=False)
        places = placing.repeats(self.layout.without_codes(rows))
        self.history.lend_ids(places[places >= 0], rows.id[places >= 0])
        covered = (places != -1) | (rows.time <= self.history.newest)
        return int(np.flatnonzero(covered).max(initial=-1)) + 1

    def for_saving(self) -> Self:
        """The same application, with only the snapshots that it needs to keep its promise."""
        kept = snapshots.thinned(self.snapshots, self.history, self.layout, dense=False)
        return replace(self, snapshots=kept)

    def _reach(self) -> Reach:
        memory = min([estimator.memory for estimator in self.pipeline.estimators], default=0)
        return Reach(self.snapshots[0].position, memory)

    def _catch_up(self, answer_from: int, look_ahead: bool, progress: Progress) -> _Run:
        """Run the pipeline to the end of the history. Answers are kept from `answer_from` on."""
        start, end = self.pipeline.position, self.history.end
        stops, snapshot_places = {answer_from, end}, set[int]()
        if snapshots.is_due(self.snapshots[-1], self.history, self.layout):
            places = snapshots.places_for(start, end, self.history.horizon(self.layout))
            snapshot_places = {start, *places} - {self.snapshots[-1].position}
            stops |= {*places, *range(start, end, _ROWS_AT_ONCE)}
        run = _Run()
        for stop in sorted(stops - {start}):
            if self.pipeline.position in snapshot_places:
                self.snapshots.append(fork(self.pipeline, caches=False))
            answering = stop > answer_from and bool(self.pipeline.estimators)
            issued = self.pipeline.run(stream := self._stream(stop), look_ahead and answering)
            run.declined |= stream.declined
            if answering:
                run.own.append(self._with_outputs([each.own for each in issued], stream.cells))
                if look_ahead:
                    ahead = [each.ahead or each.own for each in issued]
                    run.ahead.append(self._with_outputs(ahead, {}))
                if not self.layout.lab:
                    run.measured += self._measured(stream)
            if progress is not silent:  # A live reading should not pay for words that nobody reads.
                progress(_("Estimating"), (stop - start) / (end - start))
        if snapshot_places:
            self._forget()
        return run

    def _measured(self, stream: Stream) -> list[tuple[int, float, bool]]:
        results = stream.results[stream.results.sample >= self.history.first]
        ids = self.history.rows.id[results.sample - self.history.first]
        live = results[ids != NO_ID]
        declined = [sample in stream.declined for sample in live.sample.tolist()]
        return list(
            zip(ids[ids != NO_ID].tolist(), live.values[:, 0].tolist(), declined, strict=True)
        )

    def _forget(self) -> None:
        """Let go of the snapshots and the rows that no correction can need any more."""
        history, horizon = self.history, self.history.horizon(self.layout)
        self.snapshots = snapshots.thinned(self.snapshots, history, self.layout, dense=True)
        floor = self.snapshots[0].position
        history.forget_tags_before(floor, self.layout)
        needed = min(floor, horizon, history.end - FEWEST_ROWS)
        if is_worth_dropping(needed - history.first, history.end - needed):
            history.forget_before(needed, self.layout)

    def _stream(self, stop: int, results_until: int | None = None) -> Stream:
        """The history from the pipeline's position up to row `stop`."""
        history, start = self.history, self.pipeline.position
        stream = Stream.of(history.rows[start - history.first : stop - history.first], start)
        stream.tables = {name: kept.rows for name, kept in history.tables.items()}
        stream.results = history.lab_book.handed_with(start, results_until or stop)
        stream.lab = self.layout.lab
        return stream

    def _informed(self) -> tuple[Pipeline, dict[int, Remark]]:
        """The pipeline as if it had been handed the results that have come since the last row.

        It is really handed them only with the next row, so until then they are cheap to correct.
        """
        end = self.history.end
        stream = self._stream(end, results_until=end + 1)
        if not len(stream.results):
            return self.pipeline, {}
        informed = fork(self.pipeline)
        informed.run(stream)
        return informed, stream.declined

    def _with_outputs(self, estimates: list[Estimates], cells: Cells) -> Estimates:
        answer = estimates[0]
        for output in self.outputs:
            answer = output.applied(answer, estimates, cells)
        return answer


def _for_block(run: list[Estimates], placed: Placed) -> Estimates:
    """An answer for each row of a block, from the answers to the rows from `placed.start` on."""
    if len(run) == 1 and placed.all_follow:
        return run[0]
    parts, order = [Estimates.none(0, ())], [np.empty(0, np.int64)]
    for fate in sorted(set(placed.fates)):
        order.append(rows := np.flatnonzero(placed.fates == fate))
        if fate != NEW:
            parts.append(Estimates.none(len(rows), (Remark(fate),)))
        elif run:
            parts.append(run[0].then(*run[1:])[placed.numbers[rows] - placed.start])
        else:  # There is no estimator yet.
            parts.append(Estimates.none(len(rows), ()))
    return _stacked(parts)[np.argsort(np.concatenate(order))]


def _stacked(parts: list[Estimates]) -> Estimates:
    """Answers one after another. Where a part lacks an output that others have, it is blank."""
    kinds = {name: values.dtype for part in parts for name, values in part.outputs.items()}

    def blank(name: str, count: int) -> Any:
        return np.full(count, np.nan) if kinds[name].kind == "f" else np.full(count, None, object)

    filled = [
        replace(part, outputs={n: part.outputs.get(n, blank(n, len(part))) for n in kinds})
        for part in parts
    ]
    return filled[0].then(*filled[1:])


def _outcome(code: str, declined: Remark | None) -> Remark:
    """The history's word on a result, unless it was handed on and then declined."""
    if declined is None or code not in TAKEN:
        return Remark(code)
    if code == "correction" and status_of((declined,)) == "suspect":
        return Remark("correction:suspect")
    return declined
