"""Gives every command the option --lang."""

import inspect
from functools import wraps
from typing import Annotated, Any

import typer

from sublance.base.languages import Language, set_usual_language
from sublance.cli.options import Command, with_parameters


def _choose(context: typer.Context, language: Language | None) -> None:
    source = context.get_parameter_source("lang")
    is_typed = source is not None and source.name == "COMMANDLINE"
    # A command must not put the environment's language over one that was typed before it.
    if language and (is_typed or context.parent is None):
        set_usual_language(language)


# It is eager, so that a fault in another option is already worded in the language.
Lang = Annotated[
    Language | None,
    typer.Option(
        "--lang",
        metavar="en|zh|ru",
        envvar="SUBLANCE_LANG",
        callback=_choose,
        is_eager=True,
        help="The language of summaries, reports, reasons and errors.",
    ),
]


def add_to_commands(app: typer.Typer) -> None:
    for command in app.registered_commands:
        if command.callback:
            command.callback = _taking_language(command.callback)
    for group in app.registered_groups:
        if group.typer_instance:
            add_to_commands(group.typer_instance)


def _taking_language(command: Command) -> Command:
    @wraps(command)
    def run(lang: Language | None, **others: Any) -> None:
        command(**others)

    added = inspect.Parameter("lang", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Lang)
    return with_parameters(run, [*inspect.signature(command).parameters.values(), added])
