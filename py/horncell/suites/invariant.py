"""invariant.*: source code as facts in a cell, and questions about it."""

import asyncio
import posixpath
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes
from horncell.cells.service import Cells
from horncell.code import changes, index
from horncell.code.files import LANGUAGES, LARGEST_FILE, facts_of, found_in, head_of, packages_in
from horncell.config import Settings, section
from horncell.errors import HorncellError, exceeded, invalid
from horncell.payloads.payload import Payload
from horncell.tool import Args, doc, tool

Cell = Annotated[str, doc("The cell that holds the index.")]
Source = Annotated[str, doc("The text of one file.", max_length=LARGEST_FILE)]
Query = Literal[
    "callers", "callees", "impact", "import_cycles", "orphans", "untested", "unresolved", "definitions"
]
Older = Literal["dependency_cycles", "test_gaps"]
ABOUT_A_SYMBOL = ("callers", "callees", "impact")
SYNONYMS = {"repo_id": "namespace", "target": "symbol", "unified_diff": "diff"}
SUFFIXES = {"python": ".py", "javascript": ".js", "typescript": ".ts"}
SECONDS = 60
MOST_ROWS = 1_000_000


@section("code")
class CodeSettings(Settings, frozen=True):
    roots: list[str] = []


class OneFile(Args, kw_only=True):
    filepath: Annotated[str, doc("Its path in the project.")] = ""
    language: Literal["python", "javascript", "typescript"] = "python"
    namespace: Cell = "code"

    def file(self) -> str:
        return _checked(self.filepath or f"snippet{SUFFIXES[self.language]}")


class Lens(OneFile, kw_only=True):
    path: Annotated[str, doc("A project's folder on the server. Only changed files are read again.")] = ""
    exclude: Annotated[list[str], doc("Names or paths to leave out, with `*`.")] = []
    files: Annotated[dict[str, Source], doc("Or the texts of some files, by path.")] = {}
    code: Source | None = None


class Ask(Args):
    query: Query | Older
    symbol: Annotated[str, doc("`name`, `Class.method`, `file:name`, or a file.", max_length=1000)] = ""
    namespace: Cell = "code"


class Diff(OneFile, kw_only=True):
    diff: Annotated[str | None, doc("A unified diff. Or give `before` and `after`.")] = None
    before: Source = ""
    after: Source = ""


@tool("invariant.code_lens", effect="write", synonyms=SYNONYMS)
async def code_lens(ctx: Context, args: Lens) -> Json:
    """Index Python, JavaScript and TypeScript source code as facts, for invariant.code_query."""
    given = args.files if args.code is None else args.files | {args.file(): args.code}
    if bool(args.path) == bool(given):
        raise invalid("Give either `path`, or `files`, or `code` with its `filepath`.")
    sources: dict[str, Callable[[], bytes]] = {_checked(file): text.encode for file, text in given.items()}
    packages = None
    if args.path:
        root = _admitted(ctx, args.path)
        found = await asyncio.to_thread(dict, found_in(root, args.exclude))
        if not (sources := {file: partial(head_of, path) for file, path in found.items()}):
            raise invalid(f"{args.path} has no Python, JavaScript or TypeScript files.")
        packages = await asyncio.to_thread(packages_in, root, found.values())
    return await index.update(ctx, args.namespace, sources, packages)


@tool("invariant.code_query", effect="read", synonyms=SYNONYMS)
async def code_query(ctx: Context, args: Ask) -> Payload:
    """Query indexed source code: callers of a function, impact, import cycles, dead or untested code."""
    query = {"dependency_cycles": "import_cycles", "test_gaps": "untested"}.get(args.query, args.query)
    if not await _indexed(ctx, args.namespace):
        raise HorncellError("not_found", f"{args.namespace!r} has no index. invariant.code_lens makes one.")
    if query in ABOUT_A_SYMBOL and not args.symbol:
        raise invalid(f"The query {query} needs a `symbol`.")
    named = await _rows(ctx, args.namespace, "named", [args.symbol]) if args.symbol else []
    if args.symbol and not named:
        raise HorncellError("not_found", f"The index has no definition or file {args.symbol!r}.")
    targets = [row["symbol"] for row in named]
    rows = await _rows(ctx, args.namespace, query, targets)
    extra: Json = {"count": len(rows), **({"symbols": targets} if targets else {})}
    if unread := await _rows(ctx, args.namespace, "problems", []):
        extra["incomplete_files"] = unread[:20]
    return Payload(value={"results": rows}, extra=extra, partial=bool(unread))


