"""discovery.plan, discovery.guide and prism.focus, against real upstreams."""

import asyncio
import itertools
import json
import random
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assistant import Assistant
from harness import Client, Server, eventually
from planning_support import UPSTREAMS, listed, typed_tool

ADAPTERS = """
type_keys('billing.customer@1', [email]).
adapter('crm.lead@1', 'billing.customer@1', [name='company.name', active=value(true)]).
adapter('billing.customer@1', 'core.text@1', name).
deny(Call, no_premium_numbers, "Too dear.") :- argument(Call, phone, '900-555-0100').
"""
SETTINGS = '[servers.reading]\nceiling = "read"\n'
CUSTOMER = {"email": "a@example.com", "name": "Acme", "active": True}
TYPES = [f"t.n{n}@1" for n in range(7)]


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    upstream = {"office": {"command": sys.executable, "args": [str(UPSTREAMS / "office.py")]}}
    upstream["office"]["disabledTools"] = ["archive_project"]
    upstream["office"]["accounts"] = {"ada": {"env": {"KEY": "her own"}}}
    home = tmp_path_factory.mktemp("office")
    with Server(
        home, "--example", upstreams=upstream, packs={"types": ADAPTERS}, settings=SETTINGS
    ) as server:
        yield server


def tools_of(plan):
    return [step["tool"].partition(".")[2] for step in plan["steps"]]


def best(client, **args):
    return client.call("discovery.plan", **args)["plans"][0]


def result_of(client, **args):
    return [*client.call("flow.into", **args)["execution_result"]["results"].values()][-1]


def test_a_plan_by_type_goes_through_an_adapter_and_runs_as_it_is(office):
    reply = office.call("discovery.plan", have={"core.email@1": "a@example.com"}, want="billing.invoice@1")
    [plan] = [each for each in reply["plans"] if "get_lead" in tools_of(each)]
    assert tools_of(plan) == ["get_lead", "focus", "create_invoice"]
    assert plan["steps"][2]["args"] == {"customer": "$s2.result", "amount": "$input.amount"}
    assert [hole["name"] for hole in plan["needed"]] == ["amount"]
    assert plan["credits"] == 7
    assert "inferred" not in plan
    for how in ({"plan": plan["steps"]}, {"skill_handle": plan["skill_handle"]}):
        assert result_of(office, **how, input_data={"amount": 5}) == {"billed": CUSTOMER, "amount": 5}
    assert reply["virtual_skills"] == [each["skill_handle"] for each in reply["plans"]]
    status, _, certificate = office.request("GET", f"/api/ctcs/{reply['plan_ctc_id']}")
    assert (status, json.loads(certificate)["kind"]) == (200, "plan")


def test_taking_the_first_of_a_list_is_marked(office):
    plan = best(office, want="billing.customer@1")
    assert tools_of(plan) == ["list_leads", "focus"]
    assert (plan["steps"][1]["args"]["data"], plan["inferred"]) == ("$s1.result.0", ["s2.data"])
    assert result_of(office, plan=plan["steps"]) == CUSTOMER


def test_a_goal_gets_the_steps_that_make_a_declared_type(office):
    plan = best(office, goal="Get the lead a@example.com and create an invoice for $1,200.50")
    assert tools_of(plan) == ["get_lead", "focus", "create_invoice"]
    assert plan["guessed"] == ["s1.address", "s3.amount"]
    assert result_of(office, plan=plan["steps"]) == {"billed": CUSTOMER, "amount": 1200.5}


def test_a_lookup_is_added_for_an_identifier_that_the_goal_does_not_give(office):
    reply = office.call(
        "discovery.plan", goal="What is the next milestone of 'Apollo'?", execute=True, lean=True
    )
    [plan] = reply["plans"]
    assert [step["args"] for step in plan["steps"]] == [
        {"query": "Apollo"},
        {"project_id": "$s1.result.0.id"},
    ]
    assert (plan["inferred"], plan["guessed"]) == (["s2.project_id"], ["s1.query"])
    assert "Launch p7" in json.dumps(reply["result"])
    assert "words only" in reply["_dg"]["degraded"][0]
    given = best(office, goal="Get the milestone of project p12")
    assert [step["args"] for step in given["steps"]] == [{"project_id": "p12"}]


