"""What the form says, and the configuration and the command that say the same."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from sublance.api.fleet import file_stem
from sublance.base.errors import SublanceError
from sublance.base.languages import _, translated
from sublance.base.options import Options
from sublance.base.toml import explained_toml
from sublance.io.options import FILE_OPTIONS
from sublance.io.reading import ReadOptions
from sublance.live.workbench.folder import MOST_FILES, WorkFolder
from sublance.live.workbench.forms import Typed, fields_of, values_of
from sublance.plants.config import FORMULAS, PlantConfig, Schema
from sublance.plants.draft import as_toml
from sublance.training.options import FIT_OPTIONS, FitOptions
from sublance.training.recipes import MODELS

Plant = Literal["", "silicon", "alloy", "levelling", "thickness", "alumina"]
"""A plant application, or nothing for a plain sensor."""

# A try is one sensor.
_PLAIN_OPTIONS = {name: option for name, option in FIT_OPTIONS.items() if name != "each"}
_SIMULATED = "simulated"


def schema_of(plant: Plant) -> Schema:
    return import_module(f"sublance.plants.{plant}.config").SCHEMA


def options_of_form(plant: Plant) -> Options:
    return {**schema_of(plant).settings, "formulas": FORMULAS} if plant else _PLAIN_OPTIONS


def form_of(plant: Plant) -> dict[str, Any]:
    roles = schema_of(plant).roles if plant else {}
    fields = {field["name"]: field for field in fields_of(options_of_form(plant))}
    if not plant:
        fields["model"] |= {"widget": "choice", "choices": MODELS}
    return {
        "fields": list(fields.values()),
        "reading": [] if plant else [*FILE_OPTIONS, "missing"],
        "roles": [
            {
                "name": name,
                "description": translated(role.text),
                "shape": role.shape,
                "units": list(role.units),
                "required": role.required,
            }
            for name, role in roles.items()
        ],
    }


class Setup(BaseModel):
    model_config = ConfigDict(extra="forbid")

    plant: Plant = ""
    files: Annotated[list[str], Field(max_length=MOST_FILES)] = []
    alloys: str = ""
    """For the alloy application: which of the files is the list of alloys."""
    name: str = ""
    """What the sensor is to be called, if not after its target or its plant."""
    options: dict[str, Typed] = {}
    columns: dict[str, Any] = {}
    """For a plant: each role's column, as under `[columns]` in its configuration."""

    @property
    def table_files(self) -> list[str]:
        return [name for name in self.files if not (self.plant == "alloy" and name == self.alloys)]

    def paths(self, work: WorkFolder) -> list[Path]:
        if not self.table_files:
            raise SublanceError(_("Add a file to learn from."), option="files")
        return [work.file(name) for name in self.table_files]

    def alloy_list(self, work: WorkFolder) -> Path:
        if not self.alloys:
            raise SublanceError(_("Choose the file that lists the alloys."), option="alloys")
        return work.file(self.alloys)

    @property
    def is_simulated(self) -> bool:
        return self.sensor_name.startswith(_SIMULATED)

    @property
    def sensor_name(self) -> str:
        """The control room marks a sensor as simulated by its name, so the files' mark goes on."""
        name = file_stem(self.name or self.plant or str(self.options.get("target", "")))
        if any(file.startswith(_SIMULATED) for file in self.files):
            return f"{_SIMULATED}-{name.removeprefix(f'{_SIMULATED}-')}"
        return name

    @property
    def values(self) -> dict[str, Any]:
        return values_of(self.options, options_of_form(self.plant))

    def reading(self) -> ReadOptions:
        """The plant applications have no options of reading."""
        typed = {name: self.options[name] for name in FILE_OPTIONS if name in self.options}
        return ReadOptions.of({} if self.plant else values_of(typed, FILE_OPTIONS))

    def fit_options(self) -> FitOptions:
        options = FitOptions.of(self.values)
        if len(options.targets) > 1:
            raise SublanceError(_("Choose one column to estimate."), option="target")
        return options

    def plant_config(self) -> PlantConfig:
        settings = self.values
        formulas = settings.pop("formulas", [])
        document = {"formulas": formulas, "columns": self.columns, "settings": settings}
        return PlantConfig.of(document, schema_of(self.plant), self.config_name)

    @property
    def config_name(self) -> str:
        return f"{self.plant or 'fit'}.toml"

    def config_text(self) -> str:
        """The file for `--config`. A fault in the form is refused here."""
        if self.plant:
            return as_toml(self.plant_config().document, schema_of(self.plant))
        return explained_toml(FIT_OPTIONS, self.fit_options().plain())

    def fitted_in(self, folder: Path) -> Path:
        """The sensor's file, or the plant's folder."""
        return folder / (self.sensor_name if self.plant else f"{self.sensor_name}.sensor")

    def command(self, work: WorkFolder, folder: Path) -> list[str | Path]:
        """What makes the same sensor in `folder`, when it is run in the work folder."""
        words: list[str | Path] = ["sublance", self.plant] if self.plant else ["sublance"]
        words += ["fit", *self.paths(work)]
        if self.plant == "alloy":
            words += ["--alloys", self.alloy_list(work)]
        return [*words, "--config", folder / self.config_name, "--out", self.fitted_in(folder)]
