"""What an endpoint takes and gives: a rule's head, with a mode and a type for each argument."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from horncell.call import Json
from horncell.errors import did_you_mean, invalid

TYPES: dict[str, Any] = {
    **dict.fromkeys(("atom", "string", "text"), str),
    **dict.fromkeys(("boolean", "bool"), bool),
    **dict.fromkeys(("dict", "object"), dict),
    **dict.fromkeys(("any", "term"), Any),
    "number": int | float,
    "integer": int,
    "float": float,
    "list": list,
}
_MODE = re.compile(r"\s*([-+?])\s*([A-Za-z]\w{0,63})\s*(?::\s*(\w+))?\s*", re.ASCII)


class Parameter(msgspec.Struct, frozen=True):
    mode: str  # `+` comes from the request, `-` is returned, and `?` is returned unless it comes.
    name: str
    type: str

    @property
    def variable(self) -> str:
        return f"Arg_{self.name}"

    def __str__(self) -> str:
        return f"{self.mode}{self.name}:{self.type}"


class Contract(msgspec.Struct, frozen=True):
    namespace: str
    rule: str  # A name that needs no quotes.
    parameters: list[Parameter]
    limit: int

    @property
    def modes(self) -> str:
        return ", ".join(map(str, self.parameters))

    def query(self, body: Json, fields: Iterable[tuple[str, str]]) -> Json:
        """The arguments of logic.query for a request. Its values are bindings, and never part of the goal."""
        inputs = {each.name: each for each in self.parameters if each.mode != "-"}
        given = dict(body)
        for name, text in fields:
            if name in given:
                raise invalid(f"`{name[:80]}` is given twice.")
            given[name] = _from_text(inputs[name], text) if name in inputs else text
        for name in sorted(given.keys() - inputs.keys()):
            raise invalid(
                f"`{name[:80]}` is not an input.{did_you_mean(name, inputs)} The modes: {self.modes}."
            )
        if missing := [name for name, each in inputs.items() if each.mode == "+" and name not in given]:
            raise invalid(f"The request lacks {', '.join(missing)}. The modes: {self.modes}.")
        variables = ", ".join(each.variable for each in self.parameters)
        return {
            "namespace": self.namespace,
            "prolog": f"{self.rule}({variables})" if variables else self.rule,
            "bindings": {inputs[name].variable: _typed(inputs[name], value) for name, value in given.items()},
            "limit": self.limit,
            "head": False,
        }

    def answer(self, result: Json) -> Json:
        return {each.name: result[each.variable] for each in self.parameters if each.variable in result}


def parameters_of(modes: str | list[str]) -> list[Parameter]:
    written = modes if isinstance(modes, list) else modes.split(",") if modes.strip() else []
    parameters: dict[str, Parameter] = {}
    for part in written:
        if not (found := _MODE.fullmatch(part)):
            raise invalid(
                f"{part.strip()[:80]!r} is not a mode. They read like `+order:atom, -total:number`."
            )
        mode, name, kind = found[1], found[2], found[3] or "any"
        if kind not in TYPES:
            raise invalid(f"There is no type {kind[:80]!r}. The types are {', '.join(sorted(TYPES))}.")
        if name in parameters:
            raise invalid(f"The modes name `{name}` twice.")
        parameters[name] = Parameter(mode, name, kind)
    return list(parameters.values())


def _from_text(parameter: Parameter, text: str) -> Any:
    if TYPES[parameter.type] in (str, Any):
        return text
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        raise invalid(f"`{parameter.name}` must be of type {parameter.type}, not {text[:80]!r}.") from None


def _typed(parameter: Parameter, value: Any) -> Any:
    try:
        return msgspec.convert(value, TYPES[parameter.type])
    except msgspec.ValidationError as error:
        raise invalid(f"`{parameter.name}` must be of type {parameter.type}. {error}.") from error
