"""JSON Schemas for a model's output: writing them, and checking the output against them."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import msgspec

from horncell.call import Json
from horncell.errors import invalid

if TYPE_CHECKING:
    from jsonschema_rs import Validator

TEXT = {"type": "string"}
LONGEST_FAULT = 300


def record(**properties: Json) -> Json:
    """An object with exactly these properties, which every endpoint can enforce."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def one_of(values: Any) -> Json:
    return {"type": "string", "enum": list(values)}


def list_of(items: Json, most: int) -> Json:
    return {"type": "array", "items": items, "maxItems": most}


def closed(schema: Any) -> bool:
    """Whether it has the form that the vendors' strict decoding takes: typed, with nothing optional."""
    if not isinstance(schema, dict) or schema.keys().isdisjoint(("type", "anyOf", "$ref")):
        return False
    properties, kinds = schema.get("properties", {}), schema.get("type", ())
    if "object" in kinds and (
        schema.get("additionalProperties") is not False or set(schema.get("required", ())) != set(properties)
    ):
        return False
    parts = [*properties.values(), *schema.get("anyOf", ()), *schema.get("$defs", {}).values()]
    return all(map(closed, [*parts, schema.get("items")] if "array" in kinds else parts))


class Checker:
    def __init__(self, written: bytes) -> None:
        import jsonschema_rs

        self.written, self.schema = written, msgspec.json.decode(written)
        try:  # It fetches no `$ref`, and its patterns match in linear time.
            self._validator: Validator = jsonschema_rs.validator_for(
                self.schema, offline=True, pattern_options=jsonschema_rs.RegexOptions()
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            said = str(error).partition("\n")[0][:LONGEST_FAULT]
            raise invalid(f"`schema` is not a self-contained JSON Schema: {said}.") from error
        self.strict = self.schema.get("type") == "object" and closed(self.schema)

    def value_of(self, text: str) -> Any:
        """The JSON in a model's text. Raises `ValueError` with what is wrong, in words for the model."""
        if not (bare := text.strip()):
            raise ValueError("it has no text")
        if bare.startswith("```"):  # An endpoint that does not enforce schemas lets a model write Markdown.
            bare = bare.partition("\n")[2].removesuffix("```")
        try:
            value = msgspec.json.decode(bare)
        except (msgspec.DecodeError, RecursionError) as error:
            raise ValueError(f"it is not JSON ({error})") from error
        for fault in self._validator.iter_errors(value):
            place = "/".join(map(str, fault.instance_path))
            raise ValueError(f"at /{place}, {fault.message}"[:LONGEST_FAULT])
        return value


_kept = lru_cache(128)(Checker)


def checker_of(schema: Json) -> Checker:
    return _kept(msgspec.json.encode(schema))
