"""New files as one ordered table, put together the way that `fit` put its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sublance.base.errors import SublanceError, listing, unknown_column
from sublance.base.names import fold
from sublance.engine.spec import Join, Spec
from sublance.io.join import joined
from sublance.io.order import (
    Ordered,
    on_clock,
    put_in_order,
    seconds_of,
    split_by,
    texts,
)
from sublance.io.reading import ReadOptions, Source, Table, read_tables
from sublance.io.stream import with_sums, without_codes


def assemble(
    sources: Sequence[Source], spec: Spec, options: ReadOptions, last_time: float
) -> Ordered:
    as_text = [
        name
        for name in (spec.key, spec.evident_key, spec.group, *spec.only, *spec.categories)
        if name
    ]
    expected = [spec.source_of(name) for name in (*spec.read_inputs, spec.target)]
    earlier = ReadOptions(**spec.reading)
    tables = read_tables(sources, replace(options, text=as_text), earlier, expected)
    tables = [on_clock(table, spec.utc_offset) for table in tables]
    for column, unit in spec.only.items():
        tables = [split_by(table, column).rows_of(unit) for table in tables]
        if not all(table.frame.height for table in tables):
            raise SublanceError(
                f"This sensor is for {column} {unit}, and a table has no such rows."
            )
    partners = [(join, _holder(tables, list(join.columns.values()))) for join in spec.joins]
    taken = {
        name for join in spec.joins for ours in join.columns for name in (ours, join.mean_of(ours))
    }
    own = [name for name in spec.read_inputs if name not in taken]
    if own or not partners:
        main = _holder(tables, own or [spec.target], rather=spec.target)
    else:
        holders = [table for table in tables if table.find(spec.target)]
        main = _with_new_rows(holders[0] if holders else None, partners, spec, last_time)
    if len(sources) > 1 and (
        unused := [t for t in tables if t.find(spec.target) and t is not main and not partners]
    ):
        raise SublanceError(f"{unused[0].name} and {main.name} do not have the same columns.")

    if spec.time and not main.find(spec.time) and main.times:  # exports name their clocks freely
        main = replace(main, aliases=main.aliases | {spec.time: main.times[0]})
    clocks = (spec.time, spec.key, spec.group, spec.evident_key) if spec.ordered else ()
    rows = put_in_order(main, *clocks)
    for join, other in partners:
        rows = joined(rows, other, join, spec)
    rows.table = with_sums(without_codes(rows.table, spec.missing), spec)
    return rows


def _holder(tables: list[Table], names: list[str], rather: str = "") -> Table:
    """The table that has all these columns, or an error that names one that is lacking."""

    def merit(table: Table) -> tuple[int, bool, int]:
        return sum(bool(table.find(n)) for n in names), bool(table.find(rather)), table.frame.height

    best = max(tables, key=merit)
    if lacking := [name for name in names if not best.find(name)]:
        error = unknown_column(best.name, lacking[0], best.frame.columns)
        more = f" It also lacks {listing(lacking[1:])}." if lacking[1:] else ""
        raise SublanceError(f"{error}{more}")
    return best


def _with_new_rows(
    lab: Table | None, partners: list[tuple[Join, Table]], spec: Spec, last_time: float
) -> Table:
    """The lab's rows, and more, numbered 0, for other keys or for the time past its last sample."""
    join, other = max(partners, key=lambda pair: pair[1].frame.height)
    frame = pl.DataFrame() if lab is None else lab.frame
    if join.by_key:
        key = str(spec.key) if lab is None else lab.column(str(spec.key))
        sampled = {"", *map(fold, texts(lab, key) if lab else ())}
        names = [name for name in (join.on, spec.group) if name]
        more = other.frame.select(
            pl.col(other.column(n)).alias(key if n == join.on else n) for n in names
        )
        if spec.time and other.times:
            more = more.with_columns(other.frame[other.times[0]].alias(spec.time))
        more = more.filter([fold(cell) not in sampled for cell in texts(other, join.on)])
        more = more.unique(key, keep="last", maintain_order=True)
        offset = 0
    else:
        time = str(spec.time) if lab is None else lab.find(str(spec.time)) or lab.times[0]
        on = other.find(join.on) or (other.times or [other.column(join.on)])[0]
        offset = int(other.offsets[on][-1]) if on in other.offsets else 0
        seconds = seconds_of(other, on)
        start = max(last_time, np.nanmax(seconds_of(lab, time))) if lab else last_time
        # Estimates keep the pace of the training samples, since lags are counted in those.
        first = max(np.ceil((np.nanmin(seconds) - start) / spec.step), 1)
        steps = np.arange(first, (np.nanmax(seconds) - start) // spec.step + 1)
        stamps = ((start + steps * spec.step + offset) * 1e6).round().astype("datetime64[us]")
        more = pl.DataFrame({time: stamps})
        if spec.group:
            named = other if other.find(spec.group) or lab is None else lab
            groups = named.frame[named.column(spec.group)].drop_nulls().unique(maintain_order=True)
            more = more.join(groups.alias(spec.group).to_frame(), how="cross")
    if lab is None and not more.height:
        raise SublanceError(f"{other.name} does not reach the sensor's next sample.")
    frame = pl.concat([frame, more], how="diagonal_relaxed") if lab else more
    base = lab or Table(other.name, frame, np.empty(0, np.int64), [spec.time] if spec.time else [])
    offsets = {
        name: np.append(kept, np.full(more.height, kept[-1])) for name, kept in base.offsets.items()
    }
    if lab is None and offset and spec.time:
        offsets = {spec.time: np.full(more.height, offset)}
    rows = np.append(base.rows, np.zeros(more.height, np.int64))
    return replace(base, frame=frame, rows=rows, offsets=offsets)
