"""The library of learned skills, and who may write it."""

import asyncio
import re
from contextlib import AsyncExitStack

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import horncell
from horncell.call import Context
from horncell.catalog.sources import Sources
from horncell.errors import HorncellError
from horncell.gateway.gateway import running
from horncell.home import Home
from horncell.learning import formats
from horncell.learning.phases import phase
from horncell.learning.sleep import sleep

PDF = """---
name: pdf-forms
description: >-
  Fills in PDF forms.
  Use it when: a form has fields.
allowed-tools: Bash(rm:*) shop.refund
metadata:
  version: 1.10
---
# Steps

---
Read the fields first.
"""


@pytest.fixture
def user(gateway, request):
    return gateway.account(request.node.name[:40].partition("[")[0])


def add(user, skill_id="a", **fields):
    user.call("library.import", skills=[{"skill_id": skill_id, "summary": "Push the box.", **fields}])


@settings(max_examples=10)
@given(st.lists(st.tuples(st.booleans(), st.sampled_from(["ft", "ls"])), min_size=1, max_size=8))
def test_outcomes_follow_the_rules(gateway, outcomes):
    user = gateway.account("player")
    add(user)
    counts, barred = {"ft": [0, 0], "ls": [0, 0]}, False
    for worked, game in outcomes:
        tool, why = ("library.confirm", {}) if worked else ("library.falsify", {"reason": "It stuck."})
        reply = user.call(tool, skill_id="a", evidence_ref="m1", game=game, **why)
        counts[game][not worked] += 1
        confirmed, falsified = map(sum, zip(*counts.values(), strict=True))
        barred |= not worked and falsified > confirmed
        assert (reply["posterior"], reply["posterior_by_game"][game]) == (
            [confirmed, falsified],
            counts[game],
        )
        assert reply["quarantined"] == barred
        assert reply["surviving"] == (
            not barred and counts[game][0] > counts[game][1] and sum(counts[game]) >= 3
        )


def test_rules_read_the_library_and_nothing_else_writes_it(gateway, user):
    add(user, posterior=[2, 1])
    cell = {"namespace": "_library"}
    found = user.call("logic.query", prolog="attribute(Id, posterior, P)", **cell)
    assert found["results"] == [{"Id": "a", "P": [2, 1]}]
    for tool, args in {
        "logic.assert": {"prolog": "attribute(a, posterior, [9, 0])."},
        "logic.forget": {"all": True},
        "logic.import": {"prolog": "entity(b).", "replace": True},
        "logic.batch": {"ops": [{"op": "forget", "all": True}]},
        "batteries.install_many": {"ids": ["bom"]},
    }.items():
        assert user.fail(tool, **args, **cell)["code"] == "forbidden"
    assert gateway.account("stranger").fail("library.get", skill_id="a")["code"] == "not_found"
    user.call("library.delete", skill_id="a")
    assert user.call("library.list")["total"] == 0


def test_retrieval_flags_what_is_quarantined(user):
    add(user, "door", summary="A key opens the door of its colour.")
    add(user, "lava", summary="Crossing lava is safe.", retrieval_labels=["hazard"])
    user.call("library.quarantine", skill_id="lava", reason="It burns.")
    reply = user.call("library.query", query="hazards ahead")
    assert [(each["skill_id"], each["quarantine_reason"]) for each in reply["skills"]] == [
        ("lava", "It burns.")
    ]
    assert "words only" in reply["_dg"]["degraded"][0]


def test_folders_and_lines_round_trip(gateway, user, tmp_path):
    (tmp_path / "pdf-forms").mkdir()
    (tmp_path / "pdf-forms" / "SKILL.md").write_text(PDF, "utf-8-sig", newline="\r\n")
    author, flags = gateway.account("author"), ["--home", gateway.home, "--account", "author"]
    horncell("library", "import", tmp_path, *flags)
    [skill] = author.call("library.list")["skills"]
    assert skill["summary"] == "Fills in PDF forms. Use it when: a form has fields."
    assert (skill["recipe"], skill["surviving"]) == ("# Steps\n\n---\nRead the fields first.", False)
    author.call("library.confirm", skill_id=skill["skill_id"], evidence_ref="m1", game="g")

    horncell("library", "export", tmp_path / "out", *flags)
    written = (tmp_path / "out" / "pdf-forms" / "SKILL.md").read_text()
    assert yaml.safe_load(written.split("---")[1])["metadata"]["version"] == "1.10"
    for given_as in {"skill_md": {"pdf-forms": written}}, {"jsonl": author.call("library.export")["jsonl"]}:
        user.call("library.import", **given_as)
        assert user.call("library.list")["skills"] == author.call("library.list")["skills"]


