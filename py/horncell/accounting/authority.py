"""The home's certificate authority. Import it only where it is needed: `cryptography` is heavy."""

import ipaddress
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
    load_pem_public_key,
)
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from horncell.errors import invalid
from horncell.home import Home
from horncell.ids import new_id

AUTHORITY_DAYS = 20 * 365
SERVER_DAYS = 825  # The longest that Apple's systems accept. Each start makes a new one.
CLOCK_SKEW = timedelta(minutes=5)
CURVES = (ec.SECP256R1, ec.SECP384R1, ec.SECP521R1)
RSA_BITS = range(2048, 8193)

PublicKey = ec.EllipticCurvePublicKey | rsa.RSAPublicKey | ed25519.Ed25519PublicKey


class Authority:
    def __init__(self, home: Home) -> None:
        both = home.secret("ca.pem", _new_authority)
        key = load_pem_private_key(both, None)
        if not isinstance(key, ec.EllipticCurvePrivateKey):
            raise invalid(f"The key in {home.path / 'keys/ca.pem'} must be on an elliptic curve.")
        self._key, self._certificate = key, x509.load_pem_x509_certificate(both)
        self.pem = self._certificate.public_bytes(Encoding.PEM).decode()

    def for_client(self, name: str, public_key_pem: str, days: float) -> tuple[str, bytes]:
        """A certificate, as PEM and as DER, that is good for a client and never for a server."""
        signed = self._sign(_draft(name, _checked(public_key_pem), days), ExtendedKeyUsageOID.CLIENT_AUTH)
        return signed.public_bytes(Encoding.PEM).decode(), signed.public_bytes(Encoding.DER)

    def for_server(self, hosts: Iterable[str]) -> bytes:
        """A new key and its certificate, as PEM."""
        key = ec.generate_private_key(ec.SECP256R1())
        draft = _draft("horncell", key.public_key(), SERVER_DAYS)
        draft = draft.add_extension(x509.SubjectAlternativeName(map(_host, hosts)), critical=False)
        return _with_key(key, self._sign(draft, ExtendedKeyUsageOID.SERVER_AUTH))

    def _sign(self, draft: x509.CertificateBuilder, purpose: x509.ObjectIdentifier) -> x509.Certificate:
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        draft = _with_role(draft, authority=False).issuer_name(self._certificate.subject)
        draft = draft.add_extension(issuer, critical=False)
        draft = draft.add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
        return draft.sign(self._key, hashes.SHA256())


def _new_authority() -> bytes:
    key, name = ec.generate_private_key(ec.SECP256R1()), f"horncell {new_id('ca')}"
    draft = _with_role(_draft(name, key.public_key(), AUTHORITY_DAYS), authority=True)
    return _with_key(key, draft.issuer_name(_subject(name)).sign(key, hashes.SHA256()))


def _draft(name: str, key: PublicKey, days: float) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(_subject(name))
        .public_key(key)
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - CLOCK_SKEW)
        .not_valid_after(now + timedelta(days))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)
    )


def _with_role(draft: x509.CertificateBuilder, *, authority: bool) -> x509.CertificateBuilder:
    usage = x509.KeyUsage(
        digital_signature=not authority,
        key_cert_sign=authority,
        crl_sign=authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    constraints = x509.BasicConstraints(authority, 0 if authority else None)
    return draft.add_extension(constraints, critical=True).add_extension(usage, critical=True)


def _subject(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def _with_key(key: ec.EllipticCurvePrivateKey, certificate: x509.Certificate) -> bytes:
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return private + certificate.public_bytes(Encoding.PEM)


def _checked(pem: str) -> PublicKey:
    advice = (
        "`public_key_pem` is a PEM public key: P-256, P-384, P-521, Ed25519, or RSA of 2048 to 8192 bits."
    )
    try:
        key = load_pem_public_key(pem.encode())
    except (ValueError, UnsupportedAlgorithm) as error:
        raise invalid(advice) from error
    if (
        isinstance(key, ed25519.Ed25519PublicKey)
        or (isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, CURVES))
        or (isinstance(key, rsa.RSAPublicKey) and key.key_size in RSA_BITS)
    ):
        return key
    raise invalid(advice)
