"""The `[mqtt]` section of the links file."""

from typing import Self

from pydantic import (
    Field,
    model_validator,
)

from sublance.live.links.settings import File, Login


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
