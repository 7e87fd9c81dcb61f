"""lumen.*: usage, cost and tokens saved."""

import time
from datetime import UTC, datetime
from typing import Annotated, Literal

from horncell.accounting.usage import DAY, SUMS
from horncell.call import Context, Json
from horncell.errors import HorncellError
from horncell.payloads.payload import Payload
from horncell.tool import Args, doc, tool
from horncell.visibility import SEEN

BYTES_PER_TOKEN = 4
Key = Literal["account", "tool", "day"]


class Usage(Args):
    by: Annotated[list[Key] | Key, doc("What to have a row for.")] = "tool"
    days: Annotated[int, doc("How many days, in UTC, up to today.", ge=1, le=100_000)] = 30
    all_accounts: Annotated[bool, doc("Every account's; for the operator.")] = False


@tool("lumen.usage", effect="read", synonyms={"group_by": "by"})
async def usage(ctx: Context, args: Usage) -> Payload:
    """Report this gateway's usage: calls, credits spent and context tokens saved, by tool, day or account."""
    if args.all_accounts and not ctx.caller.operator:
        raise HorncellError("forbidden", "Only the operator may see other accounts' usage.")
    keys = [args.by] if isinstance(args.by, str) else list(dict.fromkeys(args.by))
    whose = () if args.all_accounts else (ctx.caller.account, ctx.caller.server)
    columns = [*keys, *(f"coalesce(sum({name}), 0)" for name in SUMS)]
    rows = await ctx.system.db.rows(
        f"SELECT {', '.join(columns)} FROM usage WHERE day > ?"
        + (f" AND {SEEN}" if whose else "")
        + (f" GROUP BY {', '.join(keys)} ORDER BY {', '.join(keys)}" if keys else ""),
        *(int(time.time() // DAY) - args.days, *whose),
    )
    records = [dict(zip(keys, row, strict=False)) | _figures(*row[len(keys) :]) for row in rows]
    for record in records if "day" in keys else ():
        record["day"] = datetime.fromtimestamp(record["day"] * DAY, UTC).date().isoformat()
    totals = _figures(*(sum(row[len(keys) + place] for row in rows) for place in range(len(SUMS))))
    return Payload(value=records, extra={"totals": totals})


def _figures(calls: int, failures: int, credits: int, llm: int, taken: int, fetched: int, sent: int) -> Json:
    fetched, sent = fetched // BYTES_PER_TOKEN, sent // BYTES_PER_TOKEN
    counts = {"calls": calls, "failures": failures, "credits": credits, "llm_credits": llm}
    tokens = {"tokens_fetched": fetched, "tokens_sent": sent, "tokens_saved": fetched - sent}
    return counts | tokens | {"mean_ms": round(taken / max(calls, 1) / 1000, 2)}
