"""`sublance inspect`: what was understood of a file."""

import sys
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sublance.base.detection_limits import value_beyond_limit
from sublance.base.errors import SublanceError, listing, unknown_column
from sublance.cli.options import takes_options
from sublance.cli.output import AsJson, print_json, write_rows
from sublance.io.options import FILE_OPTIONS
from sublance.training.options import FIT_OPTIONS

if TYPE_CHECKING:
    from sublance.io.reading import Table

_WIDEST_CELL = 26  # only a column's name may be wider


@takes_options({"missing": FIT_OPTIONS["missing"], **FILE_OPTIONS})
def inspect(
    reading: dict[str, Any],
    files: Annotated[
        list[str | Path], typer.Argument(help="CSV, text, Excel or Parquet files, or a database.")
    ],
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the table as it was read.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show how a file is read: its header, columns, missing values, clocks and gaps."""
    from sublance.io.reading import ReadOptions, parse_missing, read_tables
    from sublance.io.reading.summary import summarise

    if as_csv and as_json:
        raise SublanceError("Give --csv or --json, not both.")
    missing = parse_missing(reading.pop("missing", []))
    tables = read_tables(files, ReadOptions.of(reading))
    names = listing([table.name for table in tables])
    for name in filter(None, missing):
        if not any(table.find(name) for table in tables):
            columns = [column for table in tables for column in table.frame.columns]
            raise unknown_column(names, name, columns)
    if as_csv:
        if len(tables) > 1:
            raise SublanceError(
                f"--csv prints one table, and there are {len(tables)}: {names}. "
                "Give one file, and choose its sheet with --sheet."
            )
        _print_table(tables[0])
        return
    summaries = [summarise(table, missing) for table in tables]
    if as_json:
        print_json({"tables": summaries})
    else:
        print("\n\n".join("\n".join(_lines(summary)) for summary in summaries))


def _print_table(table: "Table") -> None:
    import polars as pl

    clock_first = dict.fromkeys([*table.times[:1], *table.frame.columns])
    frame = table.frame[list(clock_first)]
    whole = [
        cells.cast(pl.Int64)
        for cells in frame
        if cells.dtype == pl.Float64 and ((cells % 1 == 0) & (cells.abs() < 1e15)).all()
    ]
    write_rows(frame.with_columns(whole), None)
    for note in [*table.notes, *table.rejections(frame.columns)]:
        print(note, file=sys.stderr)


def _lines(summary: dict[str, Any]) -> Iterator[str]:
    columns = summary["columns"]
    yield f"{summary['name']}: {summary['rows']:,} rows, {len(columns)} columns"
    settings = [
        f"{key.replace('_', ' ')} {summary[key]!r}"
        for key in ("header_row", "encoding", "separator", "decimal", "date_order")
        if summary[key]
    ]
    if settings:
        yield f"Read with {', '.join(settings)}."
    yield from summary["notes"]
    yield ""
    yield from _aligned(
        [["Column", "Kind", "Unit", "Lowest", "Highest", "Missing"]]
        + [
            [_shown(column[key]) for key in ("name", "kind", "unit", "min", "max", "missing")]
            for column in columns
        ]
    )
    findings = [*map(_clock_line, summary["clocks"])]
    for column in columns:
        name = _shown(column["name"])
        findings += [
            f"{name}: {word['word'][:60]!r} {_meaning(word['word'])} "
            f"({word['count']:,}x, first in row {word['first_row']})."
            for word in column["rejected"]
        ]
        findings += [
            f"{name}: {_shown(code['code'])} stands for missing ({code['count']:,}x); "
            f'--missing "{name}=none" keeps it.'
            for code in column["codes"]
        ]
    if findings:
        yield ""
        yield from findings


def _meaning(word: str) -> str:
    value = value_beyond_limit(word)
    return "is missing" if value is None else f"counts as {value:g}"


def _clock_line(clock: dict[str, Any]) -> str:
    facts = [clock["order"]]
    if clock["step_seconds"]:
        facts.append(f"usual step {timedelta(seconds=clock['step_seconds'])}")
    facts += [f"UTC{seconds / 3600:+g}" for seconds in clock["utc_offsets_seconds"]]
    if clock["repeats"]:
        facts.append(f"repeated times: {clock['repeats']:,}")
    if gap := clock["longest_gap"]:
        longest = timedelta(seconds=gap["seconds"])
        facts.append(f"gaps: {clock['gaps']:,}, the longest {longest} after {gap['after']}")
    else:
        facts.append("no gaps")
    return f"Clock {clock['column']!r}: {', '.join(facts)}."


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.7g}"
    text = "" if value is None else str(value)
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    from rich.cells import cell_len, set_cell_size  # a Chinese character is two cells wide

    widths = [max(map(cell_len, cells)) for cells in zip(*rows, strict=True)]
    widths[1:] = [min(width, _WIDEST_CELL) for width in widths[1:]]
    for row in rows:
        yield "  ".join(map(set_cell_size, row, widths)).rstrip()
