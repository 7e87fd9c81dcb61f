"""`ask`."""

import sys
from textwrap import shorten
from typing import Annotated, Any

import msgspec
from typer import Option

from horncell.cli.options import Account, Data, HomeOption, Mcp, Rules, Store, sources_of
from horncell.cli.reach import Send, reaching
from horncell.cli.terminal import printable
from horncell.errors import HorncellError
from horncell.home import Home

SHOWN_ROWS = 100
JSON_ROWS = 100_000
HINT_WIDTH = 600


def ask(
    question: str,
    home: HomeOption = None,
    mcp: Mcp = None,
    data: Data = None,
    rules: Rules = None,
    as_json: Annotated[bool, Option("--json", help="Print the whole reply.")] = False,
    session: Annotated[
        str | None, Option(help="Any name; the turns that share it are a conversation.")
    ] = None,
    confirm: Annotated[bool, Option(help="Let a write take arguments that the planner guessed.")] = False,
    account: Account = "default",
    store: Store = None,
) -> None:
    """Answer a question from your data and tools, or say why not."""
    turn = {"goal": question, "session_handle": session, "confirm": confirm}
    with reaching(Home(home), sources_of(mcp, data, rules), account, store) as send:
        reply = send(
            "agents.orchestrate", turn | {"max_records": JSON_ROWS if as_json else SHOWN_ROWS}
        ).checked()
        hints = [] if reply["status"] == "answered" else _hints(send, question)
    if as_json:
        sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(reply)) + b"\n")
    elif reply["status"] == "answered":
        _show(reply)
    for weakness in reply["_dg"].get("degraded", ()):
        print(f"Note: {printable(weakness)}", file=sys.stderr)
    if reply["status"] != "answered":
        raise HorncellError("unanswered", "\n".join([reply["reason"], *map(printable, hints)]))


def _hints(send: Send, question: str) -> list[str]:
    """For a question that failed: the columns that it could name, and the sources that are broken."""
    tables = send("questions.read", {"question": question, "describe": True}).reply.get("tables", "")
    problems = send("discovery.summary", {}).reply.get("problems", {})
    return [
        *(f"  {shorten(line, HINT_WIDTH)}" for line in tables.splitlines()),
        *(f"  {source}: {problem}" for source, problem in problems.items()),
    ]


def _show(reply: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    console, records = Console(markup=False, highlight=False, emoji=False), reply["records"]
    tabled = len(records) > 1
    prose = reply["answer"]
    if tabled:  # The table below stands in for the answer's own, which is its last.
        prose = prose.rpartition("\n\n|")[0] or prose
    console.print(prose, soft_wrap=True)
    if tabled:
        names = list(dict.fromkeys(name for record in records for name in record))
        numeric = {
            name for name in names if any(type(record.get(name)) in (int, float) for record in records)
        }
        table = Table(
            *(
                Column(Text(name), justify="right" if name in numeric else "left", overflow="fold")
                for name in names
            )
        )
        for record in records:
            table.add_row(*(Text("" if record.get(name) is None else str(record[name])) for name in names))
        console.print(table)
    cut = f"the first {len(records)} of {reply['record_count']:,} rows; " if "truncated" in reply else ""
    console.print(
        f"({cut}tier {reply['tier']}, {reply['model_calls']} model calls, {reply['ctc']['id']})", style="dim"
    )


COMMANDS = [ask]
