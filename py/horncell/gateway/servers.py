"""The limits that the settings put on callers: `[policy]` on all, and `[servers.NAME]` on top of it."""

from functools import lru_cache
from typing import Literal

import msgspec

from horncell.accounting.tokens import Identity
from horncell.call import Caller, Json
from horncell.config import Config, Settings, section
from horncell.errors import HorncellError
from horncell.tool import Effect

Sensitive = Literal["card", "national_id", "email", "phone", "address", "birth_date"]


@section("policy")
class PolicySettings(Settings, frozen=True, omit_defaults=True):
    ceiling: Effect | None = None
    destructive: bool = True
    integrations: list[str] | None = None
    redact: list[Sensitive] = []
    redact_text: list[Sensitive] = []


@section("servers", named=True)
class ServerSettings(PolicySettings, frozen=True, omit_defaults=True):
    accounts: list[str] | None = None


def limits_of(config: Config, server: str) -> tuple[Json, ...]:
    sections = (
        [config[PolicySettings], config.named(ServerSettings)[server]] if server else [config[PolicySettings]]
    )
    return tuple(filter(None, map(msgspec.to_builtins, sections)))


@lru_cache(4096)
def caller_of(config: Config, identity: Identity, mesh: str, server: str = "") -> Caller:
    """`identity` as it calls through the named `server`, or through none."""
    server = server or identity.server
    if server:
        settings = config.named(ServerSettings).get(server)
        admitted = settings and (settings.accounts is None or identity.account in settings.accounts)
        if not admitted or identity.server not in ("", server):
            raise HorncellError("not_found", f"There is no server {server[:80]!r} for this token.")
    account, operator, elicit, _, credential, agent = identity
    limits = (*limits_of(config, server), *([{"agent": agent}] if agent else []))
    return Caller(account, mesh, operator, elicit, server, limits, credential=credential)
