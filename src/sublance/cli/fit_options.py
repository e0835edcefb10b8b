"""What `fit` and `compare` are asked for: the command line, over its `--config` file."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from sublance.base.errors import SublanceError, about_option
from sublance.base.files import write_text
from sublance.base.languages import N_, _
from sublance.base.options import Option, Options, as_names
from sublance.io.database_url import beside, file_of, with_file
from sublance.training.options import FIT_OPTIONS, FitOptions

Files = Annotated[
    list[str | Path] | None,
    typer.Argument(metavar="FILE...", help="CSV, text, Excel or Parquet tables, or a database."),
]
Config = Annotated[
    Path | None,
    typer.Option(metavar="TOML", help="Take the options from this file. Those typed win."),
]

_FILES = Option(
    Sequence[str],
    (),
    N_("The tables, relative to this file, or as a database's URL#TABLE or URL#QUERY."),
    before=as_names,
)


def fit_options_without(*names: str) -> Options:
    """The options to type. Those that are tables, such as `sums`, are never among them."""
    left_out = {"sums", "events", "settings", *names}
    return {name: option for name, option in FIT_OPTIONS.items() if name not in left_out}


class Request:
    """The files to learn from, and the options as given, before they are checked."""

    def __init__(self, files: Files, config: Path | None, typed: dict[str, Any]) -> None:
        from sublance.base.toml import read_toml

        self.config, self.files, self.given = config, files or [], typed
        if config:
            written = read_toml(config)
            listed = _FILES.checked(written.pop("files", None), "files", str(config))
            self.files = files or [beside(config.parent, name) for name in listed]
            self.given = written | typed
        if not self.files:
            raise SublanceError(
                _("Name a table to learn from, as in: sublance fit casts.xlsx --target Si")
            )

    @property
    def paths(self) -> list[str | Path]:
        """All that is read."""
        return [*self.files, self.config] if self.config else self.files

    def add_settings(self, typed: list[str]) -> None:
        """Put each NAME=VALUE of --set over the settings of the --config file."""
        written = FIT_OPTIONS["settings"].checked(self.given.get("settings"), "settings")
        with about_option("settings"):
            self.given["settings"] = (written or {}) | pairs("--set", typed)


def write_config(options: FitOptions, files: Sequence[str | Path], path: Path) -> None:
    """Write every option with its meaning, for --config."""
    from sublance.base.toml import explained_toml

    names = [_name_from(path.parent.resolve(), file) for file in files]
    text = explained_toml({"files": _FILES, **FIT_OPTIONS}, {"files": names, **options.plain()})
    write_text(text, path)


def _name_from(folder: Path, source: str | Path) -> str:
    if (file := file_of(source)) is None:
        return str(source)
    file = file.resolve()
    if file.drive == folder.drive:  # Windows has no relative path from one drive to another.
        file = Path(os.path.relpath(file, folder))
    return with_file(source, file)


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
            raise SublanceError(
                _("{option} takes NAME=VALUE, not {text!r}.", option=option, text=part)
            )
        values.append(_number_or_word(value.strip()))
    return {name: items if len(items) > 1 else items[0] for name, items in found.items()}


def _number_or_word(text: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return {"true": True, "false": False}.get(text.lower(), text)
