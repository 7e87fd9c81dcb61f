"""One server of an `mcpServers` file: as people write it, and as it is run."""

import itertools
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import msgspec

from horncell.call import Json
from horncell.mux.variables import (
    OURS,
    SECRET_NAME,
    Variables,
    credentials_in,
    misconfigured,
    secrets_in,
    url_secrets,
)

Scalar = str | bool | int | float
Scope = Literal["shared", "account", "client"]
HEADER_NAME = re.compile(r"[!#-'*+.^-`|~\w-]+", re.ASCII)
TRANSPORTS = {
    "stdio": "stdio",
    "local": "stdio",
    "http": "http",
    "streamablehttp": "http",
    "streamable": "http",
    "remote": "http",
    "sse": "sse",
}
# Other programs' names for a field.
SYNONYMS = {
    "transport": "type",
    "transportType": "type",
    "serverUrl": "url",
    "httpUrl": "url",
    "environment": "env",
    "auth": "oauth",
    "excludeTools": "disabledTools",
    "CLIENT_ID": "clientId",
    "client_id": "clientId",
    "CLIENT_SECRET": "clientSecret",
    "client_secret": "clientSecret",
    "token_url": "tokenUrl",
}


class OAuth(msgspec.Struct, rename="camel", frozen=True):
    client_id: str = ""
    client_secret: str = ""
    token_url: str = ""  # Otherwise it is discovered.
    scope: str = ""
    scopes: str | list[str] = ""
    callback_port: int = 0


