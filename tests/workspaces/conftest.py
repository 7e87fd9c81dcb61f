import json

import pytest

from harness import Shop
from workspace_support import Space

SETTINGS = """
[servers.readonly]
ceiling = "read"

[servers.nomail]
integrations = ["tables"]
"""
PACK = """
auction_strategy(last_name).
auction_strategy(faulty).
auction_key(last_name, Bid, Name) :- get_dict(agent, Bid, Name).
auction_key(faulty, Bid, Key) :- get_dict(agent, Bid, Name), Key is Name + 1.

output_type('shop.get_order', '', 'shop.order@1').
adapter('shop.order@1', 'shop.total@1', total).
"""


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    home = tmp_path_factory.mktemp("workspaces")
    server = Shop(home, "--example", "--tls-port", 0, settings=SETTINGS, packs={"own": PACK})
    upstreams = json.loads((home / "mcp.json").read_text())
    upstreams["mcpServers"]["shop"]["scope"] = "shared"  # One child, and not one for each account.
    (home / "mcp.json").write_text(json.dumps(upstreams))
    with server:
        yield server
    assert "Traceback" not in server.log


@pytest.fixture
def space(shop):
    made = Space(shop)
    yield made
    made.audit()
