"""`GET /openapi.json`. Request bodies come from the structs that read them, and statuses from error codes."""

import re
from collections import defaultdict
from functools import cache
from http import HTTPStatus
from typing import Any, NamedTuple

import msgspec
from starlette.types import Receive, Scope, Send

from horncell import __version__
from horncell.call import Json
from horncell.errors import HorncellError
from horncell.front import certificates, conduit, console, ctcs, oauth, onramp, reactor, rest
from horncell.front.guard import Admission
from horncell.front.http import STATUS, respond, status_of

JSON, EVENTS = "application/json", "text/event-stream"
TEXT: Json = {"type": "string"}
OBJECT: Json = {"type": "object"}
FAILURE, OAUTH_FAILURE, RPC, MESSAGE, REPLY = (
    {"$ref": f"#/components/schemas/{name}"}
    for name in ("Failure", "OAuthFailure", "Rpc", "Message", "Reply")
)
ANY_ROUTE = ("forbidden", "overloaded", "limit_exceeded")  # A foreign Host or Origin; load; a long request.
GUARDED = ("unauthorized", "not_found", "store_error")
POSTED = ("invalid_json", "invalid_arguments", "cancelled")
A_CALL = (*POSTED, "unknown_tool", *STATUS.keys() - {"wrong_method", "upgrade_required"})


class Operation(NamedTuple):
    method: str
    route: str
    summary: str
    answers: dict[int, Json]  # By status: a schema for each media type.
    errors: tuple[str, ...] = ()  # The codes of its `Failure`s.
    body: Json | None = None  # A schema for each media type.
    guarded: bool = True


def _record(**fields: Json) -> Json:
    return {"type": "object", "properties": fields, "required": list(fields)}


def _ok(**fields: Json) -> dict[int, Json]:
    return {200: {JSON: _record(**fields)}}


def _body(kind: type) -> Json:
    return {JSON: msgspec.json.schema_components([kind])[1][kind.__name__]}


def _schemas() -> Json:
    said = _record(code=TEXT, message=TEXT)
    said["properties"] |= {"outcome": TEXT, "limit": TEXT, "retry_after": {"type": "number"}}
    version, name = {"const": "2.0"}, {"type": ["string", "integer"]}
    request = _record(jsonrpc=version, method=TEXT)
    request["properties"] |= {"id": name, "params": OBJECT}
    failed = _record(jsonrpc=version, error=_record(code={"type": "integer"}, message=TEXT))
    response = {"anyOf": [_record(jsonrpc=version, id=name, result={}), failed]}
    return {
        "Reply": _record(_dg=_record(tool=TEXT, credits=OBJECT)),
        "Failure": _record(error=said, _dg=OBJECT),
        "OAuthFailure": _record(error=TEXT, error_description=TEXT),
        "Message": {"anyOf": [request, response, {"type": "array", "items": request, "minItems": 1}]},
        "Rpc": {"anyOf": [response, {"type": "array", "items": response}]},
    }


def _calls() -> list[Operation]:
    replied, call, rpc = {200: {JSON: REPLY}}, _body(rest.Body), {JSON: RPC}
    posted = {200: rpc, 202: {}, 400: rpc, 409: rpc, 413: rpc, 429: rpc}
    refused = dict.fromkeys((400, 404, 405, 406, 413, 429), rpc)
    streamed, message, inputs = {EVENTS: TEXT}, {JSON: MESSAGE}, {JSON: OBJECT}
    endpoint, panel = f"{reactor.PREFIX}{{slug}}.api", f"{reactor.PREFIX}{{id}}{reactor.PANEL}"
    return [
        Operation("post", "call", "Call a tool.", replied, A_CALL, call),
        Operation("post", "rpc", "JSON-RPC 2.0: a tool by name, or a method of MCP.", posted, (), message),
        Operation(
            "post", "mcp", "Send an MCP message.", refused | posted | {200: rpc | streamed}, (), message
        ),
        Operation("get", "mcp", "Follow the session of Mcp-Session-Id.", refused | {200: streamed}),
        Operation("delete", "mcp", "End the session of Mcp-Session-Id.", refused | {200: inputs, 204: {}}),
        Operation(
            "get", "ws", "JSON-RPC on a WebSocket.", {101: {}}, ("upgrade_required", "invalid_arguments")
        ),
        Operation(
            "get", endpoint, "Query an exposed rule, with inputs in the query string.", replied, A_CALL
        ),
        Operation("post", endpoint, "Query an exposed rule.", replied, A_CALL, inputs),
        Operation("get", panel, "Render a smart panel.", replied, A_CALL),
        Operation(
            "post", panel, "Render a smart panel with values, or press a button.", replied, A_CALL, inputs
        ),
        Operation("post", console.CALL, "Call a tool as the console does.", replied, A_CALL, call),
    ]


