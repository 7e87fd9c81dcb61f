"""`doctor`."""

import json
import platform
from typing import Annotated

from typer import Option

from horncell import __version__
from horncell.cli.options import Account, Data, Expose, Exposure, HomeOption, Mcp, Rules, Store, sources_of
from horncell.cli.reach import reaching
from horncell.home import Home
from horncell.owner import owner_of


def doctor(
    home: HomeOption = None,
    mcp: Mcp = None,
    data: Data = None,
    rules: Rules = None,
    expose: Expose = Exposure.five,
    account: Account = "default",
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    store: Store = None,
) -> None:
    """Say what is installed, what is degraded and how to mend it, and what policy makes of each tool."""
    place = Home(home)
    with reaching(place, sources_of(mcp, data, rules, expose), account, store) as send:
        report = send("operator.report", {}).checked()
    if as_json:
        print(json.dumps(report, indent=2))
        return
    owner = owner_of(place)
    print(f"horncell {__version__} on Python {platform.python_version()} and SWI-Prolog {report['prolog']}")
    print(f"Home: {place.path} (store format {report['store_format']})")
    print(f"Server: {f'{owner.url} (process {owner.pid})' if owner else 'not running'}")
    for task, model in report["models"].items():
        print(f"Model ({task}): {model}")
    if not report["models"]:
        print(
            "Model: none, so nothing is sent to a model host. HORNCELL_MODEL_URL and HORNCELL_MODEL set one."
        )
    print(f"Policy packs: {', '.join(report['packs'])}")
    print(f"Cell packs: {', '.join(report['cell_packs'])}\n")
    width = max(len(tool["tool"]) for tool in report["tools"])
    print(f"{'Tool':{width}}  Effect  Verdict for an ordinary token (arguments can make it stricter)")
    for tool in report["tools"]:
        print(f"{tool['tool']:{width}}  {tool['effect']:6}  {tool['verdict']:5}  {tool['rule']}".rstrip())
    print("\nProblems:" if report["problems"] else "\nNo problems.")
    for name, problem in report["problems"].items():
        print(f"  {name}: {problem}")


COMMANDS = [doctor]
