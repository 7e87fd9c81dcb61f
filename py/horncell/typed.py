"""Plain data as a typed struct, with errors that say what would have been right."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from horncell.errors import did_you_mean

T = TypeVar("T")


class MismatchError(ValueError):
    """Its text is one or more whole sentences."""


def converted(data: Any, kind: type[T]) -> T:
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise MismatchError(f"{error}.{_hint(str(error), msgspec.json.schema(kind))}") from error


def _hint(problem: str, schema: Any) -> str:
    if unknown := re.match(r"Object contains unknown field `(.*?)`", problem):
        return did_you_mean(unknown[1], [name for fields in _under(schema, "properties") for name in fields])
    if wrong := re.fullmatch(r"Invalid enum value .*\.(\w+)(?:\[\d+\])?`", problem, re.DOTALL):
        fields = [fields.get(wrong[1]) for fields in _under(schema, "properties")]
        choices = dict.fromkeys(str(choice) for listed in _under(fields, "enum") for choice in listed)
        return f" It is one of: {', '.join(choices)}." if choices else ""
    return ""


def _under(schema: Any, key: str) -> Iterator[Any]:
    """Whatever stands under `key`, at any depth."""
    if isinstance(schema, dict) and key in schema:
        yield schema[key]
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from _under(part, key)
