"""The signed form of a certificate: Ed25519 over its other fields, as compact JSON with sorted keys."""

from typing import Any

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from horncell.errors import HorncellError
from horncell.home import Home

Json = dict[str, Any]
KEY = "signing"


class Signer:
    def __init__(self, home: Home) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(home.secret(KEY))
        self.public_key = self._key.public_key().public_bytes_raw().hex()

    def signed(self, fields: Json) -> bytes:
        fields = {**fields, "public_key": self.public_key}
        return _canonical({**fields, "signature": self._key.sign(_canonical(fields)).hex()})


def public_key_of(home: Home) -> str | None:
    """None if the home has never signed anything."""
    return Signer(home).public_key if (home.path / "keys" / KEY).exists() else None


def check_signature(certificate: Json, public_key: str) -> None:
    """Raise unless the holder of `public_key` signed exactly this."""
    if certificate.get("public_key") != public_key:
        raise HorncellError(
            "invalid_certificate",
            f"The certificate names the key {str(certificate.get('public_key'))[:80]!r}, not {public_key}. "
            "If another gateway made it, get the public key from its operator and pass that with --key.",
        )
    fields = {name: value for name, value in certificate.items() if name != "signature"}
    try:
        signature = bytes.fromhex(certificate["signature"])
        if signature.hex() != certificate["signature"]:
            raise InvalidSignature
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key)).verify(signature, _canonical(fields))
    except (InvalidSignature, KeyError, TypeError, ValueError) as error:
        message = "The signature does not match: the certificate was changed after it was signed."
        raise HorncellError("invalid_certificate", message) from error


def _canonical(fields: Json) -> bytes:
    return msgspec.json.encode(fields, order="sorted")
