"""A mesh: the tools that one set of sources gives, beside the first-party ones."""

import itertools
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import msgspec

from horncell.bridge import prolog
from horncell.call import Caller, Json
from horncell.catalog.names import canonical_name, listed_names, owned_name
from horncell.catalog.sources import Sources
from horncell.errors import HorncellError, did_you_mean, nearest
from horncell.system import Service, System
from horncell.tool import Tool

FIVE = tuple(f"discovery.{verb}" for verb in ("summary", "discover", "plan", "guide", "perform"))
MOST_ANSWERS = 2_000
LONGEST_KEPT = 2_000  # Bytes of a question.
MOST_STANDINGS = 256  # Kept for the callers of one mesh.
UNSTEADY_SECONDS = 5  # For so long, if a pack can look outside the call.
_editions = itertools.count(1)


class Standing:
    """A mesh as policy shows it to one caller."""

    def __init__(self, tools: Mapping[str, Tool], verdicts: list[Json]) -> None:
        self.verdicts = verdicts
        self.known = frozenset(each["tool"] for each in verdicts)
        self.visible = frozenset(each["tool"] for each in verdicts if each["verdict"] != "deny")
        # What lists and searches show, and what they would show but for the rule named.
        self.offered = {
            name: tool for name, tool in tools.items() if name in self.visible and not tool.hidden
        }
        denied = ((tools[each["tool"]], each["rule"]) for each in verdicts if each["verdict"] == "deny")
        self.hidden = {tool.name: rule for tool, rule in denied if not (tool.operator or tool.hidden)}
        self.searched = frozenset((*self.offered, *self.hidden)).difference(FIVE)


