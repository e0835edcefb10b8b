"""`sublance levelling`."""

import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from sublance.base.files import sole_update
from sublance.base.languages import _
from sublance.cli.output import (
    AsJson,
    print_json,
    write_estimates,
    write_rows,
)
from sublance.cli.plant import (
    Config,
    Files,
    Fitted,
    Folder,
    Rows,
    Update,
    check_rows,
    fit_into,
    plant_commands,
)

commands = plant_commands("levelling", "Hot-strip mill: the levelling preset of the next bar.")


@commands.command()
def fit(
    files: Files, config: Config = None, out: Folder = Path("levelling"), as_json: AsJson = False
) -> None:
    """Learn what the presets do and those of the good coils, and test both against the crews."""
    from sublance.plants import levelling

    fit_into(out / "levelling.html", files, as_json, partial(levelling.fit, files, config))


@commands.command()
def preset(folder: Fitted, files: Files, out: Rows = None, update: Update = False) -> None:
    """Each new bar's presets, from its roughing data and centre line."""
    from sublance.plants import levelling
    from sublance.plants.levelling.folder import save_folder

    check_rows(out, folder, files)
    with sole_update(folder) if update else nullcontext():
        mill = levelling.load(folder)
        # The presets go first: if they cannot be written, the bars are still new to the mill.
        write_estimates(mill.preset(files, update=update), out)
        if update:
            save_folder(mill.application, folder)
    for note in mill.notes:
        print(note, file=sys.stderr)


@commands.command()
def shadow(
    folder: Fitted,
    files: Files,
    out: Annotated[Path, typer.Option(metavar="HTML", help="The report.")] = Path("shadow.html"),
    rows: Annotated[Path | None, typer.Option(metavar="CSV", help="Also write each bar.")] = None,
    as_json: AsJson = False,
) -> None:
    """Set the presets beside what the crews did to rolled bars, and say if they would help."""
    from sublance.plants import levelling

    check_rows(out, folder, files)
    check_rows(rows, folder, [*files, out])
    trial = levelling.load(folder).shadow(files)
    trial.report(out)
    if rows:
        write_rows(trial.rows, rows)
    if as_json:
        print_json(trial.summary)
    else:
        print(trial, _("Report: {path}", path=out), sep="\n")


@commands.command()
def prepare(folder: Fitted, files: Files, out: Rows = None) -> None:
    """One row a bar, with its head's camber and mean deviation."""
    from sublance.plants import levelling

    check_rows(out, folder, files)
    write_rows(levelling.load(folder).prepare(files), out)
