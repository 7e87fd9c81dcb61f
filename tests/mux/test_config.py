"""`mcpServers` files as people write them, changes to them, and the operator's commands."""

import json
import os
import subprocess
import sys
import urllib.request

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import HORNCELL, Server, eventually, horncell
from horncell.catalog.sources import Sources
from horncell.home import Home
from horncell.mux.files import Files
from horncell.protocol import decode_header, encode_header
from mux.test_faults import alive, problems
from upstreams.authority import ROBOT, Guarded
from upstreams.puppet import child

PLAIN = '{"a": {"command": "run", "args": ["x"]}}'


def read(folder, document, name="mcp.json", **environ):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(document if isinstance(document, bytes) else document.encode())
    sources = Sources(mcp=(str(path),), folder=str(folder))
    return Files(Home(folder / "home"), sources, environ).read({"frame"}, "http://127.0.0.1:7000")


def read_entries(folder, servers, **environ):
    reading = read(folder, json.dumps({"mcpServers": servers}), **environ)
    return {name: wanted.entry for name, wanted in reading.wanted.items()} | reading.bad_entries


@pytest.mark.parametrize(
    "document",
    [
        f'{{"mcpServers": {PLAIN}, "globalShortcut": ""}}'.encode("utf-8-sig"),
        f'{{"mcpServers": {PLAIN}}}'.encode("utf-16"),
        f'// mine\r\n{{"inputs": [], /* all */ "servers": {PLAIN},}}',
        f'{{"editor.tabSize": 2, "mcp": {{"servers": {PLAIN}}}}}',
        f'{{"projects": {{"FOLDER": {{"mcpServers": {PLAIN}}}, "/other": {{"mcpServers": {{"b": 1}}}}}}}}',
        PLAIN,
        '{"mcpServers": {"a": {"command": "run x", "type": "STDIO", "env": null, "autoApprove": []}}}',
        '{"mcpServers": {"a": {"command": ["run", "x"], "type": "local", "disabled": false}}}',
    ],
)
def test_each_programs_file_is_read(tmp_path, document):
    reading = read(
        tmp_path, document.replace("FOLDER", str(tmp_path)) if isinstance(document, str) else document
    )
    assert [(n, w.entry.command, w.entry.args) for n, w in reading.wanted.items()] == [("a", "run", ("x",))]


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ('{"mcpServers": {\n"a" 1}}', "line 2"),
        ("[]", "must hold an object"),
        ('{"mcpservers": {}}', "has no"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, document, cause):
    assert cause in read(tmp_path, document).bad_files[str(tmp_path / "mcp.json")]


def test_transports_are_spelled_in_many_ways(tmp_path):
    url = "https://example.com/mcp"
    spelled = [{"type": "streamable-http"}, {"transport": "streamable_http"}, {"type": "streamableHttp"}]
    servers = [{"url": url} | each for each in spelled] + [{"serverUrl": url}]
    servers += [{"transport": {"type": "sse", "url": url}}]
    entries = read_entries(tmp_path, dict(zip("abcde", servers, strict=True)))
    assert [entry.transport for entry in entries.values()] == [*["http"] * 4, "sse"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"comand": "run"}, 'neither a "command" nor a "url"'),
        ({"command": "run", "args": "x"}, "$.args"),
        ({"command": "run", "scope": "user"}, "$.scope"),
        ({"url": "localhost:3000"}, "http://HOST/PATH"),
        ({"url": "ws://h", "type": "websocket"}, "stdio, http and sse"),
        ({"url": "http://h", "headers": {"A": "b\r\nC: d"}}, "header 'A'"),
        ({"command": "run", "env": {"A": "${UNSET}"}}, "UNSET, which is not set"),
        ({"command": "run", "env": {"A": "${input:api-key}"}}, "Write ${env:API_KEY}"),
        ({"command": "run", "args": ["${HORNCELL_MODEL_KEY}"]}, "never reach an upstream"),
        ({"command": "run", "envFile": "absent.env"}, "absent.env"),
        ("run", "must be an object"),
    ],
)
def test_a_bad_entry_is_named_with_its_cause_and_spoils_no_other(tmp_path, entry, cause):
    entries = read_entries(tmp_path, {"bad": entry, "good": {"command": "run"}}, HORNCELL_MODEL_KEY="k")
    assert cause in entries["bad"] and entries["good"].command == "run"


