"""The `[[sql]]` and `[[folder]]` sections of the links file."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from sublance.base.languages import _
from sublance.base.lengths import as_length
from sublance.base.toml import BACKSLASH_ADVICE
from sublance.io.database_url import beside, is_database, without_password
from sublance.io.reading import ReadOptions
from sublance.live.links.settings import PasswordVariable, Seconds, Section, one_or_many

SensorNames = Annotated[list[str], BeforeValidator(one_or_many), Field(min_length=1)]


def _as_meant(path: str) -> str:
    r"""Between double quotes, TOML takes the \n of D:\new for a line end."""
    if any(character < " " for character in path):
        raise ValueError(_(BACKSLASH_ADVICE))
    return path


def _url(url: str, info: ValidationInfo) -> str:
    if not is_database(url):
        raise ValueError(_("give a URL such as postgresql://user@server/database"))
    return str(beside(info.context or Path(), without_password(_as_meant(url))))


def _beside(folder: Path, info: ValidationInfo) -> Path:
    return (info.context or Path()) / _as_meant(str(folder))


def _read_options(given: dict[str, Any]) -> dict[str, Any]:
    ReadOptions.of(given)
    return given


class ForSensors(Section):
    sensor: SensorNames
    """The sensor that gets the rows, or a list of them."""
    id: str | None = None
    """A column that names the rows, such as the cast number, for a sensor that has no key."""


class Read(ForSensors):
    """A table or a query, whose columns show whether it holds readings, events or lab results."""

    table: str | None = None
    """A table or a view."""
    query: str | None = None
    """Or else a SELECT."""
    watermark: str | None = None
    """A column of times or numbers that rises with new rows. Default: the sensor's time column."""
    look_back: Annotated[int | str | None, BeforeValidator(as_length)] = None
    """How far behind the newest watermark rows may still come or change. Default: 1d, or 1000."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.table) == bool(self.query):
            raise ValueError(_("give table or query"))
        return self


class Write(Section):
    """A table that gets a sensor's estimates."""

    sensor: SensorNames
    """The sensor, or a list of them."""
    table: str = Field(min_length=1)
    """It is made if it does not exist."""


class Sql(Section):
    """A link to a database."""

    url: Annotated[str, AfterValidator(_url)]
    """Such as postgresql://sensor@l2-server/l2, with no password."""
    password_env: PasswordVariable | None = None
    """The environment variable that holds the password. Default: SUBLANCE_DB_PASSWORD."""
    poll: Seconds = Field(default="10s", validate_default=True)
    """How often it is asked."""
    wait: Seconds = Field(default="30s", validate_default=True)
    """How long a new row with blank tags is held back, in case they are yet to be filled."""
    read: Annotated[list[Read], BeforeValidator(one_or_many)] = Field(default=[])
    """An entry for each table or query."""
    write: Annotated[list[Write], BeforeValidator(one_or_many)] = Field(default=[])
    """Nothing else is ever written."""

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not (self.read or self.write):
            raise ValueError(_("give it a [[sql.read]] or a [[sql.write]]"))
        return self


class Folder(ForSensors):
    """A folder into which the plant saves files."""

    path: Annotated[Path, AfterValidator(_beside)]
    """The folder."""
    pattern: str = Field("*", pattern=r"^[^/\\:]")
    """Which files, such as Si_*.csv. **/*.csv also looks in the folders within."""
    poll: Seconds = Field(default="2s", validate_default=True)
    """How often it is looked at. A file is read once it is the same at two looks."""
    wait: Seconds = Field(default="30s", validate_default=True)
    """How long a file that seems cut short, or a new row with blank tags, is given to be whole."""
    reading: Annotated[dict[str, Any], AfterValidator(_read_options)] = Field(default={})
    """The options of `predict` for reading a file, such as encoding or sheet."""