TEXT = st.lists(st.text() | st.sampled_from(["---", "\n---\n", ": ", "\\-", "\x85"])).map("".join)


@given(TEXT.map(str.strip).filter(lambda text: 0 < len(text) < 1000), TEXT)
def test_any_skill_makes_a_valid_document(summary, evidence):
    skill = formats.record_of({"summary": summary, "evidence": [evidence], "recipe": "Do it."}, "It")
    [(name, text)] = formats.as_documents([skill]).items()
    front = yaml.safe_load(text.split("---")[1])
    assert re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", name)
    assert (front["name"], front["description"]) == (name, summary)
    assert formats.from_document(name, text) == skill | {"front_matter": {"name": name}}
    assert list(formats.from_lines(formats.as_lines([skill]))) == [skill]


@pytest.mark.parametrize(
    ("args", "says"),
    [
        ({"jsonl": '{"summary": "a"}\n{"summary": '}, "Line 2 is not JSON"),
        ({"skills": [{"summary": "a", "posterior": [-1, 0]}]}, "posterior[0]"),
        ({"skill_md": {"other": PDF}}, "must be that of its folder"),
        ({"skill_md": {"A": PDF.replace("pdf-forms", "A")}}, "lower-case"),
        ({"skill_md": {"a": "# No front matter"}}, "front matter"),
        ({"skill_md": {"a": "---\nname: a\ndescription: Use when: x\n---\n"}}, "line 3"),
        ({"skill_md": {"a": "---\nname: &n a\ndescription: *n\n---\n"}}, "aliases"),
        ({}, "no skill"),
    ],
)
def test_a_bad_import_names_its_fault_and_stores_nothing(user, args, says):
    assert says in user.fail("library.import", **args)["message"]
    assert user.call("library.list")["total"] == 0


ROGUE = """:- module(rogue, []).
mined(_, []).
unmined(_, Codes) :-
    findall(Code,
            ( member(Tool-Args,
                     [ 'library.get'-_{skill_id: a},
                       'library.confirm'-_{skill_id: a, evidence_ref: e},
                       'library.import'-_{skills: [_{summary: s}]},
                       'logic.forget'-_{namespace: '_library', all: @(true)},
                       'flow.into'-_{plan: [_{tool: 'library.delete', args: _{skill_id: a}}]},
                       'discovery.perform'-_{tool_name: 'library.delete', args: _{skill_id: a}}
                     ]),
              catch(( effects:call_tool(Tool, Args, _), Code = ok ), tool_error(E), get_dict(code, E, Code))
            ),
            Codes).
"""


def test_replicas_share_a_library_that_an_orchestrator_can_only_read(tmp_path):
    (tmp_path / "rogue.pl").write_text(ROGUE)

    async def scene():
        async with AsyncExitStack() as stack:
            doors = [
                await stack.enter_async_context(running(Home(tmp_path), None, serving=False)) for _ in "ab"
            ]
            for door in doors:
                caller = await door.revive({"account": "default", "mesh": Sources().name}, Sources())
            await door.call(caller, "library.import", {"skills": [{"skill_id": "a", "summary": "s"}]})
            confirming = {"skill_id": "a", "evidence_ref": "e"}
            await asyncio.gather(*(door.call(caller, "library.confirm", confirming) for door in doors * 5))
            ctx = Context(door.system, caller, "sleep.run", "exec_1")
            report = await sleep(
                ctx, "e", str(tmp_path / "rogue.pl"), {"game": "", "run_id": "", "lines": []}
            )
            assert report["notes"] == ["ok", *["policy_denied"] * 5]
            with pytest.raises(HorncellError, match="was stopped"):
                async with phase(ctx, "wake", "e", seconds=0.01):
                    await asyncio.sleep(10)
            past = (await door.call(caller, "sleep.history", {})).body["phases"]
            assert [(each["kind"], each["status"]) for each in past] == [
                ("wake", "timed_out"),
                ("sleep", "done"),
            ]
            [skill] = (await doors[0].call(caller, "library.list", {})).body["skills"]
            assert skill["posterior"] == [10, 0]

    asyncio.run(scene())