def test_references_are_filled_in(tmp_path):
    (tmp_path / ".env").write_text('export FILED="from file"\r\n# no\r\nOWN=loses')
    args = ["${A}", "${env:A}", "${EMPTY:-x}", "${B:-}", "${workspaceFolder}/d", "~/d", "${OWN}", "${FILED}"]
    entry = {"command": "run", "cwd": "sub", "envFile": ".env", "env": {"OWN": "${A}!", "PORT": 80}}
    document = {
        "inputs": [{"id": "n", "default": "7"}],
        "servers": {"a": entry | {"args": [*args, "${input:n}", "$A", 1]}},
    }
    entry = (
        read(tmp_path, json.dumps(document), ".vscode/mcp.json", A="a", EMPTY="", HOME="/me")
        .wanted["a"]
        .entry
    )
    assert entry.args == ("a", "a", "x", "", f"{tmp_path}/d", "/me/d", "a!", "from file", "7", "$A", "1")
    assert (entry.cwd, entry.env["PORT"], entry.env["FILED"]) == (str(tmp_path / "sub"), "80", "from file")


def test_a_variables_value_stays_one_argument_and_text(tmp_path):
    @given(st.text(st.sampled_from("${}A:-~ '\"\\\né")))
    def check(value):
        entry = read_entries(tmp_path, {"a": {"command": "run ${A}", "args": ["${A}"]}}, A=value)["a"]
        assert entry.args == (value, value)

    check()


@given(st.text() | st.text().map(lambda inner: f"=?base64?{inner}?="))
def test_any_text_fits_in_a_header(value):
    header = encode_header(value)
    assert header.isascii() and header.isprintable() and decode_header(header.strip()) == value


def test_names_are_made_usable_and_horncell_itself_is_skipped(tmp_path):
    run = {"command": "run"}
    servers = {
        "my.db": {"command": "other"},
        "my_db": run,
        "Brave Search": run,
        "frame": run,
        "x": run | {"prefix": "y"},
    }
    servers |= {
        "off": run | {"disabled": True},
        "self": {"command": "/bin/horncell", "args": ["stdio", "--mcp", "mcp.json"]},
        "uvx": {"command": "uvx", "args": ["--from", "git+https://h/horncell", "horncell", "stdio"]},
        "url": {"url": "http://localhost:7000/mcp"},
        "kept": run | {"args": ["/src/horncell"]},
    }
    entries = read_entries(tmp_path, servers)
    assert entries.keys() == {"my_db", "my_db_2", "Brave_Search", "frame_mcp", "y", "kept"}
    assert entries["my_db"].command == "run"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("home"), upstreams={"listed": child()}) as it:
        yield it


KEY = "ghp_0123456789abcdefghij"


@pytest.mark.parametrize(
    ("entry", "is_key"),
    [
        ({"command": "run", "env": {"GITHUB_TOKEN": KEY}}, True),
        ({"command": "run", "args": ["--api-key", KEY]}, True),
        ({"command": "run", "args": ["--header", f"Authorization: Bearer {KEY}"]}, True),
        ({"command": "run", "args": [f"postgresql://ada:{KEY}@localhost/shop"]}, True),
        ({"url": f"https://example.com/mcp?team=sales&api_key={KEY}"}, True),
        ({"command": "run", "env": {"HEADERS": json.dumps({"Authorization": f"Bearer {KEY}"})}}, True),
        ({"command": "run", "env": {"CONNECTION": f"Server=db1;Password={KEY};Pooling=true"}}, True),
        ({"command": "run", "env": {"PRIVATE_KEY": f"-----BEGIN KEY-----\n{KEY}\n-----END KEY-----"}}, True),
        (
            {"command": "run", "env": dict.fromkeys(("KEYSPACE", "AUTH0_DOMAIN", "KEY_PREFIX", "PWD"), KEY)},
            False,
        ),
        ({"command": "run", "env": {"SSH_KEY": "~/keys/project-123456.pem"}}, False),
        ({"url": "https://example.com/mcp", "headers": {"X-Workspace": KEY}}, False),
        ({"command": "run", "env": {"AUTH_TENANT_ID": KEY, "SONAR_PROJECT_KEY": KEY}}, False),
        ({"command": "run", "env": {"PGPASSWORD": "postgres", "AUTH": "https://a1.example.com/"}}, False),
    ],
)
def test_keys_are_told_from_values_that_may_be_data(tmp_path, entry, is_key):
    assert read_entries(tmp_path, {"a": entry})["a"].credentials == ({KEY} if is_key else set())