def test_a_write_on_guesses_waits_for_confirmation(office):
    goal = "Get the milestone of project p1, then send its summary by SMS to 202-555-0101"
    refused = office.call("discovery.plan", goal=goal, execute=True)
    assert refused["executed"] is False
    assert "confirm" in refused["execution_error"]["message"]
    assert "confirm" in office.fail("flow.into", skill_handle=refused["skill_handle"])["message"]
    assert "202-555-0101" not in str(office.call("office.get_outbox")["sent"])
    assert office.call("discovery.plan", goal=goal, execute=True, confirm=True)["executed"]
    assert office.call("office.get_outbox")["sent"].count(["202-555-0101", "Launch p1"]) == 1


def test_the_goals_text_is_never_a_binding(office):
    text = "$s1.result costs ${input.x}"
    office.call("discovery.plan", goal=f'Send the SMS "{text}" to 202-555-0102', execute=True, confirm=True)
    assert ["202-555-0102", text] in office.call("office.get_outbox")["sent"]


def test_holes_are_named_and_stop_execution(office):
    reply = office.call("discovery.plan", goal="Send an SMS", execute=True, confirm=True)
    assert (reply["needed"], reply["executed"]) == (["phone", "message"], False)


def test_a_part_of_the_goal_that_no_tool_serves_is_named(office):
    reply = office.call("discovery.plan", goal="List the leads, then play some jazz", execute=True)
    assert (tools_of(reply["plans"][0]), reply["executed"]) == (["list_leads"], False)
    assert reply["missing"][0]["request"] == "play some jazz"


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        ("Total Amount of the deals by StageName", ["Total", "StageName"]),
        ("How many won deals are there?", ["many", "won"]),
        ("List the 5 largest deals", ["5", "largest"]),
        ("List the deals in negotiation", ["negotiation"]),
        ("List the sales targets", ["targets"]),
        ("List the leads, but not the cold ones", ["not"]),
        ("Get the deals table, then sort the rows by Amount descending", ["descending"]),
    ],
)
def test_a_plan_that_answers_a_wider_question_says_so_and_does_not_run(office, goal, words):
    reply = office.call("discovery.plan", goal=goal, execute=True)
    assert (reply["missing"][0]["words"], reply["executed"]) == (words, False)
    assert office.fail("toolsmith.forge", goal=goal)["missing"] == reply["missing"]
    root = office.call("discovery.guide", goal=goal)
    leaf = office.call("discovery.guide", session_id=root["session_id"], choice="1")
    assert root["missing"] == leaf["plan"]["missing"] == reply["missing"]


@pytest.mark.parametrize("goal", ["Show me all the sales leads, please", "Get the Amount of the deals"])
def test_a_plan_that_serves_its_goal_runs(office, goal):
    assert office.call("discovery.plan", goal=goal, execute=True)["executed"]


def test_a_plan_sorts_by_the_column_that_the_goal_names(office):
    office.call("tables.deals")
    reply = office.call(
        "discovery.plan", goal="Get the deals table, then sort the rows by amount", execute=True
    )
    assert "execution_error" not in reply and reply["plans"][0]["steps"][-1]["args"]["by"] == "Amount"


def test_saved_skills_crowd_out_no_tool_and_move_no_score(office):
    def score():
        return office.call("discovery.discover", goal="List the deals", integrations=["tables"])["results"][
            0
        ]["score"]

    keen, before = office.account("keen"), score()
    plan = [{"id": "s1", "tool": "tables.deals", "args": {}}]
    for _ in range(21):
        keen.call(
            "flow.into", plan=plan, description="List the deals", validate_only=True, save_as_skill=True
        )
    assert keen.call("toolsmith.forge", goal="List the deals")["plan"] == plan
    assert best(keen, goal="List the deals")["steps"] == plan
    assert score() == before


def test_a_tool_that_is_switched_off_is_named(office):
    for asked in ({"goal": "Archive the project p1"}, {"want": "office.project@1"}):
        assert office.call("discovery.plan", **asked)["missing"][0]["tool"] == "office.archive_project"


