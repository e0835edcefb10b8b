"""Which row each lab result belongs to, and when it is known."""

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.engine.as_of import AsOf
from sublance.engine.events import LabResults
from sublance.engine.history.fillings import real_samples
from sublance.engine.history.record import History
from sublance.engine.layout import Layout
from sublance.engine.rows import NO_ID, Rows, agree


def lab_columns(rows: Rows, layout: Layout) -> Floats:
    """(rows, lab columns), with blanks for a column that the rows lack."""
    blank = np.full(len(rows), np.nan)
    return np.array([rows.cells.get(name, blank) for name in layout.lab], np.float64).T


def results_of_file(
    sample: Ints, values: Floats, time: Floats, reported: Floats | None, layout: Layout
) -> LabResults:
    """A file does not say when its results came, so each is known after the delay and its report.

    `time` is that of the samples, and `reported` the cells of `layout.reported`.
    """
    results = LabResults.of(sample, values, time, layout.delay)
    if reported is not None:
        reported = np.where(np.isnan(reported), time + layout.lateness, reported)
        results.reported = np.fmax(results.reported, reported)
    if any(filling.interpolated for filling in layout.fillings.values()):
        # A corner of an interpolated line shows only in the next row.
        results.wait, results.reported = results.wait + 1, results.reported + layout.step
    return results


def results_live(sample: Ints, values: Floats, arrived: Ints, layout: Layout) -> LabResults:
    """Each is known as it arrives. Under a delay in rows it waits for its group, as in a file."""
    wait = np.full(len(sample), min(layout.delay.rows, 1))
    return LabResults(sample, values, wait, np.full(len(sample), -np.inf), arrived)


def results_in_rows(history: History, rows: Rows, numbers: Ints, layout: Layout) -> LabResults:
    """The results that a file's rows hold. `numbers` says which row of the history each is."""
    values = lab_columns(rows, layout)
    holds = (numbers >= 0) & history.lab_book.has_target(values)
    values, sample = values[holds], numbers[holds]
    reported = rows.cells[layout.reported][holds] if layout.reported in rows.cells else None
    if layout.fillings:
        reports = np.full(len(history.rows), np.nan)
        if reported is not None:
            reports[sample - history.first] = reported
        places, values = _real_samples(history, sample - history.first, values, layout)
        sample = history.first + places
        reported = None if reported is None else reports[places]
    return results_of_file(
        sample, values, history.rows.time[sample - history.first], reported, layout
    )


def _real_samples(
    history: History, places: Ints, written: Floats, layout: Layout
) -> tuple[Ints, Floats]:
    """Write lab cells into the history. Gives the real samples that this brings to light.

    A row that had passed for a sample, until the rows before it came, is given with blank cells.
    """
    rows = history.rows

    def real(cells: Floats) -> Floats:
        samples = cells.copy()
        for index, name in enumerate(layout.lab):
            if filling := layout.fillings.get(name):
                samples[:, index] = real_samples(cells[:, index], rows.time, rows.group, filling)
        return samples

    cells = np.full((len(rows), len(layout.lab)), np.nan)
    cells[: len(history.written)] = history.written.reshape(-1, len(layout.lab))
    before = real(cells)
    cells[places] = written
    after, history.written = real(cells), cells
    same = agree(after, before).all(axis=1)
    has_target = history.lab_book.has_target
    changed = np.flatnonzero((has_target(after) | has_target(before)) & ~same)
    return changed, after[changed]


def find_samples(history: History, named: Rows, layout: Layout) -> Ints:
    """The place in the history of each result's row, or -1: by id, or else key, or else time."""
    rows, places = history.rows, np.full(len(named), -1)
    for index, (id, key, group) in enumerate(zip(named.id, named.key, named.group, strict=True)):
        found = np.flatnonzero(rows.id == id) if id != NO_ID else places[:0]
        if not len(found) and key:
            found = np.flatnonzero((rows.key == key) & ((rows.group == group) | (group == 0)))
            # A heat may be sampled several times, and then the time tells which is meant.
            if np.isfinite(named.time[index]):
                found = found[np.argsort(-np.abs(rows.time[found] - named.time[index]))]
        if len(found):
            places[index] = found[-1]
    timed = np.flatnonzero((places < 0) & np.isfinite(named.time))
    if layout.time and len(timed):
        places[timed] = _by_time(history, named[timed], layout)
    return places


def _by_time(history: History, named: Rows, layout: Layout) -> Ints:
    """The nearest row of each sample's group; or in a log, the last at or before the sample."""
    rows, start = history.rows, history.start_of(named.time.min() - layout.reach, layout)
    near = start + np.flatnonzero(np.isin(rows.group[start:], named.group))
    lookup, time = AsOf(rows.group[near], rows.time[near]), np.append(rows.time[near], np.inf)
    found = lookup.latest(named.group, named.time)
    if layout.sampled:
        # Past the end of the log, the sample's own row has yet to come.
        found[named.time >= history.newest + layout.step] = -1
    else:
        after = lookup.earliest(named.group, named.time)
        found = np.where(time[after] - named.time < np.abs(named.time - time[found]), after, found)
    within = np.abs(time[found] - named.time) <= layout.reach
    return np.where(within, np.append(near, -1)[found], -1)
