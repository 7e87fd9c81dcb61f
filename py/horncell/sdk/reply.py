"""What a call gives."""

from typing import Any

from horncell.sdk.errors import InvalidError

Json = dict[str, Any]
_BESIDE = frozenset({"_dg", "partial", "notes"})


class Reply(dict[str, Any]):
    """The reply as the gateway sent it, with the usual questions about it as properties."""

    @property
    def dg(self) -> Json:
        """The envelope."""
        envelope: Json = self.get("_dg", {})
        return envelope

    @property
    def ref(self) -> str | None:
        """The `cache_ref` under which the gateway holds the data."""
        return self.dg.get("cache_ref") or (self["cache_ref"] if self.is_shape else None)

    @property
    def is_shape(self) -> bool:
        """Whether it only describes the data, which `client.data(reply)` fetches."""
        return "_answer_from" in self

    @property
    def partial(self) -> bool:
        """Whether the data is known to be incomplete."""
        return self.get("partial") is True

    @property
    def credits(self) -> float:
        """What the call cost, with the calls nested in it."""
        paid: dict[str, float] = self.dg.get("credits", {})
        return paid.get("charged", 0) + paid.get("nested", 0)

    @property
    def body(self) -> Json:
        return {key: value for key, value in self.items() if key != "_dg"}

    @property
    def data(self) -> Any:
        """The records, text, value or object that the reply holds whole."""
        if self.is_shape:
            raise InvalidError(
                "invalid_arguments", "This reply is a shape. client.data(reply) gets its data."
            )
        keys = self.keys() - _BESIDE
        if "records" in keys and keys <= {"records", "count"}:
            return self["records"]
        return self[keys.pop()] if keys in ({"text"}, {"value"}) else self.body
