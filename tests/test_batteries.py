import psutil
import pytest

from harness import Server, eventually

WEATHER = """%% Battery: wet-weather v1.2.0
%% Requires: sky-core AND almanac in the same namespace (for cloudy/1,
%% and more).
%% Exports: umbrella/1
:- module(wet_weather, [umbrella/1]).
:- dynamic(attribute/3).
battery_module('wet-weather', '1.2.0', auto).
battery_export('wet-weather', 'umbrella/1', 'umbrella(Town) — rain is likely').
battery_input('wet-weather', town, attribute(sky), enum([grey, blue]), required, 'How it looks.').
0.7::rain(Town) :- cloudy(Town).
umbrella(Town) :- chance(rain(Town), P), P > 0.5.
deadline(picnic, noon).
"""
LAYOUT = {
    "modules/sky/wet-weather/wet_weather.pl": WEATHER,
    "modules/sky/wet-weather/wet_weather_test.pl": ":- begin_tests(w).\ntest(a) :- nl.\n:- end_tests(w).",
    "modules/sky/sky-core/sky_core.pl": "%% Battery: sky-core v1.0.0\ncloudy(T) :- attribute(T, sky, grey).",
    "modules/sky/almanac/almanac.pl": "%% Battery: almanac v1\n%% Requires: (nothing)\nseason(wet).",
    "modules/odds/prob-core-iso/prob_core_iso.pl": "% Battery: prob-core-iso\nchance(G,P):-prob_rule(G,P).",
    "modules/odds/prob-core-iso/tooling.pl": ":- initialization(halt).",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("home")) as server:
        yield server


def save(server, name, text):
    path = server.home / "rules" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".draft").write_text(text)
    return path.with_suffix(".draft").replace(path)


def values(client, namespace, goal):
    return [row["X"] for row in client.call("logic.query", namespace=namespace, prolog=goal)["results"]]


def problem(server, name):
    return server.call("discovery.summary").get("problems", {}).get(f"rules/{name}", "")


def states(client, namespace):
    return {
        each["id"]: each["status"]
        for each in client.call("batteries.installed", namespace=namespace)["batteries"]
    }


def test_shipped_packs_are_found_without_the_cell_host(server):
    for query, wanted in [
        ("who has access", "roles"),
        ("critical path", "dependencies"),
        ("parts cost", "bom"),
    ]:
        assert server.call("batteries.search", query=query)["results"][0]["id"] == wanted
    assert server.call("batteries.search", query="xylophone")["results"] == []
    assert psutil.Process(server.process.pid).children() == []


@pytest.mark.parametrize(
    ("pack", "facts", "goal", "answers"),
    [
        (
            "roles",
            "relation(ann, has_role, a). relation(a, inherits, b). relation(b, inherits, a)."
            " relation(f, inside, d). role_grants(b, read, d).",
            "can(ann, read, X)",
            ["d", "f"],
        ),
        (
            "dependencies",
            "metric(a, duration, 1). metric(b, duration, 2). relation(a, depends_on, b).",
            "critical_path(X) ; task_schedule(a, X, _, 0) ; task_needs(a, X)",
            [["b", "a"], 2, "b"],
        ),
        (
            "bom",
            "component(a, b, 2). component(a, b, 2). metric(b, cost, 3).",
            "bom_cost(a, X) ; bom_shortage(a, 2, b, X) ; bom_used_in(b, X)",
            [12, 8, "a"],
        ),
        (
            "states",
            "transition(m, a, go, b). transition(m, b, back, a). attribute(m, initial, a).",
            "state_route(m, b, a, X) ; state_after(m, [go], X) ; machine_fault(m, X)",
            [["back"], "b"],
        ),
    ],
)
def test_shipped_packs_run_in_a_cell(server, pack, facts, goal, answers):
    server.call("batteries.install_many", namespace=pack, ids=[pack])
    server.call("logic.assert", namespace=pack, prolog=facts)
    assert values(server, pack, goal) == answers


def test_the_battery_layout_loads_unchanged(server):
    for name, text in LAYOUT.items():
        save(server, name, text)
    reply = server.call("batteries.install_many", namespace="w", ids=["wet_weather"])
    assert [each["id"] for each in reply["installed"]] == [
        "sky-core",
        "almanac",
        "prob-core-iso",
        "wet-weather",
    ]
    server.call("logic.assert", namespace="w", prolog="attribute(bergen, sky, grey).")
    assert values(server, "w", "umbrella(X)") == ["bergen"]
    assert (
        server.fail("logic.query", namespace="w", prolog="battery_module(_, _, _)")["code"]
        == "unknown_predicate"
    )
    described = server.call("batteries.describe", id="wet-weather")
    assert (described["version"], described["predicates"]) == ("1.2.0", ["umbrella/1"])
    assert described["fact_schema"][0]["type"] == "enum([grey,blue])"
    assert server.call("batteries.search", category="sky")["total"] == 3
    assert "problems" not in server.call("discovery.summary")
    assert (
        "required by wet-weather" in server.fail("batteries.remove", namespace="w", id="almanac")["message"]
    )


