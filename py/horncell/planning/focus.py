"""Applies the mappings of adapters; `pl/types/types.pl` says which."""

from typing import Any

from horncell.call import Json
from horncell.errors import HorncellError, invalid
from horncell.payloads.paths import value_at


def adapted(data: Any, chain: list[Json]) -> Any:
    for mapping in chain:
        data = _mapped(data, mapping)
    return data


def _mapped(data: Any, mapping: Json) -> Any:
    if "each" in mapping:
        if not isinstance(data, list):
            raise invalid("The source type is a list, and the data is not.")
        return [_mapped(item, mapping["each"]) for item in data]
    if "path" in mapping:
        return _part(data, mapping["path"])
    if not isinstance(data, dict):
        raise invalid(
            "The adapter takes one object. For a list of them, use the list types (`crm.lead.list@1`)."
        )
    made = {key: data[key] for key in mapping["keys"] if key in data}
    for field in mapping["fields"]:
        made[field["name"]] = field["value"] if "value" in field else _part(data, field["path"])
    return made


def _part(data: Any, path: list[str | int]) -> Any:
    try:
        return value_at(data, path)
    except HorncellError as error:
        where = ".".join(map(str, path))
        raise invalid(f"The adapter reads {where}, which the data lacks: {error.message}") from error
