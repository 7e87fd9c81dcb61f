"""`approve`."""

import json
import re
from typing import Annotated, Any

from typer import Argument, Option

from horncell.cli.options import AsJson, HomeOption, Store
from horncell.cli.reach import call_once
from horncell.cli.terminal import print_json, printable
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
    as_json: AsJson = False,
    store: Store = None,
) -> None:
    """List the calls that wait for approval, or grant or deny one."""
    place = Home(home)
    if id is None and (deny or duration):
        raise invalid("Name the call. `horncell approve` lists those that wait.")
    if id is None:
        name, args = "operator.approvals", dict[str, Any]()
    elif deny:
        name, args = "operator.deny", {"id": id, "reason": reason}
    else:
        name, args = "operator.approve", {"id": id, "tool": tool, "where": _patterns(where or [])}
        # Without a server the call runs in this process, which must see it through.
        args |= {"seconds": _seconds(duration) if duration else None, "wait": 10 if owner_of(place) else 1e9}
    reply = call_once(place, name, args, store=store)
    if as_json:
        print_json(reply)
    else:
        print(_listing(reply) if id is None else reply["message"])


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
        lines.append(f"{held['id']}  {held['tool']}  account {held['account']}, expires {held['expires_at']}")
        lines += [f"    {why['message']} ({why['rule']})" for why in held["reasons"]]
        lines.append(f"    {json.dumps(held['args'], ensure_ascii=False)}")
    lines = lines or ["No call waits for approval."]
    for grant in reply["grants"]:
        covered = " ".join([grant["tool"], *(f"{name}={text}" for name, text in grant["where"].items())])
        lines.append(f"{grant['id']}  lets {grant['account']} call {covered} until {grant['expires_at']}")
    return "\n".join(map(printable, lines))


COMMANDS = [approve]
