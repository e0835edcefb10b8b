"""`sublance demo`."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.cli import serve
from sublance.cli.output import progress_shown

PLANTS = ("silicon", "alloy", "levelling", "thickness", "alumina", "heats")


def demo(
    plant: Annotated[
        str | None,
        typer.Argument(metavar="[PLANT]", help=f"{', '.join(PLANTS)}. Default: fit and predict."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to fill.")] = Path("demo"),
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Another simulated history.")] = 0,
    live: Annotated[
        bool, typer.Option("--live", help="Play the plant through the service.")
    ] = False,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="For --live.")] = 8000,
) -> None:
    """Run the whole job on a simulated plant."""
    if plant and plant.lower() not in PLANTS:
        raise SublanceError(
            _("There is no plant {name!r}. They are: {names}.", name=plant, names=listing(PLANTS))
        )
    if live:
        serve.demo_live(plant and plant.lower(), out, seed, port)
        return
    module = import_module(
        f"sublance.plants.{plant.lower()}.demo" if plant else "sublance.plants.demo"
    )
    with progress_shown() as progress:
        text = module.demo(out, seed, progress)
    print(_("Simulated data: these figures prove nothing about a real plant."), text, sep="\n\n")
