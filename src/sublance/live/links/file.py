"""The TOML file of plant links."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, ValidationError

from sublance.base.errors import SublanceError
from sublance.base.languages import joined
from sublance.base.options import fault_of
from sublance.base.toml import read_toml
from sublance.live.links.mqtt_settings import Mqtt
from sublance.live.links.opcua_settings import OpcUa
from sublance.live.links.settings import Section, one_or_many
from sublance.live.links.table_settings import Folder, Sql


class Links(Section):
    mqtt: Mqtt | None = None
    """The MQTT broker."""
    opcua: Annotated[list[OpcUa], BeforeValidator(one_or_many)] = Field(default=[])
    """An entry for each OPC UA server."""
    sql: Annotated[list[Sql], BeforeValidator(one_or_many)] = Field(default=[])
    """An entry for each database."""
    folder: Annotated[list[Folder], BeforeValidator(one_or_many)] = Field(default=[])
    """An entry for each watched folder."""


def read_links(path: Path) -> Links:
    try:
        return Links.model_validate(read_toml(path), context=path.parent)
    except ValidationError as error:
        raise SublanceError(joined([str(path), fault_of(error)], ": ")) from None
