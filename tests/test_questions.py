"""Questions in English, read by a real server, run as flows, and checked against SQLite."""

import csv
import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import question_tables
from harness import Server

INVOICES = """invoices JOIN customers ON "Customer ID" = customer_id JOIN products ON "Product ID" = id"""
BUYERS = f"SELECT customer_id FROM {INVOICES} WHERE"
ANSWERS = {
    "total amount of paid invoices by country": (
        f"SELECT country, sum(Amount) FROM {INVOICES} WHERE Status = 'Paid' GROUP BY 1"
    ),
    "count invoices from $1,200 to 10K": "SELECT count(*) FROM invoices WHERE Amount BETWEEN 1200 AND 1e4",
    "How many employees earn more than 50k?": "SELECT count(*) FROM employees WHERE Salary > 50000",
    "names of employees in Billing or older than 50": (
        "SELECT Name FROM employees WHERE Department = 'Billing' OR Age > 50"
    ),
    "how many employees in Billing and Field": "SELECT count(*) FROM employees WHERE Department != 'Support'",
    "how many Italian customers are not active": (
        "SELECT count(*) FROM customers WHERE country = 'Italy' AND is_active = 'N'"
    ),
    "how many customers have no email": "SELECT count(*) FROM customers WHERE email = ''",
    "how many customers have a name that contains 'BIRCH'": (
        "SELECT count(*) FROM customers WHERE customer_name LIKE '%birch%'"
    ),
    "Which product is the most expensive?": "SELECT name FROM products WHERE price = 90",
    "what is the price of '$kit'": "SELECT 5",
    "name of the oldest employee in each department": (
        "SELECT Department, Name FROM employees e"
        " WHERE Age = (SELECT max(Age) FROM employees WHERE Department = e.Department)"
    ),
    "top 3 customers by amount": (
        f"SELECT customer_name, sum(Amount) FROM {INVOICES} GROUP BY 1 ORDER BY 2 DESC LIMIT 3"
    ),
    "Which customer bought the fewest products?": (
        f"SELECT customer_name FROM customers WHERE customer_id NOT IN ({BUYERS} true)"
    ),
    "average age and salary of employees": "SELECT avg(Age), avg(Salary) FROM employees",
    "Sort the employee names by hire date, newest first": "SELECT Name FROM employees ORDER BY HireDate DESC",
    "list the cities": "SELECT DISTINCT city FROM customers",
    "Which departments have an average salary above 60000?": (
        "SELECT Department FROM employees GROUP BY 1 HAVING avg(Salary) > 60000"
    ),
    "names of employees with a salary above average": (
        "SELECT Name FROM employees WHERE Salary > (SELECT avg(Salary) FROM employees)"
    ),
    "amount per month in Q1 2026": (
        """SELECT substr("Invoice Date", 1, 7) m, sum(Amount) FROM invoices"""
        " WHERE m BETWEEN '2026-01' AND '2026-03' GROUP BY 1"
    ),
    "number of invoices last month": """SELECT count(*) FROM invoices WHERE "Invoice Date" LIKE '2026-12%'""",
    "how many employees were hired after 2018": "SELECT count(*) FROM employees WHERE HireDate >= '2019'",
    "total credit limit of customers with overdue invoices": (
        f"SELECT sum(credit_limit) FROM customers WHERE customer_id IN ({BUYERS} Status = 'Overdue')"
    ),
    "names of customers without any invoices": (
        f"SELECT customer_name FROM customers WHERE customer_id NOT IN ({BUYERS} true)"
    ),
    "Which customers bought a Tent but not a Saw?": (
        f"SELECT customer_name FROM customers WHERE customer_id IN ({BUYERS} name = 'Tent')"
        f" AND customer_id NOT IN ({BUYERS} name = 'Saw')"
    ),
    "Which customers bought products other than Tent?": (
        f"SELECT DISTINCT customer_name FROM {INVOICES} WHERE name != 'Tent'"
    ),
    "Which product has the fewest invoices?": "SELECT '$kit'",
    "average number of invoices per customer": "SELECT 150 / 40.0",
    "what percentage of invoices are overdue": "SELECT 100 * avg(Status = 'Overdue') FROM invoices",
    "total qty times price": f"SELECT sum(Qty * price) FROM {INVOICES}",
    "total amount of the 10 largest invoices": (
        "SELECT sum(Amount) FROM (SELECT Amount FROM invoices ORDER BY 1 DESC LIMIT 10)"
    ),
    "each customer and the number of invoices": (
        'SELECT customer_name, count(Qty) FROM customers LEFT JOIN invoices ON "Customer ID" = customer_id'
        " GROUP BY 1"
    ),
    "employee names, starting with the earliest hire date": "SELECT Name FROM employees ORDER BY HireDate",
    "names of customers with more than 2 invoices over 10k": (
        f"SELECT customer_name FROM {INVOICES} WHERE Amount > 1e4 GROUP BY 1 HAVING count(*) > 2"
    ),
}
REFUSALS = {
    "total amount of disputed invoices": '"disputed"',
    "total credit limit by invoice status": "once for each of its invoices",
    "how many customers where city is 'Paris'": "Its values are",
    "Which department has the highest salary?": "the total, the average or a single row",
    "What are the departments with no overdue invoices?": '"no"',
    "customers who bought all products": '"all"',
    "how many employees were created in 2020": "HireDate",
    "employees with a salary over 3 hours": "measured in hours",
    "how many customers in Oslo are at work": '"work"',
    "how many products were sold": '"sold"',
    "names of customers and employees": "both apart",
    "number of customers and number of invoices": "different tables",
    "invoices paid in 2026": 'when it was "Paid"',
    "total amount in March": "which year",
    "invoices by March 2026": '"until"',
    "average amount per customer": "average total",
    "countries with amount over 100k": '"total Amount"',
    "names and emails of customers who have emails, sorted by city": "asked about email",
    "total amount excluding overdue invoices over 500": "left out",
    "last 10 invoices by amount": "group of its own",
    "ids of the two products with the most invoices": "number 2",
    "all but overdue invoices": '"except"',
    "total amount including overdue": '"including"',
    "total amount with and without overdue": '"with"',
    "invoices that could be paid": '"could"',
    "how many invoices are ok": '"ok"',
    "invoices by amount": '"sorted by Amount"',
    "customers whose last invoice was in 2025": "best of each",
    "total amount divided by qty": "ratio",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    data = question_tables.write(tmp_path_factory.mktemp("data"))
    (data / "secrets.csv").write_text("codeword,strength\nswordfish,3\n")
    (data / "trips.csv").write_text("origin,destination,km\nOSL,LYS,5\nLYS,FCO,6\nFCO,OSL,7\nOSL,FCO,n/a\n")
    (data / "airports.csv").write_text("code,runways\nOSL,2\nLYS,1\nFCO,3\n")
    packs = {"hide": "deny(Call, secret, 'It is secret.') :- tool(Call, 'tables.secrets')."}
    with Server(tmp_path_factory.mktemp("home"), "--data", data, packs=packs) as running:
        yield running


@pytest.fixture(scope="module")
def sql():
    db = sqlite3.connect(":memory:")
    for name, rows in question_tables.tables().items():
        db.execute(f"""CREATE TABLE {name} ("{'", "'.join(rows[0])}")""")
        db.executemany(
            f"INSERT INTO {name} VALUES ({', '.join('?' * len(rows[0]))})", [[*r.values()] for r in rows]
        )
    yield lambda query: rounded(db.execute(query))
    db.close()


def rounded(rows):
    return [tuple(round(cell, 6) if isinstance(cell, float) else cell for cell in row) for row in rows]


def read(server, question="", **args):
    return server.call("questions.read", question=question, today="2027-01-02", **args)


def run(server, reading):
    assert reading["status"] == "read", reading
    results = server.call("flow.into", plan=reading["plan"])["execution_result"]["results"]
    return rounded(record.values() for record in results[reading["plan"][-1]["id"]]["records"])


@pytest.mark.parametrize("question", ANSWERS)
def test_an_answer_is_that_of_sql(server, sql, question):
    arranged = list if ANSWERS[question].rpartition(")")[2].count("ORDER BY") else sorted
    assert arranged(run(server, read(server, question))) == arranged(sql(ANSWERS[question]))


@pytest.mark.parametrize("question", REFUSALS)
def test_a_question_in_doubt_is_refused_with_the_reason(server, question):
    reading = read(server, question)
    assert reading["status"] == "unread" and REFUSALS[question] in reading["reason"], reading


def test_competing_readings_are_shown_and_each_can_be_run(server):
    reading = read(server, "how many trips with more than 2 runways")
    assert reading["status"] == "ambiguous"
    assert sorted(run(server, read(server, form=each["form"])) for each in reading["readings"]) == [
        [(1,)],
        [(2,)],
    ]


def test_a_turn_fails_with_the_competing_readings(server):
    turn = server.call("agents.orchestrate", goal="how many trips with more than 2 runways")
    assert turn["status"] == "failed" and "trips.origin" in turn["reason"]


def test_a_table_that_policy_hides_lends_no_words(server):
    reading = read(server, "strength of swordfish", describe=True)
    assert reading["words"] == ["strength", "swordfish"] and "secrets" not in reading["tables"]


def test_follow_ups_build_on_the_last_form(server, sql):
    paid = f"sum(Amount) FROM {INVOICES} WHERE Status = 'Paid'"
    turns = {
        "total amount by category": f"SELECT category, sum(Amount) FROM {INVOICES} GROUP BY 1",
        "now only overdue": f"SELECT category, {paid.replace('Paid', 'Overdue')} GROUP BY 1",
        "what about paid?": f"SELECT category, {paid} GROUP BY 1",
        "by city instead": f"SELECT city, {paid} GROUP BY 1",
        "top 3": f"SELECT city, {paid} GROUP BY 1 ORDER BY 2 DESC LIMIT 3",
        "by product": f"SELECT name, {paid} GROUP BY 1 ORDER BY 2 DESC LIMIT 3",
        "how many products": "SELECT 5",
    }
    readings = [{}]
    for question, query in turns.items():
        readings.append(read(server, question, previous=readings[-1].get("form")))
        assert run(server, readings[-1]) == sql(query), readings[-1]["reading"]
    assert [each["follows"] for each in readings[1:]] == [False, True, True, True, True, True, False]


def test_a_form_is_forgiven_its_case_and_told_its_faults(server, sql):
    form = {"from": "customers", "select": [{"agg": "sum", "column": "invoices.amount"}]}
    form |= {"by": ["customers.country"], "where": [{"column": "Status", "value": "overdue"}], "limit": None}
    query = f"SELECT country, sum(Amount) FROM {INVOICES} WHERE Status = 'Overdue' GROUP BY 1"
    assert run(server, read(server, form=form)) == sql(query)
    errors = read(server, form={"from": "invoices", "select": [{"agg": "avg"}], "by": ["State"]})["errors"]
    assert "Status" in errors[0] and "mean" in errors[1]


def test_a_ref_is_read_under_its_name_and_gaps_are_declared(server):
    rows = [{'net "value"': value} for value in ("10", "30", "n/a")]
    sources = [
        {"name": "crm.list_deals", "cache_ref": server.call("frame.slice", payload=rows)["_dg"]["cache_ref"]}
    ]
    reading = read(server, "average net value of deals in the CRM", sources=sources)
    assert run(server, reading) == [(20,)] and "counts as missing" in reading["reading"]


LOANS = [
    dict(zip(("topic", "year", "fine", "fee", "deposit", "student", "return_date"), row, strict=True))
    for row in [
        ("Flu", 1990, 0, 10, 5, "yes", "2024-01-02"),
        ("flu", 1995, 2, 20, None, "yes", None),
        ("flu", 2001, None, 30, 1, "no", "2024-02-02"),
        ("asthma", 1999, 3, 40, None, "yes", "2024-03-02"),
    ]
]


@pytest.mark.parametrize(
    ("question", "rows"),
    [
        ("number of loans by topic", [("asthma", 1), ("flu", 3)]),
        ("how many loans in the 1990s", [(3,)]),
        ("how many loans have no fine", [(2,)]),
        ("how many loans have not been returned", [(1,)]),
        ("total fee plus deposit", [(106,)]),
        ("how many students", [(3,)]),
        ("how many fines", None),
        ("how many loans in the US", None),
    ],
)
def test_untidy_data_and_idioms_give_the_right_figure_or_none(server, question, rows):
    ref = server.call("frame.slice", payload=LOANS)["_dg"]["cache_ref"]
    reading = read(server, question, sources=[{"name": "loans", "cache_ref": ref}])
    assert (run(server, reading) if reading["status"] == "read" else None) == rows, reading


SALES = """\
team,advisor,floor,priority,customer,revenue,fee,currency,sold_at,owner
IT,7001,1,low,Best Buy,1500,1,USD,2026-12-02 23:30:00,Ann
IT,7001,2,high,New Look,40,2,USD,2026-12-03 08:00:00,Ann
Ops,7002,2,low,Best Buy,300,3,JPY,2026-11-30 12:00:00,Bob"""


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("how many advisors", [(2,)]),
        ("how many floors", "how many, or which"),
        ("how many it sales", [(2,)]),
        ("total sales in usd", [(1540,)]),
        ("revenue, leaving out jpy", [(1540,)]),
        ("total revenue", "several currencies"),
        ("how many sales between 1000 and 2000", [(1,)]),
        ("how many sales in the last month", [(1,)]),
        ("how many sales on 2026-12-02", [(1,)]),
        ("sales sorted by priority", "alphabet"),
        ("best team", '"best"'),
        ("how many of my sales", '"my"'),
    ],
)
def test_words_are_not_taken_for_what_they_only_resemble(server, question, expected):
    ref = server.call("frame.slice", payload=[*csv.DictReader(SALES.splitlines())])["_dg"]["cache_ref"]
    reading = read(server, question, sources=[{"name": "sales", "cache_ref": ref}])
    if isinstance(expected, str):
        assert expected in reading.get("reason", ""), reading
    else:
        assert run(server, reading) == expected, reading["reading"]


