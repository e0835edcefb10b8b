"""`sublance predict`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from sublance.base.files import sole_update
from sublance.cli.options import takes_options
from sublance.cli.output import check_outputs, progress_shown, write_estimates
from sublance.io.options import FILE_OPTIONS


@takes_options(FILE_OPTIONS)
def predict(
    reading: dict[str, Any],
    sensor: Annotated[
        Path, typer.Argument(metavar="SENSOR", help="A file that fit wrote, or a plant's folder.")
    ],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="The new rows.")],
    out: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Default: print the estimates.")
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Keep these rows and results in the sensor file.")
    ] = False,
) -> None:
    """Estimate new rows, going on from where the sensor's history ended."""
    from sublance.plants.folders import load, save, stored_files

    check_outputs([out], [*stored_files(sensor), *files])
    with sole_update(sensor) if update else nullcontext():
        loaded = load(sensor)
        with progress_shown() as progress:
            rows = loaded.predict(files, update=True, progress=progress, **reading)
        # The estimates go first: if they cannot be written, the rows are still new to the sensor.
        write_estimates(rows, out)
        if update:
            save(loaded, sensor)
    for note in loaded.notes:
        print(note, file=sys.stderr)
    if out and update:
        print(f"Updated {sensor}.")