def test_a_goal_is_not_turned_into_its_opposite_or_into_a_write(tmp_path):
    def tool(name, /, **properties):
        schema = {"type": "object", "properties": properties}
        return {"name": name, "description": name.replace("_", " "), "inputSchema": schema}

    text = {"type": "string"}
    catalog = [
        tool("list_invoices", status=text | {"enum": ["open", "paid"]}),
        tool("create_refund"),
        tool("list_customers", name=text),
    ]
    with Server(tmp_path, upstreams={"set": listed(tmp_path, catalog)}) as server:
        assert best(server, goal="List invoices that are not paid")["steps"][0]["args"] == {}
        assert best(server, goal="Find a customer by name")["steps"][0]["args"] == {"name": "$input.name"}
        assert best(server, goal="Find the customer Acme")["steps"][0]["args"] == {"name": "Acme"}
        for goal in ("Show the refund", "Is there a refund?"):
            assert "create_refund" not in str(server.call("discovery.plan", goal=goal)["plans"])


def test_a_write_never_follows_from_the_first_of_many(office):
    asked = {"want": "billing.invoice@1", "lean": True}
    plan = best(office, **asked)
    assert (tools_of(plan)[0], plan["steps"][1]["if_many"]) == ("list_leads", "fail")
    error = office.fail("flow.into", skill_handle=plan["skill_handle"], inputs={"amount": 5}, confirm=True)
    assert "takes one of 2 items" in error["message"]
    assert error["completed_steps"] == ["s1"]
    read = office.call("discovery.plan", want="billing.customer@1", execute=True)
    assert read["_dg"]["degraded"] == ["s2: $s1.result.0 takes one of 2 items."]
    assert office.call("discovery.plan", **asked, max_steps=2)["missing"][0]["reason"].endswith(
        "`max_steps`."
    )


@pytest.mark.parametrize("rest", [" but don't send an SMS", ". Never send an SMS.", ". An SMS came in."])
def test_a_write_that_was_not_asked_for_is_not_planned(office, rest):
    assert tools_of(best(office, goal=f"List the leads{rest}")) == ["list_leads"]


def test_no_arbitrary_row_fills_a_hole(office):
    plan = best(office, goal="Create an invoice for $5")
    assert tools_of(plan) == ["get_lead", "focus", "create_invoice"]
    assert [hole["name"] for hole in plan["needed"]] == ["address"]
    assert tools_of(best(office, goal="Get the milestone")) == ["get_milestone"]


def test_a_batch_answers_each_goal(office):
    results = office.call("discovery.plan", goals=["List the leads", "zzz qqq"], lean=True)["results"]
    assert tools_of(results[0]["plans"][0]) == ["list_leads"]
    assert results[1]["plans"] == []


def test_it_says_what_stands_in_the_way(office):
    reading, question = Client(office, office.token, "/servers/reading"), {"want": "billing.invoice@1"}

    def missing(client, **args):
        return client.call("discovery.plan", **args)["missing"][0]

    for asked in (question, {"goal": "Create an invoice for the lead a@example.com"}):
        gap = missing(reading, **asked)
        assert (gap["tool"], gap["rule"]) == ("office.create_invoice", "side_effect_ceiling")
    assert missing(office, **question, budget=6)["credits"] == 7
    assert missing(office.account("poor", credits=5), **question)["credits"] == 7
    assert missing(office, goal="List the leads", budget=2)["credits"] == 3
    assert "'billing.invoice@1'" in missing(office, want="biling.invoice@1")["reason"]
    assert missing(office, want="any.milestone@1", integrations=["tables"], have=["office.project_id@1"]) == {
        "tool": "office.get_milestone",
        "reason": "This tool is outside `integrations`.",
    }
    assert "office.send_sms" in missing(office, goal="Send the SMS 'hi' to 900-555-0100")["tools"]


