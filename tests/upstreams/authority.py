"""An upstream behind OAuth, with its own authorization server."""

import base64
import hashlib
import json
import uuid
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

from upstreams.puppet import Site, Visit

ROBOT = ("robot", "a secret: with+signs")


class Guarded(Site):
    def __init__(self):
        super().__init__(handler=Guard, era="modern")
        self.tokens, self.refresh_tokens, self.codes, self.clients, self.grants = {}, {}, {}, {}, []
        self.person = "ada"
        self.metadata = {
            "issuer": f"{self.url}/tenant",
            "authorization_endpoint": f"{self.url}/authorize?tenant=1",
            "token_endpoint": f"{self.url}/token",
            "registration_endpoint": f"{self.url}/register",
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": True,
        }


class Guard(Visit):
    def json(self, document, status=200):
        self.reply(status, json.dumps(document).encode(), Content_Type="application/json")

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"])).decode()

    def do_GET(self):
        site, (path, query) = self.server, urlsplit(self.path)[2:4]
        if path == "/about":
            self.json({"resource": f"{site.url}/mcp", "authorization_servers": [f"{site.url}/tenant"]})
        elif path == "/tenant/.well-known/openid-configuration":
            self.json(site.metadata)
        elif path == "/authorize":
            asked, code = dict(parse_qsl(query)), uuid.uuid4().hex
            assert asked["redirect_uri"] in site.clients[asked["client_id"]] and asked["tenant"]
            site.codes[code] = asked
            answer = {"code": code, "state": asked["state"], "iss": f"{site.url}/tenant"}
            self.reply(302, Location=f"{asked['redirect_uri']}?{urlencode(answer)}")
        else:
            self.reply(404)

    def do_POST(self):
        site = self.server
        if self.path == "/register":
            site.clients[client := uuid.uuid4().hex] = json.loads(self.body())["redirect_uris"]
            self.json({"client_id": client}, 201)
        elif self.path == "/token":
            self.issue(dict(parse_qsl(self.body())))
        elif person := site.tokens.get(self.headers.get("Authorization", "").removeprefix("Bearer ")):
            self.headers["Person"] = person
            super().do_POST()
        else:
            self.body()
            self.reply(401, WWW_Authenticate=f'Bearer resource_metadata="{site.url}/about", scope="files"')

    def issue(self, form):
        site, person = self.server, None
        site.grants.append(grant := form["grant_type"])
        if grant == "client_credentials":
            pair = base64.b64decode(self.headers["Authorization"].split()[1]).decode().split(":")
            person = "robot" if (*map(unquote_plus, pair), form["scope"]) == (*ROBOT, "files") else None
        elif grant == "refresh_token":
            person = site.refresh_tokens.pop(form["refresh_token"], None)
        else:
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            proof = base64.urlsafe_b64encode(digest).decode().rstrip("=")
            person = site.person if site.codes.pop(form["code"])["code_challenge"] == proof else None
        if not person or form["resource"] != f"{site.url}/mcp":
            return self.json({"error": "invalid_grant"}, 400)
        access, refresh = uuid.uuid4().hex, uuid.uuid4().hex
        site.tokens[access] = site.refresh_tokens[refresh] = person
        return self.json({"access_token": access, "refresh_token": refresh, "expires_in": 3600})
