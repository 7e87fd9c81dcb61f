"""A person's OAuth login to an upstream: the authorization code flow, with PKCE."""

import asyncio
import base64
import hashlib
import secrets
import time
from dataclasses import dataclass
from pathlib import Path

from yarl import URL

from horncell.call import Json
from horncell.home import Home
from horncell.mux import kept
from horncell.mux.entries import Entry
from horncell.mux.oauth import challenge_of, client_of, discover, exchange, redeem, refused, scope_of, secure


@dataclass(frozen=True, slots=True)
class Login:
    """One that waits for the browser to come back."""

    address: str  # Where the person goes.
    redirect: str
    state: str
    verifier: str
    server: Json
    client: Json
    file: Path

    async def finish(self, home: Home, answer: dict[str, str]) -> None:
        """Trade the code in the query that the browser brought back for tokens, and keep them."""
        promised = self.server.get("authorization_response_iss_parameter_supported")
        if (promised or "iss" in answer) and answer.get("iss") != self.server["issuer"]:
            raise refused("the answer came from another authorization server than the one asked")
        if "code" not in answer:
            raise refused(f"the authorization server said {answer.get('error', 'nothing')[:100]!r}")
        tokens = await redeem(
            self.client,
            grant_type="authorization_code",
            code=answer["code"],
            redirect_uri=self.redirect,
            code_verifier=self.verifier,
        )
        await asyncio.to_thread(kept.save, home, self.file, tokens | {"login": time.time()})


async def begin(entry: Entry, file: Path, port: int) -> Login:
    """`port` is where the browser is sent back to, unless the entry names one."""
    server = await discover(entry.url, await challenge_of(entry.url))
    if "S256" not in (server.get("code_challenge_methods_supported") or ()):
        raise refused("its authorization server does not offer PKCE with S256")
    fixed = entry.oauth.callback_port
    redirect = f"http://localhost:{fixed}/callback" if fixed else f"http://127.0.0.1:{port}/callback"
    scope = scope_of(entry.oauth, server)
    if entry.oauth.client_id:
        client = client_of(server, entry.oauth.client_id, entry.oauth.client_secret, scope)
    else:
        client = await _register(server, redirect, scope)
    state, verifier = secrets.token_urlsafe(), secrets.token_urlsafe(48)
    digest = hashlib.sha256(verifier.encode()).digest()
    query = {
        "response_type": "code",
        "client_id": client["client_id"],
        "redirect_uri": redirect,
        "state": state,
        "code_challenge": base64.urlsafe_b64encode(digest).decode().rstrip("="),
        "code_challenge_method": "S256",
        "resource": server["resource"],
    } | ({"scope": scope} if scope else {})
    address = URL(secure(str(server.get("authorization_endpoint")))).update_query(query)
    return Login(str(address), redirect, state, verifier, server, client, file)


async def _register(server: Json, redirect: str, scope: str) -> Json:
    advice = 'Register horncell there, and put "oauth": {"clientId": ..., "callbackPort": ...} in the entry'
    if not isinstance(server.get("registration_endpoint"), str):
        raise refused(f"its authorization server does not register clients by itself. {advice}")
    wanted = {
        "client_name": "horncell",
        "application_type": "native",
        "redirect_uris": [redirect],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    } | ({"scope": scope} if scope else {})
    status, made = await exchange("POST", server["registration_endpoint"], json=wanted)
    if status >= 300 or not isinstance(made.get("client_id"), str):
        raise refused(f"the registration was refused: {str(made.get('error', status))[:100]}. {advice}")
    if method := made.get("token_endpoint_auth_method"):
        server = server | {"token_endpoint_auth_methods_supported": [method]}
    return client_of(server, made["client_id"], str(made.get("client_secret") or ""), scope)
