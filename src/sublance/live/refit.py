"""A new sensor beside the running one: compared on the same events, put in, and taken out."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sublance.api import sensor as api
from sublance.base.errors import SublanceError, listing
from sublance.io.order import Ordered
from sublance.io.prediction import SensorFile
from sublance.io.reading import Table
from sublance.io.resume import find_overlap
from sublance.live import checkpoints
from sublance.live.cells import respelled
from sublance.live.journal import Book, Journal
from sublance.live.runner import Runner
from sublance.training.verdict import figures, gain, verdict_of

LOOK_BACK = 100_000
"""How many of the latest readings are searched for the end of a new sensor's history."""


def book_of(journal: Journal, name: str) -> Book:
    if name not in (names := journal.names()):
        raise SublanceError(f"{journal.folder} has no sensor {name!r}. It has: {listing(names)}.")
    return journal.book(name)


def joined_on(book: Book, file: Path) -> Runner:
    """The sensor in `file`, set to go on from the first reading that its history lacks."""
    saved, running = api.load(file).state, checkpoints.restore(book).spec
    spec = saved.spec
    for what, ours, theirs in (
        ("target", running.target, spec.target),
        ("--group", running.group, spec.group),
        ("--ahead", str(running.ahead), str(spec.ahead)),
        ("use of a time column", bool(running.time), bool(spec.time)),
        ("use of UTC offsets", running.utc_offset is not None, spec.utc_offset is not None),
    ):
        if ours != theirs:
            raise SublanceError(
                f"The new sensor differs from the running one in its {what} ({theirs}, not "
                f"{ours}): fit it alike, or serve it under a name of its own."
            )
    runner = checkpoints.unrun(book, saved)
    runner.count = max(book.count() - LOOK_BACK, 0)
    if latest := book.newest(1000):
        needed = runner.layout.needed
        sent = {name for reading in latest for name in respelled(reading.values, needed)}
        if lacking := [name for name in needed if name not in sent]:
            raise SublanceError(f"The new sensor needs {listing(lacking)}, which readings lack.")
    _place(runner, saved)
    return runner


def _place(runner: Runner, saved: SensorFile) -> None:
    """Find the journal's rows in the new sensor's history, as `predict` finds a file's."""
    book, spec, log = runner.book, saved.spec, saved.sensor.log
    start, numbers, parts, keys = runner.count, list[int](), [], list[str]()
    for rows in runner.blocks():
        part, named = runner.readings_of(rows)
        parts.append(part)
        keys += named
        numbers += [row.number for row in rows]
        runner.count = numbers[-1] + 1
    runner.count, runner.tested = start, []
    if not numbers:
        return
    readings, results = parts[0].then(*parts[1:]), book.results_of(start, numbers[-1] + 1)
    if spec.ordered:
        labs = np.array([[results[n].value if n in results else None] for n in numbers], float)
        order = np.arange(len(numbers))
        table = Table("the journal", pl.DataFrame({spec.key: keys} if spec.key else {}), order)
        ordered = Ordered(table, None, order, order[:0], [])
        seen, places = find_overlap(ordered, readings, labs, log.readings, saved.bookmark, spec)
    else:  # its history is shuffled, so a row is known only by its values
        known = {row.tobytes(): place for place, row in enumerate(log.values)}
        places = np.array([known.get(row.tobytes(), -1) for row in readings.values])
        seen = places >= 0
    runner.numbers[places[places >= 0]] = np.array(numbers)[places >= 0]
    if seen.any():
        last = numbers[np.flatnonzero(seen)[-1]]
        runner.readings_of(book.rows_from(last, 1))  # sets how the `--when` condition stood
        runner.count = last + 1


def compare(book: Book, file: Path) -> dict[str, Any]:
    """Both sensors on the rows after the new one's history, each knowing only what had arrived."""
    runner, scored = joined_on(book, file), []
    runner.waiting = [replace(r, first=r.arrived) for r in book.as_reported(runner.count)]
    count = 0
    for rows in runner.blocks():
        results = book.results_of(rows[0].number, rows[-1].number + 1)
        count += len(rows)
        for row, estimate in zip(rows, runner.run(rows).estimate.tolist(), strict=True):
            if (result := results.get(row.number)) and not result.suspect:
                scored.append((result.value, row.estimate, estimate, row.baseline))
    table = np.array(scored, float).reshape(-1, 4)
    lab, running, new, last_lab = table[np.isfinite(table).all(axis=1)].T
    found = gain(new - lab, running - lab, max(runner.spec.delay.rows + runner.spec.ahead.rows, 1))
    return {
        "rows": count,
        "running": figures(lab, running),
        "new": figures(lab, new),
        "last_lab": figures(lab, last_lab),
        "gain": found and found._asdict(),
        "verdict": verdict_of(found, len(lab)),
    }


def swap(book: Book, file: Path) -> None:
    runner = joined_on(book, file)
    checkpoints.begin(book, file.read_bytes(), runner)


def roll_back(book: Book) -> None:
    if (previous := book.previous_version()) is None:
        raise SublanceError("This is the sensor's first version: there is none to go back to.")
    book.set_version(previous)
