"""`sublance inspect`: what was understood of a file."""

import sys
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sublance.base.detection_limits import value_beyond_limit
from sublance.base.errors import SublanceError, listing, unknown_column
from sublance.base.languages import N_, _, joined, ngettext
from sublance.cli.options import takes_options
from sublance.cli.output import AsJson, print_json, write_rows
from sublance.io.options import FILE_OPTIONS
from sublance.training.options import FIT_OPTIONS

if TYPE_CHECKING:
    from sublance.io.reading import Table

_WIDEST_CELL = 26  # only a column's name may be wider
_LONGEST_WORD = 60
_SETTINGS = {
    "header_row": N_("header row {value}"),
    "encoding": N_("encoding {value!r}"),
    "separator": N_("separator {value!r}"),
    "decimal": N_("decimal {value!r}"),
    "date_order": N_("date order {value!r}"),
}
_HEADINGS = {
    "name": N_("Column"),
    "kind": N_("Kind"),
    "unit": N_("Unit"),
    "min": N_("Lowest"),
    "max": N_("Highest"),
    "missing": N_("Missing"),
}
_KINDS = {"number": N_("number"), "text": N_("text"), "time": N_("time")}
_ORDERS = {
    "oldest first": N_("oldest first"),
    "newest first": N_("newest first"),
    "mixed": N_("in no order"),
}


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
        raise SublanceError(_("Give --csv or --json, not both."))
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
                _(
                    "--csv prints one table, and there are {count}: {sources}. Give one file, and "
                    "choose its sheet with --sheet.",
                    count=len(tables),
                    sources=names,
                )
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
    size = [
        ngettext("{count:,} row", "{count:,} rows", summary["rows"]),
        ngettext("{count:,} column", "{count:,} columns", len(columns)),
    ]
    yield joined([summary["name"], joined(size, ", ")], ": ")
    if settings := [_(text, value=summary[key]) for key, text in _SETTINGS.items() if summary[key]]:
        yield _("Read with {settings}.", settings=joined(settings, ", "))
    yield from summary["notes"]
    yield ""
    yield from _aligned([[*map(_, _HEADINGS.values())], *map(_cells_of, columns)])
    findings = [*map(_clock_line, summary["clocks"])]
    for column in columns:
        name = _shown(column["name"])
        findings += [_word_line(name, **word) for word in column["rejected"]]
        findings += [_code_line(name, **code) for code in column["codes"]]
    if findings:
        yield ""
        yield from findings


def _cells_of(column: dict[str, Any]) -> list[str]:
    worded = column | {"kind": _(_KINDS[column["kind"]])}
    return [_shown(worded[key]) for key in _HEADINGS]


def _word_line(column: str, word: str, count: int, first_row: int) -> str:
    value = value_beyond_limit(word)
    if len(word) > _LONGEST_WORD:
        word = word[:_LONGEST_WORD]
    found = {"column": column, "word": word, "count": count, "row": first_row}
    if value is None:
        return _("{column}: {word!r} is missing ({count:,}x, first in row {row}).", **found)
    return _(
        "{column}: {word!r} counts as {value:g} ({count:,}x, first in row {row}).",
        value=value,
        **found,
    )


def _code_line(column: str, code: float, count: int) -> str:
    return _(
        '{column}: {code} stands for missing ({count:,}x); --missing "{column}=none" keeps it.',
        column=column,
        code=_shown(code),
        count=count,
    )


def _clock_line(clock: dict[str, Any]) -> str:
    facts: list[str] = [_(_ORDERS[clock["order"]])]
    if clock["step_seconds"]:
        facts.append(_("usual step {step}", step=_hours(clock["step_seconds"])))
    facts += [f"UTC{seconds / 3600:+g}" for seconds in clock["utc_offsets_seconds"]]
    if clock["repeats"]:
        facts.append(_("repeated times: {count:,}", count=clock["repeats"]))
    if gap := clock["longest_gap"]:
        facts.append(
            _(
                "gaps: {count:,}, the longest {length} after {time}",
                count=clock["gaps"],
                length=_hours(gap["seconds"]),
                time=gap["after"],
            )
        )
    else:
        facts.append(_("no gaps"))
    return _("Clock {column!r}: {facts}.", column=clock["column"], facts=joined(facts, ", "))


def _hours(seconds: float) -> str:
    """Hours, minutes and seconds, after any whole days."""
    length = timedelta(seconds=seconds)
    if not length.days:
        return str(length)
    rest = length - timedelta(days=length.days)
    return ngettext("{count:,} day, {time}", "{count:,} days, {time}", length.days, time=rest)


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
