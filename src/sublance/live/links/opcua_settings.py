"""The `[[opcua]]` sections of the links file."""

from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from sublance.base.languages import _
from sublance.live.links.settings import Feed, File, Login, Seconds, Section, one_or_many

APPLICATION_URI = "urn:sublance"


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


class LabNodes(Section):
    """The nodes that hold the lab's latest result."""

    id: str | None = None
    """The node that names the sample's reading, such as by its cast number."""
    sample_time: str | None = None
    """Or else the node that says when the sample was taken."""
    value: str | None = None
    """The node of the result."""
    values: dict[str, str] = Field({})
    """The nodes of other lab columns."""
    trigger: str | None = None
    """A counter or a pulse that says when a result is complete."""
    settle: Seconds = Field("3s", validate_default=True)
    """Without a trigger, how long the nodes must stand still for a result to be complete."""

    @model_validator(mode="after")
    def _names_a_sample_and_a_result(self) -> Self:
        if bool(self.id) == bool(self.sample_time):
            raise ValueError(_("give either id or sample_time"))
        if not (self.value or self.values):
            raise ValueError(_("give the node of the value"))
        return self


class NodeFeed(Feed):
    """One sensor, or one group of it, on an OPC UA server. Without tags, it gets no readings."""

    write: Writes = Writes()
    """The nodes that get the answers."""
    lab: LabNodes | None = None
    """The nodes that bring lab results."""


class OpcUa(Login):
    """A link to an OPC UA server."""

    url: str = Field(pattern=r"^opc\.tcp://[^@]+$")
    """Such as opc.tcp://furnace-plc:4840."""
    server_certificate: File | None = None
    """The file of the server's certificate. The link talks only to its holder."""
    application_uri: str = APPLICATION_URI
    """The URI that our own certificate carries."""
    poll: Seconds = Field("1s", validate_default=True)
    """How often triggers are looked at and nodes are written."""
    sensor: Annotated[list[NodeFeed], BeforeValidator(one_or_many)] = Field(min_length=1)
    """An entry for each sensor, or for each group of one."""

    @model_validator(mode="after")
    def _is_secure_or_says_not(self) -> Self:
        files = [self.certificate, self.private_key, self.server_certificate]
        secure = all(files) and not self.insecure
        openly_insecure = self.insecure and not any(files)
        if not (secure or openly_insecure):
            raise ValueError(
                _(
                    "give certificate, private_key and server_certificate, or else none of them "
                    "and insecure = true for a link that anyone on the network can read and forge"
                )
            )
        return self
