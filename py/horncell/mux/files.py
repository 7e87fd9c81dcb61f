"""The upstreams of a mesh, from its `--mcp` files and the home. It blocks, so run it on a thread."""

import re
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from horncell.catalog.sources import Sources
from horncell.errors import HorncellError
from horncell.home import Home
from horncell.mux import kept
from horncell.mux.entries import Credentials, Entry, Override, Written, is_horncell, parse, resolve
from horncell.mux.variables import Variables, key_variables, misconfigured
from horncell.mux.wire import objects, part
from horncell.stamps import stamp

LOOPBACK = ("localhost", "127.0.0.1", "::1")
LONGEST_NAME = 64


@dataclass(slots=True)
class Wanted:
    """An entry, and what can change about it without a restart."""

    entry: Entry
    overrides: dict[str, Override]
    disabled_tools: list[str]
    extra_tools: list[str]


@dataclass(slots=True)
class Reading:
    wanted: dict[str, Wanted] = field(default_factory=dict)
    bad_entries: dict[str, str] = field(default_factory=dict)
    bad_files: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class _Found:
    fields: Any
    workspace: Path
    inputs: dict[str, str]  # The defaults of VS Code's prompts.


class Files:
    def __init__(
        self, home: Home, sources: Sources, environ: Mapping[str, str], ours: Collection[str] = ()
    ) -> None:
        """`ours` are the variables that hold the gateway's own keys."""
        self._home = home
        self._paths = [Path(path) for path in sources.mcp]
        self._folder = Path(sources.folder).absolute()
        self._environ, self._ours = environ, ours
        self._good: dict[Path, dict[str, _Found]] = {}  # The last readable state of each file.
        self._seen: dict[Path, Hashable] = {}

    def changed(self) -> bool:
        return any(stamp(path) != seen for path, seen in self._seen.items())

    def read(self, taken: Collection[str], own_url: str) -> Reading:
        """`taken` are the names of our own suites, and `own_url` is where this gateway listens."""
        reading, added = Reading(), kept.added_file(self._home)
        self._seen = {path: stamp(path) for path in (*self._paths, added, kept.tokens_folder(self._home))}
        for path in (*self._paths, added):
            try:
                self._good[path] = self._servers(path) if path != added or path.exists() else {}
            except HorncellError as error:
                reading.bad_files[str(path)] = error.message
        private = set(self._ours)
        for name, found in self._merged(taken).items():
            private.update(key_variables(found.fields, self._environ))
            try:
                wanted = self._wanted(name, found, private)
            except HorncellError as error:
                reading.bad_entries[name] = f"Its entry {error.message.rstrip('.')}."
            else:
                if wanted and not _is_here(wanted.entry.url, own_url):
                    reading.wanted[name] = wanted
        for wanted in reading.wanted.values():
            wanted.entry = _without(private, wanted.entry)
        return reading

    def _servers(self, path: Path) -> dict[str, _Found]:
        document = kept.read_document(path)
        project = part(part(document, "projects"), str(self._folder))
        holders = (document, part(document, "mcp"), project)
        tables = [h[key] for h in holders for key in ("mcpServers", "servers", "mcp.servers") if key in h]
        if not tables and all(map(kept.runs, document.values())):
            tables = [document]
        if not (tables or "projects" in document) or not all(isinstance(table, dict) for table in tables):
            raise misconfigured(f'{path} has no "mcpServers" or "servers" object that holds entries by name.')
        in_project = path.parent.name in (".vscode", ".cursor") and path.parent.parent != Path.home()
        workspace = path.parent.parent if in_project else self._folder
        prompts = [prompt for holder in holders for prompt in objects(holder.get("inputs"))]
        inputs = {str(prompt.get("id")): str(prompt["default"]) for prompt in prompts if "default" in prompt}
        return {name: _Found(fields, workspace, inputs) for table in tables for name, fields in table.items()}

    def _merged(self, taken: Collection[str]) -> dict[str, _Found]:
        """Every entry under a name of its own. One of the home that runs nothing amends its namesake."""
        added = self._good.get(kept.added_file(self._home), {})
        amendments = {
            name: f.fields
            for name, f in added.items()
            if isinstance(f.fields, dict) and not kept.runs(f.fields)
        }
        listed = [item for path in self._paths for item in self._good.get(path, {}).items()]
        listed += [(name, found) for name, found in added.items() if name not in amendments]
        listed = [item for at, item in enumerate(listed) if item not in listed[:at]]
        merged: dict[str, _Found] = {}
        for written, found in sorted(listed, key=lambda item: _usable(item[0], taken) != item[0]):
            prefix = found.fields.get("prefix") if isinstance(found.fields, dict) else None
            names = _numbered(_usable(str(prefix or written), taken))
            merged[next(name for name in names if name not in merged)] = found
        for name in merged.keys() & amendments.keys():
            found = merged[name]
            if isinstance(found.fields, dict):
                overrides = part(found.fields, "overrides") | part(amendments[name], "overrides")
                fields = found.fields | amendments[name] | {"overrides": overrides}
                merged[name] = _Found(fields, found.workspace, found.inputs)
        return merged

    def _wanted(self, name: str, found: _Found, private: set[str]) -> Wanted | None:
        written: Written = parse(found.fields)
        if written.disabled or not written.enabled or is_horncell(written):
            return None

        def entry_for(own: Credentials) -> tuple[Entry, set[str]]:
            variables = Variables(self._environ, found.workspace, found.inputs)
            for file in filter(None, (written.env_file, own.env_file)):
                path = self._folder / variables.path(file)
                self._seen[path] = stamp(path)
            return resolve(name, written, own, variables, self._folder), variables.read

        entry, common = entry_for(Credentials())
        accounts: dict[str, Entry] = {}
        for account, fields in written.accounts.items():
            accounts[account], read = entry_for(parse(fields, Credentials))
            private |= read - common
        logins = kept.logins(self._home, entry.url) if entry.url else {}
        for account in logins.keys() - {""}:
            accounts[account] = replace(accounts.get(account, entry), login=logins[account])
        entry = replace(entry, accounts=accounts, login=logins.get("", 0))
        return Wanted(entry, written.overrides, written.disabled_tools, written.extra_tools)


def _without(private: set[str], entry: Entry) -> Entry:
    """No child inherits a variable that holds the key of an account, an entry or a model."""
    env = {key: value for key, value in entry.env.items() if key not in private or key in entry.stated}
    return replace(entry, env=env, accounts={a: _without(private, e) for a, e in entry.accounts.items()})


def _usable(name: str, taken: Collection[str]) -> str:
    """A name that can stand before the dot of a tool's."""
    plain = re.sub(r"[^\w-]+", "_", name).strip("_")[:LONGEST_NAME] or "upstream"
    return f"{plain}_mcp" if plain in taken else plain


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}_{number}" for number in range(2, 1 << 62))


def _is_here(url: str, own_url: str) -> bool:
    there, here = urlsplit(url), urlsplit(own_url)
    return bool(here.port) and there.port == here.port and there.hostname in (*LOOPBACK, here.hostname)
