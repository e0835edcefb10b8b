"""`sublance predict`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from sublance.base.errors import SublanceError
from sublance.base.files import sole_update
from sublance.base.languages import _
from sublance.cli.options import takes_options
from sublance.cli.output import check_outputs, progress_shown, write_estimates
from sublance.io.options import FILE_OPTIONS


@takes_options(FILE_OPTIONS)
def predict(
    reading: dict[str, Any],
    sensor: Annotated[
        Path, typer.Argument(metavar="SENSOR", help="A file that fit wrote, or a plant's folder.")
    ],
    files: Annotated[list[str | Path], typer.Argument(metavar="FILE...", help="The new rows.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="CSV or .xlsx. Default: print them.")
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Keep these rows and results in the sensor file.")
    ] = False,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="A tag has a new name. --update keeps this."),
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="TAG", help="An input is gone or bad. --update keeps this."),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add columns that say what each estimate is due to.")
    ] = False,
) -> None:
    """Estimate new rows, going on from where the sensor's history ended."""
    from sublance.plants.folders import load, save, stored_files

    check_outputs([out], [*stored_files(sensor), *files])
    with sole_update(sensor) if update else nullcontext():
        loaded = load(sensor)
        with progress_shown() as progress:
            rows = loaded.predict(
                files,
                update=True,
                rename=_new_names(rename or []),
                without=without or (),
                explain=explain,
                progress=progress,
                **reading,
            )
        # The estimates go first: if they cannot be written, the rows are still new to the sensor.
        write_estimates(rows, out)
        if update:
            save(loaded, sensor)
    for note in loaded.notes:
        print(note, file=sys.stderr)
    if out and update:
        print(_("Updated {path}.", path=sensor))


def _new_names(typed: list[str]) -> dict[str, str]:
    if wrong := [item for item in typed if "=" not in item]:
        raise SublanceError(_("--rename takes OLD=NEW, not {text!r}.", text=wrong[0]))
    return dict(item.split("=", 1) for item in typed)
