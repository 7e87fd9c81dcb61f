"""The operator's tools for credentials, beside `operator.token`."""

import time
from typing import Annotated

from horncell.accounting.accounts import Accounts
from horncell.accounting.tokens import LIVE, Revocation, TokenTerms
from horncell.call import Context, Json
from horncell.ids import moment
from horncell.store.database import Transaction
from horncell.tool import Args, doc, tool


@tool("operator.client", effect="none", operator=True)
async def client(ctx: Context, args: TokenTerms) -> Json:
    """Make an OAuth client for the client credentials grant. Its secret is shown this once."""
    made = await ctx.system.db.write(args.issue_client)
    ctx.system[Accounts].forget()
    await ctx.system[Accounts].refresh(args.account)
    return made


class Listing(Args):
    account: Annotated[str, doc("Only this account's.")] = ""

    def read(self, tx: Transaction) -> Json:
        rows = tx.rows(
            "SELECT id, kind, root, name, account, operator, server, created, expires FROM tokens"
            f" WHERE kind IN ('token', 'client', 'certificate') AND ? IN ('', account) AND {LIVE}"
            " ORDER BY account, created",
            self.account,
            time.time(),
        )
        listed = []
        for key, kind, root, name, account, admin, server, created, expires in rows:
            facts = {"id": key, "kind": kind, "account": account, "name": name, "admin": bool(admin)}
            facts |= {
                "server": server,
                "registered_with": root != key and root,
                "created_at": moment(created),
            }
            facts |= {"expires_at": expires and moment(expires)}
            listed.append({field: value for field, value in facts.items() if value})
        return {"credentials": listed}


@tool("operator.credentials", effect="none", operator=True)
async def credentials(ctx: Context, args: Listing) -> Json:
    """List the tokens, OAuth clients and client certificates in force, without their secrets."""
    return await ctx.system.db.read(args.read)


@tool("operator.revoke", effect="none", operator=True)
async def revoke(ctx: Context, args: Revocation) -> Json:
    """Revoke a token, OAuth client or certificate by `id`, with all got with it, or all of an `account`."""
    revoked = await ctx.system.db.write(args.apply)
    ctx.system[Accounts].forget()
    return revoked
