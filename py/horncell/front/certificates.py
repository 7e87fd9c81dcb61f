"""Client certificates for mutual TLS: registered with a token, then rotated or revoked by their holder."""

import time
from typing import Annotated

import msgspec
from starlette.types import Receive, Scope, Send

from horncell.accounting import tokens
from horncell.accounting.accounts import Accounts
from horncell.accounting.tokens import LIVE, LOCAL, Credential, Label, kinds_of
from horncell.call import Json
from horncell.config import Settings, section
from horncell.errors import HorncellError, exceeded
from horncell.front.guard import proof_of, token_of, unauthorized
from horncell.front.http import NO_STORE, read_form, respond, shaped
from horncell.front.listeners import Listeners
from horncell.gateway.servers import caller_of
from horncell.ids import moment, new_id
from horncell.store.database import Transaction
from horncell.system import System

MOST_CERTIFICATES = 1000  # In force, for one token or OAuth client.


@section("tls")
class TlsSettings(Settings, frozen=True):
    certificate_days: Annotated[float, msgspec.Meta(gt=0, le=3650)] = 90


class Application(msgspec.Struct):
    public_key_pem: str
    name: Label = ""


class Named(msgspec.Struct, forbid_unknown_fields=True):
    id: str = ""


async def authority(system: System, scope: Scope, receive: Receive, send: Send, server: str) -> None:
    pem = (await system[Listeners].authority()).pem
    await respond(send, 200, pem.encode(), kind=b"application/x-pem-file")


async def register(system: System, scope: Scope, receive: Receive, send: Send, server: str) -> None:
    token = token_of(scope)
    if token.startswith(LOCAL):
        advice = "A certificate needs a token that can be revoked. `horncell token` prints one."
        raise HorncellError("forbidden", advice)
    await _certify(system, scope, receive, send, server, token)


async def rotate(system: System, scope: Scope, receive: Receive, send: Send, server: str) -> None:
    if not (certificate := scope["state"].get("certificate")):
        raise HorncellError("unauthorized", "To rotate a certificate, present it on the TLS port.")
    await _certify(system, scope, receive, send, server, certificate)
    system[Accounts].forget()


async def revoke(system: System, scope: Scope, receive: Receive, send: Send, server: str) -> None:
    """A certificate ends itself. A token or client ends one of those that it registered, by `id`."""
    named, proof = shaped(await read_form(scope, receive) or b"{}", Named), proof_of(scope)

    def end(tx: Transaction) -> str:
        holder = _holder(tx, proof)
        target = named.id or holder.id
        mine = "DELETE FROM tokens WHERE id = ? AND root = ? AND kind = 'certificate'"
        if (holder.kind == "certificate" and target != holder.id) or not tx.execute(
            mine, target, holder.root
        ):
            raise HorncellError(
                "not_found", "Give the `id` of a certificate that this credential registered."
            )
        return target

    revoked = await system.db.write(end)
    system[Accounts].forget()
    await respond(send, 200, {"id": revoked, "revoked": True})


async def _certify(
    system: System, scope: Scope, receive: Receive, send: Send, server: str, proof: str | bytes
) -> None:
    """Issue a certificate with the rights of `proof`, and in its place if that is a certificate too."""
    await system.db.read(lambda tx: _holder(tx, proof))
    application = shaped(await read_form(scope, receive), Application)
    signer, days = await system[Listeners].authority(), system.config[TlsSettings].certificate_days
    key, now = new_id("cert"), time.time()
    pem, der = signer.for_client(key, application.public_key_pem, days)

    def record(tx: Transaction) -> Json:
        holder = _holder(tx, proof)  # Again, so that one revoked meanwhile leaves no heir.
        if holder.kind == "certificate" and not tokens.revoke(tx, holder.id):
            raise unauthorized(proof)
        count = f"SELECT count(*) FROM tokens WHERE root = ? AND kind = 'certificate' AND {LIVE}"
        if tx.rows(count, holder.root, now)[0][0] >= MOST_CERTIFICATES:
            raise exceeded(
                "certificates", f"This credential has {MOST_CERTIFICATES} certificates. Revoke some."
            )
        bound = holder.identity._replace(server=caller_of(system.config, holder.identity, "", server).server)
        name, expires = application.name or holder.name, now + days * 86400
        tokens.keep(tx, Credential(key, "certificate", holder.root, name, bound, expires), der)
        return {"id": key, "name": name, "registered_at": moment(now), "valid_until": moment(expires)}

    issued = await system.db.write(record)
    issued |= {"cert_pem": pem, "ca_cert_pem": signer.pem, "fingerprint": tokens.digest(der).hex()}
    await respond(send, 200, issued | {"tls_url": system[Listeners].tls_origin(scope)}, NO_STORE)


def _holder(tx: Transaction, proof: str | bytes) -> Credential:
    if holder := tokens.find(tx, proof, *kinds_of(proof)):
        return holder
    raise unauthorized(proof)
