"""The `[[opcua]]` sections of the links file."""

from typing import Self

from pydantic import (
    ConfigDict,
    Field,
    model_validator,
)

from sublance.live.links.settings import File, Login, Seconds, Section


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
    tags: dict[str, str] = Field({})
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
