"""Tries each link of a file once, and writes nothing."""

from collections.abc import AsyncIterator, Iterator, Mapping
from pathlib import Path

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.toml import read_toml
from sublance.engine.application import Application
from sublance.live.links.file import Links
from sublance.live.links.findings import Finding
from sublance.live.links.opcua_settings import APPLICATION_URI
from sublance.live.links.settings import one_or_many
from sublance.live.links.table_check import check_folder, check_sql


async def findings(
    links: Links, sensors: Mapping[str, Application], wait: float
) -> AsyncIterator[Finding]:
    """Without `sensors`, only the plant's side is checked. Topics get `wait` seconds to speak."""
    for database in links.sql:
        for finding in check_sql(database, sensors):
            yield finding
    for folder in links.folder:
        for finding in check_folder(folder, sensors):
            yield finding
    if links.mqtt:
        from sublance.live.links.mqtt_check import check_mqtt

        for finding in await check_mqtt(links.mqtt, sensors, wait):
            yield finding
    for server in links.opcua:
        from sublance.live.links.opcua_check import check_opcua

        for finding in await check_opcua(server, sensors):
            yield finding


def make_certificates(path: Path) -> Iterator[str]:
    """Make the OPC UA client certificates that a links file names and that are not there yet.

    Until they are, the file is not valid, so it is read as plain TOML. Says what it does.
    """
    from sublance.live.links.opcua_certificates import make_certificate, thumbprint

    servers = one_or_many(read_toml(path).get("opcua"))
    entries = [s for s in servers if isinstance(s, dict)] if isinstance(servers, list) else []
    named = [entry for entry in entries if entry.get("certificate") and entry.get("private_key")]
    if not named:
        raise SublanceError(
            _(
                "{path} names no certificate to make. Under [[opcua]], set "
                'certificate = "sublance.der" and private_key = "sublance-key.pem".',
                path=path,
            )
        )
    for entry in named:
        certificate = path.parent / str(entry["certificate"])
        key = path.parent / str(entry["private_key"])
        if certificate == key:
            raise SublanceError(
                _("{path}: give the certificate and its key a file each.", path=path)
            )
        if there := [file for file in (certificate, key) if file.exists()]:
            yield _(
                "Kept {path}. For a new certificate, delete both it and its key.", path=there[0]
            )
            continue
        made = make_certificate(
            certificate, key, str(entry.get("application_uri", APPLICATION_URI))
        )
        yield _(
            "Wrote {certificate} and {key}. Have the server trust the certificate, whose "
            "thumbprint is {thumbprint}. It runs out on {date}.",
            certificate=certificate,
            key=key,
            thumbprint=thumbprint(made),
            date=made.not_valid_after_utc.date(),
        )
