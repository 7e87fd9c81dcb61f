"""An API's address and credentials, with their variables filled in."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin

from msgspec.structs import replace

from horncell.mux.entries import Credentials, Entry, Written, resolve
from horncell.mux.variables import SECRET_NAME, Variables, misconfigured, secrets_in
from horncell.toolsmith.contracts import Api

OUR_HEADERS = ("host", "content-length", "content-type", "transfer-encoding", "connection", "authorization")


class Access(NamedTuple):
    entry: Entry
    query: dict[str, str]  # A key that goes into every address.
    cookie: str  # The name of the cookie that holds a key.

    def sets(self, place: str, name: str) -> bool:
        """Whether the parameter is the operator's to give, and so no argument."""
        if place == "header":
            return name.lower() in OUR_HEADERS or name.title() in self.entry.headers
        return name in self.query if place == "query" else place == "cookie" and name == self.cookie


def access_of(name: str, api: Api, environ: Mapping[str, str], folder: Path) -> Access:
    auth, variables, headers = api.auth, Variables(environ, folder, {}), dict(api.headers)
    if "://" not in variables.expand(api.url):
        raise misconfigured('needs a "url" such as https://HOST/PATH')
    key, password, query = variables.expand(auth.key), variables.expand(auth.password), {}
    if auth.key and not (auth.header or auth.query or auth.cookie):
        raise misconfigured("has an auth.key, but no auth.header, auth.query or auth.cookie to send it in")
    if auth.key and auth.header:
        headers[auth.header] = auth.key
    elif auth.key and auth.query:
        query[auth.query] = key
    elif auth.key:
        headers["Cookie"] = f"{auth.cookie}={auth.key}"
    if sum(map(bool, (auth.bearer, auth.username, auth.client_secret))) > 1:
        raise misconfigured("has more than one of auth.bearer, auth.username and auth.client_secret")
    if auth.bearer:
        headers["Authorization"] = f"Bearer {auth.bearer}"
    if auth.username:
        pair = f"{variables.expand(auth.username)}:{password}"
        headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
    if auth.client_secret and not (auth.client_id and auth.token_url):
        raise misconfigured("has an auth.client_secret, so it needs auth.client_id and auth.token_url")
    oauth = {field: getattr(auth, field) for field in ("client_id", "client_secret", "token_url", "scope")}
    written = Written(url=api.url, headers=dict(headers), oauth=oauth if auth.client_secret else {})
    entry = resolve(name, written, Credentials(), variables, folder)
    if "?" in entry.url or "#" in entry.url:
        raise misconfigured('has a query in its "url". A key in the query is auth.key with auth.query')
    sent = [value for header, value in entry.headers.items() if SECRET_NAME.search(header)]
    alone = variables.expand(auth.username) if not password else ""  # Some APIs take their key as the user.
    credentials = secrets_in([key, password, alone, entry.oauth.client_secret, *sent])
    client = replace(entry.oauth, token_url=urljoin(entry.url, entry.oauth.token_url))
    entry = replace(entry, url=entry.url.rstrip("/"), oauth=client, env={})
    entry = replace(entry, credentials=credentials, secrets=entry.secrets | credentials)
    return Access(entry, query, auth.cookie if auth.key else "")
