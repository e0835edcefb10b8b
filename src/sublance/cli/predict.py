"""`sublance predict`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from sublance.cli.options import takes_options
from sublance.cli.output import check_outputs, progress_shown, write_estimates
from sublance.io.options import FILE_OPTIONS


@takes_options(FILE_OPTIONS)
def predict(
    reading: dict[str, Any],
    sensor: Annotated[Path, typer.Argument(metavar="SENSOR", help="A file that fit wrote.")],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="The new rows.")],
    out: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Default: print the estimates.")
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Keep these rows and results in the sensor file.")
    ] = False,
) -> None:
    """Estimate new rows, going on from where the sensor's history ended."""
    from sublance.api import sensor as api
    from sublance.base import store
    from sublance.io import prediction
    from sublance.io.reading import ReadOptions

    check_outputs([out], [sensor, *files])
    options = ReadOptions.of(reading)
    with progress_shown() as progress:
        done = prediction.predict(api.load(sensor).state, files, options, progress)
    # The estimates go first: if they cannot be written, the rows are still new to the sensor.
    write_estimates(done.rows, out)
    if update:
        store.save(done.after, sensor)
    for note in done.notes:
        print(note, file=sys.stderr)
    if out and update:
        print(f"Updated {sensor}.")
