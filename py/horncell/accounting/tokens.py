"""Bearer tokens. The store keeps only their hashes."""

from __future__ import annotations

import hashlib
import hmac
import re
import secrets
import time
from typing import TYPE_CHECKING, Annotated, NamedTuple

import msgspec

from horncell.errors import invalid
from horncell.home import Home

if TYPE_CHECKING:
    from horncell.store.database import Transaction

LOCAL = "hcl_"


class Identity(NamedTuple):
    account: str
    operator: bool = False
    elicit: bool = False
    server: str = ""  # The one named server that it may use, if it is bound to one.


def token_hash(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def ensure_account(tx: Transaction, account: str) -> None:
    if not re.fullmatch(r"\w[\w.@+-]{0,63}", account, re.ASCII):
        raise invalid(f"{account!r} is not an account name: use up to 64 letters, digits and _ . @ + -")
    tx.execute("INSERT INTO accounts (name) VALUES (?) ON CONFLICT DO NOTHING", account)


def issue(tx: Transaction, identity: Identity, expires: float | None = None) -> str:
    ensure_account(tx, identity.account)
    token = f"hc_{secrets.token_hex(24)}"
    account, operator, elicit, server = identity
    row = (token_hash(token), account, int(operator), int(elicit), server, time.time(), expires)
    tx.insert("tokens (hash, account, operator, elicit, server, created, expires)", [row])
    return token


class TokenTerms(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """What the operator asks for with a new token."""

    account: str = "default"
    credits: Annotated[int, msgspec.Meta(ge=0, le=2**62)] | None = None
    unlimited: bool = False
    admin: bool = False
    elicit: bool = False
    server: str = ""
    revoke: bool = False

    def issue(self, tx: Transaction) -> str:
        if self.revoke:
            tx.execute("DELETE FROM tokens WHERE account = ?", self.account)
        token = issue(tx, Identity(self.account, self.admin, self.elicit, self.server))
        if self.credits is not None or self.unlimited:
            tx.execute("UPDATE accounts SET balance = ? WHERE name = ?", self.credits, self.account)
        return token


def local_token(home: Home, identity: Identity) -> str:
    """A token that needs no stored row: only someone who can read the home can make one."""
    claim = f"{identity.account}~{identity.operator:d}{identity.elicit:d}"
    return f"{LOCAL}{claim}~{hmac.new(home.secret('local'), claim.encode(), 'sha256').hexdigest()}"


def local_identity(home: Home, token: str) -> Identity | None:
    found = re.fullmatch(rf"{LOCAL}(.+)~([01])([01])~\w+", token)
    if not found:
        return None
    identity = Identity(found[1], found[2] == "1", found[3] == "1")
    return identity if hmac.compare_digest(token.encode(), local_token(home, identity).encode()) else None
