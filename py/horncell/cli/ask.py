"""`ask`."""

import sys
from textwrap import shorten
from typing import Annotated

from typer import Option

from horncell.cli.options import Account, AsJson, Data, HomeOption, Mcp, Rules, Store, sources_of
from horncell.cli.reach import Json, Send, reaching
from horncell.cli.terminal import print_json, print_lines, print_table, printable
from horncell.errors import HorncellError
from horncell.home import Home

SHOWN_ROWS = 100
JSON_ROWS = 100_000
HINT_WIDTH = 600
NO_TABLES = "There are no tables. --data names a file or a folder of them."


def ask(
    question: str,
    home: HomeOption = None,
    mcp: Mcp = None,
    data: Data = None,
    rules: Rules = None,
    as_json: AsJson = False,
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
        print_json(reply)
    elif reply["status"] == "answered":
        _show(reply)
    for weakness in reply["_dg"].get("degraded", ()):
        print(f"Note: {printable(weakness)}", file=sys.stderr)
    if reply["status"] != "answered":
        raise HorncellError("unanswered", "\n".join([reply["reason"], *hints]))


def _hints(send: Send, question: str) -> list[str]:
    """For a question that failed: the columns that it could name, and the sources that are broken."""
    tables = send("questions.read", {"question": question, "describe": True}).reply.get("tables", "")
    problems = send("discovery.summary", {}).reply.get("problems", {})
    return [
        *(f"  {shorten(line, HINT_WIDTH)}" for line in (tables or NO_TABLES).splitlines()),
        *(f"  {source}: {problem}" for source, problem in problems.items()),
    ]


def _show(reply: Json) -> None:
    prose, records = reply["answer"], reply["records"]
    if len(records) > 1:  # The table stands in for the answer's own, which is its last.
        print_lines([prose.rpartition("\n\n|")[0] or prose, ""])
        print_table(records)
    else:
        print_lines([prose])
    cut = f"the first {len(records)} of {reply['record_count']:,} rows; " if "truncated" in reply else ""
    print(f"({cut}tier {reply['tier']}, {reply['model_calls']} model calls, {reply['ctc']['id']})")


COMMANDS = [ask]
