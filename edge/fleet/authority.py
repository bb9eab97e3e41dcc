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

# A Pi has no clock of its own, and must be able to connect before it has learnt the time.
VALID_FROM = datetime(1970, 1, 1, tzinfo=UTC)
AUTHORITY_YEARS, MEMBER_YEARS = 30, 10


class Credentials(NamedTuple):
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    def pem(self) -> tuple[bytes, bytes]:
        key = self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        return self.certificate.public_bytes(Encoding.PEM), key


def _name(common: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common)])


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _draft(name: str, key: ec.EllipticCurvePrivateKey, years: int, signs: bool) -> x509.CertificateBuilder:
    usage = x509.KeyUsage(True, False, False, False, False, signs, signs, False, False)
    return (
        x509.CertificateBuilder()
        .subject_name(_name(name))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(VALID_FROM)
        .not_valid_after(datetime.now(UTC) + timedelta(days=365 * years))
        .add_extension(x509.BasicConstraints(ca=signs, path_length=0 if signs else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


class Authority:
    def __init__(self, own: Credentials) -> None:
        self.own = own

    @classmethod
    def create(cls) -> Self:
        key, name = ec.generate_private_key(ec.SECP256R1()), "Inkgate fleet"
        draft = _draft(name, key, AUTHORITY_YEARS, signs=True).issuer_name(_name(name))
        return cls(Credentials(draft.sign(key, hashes.SHA256()), key))

    @classmethod
    def load(cls, certificate: bytes, key: bytes) -> Self:
        loaded = load_pem_private_key(key, None)
        assert isinstance(loaded, ec.EllipticCurvePrivateKey)
        return cls(Credentials(x509.load_pem_x509_certificate(certificate), loaded))

    def issue(self, name: str, hosts: Sequence[str] = ()) -> Credentials:
        """For a server with these hosts or else for a client, never both: a desk must not pass for a broker."""
        key = ec.generate_private_key(ec.SECP256R1())
        purpose = ExtendedKeyUsageOID.SERVER_AUTH if hosts else ExtendedKeyUsageOID.CLIENT_AUTH
        draft = (
            _draft(name, key, MEMBER_YEARS, signs=False)
            .issuer_name(self.own.certificate.subject)
            .add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self.own.key.public_key()), False)
        )
        if hosts:
            draft = draft.add_extension(x509.SubjectAlternativeName(list(map(_host, hosts))), critical=False)
        return Credentials(draft.sign(self.own.key, hashes.SHA256()), key)

    def revocation_list(self, serials: Iterable[int]) -> bytes:
        """It lasts as long as the authority does, because a list that has expired locks every desk out."""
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
