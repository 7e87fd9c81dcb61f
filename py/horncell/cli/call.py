"""`call`."""

import sys
from typing import Annotated, Any

import msgspec
from typer import Argument

from horncell.cli.options import Account, Data, Expose, Exposure, HomeOption, Mcp, Rules, Store, sources_of
from horncell.cli.reach import reaching
from horncell.errors import invalid
from horncell.home import Home


def call(
    tool: str,
    args: Annotated[str, Argument(metavar="[JSON]", help="The arguments; - reads standard input.")] = "{}",
    home: HomeOption = None,
    mcp: Mcp = None,
    data: Data = None,
    rules: Rules = None,
    expose: Expose = Exposure.five,
    account: Account = "default",
    store: Store = None,
) -> None:
    """Call one tool, and print the reply as JSON."""
    try:
        arguments = msgspec.json.decode(sys.stdin.buffer.read() if args == "-" else args, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise invalid(f"The arguments are not a JSON object: {error}.") from error
    with reaching(Home(home), sources_of(mcp, data, rules, expose), account, store) as send:
        answer = send(tool, arguments)
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(answer.reply)) + b"\n")
    answer.checked()


COMMANDS = [call]
