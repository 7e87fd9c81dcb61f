"""`token`."""

from typing import Annotated, Any

from typer import Option

from horncell.cli.options import HomeOption, Store
from horncell.cli.reach import reaching
from horncell.home import Home
from horncell.owner import owner_of


def token(
    home: HomeOption = None,
    account: Annotated[str, Option(help="Created if it is new.")] = "default",
    credits: Annotated[int | None, Option(min=0, max=2**62, help="Set the account's budget.")] = None,
    unlimited: Annotated[bool, Option("--unlimited", help="Remove the account's budget.")] = False,
    admin: Annotated[bool, Option("--admin", help="Give the token the operator's rights.")] = False,
    elicit: Annotated[bool, Option("--elicit", help="Let its client's user approve held calls.")] = False,
    server: Annotated[str, Option(help="Bind the token to this named server.")] = "",
    revoke: Annotated[bool, Option("--revoke", help="First revoke the account's other tokens.")] = False,
    store: Store = None,
) -> None:
    """Print a new bearer token."""
    place = Home(home)
    terms = {"account": account, "credits": credits, "unlimited": unlimited, "admin": admin}
    terms |= {"elicit": elicit, "server": server, "revoke": revoke}
    if not store and owner_of(place):
        with reaching(place) as send:
            print(send("operator.token", terms).checked()["token"])
    else:
        print(stored_token(place, store, terms))


def stored_token(home: Home, store: str | None, terms: dict[str, Any]) -> str:
    """Write a token straight to the store, which needs neither a server nor Prolog."""
    import asyncio

    from horncell.accounting.tokens import TokenTerms
    from horncell.store.database import Database

    async def write() -> str:
        db = Database.at(home, store)
        try:
            return await db.write(TokenTerms(**terms).issue)
        finally:
            await db.close()

    return asyncio.run(write())
