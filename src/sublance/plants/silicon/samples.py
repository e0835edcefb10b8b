"""A furnace's tables with one row a cast, where the lab samples a cast several times."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sublance.base.languages import _
from sublance.base.lengths import rows_and_seconds
from sublance.engine.history.further_samples import first_of_each, last_filled
from sublance.io.order import put_in_order, take
from sublance.io.reading import Source, Table
from sublance.io.source import name_column
from sublance.training.job import Job, prepare_tables, read_for
from sublance.training.options import FitOptions

LONGEST_CAST = 6 * 3600.0
"""Seconds. A number that comes again later than this, as a day's casts do, is another cast."""


def prepare_casts(sources: Sequence[Source], options: FitOptions) -> Job:
    """As `prepare`, where the rows that share a cast's number become one row."""
    tables, is_one_file = read_for(sources, options), len(sources) == 1
    named = [options.target, *options.lab]
    job = _job_by_cast(tables, options, named, is_one_file)
    if job is None:
        return prepare_tables(tables, options, is_one_file)
    # The fit may find more columns that come with the sample than were named.
    if len(job.spec.results) > len(named):
        return _job_by_cast(tables, options, job.spec.results, is_one_file) or job
    return job


def _job_by_cast(
    tables: list[Table], options: FitOptions, lab: list[str], is_one_file: bool
) -> Job | None:
    """None if no cast was sampled twice."""
    holders = [t for t in tables if options.key and t.find(options.target) and t.find(options.key)]
    if len(holders) != 1 or (found := _by_cast(holders[0], options, lab)) is None:
        return None
    samples, (casts, length) = holders[0], found
    if seconds := rows_and_seconds(options.delay)[1]:
        # The lab's time counts from the last sample, and the cast has the time of its first.
        options = replace(options, delay=f"{math.ceil(seconds + length)}s")
    job = prepare_tables([casts if t is samples else t for t in tables], options, is_one_file)
    note = _(
        "{samples:,} samples are of {casts:,} casts. A cast has the readings of its first sample, "
        "and the analysis of its last.",
        samples=samples.frame.height,
        casts=casts.frame.height,
    )
    job.notes.insert(0, note)
    return job


def _by_cast(table: Table, options: FitOptions, lab: list[str]) -> tuple[Table, float] | None:
    """None if no cast has two rows. Else also the seconds within which most are sampled."""
    time = table.find(options.time) if options.time else next(iter(table.times), None)
    rows = put_in_order(table, time, options.key)
    table = rows.table
    seconds = np.full(len(rows), np.nan) if rows.seconds is None else rows.seconds
    firsts = first_of_each(name_column(table, options.key), seconds, LONGEST_CAST)
    if len(leading := np.unique(firsts)) == len(firsts):
        return None
    results = [
        pl.Series(column, last_filled(table.numbers(column), firsts), nan_to_null=True)
        for column in dict.fromkeys(filter(None, map(table.find, lab)))
    ]
    lengths = np.nan_to_num(last_filled(seconds, firsts) - seconds)[leading]
    casts = take(replace(table, frame=table.frame.with_columns(results)), leading)
    return casts, float(np.quantile(lengths, 0.95))
