"""The console under a terminal, and the client library from plain swipl."""

import os
import pty
import re
import select
import subprocess

import pytest

from harness import HORNCELL, Shop, eventually, horncell
from horncell.bridge.install import swipl


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Shop(tmp_path_factory.mktemp("home")) as server:
        yield server


@pytest.fixture(scope="module")
def run(shop):
    library = horncell("console", "--library").stdout.strip()

    def run(goal, token=shop.token):
        connect = f"horncell_connect('{shop.url}/', '{token}')"
        command = [swipl(), "-q", "-f", "none", "-g", connect, "-g", goal, "-t", "halt", library]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C.UTF-8"})
        return done.stdout + done.stderr

    return run


def test_terms_cross_unchanged(run):
    term = """t('A é', "s", -1.5, - 1, [a|b], _{k: 1}, (a :- b, c), '$VAR'(1), [], '[]', true, X, X, _)"""
    goal = f"T = {term}, in_cell(terms, (assertz(kept(T)), kept(Back))), Back =@= T, print(same)"
    assert run(goal) == "same"


def test_backtracking_runs_nothing_ahead(run, shop):
    goal = "once(in_cell(c, (member(To, [ann, bob]), call_tool('shop.send_email', _{to: To}, _)))), print(To)"
    assert run(goal) == "ann"
    assert (shop.did("sent ann"), shop.did("sent bob")) == (1, 0)
    assert run("aggregate_all(count, in_cell(c, between(1, 250, _), [page(100)]), N), print(N)") == "250"


def test_changes_go_into_the_cell(run, shop, tmp_path):
    (tmp_path / "rules.pl").write_text("double(X, Y) :- n(X), Y is 2 * X.")
    goal = f"""in_cell(w, (
        forall(between(1, 3, N), assertz(n(N))), ['{tmp_path}/rules'], ['{tmp_path}/rules'],
        assertz(n(1)), once(retract(n(1))),
        ( n(1) -> retract(n(1)) ; assertz(n(0)) ), n(M), !, retractall(n(M)), listing(n) ))"""
    assert run(goal) == "n(3).\n"
    assert shop.call("logic.query", namespace="w", prolog="double(X, Y)")["results"] == [{"X": 3, "Y": 6}]


def test_the_door_is_governed(run):
    assert "rule_refused" in run("in_cell(c, shell(true))")
    assert "approval_required" in run("call_tool('shop.delete_order', _{id: a}, _)")
    assert "forbidden" in run("in_cell('policy/limits', assertz(a))")
    assert "unauthorized" in run("in_cell(c, true)", token="wrong")


def test_the_console_under_a_terminal(shop, tmp_path):
    ours, theirs = pty.openpty()
    environ = os.environ | {"TERM": "xterm", "XDG_CONFIG_HOME": str(tmp_path)}
    command = [*HORNCELL, "console", "family", "--home", shop.home]
    console = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environ, cwd=tmp_path)

    def press(keys, expected):
        seen = bytearray()

        def shown():
            if select.select([ours], [], [], 0)[0]:
                seen.extend(os.read(ours, 65536))
            return re.search(expected, re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", seen.decode()), re.S)

        os.write(ours, keys.encode())
        eventually(shown)

    try:
        press("", r"family \?- ")
        press("assertz(kid(ann)), assertz(kid(bob)).\n", r"true.*\?- ")
        press("kid(X).\n", "X = ann")
        press(";", r"X = bob.*\?- ")
        press("\x1b[A\n", "X = ann")
        press("\n", r"\?- ")
        press("call_tool('shop.get_order', _{id: a}, _R), T = _R.total.\n", r"T = 12.*\?- ")
        press("nope(X).\n", r"not defined: nope/1[^\n]*\s+family \?- ")
        os.write(ours, b"halt.\n")
        assert console.wait(10) == 0
    finally:
        console.kill()
        os.close(ours)
        os.close(theirs)
    assert shop.call("logic.query", namespace="family", prolog="kid(X)")["total"] == 2


def test_the_console_needs_no_server(tmp_path):
    horncell("console", "--home", tmp_path, input="assertz((two(X) :- X is 1 + 1)).\n")
    assert "Y = 2" in horncell("console", "--home", tmp_path, input="two(Y).\n").stdout
