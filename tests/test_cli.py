import json
import re
import shlex
import sqlite3
import subprocess
from contextlib import closing
from unittest.mock import AsyncMock

import pytest

from harness import HORNCELL, Server, horncell
from horncell.bridge import install


def test_the_example_prints_a_curl_line_that_works(tmp_path):
    command = [*HORNCELL, "serve", "--example", "--port", "0", "--home", tmp_path]
    (tmp_path / "horncell.toml").write_text("[search]\nembeddings = false")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            curl = next(line for line in server.stdout if line.startswith("  curl"))
            reply = subprocess.run(shlex.split(curl), capture_output=True, check=True).stdout
        finally:
            server.terminate()
    assert (json.loads(reply)["record_count"], server.returncode) == (4812, 0)


def test_without_a_server_one_call_can_use_the_ref_of_the_last(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\nx,1\nx,2\n")
    home = ("--home", tmp_path / "home")
    table = json.loads(horncell("call", "tables.t", "--data", tmp_path / "t.csv", *home).stdout)
    args = {"cache_ref": table["_dg"]["cache_ref"], "op": "sum", "field": "b"}
    assert json.loads(horncell("call", "data.aggregate", json.dumps(args), *home).stdout)["value"] == 3


def test_a_running_server_opens_other_sources_for_the_account_that_asked(gateway, tmp_path):
    (tmp_path / "own.csv").write_text("a\n1\n")
    reply = gateway.command("call", "tables.own", "--data", tmp_path, "--account", "owner").stdout
    assert json.loads(reply)["records"] == [{"a": 1}]
    assert gateway.fail("tables.own")["code"] == "unknown_tool"


def test_a_failed_call_prints_its_reply_and_exits_with_an_error(gateway):
    done = gateway.command("call", "tables.dealz", check=False)
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (1, "unknown_tool")
    assert "Did you mean 'tables.deals'" in done.stderr


def test_a_result_is_saved_as_the_file_that_it_is(gateway, tmp_path):
    for form, start in (("xlsx", b"PK"), ("csv", b"a\r\n1")):
        args = json.dumps({"payload": [{"a": 1}], "format": form})
        gateway.command("call", "prism.export", args, "--save", tmp_path / form)
        assert (tmp_path / form).read_bytes().startswith(start)


def test_data_cannot_steer_the_terminal_and_doctor_sees_a_clients_sources(gateway, tmp_path):
    (tmp_path / "pets.csv").write_text("kind,legs\n\x1b[2Jcat,4\nhen,2\n")
    (tmp_path / "lost.xls").write_text("x")
    said = gateway.command("ask", "total legs by kind", "--data", tmp_path).stdout
    assert "\\x1b[2Jcat" in said and "\x1b" not in said
    report = gateway.command("doctor").stdout
    assert "lost.xls: Save it" in report and "tables.deals" in report and "frame.group" not in report
    (tmp_path / "days.csv").write_text("day,n\n01/02/2026,1\n03/04/2026,2\n")
    assert "tables.days: " in gateway.command("doctor", "--data", tmp_path / "days.csv").stdout


def test_a_token_is_printed_alone_and_stored_only_as_a_hash(tmp_path):
    printed = horncell("token", "--home", tmp_path, "--account", "ann", "--credits", 5).stdout
    assert re.fullmatch(r"\w+\n", printed)
    assert not any(printed.strip().encode() in path.read_bytes() for path in tmp_path.glob("horncell.db*"))


def test_one_server_owns_a_home(gateway):
    done = gateway.command("serve", "--port", 0, check=False)
    assert done.returncode == 1 and gateway.url in done.stderr


@pytest.mark.parametrize(
    ("flags", "settings", "cause"),
    [
        (["--host", "0.0.0.0", "--no-auth"], "", "loopback only"),
        (["--data", "nowhere.csv"], "", "nowhere.csv does not exist"),
        ([], "[polcy]", "Did you mean 'policy'"),
        ([], "[policy]\nceiling = read", "line 2"),
        ([], '[policy]\nceiling = "READ"', "one of: delete, none, read, write"),
        ([], '[servers.a]\nceilng = "read"', "Did you mean 'ceiling'"),
    ],
)
def test_a_mistake_at_start_is_named(tmp_path, flags, settings, cause):
    (tmp_path / "horncell.toml").write_text(settings)
    done = horncell("serve", "--home", tmp_path, "--port", 0, *flags, check=False)
    assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr


def test_a_store_from_a_later_release_is_left_alone(tmp_path):
    horncell("token", "--home", tmp_path)
    with closing(sqlite3.connect(tmp_path / "horncell.db", isolation_level=None)) as db:
        db.execute("INSERT INTO formats VALUES (99)")
    assert "format 99" in horncell("token", "--home", tmp_path, check=False).stderr


def test_stop(tmp_path):
    with Server(tmp_path) as server:
        server.command("stop")
        assert server.process.wait(10) == 0


@pytest.mark.parametrize(("version", "used"), [("9.0.4", False), ("9.2.0", True), ("10.1.3", True)])
def test_an_installed_prolog_is_used_if_it_is_recent_enough(tmp_path, monkeypatch, version, used):
    installed = tmp_path / "swipl"
    installed.write_text(f"#!/bin/sh\necho SWI-Prolog version {version} for x86_64-linux\n")
    installed.chmod(0o755)
    monkeypatch.setenv("SWIPL", str(installed))
    own = tmp_path / install.CONDA_PROLOG.replace("=", "-")
    own.mkdir()
    (own / "ready").touch()
    monkeypatch.setattr(install, "cache_folder", lambda: tmp_path)
    assert install.swipl.__wrapped__() == (installed if used else own / "bin" / "swipl")


async def test_prolog_is_installed_from_within_a_running_event_loop(tmp_path, monkeypatch):
    monkeypatch.setattr("rattler.solve", AsyncMock(return_value=["a record"]))
    monkeypatch.setattr("rattler.install", unpack := AsyncMock())
    install.conda_install([install.CONDA_PROLOG], tmp_path, "install it yourself")
    assert unpack.await_args.args == (["a record"], tmp_path)


def test_a_failed_question_says_what_could_be_asked_and_what_is_broken(tmp_path):
    (tmp_path / "horncell.toml").write_text("[search]\nembeddings = false")
    (data := tmp_path / "data").mkdir()
    (data / "costs.csv").write_text("item,price\nink,5\n")
    (data / "old.xls").write_text("x")
    (data / "sales.csv").write_text("day,amount\n01/02/2024,5\n")
    said = horncell("ask", "total amount", "--data", data, "--home", tmp_path, check=False).stderr
    assert all(part in said for part in ("price (number)", "old.xls: Save it", "tables.sales cannot be read"))
    alone = horncell("ask", "total amount", "--data", data / "sales.csv", "--home", tmp_path, check=False)
    assert 'dates = "dmy"' in alone.stderr
