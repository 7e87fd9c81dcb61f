"""Forging, tempering and invoking skills over an API's tools."""

import json


def run(client, skill, **args):
    return json.dumps(client.call("toolsmith.invoke", skill_id=skill, **args))


def test_a_skill_keeps_its_id_and_its_versions(books):
    forged = books.call(
        "toolsmith.forge", goal='Find the customer named "Cy"', integration="books", skill_name="who"
    )
    name = forged["skill_id"]
    assert (forged["tool"], forged["needed"], forged["version"]) == ("books.find_customer", [], 1)
    assert "Cy" in run(books, name)
    assert books.call("toolsmith.temper", skill_id=name, args={"s1.name": "$input.name"})["needed"] == [
        "name"
    ]
    assert "Ada" in run(books, name, inputs={"name": "Ada"})
    fixed = books.call("toolsmith.temper", skill_id="who", inputs={"name": "Bo"})
    assert (fixed["skill_id"], fixed["needed"], fixed["version"]) == (name, [], 3)
    assert books.call("skills.who")["name"] == "Bo"
    books.call("toolsmith.temper", skill_id=name, goal="List all customers", integration="books")
    assert books.call("skills.who")["count"] == 7
    assert "Bo" in run(books, name, version=3)
    assert books.call("toolsmith.temper", skill_id=name, version=2)["needed"] == ["name"]
    assert books.fail("toolsmith.forge", goal="List all customers", skill_name="who")["code"] == "conflict"
    assert books.account("other").fail("toolsmith.invoke", skill_id=name)["code"] == "unknown_skill"
    books.call("skills.delete", skill_id=name)
    assert books.fail("flow.into", skill_id=f"{name}@1")["code"] == "unknown_skill"


def test_a_skill_that_writes_waits_for_its_guesses_to_be_confirmed(books, ledger):
    goal = 'Find the customer named "Ada", then create an invoice for the customer with amount 250'
    forged = books.call("toolsmith.forge", goal=goal, integration="books")
    name, before = forged["skill_id"], ledger.tries["POST", "/invoices"]
    assert (
        forged["plan"][1]["args"]["customer_id"] == "$s1.result.id" and "s2.amount" in forged["unconfirmed"]
    )
    books.fail("toolsmith.invoke", skill_id=name)
    assert ledger.tries["POST", "/invoices"] == before
    tempered = books.call("toolsmith.temper", skill_id=name, args={"s2.amount": "$input.sum"}, confirm=True)
    assert (tempered["needed"], tempered["unconfirmed"]) == (["sum"], [])
    assert '"amount": 12.5' in run(books, name, inputs={"sum": 12.5})
    assert "STEP.ARGUMENT" in books.fail("toolsmith.temper", skill_id=name, args={"s9.x": 1})["message"]