def test_a_child_inherits_no_key_of_another_entry(tmp_path):
    servers = {
        "named": {"command": "run", "env": {"GH": "${GH_TOKEN}", "WHERE": "${REGION}"}},
        "same": {"command": "run", "env": {"GH_TOKEN": "${GH_TOKEN}"}},
        "off": {
            "command": "run",
            "args": ["${DB}", "db://ada:${PW}@h"],
            "env": {"API_KEY": "${SHORT}"},
            "disabled": True,
        },
        "other": {"command": "run"},
    }
    keys = {"GH_TOKEN": KEY, "DB": "postgresql://ada:pw@localhost/shop", "SHORT": "abc", "PW": "x"}
    entries = read_entries(tmp_path, servers, **keys, REGION="eu-west-1", OWN_TOKEN="unnamed")
    assert entries["other"].env == {"REGION": "eu-west-1", "OWN_TOKEN": "unnamed"}
    assert entries["named"].env["GH"] == entries["same"].env["GH_TOKEN"] == KEY


def upstream(server, *args, **options):
    return horncell("upstream", *args, env=os.environ | {"HORNCELL_HOME": str(server.home)}, **options)


def test_an_edit_restarts_only_what_it_changes_and_a_broken_one_nothing(server):
    def save(**servers):
        (server.home / "mcp.json").write_text(json.dumps({"mcpServers": {"listed": child()} | servers}))

    def who(name):
        return eventually(lambda: (sent := server.send(f"{name}.who"))[0] == 200 and sent[1])["pid"]

    steady = who("listed")
    save(second=child(delay=1))
    eventually(lambda: server.operator.call("upstream.list")["upstreams"][1:])
    first = server.call("second.who")["pid"]  # It waits for the start.
    save(second=child(name="changed"))
    changed = eventually(lambda: (pid := server.call("second.who")["pid"]) != first and pid)  # No call fails.
    assert not alive(first)
    save(second={"command": 7})
    eventually(lambda: "second (edited)" in problems(server))
    (server.home / "mcp.json").write_text('{"mcpServers": {')
    eventually(lambda: str(server.home / "mcp.json") in problems(server))
    save(second=child(name="changed") | {"disabledTools": ["echo"]})
    eventually(lambda: server.send("second.echo", text="a")[0] == 404)
    assert who("second") == changed
    save()
    eventually(lambda: not alive(changed))
    assert (who("listed"), problems(server), server.fail("second.who")["code"]) == (
        steady,
        {},
        "unknown_tool",
    )


def test_a_file_that_is_broken_from_the_start_stops_the_command(tmp_path):
    (tmp_path / "mcp.json").write_text("{")
    done = horncell("call", "a.b", "--home", tmp_path, "--mcp", tmp_path / "mcp.json", check=False)
    assert done.returncode and "mcp.json is not JSON" in done.stderr


def test_the_operator_adds_lists_and_removes(server):
    command = [child()["command"], *child()["args"]]
    assert "13 tools" in upstream(server, "add", "mine", "--env", "A=b", "--", *command).stdout
    assert server.call("mine.who", env=["A"])["env"] == {"A": "b"}
    assert "playwright" in upstream(server, "list").stdout
    assert (server.home / "upstreams.json").stat().st_mode & 0o077 == 0
    for name, cause in [("mine", "added already"), ("listed", "--mcp file"), ("frame", "own suites")]:
        assert cause in server.operator.fail("upstream.add", name=name, entry=child())["message"]
    assert "'filesystem'" in server.operator.fail("upstream.add", name="filesytem")["message"]
    assert server.send("upstream.add", name="theirs", entry=child())[0] in (403, 404)
    upstream(server, "remove", "mine")
    assert server.fail("mine.who")["code"] == "unknown_tool"


