"""Clients for `/rpc`, `/ws`, OAuth and TLS."""

import itertools
import json
import ssl
from contextlib import contextmanager
from urllib.parse import urlencode

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from websockets.sync.client import connect

from harness import Client

SUBPROTOCOL = "datagrout-jsonrpc.v1"
IDENTITY = "/api/v1/substrate/identity"
ACCESS_CODE = "an access code for tests"
_ids = itertools.count(1)


def request(method, /, **params):
    return {"jsonrpc": "2.0", "id": next(_ids), "method": method, "params": params}


def post(user, path, body=None, **headers):
    """The status and the JSON of the response."""
    status, _, data = user.request("POST", path, body, headers)
    return status, json.loads(data) if data else None


def stranger(server, prefix=""):
    nobody = Client(server, "", prefix)
    nobody.headers = {}
    return nobody


def grant(server, client, prefix="", **fields):
    form = {"grant_type": "client_credentials", "client_id": client["client_id"]}
    form |= {"client_secret": client["client_secret"], **fields}
    kind = {"Content-Type": "application/x-www-form-urlencoded"}
    return post(stranger(server, prefix), "/oauth/token", urlencode(form).encode(), **kind)


class Socket:
    def __init__(self, connection):
        self.connection, self.pushes = connection, []
        self.greeting = self.receive()

    def send(self, message):
        self.connection.send(json.dumps(message))

    def receive(self):
        return json.loads(self.connection.recv(20))

    def ask(self, method, /, **params):
        """The response. What comes ahead of it is kept in `pushes`."""
        self.send(sent := request(method, **params))
        while (message := self.receive()).get("id") != sent["id"]:
            self.pushes.append(message)
        return message

    def heard(self):
        """The events pushed so far, as their `params`."""
        self.ask("ping")
        heard, self.pushes = [push["params"] for push in self.pushes], []
        return heard


@contextmanager
def socket_of(user, url=None, **options):
    url = (url or user.server.url).replace("http", "ws", 1) + f"{user.prefix}/ws"
    options = {"subprotocols": [SUBPROTOCOL], "proxy": None, "max_size": None} | options
    with connect(url, additional_headers=user.headers, **options) as connection:
        yield Socket(connection)


class Keys:
    """A key pair, and once it has been certified a TLS context that presents it."""

    def __init__(self, folder, key=None):
        self.key = key or ec.generate_private_key(ec.SECP256R1())
        self.path = folder / f"{next(_ids)}.pem"
        public = self.key.public_key().public_bytes(
            serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        )
        self.application = {"public_key_pem": public.decode(), "name": "laptop"}

    def register(self, user):
        status, issued = post(user, f"{IDENTITY}/register", self.application)
        assert status == 200, issued
        return self.adopt(issued)

    def adopt(self, issued):
        private = self.key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        self.path.write_text(private.decode() + issued["cert_pem"])
        self.issued, self.context = issued, trusting(issued["ca_cert_pem"])
        self.context.load_cert_chain(self.path)
        return self


def trusting(authority):
    context = ssl.create_default_context(cadata=authority)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    return context
