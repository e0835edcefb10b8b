"""Runs an application on over new files, and gives its answers as a table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from sublance.base.arrays import Floats, Ints
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.messages import Remark, status_of, worded
from sublance.base.progress import Progress, silent
from sublance.base.store import fork
from sublance.engine.application import Application, Reply
from sublance.engine.events import Estimates
from sublance.engine.history.pace import unsampled_rows
from sublance.engine.history.placing import LATE, SET_ASIDE, TOO_OLD
from sublance.engine.layout import Layout
from sublance.engine.rows import Block
from sublance.io.answers import answer_columns, labelled, labels_of, rows_shown
from sublance.io.order import Ordered
from sublance.io.reading import ReadOptions, Source
from sublance.io.source import Tables, read_for

_NEARLY_A_YEAR = 330 * 86400
_COUNTED = ("learned:late", "correction")


@dataclass
class Prediction:
    rows: pl.DataFrame
    """In order of time. Rows with no time follow, and then any that are still to come."""
    source: int | None
    """Which of the sources held the rows, if just one did."""
    places: Ints
    """The place of each row in that source, or -1 for a row that it did not have."""
    after: Application
    """The application as it stands after the last row."""
    notes: list[str]


def predict(
    application: Application,
    sources: Sequence[Source],
    options: ReadOptions | None = None,
    progress: Progress = silent,
) -> Prediction:
    """`application` itself does not change."""
    layout, after = application.layout, fork(application)
    tables = read_for(layout, sources, options or ReadOptions())
    tables.main, stray = _without_stray_date(tables.main, layout, application.history.newest)
    main, block = tables.main, tables.block(layout)
    reply = after.run(block, progress)
    labels = labels_of(main.table, main.places, layout)
    # Where no row got an estimate, the table still has a column for each output.
    blank = dict.fromkeys(application.output_names, np.full(len(main), np.nan))
    own = replace(reply.answers, outputs=reply.answers.outputs or blank)
    shown = rows_shown(block.rows.key, layout)
    parts = [labelled(labels, answer_columns(own)).filter(shown)]

    # Each kind of row that is not among the block's own is a further part of the table.
    last, groups = after, tables.group_names(layout)
    if _goes_on_past_the_lab(layout):
        # The lab's next sample may be earlier than these rows, so they are not kept.
        rows = unsampled_rows(after.history, layout, np.array(list(groups)))
        last = fork(after)
        answers = last.run(Block(rows), progress).answers
        asked = rows.time >= min(table.time.min() for table in block.tables.values())
        if not (len(main) or asked.any()):
            raise SublanceError(
                _("{source} does not reach the sensor's next sample.", source=main.table.name)
            )
        more = _labels_at(rows.time[asked], rows.group[asked], groups, main, layout)
        parts.append(labelled(pl.DataFrame(more), answer_columns(answers[asked])))
    places = np.pad(main.table.rows[shown] - 1, (0, sum(map(len, parts[1:]))), constant_values=-1)

    if len(stray):
        aside = Estimates.none(1, (Remark(SET_ASIDE),))
        parts.append(labelled(labels_of(stray.table, stray.places, layout), answer_columns(aside)))
        places = np.append(places, stray.table.rows - 1)
        main.notes.append(
            _("{place} is dated far after all other rows: mend it.", place=stray.table.place(0))
        )
    if len(main.unplaced):
        nameless = Estimates.none(
            len(main.unplaced), (Remark("no-time", (layout.time or str(layout.key),)),)
        )
        parts.append(labelled(labels.clear(len(nameless)), answer_columns(nameless)))
        places = np.append(places, main.unplaced - 1)
    if application.ahead:
        parts.append(_rows_to_come(last, groups, main, labels))
        places = np.pad(places, (0, len(parts[-1])), constant_values=-1)

    rows_out = pl.concat(parts, how="diagonal_relaxed")
    return Prediction(rows_out, main.table.source, places, after, notes_on(tables, reply, layout))


def notes_on(tables: Tables, reply: Reply, layout: Layout) -> list[str]:
    """What had to be done to the tables, and what became of their rows and results."""
    main = tables.main
    notes = [*main.table.notes, *main.notes]
    notes += [note for each in tables.joined.values() if not len(each.rows) for note in each.notes]
    notes += main.table.rejections([*layout.lab, *layout.numbers])
    if tables.results:
        notes += [*tables.results.notes, *tables.results.rejections(layout.lab)]
    absent = [Remark("results:no-gauge", (n,)) for n in layout.gauges if not main.table.find(n)]
    return notes + [worded([remark]) for remark in (*absent, *_tally(reply))]


def _tally(reply: Reply) -> list[Remark]:
    """How many rows and results were not simply new and learned, and why."""
    fates = Counter(reply.rows.fates.tolist())
    remarks = [Remark(f"rows:{fate}", (fates[fate],)) for fate in (LATE, TOO_OLD) if fates[fate]]
    for outcome, count in Counter(reply.outcomes).items():
        if outcome.code in _COUNTED:
            remarks.append(Remark(f"results:{outcome.code}", (count,)))
        elif status_of((outcome,)) not in ("learned", "repeat"):
            remarks.append(Remark("results:not-learned", (count, outcome)))
    return remarks


def _without_stray_date(rows: Ordered, layout: Layout, newest: float) -> tuple[Ordered, Ordered]:
    """The rows to believe, and the last one if its date must be mistyped.

    With such a row at its end, a sensor would take all true rows for late ones.
    """
    time, is_stray = rows.seconds, False
    if time is not None and np.count_nonzero(time > newest) > 2:
        leap, span = time[-1] - time[-2], np.ptp(time[:-1])
        # The first row after a long stop leaps too, but then it stands at one end of its file.
        is_among_others = rows.places[:-1].min() < rows.places[-1] < rows.places[:-1].max()
        is_stray = leap > max(layout.leap, span) and is_among_others
        is_stray |= leap > max(_NEARLY_A_YEAR, 20 * span)
    believed = len(rows) - 1 if is_stray else len(rows)
    return rows.take(slice(believed)), rows.take(slice(believed, None))


def _goes_on_past_the_lab(layout: Layout) -> bool:
    """Whether the tags all come from tables joined by time, and so need no row of the lab's."""
    joined = {name for join in layout.joins if not join.by_key for name in join.columns}
    return bool(joined) and joined.issuperset(layout.needed)