def test_a_results_shape_is_learnt_and_kept_without_its_values(office):
    goal = "Get the contract with 'Acme'"
    office.account("ada").call("office.find_supplier", name="Acme")
    assert tools_of(best(office, goal=goal)) == ["get_contract"]
    office.call("office.find_supplier", name="Acme")
    [(shape,)] = eventually(lambda: office.stored("SELECT shape FROM shapes WHERE tool LIKE '%supplier'"))
    assert "secret" not in shape
    assert "Zelda" not in shape
    menu = office.call("discovery.guide")
    office.restart()
    assert choose(office, menu, "office")["path_taken"] == ["office"]  # A guide's session is kept too.
    plan = best(office, goal=goal)
    assert plan["steps"][1]["args"] == {"supplier_id": "$s1.result.hits.0.supplier_id"}
    assert result_of(office, plan=plan["steps"]) == {"contract_with": "s-secret"}


def test_a_pack_overrides_inference_while_the_server_runs(office):
    pack, goal = office.home / "rules" / "more.pl", "What is the next milestone of 'Apollo'?"
    pack.write_text(
        "output_type('office.search_projects', '0.title', 'work.key@1').\n"
        "input_type('office.get_milestone', project_id, 'work.key@1').\n"
    )
    plan = eventually(lambda: "inferred" not in (plan := best(office, goal=goal)) and plan)
    assert plan["steps"][1]["args"] == {"project_id": "$s1.result.0.title"}
    pack.write_text("adapter(a, b, 7).")
    eventually(
        lambda: office.send("discovery.plan", goal=goal)[1].get("error", {}).get("code") == "invalid_config"
    )
    pack.unlink()
    eventually(lambda: office.send("discovery.plan", goal=goal)[0] == 200)


def test_focus_chains_adapters_and_maps_lists(office):
    ref = office.call("office.list_leads")["_dg"]["cache_ref"]
    types = {"source_type": "crm.lead.list@1", "target_type": "billing.customer.list@1"}
    assert office.call("prism.focus", cache_ref=ref, **types)["records"][0] == CUSTOMER
    types = {"source_type": "crm.lead@1", "target_type": "core.text@1"}
    assert office.call("prism.focus", data={"company": {"name": "Acme"}}, **types)["value"] == "Acme"
    assert "company.name" in office.fail("prism.focus", data={"id": 1}, **types)["message"]
    error = office.fail("prism.focus", data={}, source_type="crm.lead@1", target_type="x@1")
    assert "billing.customer@1" in error["message"]


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ({}, "Give a `goal`"),
        ({"goal": "x" * 4001}, "at most 4,000"),
        ({"goal": "Get a lead. " * 61}, "at most 60"),
        ({"goal": "leads", "integrations": ["ofice"]}, "'office'"),
        ({"have": ["a@1"], "want": "a@1"}, "already have"),
    ],
)
def test_bad_questions_are_refused(office, args, said):
    assert said in office.fail("discovery.plan", **args)["message"]


WORDS = (
    "get send the its lead SMS invoice to and , . ' \" [ ] { 1 2.5 $ % a@b.co Ann May 5 \n é 語 project id"
)


@settings(max_examples=60)
@given(st.lists(st.sampled_from(WORDS.split(" ")), min_size=1, max_size=25).map(" ".join))
def test_any_goal_gets_an_answer_whose_plans_validate(office, goal):
    for plan in office.call("discovery.plan", goal=f"{goal} x")["plans"]:
        office.call("flow.into", plan=plan["steps"], validate_only=True)


def cheapest(tools, prices, have, want):
    for names in sorted(
        (names for size in range(len(tools) + 1) for names in itertools.combinations(tools, size)),
        key=lambda names: sum(map(prices.get, names)),
    ):
        got = set(have)
        for name in names * len(names):
            got |= {*tools[name][1]} if got >= {*tools[name][0]} else set()
        if got >= want:
            return sum(map(prices.get, names))
    return None


