"""Arguments in which `$name.path` stands for data. A template is read once, so data never becomes one."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from horncell.errors import HorncellError

_FORM = r"(?::(json|csv|markdown)\b)?"
_REFERENCE = re.compile(rf"\$(\w+)((?:\.\w+|\[-?\d+\])*){_FORM}|\$\{{(\$|[\w-]++)([^{{}}$]*?){_FORM}\}}")
_ALONE = re.compile(rf"\$([\w-]+)((?:[.\[][^$\n]*?)?){_FORM}")
_HYPHENATED = re.compile(r"\$(\w+(?:-\w+)+)((?:\.\w+|\[-?\d+\])*(?::(?:json|csv|markdown)\b)?)")
DOLLAR = "${$}"

Keys = tuple[str, ...]
Scope = Callable[[str, Keys], tuple[str, Keys] | None]  # What a name and path refer to; None for plain text.


@dataclass(frozen=True, slots=True)
class Binding:
    source: str
    path: Keys
    form: str | None  # How it is written out, if it has a suffix.
    spelling: str


@dataclass(frozen=True, slots=True)
class Text:
    parts: list[str | Binding]
    whole: Binding | None  # It may instead be one binding, whose keys have spaces or the like in them.


_HOLDERS = (Binding, Text, dict, list)


def compiled(template: Any, scope: Scope) -> Any:
    """The template, with a `Binding` or a `Text` for each string that refers to something."""
    if isinstance(template, dict):
        return {key: compiled(value, scope) for key, value in template.items()}
    if isinstance(template, list):
        return [compiled(value, scope) for value in template]
    if not isinstance(template, str) or "$" not in template:
        return template
    if template.startswith("$$"):
        return template[1:]
    parts = list(_parts(template, scope))
    if len(parts) == 1:
        return parts[0]
    if all(isinstance(part, str) for part in parts):
        return "".join(map(str, parts))
    if isinstance(first := parts[0], Binding) and (alone := _ALONE.fullmatch(template)):
        whole = _binding(scope, alone[0], *alone.groups())
        return Text(parts, whole if whole and whole.path != first.path else None)
    return Text(parts, None)


def _parts(text: str, scope: Scope) -> Iterator[str | Binding]:
    def braced(found: re.Match[str]) -> str:
        known = scope(found[1], _keys(found[2].partition(":")[0]))
        return f"${{{found[1]}{found[2]}}}" if known else found[0]

    text, end = _HYPHENATED.sub(braced, text) if "-" in text else text, 0
    for found in _REFERENCE.finditer(text):
        groups = found.groups()[:3] if found[1] else found.groups()[3:]
        if part := "$" if found[0] == DOLLAR else _binding(scope, found[0], *groups):
            yield from filter(None, (text[end : found.start()], part))
            end = found.end()
    if text[end:]:
        yield text[end:]


def _binding(scope: Scope, spelling: str, *groups: Any) -> Binding | None:
    name, path, form = groups
    found = scope(name, _keys(path))
    return Binding(*found, form, spelling[:200]) if found else None


def _keys(path: str) -> Keys:
    return tuple(re.findall(r"[^.\[\]]+", path))


def bindings_in(template: Any) -> Iterator[Binding]:
    if isinstance(template, Binding):
        yield template
    elif isinstance(template, Text):
        yield from (part for part in template.parts if isinstance(part, Binding))
    elif isinstance(template, dict | list):
        for value in template.values() if isinstance(template, dict) else template:
            if isinstance(value, _HOLDERS):
                yield from bindings_in(value)


def filled(template: Any, value_of: Callable[[Binding], Any]) -> Any:
    """A binding that stands alone becomes its value, with its type; inside longer text it is written out."""
    if isinstance(template, dict):
        return {key: filled(value, value_of) for key, value in template.items()}
    if isinstance(template, list):
        return [filled(value, value_of) for value in template]
    if isinstance(template, Binding):
        return value_of(template)
    if not isinstance(template, Text):
        return template
    if template.whole:
        try:
            return value_of(template.whole)
        except HorncellError:
            pass  # No key is spelled so, and the rest is prose.
    values = (filled(part, value_of) for part in template.parts)
    return "".join(v if isinstance(v, str) else msgspec.json.encode(v).decode() for v in values)


def escaped(value: Any) -> Any:
    """A template that stands for exactly `value`."""
    if isinstance(value, dict):
        return {key: escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [escaped(item) for item in value]
    return value.replace("$", DOLLAR) if isinstance(value, str) else value
