"""Lets a database stand wherever a command takes files."""

import inspect
from functools import wraps
from typing import Annotated, Any, get_args

import typer

from sublance.cli.options import Command, change_commands, with_parameters
from sublance.io.database_url import with_rows_named

_OPTIONS = {
    "table": typer.Option(
        metavar="NAME", help="With a database's URL for FILE: a table or view. May be repeated."
    ),
    "query": typer.Option(metavar="SQL", help="Or a SELECT. May be repeated."),
}


def add_to_commands(app: typer.Typer) -> None:
    """Each command that has the argument `files` gets --table and --query."""
    change_commands(app, _taking_databases)


def _taking_databases(command: Command) -> Command:
    parameters = dict(inspect.signature(command).parameters)
    if "files" not in parameters:
        return command

    @wraps(command)
    def run(
        files: list[str] | None, table: list[str] | None, query: list[str] | None, **others: Any
    ) -> None:
        command(files=with_rows_named(files or [], [*(table or []), *(query or [])]), **others)

    # A URL must stay text, since a path would lose one of its two slashes.
    _, argument = get_args(parameters["files"].annotation)
    parameters["files"] = parameters["files"].replace(annotation=Annotated[list[str], argument])
    for name, option in _OPTIONS.items():
        kind: Any = Annotated[list[str] | None, option]
        by_name = inspect.Parameter.KEYWORD_ONLY
        parameters[name] = inspect.Parameter(name, by_name, default=None, annotation=kind)
    return with_parameters(run, list(parameters.values()))
