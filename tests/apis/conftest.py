import json

import pytest

from apis.ledger_api import KEY, PASSWORD, SECRET, TOKEN, Ledger
from harness import Server

SETTINGS = """
[apis.books]
url = "URL"
auth.bearer = "${BOOKS_TOKEN}"
wait_seconds = 2
tools.by_cursor.paging = {style = "cursor", param = "after", next = "data.-1.id", more = "has_more"}
tools.by_page.paging = {style = "page"}
tools.by_offset.paging = {style = "offset", total = "total"}
tools.find_customer.semio.outputs = [{type = "crm.customer_id@1", path = "id"}]
tools.create_invoice.semio.inputs = [{name = "customer_id", type = "crm.customer_id@1"}]

[apis.books.tools.mistyped]
path = "/paged/cursor"
paging = {style = "cursor", next = "nxet"}

[apis.books.tools.poke]
path = "/fault/{name}"
params = {status = {type = "integer"}, times = {}, wait = {}}

[apis.books.tools.shove]
method = "POST"
path = "/fault/{name}"
params = {status = {in = "query"}, times = {in = "query"}}

[apis]
query = {file = "who.toml", auth = {key = "${BOOKS_KEY}", query = "key"}}
header = {file = "who.toml", auth = {key = "${BOOKS_KEY}", header = "X-Key"}}
basic = {file = "who.toml", auth = {username = "ada", password = "${BOOKS_PASSWORD}"}}
oauth.file = "who.toml"
oauth.auth = {client_id = "robot", client_secret = "${BOOKS_SECRET}", token_url = "/token"}
wrong.file = "who.toml"
wrong.auth = {client_id = "robot", client_secret = "not-the-secret", token_url = "/token"}
"""
SECRETS = {"BOOKS_TOKEN": TOKEN, "BOOKS_KEY": KEY, "BOOKS_PASSWORD": PASSWORD, "BOOKS_SECRET": SECRET}


@pytest.fixture(scope="session")
def ledger():
    with Ledger() as first, Ledger() as second:
        first.other, first.elsewhere = second, second.url
        yield first


@pytest.fixture(scope="session")
def books(ledger, tmp_path_factory):
    """A gateway that has imported the ledger's own OpenAPI document."""
    home = tmp_path_factory.mktemp("apis")
    (home / "apis").mkdir()
    (home / "apis" / "books.json").write_text(json.dumps(ledger.app.openapi()))
    (home / "who.toml").write_text(f'url = "{ledger.url}"\ntools.whoami.path = "/whoami"\n')
    with Server(home, settings=SETTINGS.replace("URL", ledger.url), env=SECRETS) as server:
        yield server