def test_a_value_is_not_taken_for_a_synonym_of_a_column(server):
    rows = [{"department": name, "amount": 50, "late": name == "Ops"} for name in ("Sales", "Ops", "Ops")]
    sources = [{"name": "bills", "cache_ref": server.call("frame.slice", payload=rows)["_dg"]["cache_ref"]}]
    for question in ("total amount of bills over $40 in Sales", "total amount of bills in sales over 40"):
        assert run(server, read(server, question, sources=sources)) == [(50,)]


def test_the_first_rows_of_each_group_with_their_ties(server):
    rows = [{"g": g, "x": x} for g, x in [("a", 1), ("b", None), ("a", 2), ("a", 2), ("b", 0)]]
    top = server.call("frame.sort", payload=rows, by="-x", limit=1, per="g", ties=True)["records"]
    assert top == [rows[2], rows[3], rows[4]]
    assert "limit" in server.fail("frame.sort", payload=rows, by="x", ties=True)["message"]


WORDS = (
    "how many|total|average|top 3|most|by|each|not|no|or|and|with|of|over 5|in 2026|customers|invoices|"
    "amount|status|name|paid|oldest|sorted by|descending|month|different|above average|Oslo"
)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(words=st.lists(st.sampled_from(WORDS.split("|")), min_size=1, max_size=5))
def test_whatever_is_read_runs_and_its_form_reads_the_same(server, words):
    reading = read(server, " ".join(words))
    if reading["status"] == "read":
        server.call("flow.into", plan=reading["plan"], lean=True)
        assert read(server, form=reading["form"])["plan"] == reading["plan"]
    else:
        assert reading["reason"]