def test_plans_are_sound_and_cheapest(tmp_path):
    chance, worlds, catalog, prices, denied = random.Random(5), [], [], {}, set()
    for world in range(40):
        types, tools = [f"w{world}{name}" for name in TYPES], {}
        for number in range(9):
            inputs = chance.sample(types, chance.choice([1, 1, 2, 3]))
            outputs = chance.sample([each for each in types if each not in inputs], chance.choice([1, 2]))
            catalog.append(typed_tool(f"get_{world}_{number}", inputs, outputs))
            prices[name := f"set.get_{world}_{number}"] = chance.randrange(1, 9)
            denied.add(name) if chance.random() < 0.1 else tools.update({name: (inputs, outputs)})
        worlds.append((tools, types[:2], set(chance.sample(types[2:], 2))))
    pack = [f"premium(Call, {price - 1}) :- tool(Call, '{name}')." for name, price in prices.items()]
    pack += [f"deny(Call, off, off) :- tool(Call, '{name}')." for name in denied]
    solved = 0
    with Server(
        tmp_path, upstreams={"set": listed(tmp_path, catalog)}, packs={"own": "\n".join(pack)}
    ) as server:
        for tools, have, want in worlds:
            reply = server.call("discovery.plan", have=have, want=sorted(want))
            plans = reply["plans"]
            assert (plans[0]["credits"] if plans else None) == cheapest(tools, prices, have, want)
            assert plans or reply["missing"]
            solved += bool(plans)
            for plan in plans:
                known = {f"$input.{hole['name']}": hole["type"] for hole in plan["needed"]}
                assert {*known.values()} <= {*have}
                for step in plan["steps"]:
                    inputs, outputs = tools[step["tool"]]
                    assert [known[step["args"][f"in{n}"]] for n in range(len(inputs))] == inputs
                    known |= {f"${step['id']}.result.out{n}": kind for n, kind in enumerate(outputs)}
                assert want <= {*known.values()}
    assert solved > 10


def choose(client, reply, label, **args):
    [option] = [each for each in reply["options"] if each["label"] == label]
    return client.call("discovery.guide", session_id=reply["session_id"], choice=option["id"], **args)


def test_the_guide_walks_to_a_leaf_asks_and_runs_once(office):
    root = office.call("discovery.guide")
    assert all(isinstance(root[key], str) for key in ("session_id", "step", "message", "status"))
    assert root["options"][0] == {
        "id": "1",
        "label": "office",
        "cost": 3,
        "viable": True,
        "metadata": {"tools": 9},
    }
    leaf, session = choose(office, choose(office, root, "office"), "office.send_sms"), root["session_id"]
    assert [hole["name"] for hole in leaf["needed"]] == ["phone", "message"]
    early = choose(office, leaf, "run", args={"phone": "202-555-0103"})
    assert (early["status"], early["options"][0]["viable"]) == ("ready", False)
    done = choose(office, early, "run", args={"message": "hi"})
    assert (done["status"], done["total_cost"]) == ("completed", 3)
    assert done["path_taken"] == ["office", "office.send_sms"]
    assert "no option" in office.fail("discovery.guide", session_id=session, choice="run")["message"]
    assert office.call("office.get_outbox")["sent"] == [["202-555-0103", "hi"]]
    assert office.call("discovery.guide", session_id=session, back=True)["step"] == "1"
    assert office.call("discovery.guide", session_id=session, back=5)["options"] == root["options"]
    assert office.account("other").fail("discovery.guide", session_id=session)["code"] == "not_found"


def test_the_guide_offers_plans_for_a_goal(office):
    root = office.call("discovery.guide", goal="What is the next milestone of 'Apollo'?")
    leaf = choose(office, root, "office.search_projects, then office.get_milestone")
    assert leaf["options"] == [{"id": "1.1", "label": "run", "cost": 6, "viable": True}]
    assert "Launch p7" in json.dumps(choose(office, leaf, "run")["result"])
    assert root["options"][-1]["label"] == "Browse all tools"


def test_the_guide_keeps_to_policy_and_budget(office):
    client = office.account("thrifty", "/servers/reading", credits=4)
    options = choose(client, client.call("discovery.guide"), "office")["options"]
    assert "office.send_sms" not in [each["label"] for each in options]
    assert options
    assert not any(each["viable"] for each in options)


def test_the_five_tools_are_listed_in_under_4_kb(office):
    async def listing():
        async with Assistant.of(office) as assistant:
            return await assistant.list_tools(), assistant.heard

    tools, size = asyncio.run(listing())
    assert len(tools) == 5
    assert size < 4000
