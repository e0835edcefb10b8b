"""`sublance levelling`."""

from functools import partial
from pathlib import Path

from sublance.cli.output import (
    AsJson,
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
    """Select the good coils, rate the stands, screen the variables and fit the presets."""
    from sublance.plants import levelling

    fit_into(out / "levelling.html", files, as_json, partial(levelling.fit, files, config))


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