def _documents() -> list[Operation]:
    status, plain = _record(status={"enum": ["ok", "starting"]}), {200: {"text/plain": TEXT}}
    files = {200: {kind.decode(): TEXT for kind in console.KINDS.values()}}
    signed = _ok(id=TEXT, kind=TEXT, claims=OBJECT)
    return [
        Operation("get", f"{ctcs.PREFIX}{{id}}", "A certificate.", signed, ("unknown_certificate",)),
        Operation(
            "get", f"{ctcs.PREFIX}{{id}}/txt", "A certificate in words.", plain, ("unknown_certificate",)
        ),
        Operation("get", "metrics", "Counts, for Prometheus.", plain),
        Operation("get", "openapi.json", "This document.", _ok(openapi=TEXT, paths=OBJECT)),
        Operation(
            "get", "healthz", "Whether it is ready.", {n: {JSON: status} for n in (200, 503)}, guarded=False
        ),
        Operation("get", "", "The web console. Its files are under /console/.", files, guarded=False),
    ]


def _credentials() -> list[Operation]:
    grant = _record(grant_type={"const": oauth.GRANT})
    grant["properties"] |= dict.fromkeys(("client_id", "client_secret", "resource", "scope"), TEXT)
    forms = {"application/x-www-form-urlencoded": grant, JSON: grant}
    refused = {status: {JSON: OAUTH_FAILURE} for status in (400, 401)}
    granted = refused | _ok(access_token=TEXT, token_type=TEXT, expires_in={"type": "integer"})
    issued, application = _ok(id=TEXT, cert_pem=TEXT, ca_cert_pem=TEXT), _body(certificates.Application)
    client, identity, errors = _ok(client_id=TEXT, client_secret=TEXT), "api/v1/substrate/identity", POSTED
    public = [
        Operation("get", ".well-known/oauth-authorization-server", "RFC 8414.", _ok(token_endpoint=TEXT)),
        Operation("get", oauth.RESOURCE_METADATA, "RFC 9728.", _ok(resource=TEXT)),
        Operation("get", "oauth/authorize", "Always refuses: there is no sign-in.", {400: refused[400]}),
        *(
            Operation("post", route, "Get a token for an OAuth client.", granted, ("store_error",), forms)
            for route in ("oauth/token", *conduit.TOKEN_ROUTES)
        ),
        Operation(
            *("post", "onramp", "Begin to register with the access code.", _ok(session_token=TEXT)),
            *((*errors, "store_error"), _body(onramp.Application)),
        ),
        Operation("get", "ca.pem", "The authority of the TLS port.", {200: {"application/x-pem-file": TEXT}}),
    ]
    revoked, named = _ok(id=TEXT, revoked={"const": True}), _body(certificates.Named)
    return [operation._replace(guarded=False) for operation in public] + [
        Operation("post", "onramp/complete", "Trade the session token for an OAuth client.", client, errors),
        Operation("post", f"{identity}/register", "Get a client certificate.", issued, errors, application),
        Operation(
            "post", f"{identity}/rotate", "Replace the presented certificate.", issued, errors, application
        ),
        Operation("post", f"{identity}/revoke", "End a client certificate.", revoked, errors, named),
    ]


def _responses(operation: Operation) -> Json:
    codes: defaultdict[int, list[str]] = defaultdict(list, {431: ["limit_exceeded"]})
    for code in sorted({*ANY_ROUTE, *operation.errors, *(GUARDED if operation.guarded else ())}):
        codes[status_of(HorncellError(code, ""))].append(code)
    responses: Json = {}
    for status in sorted(codes.keys() | operation.answers.keys()):
        schemas, description = dict(operation.answers.get(status, {})), HTTPStatus(status).phrase
        if status in codes:
            schemas[JSON] = {"anyOf": [schemas[JSON], FAILURE]} if schemas else FAILURE
            description += f": such as {', '.join(codes[status])}"
        responses[str(status)] = {"description": description} | (_content(schemas) if schemas else {})
    responses["429"]["headers"] = {"Retry-After": {"required": True, "schema": {"type": "integer"}}}
    return responses


def _content(schemas: Json) -> Json:
    return {"content": {kind: {"schema": schema} for kind, schema in schemas.items()}}


@cache
def document() -> bytes:
    paths: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for operation in (*_calls(), *_documents(), *_credentials()):
        described: Json = {"summary": operation.summary, "responses": _responses(operation)}
        for name in re.findall(r"\{(\w+)\}", operation.route):
            schema = TEXT | {"pattern": "^[A-Za-z0-9_-]+$"}
            described["parameters"] = [{"name": name, "in": "path", "required": True, "schema": schema}]
        if operation.body:
            described["requestBody"] = {"required": True} | _content(operation.body)
        paths[f"/{operation.route}"][operation.method] = described | (
            {} if operation.guarded else {"security": []}
        )
    about = (
        "A named server has the same routes under /servers/NAME. The tool discovery.catalog lists the tools."
    )
    tokens = {"bearer": {"type": "http", "scheme": "bearer"}}
    tokens["key"] = {"type": "apiKey", "in": "header", "name": "X-API-Key"}
    schemes = tokens | {"certificate": {"type": "mutualTLS"}}
    return msgspec.json.encode(
        {
            "openapi": "3.1.0",
            "info": {"title": "horncell", "version": __version__, "description": about},
            "security": [{name: []} for name in schemes],
            "paths": paths,
            "components": {"schemas": _schemas(), "securitySchemes": schemes},
        }
    )


async def serve(scope: Scope, receive: Receive, send: Send, admission: Admission) -> None:
    if scope["method"] != "GET":
        raise HorncellError("wrong_method", "This route takes GET.")
    await respond(send, 200, document())
