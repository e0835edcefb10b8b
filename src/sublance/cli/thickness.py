"""`sublance thickness`."""

from functools import partial
from pathlib import Path

from sublance.cli.output import AsJson, write_rows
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

commands = plant_commands("thickness", "Rolling mill: strip thickness before the gauge reads it.")


@commands.command()
def fit(
    files: Files, config: Config = None, out: Folder = Path("thickness"), as_json: AsJson = False
) -> None:
    """Pair the gauge's readings with the strip, and backtest the online model and its rivals."""
    from sublance.plants import thickness
    from sublance.plants.thickness.folder import REPORT

    fit_into(out / REPORT, files, as_json, partial(thickness.fit, files, config))


@commands.command()
def estimate(folder: Fitted, files: Files, out: Rows = None, update: Update = False) -> None:
    """The thickness in mm of each new row, learning from the gauge as its readings come."""
    from sublance.plants import thickness

    go_on_from(folder, files, out, update, thickness.load, thickness.Stand.estimate)


@commands.command()
def prepare(folder: Fitted, files: Files, out: Rows = None) -> None:
    """Show the pairing: each piece beside its own reading, and the time when that came."""
    from sublance.plants import thickness

    check_rows(out, folder, files)
    write_rows(thickness.load(folder).prepare(files), out)
