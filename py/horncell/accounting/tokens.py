"""Credentials: bearer tokens, OAuth clients and certificates. The store keeps only their hashes."""

from __future__ import annotations

import hashlib
import hmac
import re
import secrets
import time
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import msgspec

from horncell.errors import HorncellError, invalid
from horncell.home import Home
from horncell.ids import new_id

if TYPE_CHECKING:
    from horncell.store.database import Database, Transaction

LOCAL = "hcl_"
Kind = Literal["token", "client", "access", "certificate", "onramp"]
Label = Annotated[str, msgspec.Meta(max_length=200)]
LIVE = "(expires IS NULL OR expires > ?)"
COLUMNS = (
    "tokens (id, kind, hash, root, name, account, operator, elicit, server, agent, issuer, created, expires)"
)


class Identity(NamedTuple):
    account: str
    operator: bool = False
    elicit: bool = False
    server: str = ""  # The one named server that it may use, if it is bound to one.
    credential: str = ""  # The root of the stored credential that proved it, if one did.
    agent: str = ""  # The topic of a workspace's agent, if it can only work as that.


class Credential(NamedTuple):
    id: str
    kind: Kind
    root: str  # The token or client that it was got with, and is revoked with; or else its own id.
    name: str
    identity: Identity
    expires: float | None = None


def new_secret() -> str:
    """So long and random that a fast hash keeps it safe."""
    return f"hc_{secrets.token_hex(24)}"


def digest(secret: str | bytes) -> bytes:
    return hashlib.sha256(secret.encode() if isinstance(secret, str) else secret).digest()


def ensure_account(tx: Transaction, account: str) -> None:
    if not re.fullmatch(r"\w[\w.@+-]{0,63}", account, re.ASCII):
        raise invalid(f"{account!r} is not an account name: use up to 64 letters, digits and _ . @ + -")
    tx.execute("INSERT INTO accounts (name) VALUES (?) ON CONFLICT DO NOTHING", account)


def keep(tx: Transaction, credential: Credential, secret: str | bytes, issuer: str = "") -> None:
    key, kind, root, name, (account, operator, elicit, server, _, agent), expires = credential
    rights = (account, int(operator), int(elicit), server, agent)
    tx.insert(COLUMNS, [(key, kind, digest(secret), root, name, *rights, issuer, time.time(), expires)])


def find(tx: Transaction, secret: str | bytes, *kinds: Kind) -> Credential | None:
    """The live credential that `secret` proves, if it is of one of `kinds`."""
    row = tx.one(
        "SELECT id, kind, root, name, account, operator, elicit, server, agent, expires FROM tokens"
        f" WHERE hash = ? AND {LIVE}",
        digest(secret),
        time.time(),
    )
    if not row or row[1] not in kinds:
        return None
    key, kind, root, name, account, operator, elicit, server, agent, expires = row
    identity = Identity(account, bool(operator), bool(elicit), server, root, agent)
    return Credential(key, kind, root, name, identity, expires)


def kinds_of(proof: str | bytes) -> tuple[Kind, ...]:
    """What may let a request in: a bearer token, or as bytes a certificate that TLS has verified."""
    return ("token", "access") if isinstance(proof, str) else ("certificate",)


def revoke(tx: Transaction, credential: str) -> int:
    """End a credential and those got with it, and say how many there were."""
    issued = "SELECT id FROM tokens WHERE issuer = ?"
    return tx.execute(f"DELETE FROM tokens WHERE id = ? OR root = ? OR root IN ({issued})", *[credential] * 3)


def revoke_agent(tx: Transaction, agent: str) -> None:
    """End the token of the agent with this topic, and the certificates got with it."""
    tx.execute("DELETE FROM tokens WHERE agent = ?", agent)


async def is_revoked(db: Database, credential: str) -> bool:
    """Whether a caller's credential has ended. One that was never stored has none to end."""
    return bool(credential) and not await db.one("SELECT 1 FROM tokens WHERE id = ?", credential)


class TokenTerms(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """What the operator asks for with a new token or OAuth client."""

    account: str = "default"
    name: Label = ""
    credits: Annotated[int, msgspec.Meta(ge=0, le=2**62)] | None = None
    unlimited: bool = False
    admin: bool = False
    elicit: bool = False
    server: str = ""
    revoke: bool = False

    def issue(self, tx: Transaction) -> str:
        return self._make(tx, "token")[1]

    def issue_client(self, tx: Transaction) -> dict[str, Any]:
        client, secret = self._make(tx, "client")
        return {"client_id": client, "client_secret": secret}

    def _make(self, tx: Transaction, kind: Kind) -> tuple[str, str]:
        ensure_account(tx, self.account)
        if self.revoke:
            Revocation(account=self.account).apply(tx)
        if self.credits is not None or self.unlimited:
            tx.execute("UPDATE accounts SET balance = ? WHERE name = ?", self.credits, self.account)
        key, secret = new_id(kind), new_secret()
        identity = Identity(self.account, self.admin, self.elicit, self.server)
        keep(tx, Credential(key, kind, key, self.name, identity), secret)
        return key, secret


class Revocation(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """One credential with those got with it, or all of an account's."""

    id: str = ""
    account: str = ""

    def apply(self, tx: Transaction) -> dict[str, Any]:
        if bool(self.id) == bool(self.account):
            raise invalid("Name either one credential's `id`, or an `account` to revoke all of its own.")
        if self.account and tx.one("SELECT 1 FROM accounts WHERE name = ?", self.account):
            return {"revoked": tx.execute("DELETE FROM tokens WHERE account = ?", self.account)}
        if self.id and (count := revoke(tx, self.id)):
            return {"revoked": count}
        what = f"credential {self.id[:80]!r}" if self.id else f"account {self.account[:80]!r}"
        raise HorncellError("not_found", f"There is no {what}. `horncell revoke` lists what there is.")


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
