"""`sublance what-if`."""

from pathlib import Path
from typing import Annotated

import typer

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.cli.output import AsJson, print_json


def what_if(
    sensor: Annotated[Path, typer.Argument(metavar="SENSOR", help="A file that fit wrote.")],
    change: Annotated[
        list[str],
        typer.Option(metavar="TAG=+3", help="As +3, -3 or +5%, or a new value. May be repeated."),
    ],
    as_json: AsJson = False,
) -> None:
    """What the plant's history says a lasting change of a tag would do, or that it cannot tell."""
    from sublance.plants.folders import load

    if wrong := [item for item in change if "=" not in item]:
        raise SublanceError(_("--change takes TAG=+3, not {text!r}.", text=wrong[0]))
    answer = load(sensor).what_if(dict(item.rsplit("=", 1) for item in change))
    if as_json:
        print_json(answer.summary)
    else:
        print(answer)
