"""Gives every command the option --lang, and words a mistyped command line in that language."""

import inspect
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import (
    LANGUAGES,
    Language,
    _,
    current_language,
    joined,
    set_usual_language,
)
from sublance.base.options import fault_of
from sublance.cli.options import Command, change_commands, with_parameters

_VARIABLE = "SUBLANCE_LANG"

# Typer checks it and lists it, but `Program` has acted on it by then.
Lang = Annotated[
    Language | None,
    typer.Option(
        "--lang",
        metavar="en|zh|ru",
        envvar=_VARIABLE,
        help="The language of summaries, reports, reasons and errors.",
    ),
]


class UsageError(SublanceError):
    """The command line itself is wrong. Typer says so only in English."""


class Program(TyperGroup):
    """Sets the language before any word is parsed, since the fault may come before --lang."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        asked = _typed_language(args) or os.environ.get(_VARIABLE)
        if asked in LANGUAGES:
            set_usual_language(asked)
        with _usage_errors_worded():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _usage_errors_worded():
            return super().invoke(ctx)


def _typed_language(args: list[str]) -> str | None:
    """
    >>> _typed_language(["--lang", "ru", "fit", "--lang=zh"]), _typed_language(["fit", "--lang"])
    ('zh', None)
    """
    typed = None
    for word, following in zip(args, [*args[1:], None], strict=False):
        if word == "--lang":
            typed = following
        elif word.startswith("--lang="):
            typed = word.removeprefix("--lang=")
    return typed


@contextmanager
def _usage_errors_worded() -> Iterator[None]:
    try:
        yield
    except typer.TyperException as error:
        # With no words at all, the "error" is the help itself.
        if current_language() == "en" or error.message.startswith("Usage:"):
            raise
        context, parameter = getattr(error, "ctx", None), getattr(error, "param", None)
        command = f"{context.command_path if context else 'sublance'} --help"
        sentences = [_usage_fault(error), _("For help, run: {command}", command=command)]
        raise UsageError(joined(sentences), option=parameter.name if parameter else None) from error


def _usage_fault(error: typer.TyperException) -> str:
    """Typer keeps the classes of these errors private, so each is known by what it holds."""
    from pydantic import ValidationError

    if isinstance(error, typer.BadParameter) and error.param:
        name = error.param.get_error_hint().replace("'", "")
        if isinstance(error.__cause__, ValidationError):
            return fault_of(error.__cause__, name)
        if not error.message:
            return _("{name} must be given.", name=name)
    elif hasattr(error, "possibilities"):
        unknown = _("There is no option {name!r}.", name=vars(error)["option_name"])
        if not error.possibilities:
            return unknown
        return joined([unknown, _("Did you mean {name!r}?", name=error.possibilities[0])])
    elif hasattr(error, "option_name"):
        if "requires" in error.message:
            return _("{name} needs a value.", name=error.option_name)
        return _("{name} takes no value.", name=error.option_name)
    elif isinstance(group := getattr(error, "cmd", None), TyperGroup):
        return _("Name one of these commands: {names}.", names=listing(list(group.commands), 30))
    return _("The command line is not understood: {reason}", reason=error.format_message())


def add_to_commands(app: typer.Typer) -> None:
    change_commands(app, _taking_language)


def _taking_language(command: Command) -> Command:
    @wraps(command)
    def run(lang: Language | None, **others: Any) -> None:
        command(**others)

    added = inspect.Parameter("lang", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Lang)
    return with_parameters(run, [*inspect.signature(command).parameters.values(), added])
