"""A fitted mill's folder: its application in one file, and the configuration that may be edited."""

from collections.abc import Iterable
from pathlib import Path

from sublance.base import store
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.engine.application import Application
from sublance.engine.intake.good_coils import good_preset
from sublance.engine.loading import load_application
from sublance.engine.outputs.applicability import ApplicabilityDomain
from sublance.plants.config import PlantConfig
from sublance.plants.levelling import format_1
from sublance.plants.levelling.config import SCHEMA, check
from sublance.plants.levelling.parts import PLANT, presets_of, set_presets

CONFIG, SENSOR = "finishing-mill.toml", "finishing-mill.sensor"


def stored_files(folder: Path) -> list[Path]:
    return format_1.stored_files(folder) if _is_format_1(folder) else [folder / SENSOR]


def open_folder(folder: Path) -> Application:
    if not _is_format_1(folder):
        return with_limits(load_application(folder / SENSOR), folder)
    practice = format_1.read_practice(folder)
    config = _read_config(folder, practice.domains)
    return format_1.whole_mill(folder, practice, config)


def save_folder(application: Application, folder: Path) -> None:
    store.save(application.for_saving(), folder / SENSOR)


def with_limits(application: Application, folder: Path) -> Application:
    """A sensor that was found in a mill's folder, under the limits that the folder has now.

    It may be a whole mill, the sensor of one stand, or one that has nothing to do with presets.
    """
    if application.plant == PLANT:
        domains = _domains_of(application)
        config = _read_config(folder, domains)
        application.options = config.document
        set_presets(application, config, domains)
    elif application.target.endswith(good_preset("")):
        stand = application.target.removesuffix(good_preset(""))
        domains = _domains_in(folder)
        if stand not in domains:
            raise SublanceError(
                _(
                    "This sensor presets {stand}, which the mill in {folder} does not: use the "
                    "folder itself.",
                    stand=stand,
                    folder=folder,
                )
            )
        format_1.watch_variables(application, domains[stand].variables)
        set_presets(application, _read_config(folder, domains), {stand: domains[stand]})
    return application


def _is_format_1(folder: Path) -> bool:
    """Once such a folder has been saved again, its old files only stay beside the new one."""
    return (folder / format_1.PRACTICE).exists() and not (folder / SENSOR).exists()


def _domains_in(folder: Path) -> dict[str, ApplicabilityDomain]:
    if _is_format_1(folder):
        return format_1.read_practice(folder).domains
    return _domains_of(load_application(folder / SENSOR))


def _domains_of(application: Application) -> dict[str, ApplicabilityDomain]:
    return {stand.name: stand.domain for stand in presets_of(application).stands}


def _read_config(folder: Path, stands: Iterable[str]) -> PlantConfig:
    config = check(PlantConfig.read(folder / CONFIG, SCHEMA))
    if lost := [stand for stand in stands if stand not in config.columns["preset"]]:
        raise SublanceError(
            _(
                "{path} no longer has the stand {stand}: fit again.",
                path=folder / CONFIG,
                stand=lost[0],
            )
        )
    return config
