"""The web console: its files, which need no credential, and the route by which it calls tools."""

from functools import cache
from pathlib import Path
from urllib.parse import parse_qs

from msgspec.structs import replace
from starlette.types import Receive, Scope, Send

from horncell.accounting.accounts import Accounts
from horncell.call import Json
from horncell.errors import HorncellError
from horncell.front import rest
from horncell.front.guard import Admission
from horncell.front.http import respond
from horncell.system import System

CALL = "console/call"
STATIC = Path(__file__).parent / "static"
KINDS = {".html": b"text/html", ".js": b"text/javascript", ".css": b"text/css", ".svg": b"image/svg+xml"}
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
    " require-trusted-types-for 'script'; trusted-types 'none'"
)
HEADERS = (
    (b"content-security-policy", POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-cache"),
)


@cache
def files() -> dict[str, Path]:
    """By route. A request's path is only ever looked up here."""
    found = (path for path in STATIC.rglob("*") if path.suffix in KINDS)
    return {"": STATIC / "index.html"} | {
        f"console/{path.relative_to(STATIC).as_posix()}": path for path in found
    }


async def send_file(path: Path, scope: Scope, send: Send) -> None:
    if scope["method"] not in ("GET", "HEAD"):
        raise HorncellError("wrong_method", "This is the web console. MCP is at /mcp, and calls go to /call.")
    await respond(send, 200, path.read_bytes(), HEADERS, KINDS[path.suffix] + b"; charset=utf-8")


async def call(system: System, scope: Scope, receive: Receive, send: Send, admission: Admission) -> None:
    """As `/call`. With `?account=NAME` the operator reads as that account."""
    caller = admission.caller
    limit: Json = {"console": "operator" if caller.operator else "account"}  # For rules/console.pl.
    [account, *_] = parse_qs(scope["query_string"].decode("latin-1")).get("account", [caller.account])
    if account != caller.account:
        if not caller.operator:
            raise HorncellError("forbidden", "Only the operator may look at another account.")
        if not (
            account.isprintable() and await system.db.one("SELECT 1 FROM accounts WHERE name = ?", account)
        ):
            raise HorncellError("not_found", f"There is no account {account[:80]!r}.")
        await system[Accounts].refresh(account)
        caller, limit = replace(caller, account=account, operator=False), limit | {"ceiling": "read"}
    await rest.call(system.door, scope, receive, send, replace(caller, limits=(*caller.limits, limit)))