def _labels_at(
    time: Floats, group: Ints, names: dict[int, str], main: Ordered, layout: Layout
) -> dict[str, pl.Series]:
    """Labels for rows that no file has. Their times are on the wall clock of the file's last."""
    labels = {}
    if layout.time and layout.time_in_seconds:
        labels[layout.time] = pl.Series(time)
    elif layout.time:
        offsets = main.table.offsets.get(main.table.column(layout.time), np.empty(0))
        wall = time + (offsets[-1] if len(offsets) else layout.utc_offset or 0)
        labels[layout.time] = pl.Series((wall * 1e6).round().astype("datetime64[us]"))
    if layout.group:
        labels[layout.group] = pl.Series(list(map(names.get, group.tolist())), dtype=pl.String)
    return labels


def _rows_to_come(
    application: Application, groups: dict[int, str], main: Ordered, labels: pl.DataFrame
) -> pl.DataFrame:
    answers, time, group = application.to_come(np.array(list(groups)))
    more, places = _labels_at(time, group, groups, main, application.layout), np.arange(len(time))
    for column in labels:
        if column.dtype.is_integer():
            more[column.name] = pl.Series(len(labels) + 1 + places)
        elif column.name not in more:
            more[column.name] = pl.Series([f"next {step + 1}" for step in places // len(groups)])
    reasons = [worded([Remark("to-come"), *remarks]) for remarks in answers.remarks]
    columns = answer_columns(answers) | {"reason": np.array(reasons, object)}
    return labelled(pl.DataFrame(more), columns)
