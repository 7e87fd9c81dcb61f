"""Questions whose words could be taken for other tables and columns than they mean."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import Server

TABLES = {
    "garages": "garage_id,gname,town,no_of_mechanics\n1,Ace,Leeds,4\n2,Bolt,Leeds,9\n3,Cog,York,2",
    "mechanics": "mec_id,mec_fname,mec_lname,mec_phone,garage_id,no_of_repairs,is_certified\n"
    "1,Ann,Orr,+441,1,2,Y\n2,Bob,Pim,+442,1,1,N\n3,Cat,Roe,+443,2,2,Y\n4,Dev,Sim,+444,2,3,Y",
    "repairs": "repair_id,mechanic_id,repair_status,repair_details,fault,amount,repair_date\n"
    "1,1,Open,left side,Brakes,40,2026-01-05\n2,1,Billed,rear,Clutch,90,2026-02-11\n"
    "3,3,Billed,front,Brakes,25,2026-03-20",
    "tool_rentals": "rental_id,garage_id,fee\n1,1,5\n2,1,7",
    "supplier_profiles": "sid,name,country\n1,Duro,UK\n2,Elko,UK",
}
READINGS = {
    "names of the garages in Leeds": 'The gname in garages where town is "Leeds".',
    "first and last names of uncertified mechanics": (
        'The mec_fname and mec_lname in mechanics where is_certified is "N".'
    ),
    "phone numbers of the mechanics": "The mec_phone in mechanics.",
    "ids and details of the repairs": "The repair_id and repair_details in repairs.",
    "last names of mechanics without repairs": "The mec_lname in mechanics where it has no repairs.",
    "total fee of rentals made by Leeds garages": (
        'The total fee in tool_rentals where garages.town is "Leeds".'
    ),
    "garages that bought one rental": "The rows of garages where the number of its tool_rentals is 1.",
    "how many suppliers are there": "The number of supplier_profiles.",
    "total amount by different faults": "The total amount in repairs, for each fault.",
}
REFUSALS = {
    "names of the rentals": "tool_rentals",
    "count the mechanics of each garage": "no_of_mechanics",
    "Who made the latest repair in York?": "says who",
    "mechanics who report to Ann": '"report"',
    "Which mechanics rented from Ace?": "tool_rentals",
    "faults of repairs sorted by amount and their status": "shown, or sorted by",
    "faults shared by Open or Billed repairs": '"shared"',
    "repairs of Brakes but not Clutch": "leaves out",
    "What are the numbers of the suppliers?": '"numbers"',
    "repairs in descending order of amount and repair date": "repair_date",
    "repairs with count over 1": "compared with that number",
    "how many Open and Billed repairs for each fault": "together or apart",
    "Schedule a list of the repairs in 1 second": "Columns include",
}
SENTENCES = [question.split() for question in [*READINGS, *REFUSALS]]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    for name, text in TABLES.items():
        (data / f"{name}.csv").write_text(text)
    with Server(tmp_path_factory.mktemp("home"), "--data", data) as running:
        yield running


@pytest.mark.parametrize("question", READINGS)
def test_a_word_is_read_of_the_table_that_it_is_said_of(server, question):
    answer = server.call("questions.read", question=question)
    assert answer.get("reading") == READINGS[question], answer


@pytest.mark.parametrize("question", REFUSALS)
def test_a_doubtful_reading_is_refused_with_the_doubt(server, question):
    answer = server.call("questions.read", question=question)
    assert answer["status"] == "unread", answer["reading"]
    assert REFUSALS[question] in answer["reason"]


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.sampled_from(SENTENCES), st.sampled_from(SENTENCES), st.integers(1, 6), st.integers(0, 6))
def test_halves_of_two_questions_are_refused_or_can_be_run(server, first, second, head, tail):
    answer = server.call("questions.read", question=" ".join(first[:head] + second[tail:]))
    if answer["status"] == "read":
        results = server.call("flow.into", plan=answer["plan"])["execution_result"]["results"]
        assert "records" in results[answer["plan"][-1]["id"]]
    else:
        assert answer["reason"]
