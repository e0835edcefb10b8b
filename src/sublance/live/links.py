"""The TOML file of plant links."""

import os
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from sublance.base.errors import SublanceError
from sublance.base.options import fault_of
from sublance.base.toml import read_toml
from sublance.training.options import span


def seconds_in(option: str, text: object) -> float:
    if not (seconds := span(option, str(text)).seconds):
        raise SublanceError(f"{option} is a duration with its unit, such as 30s or 10min")
    return seconds


def _beside(path: Path, info: ValidationInfo) -> Path:
    path = (info.context or Path()) / path
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    return path


def _set(variable: str) -> str:
    if not os.environ.get(variable):  # not named, in case the password itself was written here
        raise ValueError("the environment variable that it names is not set")
    return variable


File = Annotated[Path, AfterValidator(_beside)]
Seconds = Annotated[float, BeforeValidator(lambda text: seconds_in("every", text))]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Login(Section):
    username: str | None = None
    password_env: Annotated[str, AfterValidator(_set)] | None = None
    certificate: File | None = None
    private_key: File | None = None
    insecure: bool = False

    @property
    def password(self) -> str | None:
        return os.environ[self.password_env] if self.password_env else None


class Mqtt(Login):
    host: str = Field(min_length=1)
    port: int | None = Field(None, gt=0, lt=65536)
    ca_file: File | None = None
    client_id: str | None = None
    prefix: str = Field("sublance", pattern=r"^[^#+\x00]{1,200}$")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.insecure and (self.ca_file or self.certificate):
            raise ValueError("insecure = true turns TLS off, so it cannot go with certificates")
        return self


class Writes(Section):
    estimate: str | None = None
    low: str | None = None
    high: str | None = None
    status: str | None = None
    heartbeat: str | None = None


class Feed(Section):
    name: str
    group: str | None = None
    every: Seconds | None = None
    trigger: str | None = None
    tags: dict[str, str] = {}
    write: Writes = Writes()

    @model_validator(mode="after")
    def _one_pace(self) -> Self:
        if self.every and self.trigger:
            raise ValueError("give every or trigger, not both")
        return self


class OpcUa(Login):
    url: str = Field(pattern=r"^opc\.tcp://[^@]+$")
    server_certificate: File | None = None
    application_uri: str = "urn:sublance"
    poll: Seconds = 1.0
    sensor: list[Feed] = Field(min_length=1)

    @model_validator(mode="after")
    def _secure(self) -> Self:
        given = [self.certificate, self.private_key, self.server_certificate]
        if any(given) if self.insecure else not all(given):
            raise ValueError(
                "give certificate, private_key and server_certificate, or else none of them and "
                "insecure = true for a link that anyone on the network can read and forge"
            )
        return self


class Links(Section):
    mqtt: Mqtt | None = None
    opcua: Annotated[
        list[OpcUa], BeforeValidator(lambda given: [given] if isinstance(given, dict) else given)
    ] = []


def read_links(path: Path) -> Links:
    try:
        return Links.model_validate(read_toml(path), context=path.parent)
    except ValidationError as error:
        raise SublanceError(f"{path}: {fault_of(error)}") from None
