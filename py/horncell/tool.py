"""Tools. A first-party one is a typed function under `@tool`; all else about it is derived."""

import typing
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec

from horncell.call import Context, Json, Reply
from horncell.errors import invalid
from horncell.payloads.payload import Payload
from horncell.typed import MismatchError, converted

Effect = Literal["none", "read", "write", "delete"]


class Args(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """The arguments of a first-party tool. Describe a field with `Annotated[T, doc("...")]`."""


def doc(description: str, **constraints: Any) -> msgspec.Meta:
    return msgspec.Meta(description=description, **constraints)


class Forward(NamedTuple):
    """A tool's answer that hands the call on: `tool` is governed, charged and reported in its place."""

    tool: str
    args: Json


# A dict is sent as it is, a payload is redacted, held and shaped, and a reply stands in for the call's own.
Result = Json | Payload | Forward | Reply


@dataclass(eq=False, slots=True)
class Tool:
    name: str  # `suite.tool` or `upstream.tool`.
    definition: Json  # The MCP tool as its source declares it. A `Declared` one's has no `inputSchema`.
    run: Callable[[Context, Any], Awaitable[Result]]
    parse: Callable[[Json], Any] = dict  # Checks the arguments before anything is charged.
    origin: Literal["builtin", "table", "upstream"] = "builtin"
    effect: Effect | None = None  # Policy judges a tool that declares none.
    pure: bool = False  # A function of its arguments alone, so its reply carries a receipt.
    operator: bool = False  # For the operator's tokens only.
    forwards: bool = False  # `run` returns a `Forward`.
    metered: bool = True  # Otherwise a success that is free leaves no row: the tool keeps its own books.
    transparent: bool = False  # Under `--expose all`, listed by its own name and answered unchanged.
    hidden: bool = False  # Callable and governed, but in no list or search.
    software: str = ""  # What an upstream server calls itself; packs know common servers by it.
    synonyms: Mapping[str, str] = field(default_factory=dict)  # Other spellings of its arguments.
    owner: tuple[str, str] | None = None  # A skill's account and named server. For others it does not exist.
    accounts: tuple[str, ...] = ()  # If only their own credentials list it. For others it does not exist.
    parameters: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        properties = self.input_schema.get("properties")
        self.parameters = frozenset(properties if isinstance(properties, dict) else ())

    @property
    def integration(self) -> str:
        return self.name.partition(".")[0]

    @property
    def description(self) -> str:
        return str(self.definition.get("description") or "")

    @property
    def input_schema(self) -> Json:
        schema = self.definition.get("inputSchema")
        return schema if isinstance(schema, dict) else {"type": "object"}

    @property
    def declaration(self) -> Json:
        """The whole MCP tool."""
        return self.definition


class Declared(Tool):
    """A first-party tool, described by `function`: by its docstring and the type of its `args`."""

    def __init__(
        self,
        name: str,
        function: Callable[..., object],
        run: Callable[[Context, Any], Awaitable[Result]],
        synonyms: Mapping[str, str],
        **traits: Any,
    ) -> None:
        self._kind: type[Args] = typing.get_type_hints(function)["args"]
        description = " ".join((function.__doc__ or "").split())
        parse = parser_of(self._kind, synonyms)
        super().__init__(name, {"description": description}, run, parse, synonyms=synonyms, **traits)

    def __post_init__(self) -> None:
        self.parameters = frozenset(self._kind.__struct_encode_fields__)

    @cached_property
    def input_schema(self) -> Json:
        """Made when first wanted: all of them together would take an eighth of a start."""
        return schema_of(self._kind)

    @property
    def declaration(self) -> Json:
        return self.definition | {"inputSchema": self.input_schema}


BUILTIN: dict[str, Tool] = {}
Run = TypeVar("Run", bound=Callable[[Context, Any], Awaitable[Result]])


def tool(
    name: str,
    *,
    effect: Effect,
    pure: bool = False,
    operator: bool = False,
    forwards: bool = False,
    metered: bool = True,
    synonyms: Mapping[str, str] | None = None,
) -> Callable[[Run], Run]:
    """Declare `async def f(ctx: Context, args: SomeArgs)` as a tool. Its docstring is the description.

    `synonyms` maps other spellings of arguments, which the schema does not show, to their names.
    """

    def declare(run: Run) -> Run:
        traits = {"pure": pure, "operator": operator, "forwards": forwards, "metered": metered}
        BUILTIN[name] = Declared(name, run, run, synonyms or {}, effect=effect, **traits)
        return run

    return declare


def parser_of(kind: type[Args], synonyms: Mapping[str, str] | None = None) -> Callable[[Json], Args]:
    names = kind.__struct_encode_fields__

    def parse(args: Json) -> Args:
        if synonyms and not synonyms.keys().isdisjoint(args):
            args = {synonyms.get(name, name): value for name, value in args.items()}
        try:
            return converted(args, kind)
        except MismatchError as error:
            raise invalid(f"{error} The arguments are: {', '.join(names) or 'none'}.") from error

    return parse


def schema_of(kind: type[Args]) -> Json:
    """A self-contained JSON Schema, without the titles and empty defaults that only cost tokens."""
    (root,), parts = msgspec.json.schema_components([kind], ref_template="{name}")

    def plain(schema: Json) -> Json:
        if "$ref" in schema:
            schema = {**parts[schema["$ref"]], **{k: v for k, v in schema.items() if k != "$ref"}}
        choices = [plain(choice) for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
        kept = {key: value for key, value in schema.items() if key not in ("title", "anyOf")}
        kept |= choices[0] if len(choices) == 1 else {"anyOf": choices} if choices else {}
        if "pattern" in kept:  # JSON Schema spells Python's anchors otherwise.
            kept["pattern"] = kept["pattern"].replace(r"\A", "^").replace(r"\Z", "$")
        for key in ("items", "additionalProperties"):
            if isinstance(schema.get(key), dict):
                kept[key] = plain(schema[key])
        if "properties" in schema:
            kept["properties"] = {name: plain(part) for name, part in schema["properties"].items()}
        empty: tuple[object, ...] = (None, [], {}, "")
        return {k: v for k, v in kept.items() if k == "properties" or (v not in empty and v is not False)}

    schema = plain(root)
    schema.pop("description", None)
    return schema
