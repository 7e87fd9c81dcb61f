"""An API's operations as the catalog holds them."""

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.errors import did_you_mean, invalid
from horncell.mux.wire import part
from horncell.payloads.payload import Payload
from horncell.payloads.redaction import has_placeholder
from horncell.tool import Tool
from horncell.toolsmith.contracts import MAX_PAGES, Api, Operation
from horncell.toolsmith.requests import request_of

if TYPE_CHECKING:
    from horncell.toolsmith.client import Client

SOFTWARE = "http-contract"  # What packs know these tools by.
PAGES = "max_pages"
_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
_SPELLED = {"integer": r"-?[0-9]{1,100}", "number": r"-?[0-9]+(\.[0-9]+)?", "boolean": "true|false"}


def tool_of(name: str, operation: Operation, api: Api, client: Callable[[], "Client"]) -> Tool:
    shared = api.paging
    if shared and not operation.paging and operation.method == "GET":
        applies = (
            shared.argument in operation.params if shared.argument else _may_list(operation, shared.items)
        )
        operation = replace(operation, paging=shared) if applies or shared.style == "none" else operation
    properties = {
        key: param.schema | {k: v for k, v in (("type", param.type), ("description", param.description)) if v}
        for key, param in operation.params.items()
    }
    paged = operation.paging.style != "none" if operation.paging else _may_list(operation, "")
    if paged and PAGES not in properties:
        description = f"The most pages to fetch; {api.max_pages} if left out."
        properties[PAGES] = {
            "type": "integer",
            "minimum": 1,
            "maximum": MAX_PAGES,
            "description": description,
        }
    required = [key for key, p in operation.params.items() if p.required or operation.place_of(key) == "path"]
    effect = prolog.ask("apis", "method_effect", operation.method, operation.effect)
    definition = {
        "description": operation.description or f"{operation.method} {operation.path}",
        "inputSchema": {"type": "object", "properties": properties}
        | ({"required": required} if required else {}),
        "annotations": {"readOnlyHint": effect == "read"},
    }
    if output := _output(operation):
        definition["outputSchema"] = output
    if operation.semio:
        definition["_meta"] = {"semio": operation.semio}
    run, parse = partial(_run, operation, api, client), partial(_parse, operation, properties, required)
    return Tool(name, definition, run, parse, origin="upstream", effect=effect, software=SOFTWARE)


def _may_list(operation: Operation, items: str) -> bool:
    """Whether a GET's answer is a list or has the one at `items`, as far as its schema tells."""
    output = operation.output
    listing = output.get("type", "array") == "array" or items.partition(".")[0] in part(output, "properties")
    return operation.method == "GET" and listing


def _output(operation: Operation) -> Json:
    """Declared paging answers with the items alone."""
    schema, paging = operation.output, operation.paging
    if not paging or paging.style == "none" or schema.get("type") == "array":
        return schema
    for key in paging.items.split(".") if paging.items else ():
        schema = part(part(schema, "properties"), key)
    arrays = [each for each in (schema, *part(schema, "properties").values()) if "items" in each]
    return arrays[0] if len(arrays) == 1 else {}


async def _run(
    operation: Operation, api: Api, client: Callable[[], "Client"], ctx: Context, args: Json
) -> Payload:
    from horncell.toolsmith.pages import Fetch  # A gateway with no APIs never loads aiohttp for them.

    own = {name: value for name, value in args.items() if name in operation.params}
    most = api.max_pages if PAGES in own else int(args.get(PAGES) or api.max_pages)
    return await Fetch(ctx, client(), operation, own).result(min(most, MAX_PAGES))


def _parse(operation: Operation, properties: Json, required: list[str], args: Json) -> Json:
    """Check each argument's name, type and choices before anything is charged. The API judges the rest."""
    listed = f"The arguments are: {', '.join(properties) or 'none'}."
    for name in args.keys() - properties.keys():
        raise invalid(f"There is no argument {name[:100]!r}.{did_you_mean(name, properties)} {listed}")
    defaults = {name: properties[name]["default"] for name in required if "default" in properties[name]}
    args = args | {name: value for name, value in defaults.items() if name not in args}
    in_body = {name for name in args if name in operation.params and "body" in operation.place_of(name)}
    if missing := [name for name in required if args.get(name) is None and name not in in_body]:
        raise invalid(f"Missing required argument {', '.join(map(repr, missing))}. {listed}")
    for name, value in args.items():
        fault = value is not None and _misfit(value, properties[name], as_text=name not in in_body)
        if fault and not has_placeholder(value):
            raise invalid(f"`{name}` takes {fault}.")
    request_of(operation, {name: args[name] for name in args.keys() & operation.params.keys() - in_body})
    return args


def _misfit(value: Any, schema: Json, *, as_text: bool) -> str:
    """What the argument takes, if `value` is not that. Outside a body, 7 and "7" are the same."""
    declared = schema.get("type", [])
    kinds = declared if isinstance(declared, list) else [declared]
    fitting = {_TYPES.get(type(value))} | ({"number"} if type(value) is int else set())
    if as_text and not isinstance(value, list | dict):
        spelled = str(value).lower()
        fitting |= {
            "string",
            "array",
            *(k for k, pattern in _SPELLED.items() if re.fullmatch(pattern, spelled)),
        }
    if kinds and fitting.isdisjoint(kinds):
        return f"the type {' or '.join(map(str, kinds))}"
    choices = schema.get("enum")
    if (
        isinstance(choices, list)
        and not isinstance(value, list | dict)
        and str(value) not in map(str, choices)
    ):
        return f"one of {', '.join(map(str, choices[:50]))}"
    return ""
