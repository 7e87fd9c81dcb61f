"""An OpenAPI 3.0 or 3.1 document as the fields of a contract."""

import re
from functools import partial
from itertools import chain, count
from typing import Any, get_args

from horncell.call import Json
from horncell.errors import HorncellError
from horncell.mux.variables import misconfigured
from horncell.toolsmith.contracts import TEMPLATE, Method
from horncell.toolsmith.documents import Documents, Node
from horncell.toolsmith.schemas import Schemas, shortened

LONGEST_DESCRIPTION = 1_000
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
JSON = re.compile(r"(application|text)/([\w.-]+\+)?json\b|(application|\*)/\*")
_IGNORED_HEADERS = ("accept", "content-type", "authorization")  # As the specification says.


class Importer:
    def __init__(self, documents: Documents, top: Node) -> None:
        self.left_out: dict[str, str] = {}  # Why, by tool.
        self._top = top
        self._resolved = partial(documents.resolved, folder=top.file.parent)
        self._inputs = Schemas(self._resolved, omit="readOnly")
        self._outputs = Schemas(self._resolved, omit="writeOnly")
        self._url = _server(top)

    def contract(self) -> Json:
        version = str(self._top.fields.get("openapi") or self._top.fields.get("swagger"))
        if not re.match(r"3\.[01]\b", version):
            raise misconfigured(f"is OpenAPI {version[:20]}. Convert it to 3.0 or 3.1")
        tools: Json = {}
        for path, listed in self._top.at("paths").items():
            item = self._resolved(listed) if path.startswith("/") else Node(None, listed.file)
            for method in (method for method in get_args(Method) if method.lower() in item.fields):
                name = f"{method} {path}"
                try:
                    operation = self._resolved(item.at(method.lower()))
                    name = _unique(_snake(operation.fields.get("operationId")) or _snake(name), tools)
                    tools[name] = self._tool(method, path, item, operation)
                except HorncellError as error:
                    self.left_out[name] = error.message
        return {"url": self._url, "auth": self._auth(), "tools": tools}

    def _tool(self, method: str, path: str, item: Node, operation: Node) -> Json:
        fields = operation.fields
        said = [
            shortened(fields.get(key), LONGEST_DESCRIPTION).rstrip(".") for key in ("summary", "description")
        ]
        description = ". ".join(
            filter(None, ["Deprecated" * bool(fields.get("deprecated")), *dict.fromkeys(said)])
        )
        tool: Json = {
            "method": method,
            "path": self._prefix(_server(operation) or _server(item)) + path.partition("#")[0],
            "description": shortened(description or f"{method} {path}", LONGEST_DESCRIPTION),
            "params": self._parameters(item, operation),
        }
        body = self._resolved(operation.at("requestBody"))
        if body.fields.get("content") and method not in ("GET", "HEAD"):
            tool["content_type"] = self._body(body, tool["params"])
        return tool | self._response(operation) | {"semio": operation.at("x-semio").fields}

    def _prefix(self, url: str) -> str:
        """What an operation's own server adds to the document's."""
        if url and not f"{url}/".startswith(f"{self._url}/"):
            raise misconfigured(f"is served by {url[:200]}. Declare it in an API of its own")
        return url.removeprefix(self._url)

    def _parameters(self, item: Node, operation: Node) -> Json:
        listed = map(self._resolved, item.at("parameters").members() + operation.at("parameters").members())
        placed = {(str(each.fields.get("in")), str(each.fields.get("name"))): each for each in listed}
        params: Json = {}
        for (place, name), node in sorted(placed.items(), key=lambda entry: entry[0][0] != "path"):
            if place == "header" and name.lower() in _IGNORED_HEADERS:
                continue
            fields, content = node.fields, node.at("content").items()
            params[_unique(f"{place}_{name}" if name in params else name, params)] = {
                "in": place,
                "name": name,
                "required": fields.get("required") is True,
                "description": shortened(fields.get("description")),
                "schema": self._inputs.of((content[0][1] if content else node).at("schema")),
                "style": "json" if content and JSON.match(content[0][0]) else fields.get("style"),
                "explode": fields.get("explode"),
            }
        return params

    def _body(self, body: Node, params: Json) -> str:
        """Add the body's properties to `params`, or else the body as one, and give its media type."""
        offered = dict(body.at("content").items())
        usable = [
            *filter(JSON.match, offered),
            *(k for k in offered if k.startswith((FORM, MULTIPART, "text/"))),
        ]
        if not usable:
            raise misconfigured(f"takes only {' or '.join(offered)}, and not JSON, a form or text")
        media, required = offered[usable[0]], body.fields.get("required") is True
        schema = self._inputs.of(media.at("schema"))
        properties = schema.get("properties", {})
        closed = schema.keys().isdisjoint(("anyOf", "additionalProperties"))
        if properties and closed and params.keys().isdisjoint(properties):
            for name, part in properties.items():
                encoding = media.at("encoding").at(name).fields
                needed = name in schema.get("required", ())
                params[name] = {"in": "body", "required": needed, "schema": part}
                params[name] |= {key: encoding[key] for key in ("style", "explode") if key in encoding}
        elif not (closed and "properties" in schema and not properties and not required):
            params[_unique("body", params)] = {"in": "whole_body", "required": required, "schema": schema}
        return "application/json" if "*" in usable[0] else usable[0]

    def _response(self, operation: Node) -> Json:
        for response in (node for status, node in operation.at("responses").items() if status[:1] == "2"):
            if offered := dict(self._resolved(response).at("content").items()):
                kind = next(filter(JSON.match, offered), None)
                accept = {"accept": f"{kind or next(iter(offered))}, */*;q=0.5"}
                return accept | ({"output": self._outputs.of(offered[kind].at("schema"))} if kind else {})
        return {}

    def _auth(self) -> Json:
        """Where a key goes and where tokens come from. The secrets are the operator's to add."""
        auth: Json = {}
        for _, listed in self._top.at("components").at("securitySchemes").items():
            scheme = self._resolved(listed)
            place, name = scheme.fields.get("in"), scheme.fields.get("name")
            if scheme.fields.get("type") == "apiKey" and auth.keys() <= {"token_url"}:
                auth[str(place)] = _literal(name)
            if url := scheme.at("flows").at("clientCredentials").fields.get("tokenUrl"):
                auth.setdefault("token_url", _literal(url))
        return auth


def _server(holder: Node) -> str:
    for server in holder.at("servers").members()[:1]:
        defaults = {
            name: str(each.fields.get("default", "")) for name, each in server.at("variables").items()
        }
        url = _literal(server.fields.get("url", ""))
        for name in TEMPLATE.findall(url):
            url = url.replace(f"{{{name}}}", defaults.get(name, f"{{{name}}}"))
        return _literal(url).rstrip("/")
    return ""


def _literal(text: Any) -> str:
    """A document is somebody else's, so it cannot have a variable of the operator's filled in."""
    return str(text).replace("${", "%24{")


def _snake(name: Any) -> str:
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", str(name or ""))
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def _unique(name: str, taken: Json) -> str:
    return next(each for each in chain([name], (f"{name}_{n}" for n in count(2))) if each not in taken)
