"""Reading a large result a page at a time."""

from typing import Annotated

from horncell.call import Context
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs, Source
from horncell.payloads.work import compute
from horncell.tool import doc, tool

MAX_PER_PAGE = 10_000


class Paginate(Source):
    page: Annotated[int, doc("The first page is 1.", ge=1, le=10**12)] = 1
    per_page: Annotated[int, doc("Records on a page.", ge=1, le=MAX_PER_PAGE)] = 50


@tool("prism.paginate", effect="none", pure=True)
async def paginate(ctx: Context, args: Paginate) -> Payload:
    """Read one page of the records of a large result, by page number."""
    data = await ctx.system[Refs].load(ctx, args)
    records = data.rows if data.rows is not None else await compute(data, data.records)
    start, total = (args.page - 1) * args.per_page, len(records)
    page = slice(start, start + args.per_page)
    extra = {
        "page": args.page,
        "per_page": args.per_page,
        "total_records": total,
        "total_pages": -(-total // args.per_page),
        "has_more": start + args.per_page < total,
        "_no_head": True,
    }
    shown = Payload(value=records[page]) if isinstance(records, list) else data.chosen(page)
    return shown.noting(extra=extra)
