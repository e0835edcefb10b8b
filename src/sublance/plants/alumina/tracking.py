"""Runs a whole log through a new application, and keeps what its scores and report need."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from sublance.base.arrays import Floats, Ints
from sublance.base.progress import Progress
from sublance.engine.application import Application
from sublance.engine.events import Estimates
from sublance.engine.pipeline import Output
from sublance.engine.pots.columns import POSSIBLE
from sublance.engine.rows import Cells
from sublance.engine.sensor.timing import steps
from sublance.io.answers import labelled, labels_of
from sublance.io.prediction import notes_on
from sublance.plants.alumina import caveats
from sublance.plants.alumina.application import application_of, layout_of
from sublance.plants.alumina.records import Records
from sublance.plants.alumina.running import with_time_and_pot

_STEP_FROM_ROWS = 100_000


class TrackedLog(NamedTuple):
    rows: pl.DataFrame
    """What was issued for each row of the log, its `seconds`, `last_analysis` and balance."""
    analyses: pl.DataFrame
    """Those within the log: the `alumina`, beside the row in which the sample was taken."""
    application: Application
    """As it stands after the last row."""


class _BalanceShown(Output):
    """Passes on the terms that the log's stage worked out, so that it need not run twice."""

    @property
    def names(self) -> list[str]:
        return ["hours", "counted", "used", "slope", "work", "effect", "onset"]

    def applied(self, answer: Estimates, estimates: list[Estimates], cells: Cells) -> Estimates:
        return replace(answer, outputs=answer.outputs | {name: cells[name] for name in self.names})


def follow_log(records: Records, progress: Progress) -> TrackedLog | None:
    """None if the records hold no log."""
    if (log := records.log_table()) is None:
        return None
    analyses = records.analyses_table()
    layout = records.formulas.added_to(layout_of(records.config, log, analyses))
    tables = records.in_order(layout, log, analyses)
    block = tables.block(layout)
    latest = block.rows[-_STEP_FROM_ROWS:]
    if len(between := steps(latest.time, latest.group)):
        layout = replace(layout, step=float(np.median(between)))

    application = application_of(records.config, layout)
    application.outputs.append(_BalanceShown())
    reply = application.run(block, progress)
    application.outputs.pop()
    records.notes += notes_on(tables, reply, layout)

    answers = reply.answers
    columns = {
        "seconds": block.rows.time,
        "estimate": answers.estimate,
        "low": answers.low,
        "high": answers.high,
        "status": answers.status,
        "last_analysis": answers.baseline,
    }
    labels = labels_of(tables.main.table, tables.main.places, layout)
    labels = with_time_and_pot(labels, layout).select("time", "pot")
    rows = labelled(labels, columns | answers.outputs)
    rows = rows.with_columns(
        slope_alarm=pl.col("slope") > records.config.settings["slope_alarm_mv"],
        work=pl.col("work") > 0,
    ).drop("slope")
    records.notes += caveats.about_log(rows, log, records.config)
    if analyses:
        records.notes += caveats.about_analyses(analyses, records.config)
    alumina = np.empty(0)
    if block.results:
        alumina = block.results.cells[layout.lab[0]] * records.config.one("analysis").factor
    return TrackedLog(rows, _beside_rows(alumina, reply.samples, rows), application)


def _beside_rows(alumina: Floats, samples: Ints, rows: pl.DataFrame) -> pl.DataFrame:
    """The last analysis of each row that has any, unless it is impossible."""
    found = pl.DataFrame({"row": samples, "alumina": alumina})
    found = found.filter(pl.col("row") >= 0).unique("row", keep="last", maintain_order=True)
    found = found.filter(pl.col("alumina").is_between(*POSSIBLE["alumina"]))
    return found.hstack(rows[found["row"]])
