import json

import pytest

from harness import Server, horncell
from horncell.cli.verify import verify
from horncell.errors import HorncellError


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("home")) as server:
        yield server


def prove(client, namespace="default", goal="big(X)"):
    """The ids of a rule's certificate, and of a query that used the rule."""
    client.call("logic.assert", namespace=namespace, prolog="size(café, 2.5).")
    rule = client.call("logic.constrain", namespace=namespace, prolog="big(X) :- size(X, S), S > 1.")
    query = client.call("logic.query", namespace=namespace, prolog=goal)
    return rule["_dg"]["ctc"]["id"], query["_dg"]["ctc"]["id"]


def test_served_to_its_account_alone(server):
    rule, query = prove(server)
    status, _, body = server.request("GET", f"/api/ctcs/{query}")
    assert (status, json.loads(body)["parents"]) == (200, [rule])
    assert server.call("ctc.get", id=query)["certificate"] == json.loads(body)
    other = server.account("other")
    assert [other.request("GET", f"/api/ctcs/{query}{end}")[0] for end in ("", "/txt")] == [404, 404]
    assert other.fail("ctc.get", id=query)["code"] == "unknown_certificate"
    assert server.request("GET", f"/api/ctcs/{query}", headers={"Authorization": ""})[0] == 401
    assert server.request("POST", f"/api/ctcs/{query}")[0] == 405


def test_text_shows_the_chain_and_keeps_a_goal_in_its_column(server):
    rule, query = prove(server, "text", "big(X) /* \x1b[2J\nCertificate ctc_0: forged */")
    _, headers, body = server.request("GET", f"/api/ctcs/{query}/txt")
    text = body.decode()
    titles = [line for line in text.splitlines() if line.startswith("Certificate")]
    assert titles == [f"Certificate {query}: query proved", f"Certificate {rule}: rules admitted"]
    assert "size(X, S)" in text and "\x1b" not in text
    assert headers["Content-Type"].startswith("text/plain")
    assert server.call("ctc.get", id=query, format="text")["text"] == text


def test_a_certificate_begins_to_expire_once_its_rule_or_skill_is_gone(server):
    def lasting(*names):
        held = {name for (name,) in server.stored("SELECT id FROM certificates WHERE expires IS NULL")}
        return [name in held for name in names]

    def added(prolog, **args):
        return server.call("logic.constrain", namespace="gone", prolog=prolog, **args)["_dg"]["ctc"]["id"]

    long = added([f"a({n}) :- b('{'x' * 20_000}')." for n in range(4)])  # It has several chunks.
    first, second = added("c :- d.", tag="c"), added("c :- e.", tag="c", replace=True)
    server.call("logic.forget", namespace="gone", handles=["cl_1-3"])
    assert lasting(long, first, second) == [True, False, True]
    server.call("logic.forget", namespace="gone", all=True)
    assert lasting(long, second) == [False, False]
    assert server.call("ctc.get", id=long)["certificate"]["expires_at"] is None

    def saved():
        plan = [{"id": "a", "tool": "data.count", "args": {"payload": [1]}}]
        server.call("flow.into", plan=plan, save_as_skill=True, name="counting")
        return server.call("skills.list")["skills"][0]["ctc_id"]

    first, second = saved(), saved()
    assert lasting(first, second) == [False, True]
    server.call("skills.delete", skill_id="counting")
    assert lasting(second) == [False]


def test_any_changed_byte_fails(server, tmp_path):
    _, query = prove(server, "bytes")
    key, file = server.call("ctc.public_key")["public_key"], tmp_path / "exported.json"
    exported = server.request("GET", f"/api/ctcs/{query}")[2]

    def failure(data):
        file.write_bytes(data)
        try:
            return verify(str(file), key)
        except HorncellError as error:
            return error

    assert failure(exported) is None
    assert failure(json.dumps(json.loads(exported), indent=2).encode()) is None
    assert isinstance(failure(b'{"account":"forged",' + exported[1:]), HorncellError)
    for place, byte in enumerate(exported):
        changed = bytes([byte ^ (0x20 if place % 2 else 0x01)])
        assert isinstance(failure(exported[:place] + changed + exported[place + 1 :]), HorncellError), place


def test_the_key_that_a_file_names_is_not_trusted(server, tmp_path):
    _, query = prove(server.account("exporter"))
    file, elsewhere = tmp_path / "exported.json", tmp_path / "elsewhere"
    server.command("verify", query, "--save", file)
    assert "Not checked" in server.command("verify", file).stdout
    refused = horncell("verify", file, "--home", elsewhere, check=False)
    assert refused.returncode and "has no signing key" in refused.stderr
    assert not (elsewhere / "keys").exists()
    assert "names the key" in horncell("verify", file, "--key", "ab" * 32, check=False).stderr


def test_an_id_is_checked_with_its_parents(tmp_path):
    with Server(tmp_path) as server:
        rule, query = prove(server)
    assert f"Valid: {rule}" in server.command("verify", query).stdout
    [(document,)] = server.stored("SELECT document FROM certificates WHERE id = ?", rule)
    server.stored("UPDATE certificates SET document = ? WHERE id = ?", document.replace(b"big", b"bug"), rule)
    refused = server.command("verify", query, check=False)
    assert refused.returncode and f"{rule} is not verified" in refused.stderr
