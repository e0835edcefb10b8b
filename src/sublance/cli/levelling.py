"""`sublance levelling`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sublance.cli.output import AsJson, check_outputs, print_json, progress_shown, write_rows
from sublance.cli.plant import Config, Files, Folder, plant_commands

if TYPE_CHECKING:
    import polars as pl

commands = plant_commands("levelling", "Hot-strip mill: the levelling preset of the next bar.")

Fitted = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that fit wrote.")]
Rows = Annotated[Path | None, typer.Option(metavar="CSV", help="Default: print the rows.")]
Update = Annotated[bool, typer.Option("--update", help="Keep these rows in the sensors.")]


def check_rows(out: Path | None, folder: Path, files: list[Path]) -> None:
    """Refuse to write the rows over an input, or over what fit saved."""
    saved = [path for path in folder.glob("*") if path.suffix in (".sensor", ".toml", ".practice")]
    check_outputs([out], [*files, *saved])


def write_estimates(rows: "pl.DataFrame", out: Path | None) -> None:
    write_rows(rows, out)
    if out:
        counts = Counter(rows["status"]).most_common()
        print(f"Wrote {out}: {', '.join(f'{count:,} {status}' for status, count in counts)}.")


@commands.command()
def fit(
    files: Files, config: Config = None, out: Folder = Path("levelling"), as_json: AsJson = False
) -> None:
    """Select the good coils, rate the stands, screen the variables and fit the presets."""
    from sublance.plants import levelling

    check_outputs([out / "levelling.html"], files)
    with progress_shown() as progress:
        mill = levelling.fit(files, config, progress=progress)
        mill.save(out)
        mill.report(out / "levelling.html")
    if as_json:
        print_json(mill.summary)
    else:
        print(f"{mill}\nSensors and report: {out}")


@commands.command()
def preset(folder: Fitted, files: Files, out: Rows = None, update: Update = False) -> None:
    """Each new bar's presets, from its roughing data and centre line."""
    from sublance.plants import levelling

    check_rows(out, folder, files)
    mill = levelling.load(folder)
    rows = mill.preset(files, update=update)
    write_estimates(rows, out)
    if update:
        mill.save(folder)


@commands.command()
def prepare(folder: Fitted, files: Files, out: Rows = None) -> None:
    """One row a bar, with head camber and mean deviation: what predict and serve need."""
    from sublance.plants import levelling

    check_rows(out, folder, files)
    write_rows(levelling.load(folder).prepare(files), out)