class Mesh:
    def __init__(self, sources: Sources, environ: Mapping[str, str]) -> None:
        self.id = sources.name
        self.sources = sources
        self.environ = environ  # Of the command that named the sources. Never stored.
        self.tools: dict[str, Tool] = {}  # Replaced on a change, never edited, so threads may read it.
        self.problems: dict[str, str] = {}  # What is wrong, by integration, data file or rule pack.
        self.watchers: list[Callable[[], None]] = []  # Called after the tools change.
        self.accounts: set[str] = set()  # Who may reach it by its id, as a named server.
        self.requests = 0  # Under way.
        self.used = time.monotonic()
        self._answers: dict[bytes, Any] = {}
        self.edition = 0  # Another after each change, and no other mesh's.
        self.steady = False  # No pack can look outside the call, so an answer holds for the whole edition.
        self._stale_at = 0.0
        self._listed: dict[str, Tool] = {}
        self._judged: dict[bytes, Standing] = {}

    def publish(self, integration: str, tools: Iterable[Tool]) -> None:
        """Replace all the tools of one integration, here and in the kernel's catalog."""
        fresh = {tool.name: tool for tool in tools}
        prolog.tell("catalog", "publish", self.id, integration, [_facts(tool) for tool in fresh.values()])
        prefix = f"{integration}."
        self.tools = {name: tool for name, tool in self.tools.items() if not name.startswith(prefix)} | fresh
        self._listed = {}
        self.changed()

    def changed(self) -> None:
        """Note that the tools, or the policy that hides some, are no longer what they were."""
        self._judged, self._answers, self.edition = {}, {}, next(_editions)
        self.steady = prolog.tell("packs", "steady", self.id)
        for watcher in tuple(self.watchers):
            watcher()

    def ask(self, *question: Any) -> Any:
        """`prolog.ask` about this mesh. The answer is kept while it must stay the same, so do not edit it."""
        key = msgspec.json.encode(question)
        if (answer := self._answers.get(key)) is None:
            answer = prolog.ask(*question)
            if self.steady and len(key) <= LONGEST_KEPT:
                if len(self._answers) >= MOST_ANSWERS:
                    self._answers.clear()
                self._answers[key] = answer
        return answer

    def find(self, name: str, caller: Caller | None = None) -> Tool | None:
        """The tool that any accepted spelling names. With a `caller`, only if it exists for them."""
        found = self.tools.get(name) or self.listed().get(name)
        if not found:
            name = canonical_name(name)
            own = caller and owned_name(name, (caller.account, caller.server))
            found = self.tools.get(own or "") or self.tools.get(name)
            found = found or (self.tools.get(name.lower()) if name.startswith("tables.") else None)
        if found and caller and (found.owner or found.accounts):
            return found if found.name in self.standing(caller).known else None
        return found

    def unknown(self, name: str, caller: Caller) -> HorncellError:
        """The error for a name that `find` does not know."""
        canonical = canonical_name(name)
        if problem := self.problems.get(canonical.partition(".")[0]):
            return HorncellError("upstream_error", f"{canonical[:200]} is not available: {problem}")
        names = self.standing(caller).offered
        return HorncellError(
            "unknown_tool",
            f"There is no tool {name[:200]!r}.{did_you_mean(canonical, names)} "
            "discovery.discover finds a tool from a goal.",
            nearest=nearest(canonical, names),
        )

    def verdicts(self, caller: Caller) -> list[Json]:
        """What policy says of each tool, whatever its arguments: `tool`, `effect`, `verdict` and `rule`."""
        return self.standing(caller).verdicts

    def visible(self, caller: Caller) -> frozenset[str]:
        """The names of the tools that policy does not hide from `caller`."""
        return self.standing(caller).visible

    def standing(self, caller: Caller) -> Standing:
        facts = caller_facts(caller) | {"client": "", "depth": 0}
        key = msgspec.json.encode(facts)
        if not self.steady and time.monotonic() > self._stale_at:
            self._judged, self._stale_at = {}, time.monotonic() + UNSTEADY_SECONDS
        if key not in self._judged:
            if len(self._judged) >= MOST_STANDINGS:
                del self._judged[next(iter(self._judged))]
            self._judged[key] = Standing(self.tools, prolog.ask("policy", "standing_verdicts", facts))
        return self._judged[key]

    def problems_of(self, caller: Caller) -> dict[str, str]:
        """What is wrong, but for the integrations and tools that are not enabled for `caller`."""
        tools = self.problems.keys() & self.tools.keys()
        shown = {*prolog.ask("policy", "enabled", caller_facts(caller), [*self.problems.keys() - tools])}
        shown |= tools & self.standing(caller).visible
        return {name: text for name, text in self.problems.items() if name in shown}

    def listed(self) -> dict[str, Tool]:
        """Every tool under its name for `tools/list`."""
        self._listed = self._listed or listed_names(self.tools.values())
        return self._listed

    def listing(self, caller: Caller) -> list[Json]:
        """What `tools/list` shows to `caller`."""
        shown = set(self.visible(caller) if self.sources.expose == "all" else FIVE)
        unchanged = any(tool.transparent for tool in self.listed().values())
        return [
            {**tool.definition, "name": name} if tool.transparent else _enveloped(tool, name)
            for name, tool in self.listed().items()
            if tool.name in shown and (tool.origin != "builtin" or (tool.name in FIVE and not unchanged))
        ]


class Meshes(Service):
    """The open meshes, by id."""

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.open: dict[str, Mesh] = {}

    def of(self, caller: Caller) -> Mesh:
        return self.open[caller.mesh]


def caller_facts(caller: Caller) -> Json:
    """What the kernel knows of a caller. An allowance goes by its place, so that answers can be kept."""
    return {
        "account": caller.account,
        "mesh": caller.mesh,
        "operator": caller.operator,
        "server": caller.server,
        "limits": [limit | {"allowance": ""} if "allowance" in limit else limit for limit in caller.limits],
        "client": caller.client,
        "depth": caller.depth,
    }


def _facts(tool: Tool) -> dict[str, Any]:
    hints = tool.definition.get("annotations")
    return {
        "name": tool.name,
        "origin": tool.origin,
        "effect": tool.effect or "undeclared",
        "pure": tool.pure,
        "operator": tool.operator,
        "software": tool.software,
        "accounts": list(tool.accounts),
        "owner": list(tool.owner or ()),
        "parameters": sorted(tool.parameters),
        "hints": {k: v for k, v in hints.items() if isinstance(v, bool)} if isinstance(hints, dict) else {},
    }


def _enveloped(tool: Tool, name: str) -> Json:
    """A tool whose reply is ours, so that its upstream's output schema no longer describes it."""
    return {key: value for key, value in tool.declaration.items() if key != "outputSchema"} | {"name": name}
