"""Places inside a JSON value."""

import re
from collections.abc import Sequence
from typing import Any

from horncell.errors import did_you_mean, invalid

Path = str | Sequence[str | int]  # `data.items[0].tags`, or its keys and indices as a list.
HEADINGS = ("columns", "headers", "column_names", "columnNames", "fields")
WRAPPER_DEPTH = 4
WRAPPER_KEYS = 200  # An object with more keys is a map of data, not a wrapper.


def is_records(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= {dict}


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


def is_empty_page(wrapper: dict[str, Any]) -> bool:
    """Whether its arrays are all empty, and it has no identity of its own to make it a record."""
    arrays = arrays_in(wrapper)
    return bool(arrays) and not arrays[0][1] and wrapper.keys().isdisjoint(("id", "Id", "ID", "name"))


def tables_in(wrapper: dict[str, Any]) -> list[tuple[tuple[str, ...], list[Any]]]:
    """Those of its arrays that hold rows: objects, or lists whose cells a sibling such as `columns` names."""
    arrays = [(keys, items) for keys, items in arrays_in(wrapper) if items]
    grids = [(keys, items) for keys, items in arrays if type(items[0]) is list and headings_of(wrapper, keys)]
    return grids or [(keys, items) for keys, items in arrays if is_records(items)]


def headings_of(wrapper: dict[str, Any], keys: tuple[str, ...]) -> list[str]:
    """The names of the cells in the rows at `keys`, if those are lists and the wrapper names them all."""
    parent = value_at(wrapper, keys[:-1])
    listed: list[Any] = next((parent[key] for key in HEADINGS if type(parent.get(key)) is list), [])
    names: list[Any] = [heading.get("name") if type(heading) is dict else heading for heading in listed]
    if not all(type(name) is str for name in names):
        return []
    width = len(set(names))
    return (
        names
        if width == len(names) and all(type(r) is list and len(r) == width for r in parent[keys[-1]])
        else []
    )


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
