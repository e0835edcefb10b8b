"""Opens a session with an OPC UA server, or says in plain words why it cannot."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from asyncua import ua
from asyncua.client.client import Client
from asyncua.crypto import security_policies
from asyncua.crypto.uacrypto import CertProperties
from asyncua.ua.uaerrors import UaStatusCodeError
from cryptography.hazmat.primitives.serialization import Encoding

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.live.links.opcua_certificates import Credentials, credentials_of, thumbprint
from sublance.live.links.opcua_session import TIMEOUT_SECONDS, Session
from sublance.live.links.opcua_settings import OpcUa

_POLICIES: tuple[type[security_policies.SecurityPolicy], ...] = (
    security_policies.SecurityPolicyBasic256Sha256,
    security_policies.SecurityPolicyAes256Sha256RsaPss,
    security_policies.SecurityPolicyAes128Sha256RsaOaep,
)
_LOGIN_REFUSED = ("BadUserAccessDenied", "BadIdentityTokenRejected", "BadIdentityTokenInvalid")


@asynccontextmanager
async def connected(settings: OpcUa) -> AsyncIterator[Session]:
    logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # We name each fault ourselves, once.
    # asyncua's watchdog gives a server only its interval to answer. Our polls are the watchdog.
    client = Client(settings.url, timeout=TIMEOUT_SECONDS, watchdog_intervall=3600)
    client.application_uri, client.name = settings.application_uri, "sublance"
    client.description = "sublance"
    client.session_timeout = 60_000  # A PLC has few sessions, and ours may be cut off.
    try:
        async with asyncio.timeout(4 * TIMEOUT_SECONDS):
            await _connect(client, settings)
        session = Session(client)
        await session.learn_limits()
        yield session
    finally:
        with suppress(Exception):
            await asyncio.wait_for(client.disconnect(), 2)
        client.disconnect_socket()


def cause_of(error: Exception) -> str:
    """Sockets, certificates and the protocol each fail in their own way."""
    if isinstance(error, TimeoutError):
        return _("no answer in {seconds} s", seconds=TIMEOUT_SECONDS)
    if isinstance(error, ConnectionRefusedError):
        return _("nothing listens at this address and port")
    if isinstance(error, UaStatusCodeError):
        return _status_of(error)
    return str(error) or type(error).__name__


def _status_of(error: Exception) -> str:
    """The name of the status code that the server gave, if it gave one."""
    return ua.StatusCode(ua.UInt32(error.code)).name if isinstance(error, UaStatusCodeError) else ""


async def _connect(client: Client, settings: OpcUa) -> None:
    credentials = credentials_of(settings)
    endpoints: list[ua.EndpointDescription] = []
    with suppress(UaStatusCodeError, AssertionError):  # Some list them only on a secure channel.
        endpoints = await client.connect_and_get_server_endpoints()
    if credentials:
        # Given the server's certificate, asyncua talks to no other, whatever the list said.
        await client.set_security(
            _policy_among(endpoints, credentials),
            CertProperties(credentials.certificate.public_bytes(Encoding.DER), "der"),
            CertProperties(credentials.private_key, "der"),
            server_certificate=CertProperties(
                credentials.server_certificate.public_bytes(Encoding.DER), "der"
            ),
        )
    elif endpoints and all(e.SecurityMode != ua.MessageSecurityMode.None_ for e in endpoints):
        raise SublanceError(_("it takes no insecure link, so give the three certificate files"))
    if settings.username:
        client.set_user(settings.username)
        client.set_password(settings.password or "")
    try:
        await client.connect()
    except (UaStatusCodeError, AssertionError, ConnectionError) as error:
        status = _status_of(error)
        if status in _LOGIN_REFUSED:
            raise SublanceError(_login_refusal(settings, status)) from error
        is_of_security = not status or status.startswith(("BadCertificate", "BadSecurityChecks"))
        if credentials and is_of_security:
            # asyncua fails an assertion when the server turns the secure channel down.
            has_closed = isinstance(error, AssertionError)
            raise SublanceError(
                _(
                    "it does not accept our certificate: {cause}. Have it trust {path}, whose "
                    "thumbprint is {thumbprint}, and check its clock",
                    cause=_("it closed the channel") if has_closed else cause_of(error),
                    path=settings.certificate,
                    thumbprint=thumbprint(credentials.certificate),
                )
            ) from error
        raise


def _login_refusal(settings: OpcUa, status: str) -> str:
    if settings.username and settings.insecure:
        return _("it refuses this username and password: {status}", status=status)
    if settings.username:
        return _(
            "it refuses this username and password, or our certificate: {status}", status=status
        )
    if settings.insecure:
        return _("it refuses a link with no username: {status}", status=status)
    return _("it refuses a link with no username, or our certificate: {status}", status=status)


def _policy_among(
    endpoints: list[ua.EndpointDescription], credentials: Credentials
) -> type[security_policies.SecurityPolicy]:
    if not endpoints:
        return _POLICIES[0]
    encrypted = [e for e in endpoints if e.SecurityMode == ua.MessageSecurityMode.SignAndEncrypt]
    usable = [(p, e) for p in _POLICIES for e in encrypted if e.SecurityPolicyUri == p.URI]
    if not usable:
        offered = {
            f"{str(e.SecurityPolicyUri).partition('#')[2]} ({e.SecurityMode.name.rstrip('_')})"
            for e in endpoints
        }
        raise SublanceError(
            _(
                "it offers only {policies}. Turn on SignAndEncrypt with Basic256Sha256 or an Aes "
                "policy",
                policies=listing(sorted(offered)),
            )
        )
    trusted = credentials.server_certificate.public_bytes(Encoding.DER)
    for policy, endpoint in usable:
        # Its own certificate may be followed by its authorities'.
        if (endpoint.ServerCertificate or trusted).startswith(trusted):
            return policy
    raise SublanceError(_("its certificate is not the one in server_certificate"))
