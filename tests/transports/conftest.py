import json

import pytest

from harness import Shop, eventually
from transport_support import ACCESS_CODE

SETTINGS = f"""
[policy]
redact = ["phone"]

[servers.readonly]
ceiling = "read"
redact = ["email"]

[servers.sales]
integrations = ["tables"]

[servers.private]
accounts = ["owner"]

[onramp]
access_code = "{ACCESS_CODE}"
credits = 50
"""
HASTY = """
deadline(Call, 0.05) :-
    account(Call, hasty), client(Call, 'datagrout-conduit'), integration(Call, shop).
"""
PEOPLE = "name,email,phone\nAda,ada@example.org,+1 415 555 0132\n"


@pytest.fixture(scope="session")
def running_shop(tmp_path_factory):
    home = tmp_path_factory.mktemp("transports")
    (home / "people.csv").write_text(PEOPLE)
    flags = ("--example", "--data", home / "people.csv", "--tls-port", 0)
    server = Shop(home, *flags, settings=SETTINGS, packs={"hasty": HASTY})
    upstreams = json.loads((home / "mcp.json").read_text())
    upstreams["mcpServers"]["shop"]["scope"] = "shared"  # One child, and not one for each account.
    (home / "mcp.json").write_text(json.dumps(upstreams))
    with server:
        server.tls_url = server.process.stdout.readline().split(" at ")[1].split(",")[0]
        yield server
    assert "Traceback" not in server.log


@pytest.fixture
def shop(running_shop, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    return running_shop


@pytest.fixture
def configure(shop):
    """Put other settings in force until the test ends."""

    def put(settings):
        mark = f"mark{abs(hash(settings))}"
        shop.configure(f"{settings}\n[servers.{mark}]\n")
        eventually(lambda: shop.request("POST", f"/servers/{mark}/call", {"tool": "tasks.list"})[0] == 200)

    yield lambda extra, base=SETTINGS: put(f"{base}\n{extra}")
    put(SETTINGS)
