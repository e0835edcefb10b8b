"""What every command does with its progress and its files."""

import io
import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sublance.base.errors import SublanceError
from sublance.base.languages import _, in_english, joined
from sublance.base.messages import status_counts
from sublance.base.progress import Progress
from sublance.io.database_url import file_of

if TYPE_CHECKING:
    import polars as pl

_QUIET_SECONDS = 1.0  # work that is done sooner shows no progress
_TERMINAL_SECONDS, _LOG_SECONDS = 0.1, 5.0  # between two reports of progress

AsJson = Annotated[bool, typer.Option("--json", help="Print only a summary, as JSON.")]


def print_json(summary: object) -> None:
    print(json.dumps(in_english(summary), ensure_ascii=False, allow_nan=False, indent=2))


@contextmanager
def progress_shown() -> Iterator[Progress]:
    """On standard error: one line that changes in a terminal, or a line now and then in a log."""
    from rich.cells import cell_len

    terminal = sys.stderr.isatty()
    due, width = time.monotonic() + (_QUIET_SECONDS if terminal else _LOG_SECONDS), 0

    def overwrite(text: str) -> None:
        nonlocal width
        print(f"\r{' ' * width}\r{text}", end="", file=sys.stderr, flush=True)
        width = cell_len(text)

    def show(stage: str, done: float) -> None:
        nonlocal due
        if time.monotonic() < due:
            return
        due = time.monotonic() + (_TERMINAL_SECONDS if terminal else _LOG_SECONDS)
        text = joined([stage, f"{100 * done:.0f} %"], ": ")
        if terminal:
            overwrite(text)
        else:
            print(text, file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if width:
            overwrite("")


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[str | Path]) -> None:
    """Refuse, before any work, to write over a folder, an input or another output."""
    taken = {file.resolve() for file in map(file_of, inputs) if file}
    for path in filter(None, outputs):
        if path.is_dir():
            raise SublanceError(_("{path} is a folder: name a file to write.", path=path))
        if path.resolve() in taken:
            raise SublanceError(
                _("{path} would be written over: choose another name for the output.", path=path)
            )
        taken.add(path.resolve())


def write_rows(rows: "pl.DataFrame", path: Path | None) -> None:
    """CSV or a workbook to a file, or CSV to standard output."""
    from sublance.io.writing import save_table, write_csv

    if path is None:
        # polars would report a closed pipe as an error that cannot be told from any other.
        text = io.BytesIO()
        write_csv(rows, text, iso_times=True)
        sys.stdout.buffer.write(text.getbuffer())
        sys.stdout.buffer.flush()  # so that --update keeps no rows whose estimates reached nobody
    else:
        save_table(rows, path)


def write_estimates(rows: "pl.DataFrame", out: Path | None) -> None:
    """As `write_rows`. Where they go to a file, say how many rows have each status."""
    write_rows(rows, out)
    if out:
        print(_("Wrote {path}: {statuses}.", path=out, statuses=status_counts(rows["status"])))
