"""Reading and searching text that is too long to be sent whole."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from itertools import accumulate
from typing import Annotated

import msgspec

from horncell.call import Context, Json
from horncell.errors import invalid
from horncell.lazy import pl
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs
from horncell.payloads.rendering import as_json
from horncell.payloads.work import compute
from horncell.tool import Args, doc, tool

DEFAULT_LINES = 200
MAX_CHARACTERS = 120_000  # Of the lines in one reply.
EXCERPT = 300  # Characters of a line that a search shows.
_SPECIAL = frozenset("[*+?|^$\\")


class Text(Args):
    cache_ref: Annotated[
        str, doc("The ref of a text, or of data, which is read as the text that it came as.")
    ]


class Lines(Text):
    start: Annotated[int, doc("The first line wanted, counted from 1. -20 is the last 20 lines.")] = 1
    end: Annotated[int | None, doc(f"The last line wanted; by default {DEFAULT_LINES} lines.")] = None
    column: Annotated[int, doc("Where in the first line to begin, for very long lines.", ge=1)] = 1


class Search(Text):
    pattern: Annotated[str, doc("What a line must contain.", min_length=1, max_length=10_000)]
    regex: Annotated[bool, doc("The pattern is a regular expression, without look-around.")] = False
    ignore_case: bool = False
    context: Annotated[int, doc("Lines to show before and after each match.", ge=0, le=20)] = 0
    limit: Annotated[int, doc("The most matching lines to show.", ge=1, le=1_000)] = 50


@tool("text.lines", effect="none", pure=True)
async def lines(ctx: Context, args: Lines) -> Payload:
    """Read a range of lines, exactly as they are, from a long text, file or log behind a ref."""
    data = await ctx.system[Refs].get(ctx, args.cache_ref)
    return await compute(data, _lines, data, args)


@tool("text.search", effect="none", pure=True)
async def search(ctx: Context, args: Search) -> Payload:
    """Find the lines of a long text behind a ref that contain a string or match a regex, as grep does."""
    data = await ctx.system[Refs].get(ctx, args.cache_ref)
    return await compute(data, _search, data, args)


def _text(data: Payload) -> str:
    if data.text is not None:
        return data.text
    return data.value if isinstance(data.value, str) else msgspec.json.format(as_json(data))


def _lines(data: Payload, args: Lines) -> Payload:
    text = _text(data)
    if "line_starts" not in data.memo:
        lengths = (len(line) + 1 for line in text.removesuffix("\n").split("\n") if text)
        data.memo["line_starts"] = array("q", accumulate(lengths, initial=0))
    starts = data.memo["line_starts"]
    count = len(starts) - 1
    first = max(count + 1 + args.start, 1) if args.start < 0 else args.start
    last = min(
        count, args.end if args.end is not None else count if args.start < 0 else first + DEFAULT_LINES - 1
    )
    if not 1 <= first <= last:
        raise invalid(
            f"The text has lines 1 to {count:,}; `start` must be one of them and `end` not before it."
        )
    begin = min(starts[first - 1] + args.column - 1, starts[first])
    stop = min(starts[last], begin + MAX_CHARACTERS)
    extra: Json = {"start": first, "end": last, "line_count": count}
    if stop < min(starts[last], len(text)):
        line = bisect_right(starts, stop)
        stop = starts[line - 1] if line > first else stop
        extra |= {"end": max(line - 1, first), "next": {"start": line, "column": stop - starts[line - 1] + 1}}
    return Payload(text=text[begin:stop], extra=extra, partial="next" in extra)


def _search(data: Payload, args: Search) -> Payload:
    every = pl.Series([_text(data).removesuffix("\n")]).str.split("\n").explode().str.strip_suffix("\r")
    pattern = "(?i)" * args.ignore_case + (args.pattern if args.regex else pl.escape_regex(args.pattern))
    try:
        places = every.str.find(pattern)
    except pl.exceptions.PolarsError as error:
        raise invalid(f"`pattern` is not a regular expression that can be run: {str(error)[:300]}") from error
    found = places.is_not_null().arg_true()
    matches, spent = [], 0
    for row in found.head(args.limit):
        line = every[row]
        column = places[row]
        begin = max(column - EXCERPT // 3, 0) if len(line) > EXCERPT else 0
        match = {"line": row + 1, "column": column + 1, "text": "…" * bool(begin) + _excerpt(line[begin:])}
        if args.context:
            match["before"] = [*map(_excerpt, every[max(row - args.context, 0) : row])]
            match["after"] = [*map(_excerpt, every[row + 1 : row + 1 + args.context])]
        matches.append(match)
        if (spent := spent + len(str(match))) > MAX_CHARACTERS:
            break
    extra: Json = {"total": len(found), "line_count": len(every)}
    if not (matches or args.regex) and not _SPECIAL.isdisjoint(args.pattern):
        extra["note"] = "The pattern was taken literally. With regex: true it is a regular expression."
    return Payload(value=matches, extra=extra, partial=len(matches) < len(found))


def _excerpt(line: str) -> str:
    return line if len(line) <= EXCERPT else f"{line[:EXCERPT]}…"
