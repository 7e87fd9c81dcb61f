"""JSON, YAML and TOML files, and the `$ref`s among them. It blocks, so run it on a thread."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import msgspec

from horncell.mux.variables import misconfigured
from horncell.stamps import Stamp, stamp

SUFFIXES = (".json", ".yaml", ".yml", ".toml")
MAX_BYTES = 64 * 2**20
MAX_HOPS = 50
# OpenAPI asks for YAML 1.2, in which `no`, `on`, `12:30` and `2024-01-01` are text.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?(\.[0-9]+|[0-9]+\.[0-9]*|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class Node(NamedTuple):
    """A part of a document, with the file that its references start from."""

    value: Any
    file: Path

    @property
    def fields(self) -> dict[Any, Any]:
        return self.value if isinstance(self.value, dict) else {}

    def at(self, key: Any) -> "Node":
        return Node(self.fields.get(key), self.file)

    def items(self) -> list[tuple[str, "Node"]]:
        return [(str(key), Node(value, self.file)) for key, value in self.fields.items()]

    def members(self) -> list["Node"]:
        return [Node(item, self.file) for item in self.value] if isinstance(self.value, list) else []


class Documents:
    """The files that one API is read from."""

    def __init__(self) -> None:
        self.stamps: dict[Path, Stamp] = {}
        self._read: dict[Path, Any] = {}

    def changed(self) -> bool:
        return any(stamp(path) != seen for path, seen in self.stamps.items())

    def read(self, path: Path) -> Node:
        if path not in self._read:
            self.stamps[path] = stamp(path)
            self._read[path] = _parsed(path)
        return Node(self._read[path], path)

    def release(self) -> None:
        """Keep only what tells of a change."""
        self._read = {}

    def resolved(self, node: Node, folder: Path) -> Node:
        """What `node` refers to, if it is a reference. Other files must be within `folder`."""
        for _ in range(MAX_HOPS):
            if not isinstance(reference := node.fields.get("$ref"), str):
                return node
            name, _, pointer = map(unquote, reference.partition("#"))
            path = (node.file.parent / name).resolve() if name else node.file
            if name and ("://" in name or not path.is_relative_to(folder)):
                raise misconfigured(
                    f"refers to {reference[:200]}, which is no file in {folder}. Put it there"
                )
            node = Node(_pointed(self.read(path).value, pointer, reference), path)
        raise misconfigured(f"has a $ref that leads only to itself: {str(reference)[:200]}")


def _pointed(value: Any, pointer: str, reference: str) -> Any:
    for part in pointer.removeprefix("/").split("/") if pointer else ():
        key = part.replace("~1", "/").replace("~0", "~")
        try:
            value = value[key if isinstance(value, dict) and key in value else int(key)]
        except (LookupError, TypeError, ValueError) as error:
            raise misconfigured(f"refers to {reference[:200]}, which does not exist") from error
    return value


def _parsed(path: Path) -> Any:
    import yaml

    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise misconfigured(f"needs {path} to be a file of at most {MAX_BYTES >> 20} MB")
        text = path.read_text("utf-8-sig")
        if path.suffix == ".toml":
            return tomllib.loads(text)
        return msgspec.json.decode(text) if path.suffix == ".json" else yaml.load(text, _yaml_loader())
    except yaml.MarkedYAMLError as error:  # Its own wording quotes the line, which may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        raise misconfigured(f"cannot read {path}: {error.problem} at line {line}") from error
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise misconfigured(f"cannot read {path}: {error}") from error


@cache
def _yaml_loader() -> Any:
    import yaml

    class Loader(yaml.CSafeLoader):
        yaml_implicit_resolvers = {}

    for kind, pattern in _SCALARS.items():
        Loader.add_implicit_resolver(f"tag:yaml.org,2002:{kind}", re.compile(rf"(?:{pattern})\Z"), None)
    return Loader
