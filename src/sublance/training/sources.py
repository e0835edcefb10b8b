"""Which table holds the target, how the others join it, and which numbers stand for no value."""

import numpy as np

from sublance.base.errors import SublanceError, listing, unknown_column
from sublance.engine.spec import Spec
from sublance.io.condition import condition_columns
from sublance.io.join import joined, plan_join
from sublance.io.order import Ordered, take
from sublance.io.reading import Table, missing_codes, parse_missing
from sublance.training.options import FitOptions, span


def main_table(
    tables: list[Table], target: str, one_file: bool
) -> tuple[Table, list[Table], list[str]]:
    """The table that holds the target, and the others."""
    holders = sorted((t for t in tables if t.find(target)), key=lambda t: -t.frame.height)
    if not holders:
        columns = [name for table in tables for name in table.frame.columns]
        raise unknown_column(listing([table.name for table in tables]), target, columns)
    main = holders[0]
    if len(holders) > 1 and not one_file:
        odd = sorted(set(main.frame.columns) ^ set(holders[1].frame.columns))
        raise SublanceError(
            f"{main.name} and {holders[1].name} both hold {target}, but are not parts of one "
            f"table: only one of them has {listing(odd)}."
        )
    column = main.frame[main.column(target)]
    if not column.dtype.is_float() and column.count():
        raise SublanceError(
            f"The target {column.name!r} of {main.name} holds text such as "
            f"{str(column.drop_nulls()[0])!r}, and a sensor can only estimate numbers."
        )
    notes = [f"{t.name} also holds {target} and is not used: --sheet chooses." for t in holders[1:]]
    return main, [table for table in tables if table not in holders], notes


def join_all(
    rows: Ordered,
    others: list[Table],
    readable: int,
    spec: Spec,
    options: FitOptions,
    notes: list[str],
    one_file: bool,
) -> Ordered:
    max_age, window = (
        span(name, length or 0)
        for name, length in (("--max-age", options.max_age), ("--window", options.window))
    )
    training = rows.take(slice(readable))
    for other in others:
        try:
            join, reached = plan_join(other, training, spec, max_age.seconds, window.seconds)
        except SublanceError as error:
            if not one_file:
                raise
            notes.append(f"A sheet is not used. {error}")  # workbooks often carry notes or charts
            continue
        spec.joins.append(join)
        find_codes(take(other, np.flatnonzero(reached)), join.columns, spec, options)
        rows = joined(rows, other, join, spec)
    return rows


def find_codes(training: Table, columns: dict[str, str], spec: Spec, options: FitOptions) -> None:
    given = parse_missing(options.missing)
    tested = {training.find(name) for name in condition_columns(spec.when)} if spec.when else set()
    for ours, own in columns.items():
        if training.frame[own].dtype.is_float():
            values = training.numbers(own)
            if own in tested:  # here a zero is a stop, not a failed reading
                values = values[values != 0]
            if codes := missing_codes(own, values, given):
                spec.missing[ours] = codes


def keep_used_joins(spec: Spec, table: Table) -> None:
    tested = [table.column(name) for name in condition_columns(spec.when)] if spec.when else []
    used = {*spec.read_inputs, *spec.lab_columns, *tested}
    for join in spec.joins:
        join.columns = {
            ours: own for ours, own in join.columns.items() if used & {ours, join.mean_of(ours)}
        }
    spec.joins = [join for join in spec.joins if join.columns]
