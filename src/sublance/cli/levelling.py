"""`sublance levelling`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from sublance.base.languages import _
from sublance.cli.output import AsJson, print_json, write_rows
from sublance.cli.plant import (
    Config,
    Files,
    Fitted,
    Folder,
    Rows,
    Update,
    check_rows,
    fit_into,
    go_on_from,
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

    go_on_from(folder, files, out, update, levelling.load, levelling.Mill.preset)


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
