"""What the sections of the links file share."""

import os
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.lengths import seconds_of


def seconds_in(name: str, text: str) -> float:
    """The duration that was typed for the option `name`."""
    try:
        return seconds_of(text)
    except ValueError as error:
        raise SublanceError(
            _("{option} cannot be {value!r}: {reason}.", option=name, value=text, reason=error)
        ) from None


def _beside_the_links_file(path: Path, info: ValidationInfo) -> Path:
    path = (info.context or Path()) / path
    if not path.is_file():
        raise ValueError(_("there is no file {path}", path=path))
    return path


def _set_in_the_environment(variable: str) -> str:
    if not os.environ.get(variable):  # not named, in case the password itself was written here
        raise ValueError(_("the environment variable that it names is not set"))
    return variable


def one_or_many(given: object) -> object:
    """A list of one may be written as its only table or name."""
    return [given] if isinstance(given, dict | str) else given


File = Annotated[Path, AfterValidator(_beside_the_links_file)]
PasswordVariable = Annotated[str, AfterValidator(_set_in_the_environment)]
Seconds = Annotated[float, BeforeValidator(seconds_of, json_schema_input_type=str)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Login(Section):
    username: str | None = None
    """The user to log in as."""
    password_env: PasswordVariable | None = None
    """The environment variable that holds the password."""
    certificate: File | None = None
    """The file of our own certificate."""
    private_key: File | None = None
    """The file of that certificate's key."""
    insecure: bool = False
    """Do without encryption, so that anyone on the network can read and forge the link."""

    @property
    def password(self) -> str | None:
        return os.environ[self.password_env] if self.password_env else None


class Feed(Section):
    """One sensor, or one group of it, whose tags are gathered one by one into readings."""

    name: str
    """The sensor's name."""
    group: str | None = None
    """The pot, coil or converter that these tags belong to."""
    tags: dict[str, str] = Field({})
    """Where each tag that the sensor reads is found."""
    every: Seconds | None = None
    """The time between readings, such as 10s. Default: the step of the training rows."""
    trigger: str | None = None
    """Or else what calls for a reading: a cast's number or time, or a pulse."""
    id: str | None = None
    """Where the id of a triggered reading is found. Default: the trigger's own value."""
    max_delay: Seconds = Field("30s", validate_default=True)
    """How long after a trigger's change the tags still belong to it."""

    @model_validator(mode="after")
    def _has_one_pace(self) -> Self:
        if self.every and self.trigger:
            raise ValueError(_("give every or trigger, not both"))
        if self.id and not self.trigger:
            raise ValueError(_("id goes only with a trigger"))
        return self

    @property
    def title(self) -> str:
        return f"{self.name} {self.group}" if self.group else self.name
