"""OAuth 2.1 client credentials, with the metadata by which a client finds it (RFC 8414 and RFC 9728)."""

import base64
import re
import time
from typing import Annotated
from urllib.parse import parse_qsl, quote, unquote, unquote_plus

import msgspec
from starlette.types import Receive, Scope, Send

from horncell.accounting.tokens import Credential, Identity, find, keep, new_secret
from horncell.call import Json
from horncell.config import Config, Settings, section
from horncell.errors import HorncellError
from horncell.front.guard import origin_of, token_of
from horncell.front.http import NO_STORE, decode, header, read_form, respond
from horncell.gateway.servers import caller_of
from horncell.ids import new_id
from horncell.store.database import Transaction
from horncell.system import System

GRANT = "client_credentials"
SCOPES = ("mcp", "tools")  # Every token has both. Policy, not scope, says what it may call.
RESOURCE_METADATA = ".well-known/oauth-protected-resource"
MOST_ACCESS_TOKENS = 10_000  # Of one client. Beyond it the oldest gives way.


@section("oauth")
class OAuthSettings(Settings, frozen=True):
    token_seconds: Annotated[int, msgspec.Meta(gt=0, le=30 * 86400)] = 3600


def challenge(system: System, scope: Scope) -> bytes:
    """The `WWW-Authenticate` of a request that was not let in."""
    metadata = f"{origin_of(system, scope)}/{RESOURCE_METADATA}{quote(scope['path'].rstrip('/'))}"
    error = 'error="invalid_token", ' if token_of(scope) else ""
    return f'Bearer {error}resource_metadata="{metadata}"'.encode()


async def resource_metadata(system: System, scope: Scope, receive: Receive, send: Send, server: str) -> None:
    origin = origin_of(system, scope)
    metadata = {
        "resource": origin + quote(scope["path"].replace(f"/{RESOURCE_METADATA}", "", 1)),
        "resource_name": "horncell",
        "authorization_servers": [origin],
        "scopes_supported": SCOPES,
        "bearer_methods_supported": ["header"],
    }
    await respond(send, 200, metadata)


async def server_metadata(system: System, scope: Scope, receive: Receive, send: Send, server: str) -> None:
    origin = origin_of(system, scope)
    metadata = {
        "issuer": origin,
        "token_endpoint": f"{origin}/oauth/token",
        "authorization_endpoint": f"{origin}/oauth/authorize",  # MCP's clients insist on one.
        "grant_types_supported": [GRANT],
        "response_types_supported": [],
        "token_endpoint_auth_methods_supported": ["client_secret_basic", "client_secret_post"],
        "scopes_supported": SCOPES,
    }
    await respond(send, 200, metadata)


async def authorize(system: System, scope: Scope, receive: Receive, send: Send, server: str) -> None:
    advice = "There is no sign-in here. Use a bearer token from horncell token, or client credentials."
    await _refuse(send, HorncellError("unsupported_response_type", advice))


async def token(system: System, scope: Scope, receive: Receive, send: Send, server: str) -> None:
    seconds = system.config[OAuthSettings].token_seconds
    try:
        form = _fields(scope, await read_form(scope, receive))
        if form.get("grant_type") != GRANT:
            code = "unsupported_grant_type" if "grant_type" in form else "invalid_request"
            raise HorncellError(code, f"The grant_type is {GRANT}.")
        client_id, secret = _client_of(scope, form)
        server = _server_of(form.get("resource", ""), origin_of(system, scope), server)
        await system.db.read(lambda tx: _client(tx, client_id, secret))  # A guess is to cost no commit.

        def grant(tx: Transaction) -> str:
            client = _client(tx, client_id, secret)
            return _issue(tx, client, _narrowed(system.config, client.identity, server), seconds)

        access = await system.db.write(grant)
    except HorncellError as error:
        if error.code == "store_error":
            raise
        return await _refuse(send, error)
    granted = {
        "access_token": access,
        "token_type": "Bearer",
        "expires_in": seconds,
        "scope": " ".join(SCOPES),
    }
    return await respond(send, 200, granted, NO_STORE)


async def _refuse(send: Send, error: HorncellError) -> None:
    """An error in the words of RFC 6749, section 5.2."""
    ours = error.code in ("wrong_method", "limit_exceeded", "invalid_json")
    body = {"error": "invalid_request" if ours else error.code, "error_description": error.message}
    if error.code == "invalid_client":
        await respond(send, 401, body, [*NO_STORE, (b"www-authenticate", b'Basic realm="horncell"')])
    else:
        await respond(send, 400, body, NO_STORE)


def _fields(scope: Scope, body: bytes) -> Json:
    """A form, or the same fields as JSON. An empty one counts as left out."""
    try:
        if header(scope, b"content-type").startswith("application/json"):
            pairs = list(msgspec.convert(decode(body), dict[str, str]).items())
        else:
            pairs = parse_qsl(body.decode())
    except ValueError as error:
        raise HorncellError("invalid_request", "The body is a form of text fields, in UTF-8.") from error
    if len(dict(pairs)) < len(pairs):
        raise HorncellError("invalid_request", "Send each field once.")
    return {name: value for name, value in pairs if value}


def _client_of(scope: Scope, form: Json) -> tuple[str, str]:
    scheme, _, pair = header(scope, b"authorization").partition(" ")
    if scheme.lower() != "basic":
        return form.get("client_id", ""), form.get("client_secret", "")
    if "client_secret" in form:
        raise HorncellError("invalid_request", "Send the secret in the header or in the form, not in both.")
    try:
        client_id, _, secret = base64.b64decode(pair).decode().partition(":")
    except ValueError as error:
        raise HorncellError("invalid_client", "The Basic credentials are malformed.") from error
    return unquote_plus(client_id), unquote_plus(secret)


def _server_of(resource: str, origin: str, server: str) -> str:
    """The named server that the token is asked for, by the endpoint's path or by `resource` (RFC 8707)."""
    found = re.fullmatch(rf"(?i:{re.escape(origin)})(?:/servers/([^/]+))?(?:/[^#]*)?", resource or origin)
    named = unquote(found[1] or server) if found else ""
    if not found or server not in ("", named):
        raise HorncellError(
            "invalid_target", f"The resource is not one that this endpoint at {origin} serves."
        )
    return named


def _client(tx: Transaction, client_id: str, secret: str) -> Credential:
    client = find(tx, secret, "client")
    if not client or client.id != client_id:
        advice = "The client is unknown, or its secret is wrong. The operator makes one with horncell client."
        raise HorncellError("invalid_client", advice)
    return client


def _narrowed(config: Config, identity: Identity, server: str) -> Identity:
    try:
        return identity._replace(server=caller_of(config, identity, "", server).server)
    except HorncellError as error:
        raise HorncellError("invalid_target", "There is no such server for this client.") from error


def _issue(tx: Transaction, client: Credential, identity: Identity, seconds: int) -> str:
    secret = new_secret()
    keep(tx, Credential(new_id("access"), "access", client.id, "", identity, time.time() + seconds), secret)
    mine = "FROM tokens WHERE root = ? AND kind = 'access'"
    newest_spare = f"SELECT created {mine} ORDER BY created DESC LIMIT 1 OFFSET {MOST_ACCESS_TOKENS:d}"
    tx.execute(f"DELETE {mine} AND created <= ({newest_spare})", client.id, client.id)
    return secret
