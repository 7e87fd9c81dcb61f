"""`token`, `client` and `revoke`."""

import json
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec
from typer import Argument, Option

from horncell.accounting.tokens import Revocation, TokenTerms
from horncell.cli.options import HomeOption, Store
from horncell.cli.reach import Json, call_once
from horncell.errors import invalid
from horncell.home import Home
from horncell.owner import owner_of

A = TypeVar("A")
Job = Callable[[A, Any], Json]  # Takes a tool's arguments and a transaction.
Holder = Annotated[str, Option(help="Created if it is new.")]
Name = Annotated[str, Option(help="A label, to tell it apart in `horncell revoke`.")]
Credits = Annotated[int | None, Option(min=0, max=2**62, help="Set the account's budget.")]
Unlimited = Annotated[bool, Option("--unlimited", help="Remove the account's budget.")]
Admin = Annotated[bool, Option("--admin", help="Give it the operator's rights.")]
Server = Annotated[str, Option(help="Bind it to this named server.")]


def token(
    home: HomeOption = None,
    account: Holder = "default",
    name: Name = "",
    credits: Credits = None,
    unlimited: Unlimited = False,
    admin: Admin = False,
    elicit: Annotated[bool, Option("--elicit", help="Let its client's user approve held calls.")] = False,
    server: Server = "",
    revoke: Annotated[bool, Option("--revoke", help="First revoke the account's credentials.")] = False,
    store: Store = None,
) -> None:
    """Print a new bearer token."""
    terms = {"account": account, "name": name, "credits": credits, "unlimited": unlimited, "admin": admin}
    terms |= {"elicit": elicit, "server": server, "revoke": revoke}
    print(new_token(Home(home), store, terms))


def client(
    home: HomeOption = None,
    account: Holder = "default",
    name: Name = "",
    credits: Credits = None,
    admin: Admin = False,
    server: Server = "",
    store: Store = None,
) -> None:
    """Print a new OAuth client's id and secret, as JSON."""
    terms = {"account": account, "name": name, "credits": credits, "admin": admin, "server": server}
    made = _operate(Home(home), store, "operator.client", terms, TokenTerms, TokenTerms.issue_client)
    print(json.dumps({field: made[field] for field in ("client_id", "client_secret")}))


def revoke(
    credential: Annotated[str, Argument(metavar="ID", help="A token, OAuth client or certificate.")] = "",
    home: HomeOption = None,
    account: Annotated[str, Option(help="Revoke every credential of this account.")] = "",
    store: Store = None,
) -> None:
    """List the credentials in force, or revoke one and all that were got with it."""
    if credential or account:
        named = {"id": credential, "account": account}
        ended = _operate(Home(home), store, "operator.revoke", named, Revocation, Revocation.apply)
        print(f"Credentials revoked: {ended['revoked']}.")
        return
    from horncell.suites.identity import Listing

    for each in _operate(Home(home), store, "operator.credentials", {}, Listing, Listing.read)["credentials"]:
        print(each.pop("id"), *(f"{field}={json.dumps(value)}" for field, value in each.items()))


def _operate(home: Home, store: str | None, tool: str, args: Json, kind: type[A], job: Job[A]) -> Json:
    """Call `tool` on the home's server, which acts at once. With none, do its `job` on the store."""
    if not store and owner_of(home):
        return call_once(home, tool, args)
    import asyncio

    from horncell.store.database import Database

    try:
        checked = msgspec.convert(args, kind)
    except msgspec.ValidationError as error:
        raise invalid(f"{error}.") from error

    async def write() -> Json:
        db = Database.at(home, store)
        try:
            done = await db.write(lambda tx: job(checked, tx))
            if db.shared:
                from horncell.store.notifications import notify

                await db.write(lambda tx: notify("command", tx, [("accounts", "")]), alone=False)
            return done
        finally:
            await db.close()

    return asyncio.run(write())


def new_token(home: Home, store: str | None, terms: Json) -> str:
    made = _operate(
        home, store, "operator.token", terms, TokenTerms, lambda asked, tx: {"token": asked.issue(tx)}
    )
    return str(made["token"])


COMMANDS = [token, client, revoke]
