"""Self-registration: an agent that knows the operator's access code gets an account and an OAuth client."""

import hmac
import secrets
import time
from typing import Annotated
from urllib.parse import quote

import msgspec
from starlette.types import Receive, Scope, Send

from horncell.accounting import tokens
from horncell.accounting.tokens import LIVE, Credential, Identity, Label, TokenTerms, digest
from horncell.call import Json
from horncell.config import Settings, section
from horncell.errors import HorncellError, exceeded
from horncell.front.guard import origin_of, token_of
from horncell.front.http import NO_STORE, read_form, respond, shaped
from horncell.front.listeners import Listeners
from horncell.front.oauth import SCOPES, OAuthSettings
from horncell.ids import new_id
from horncell.store.database import Transaction
from horncell.system import System

SESSION_SECONDS = 300
PREFIX = "onramp-"  # Of the accounts made here.


@section("onramp")
class OnrampSettings(Settings, frozen=True):
    access_code: Annotated[str, msgspec.Meta(min_length=16)] | None = None  # Too long to guess.
    credits: Annotated[int, msgspec.Meta(ge=0, le=2**62)] = 1000
    server: str = ""
    accounts: Annotated[int, msgspec.Meta(gt=0)] = 100


class Application(msgspec.Struct):
    agent_name: Label
    access_code: str = ""


async def begin(system: System, scope: Scope, receive: Receive, send: Send, server: str) -> None:
    settings = _settings(system)
    application = shaped(await read_form(scope, receive), Application)
    if not hmac.compare_digest(digest(application.access_code), digest(settings.access_code or "")):
        raise HorncellError("forbidden", "The access_code is wrong. The gateway's operator has it.")
    key, secret, now = new_id("onramp"), tokens.new_secret(), time.time()

    def admit(tx: Transaction) -> None:
        taken = f"SELECT count(DISTINCT account) FROM tokens WHERE account LIKE ? AND {LIVE}"
        if tx.rows(taken, f"{PREFIX}%", now)[0][0] >= settings.accounts:
            message = f"{settings.accounts} agents have registered, which is all that the operator allows."
            raise exceeded("onramp.accounts", message)
        identity = Identity(PREFIX + secrets.token_hex(8))
        session = Credential(key, "onramp", key, application.agent_name, identity, now + SESSION_SECONDS)
        tokens.keep(tx, session, secret)

    await system.db.write(admit)
    await respond(send, 200, {"session_token": secret, "expires_in": SESSION_SECONDS}, NO_STORE)


async def complete(system: System, scope: Scope, receive: Receive, send: Send, server: str) -> None:
    settings = _settings(system)
    await read_form(scope, receive)

    def register(tx: Transaction) -> Json:
        session = tokens.find(tx, token_of(scope), "onramp")
        if not session or not tokens.revoke(tx, session.id):
            raise HorncellError(
                "unauthorized", "The session token is unknown, used or expired. POST /onramp."
            )
        account = session.identity.account
        terms = TokenTerms(
            account=account, name=session.name, credits=settings.credits, server=settings.server
        )
        return terms.issue_client(tx) | {"account": account}

    client, origin = await system.db.write(register), origin_of(system, scope)
    base = system[Listeners].tls_origin(scope) or origin  # An agent goes on to use a certificate if it can.
    base += f"/servers/{quote(settings.server)}" if settings.server else ""
    urls = {"token_url": f"{origin}/oauth/token", "mcp_url": f"{base}/mcp", "rpc_url": f"{base}/rpc"}
    terms = {"scopes": SCOPES, "expires_in": system.config[OAuthSettings].token_seconds}
    await respond(send, 200, client | urls | terms, NO_STORE)


def _settings(system: System) -> OnrampSettings:
    settings = system.config[OnrampSettings]
    if not settings.access_code:
        advice = "Ask the operator for a token, or to set access_code under [onramp]."
        raise HorncellError("forbidden", f"Self-registration is off. {advice}")
    return settings
