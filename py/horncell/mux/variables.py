"""`${...}` references in an entry, and keeping secrets out of what is shown."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import repeat
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from horncell.errors import HorncellError

OURS = "HORNCELL_"
SHORTEST_SECRET = 6  # Hiding every "true" and "1" would make messages unreadable.
SECRET_NAME = re.compile(
    r"key|token|secret|passw|credential|cookie|auth(?!or(?!iz))|(?:^|_)pat$", re.IGNORECASE
)
HIDDEN = "[hidden:credential]"  # In a result. No call may hand it on, or it would replace the real one.
_KEY_NAME = re.compile(
    r"(?:(?<!project.)(?<!public.)key|token|secret|password|passwd|authorization|cookie"
    r"|(?<![a-z])(?:pat|pass|auth)|_pwd)$",
    re.IGNORECASE,
)
_GENERATED = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?![/~.]|.*://)[^\s\"']{16,}")
_WITHIN = re.compile(
    r"(?:\bBearer |\b(?:password|pwd)=|://[^/\s:]*:(?=[^/\s@]*@))([^\s\"';@&]+)", re.IGNORECASE
)
_REFERENCE = re.compile(r"\$\{(?:(env|input|command|config):([^}]+?)|([A-Za-z_]\w*|/))(?::-([^}]*))?\}")


def misconfigured(message: str) -> HorncellError:
    return HorncellError("invalid_config", message)


class Variables:
    def __init__(self, environ: Mapping[str, str], workspace: Path, inputs: Mapping[str, str]) -> None:
        self.values = {name: value for name, value in environ.items() if not name.startswith(OURS)}
        self.read: set[str] = set()  # The variables that references have named.
        self._inputs = inputs
        self._places = {
            "workspaceFolder": str(workspace),
            "workspaceRoot": str(workspace),
            "workspaceFolderBasename": workspace.name,
            "userHome": environ.get("HOME") or str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }

    def expand(self, text: str) -> str:
        """`text` with its references replaced, once: a value is never expanded again."""
        return _REFERENCE.sub(self._value, text)

    def path(self, text: str) -> str:
        return self.expand(re.sub(r"^~(?=/|$)", "${userHome}", text))

    def _value(self, found: re.Match[str]) -> str:
        kind, name, default = found[1], found[2] or found[3], found[4]
        if kind == "input" and name in self._inputs:
            return self._inputs[name]
        if kind and kind != "env":
            variable = re.sub(r"\W", "_", name).upper()
            raise misconfigured(
                f"uses {found[0]}, which only an editor can fill in. "
                f"Write ${{env:{variable}}} in its place and set that variable"
            )
        if not kind and name in self._places:
            return self._places[name]
        if name.startswith(OURS):
            raise misconfigured(
                f"uses {name}, but {OURS}* variables never reach an upstream. Use another name"
            )
        self.read.add(name)
        if default is not None:
            return self.values.get(name) or default
        if name not in self.values:
            raise misconfigured(
                f"uses the variable {name}, which is not set. "
                f"Set it where horncell starts, or write ${{{name}:-default}}"
            )
        return self.values[name]


def secrets_in(values: Iterable[str]) -> frozenset[str]:
    """Each value, and the parts of it that are secrets alone: a bearer token, a URL's password or query."""
    found: set[str] = set()
    for value in values:
        found |= {value, *value.splitlines(), value.rpartition(" ")[2], *url_secrets(value)}
    paths = {value for value in found if value.startswith("/") and os.path.lexists(value)}
    return frozenset(secret for secret in found - paths if len(secret) >= SHORTEST_SECRET)


def credentials_in(given: Iterable[tuple[str, str]]) -> frozenset[str]:
    """Of values by name, the keys and tokens that cannot also be ordinary data, as `postgres` can."""
    found: set[str] = set()
    for name, value in given:
        found.update(_WITHIN.findall(value), value.split() if _KEY_NAME.search(name) else ())
        found |= credentials_in(parse_qsl(value.partition("?")[2])) if "://" in value else set()
    found |= set(map(unquote, found))
    return frozenset(filter(_GENERATED.fullmatch, found))


def key_variables(fields: Any, environ: Mapping[str, str], key: str = "") -> Iterator[str]:
    """The variables from which an entry, as it is written, takes keys and passwords."""
    if isinstance(fields, dict | list):
        for name, value in fields.items() if isinstance(fields, dict) else zip(repeat(key), fields):
            yield from key_variables(value, environ, name)
    elif isinstance(fields, str):
        for name in (found[2] or found[3] for found in _REFERENCE.finditer(fields)):
            value = environ.get(name, "")
            named = _KEY_NAME.search(key) or _KEY_NAME.search(name)
            inside = _WITHIN.search(value) or any(name in part for part in _WITHIN.findall(fields))
            if (named or inside) and not (os.path.lexists(value) or name.upper().endswith("_PROXY")):
                yield name


def url_secrets(text: str) -> set[str]:
    """What any URL in `text` holds besides its host and the short words of its path."""
    found: set[str] = set()
    for user, path, query in re.findall(r"://(?:([^/\s]*)@)?[^/?\s]*([^?\s]*)(\S*)", text):
        found |= {user, *user.split(":", 1)[-1:], *re.findall(r"[^/]{16,}", path)}
        found |= set(re.findall(r"=([^&]+)", query))
    return found | set(map(unquote, found))


def scrub(text: str, secrets: Iterable[str], mark: str = "***") -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, mark).replace(quote(secret, safe="", errors="replace"), mark)
    return text


def scrub_all(value: Any, secrets: Collection[str], mark: str = "***") -> Any:
    """A JSON value without `secrets` in any of its strings."""
    if isinstance(value, dict):
        return {key: scrub_all(item, secrets, mark) for key, item in value.items()}
    if isinstance(value, list):
        return [scrub_all(item, secrets, mark) for item in value]
    return scrub(value, secrets, mark) if isinstance(value, str) else value
