"""Reads the certificates of an OPC UA link, and makes our own."""

import socket
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from sublance.base.errors import SublanceError
from sublance.base.files import atomic_write
from sublance.base.languages import _
from sublance.live.links.opcua_settings import OpcUa

_LIFE = timedelta(days=5 * 365)
_PEM = b"-----BEGIN"
_UNLOCKED = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()


class Credentials(NamedTuple):
    certificate: x509.Certificate
    private_key: bytes
    """In DER."""
    server_certificate: x509.Certificate


def credentials_of(settings: OpcUa) -> Credentials | None:
    """None for an insecure link. A server gives no reason when it turns faulty ones down."""
    path, key_path = settings.certificate, settings.private_key
    if not (path and key_path and settings.server_certificate):
        return None
    certificate = _certificate_in(path)
    try:
        data = key_path.read_bytes()
        is_pem = _PEM in data
        load = serialization.load_pem_private_key if is_pem else serialization.load_der_private_key
        # Testing the primes takes long, and the key is held against the certificate below.
        key = load(data, None, unsafe_skip_rsa_key_validation=True)
    except (OSError, ValueError, TypeError) as error:
        raise SublanceError(
            _("cannot read {path} as a key without a password", path=key_path)
        ) from error
    if key.public_key() != certificate.public_key():
        raise SublanceError(
            _("{key} is not the key of {certificate}", key=key_path, certificate=path)
        )
    uris = [
        uri
        for extension in certificate.extensions
        if isinstance(extension.value, x509.SubjectAlternativeName)
        for uri in extension.value.get_values_for_type(x509.UniformResourceIdentifier)
    ]
    if settings.application_uri not in uris:
        raise SublanceError(_lacks_the_uri(path, settings.application_uri, uris))
    if (end := certificate.not_valid_after_utc) < datetime.now(UTC):
        raise SublanceError(
            _("{path} ran out on {date}, so make a new one", path=path, date=end.date())
        )
    server = _certificate_in(settings.server_certificate)
    return Credentials(certificate, key.private_bytes(Encoding.DER, *_UNLOCKED), server)


def _lacks_the_uri(path: Path, uri: str, carried: list[str]) -> str:
    if not carried:
        return _("{path} does not carry the application_uri {uri}", path=path, uri=uri)
    return _(
        '{path} does not carry the application_uri {uri}, so set application_uri = "{own}"',
        path=path,
        uri=uri,
        own=carried[0],
    )


def thumbprint(certificate: x509.Certificate) -> str:
    """By which servers list the certificates that they trust and those that they have rejected."""
    return certificate.fingerprint(hashes.SHA1()).hex().upper()


def make_certificate(path: Path, key_path: Path, application_uri: str) -> x509.Certificate:
    """A self-signed one for a client, with the extensions that strict servers insist on."""
    key, now = rsa.generate_private_key(65537, 2048), datetime.now(UTC)
    public = key.public_key()
    name = x509.Name(
        [
            x509.NameAttribute(NameOID.COMMON_NAME, "sublance"),
            x509.NameAttribute(NameOID.ORGANIZATION_NAME, "sublance"),
        ]
    )
    try:
        names: list[x509.GeneralName] = [x509.UniformResourceIdentifier(application_uri)]
    except ValueError:
        raise SublanceError(_("application_uri must be in ASCII.")) from None
    if (host := socket.gethostname()).isascii():
        names.append(x509.DNSName(host))
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=True,
        key_encipherment=True,
        data_encipherment=True,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
    start = now - timedelta(days=2)  # A PLC's clock may be behind.
    certificate = (
        x509.CertificateBuilder(name, name, public, x509.random_serial_number(), start, now + _LIFE)
        .add_extension(x509.SubjectAlternativeName(names), False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), True)
        .add_extension(usage, True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]), False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(public), False)
        .sign(key, hashes.SHA256())
    )
    with atomic_write(path) as file, atomic_write(key_path) as key_file:
        Path(key_file.name).chmod(0o600)
        key_file.write(key.private_bytes(_encoding_of(key_path), *_UNLOCKED))
        file.write(certificate.public_bytes(_encoding_of(path)))
    return certificate


def _encoding_of(path: Path) -> Encoding:
    return Encoding.DER if path.suffix.lower() in (".der", ".cer") else Encoding.PEM


def _certificate_in(path: Path) -> x509.Certificate:
    """PEM or DER, whatever the file is called."""
    try:
        data = path.read_bytes()
        if _PEM in data:
            return x509.load_pem_x509_certificate(data)
        return x509.load_der_x509_certificate(data)
    except (OSError, ValueError) as error:
        raise SublanceError(_("cannot read {path} as a certificate", path=path)) from error
