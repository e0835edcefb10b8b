"""The options that say what to fit. `fit`, `compare` and the plants share them."""

import inspect
import os
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sublance.base.errors import SublanceError
from sublance.cli import reading_options as reading

if TYPE_CHECKING:
    from sublance.training.options import FitOptions


def _value(name: str, metavar: str, text: str, kind: Any = str) -> Any:
    return Annotated[kind | None, typer.Option(name, metavar=metavar, help=text)]


def _names(name: str, text: str) -> Any:
    return _value(name, "COLUMNS", f"{text} Separate names by commas, or repeat it.", list[str])


def _flag(name: str, text: str) -> Any:
    return Annotated[bool | None, typer.Option(name, help=text)]


MODEL_NAMES = "blend. Or ridge, svr, lssvm, local-lssvm, bp, ga-bp, pso-bp, esn"
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A parameter of the model. May be repeated."),
]

_OPTIONS = {
    "files": Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE...", help="CSV, text, Excel or Parquet tables."),
    ],
    "target": _value("--target", "COLUMN", "The column to estimate; fit takes several.", list[str]),
    "delay": _value("--delay", "D", "How late a result comes: rows, or such as 90min. Default: 1."),
    "ahead": _value("--ahead", "H", "Estimate this far ahead: rows, or such as 2h."),
    "lab": _names("--lab", "Columns that arrive with the result, and so count only as history."),
    "inputs": _names("--inputs", "Use only these inputs."),
    "ignore": _names("--ignore", "Never use these columns."),
    "text": _names("--text", "Read these as text, such as grades that are numbers."),
    "test": _value(
        "--test", "N", "The last rows to test on: a share or a count. Default: 0.3.", float
    ),
    "time": _value("--time", "COLUMN", "The sample times, where they are not evident."),
    "key": _value("--key", "COLUMN", "The heat, cast or coil number: it orders and joins rows."),
    "reported": _value("--reported", "COLUMN", "The times when the results were reported."),
    "group": _value("--group", "COLUMN", "Pots, coils or converters: no history crosses over."),
    "when": _value("--when", "CONDITION", 'When the plant runs, such as "Blast > 1000".'),
    "exclude": _value("--exclude", "FROM..TO", "A bad period. May be repeated.", list[str]),
    "no_order": _flag("--no-order", "The rows are in no time order: test on a random share."),
    "max_age": _value("--max-age", "DURATION", "How old a value joined by time may be."),
    "window": _value("--window", "DURATION", "Average fast tags over this time before a sample."),
    "no_history": _flag("--no-history", "No lags: only the inputs, and the last of each --lab."),
    "no_adapt": _flag("--no-adapt", "Do not learn from lab results after training."),
    "seed": _value("--seed", "N", "For random starts and splits. Default: 0.", int),
    "config": _value("--config", "TOML", "Take the options from this file. Those typed win.", Path),
    "missing": reading.Missing,
    "encoding": reading.Encoding,
    "separator": reading.Separator,
    "decimal": reading.Decimal,
    "date_order": reading.DateOrder,
    "header_row": reading.HeaderRow,
    "sheet": reading.Sheet,
}


class Request:
    """The files and options of a command line, over those of its `--config` file."""

    def __init__(self, typed: dict[str, Any]) -> None:
        from sublance.training.options import read_config

        self.config: Path | None = typed.pop("config")
        self.given = read_config(self.config) if self.config else {}
        listed = self.given.pop("files", [])
        listed = listed if isinstance(listed, list) else [listed]
        beside = self.config.parent if self.config else Path()
        self.files: list[Path] = typed.pop("files") or [beside / str(name) for name in listed]
        if not self.files:
            raise SublanceError(
                "Name a table to learn from, as in: sublance fit casts.xlsx --target Si"
            )
        for name, value in typed.items():
            if name.startswith("no_") and value:
                self.given[name.removeprefix("no_")] = False
            elif value is not None and not name.startswith("no_"):
                self.given[name] = value

    @property
    def paths(self) -> list[Path]:
        """All that is read."""
        return [*self.files, *filter(None, [self.config])]

    def options(self, **more: Any) -> "FitOptions":
        from sublance.training.options import FitOptions

        return FitOptions.of(self.given | {k: v for k, v in more.items() if v is not None})

    def settings(self, typed: list[str] | None) -> dict[str, Any] | None:
        """Those of the --config file, with each NAME=VALUE of --set over them."""
        if not typed:
            return None
        listed = self.given.get("settings")
        return (listed if isinstance(listed, dict) else {}) | pairs("--set", typed)

    def files_from(self, folder: Path) -> list[str]:
        here = folder.resolve()
        paths = [path.resolve() for path in self.files]
        return [
            Path(os.path.relpath(p, here) if p.drive == here.drive else p).as_posix() for p in paths
        ]


def pairs(option: str, typed: list[str]) -> dict[str, Any]:
    """NAME=VALUE items, as numbers where they are numbers. A value may be a list.

    >>> pairs("--set", ["C=1e3,kernel=linear", "gammas=0.1,1"])
    {'C': 1000.0, 'kernel': 'linear', 'gammas': [0.1, 1]}
    """
    found: dict[str, list[Any]] = {}
    for part in ",".join(typed).split(","):
        name, sign, value = part.rpartition("=")
        if sign:
            values = found[name.strip()] = []
        elif not found:
            raise SublanceError(f"{option} takes NAME=VALUE, not {part!r}.")
        values.append(_number_or_word(value.strip()))
    return {name: items if len(items) > 1 else items[0] for name, items in found.items()}


def _number_or_word(text: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def takes_fit_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options before its own. It gets them as its first argument."""

    @wraps(command)
    def run(**values: Any) -> None:
        command(Request({name: values.pop(name) for name in _OPTIONS}), **values)

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    shared = [inspect.Parameter(n, kind, default=None, annotation=a) for n, a in _OPTIONS.items()]
    own = list(inspect.signature(command).parameters.values())[1:]
    parameters = [*shared[:2], *own, *shared[2:]]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
