"""A line's folder: the filter with its configuration if there was a log, and any daily sensors."""

from dataclasses import replace
from pathlib import Path

from sublance.base import store
from sublance.base.errors import SublanceError
from sublance.base.files import write_text
from sublance.base.languages import _
from sublance.base.toml import comment_on
from sublance.engine.application import Application
from sublance.engine.loading import load_application
from sublance.engine.outputs.lean_warning import LeanWarning
from sublance.engine.pipeline import Output
from sublance.plants.alumina.config import SCHEMA
from sublance.plants.config import PlantConfig
from sublance.plants.draft import as_toml

FILTER, CONFIG = "alumina-filter.sensor", "pot-line.toml"
DAILY_DEFAULT, DAILY_NETWORK = "alumina.sensor", "alumina-network.sensor"


def configured(application: Application, config: PlantConfig) -> Application:
    """The filter, with the warning that the configuration asks for."""
    margin = config.settings["warning_margin"]
    outputs: list[Output] = [] if margin is None else [LeanWarning(margin)]
    return replace(application, outputs=outputs, options=config.document, plant="alumina")


def config_of(application: Application) -> PlantConfig:
    return PlantConfig.of(application.options, SCHEMA, CONFIG)


def stored_files(folder: Path) -> list[Path]:
    return [_main_file(folder)]


def open_folder(folder: Path) -> Application:
    """The filter. A folder that has none gives its default daily sensor."""
    file = _main_file(folder)
    application = load_application(file)
    config = file.with_name(file.name.removesuffix(FILTER) + CONFIG)
    if file.name.endswith(FILTER) and config.exists():
        return configured(application, PlantConfig.read(config, SCHEMA))
    return application


def save_folder(application: Application, folder: Path) -> None:
    store.save(application.for_saving(), _main_file(folder))


def save_filter(application: Application, folder: Path, prefix: str = "") -> None:
    """Write the filter and its configuration. The filter holds a copy, so it is usable alone."""
    store.save(application.for_saving(), folder / (prefix + FILTER))
    heading = _(
        "An edit of warning_margin counts from the next command, or the next start of the "
        "service.\nAny other edit counts from the next refit, or track with this file as --config."
    )
    write_text(
        comment_on(heading) + as_toml(application.options, SCHEMA), folder / (prefix + CONFIG)
    )


def _main_file(folder: Path) -> Path:
    """A demo's files have a prefix, and the plain names come before those."""
    for name in (FILTER, DAILY_DEFAULT):
        if found := sorted(folder.glob(f"*{name}"), key=lambda path: (len(path.name), path)):
            return found[0]
    raise SublanceError(
        _(
            "{folder} holds no {file}: name a folder that `sublance alumina track` wrote.",
            folder=folder,
            file=FILTER,
        )
    )