def test_a_curated_server_is_added_without_a_running_gateway(tmp_path):
    (tmp_path / "npx").write_text(f'#!/bin/sh\nexec {sys.executable} {child()["args"][1]} "{{}}" "$@"\n')
    (tmp_path / "npx").chmod(0o700)
    env = os.environ | {"PATH": str(tmp_path), "HORNCELL_HOME": str(tmp_path / "home")}
    horncell("upstream", "add", "filesystem", "notes", env=env, cwd=tmp_path)
    seen = json.loads(horncell("call", "filesystem.who", env=env).stdout)
    assert (seen["argv"][1:], seen["cwd"]) == (
        ["@modelcontextprotocol/server-filesystem", "notes"],
        str(tmp_path),
    )


def test_an_override_changes_search_and_policy_without_a_restart(server):
    pid = server.call("listed.who")["pid"]
    upstream(server, "override", "listed", "echo", "--description", "Yodel", "--hint", "destructiveHint=true")
    assert server.call("discovery.discover", goal="yodel")["results"][0]["tool_name"] == "listed.echo"
    assert server.fail("listed.echo", text="a")["code"] == "approval_required"
    server.operator.call("upstream.override", name="listed", tool="echo")
    assert server.call("listed.echo", text="b") and server.call("listed.who")["pid"] == pid


def person(user, name):
    return user.call(f"{name}.who")["headers"]["Person"]


def test_client_credentials_are_discovered_and_renewed(server):
    with Guarded() as site:
        entry = {"url": f"{site.url}/mcp", "oauth": {"clientId": ROBOT[0], "clientSecret": "wrong"}}
        assert "invalid_grant" in server.operator.call("upstream.add", name="robot", entry=entry)["problem"]
        entry["oauth"]["clientSecret"] = ROBOT[1]
        server.operator.call("upstream.add", name="robot", entry=entry, replace=True)
        assert person(server, "robot") == "robot"
        site.tokens.clear()
        assert person(server, "robot") == "robot"
        server.operator.call("upstream.remove", name="robot")


def test_a_login_lasts_through_refreshes_and_restarts_and_is_one_accounts(server):
    with Guarded() as site:
        assert "horncell upstream login docs" in upstream(server, "add", "docs", f"{site.url}/mcp").stdout
        command = [*HORNCELL, "upstream", "login", "docs", "--account", "ada", "--home", str(server.home)]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=os.environ | {"BROWSER": "true"}
        ) as cli:
            address = next(line for line in cli.stdout if line.startswith("http"))
            urllib.request.urlopen(address.strip()).close()
            assert "13 tools" in cli.stdout.read()
        ada = server.account("ada")
        assert person(ada, "docs") == "ada"
        assert "wants a login" in server.fail("docs.who")["message"]
        for restart in (False, True):
            site.tokens.clear()
            assert (not restart or server.restart()) and person(ada, "docs") == "ada"
        assert site.grants == ["authorization_code", "refresh_token", "refresh_token"]
        server.operator.call("upstream.logout", name="docs", account="ada")
        assert "login" in ada.fail("docs.who")["message"]
        server.operator.call("upstream.remove", name="docs")


def test_a_login_that_cannot_be_trusted_is_refused(server):
    operator, begin = server.operator, {"name": "odd", "port": 1}
    with Guarded() as site:
        operator.call("upstream.add", name="odd", entry={"url": f"{site.url}/mcp"})
        state = operator.call("upstream.login", **begin)["state"]
        for query, cause in [("state=x&code=c", "Log in again"), (f"state={state}&code=c&iss=x", "another")]:
            assert cause in operator.fail("upstream.finish_login", name="odd", url=f"/?{query}")["message"]
        for change, cause in [
            ({"authorization_endpoint": "file:///login"}, "https"),
            ({"registration_endpoint": None}, "clientId"),
            ({"code_challenge_methods_supported": ["plain"]}, "PKCE"),
            ({"issuer": f"{site.url}/other"}, "another issuer"),
        ]:
            site.metadata |= change
            assert cause in operator.fail("upstream.login", **begin)["message"]
        assert site.grants == []
        operator.call("upstream.remove", name="odd")
