"""`doctor`."""

import platform
from collections.abc import Iterator

from horncell import __version__
from horncell.cli.options import (
    Account,
    AsJson,
    Data,
    Expose,
    Exposure,
    HomeOption,
    Mcp,
    Rules,
    Store,
    sources_of,
)
from horncell.cli.reach import Json, call_once
from horncell.cli.terminal import print_json, print_lines
from horncell.home import Home
from horncell.owner import owner_of


def doctor(
    home: HomeOption = None,
    mcp: Mcp = None,
    data: Data = None,
    rules: Rules = None,
    expose: Expose = Exposure.five,
    account: Account = "default",
    as_json: AsJson = False,
    store: Store = None,
) -> None:
    """Say what is installed, what is broken and how to mend it, and what policy makes of your tools."""
    place, sources = Home(home), sources_of(mcp, data, rules, expose)
    report = call_once(place, "operator.report", {"read_tables": True}, sources, account, store)
    if as_json:
        print_json(report)
    else:
        print_lines([*_installation(place, report), "", *_verdicts(report["tools"]), "", *_problems(report)])


def _installation(home: Home, report: Json) -> Iterator[str]:
    yield f"horncell {__version__} on Python {platform.python_version()} and SWI-Prolog {report['prolog']}"
    yield f"Home: {home.path} (store format {report['store_format']})"
    owner = owner_of(home)
    yield f"Server and web console: {f'{owner.url} (process {owner.pid})' if owner else 'not running'}"
    yield f"Sources: {', '.join(report['sources']) or 'none; --mcp and --data name some to check'}"
    yield from (f"Also open, for a client: {', '.join(files)}" for files in report["other_sources"])
    yield from (f"Model ({task}): {model}" for task, model in report["models"].items())
    if not report["models"]:
        yield "Model: none, so nothing is sent to one. HORNCELL_MODEL_URL and HORNCELL_MODEL set it."
    yield f"Policy packs: {', '.join(report['packs'])}"
    yield f"Cell packs: {', '.join(report['cell_packs'])}"


def _verdicts(tools: list[Json]) -> Iterator[str]:
    shown = [tool for tool in tools if tool["origin"] != "builtin" or tool["verdict"] != "allow"]
    width = max((len(tool["tool"]) for tool in shown), default=0)
    yield f"{'Tool':{width}}  Effect  Verdict for an ordinary token (arguments can make it stricter)"
    for tool in shown:
        yield f"{tool['tool']:{width}}  {tool['effect']:6}  {tool['verdict']:5}  {tool['rule']}".rstrip()
    yield f"The other {len(tools) - len(shown)} tools are horncell's own, and are allowed. --json lists them."


def _problems(report: Json) -> Iterator[str]:
    yield "Problems:" if report["problems"] else "No problems."
    yield from (f"  {name}: {problem}" for name, problem in report["problems"].items())


COMMANDS = [doctor]
