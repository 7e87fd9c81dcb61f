"""The branches of a route, and which of them some data takes."""

from typing import Annotated, Any

from horncell.call import Context, Json
from horncell.frames.conditions import Where
from horncell.frames.requests import Filter
from horncell.payloads.paths import is_records
from horncell.payloads.payload import Payload
from horncell.tool import Args, doc

ALWAYS = "_"


class Call(Args):
    tool: str
    args: Json = {}


Then = str | Call


class Branch(Args):
    when: Annotated[Where, doc('Conditions as in frame.filter, "$field" if that is truthy, or "_".')] = ALWAYS
    then: Annotated[
        Then | None, doc("A tool to get the data as `payload`, or {tool, args} with $payload.")
    ] = None
    label: str | None = None


def call_of(then: Then) -> tuple[str, Json]:
    return (then, {"payload": "$payload"}) if isinstance(then, str) else (then.tool, then.args)


def choice(ctx: Context, data: Payload, branches: list[Branch]) -> Json:
    """The first branch that holds for the object, or for any row of the table."""
    if data.rows is None and not (is_records(data.value) and data.value):
        value = data.json()
        data = data.noting(value=[value if isinstance(value, dict) else {"value": value}], memo={})
    for index, branch in enumerate(branches):
        if _holds(ctx, data, branch.when):
            return {"matched": True, "branch": index, "label": branch.label}
    return {"matched": False, "branch": -1, "label": None}


def _holds(ctx: Context, data: Payload, when: Where) -> bool:
    if when == ALWAYS:
        return True
    if isinstance(when, str) and when.startswith("$"):
        return any(_found(record, when[1:].removeprefix("payload.")) for record in data.json())
    if data.rows is None and len(data.value) == 1:  # An object may leave out a field that is null.
        tests = [test for test in (when if isinstance(when, list) else [when]) if isinstance(test, dict)]
        asked = [str(test.get("field")) for test in tests if "null" in str(test.get("op"))]
        absent = {name: None for name in asked if _found(data.value[0], name) is None}
        data = data.noting(value=[data.value[0] | absent], memo={}) if absent else data
    return bool(Filter(where=when).rows(ctx, data).any())


def _found(record: Json, path: str) -> Any:
    value: Any = record
    for key in [path] if path in record else path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