def test_installing_is_all_or_nothing_and_removing_goes_by_clause(server):
    save(server, "fruit.pl", "sweet(fig). sweet(X) :- tag(X, sweet).")
    save(server, "needy.pl", "% Requires: absent\nneedy.")
    assert (
        "requires absent"
        in server.fail("batteries.install_many", namespace="f", ids=["fruit", "needy"])["message"]
    )
    assert "'fruit'" in server.fail("batteries.install_many", namespace="f", ids=["friut"])["message"]
    assert states(server, "f") == {}
    server.call("logic.assert", namespace="f", prolog="sweet(fig). tag(plum, sweet).")
    for _ in range(2):
        server.call("batteries.install_many", namespace="f", ids=["fruit", "fruit"])
    assert values(server, "f", "sweet(X)") == ["fig", "fig", "plum"]
    assert states(server.account("other"), "f") == {}
    assert server.call("batteries.remove", namespace="f", id="fruit")["retracted"] == 2
    assert values(server, "f", "sweet(X)") == ["fig"]
    assert server.fail("batteries.remove", namespace="f", id="fruit")["code"] == "not_found"


def test_an_edit_reaches_every_cell_that_installed_the_pack(server):
    other = server.account("editor")
    save(server, "rate.pl", "rate(X) :- X = 1.")
    for client, namespace in (server, "r"), (other, "r"), (server, "strict"), (server, "gone"):
        client.call("batteries.install_many", namespace=namespace, ids=["rate"])
    server.call("logic.constrain", namespace="strict", prolog="flux(too_high) :- rate(R), R > 1.")
    server.call("logic.forget", namespace="gone", all=True)
    save(server, "rate.pl", "rate(X) :- X = 2.")
    eventually(lambda: values(server, "r", "rate(X)") == values(other, "r", "rate(X)") == [2])
    proved = other.call("logic.query", namespace="r", prolog="rate(X)")["_dg"]["ctc"]["id"]
    assert other.call("ctc.get", id=proved)["certificate"]["claims"]["validated"]
    eventually(lambda: "too_high" in str(server.call("batteries.installed", namespace="strict")))
    assert (states(server, "strict"), values(server, "strict", "rate(X)")) == ({"rate": "outdated"}, [1])
    assert states(server, "gone") == {}
    (server.home / "rules" / "rate.pl").unlink()
    assert (states(server, "r"), values(server, "r", "rate(X)")) == ({"rate": "missing"}, [2])


def test_a_cell_pack_never_runs_in_the_gateway(server, tmp_path):
    mark = tmp_path / "ran"
    save(server, "busy.pl", f":- open('{mark}', write, S), close(S).\nbusy.")
    server.call("batteries.install_many", namespace="b", ids=["busy"])
    save(server, "shell.pl", "fine.\nbad :-\n    shell(true).")
    assert "shell.pl:3: Refused `shell(true)`" in server.fail("batteries.describe", id="shell")["message"]
    assert "not in force" in problem(server, "shell.pl")
    assert not mark.exists()


def test_a_file_that_cannot_be_read_is_reported(server):
    save(server, "nested.pl", "f(" * 200_000 + "x" + ")" * 200_000 + ".")
    save(server, "binary.pl", "").write_bytes(b"\xff\xfe")
    assert "nest at most" in server.fail("batteries.describe", id="nested")["message"]
    assert "UTF-8" in server.fail("batteries.describe", id="binary")["message"]


def test_a_policy_is_never_silently_out_of_force(server):
    rule = "{}(Call, shut, \"No.\") :- tool(Call, 'tasks.list').".format
    save(server, "shut.pl", rule("deny"))
    eventually(lambda: server.send("tasks.list")[0] == 403)
    assert "is a policy pack" in server.fail("batteries.install_many", ids=["shut"])["message"]
    save(server, "shut.pl", rule("denny"))
    eventually(
        lambda: "shut.pl:1: denny/3 would never be asked; the hook is deny/3" in problem(server, "shut.pl")
    )
    assert server.send("tasks.list")[0] == 403
    save(server, "shut.pl", f"% {rule('deny')}")
    eventually(lambda: server.send("tasks.list")[0] == 200)
    save(server, "old/deep.pl", rule("deny"))
    eventually(lambda: "belongs at the top" in problem(server, "deep.pl"))


def test_the_last_good_versions_outlast_a_restart(tmp_path):
    packs = {"kept": "n(1).", "edited": "m(1).", "shut": "deny(C, shut, no) :- tool(C, 'tasks.list')."}
    with Server(tmp_path, packs=packs) as server:
        server.call("batteries.install_many", namespace="before", ids=["kept", "edited"])
        server.stop()
        save(server, "kept.pl", "n(2).\nn(3")
        save(server, "edited.pl", "m(2).")
        save(server, "shut.pl", "shut :- halt.")
        server.start()
        assert "kept.pl:2: syntax error" in server.call("batteries.describe", id="kept")["problem"]
        assert "kept.pl:2" in server.command("doctor").stdout
        assert server.call("batteries.install_many", namespace="after", ids=["kept"])["_dg"]["degraded"]
        assert values(server, "after", "n(X)") == [1]
        assert server.fail("tasks.list")["rule"] == "shut"
        eventually(lambda: values(server, "before", "n(X) ; m(X)") == [1, 2])
