"""What the plant commands share: their group, its `init`, and the usual arguments."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from sublance.base.errors import SublanceError, listing
from sublance.base.files import sole_update, write_text
from sublance.base.languages import _, joined
from sublance.cli.output import check_outputs, print_json, progress_shown, write_estimates

Files = Annotated[list[str | Path], typer.Argument(metavar="FILE...", help="The plant's tables.")]
Config = Annotated[
    Path | None,
    typer.Option(metavar="TOML", help="What init drafted. Default: guess from the column names."),
]
Folder = Annotated[Path, typer.Option(metavar="DIR", help="The folder for sensors and report.")]
Fitted = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that fit wrote.")]
Rows = Annotated[Path | None, typer.Option(metavar="CSV", help="Default: print the rows.")]
Update = Annotated[bool, typer.Option("--update", help="Keep these rows in the sensors.")]

_SAVED_SUFFIXES = (".sensor", ".toml", ".practice")


def check_rows(out: Path | None, folder: Path, files: Files) -> None:
    """Refuse to write the rows over an input, or over what fit saved."""
    saved = [path for path in folder.glob("*") if path.suffix in _SAVED_SUFFIXES]
    check_outputs([out], [*files, *saved])


def fit_into(report: Path, files: Files, as_json: bool, fit: Callable[..., Any]) -> None:
    """Call `fit(progress=)`, save what it gives beside its report, and print its summary."""
    check_outputs([report], files)
    with progress_shown() as progress:
        fitted = fit(progress=progress)
        fitted.save(report.parent)
        fitted.report(report)
    if as_json:
        print_json(fitted.summary)
    else:
        print(fitted, _("Sensors and report: {folder}", folder=report.parent), sep="\n")


def go_on_from(
    folder: Path,
    files: Files,
    out: Path | None,
    update: bool,
    load: Callable[[Path], Any],
    answer: Callable[..., Any],
) -> None:
    """Write the rows that the method `answer` of the loaded plant gives for newer files."""
    from sublance.plants.folders import plant_of

    check_rows(out, folder, files)
    with sole_update(folder) if update else nullcontext():
        plant = load(folder)
        with progress_shown() as progress:
            rows = answer(plant, files, update=update, progress=progress)
        # The rows go first: if they cannot be written, they are still new to the plant.
        write_estimates(rows, out)
        if update:
            plant_of(folder).save_folder(plant.application, folder)
    for note in plant.notes:
        print(note, file=sys.stderr)


def plant_commands(plant: str, text: str) -> typer.Typer:
    """A group with `init`, which calls `draft` and `SCHEMA` of `sublance.plants.PLANT.config`."""
    group = typer.Typer(name=plant, help=text, no_args_is_help=True, rich_markup_mode=None)

    @group.command()
    def init(
        files: Files,
        out: Annotated[Path, typer.Option(metavar="TOML")] = Path(f"{plant}.toml"),
    ) -> None:
        """Draft the file that maps your columns and units to roles."""
        from sublance.io.reading import read_tables
        from sublance.plants.draft import as_toml, unplaced

        if out.exists():
            raise SublanceError(
                _("{path} exists and may hold your edits: remove it, or give --out.", path=out)
            )
        config = import_module(f"sublance.plants.{plant}.config")
        tables, schema = read_tables(files), config.SCHEMA
        document = config.draft(tables)
        write_text(as_toml(document, schema), out)
        print(
            _(
                "Wrote {path}. It is a guess from names and values: check each role and unit.",
                path=out,
            )
        )
        if left := unplaced(document, tables):
            named = _("Columns with no role: {columns}.", columns=listing(left, 60))
            print(joined([named, _(schema.unplaced)]))
        required = [name for name, role in schema.roles.items() if role.required]
        if lacking := [name for name in required if not document["columns"].get(name)]:
            print(_("Fill in what was not found: {roles}.", roles=listing(lacking, 30)))
        for sentence in schema.losses(document):
            print(sentence)

    return group
