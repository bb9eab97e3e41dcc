"""The fleet's certificate authority."""

import ipaddress
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

VALID_FROM = datetime(1970, 1, 1, tzinfo=UTC)
"""A Pi has no clock of its own, and must be able to connect before it has learnt the time."""
AUTHORITY_LIFE = timedelta(days=30 * 365)
MEMBER_LIFE = timedelta(days=10 * 365)
AUTHORITY_NAME = "Inkgate fleet"


class PemFiles(NamedTuple):
    """The content of a certificate's file and of its key's. The key is not encrypted."""

    certificate: bytes
    key: bytes


class Credentials(NamedTuple):
    """A certificate with its private key."""

    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    def pem(self) -> PemFiles:
        """Both, as they are written to files."""
        certificate = self.certificate.public_bytes(Encoding.PEM)
        key = self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        return PemFiles(certificate, key)


class Authority:
    """Issues and revokes certificates. `own` is its self-signed certificate, which every member trusts."""

    def __init__(self, own: Credentials) -> None:
        self.own = own

    @classmethod
    def create(cls) -> Self:
        """A new authority, with a fresh key."""
        key = _new_key()
        draft = _draft(AUTHORITY_NAME, key, AUTHORITY_LIFE, is_authority=True)
        draft = draft.issuer_name(_common_name(AUTHORITY_NAME))
        return cls(Credentials(draft.sign(key, hashes.SHA256()), key))

    @classmethod
    def load(cls, files: PemFiles) -> Self:
        """The authority that was saved as these files. Raises ValueError if they are damaged."""
        certificate = x509.load_pem_x509_certificate(files.certificate)
        key = load_pem_private_key(files.key, password=None)
        if not isinstance(key, ec.EllipticCurvePrivateKey):
            raise ValueError("the key is of another kind than the fleet's")
        return cls(Credentials(certificate, key))

    def issue(self, name: str, hosts: Sequence[str] = ()) -> Credentials:
        """A key and a certificate for a server with these hosts or, without hosts, for a client.

        None serves as both: a desk must not pass for a broker.
        """
        key = _new_key()
        purpose = ExtendedKeyUsageOID.SERVER_AUTH if hosts else ExtendedKeyUsageOID.CLIENT_AUTH
        issuer_key = x509.AuthorityKeyIdentifier.from_issuer_public_key(self.own.key.public_key())
        draft = (
            _draft(name, key, MEMBER_LIFE, is_authority=False)
            .issuer_name(self.own.certificate.subject)
            .add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
            .add_extension(issuer_key, critical=False)
        )
        if hosts:
            host_names = x509.SubjectAlternativeName([_host_name(host) for host in hosts])
            draft = draft.add_extension(host_names, critical=False)
        return Credentials(draft.sign(self.own.key, hashes.SHA256()), key)

    def revocation_list(self, serials: Iterable[int]) -> bytes:
        """A signed list of revoked serial numbers, as PEM.

        It lasts as long as the authority does, because a list that has expired locks every desk out.
        """
        draft = (
            x509.CertificateRevocationListBuilder()
            .issuer_name(self.own.certificate.subject)
            .last_update(VALID_FROM)
            .next_update(self.own.certificate.not_valid_after_utc)
        )
        for serial in serials:
            revoked = x509.RevokedCertificateBuilder().serial_number(serial).revocation_date(VALID_FROM)
            draft = draft.add_revoked_certificate(revoked.build())
        return draft.sign(self.own.key, hashes.SHA256()).public_bytes(Encoding.PEM)


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _common_name(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _draft(name: str, key: ec.EllipticCurvePrivateKey, life: timedelta, is_authority: bool) -> x509.CertificateBuilder:
    """What all the fleet's certificates have in common. The caller adds the issuer, and signs."""
    constraints = x509.BasicConstraints(ca=is_authority, path_length=0 if is_authority else None)
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(_common_name(name))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(VALID_FROM)
        .not_valid_after(datetime.now(UTC) + life)
        .add_extension(constraints, critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )
