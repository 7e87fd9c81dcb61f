"""`token`, `client` and `revoke`."""

import json
from typing import Annotated, Any

import msgspec
from typer import Argument, Option

from horncell.accounting.tokens import TokenTerms
from horncell.cli.options import HomeOption, Store
from horncell.cli.reach import reaching
from horncell.errors import invalid
from horncell.home import Home
from horncell.owner import owner_of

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
    place = Home(home)
    terms = {"account": account, "name": name, "credits": credits, "unlimited": unlimited, "admin": admin}
    terms |= {"elicit": elicit, "server": server, "revoke": revoke}
    if not store and owner_of(place):
        print(_ask(place, None, "operator.token", terms)["token"])
    else:
        print(stored_token(place, store, terms))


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
    made = _ask(Home(home), store, "operator.client", terms)
    print(json.dumps({field: made[field] for field in ("client_id", "client_secret")}))


def revoke(
    credential: Annotated[str, Argument(metavar="[ID]", help="A token, OAuth client or certificate.")] = "",
    home: HomeOption = None,
    account: Annotated[str, Option(help="Revoke every credential of this account.")] = "",
    store: Store = None,
) -> None:
    """List the credentials in force, or revoke one and all that were got with it."""
    if credential or account:
        ended = _ask(Home(home), store, "operator.revoke", {"id": credential, "account": account})
        print(f"Credentials revoked: {ended['revoked']}.")
        return
    for each in _ask(Home(home), store, "operator.credentials", {})["credentials"]:
        print(each.pop("id"), *(f"{field}={json.dumps(value)}" for field, value in each.items()))


def _ask(home: Home, store: str | None, tool: str, args: dict[str, Any]) -> dict[str, Any]:
    with reaching(home, store=store) as send:
        return send(tool, args).checked()


def stored_token(home: Home, store: str | None, terms: dict[str, Any]) -> str:
    """Write a token straight to the store, which needs neither a server nor Prolog."""
    import asyncio

    from horncell.store.database import Database

    try:
        checked = msgspec.convert(terms, TokenTerms)
    except msgspec.ValidationError as error:
        raise invalid(f"{error}.") from error

    async def write() -> str:
        db = Database.at(home, store)
        try:
            return await db.write(checked.issue)
        finally:
            await db.close()

    return asyncio.run(write())
