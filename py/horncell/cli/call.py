"""`call`."""

import base64
import sys
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument, Option

from horncell.cli.options import (
    Account,
    Data,
    Expose,
    Exposure,
    HomeOption,
    Mcp,
    Rules,
    Store,
    json_object,
    sources_of,
)
from horncell.cli.reach import Json, reaching
from horncell.cli.terminal import print_json, write_file
from horncell.home import Home


def call(
    tool: str,
    args: Annotated[str, Argument(metavar="[JSON]", help="The arguments; - reads standard input.")] = "{}",
    save: Annotated[Path | None, Option(help="Write the result here: a chart, an export or text.")] = None,
    home: HomeOption = None,
    mcp: Mcp = None,
    data: Data = None,
    rules: Rules = None,
    expose: Expose = Exposure.five,
    account: Account = "default",
    store: Store = None,
) -> None:
    """Call one tool, and print the reply as JSON."""
    arguments = json_object("The arguments", sys.stdin.buffer.read() if args == "-" else args)
    with reaching(Home(home), sources_of(mcp, data, rules, expose), account, store) as send:
        whole = {"tool_name": tool, "args": arguments, "head": False}
        answer = send("discovery.perform", whole) if save else send(tool, arguments)
    if not save:
        print_json(answer.reply)
        answer.checked()
        return
    file = _file_in(answer.checked())
    write_file(save, file)
    cut = " The data is partial." if answer.reply.get("result", {}).get("partial") else ""
    print(f"Saved {len(file):,} bytes to {save}.{cut}")


def _file_in(reply: Json) -> bytes:
    """The reply's first attachment, or else its text, or else its JSON."""
    for block in reply.get("content", ()):
        match block:
            case {"type": "image" | "audio", "data": str(data)} | {"resource": {"blob": str(data)}}:
                return base64.b64decode(data)
            case {"resource": {"text": str(text)}}:
                return text.encode()
    result = reply.get("result", reply)
    return str(result["text"]).encode() if "text" in result else msgspec.json.encode(result)


COMMANDS = [call]
