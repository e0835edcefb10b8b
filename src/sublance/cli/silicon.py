"""`sublance silicon`."""

import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from sublance.base.files import sole_update
from sublance.base.languages import in_language, reworded
from sublance.cli.output import AsJson, print_json, progress_shown
from sublance.cli.plant import Config, Files, Fitted, Folder, Update, fit_into, plant_commands

commands = plant_commands("silicon", "Blast furnace: the silicon of the next casts.")


@commands.command()
def fit(
    files: Files, config: Config = None, out: Folder = Path("silicon"), as_json: AsJson = False
) -> None:
    """Build and backtest a sensor for each of the next casts."""
    from sublance.plants import silicon

    fit_into(out / "silicon.html", files, as_json, partial(silicon.fit, files, config))


@commands.command()
def forecast(
    folder: Fitted,
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE...]", help="The latest casts.")
    ] = None,
    update: Update = False,
    as_json: AsJson = False,
) -> None:
    """The next casts: silicon, band, direction, and the chance of leaving the window."""
    from sublance.plants import silicon
    from sublance.plants.silicon.folder import save_folder
    from sublance.plants.silicon.wording import forecast_lines

    with sole_update(folder) if update else nullcontext():
        furnace = silicon.load(folder)
        # A frame keeps a message's text, which cannot be reworded later.
        with in_language("en") if as_json else nullcontext():
            casts = furnace.forecast(files or None, update=update)
        if update:
            save_folder(furnace.application, folder)
    for note in reworded(furnace.notes):
        print(note, file=sys.stderr)
    if as_json:
        print_json(casts.to_dicts())
    else:
        print("\n".join(forecast_lines(casts, furnace.config)))


@commands.command()
def paper(
    files: Files,
    config: Config = None,
    seeds: Annotated[int, typer.Option(metavar="N", min=2, max=1000)] = 30,
    as_json: AsJson = False,
) -> None:
    """Run the published set-up: a 4-8-1 network from a GA start, beside a random start."""
    from sublance.plants.silicon.paper import paper_text, run_paper

    with progress_shown() as progress:
        found = run_paper(files, config, seeds, progress)
    if as_json:
        print_json(found)
    else:
        print(paper_text(found))
