"""The `[mqtt]` section of the links file."""

import re
from typing import Annotated, Self
from urllib.parse import quote

from pydantic import BeforeValidator, Field, model_validator

from sublance.base.languages import _
from sublance.live.links.settings import Feed, File, Login, Seconds, one_or_many


class GatewayFeed(Feed):
    """One sensor, or one group of it, whose tags a gateway publishes."""

    tags: dict[str, str] = Field(min_length=1)
    """The topic of each tag that the sensor reads, or its id in the messages of `topic`."""
    topic: Annotated[list[str], BeforeValidator(one_or_many)] = Field([])
    """The topic, or topics, of messages that hold many tags, as Kepware's do."""
    max_age: Seconds | None = None
    """How long a value counts. Default: two steps, from 10s to 5min; with a trigger, 1min."""
    on_change: bool | list[str] = False
    """The tags that are sent only when they change, or true for all."""
    heartbeat: str | None = None
    """What shows that the gateway is alive. Default: any good value that it sends."""
    sent_on_trigger: bool = False
    """Whether the gateway sends everything when the trigger changes, and nothing in between."""
    good_quality: int | str | None = None
    """The mark of a good value, where it is not true, Good, OK or from 128 to 255."""

    @model_validator(mode="after")
    def _can_be_heard(self) -> Self:
        for topic in self.topics:
            if not topic or len(topic) > 1000 or set(topic) & set("#+\0"):
                raise ValueError(
                    _("{topic!r} is not one topic: write it out, without # or +", topic=topic[:80])
                )
        if isinstance(self.on_change, list) and (others := set(self.on_change) - set(self.tags)):
            raise ValueError(
                _("on_change names {tag!r}, which is not among the tags", tag=min(others))
            )
        if self.sent_on_trigger and not self.trigger:
            raise ValueError(_("sent_on_trigger goes only with a trigger"))
        return self

    @property
    def addresses(self) -> list[str]:
        """Every topic that it names, or with `topic` every id."""
        others = filter(None, (self.trigger, self.id, self.heartbeat))
        return list(dict.fromkeys([*self.tags.values(), *others]))

    @property
    def topics(self) -> list[str]:
        return self.topic or self.addresses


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
    sensor: Annotated[list[GatewayFeed], BeforeValidator(one_or_many)] = Field([])
    """An entry for each sensor, or each group of one, whose tags come from a gateway."""

    @model_validator(mode="after")
    def _has_no_unused_certificate(self) -> Self:
        if self.insecure and (self.ca_file or self.certificate):
            raise ValueError(_("insecure = true turns TLS off, so it cannot go with certificates"))
        return self

    @property
    def own_port(self) -> int:
        return self.port or (1883 if self.insecure else 8883)

    def topic_of(self, name: str, kind: str) -> str:
        """The topic of a sensor's messages of this kind."""
        level = re.sub(r"[#+/%$\x00-\x1f]", lambda mark: quote(mark[0], safe=""), name)
        return f"{self.prefix}/{level}/{kind}"
