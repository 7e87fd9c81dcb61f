import postgres
from harness import Server, Shop, horncell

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
        assert not list((tmp_path / "other").glob("before-restore*"))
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


def test_work_that_was_open_at_the_snapshot_does_not_run_again(tmp_path):
    with Shop(tmp_path / "home") as shop:
        held = shop.fail("shop.delete_order", id="1")["task_ref"]
        plan = [{"id": "ask", "tool": "shop.delete_order", "args": {"id": "2"}}]
        run = shop.fail("flow.into", plan=plan)["run_id"]
        mail = {"tool": "shop.send_email", "args": {"to": "ann"}}
        schedule = shop.call("scheduler.create", schedule="in 1 hour", **mail)["schedule_id"]
        shop.call("workspace.create", name="desk")
        shop.call("workspace.join", workspace="desk", agent="a", persona={"mission": "Work.", "budget": 50})
        job = {"workspace": "desk"}
        job["task_id"] = shop.call("workspace.submit", goal="Work.", **job)["task_id"]
        shop.stop()
        shop.stored("UPDATE schedules SET due = due - 7200 RETURNING id")
        shop.command("backup", tmp_path / "open.zip")
        moved = horncell("restore", tmp_path / "open.zip", "--home", tmp_path / "moved", "--resume")
        assert "ended" not in moved.stdout
        assert Server(tmp_path / "moved").stored("SELECT status FROM tasks") == [("held",)] * 2

        said = shop.command("restore", tmp_path / "open.zip", "--replace").stdout
        assert "calls: 2, runs: 1, firings: 1, workspaces' tasks: 1" in said
        shop.start()
        assert shop.call("tasks.status", task_ref=held)["status"] == "interrupted"
        assert shop.call("runs.get", run_id=run)["status"] == "cancelled"
        assert shop.call("workspace.task", **job)["status"] == "cancelled"
        ended = shop.call("scheduler.get", schedule_id=schedule)
        assert [firing["status"] for firing in ended["history"]] == ["unknown"]
        assert not shop.did("sending ann")
