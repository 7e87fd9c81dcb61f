"""An HTTP API as its operator declares it, in `[apis.NAME]` or in a file of the same fields."""

import re
from typing import Annotated, Any, Literal

import msgspec

from horncell.call import Json
from horncell.config import Settings, section
from horncell.mux.variables import misconfigured
from horncell.typed import MismatchError, T, converted

MAX_PAGES = 1_000
TEMPLATE = re.compile(r"\{([^{}]+)\}")
Place = Literal["path", "query", "header", "cookie", "body", "whole_body"]
Style = Literal["simple", "label", "matrix", "form", "spaceDelimited", "pipeDelimited", "deepObject", "json"]
Method = Literal["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=86_400)]


class Auth(Settings, frozen=True, omit_defaults=True):
    bearer: str = ""
    key: str = ""  # An API key, sent under the name in one of the next three.
    header: str = ""
    query: str = ""
    cookie: str = ""
    username: str = ""
    password: str = ""
    client_id: str = ""
    client_secret: str = ""
    token_url: str = ""
    scope: str = ""


class Paging(Settings, frozen=True, omit_defaults=True):
    style: Literal["link", "cursor", "page", "offset", "none"]
    param: str = ""  # The argument that takes the cursor, page or offset. By default it is named as `style`.
    items: str = ""  # This and the next three are paths into a page.
    next: str = ""
    more: str = ""
    total: str = ""
    start: int = 1  # The number of the first page.

    def __post_init__(self) -> None:
        if self.style == "cursor" and not self.next:
            raise ValueError("Paging by cursor needs `next`, the path to the cursor in a page")

    @property
    def argument(self) -> str:
        return "" if self.style in ("link", "none") else self.param or self.style


class Param(Settings, frozen=True):
    place: Place | None = msgspec.field(name="in", default=None)
    name: str = ""  # As the API spells it, if the argument is named otherwise.
    required: bool = False
    type: Literal["string", "integer", "number", "boolean", "array", "object"] | None = None
    description: str = ""
    schema: Json = {}
    style: Style | None = None
    explode: bool | None = None
    slashes: bool = False  # Whether a value in the path may hold one.


class Operation(Settings, frozen=True, kw_only=True):
    method: Method = "GET"
    path: Annotated[str, msgspec.Meta(pattern="^/")]
    description: str = ""
    params: dict[str, Param] = {}
    content_type: str = "application/json"
    accept: str = "application/json, */*;q=0.5"
    output: Json = {}
    effect: Literal["read", "write", "delete"] | None = None
    paging: Paging | None = None
    semio: Json = {}

    def place_of(self, name: str) -> Place:
        param = self.params[name]
        if param.place:
            return param.place
        if f"{{{param.name or name}}}" in self.path:
            return "path"
        return "body" if self.method in ("POST", "PUT", "PATCH") else "query"


@section("apis", named=True)
class Api(Settings, frozen=True, omit_defaults=True):
    file: str = ""  # An OpenAPI document or a contract, whose fields those here override.
    url: str = ""
    headers: dict[str, str] = {}
    auth: Auth = Auth()
    paging: Paging | None = None  # For each GET that has its argument.
    include: list[str] = []
    exclude: list[str] = []
    tools: dict[str, Json] = {}
    max_pages: Annotated[int, msgspec.Meta(ge=1, le=MAX_PAGES)] = 20
    request_seconds: Seconds = 60
    wait_seconds: Annotated[float, msgspec.Meta(ge=0, le=86_400)] = 30
    requests_per_second: Annotated[float, msgspec.Meta(gt=0)] | None = None


def checked(fields: Any, kind: type[T]) -> T:
    try:
        return converted(fields, kind)
    except MismatchError as error:
        raise misconfigured(f"has a bad field: {error}") from error


def operation_of(fields: Json) -> Operation:
    """A tool's fields, checked. A name in its path that no parameter declares is a required text."""
    operation = checked(fields | {"method": str(fields.get("method", "GET")).upper()}, Operation)
    in_path = {p.name or name for name, p in operation.params.items() if operation.place_of(name) == "path"}
    for name in dict.fromkeys(TEMPLATE.findall(operation.path)):
        if name not in in_path:
            argument = f"path_{name}" if name in operation.params else name
            operation.params[argument] = Param(place="path", name=name, type="string")
    places = [*map(operation.place_of, operation.params)]
    if "whole_body" in places and places.count("whole_body") + places.count("body") > 1:
        raise misconfigured("has a whole_body parameter beside others in the body")
    if operation.paging and (argument := operation.paging.argument):
        kind: Literal["string", "integer"] = "string" if operation.paging.style == "cursor" else "integer"
        operation.params.setdefault(argument, Param(type=kind))
    return operation


def overlaid(under: Any, over: Any) -> Any:
    """Fields with those of `over` on top, at every depth."""
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: overlaid(under.get(key), value) for key, value in over.items()}
