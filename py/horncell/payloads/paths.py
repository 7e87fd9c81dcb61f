"""Places inside a JSON value."""

import re
from collections.abc import Sequence
from typing import Any

from horncell.errors import did_you_mean, invalid

Path = str | Sequence[str | int]  # `data.items[0].tags`, or its keys and indices as a list.
WRAPPER_DEPTH = 4
WRAPPER_KEYS = 200  # An object with more keys is a map of data, not a wrapper.


def is_records(value: Any) -> bool:
    return isinstance(value, list) and all(type(item) is dict for item in value)


def arrays_in(wrapper: dict[str, Any]) -> list[tuple[tuple[str, ...], list[Any]]]:
    """The arrays that keys alone lead to, each with those keys, longest first."""
    found: list[tuple[tuple[str, ...], list[Any]]] = []

    def search(keys: tuple[str, ...], node: dict[str, Any]) -> None:
        for key, value in node.items():
            if type(value) is list:
                found.append(((*keys, key), value))
            elif type(value) is dict and len(keys) < WRAPPER_DEPTH and len(node) <= WRAPPER_KEYS:
                search((*keys, key), value)

    search((), wrapper)
    return sorted(found, key=lambda entry: -len(entry[1]))


def spelled(keys: Sequence[str]) -> str | list[str]:
    """The shortest path that `value_at` reads as these keys."""
    return ".".join(keys) if len(keys) == 1 or all(re.fullmatch(r"[^.\[\]]+", k) for k in keys) else [*keys]


def value_at(value: Any, path: Path) -> Any:
    if isinstance(path, str):
        whole = isinstance(value, dict) and path in value
        path = [path] if whole else re.findall(r"[^.\[\]]+", path.removeprefix("$."))
    for step in path:
        if isinstance(value, dict):
            if str(step) not in value:
                hint = did_you_mean(str(step), value) or f" The keys there are {list(value)[:20]}."
                raise invalid(f"`path` leads to no key {str(step)[:100]!r}.{hint}")
            value = value[str(step)]
        elif not isinstance(value, list):
            raise invalid(f"`path` ends at a single value before {str(step)[:100]!r}.")
        elif re.fullmatch(r"-?[0-9]{1,18}", str(step)) and -len(value) <= int(step) < len(value):
            value = value[int(step)]
        else:
            raise invalid(
                f"`path` meets a list of {len(value)} items, and {str(step)[:100]!r} is no index of it."
            )
    return value
