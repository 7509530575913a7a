"""A farm's own certificate authority, and the coordinator's certificate from it."""

import datetime
import ipaddress
import os
from collections.abc import Sequence
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

_AUTHORITY = x509.Name.from_rfc4514_string("CN=kernelfarm authority")
_SERVER = x509.Name.from_rfc4514_string("CN=kernelfarm coordinator")
AUTHORITY_DAYS = 3650
SERVER_DAYS = 825


def issue(folder: Path, hosts: Sequence[str]) -> Path:
    """Writes `server.crt` and `server.key`, and returns the `ca.crt` that callers must trust.

    An authority that is already in the folder is kept, so renewing changes nothing for callers.
    """
    names = x509.SubjectAlternativeName([_name(host) for host in hosts])
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (folder / "ca.crt").exists():
        key = ec.generate_private_key(ec.SECP256R1())
        authority = _builder(_AUTHORITY, key, AUTHORITY_DAYS, is_authority=True)
        _write(folder / "ca", key, authority.sign(key, hashes.SHA256()))
    signer = serialization.load_pem_private_key((folder / "ca.key").read_bytes(), None)
    if not isinstance(signer, ec.EllipticCurvePrivateKey):
        raise ValueError(f"{folder / 'ca.key'} was not made by kernelfarm")
    key = ec.generate_private_key(ec.SECP256R1())
    server = (
        _builder(_SERVER, key, SERVER_DAYS, is_authority=False)
        .add_extension(names, critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
    )
    _write(folder / "server", key, server.sign(signer, hashes.SHA256()))
    return folder / "ca.crt"


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host.strip("[]")))
    except ValueError:
        if ":" in host or "/" in host:
            raise ValueError(f"give a host's name or address alone, not {host}") from None
        return x509.DNSName(host.encode("idna").decode())


def _builder(
    subject: x509.Name, key: ec.EllipticCurvePrivateKey, days: int, is_authority: bool
) -> x509.CertificateBuilder:
    now = datetime.datetime.now(datetime.UTC)
    return x509.CertificateBuilder(
        issuer_name=_AUTHORITY,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - datetime.timedelta(days=1),  # for callers whose clocks are behind
        not_valid_after=now + datetime.timedelta(days=days),
    ).add_extension(x509.BasicConstraints(is_authority, None), critical=True)


def _write(stem: Path, key: ec.EllipticCurvePrivateKey, certificate: x509.Certificate) -> None:
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    with open(stem.with_suffix(".key"), "wb", opener=lambda p, f: os.open(p, f, 0o600)) as file:
        file.write(private)
    stem.with_suffix(".crt").write_bytes(certificate.public_bytes(pem))
