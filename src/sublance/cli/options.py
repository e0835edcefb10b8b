"""Makes a command's options from their declarations."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from sublance.base.options import Option, Options, flag_of

Command = Callable[..., None]


def takes_options(options: Options) -> Callable[[Command], Command]:
    """Give a command these options after its own parameters.

    The command's first parameter gets a dict of those that were typed, not yet checked. `--help`
    lists the required ones first.
    """

    def add(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            typed = {name: values.pop(name) for name in options}
            command({name: value for name, value in typed.items() if value is not None}, **values)

        # Typer passes everything by name, so a parameter without a default may come anywhere.
        by_name = inspect.Parameter.KEYWORD_ONLY
        _, *own = inspect.signature(command).parameters.values()
        added = {
            name: inspect.Parameter(name, by_name, default=None, annotation=_typed_as(name, option))
            for name, option in options.items()
        }
        parameters = [
            *(added[name] for name in options if options[name].required),
            *(parameter.replace(kind=by_name) for parameter in own),
            *(added[name] for name in options if not options[name].required),
        ]
        return with_parameters(run, parameters)

    return add


def with_parameters(command: Command, parameters: list[inspect.Parameter]) -> Command:
    """Typer makes a command's arguments and options from these."""
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def change_commands(app: typer.Typer, change: Callable[[Command], Command]) -> None:
    """Put `change(command)` in the place of each command, those of the groups too."""
    for command in app.registered_commands:
        if command.callback:
            command.callback = change(command.callback)
    for group in app.registered_groups:
        if group.typer_instance:
            change_commands(group.typer_instance, change)


def _typed_as(name: str, option: Option) -> Any:
    """The annotation from which Typer makes the option."""
    flag, text = flag_of(name), option.description
    kinds = [get_origin(kind) or kind for kind in (option.kind, *get_args(option.kind))]
    kind: Any
    if bool in kinds:
        kind, flag = bool, f"{flag}/{flag_of(f'no_{name}')}"
    elif Literal in kinds:
        kind = str
    elif Sequence in kinds:
        kind = list[str]
        commas = option.metavar == "COLUMNS"
        text += " Separate names by commas, or repeat it." if commas else " May be repeated."
    else:
        kind = next(kind for kind in (str, float, int) if kind in kinds)
    if option.default not in (None, (), ""):
        text += f" Default: {'yes' if option.default is True else option.default}."
    return Annotated[kind | None, typer.Option(flag, metavar=option.metavar or None, help=text)]
