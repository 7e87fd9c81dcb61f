import http.client
import json
from contextlib import closing

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from websockets.exceptions import ConnectionClosed

from harness import Client, Server
from horncell.accounting.authority import Authority
from horncell.home import Home
from transport_support import IDENTITY, Keys, grant, post, socket_of, stranger, trusting


class Line:
    """One TLS connection, kept open."""

    def __init__(self, url, context):
        self.connection = http.client.HTTPSConnection(
            url.removeprefix("https://"), context=context, timeout=20
        )
        self.close = self.connection.close

    def post(self, path, body, headers=None):
        self.connection.request("POST", path, json.dumps(body), headers or {})
        response = self.connection.getresponse()
        return response.status, json.loads(response.read())

    def status(self, tool="tasks.list", **args):
        return self.post("/call", {"tool": tool, "args": args})[0]


@pytest.fixture
def dial(shop):
    lines = []
    yield lambda context: lines.append(Line(shop.tls_url, context)) or lines[-1]
    for line in lines:
        line.close()


def test_a_certificate_stands_for_its_account(shop, tmp_path, dial):
    for key in (None, ed25519.Ed25519PrivateKey.generate(), rsa.generate_private_key(65537, 2048)):
        keys = Keys(tmp_path, key).register(shop.account("certified", credits=77))
        assert (
            dial(keys.context).post("/call", {"tool": "tasks.list"})[1]["_dg"]["credits"]["remaining"] == 77
        )
    assert stranger(shop).request("GET", "/ca.pem")[2].decode() == keys.issued["ca_cert_pem"]
    assert keys.issued["tls_url"] == shop.tls_url
    extensions = x509.load_pem_x509_certificate(keys.issued["cert_pem"].encode()).extensions
    assert list(extensions.get_extension_for_class(x509.ExtendedKeyUsage).value) == [
        x509.ExtendedKeyUsageOID.CLIENT_AUTH
    ]


def test_without_a_certificate_a_token_is_needed(shop, dial):
    line = dial(trusting(stranger(shop).request("GET", "/ca.pem")[2].decode()))
    assert (line.status(), line.post("/call", {"tool": "tasks.list"}, shop.headers)[0]) == (401, 200)


def test_another_authority_is_not_trusted(shop, tmp_path, dial):
    keys = Keys(tmp_path).register(shop)
    foreign, _ = Authority(Home(tmp_path)).for_client("cert", keys.application["public_key_pem"], 1)
    with pytest.raises(OSError):
        dial(keys.adopt(keys.issued | {"cert_pem": foreign}).context).status()


def test_it_has_no_more_rights_than_its_token(shop, tmp_path, dial):
    for user in (shop.account("bound", server="sales"), shop.account("unbound", "/servers/sales")):
        keys = Keys(tmp_path).register(user)
        heir = Keys(tmp_path)
        line = dial(heir.adopt(dial(keys.context).post(f"{IDENTITY}/rotate", heir.application)[1]).context)
        assert line.status("tables.people") == 200
        assert line.status("shop.get_order", id="1") == line.status("operator.token") == 403
        assert line.post("/servers/readonly/call", {"tool": "tasks.list"})[0] == 404
        assert line.post(f"{IDENTITY}/register", keys.application)[0] == 401


def test_registering_takes_a_stored_token_and_a_sound_key(shop, tmp_path):
    application, path = Keys(tmp_path).application, f"{IDENTITY}/register"
    assert [post(user, path, application)[0] for user in (stranger(shop), shop.operator)] == [401, 403]
    weak = Keys(tmp_path, rsa.generate_private_key(65537, 1024)).application
    assert [post(shop, path, body)[0] for body in (weak, {"public_key_pem": "key"}, {})] == [400] * 3
    assert post(shop, f"{IDENTITY}/rotate", application)[0] == 401


def test_rotating_ends_the_old_certificate(shop, tmp_path, dial):
    old, new = dial(Keys(tmp_path).register(shop).context), Keys(tmp_path)
    assert old.status() == 200
    new.adopt(old.post(f"{IDENTITY}/rotate", new.application)[1])
    assert (old.status(), old.post(f"{IDENTITY}/rotate", new.application)[0]) == (401, 401)
    assert dial(new.context).status() == 200


@pytest.mark.parametrize("how", ["itself", "its token", "its id", "its client", "its account", "a new token"])
def test_revoking_reaches_open_connections(shop, tmp_path, dial, how):
    client = shop.operator.call("operator.client", account="revoked")
    user = Client(shop, grant(shop, client)[1]["access_token"])
    keys = Keys(tmp_path).register(user)
    line, named = dial(keys.context), {"id": keys.issued["id"]}
    with socket_of(stranger(shop), shop.tls_url, ssl=keys.context) as ws:
        assert post(shop.account("revoked"), f"{IDENTITY}/revoke", named)[0] == 404
        assert (line.status(), ws.ask("ping")["result"]) == (200, {})
        {
            "itself": lambda: line.post(f"{IDENTITY}/revoke", {}),
            "its token": lambda: post(user, f"{IDENTITY}/revoke", named),
            "its id": lambda: shop.operator.call("operator.revoke", **named),
            "its client": lambda: shop.operator.call("operator.revoke", id=client["client_id"]),
            "its account": lambda: shop.operator.call("operator.revoke", account="revoked"),
            "a new token": lambda: shop.account("revoked", revoke=True),
        }[how]()
        assert line.status() == 401
        with pytest.raises(ConnectionClosed, match="1008"):
            ws.receive()


def test_certificates_survive_a_restart_and_no_auth_stays_off_tls(tmp_path):
    with Server(tmp_path, "--tls-port", 0, "--no-auth") as server:
        keys = Keys(tmp_path).register(server)
        assert post(stranger(server), f"{IDENTITY}/register", keys.application)[0] == 401
        url = server.restart().process.stdout.readline().split(" at ")[1].split(",")[0]
        for context, status in ((keys.context, 200), (trusting(keys.issued["ca_cert_pem"]), 401)):
            with closing(Line(url, context)) as line:
                assert line.status() == status