class Override(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    description: str | None = None
    annotations: Json = {}


class Credentials(msgspec.Struct, rename="camel"):
    env: dict[str, Scalar | None] = {}
    env_file: str = ""
    headers: dict[str, Scalar] = {}
    oauth: Json | str | bool = {}


class Written(Credentials):
    """Fields that only an editor uses are ignored."""

    type: str = ""
    command: str | list[str] = ""
    args: list[Scalar] = []
    cwd: str = ""
    url: str = ""
    disabled: bool = False
    enabled: bool = True
    disabled_tools: list[str] = []
    extra_tools: list[str] = []
    prefix: str | None = None
    scope: Scope | None = None
    protocol: Literal["auto", "legacy"] = "auto"
    roots: list[str] | None = None
    overrides: dict[str, Override] = {}
    accounts: dict[str, Json] = {}


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """Everything about a server whose change calls for a restart."""

    name: str
    transport: str
    command: str = ""
    args: tuple[str, ...] = ()
    cwd: str = ""
    env: dict[str, str] = {}  # The child's whole environment.
    stated: frozenset[str] = frozenset()  # The names in it that the entry itself sets.
    url: str = ""
    headers: dict[str, str] = {}
    oauth: OAuth = OAuth()
    login: float = 0  # When `horncell upstream login` last gave it tokens.
    transparent: bool = False
    scope: Scope | None = None
    legacy: bool = False
    roots: tuple[str, ...] | None = None
    credentials: frozenset[str] = frozenset()  # Its own keys and tokens, which even a result must not hold.
    secrets: frozenset[str] = frozenset()  # All that may be credentials, which a tool's failure loses.
    private: frozenset[str] = frozenset()  # Those and all other values given to it, which our messages omit.
    accounts: dict[str, "Entry"] = {}  # The same server, for accounts with credentials of their own.

    def __repr__(self) -> str:
        return f"Entry({self.name})"


def parse(fields: Any, kind: type[Any] = Written) -> Any:
    if not isinstance(fields, dict):
        raise misconfigured('must be an object with a "command" or a "url"')
    if isinstance(fields.get("transport"), dict):
        fields = {**fields, "transport": None, **fields["transport"]}
    named = {SYNONYMS.get(key, key): value for key, value in fields.items() if value is not None}
    try:
        return msgspec.convert(named, kind, strict=False)
    except msgspec.ValidationError as error:
        raise misconfigured(f"has a bad field: {error}") from error


def is_horncell(written: Written) -> bool:
    """Whether the command is this program, which editors list beside the servers that it stands for."""
    words = " ".join(map(str, [*_listed(written.command), *written.args]))
    return bool(re.search(r"(?:^|[\s/\\])horncell(?:\.exe|\.cli|[@=]\S*)?['\"]? (?:stdio|serve)\b", words))


def resolve(name: str, written: Written, own: Credentials, variables: Variables, folder: Path) -> Entry:
    """The entry with its references filled in and an account's `own` credentials on top."""
    stated: dict[str, str] = {}
    for source in (written, own):
        if source.env_file:
            stated |= _env_file(folder / variables.path(source.env_file))
            variables.values |= stated
        stated |= {key: variables.expand(_text(v)) for key, v in source.env.items() if v is not None}
    variables.values |= stated
    transport = transport_of(written)
    fields = (_child if transport == "stdio" else _remote)(written, own, variables, folder)
    named = [value for key, value in variables.values.items() if SECRET_NAME.search(key)]
    given = {key: variables.values.get(key, "") for key in variables.read} | stated
    secrets = secrets_in([*named, *fields.pop("hide"), *url_secrets(" ".join(given.values()))])
    credentials = credentials_in([*given.items(), *fields.pop("named")])
    roots = tuple(str(folder / variables.path(root)) for root in written.roots or ())
    return Entry(
        name=name,
        transport=transport,
        transparent=written.prefix == "",
        scope=written.scope,
        legacy=written.protocol == "legacy",
        roots=None if written.roots is None else roots,
        stated=frozenset(stated),
        credentials=credentials,
        secrets=secrets,
        private=secrets | secrets_in(given.values()),
        **fields,
    )


def transport_of(written: Written) -> str:
    if not written.command and not written.url:
        raise misconfigured('has neither a "command" nor a "url"')
    if not written.type:
        return "stdio" if written.command else "http"
    transport = TRANSPORTS.get(re.sub(r"[^a-z]", "", written.type.lower()))
    if not transport:
        raise misconfigured(f"has the type {written.type[:40]!r}. The types are stdio, http and sse")
    needed = "command" if transport == "stdio" else "url"
    if not getattr(written, needed):
        raise misconfigured(f'has the type {written.type!r} but no "{needed}"')
    return transport


def _child(written: Written, own: Credentials, variables: Variables, folder: Path) -> Json:
    cwd = folder / variables.path(written.cwd)
    words = _listed(written.command)
    if len(words) == 1 and not (cwd / variables.path(words[0])).is_file():
        try:
            words = shlex.split(words[0]) or words  # Cursor takes a whole command line here.
        except ValueError as error:
            raise misconfigured(f'has a "command" that cannot be split into words: {error}') from error
    command, *args = (variables.path(_text(word)) for word in (*words, *written.args))
    hide, named = [secret for arg in args for secret in url_secrets(arg)], [("", arg) for arg in args]
    for before, arg in itertools.pairwise(["", *args]):
        flag, value = arg.partition("=")[::2] if "=" in arg else (before if before[:1] == "-" else "", arg)
        if SECRET_NAME.search(flag) or flag == "--header":
            hide.append(value)
            named.append(value.partition(":")[::2] if flag == "--header" else (flag, value))
    fields = {"command": command, "args": tuple(args), "cwd": str(cwd), "env": variables.values}
    return fields | {"hide": hide, "named": named}


def _remote(written: Written, own: Credentials, variables: Variables, folder: Path) -> Json:
    url = variables.expand(written.url).strip()
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise misconfigured('has a "url" that is not like http://HOST/PATH or https://HOST/PATH')
    merged = {key.strip().title(): value for key, value in (*written.headers.items(), *own.headers.items())}
    headers = {key: variables.expand(_text(value)).strip() for key, value in merged.items()}
    for key, value in headers.items():
        if not HEADER_NAME.fullmatch(key) or not value.isprintable():
            raise misconfigured(f"has a character that HTTP forbids in the header {key[:40]!r}")
    stated = own.oauth or written.oauth
    fields = stated if isinstance(stated, dict) else {}
    oauth = parse({k: variables.expand(v) if isinstance(v, str) else v for k, v in fields.items()}, OAuth)
    hide = [v for k, v in headers.items() if not k.startswith(("Accept", "Content-", "User-Agent"))]
    hide += [*url_secrets(url), oauth.client_secret]
    named = [*headers.items(), ("url", url), ("secret", oauth.client_secret)]
    return {"url": url, "headers": headers, "oauth": oauth, "hide": hide, "named": named}


def _env_file(path: Path) -> Mapping[str, str]:
    import dotenv

    try:
        with path.open(encoding="utf-8-sig") as file:
            values = dotenv.dotenv_values(stream=file, interpolate=False)
    except (OSError, ValueError) as error:
        raise misconfigured(f"has an envFile that cannot be read as UTF-8: {error}") from error
    return {key: value for key, value in values.items() if value is not None and not key.startswith(OURS)}


def _listed(command: str | list[str]) -> list[str]:
    return [command] if isinstance(command, str) else command


def _text(value: Scalar) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
