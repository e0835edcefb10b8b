"""`sublance alumina`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from sublance.cli.output import AsJson, check_outputs
from sublance.cli.plant import (
    Config,
    Files,
    Fitted,
    Folder,
    Rows,
    Update,
    fit_into,
    go_on_from,
    plant_commands,
)

commands = plant_commands("alumina", "Pot line: alumina concentration between bath analyses.")


@commands.command()
def fit(
    files: Files, config: Config = None, out: Folder = Path("alumina"), as_json: AsJson = False
) -> None:
    """Fit sensors to the daily reports, follow the log if there is one, and rank the pots."""
    from sublance.plants import alumina

    _line_into(out / "alumina.html", files, as_json, partial(alumina.fit, files, config))


@commands.command()
def track(
    files: Files, config: Config = None, out: Folder = Path("alumina"), as_json: AsJson = False
) -> None:
    """Alumina between analyses, lean-bath warnings and the worst pots, with no daily sensors."""
    from sublance.plants import alumina

    _line_into(out / "pots.html", files, as_json, partial(alumina.track, files, config))


@commands.command()
def estimate(folder: Fitted, files: Files, out: Rows = None, update: Update = False) -> None:
    """Go on from where the folder's log ended, with a newer log, newer analyses, or both."""
    from sublance.plants import alumina

    go_on_from(folder, files, out, update, alumina.load, alumina.RunningLine.estimate)


def _line_into(report: Path, files: Files, as_json: bool, work: Callable[..., Any]) -> None:
    """A line saves tables too, and an input may well have one of their names."""
    from sublance.plants.alumina.line import SAVED

    check_outputs([report.parent / name for name in SAVED], files)
    fit_into(report, files, as_json, work)
