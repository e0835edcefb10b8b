"""An ordered table as the events that it records, read as a spec says."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from sublance.base.arrays import Floats, Ints, Texts, empty
from sublance.base.names import fold, key_jumps
from sublance.base.store import stored
from sublance.engine.events import LabResults, Readings
from sublance.engine.spec import Spec
from sublance.io.condition import Cells, TableCells, holds
from sublance.io.fillings import real_samples
from sublance.io.order import Ordered, seconds_of, texts
from sublance.io.reading import Table


@stored("bookmark")
class Bookmark:
    """How the sensor's latest rows stood in their files, to tell where the next file joins on."""

    keys: list[str] = field(default_factory=list)
    labs: Floats = field(default_factory=empty)
    """The lab columns as written, a row for each row of the sensor's log."""


@dataclass
class Stream:
    readings: Readings
    results: LabResults
    labels: pl.DataFrame
    """What names each row: its time, key and group, or else its number in the file."""


def without_codes(table: Table, missing: dict[str, list[float]]) -> Table:
    """The table with the numbers that stand for "no value" made blank."""
    blanked = [
        pl.when(~pl.col(name).is_in(codes)).then(pl.col(name))
        for given, codes in missing.items()
        if (name := table.find(given)) and table.frame[name].dtype.is_float()
    ]
    return replace(table, frame=table.frame.with_columns(blanked))


def with_sums(table: Table, spec: Spec) -> Table:
    columns = [
        pl.Series(name, weighted_sum(TableCells(table), name, spec), nan_to_null=True)
        for name in spec.sums
    ]
    return replace(table, frame=table.frame.with_columns(columns))


def weighted_sum(cells: Cells, name: str, spec: Spec) -> Floats:
    terms = spec.sums[name]
    parts = np.array([weight * cells.numbers(term) for term, weight in terms.items()])
    none = np.isnan(parts) & np.isin(list(terms), spec.zeros)[:, None]
    return np.where(none, 0, parts).sum(axis=0)


def readings_of(rows: Ordered, spec: Spec, time: Floats) -> Readings:
    running = holds(spec.when, rows.table) if spec.when else np.ones(len(rows), bool)
    return Readings(
        tags_of(TableCells(rows.table), spec), time, groups_of(rows.table, spec), running
    )


def tags_of(cells: Cells, spec: Spec) -> Floats:
    """A column for each of `spec.tags`."""
    values = np.empty((len(cells), len(spec.tags)), order="F")
    columns = iter(values.T)
    unknown = []
    for name in spec.inputs:
        if name not in spec.categories:
            next(columns)[:] = cells.numbers(name)
            continue
        levels = _level_numbers(cells.texts(name), list(spec.categories[name]))
        unknown.append(levels == -1)
        for index, share in enumerate(spec.categories[name].values()):
            # A grade never seen is taken for the average of those that were.
            next(columns)[:] = np.select(
                [levels == -2, levels == -1], [np.nan, share], levels == index
            )
    for flags in unknown:
        next(columns)[:] = flags
    for name in spec.constants:
        next(columns)[:] = cells.numbers(name) if cells.has(name) else np.nan
    return values


def _level_numbers(words: list[str], levels: list[str]) -> Ints:
    """Each word's place among `levels`; -1 for a new word, and -2 for a blank."""
    known = {"": -2} | {fold(level): index for index, level in enumerate(levels)}
    number = {word: known.get(fold(word), -1) for word in set(words)}
    return np.array([number[word] for word in words], np.int64)


def groups_of(table: Table, spec: Spec) -> Ints:
    if spec.group is None:
        return np.zeros(table.frame.height, np.int64)
    return group_numbers(texts(table, spec.group))


def group_numbers(names: list[str]) -> Ints:
    """A number for each group that is the same in every file."""
    number = {
        name: int.from_bytes(hashlib.blake2b(fold(name).encode(), digest_size=7).digest())
        for name in set(names)
    }
    return np.array([number[name] for name in names], np.int64)


def clock_of(rows: Ordered, spec: Spec, last_time: float, last_key: list[str]) -> Floats:
    """Each row's time. Without a time column, a row is one step, and a gap in the keys more."""
    if rows.seconds is not None:
        return rows.seconds
    keys = texts(rows.table, spec.key) if spec.key else []
    return counted_clock(len(rows), keys, spec, last_time, last_key)


def counted_clock(
    count: int, keys: list[str], spec: Spec, last_time: float, last_key: list[str]
) -> Floats:
    steps = np.ones(count)
    if keys:
        jumps = key_jumps([*(last_key or [""]), *keys])
        steps = np.where(jumps > spec.key_gap, jumps / spec.key_step, 1.0)
    return last_time + np.cumsum(steps)


def labs_of(table: Table, spec: Spec) -> Floats:
    """The lab columns as written. A file without the target has no results."""
    if table.find(spec.target) is None:
        return np.full((table.frame.height, len(spec.results)), np.nan)
    return np.column_stack([table.numbers(name) for name in spec.results])


def samples_of(labs: Floats, time: Floats, group: Ints, spec: Spec) -> Floats:
    """The lab columns with what an export filled in between samples made blank."""
    samples = labs.copy()
    for index, name in enumerate(spec.results):
        if name in spec.fillings:
            samples[:, index] = real_samples(labs[:, index], time, group, spec.fillings[name])
    return samples


def reported_of(table: Table, spec: Spec) -> Floats:
    if spec.reported and table.find(spec.target):
        reported = seconds_of(table, spec.reported)
        return np.where(
            np.isnan(reported), seconds_of(table, str(spec.time)) + spec.lateness, reported
        )
    return np.full(table.frame.height, np.nan)


def results_of(
    samples: Floats, time: Floats, reported: Floats, first: int, spec: Spec
) -> LabResults:
    """The results among rows numbered from `first`, each due after the delay and its report."""
    rows = np.flatnonzero(np.isfinite(samples[:, 0]))
    results = LabResults.of(first + rows, samples[rows], time[rows], spec.delay)
    results.reported = np.fmax(results.reported, reported[rows])
    if any(filling.interpolated for filling in spec.fillings.values()):
        results.wait += 1
        results.reported += spec.step
    return results


def labels_of(table: Table, places: Ints, spec: Spec) -> pl.DataFrame:
    names = [
        name for name in (spec.time, spec.key or spec.evident_key) if name and table.find(name)
    ]
    numbers = [] if names else [pl.Series("row", places + 1)]
    names += [spec.group] if spec.group else []
    return pl.DataFrame([*numbers, *(table.frame[table.column(n)].alias(n) for n in names)])


def labelled(labels: pl.DataFrame, columns: Mapping[str, Floats | Texts]) -> pl.DataFrame:
    """Our columns after the rows' labels. A label that has one of our names gets a prefix."""
    series = [
        pl.Series(name, values.tolist(), pl.String)
        if values.dtype == object
        else pl.Series(name, values, nan_to_null=True)
        for name, values in columns.items()
    ]
    renamed = [
        column.alias(f"file {column.name}") if column.name in columns else column
        for column in labels
    ]
    return pl.DataFrame([*renamed, *series])
