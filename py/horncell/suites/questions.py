"""`questions.read`: an analytic question in English, or a form, as a plan of `frame.*` steps."""

import asyncio
import datetime
from typing import Annotated

from horncell.call import Context, Json
from horncell.errors import invalid
from horncell.payloads.refs import Refs, Source
from horncell.questions import reading
from horncell.questions.forms import FORM_SCHEMA
from horncell.tool import Args, doc, tool


class Table(Args):
    name: Annotated[str, doc("What its rows are, such as `deals`.", min_length=1, max_length=200)]
    cache_ref: str


class Read(Args):
    question: Annotated[str, doc("Such as `total amount of won deals by region`.", max_length=2000)] = ""
    previous: Annotated[Json, doc("The last reading's form, for `now only EMEA`.")] | None = None
    form: Annotated[Json, doc("A form to check and plan, in place of the question.")] | None = None
    sources: Annotated[list[Table], doc("Default: tables.*", max_length=reading.MOST_TABLES)] | None = None
    describe: Annotated[bool, doc("Add the tables' columns and the JSON Schema of a form.")] = False
    today: Annotated[datetime.date, doc("For `last month` and the like.")] | None = None


@tool("questions.read", effect="none")
async def read(ctx: Context, args: Read) -> Json:
    """Translate an English question about tables into a plan for flow.into, with no model. Gives its
    reading, or the words that it did not understand.
    """
    if not (args.question.strip() or args.form is not None or args.describe):
        raise invalid("Give a `question`, or a `form`.")
    today = args.today or datetime.date.today()
    request = reading.request_of(
        args.question,
        form=args.form,
        previous=args.previous,
        describe=args.describe,
        today=[today.year, today.month, today.day],
    )
    refs = {source.name: source.cache_ref for source in args.sources or ()}
    if args.sources is None:
        tables = await reading.served_tables(ctx, request)
    elif len(refs) < len(args.sources):
        raise invalid("Two of the `sources` have the same name. Give each its own.")
    else:
        tables = {name: await ctx.system[Refs].load(ctx, Source(cache_ref=ref)) for name, ref in refs.items()}
    answer = await asyncio.to_thread(reading.read, request, tables, refs)
    return answer | {"form_schema": FORM_SCHEMA} if args.describe else answer
