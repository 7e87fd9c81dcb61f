"""`approve`."""

import json
import re
from typing import Annotated, Any

from typer import Argument, Option

from horncell.cli.options import HomeOption, Store
from horncell.cli.reach import reaching
from horncell.cli.terminal import printable
from horncell.errors import invalid
from horncell.home import Home
from horncell.owner import owner_of

UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def approve(
    id: Annotated[str | None, Argument(help="A waiting call, or with --deny a standing grant too.")] = None,
    home: HomeOption = None,
    deny: Annotated[bool, Option("--deny", help="Refuse the call, or revoke the grant.")] = False,
    reason: Annotated[str, Option(help="What the caller is told with --deny.")] = "",
    duration: Annotated[str | None, Option("--for", help="Also let calls like it pass: 30m, 8h, 7d.")] = None,
    tool: Annotated[str | None, Option(help="With --for: the tools to pass, such as 'crm.*'.")] = None,
    where: Annotated[
        list[str] | None, Option(help="With --for: ARGUMENT=PATTERN, such as 'path=/tmp/*'.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    store: Store = None,
) -> None:
    """List the calls that wait for approval, or grant or deny one."""
    place = Home(home)
    if id is None:
        name, args = "operator.approvals", dict[str, Any]()
    elif deny:
        name, args = "operator.deny", {"id": id, "reason": reason}
    else:
        name, args = "operator.approve", {"id": id, "tool": tool, "where": _patterns(where or [])}
        # Without a server the call runs in this process, which must see it through.
        args |= {"seconds": _seconds(duration) if duration else None, "wait": 10 if owner_of(place) else 1e9}
    with reaching(place, store=store) as send:
        reply = send(name, args).checked()
    print(json.dumps(reply, indent=2) if as_json else _listing(reply) if id is None else reply["message"])


def _seconds(duration: str) -> float:
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", duration)):
        raise invalid(f"--for takes a duration such as 90s, 30m, 8h or 7d, not {duration!r}.")
    return float(found[1]) * UNITS[found[2]]


def _patterns(where: list[str]) -> dict[str, str]:
    if not all("=" in each for each in where):
        raise invalid("--where takes ARGUMENT=PATTERN, such as 'path=/tmp/*'.")
    return dict(each.split("=", 1) for each in where)


def _listing(reply: dict[str, Any]) -> str:
    lines = []
    for held in reply["approvals"]:
        lines.append(
            f"{held['id']}  {printable(held['tool'])}  by {held['account']}, until {held['expires_at']}"
        )
        lines += [f"    {printable(why['message'])} ({printable(why['rule'])})" for why in held["reasons"]]
        lines.append(f"    {printable(json.dumps(held['args'], ensure_ascii=False))}")
    lines = lines or ["No call waits for approval."]
    for grant in reply["grants"]:
        covered = " ".join([grant["tool"], *(f"{name}={text}" for name, text in grant["where"].items())])
        lines.append(
            f"{grant['id']}  lets {grant['account']} call {printable(covered)} until {grant['expires_at']}"
        )
    return "\n".join(lines)


COMMANDS = [approve]