@tool("invariant.diff_analyzer", effect="read", synonyms=SYNONYMS)
async def diff_analyzer(ctx: Context, args: Diff) -> Payload:
    """Report which functions a source code diff touches, what calls them, and which tests reach them."""
    if (args.diff is None) != bool(args.before or args.after):
        raise invalid("Give either `diff`, or `before` and `after`.")
    indexed = await _indexed(ctx, args.namespace)
    if args.diff is None:
        found = await asyncio.to_thread(_compared, args.file(), args.before, args.after)
    elif not indexed:
        raise HorncellError("not_found", "A `diff` is read against an index. invariant.code_lens makes one.")
    else:
        patches = await asyncio.to_thread(changes.changes_in, args.diff)
        found = [row for patch in patches for row in await _placed(ctx, args.namespace, patch)]
    if not indexed:
        ctx.degrade(f"{args.namespace!r} has no index, so callers and tests are not known.")
        return Payload(value={"changes_detected": found})
    [effects] = await _rows(ctx, args.namespace, "change", found)
    return Payload(value={"changes_detected": found, **effects})


def _compared(file: str, before: str, after: str) -> list[Json]:
    old, new = (changes.spans_in(facts_of(file, text.encode())) for text in (before, after))
    ids: set[str] = set()
    for change in changes.changes_in(changes.diff_of(file, before, after)):
        ids |= changes.touched(file, old, _worded(change.removed), ())
        ids |= changes.touched(file, new, _worded(change.added), ())
    was, now = ({file, *(span.id for span in spans)} for spans in (old, new))
    return [
        {
            "symbol": each,
            "change": "added" if each not in was else "removed" if each not in now else "modified",
        }
        for each in sorted(ids)
    ]


async def _placed(ctx: Context, namespace: str, change: changes.FileChange) -> list[Json]:
    """The index may hold the file as it was or as it is. The diff's blob ids say which."""
    held = await _rows(ctx, namespace, "file", [change.file])
    if not held:
        return [{"symbol": change.file, "change": "not_indexed"}]
    file, blob, spans = held[0]["file"], held[0]["blob"], [changes.Span(*each) for each in held[0]["spans"]]
    as_before = bool(change.before) and blob.startswith(change.before)
    if change.after and not (as_before or blob.startswith(change.after)):
        raise HorncellError(
            "conflict", f"The index holds another version of {file}. Run invariant.code_lens."
        )
    if not change.after:
        ctx.degrade(
            "The diff has no `index` lines, so the index is taken to hold the files after the change."
        )
    gone, come = [
        await asyncio.to_thread(changes.defined_in, file, each) for each in (change.removed, change.added)
    ]
    lines, gaps = (change.removed, change.gaps_before) if as_before else (change.added, change.gaps_after)
    how = dict.fromkeys(gone - come, "removed") | dict.fromkeys(come - gone, "added")
    names = {span.id: span.name for span in spans}
    ids = changes.touched(file, spans, _worded(lines), ()) | changes.touched(file, spans, (), gaps) - {
        file if how else ""
    }
    rows = {each: how.get(names.get(each, ""), "modified") for each in ids}
    rows |= {f"{file}:{name}": what for name, what in how.items() if name not in map(names.get, rows)}
    return [{"symbol": each, "change": what} for each, what in sorted(rows.items())]


def _worded(lines: dict[int, str]) -> list[int]:
    return [number for number, text in lines.items() if text.strip()]


async def _indexed(ctx: Context, namespace: str) -> bool:
    return f"battery:{index.PACK}" in await ctx.system[Cells].tags(ctx.caller.account, namespace)


async def _rows(ctx: Context, namespace: str, query: str, about: list[str] | list[Json]) -> list[Json]:
    asked = {"prolog": "code_answer(_Query, _About, Row)", "bindings": {"_Query": query, "_About": about}}
    bounds = {"limit": MOST_ROWS, "time_limit": SECONDS, "head": True}
    reply = await ctx.call("logic.query", {"namespace": namespace, **asked, **bounds})
    if reply.error or not reply.payload:
        raise reply.error or invalid("logic.query gave no data.")
    if reply.payload.partial:
        raise exceeded("code_rows", f"A query has at most {MOST_ROWS:,} results. Give a `symbol`.")
    answers = reply.payload.json()
    return [answer["Row"] for answer in (answers["results"] if isinstance(answers, dict) else answers)]


def _admitted(ctx: Context, path: str) -> Path:
    """The folder, if `kernel/folders.pl` lets the caller read it."""
    opened = [*ctx.system.config[CodeSettings].roots, *ctx.system[Meshes].of(ctx.caller).sources.data]
    roots = [[*(ctx.system.home.path / Path(each).expanduser()).resolve().parts] for each in opened]
    root = Path(path.replace("\0", "")).resolve()
    if prolog.ask("folders", "folder_access", ctx.caller.operator, roots, [*root.parts]) != "read":
        message = "That folder is not under `roots` of [code] in horncell.toml, or --data. Or send `files`."
        raise HorncellError("forbidden", message)
    if not Path(path).is_absolute() or not root.is_dir():
        raise invalid(f"{path[:200]} is not the full path of a folder on the server.")
    return root


def _checked(file: str) -> str:
    file = posixpath.normpath("/" + file.replace("\\", "/")).lstrip("/")
    if posixpath.splitext(file)[1] not in LANGUAGES:
        raise invalid(f"{file[:200]!r} does not end in one of {', '.join(LANGUAGES)}.")
    return file
