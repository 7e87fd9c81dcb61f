import postgres
from harness import Server, horncell

TEXT = "nul \0, ünï ? % '"


def test_a_live_home_moves_to_postgresql_and_back(tmp_path):
    packs = {"mine": "deny(C, mine, \"No.\") :- tool(C, 'data.keys')."}
    with Server(tmp_path / "first", packs=packs) as first:
        token = first.account("ann", credits=50).token
        first.headers = {"Authorization": f"Bearer {token}"}
        first.call("logic.assert", facts=[{"predicate": "said", "args": [TEXT]}])
        certificate = first.call("logic.query", prolog="said(_)")["_dg"]["ctc"]["id"]
        kept = first.call("deliverables.register", title=TEXT, payload=[{"n": 2**53 + 1}])["ref"]
        first.command("backup", tmp_path / "one.zip")
    assert (tmp_path / "one.zip").stat().st_mode & 0o077 == 0

    def opened(name, backup, *flags):
        horncell("restore", tmp_path / backup, "--home", tmp_path / name, *flags)
        server = Server(tmp_path / name)
        server.token = token
        return server

    def check(server, spent):
        reply = server.call("logic.query", prolog="said(Text)")
        assert (reply["results"], reply["_dg"]["credits"]["remaining"]) == ([{"Text": TEXT}], 50 - spent)
        assert server.call("data.aggregate", cache_ref=kept, field="n", op="max")["value"] == 2**53 + 1
        assert server.fail("data.keys", payload={})["rule"] == "mine"
        server.command("verify", certificate)

    url = postgres.common().database()
    with opened("second", "one.zip", "--store", url) as second:
        check(second, 4)
        second.command("backup", tmp_path / "two.zip")
        other = ("restore", tmp_path / "one.zip", "--home", tmp_path / "other", "--store", url, "--replace")
        assert "Stop them first" in horncell(*other, check=False).stderr
    assert not (tmp_path / "second" / "horncell.db").exists()

    with opened("third", "two.zip") as third:
        check(third, 6)
        assert "--replace" in third.command("restore", tmp_path / "one.zip", check=False).stderr
        (tmp_path / "cut.zip").write_bytes((tmp_path / "one.zip").read_bytes()[:-100])
        assert (
            "not a whole backup"
            in third.command("restore", tmp_path / "cut.zip", "--replace", check=False).stderr
        )
        assert "before-restore" in third.command("restore", tmp_path / "one.zip", "--replace").stdout
        check(third.restart(), 4)
