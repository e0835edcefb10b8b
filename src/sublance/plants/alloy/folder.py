"""A shop's folder: its configuration, its fitted yields, and ordinary sensors of each element."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.engine.application import Application
from sublance.engine.outputs.contents import FinalContents
from sublance.plants.alloy.config import SCHEMA, analyses, elements_of
from sublance.plants.alloy.elements import ELEMENTS
from sublance.plants.alloy.practice_file import read_practice
from sublance.plants.config import PlantConfig
from sublance.plants.sensor_files import open_together, save_apart

CONFIG, PRACTICE = "ladle.toml", "yields.json"
DEFAULT_MODEL = "blend"
"""The shop's application is each element's sensor of this kind. The others only run alone."""


def sensor_file(folder: Path, element: str, model: str = DEFAULT_MODEL) -> Path:
    return folder / f"{element}-{model}.sensor"


def config_of(options: dict[str, Any]) -> PlantConfig:
    """From the options of a shop's application, which also hold its `practice`."""
    return PlantConfig.of(options["config"], SCHEMA, CONFIG)


def stored_files(folder: Path) -> list[Path]:
    elements = _options_in(folder)["practice"]["elements"]
    return [folder / PRACTICE, *(sensor_file(folder, element) for element in elements)]


def open_folder(folder: Path) -> Application:
    options = _options_in(folder)
    elements, finals = options["practice"]["elements"], analyses(config_of(options), "final")
    if lacking := [element for element in elements if element not in finals]:
        raise SublanceError(
            _(
                "{folder} has a sensor of {element}, so [columns.final] in its {config} must name "
                "that element's column.",
                folder=folder,
                element=lacking[0],
                config=CONFIG,
            )
        )
    sensors = open_together([sensor_file(folder, element) for element in elements])
    others = [column.name for element, column in finals.items() if element not in elements]
    return replace(
        sensors,
        layout=replace(sensors.layout, lab_for_refit=others),
        outputs=[FinalContents({element: finals[element].factor for element in elements})],
        options=options,
        plant="alloy",
    )


def save_folder(application: Application, folder: Path) -> None:
    elements = application.options["practice"]["elements"]
    save_apart(application, [sensor_file(folder, element) for element in elements])


def _options_in(folder: Path) -> dict[str, Any]:
    config, practice = PlantConfig.read(folder / CONFIG, SCHEMA), read_practice(folder / PRACTICE)
    if "elements" not in practice:  # Only its files show what a folder of format 1 has sensors of.
        possible = dict.fromkeys([*elements_of(config), *ELEMENTS])
        practice["elements"] = [each for each in possible if sensor_file(folder, each).is_file()]
    if not practice["elements"]:
        raise SublanceError(
            _(
                "{folder} has yields, but no sensors: `sublance alloy fit` writes them.",
                folder=folder,
            )
        )
    return {"config": config.document, "practice": practice}
