"""The TOML file of plant links. `Links.model_json_schema()` describes it for a form."""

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
from sublance.base.lengths import seconds_of
from sublance.base.options import fault_of
from sublance.base.toml import read_toml


def seconds_in(name: str, text: str) -> float:
    """The duration that was typed for the option `name`."""
    try:
        return seconds_of(text)
    except ValueError as error:
        raise SublanceError(f"{name} cannot be {text!r}: {error}.") from None


def _beside_the_links_file(path: Path, info: ValidationInfo) -> Path:
    path = (info.context or Path()) / path
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    return path


def _set_in_the_environment(variable: str) -> str:
    if not os.environ.get(variable):  # not named, in case the password itself was written here
        raise ValueError("the environment variable that it names is not set")
    return variable


def _one_or_many(given: object) -> object:
    return [given] if isinstance(given, dict) else given


File = Annotated[Path, AfterValidator(_beside_the_links_file)]
Seconds = Annotated[float, BeforeValidator(seconds_of, json_schema_input_type=str)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Login(Section):
    username: str | None = None
    """The user to log in as."""
    password_env: Annotated[str, AfterValidator(_set_in_the_environment)] | None = None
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


class Mqtt(Login):
    """A link to an MQTT broker."""

    host: str = Field(min_length=1)
    """The broker's name or address."""
    port: int | None = Field(None, gt=0, lt=65536)
    """Default: 8883, or 1883 when insecure."""
    ca_file: File | None = None
    """The file of the authority that signed the broker's certificate. Default: the system's."""
    client_id: str | None = None
    """The name under which the broker knows this service."""
    prefix: str = Field("sublance", pattern=r"^[^#+\x00]{1,200}$")
    """The first level of every topic. Give each service on a broker its own."""

    @model_validator(mode="after")
    def _has_no_unused_certificate(self) -> Self:
        if self.insecure and (self.ca_file or self.certificate):
            raise ValueError("insecure = true turns TLS off, so it cannot go with certificates")
        return self


class Writes(Section):
    """The nodes to write. Any further key names one of the sensor's outputs."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, str] = Field(init=False)

    estimate: str | None = None
    """The node for the estimate, which is NaN while there is none."""
    low: str | None = None
    """The node for the band's low end."""
    high: str | None = None
    """The node for the band's high end."""
    status: str | None = None
    """The node for the status: its word, its number, or whether it is ok."""
    heartbeat: str | None = None
    """A node that changes at every poll, so that the PLC can tell that the link is alive."""


class Feed(Section):
    """One sensor, or one group of a sensor, on an OPC UA server."""

    name: str
    """The sensor's name."""
    group: str | None = None
    """The pot, coil or converter that these nodes belong to."""
    every: Seconds | None = None
    """The time between readings, such as 10s. Default: the step of the training rows."""
    trigger: str | None = None
    """Or else a node whose change calls for a reading, and whose value is the reading's id."""
    tags: dict[str, str] = {}
    """The node of each tag that the sensor reads. Leave it out to write only."""
    write: Writes = Writes()
    """The nodes that get the answers."""

    @model_validator(mode="after")
    def _has_one_pace(self) -> Self:
        if self.every and self.trigger:
            raise ValueError("give every or trigger, not both")
        return self


class OpcUa(Login):
    """A link to an OPC UA server."""

    url: str = Field(pattern=r"^opc\.tcp://[^@]+$")
    """Such as opc.tcp://furnace-plc:4840."""
    server_certificate: File | None = None
    """The file of the server's certificate. The link talks only to its holder."""
    application_uri: str = "urn:sublance"
    """The URI that our own certificate carries."""
    poll: Seconds = Field("1s", validate_default=True)
    """How often triggers are looked at and nodes are written."""
    sensor: list[Feed] = Field(min_length=1)
    """An entry for each sensor, or for each group of one."""

    @model_validator(mode="after")
    def _is_secure_or_says_not(self) -> Self:
        files = [self.certificate, self.private_key, self.server_certificate]
        secure = all(files) and not self.insecure
        openly_insecure = self.insecure and not any(files)
        if not (secure or openly_insecure):
            raise ValueError(
                "give certificate, private_key and server_certificate, or else none of them and "
                "insecure = true for a link that anyone on the network can read and forge"
            )
        return self


class Links(Section):
    mqtt: Mqtt | None = None
    """The MQTT broker."""
    opcua: Annotated[list[OpcUa], BeforeValidator(_one_or_many)] = []
    """An entry for each OPC UA server."""


def read_links(path: Path) -> Links:
    try:
        return Links.model_validate(read_toml(path), context=path.parent)
    except ValidationError as error:
        raise SublanceError(f"{path}: {fault_of(error)}") from None
