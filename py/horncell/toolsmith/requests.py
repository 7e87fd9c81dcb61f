"""A call's arguments as an HTTP request. Whatever they hold, each stays one value in its own place."""

import re
import secrets
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec

from horncell.call import Json
from horncell.errors import invalid
from horncell.mux.wire import part
from horncell.toolsmith.contracts import TEMPLATE, Operation, Param
from horncell.toolsmith.openapi import FORM, JSON, MULTIPART

_DELIMITERS = {"spaceDelimited": "%20", "pipeDelimited": "%7C"}
_IN_URL = "/?&=:@!$'()*+,;%"  # What the operator's own path may hold as it is.


class Request(NamedTuple):
    method: str
    target: str  # The path and query, encoded.
    headers: dict[str, str]
    body: bytes | None


def request_of(operation: Operation, args: Json) -> Request:
    path, headers = {}, {"Accept": operation.accept}
    query, cookies = list[str](), list[str]()
    for name, value in args.items():
        param, place = operation.params[name], operation.place_of(name)
        key = param.name or name
        if place == "path":
            path[key] = _segment(name, key, value, param)
        elif place == "header" and value is not None:
            headers[key] = _header(name, value, param)
        elif place in ("query", "cookie"):
            (query if place == "query" else cookies).extend(_pairs(key, value, param))
    if cookies:
        headers["Cookie"] = "; ".join(cookies)
    pieces = TEMPLATE.split(operation.path)
    target = "".join(path[piece] if at % 2 else quote(piece, safe=_IN_URL) for at, piece in enumerate(pieces))
    if query:
        target += ("&" if "?" in target else "?") + "&".join(query)
    if not (content := _content(operation, args)):
        return Request(operation.method, target, headers, None)
    return Request(operation.method, target, headers | {"Content-Type": content[0]}, content[1])


def _content(operation: Operation, args: Json) -> tuple[str, bytes] | None:
    """The body's media type and bytes. An operation with fields in its body has one even if none is given."""
    kind, placed = operation.content_type, {operation.place_of(name): name for name in operation.params}
    if placed.get("whole_body") in args:
        body = args[placed["whole_body"]]
        schemas = part(operation.params[placed["whole_body"]].schema, "properties")
        params = {key: Param(schema=part(schemas, key)) for key in schemas}
    elif "body" in placed:
        given = {name: operation.params[name] for name in args if operation.place_of(name) == "body"}
        body = {param.name or name: args[name] for name, param in given.items()}
        params = {param.name or name: param for name, param in given.items()}
    else:
        return None
    if not kind.startswith((FORM, MULTIPART)):
        return kind, msgspec.json.encode(body) if JSON.match(kind) else _text(body).encode()
    if not isinstance(body, dict):
        raise invalid("The body is a form, so give it as an object.")
    fields = [(key, value, params.get(key, Param())) for key, value in body.items()]
    if kind.startswith(FORM):
        return kind, "&".join(pair for field in fields for pair in _pairs(*field)).encode()
    boundary = secrets.token_hex(16)
    parts = "".join(f"--{boundary}\r\n{each}\r\n" for field in fields for each in _parts(*field))
    return f"{MULTIPART}; boundary={boundary}", f"{parts}--{boundary}--\r\n".encode()


def _parts(key: str, value: Any, param: Param) -> Iterator[str]:
    """A field of a multipart form. One that takes a file gets its text as a file named after it."""
    name = quote(key, safe="[] ")
    is_file = "binary" in (param.schema.get("format"), part(param.schema, "items").get("format"))
    heading = f'Content-Disposition: form-data; name="{name}"' + f'; filename="{name}"' * is_file
    for item in value if isinstance(value, list) else [] if value is None else [value]:
        kind = "\r\nContent-Type: application/json" * isinstance(item, dict)
        yield f"{heading}{kind}\r\n\r\n{_text(item)}"


def _text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _quoted(value: Any) -> str:
    return quote(_text(value), safe="")


def _items(value: Any, explode: bool, spell: Callable[[Any], str] = _quoted) -> list[str]:
    if not isinstance(value, dict):
        return [*map(spell, value if isinstance(value, list) else [value])]
    pairs = [(spell(key), spell(item)) for key, item in value.items()]
    return [f"{key}={item}" for key, item in pairs] if explode else [part for pair in pairs for part in pair]


def _pairs(key: str, value: Any, param: Param) -> list[str]:
    """`name=value` texts for a query, a form or cookies."""
    if value is None:
        return []
    if param.style == "json":
        return [f"{_quoted(key)}={_quoted(msgspec.json.encode(value).decode())}"]
    if param.style == "deepObject":
        return [*_deep(key, value)]
    explode = param.style in (None, "form") if param.explode is None else param.explode
    items = _items(value, explode)
    if explode:
        return items if isinstance(value, dict) else [f"{_quoted(key)}={item}" for item in items]
    return [f"{_quoted(key)}={_DELIMITERS.get(param.style or '', ',').join(items)}"]


def _deep(key: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner, item in value.items() if isinstance(value, dict) else enumerate(value):
            if re.search(r"[\[\]]", str(inner)):
                raise invalid(f"A key in `{key}` cannot hold a square bracket.")
            yield from _deep(f"{key}[{inner}]", item)
    elif value is not None:
        yield f"{_quoted(key)}={_quoted(value)}"


def _segment(name: str, key: str, value: Any, param: Param) -> str:
    explode = bool(param.explode)
    items = _items(_text(value) if param.style == "json" else value, explode)
    if param.style == "matrix":
        text = "".join(f";{pair}" for pair in _pairs(key, value, Param(explode=explode)))
    else:
        label = "." if param.style == "label" else ""
        text = label + (label if label and explode else ",").join(items)
    parts = re.split("%2F|%5C", text)  # Many servers decode these before they choose a route.
    if len(parts) > 1 and not param.slashes:
        raise invalid(f"`{name}` goes into the path, so it cannot hold a slash. The operator can allow that.")
    if value is None or not {"", ".", ".."}.isdisjoint(parts):
        raise invalid(f"`{name}` goes into the path, so it cannot be empty, `.` or `..`.")
    return text


def _header(name: str, value: Any, param: Param) -> str:
    text = _text(value) if param.style == "json" else ",".join(_items(value, bool(param.explode), _text))
    if not text.isprintable():
        raise invalid(f"`{name}` goes into a header, so it cannot hold a line break or a control character.")
    return text
