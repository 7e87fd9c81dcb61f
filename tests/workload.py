"""Goals that only a model can read, and a scripted model that reads them."""

import csv
import json
import random
import re
from functools import partial
from typing import NamedTuple

REGIONS = ["Nordics", "Iberia", "Benelux", "Alps", "Baltics", "South Pacific", "Andes", "Great Lakes"]
OWNERS = ["Ann", "Bo", "Cy", "Dee", "Eli", "Fay", "Gus", "Hal"]


def write_deals(path, amount="amount"):
    chance = random.Random(1)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["region", "owner", "stage", amount, "closed"])
        for _ in range(600):
            day = f"{chance.randrange(2018, 2026)}-{chance.randrange(1, 13):02}-15"
            stage = chance.choice(["won", "lost", "open"])
            writer.writerow(
                [chance.choice(REGIONS), chance.choice(OWNERS), stage, chance.randrange(9000), day]
            )
    return path


class Query(NamedTuple):
    conditions: list
    op: str = "sum"
    by: tuple = ()
    limit: int = 0
    column: str = "amount"

    def where(self, key):
        return [dict(zip((key, "op", "value"), each, strict=True)) for each in self.conditions]

    def workflow(self):
        sort = {"by": "measure", "order": "desc"} if self.by else None
        measures = [{"agg": self.op, "column": self.column}]
        parts = {"where": self.where("column"), "group_by": self.by, "measures": measures, "sort": sort}
        return {"table": "deals", **parts, "limit": self.limit}

    def calls(self):
        """Each takes the result of the one before."""
        yield "frame.filter", {"where": self.where("field")}
        yield "frame.group", {"by": self.by, "agg": [{"field": self.column, "op": self.op, "as": "figure"}]}
        if self.by:
            yield "frame.sort", {"by": "figure", "desc": True, "limit": self.limit}


class Kind(NamedTuple):
    wording: str
    plan: object  # From the goal's values to queries, which share their conditions.


def haul(region, least, sense="eq", stage="won", column="amount"):
    conditions = [("stage", "eq", stage), ("region", sense, region), (column, "gt", int(least))]
    return [Query(conditions, column=column)]


def vintage(year):
    span = [("closed", "gte", f"{year}-01-01"), ("closed", "lte", f"{year}-12-31")]
    return [Query(span, op) for op in ("mean", "sum")]


KINDS = {
    "haul": Kind("What was our haul on won deals in region {region} north of {least}?", haul),
    "stars": Kind(
        "Name the {count} rainmakers for deals in {region}",
        lambda count, region: [Query([("region", "eq", region)], by=("owner",), limit=int(count))],
    ),
    "vintage": Kind("Mean amount and total amount of deals closed in vintage {year}", vintage),
    "pulse": Kind(
        "Take the pulse of the deals that {owner} is nursing",
        lambda owner: [Query([("owner", "eq", owner), ("stage", "eq", "open")], "mean")],
    ),
}
NEAR = {
    "not": Kind(KINDS["haul"].wording.replace("{region}", "not {region}"), partial(haul, sense="neq")),
    "lost": Kind(KINDS["haul"].wording.replace("haul on won", "loss on lost"), partial(haul, stage="lost")),
    "alias": Kind(KINDS["haul"].wording.replace("{region}", "Scandinavia"), partial(haul, "Nordics")),
}


def goal(kind, n):
    """The nth goal of a kind. No two of the first eight share a value."""
    values = {"region": REGIONS[n % 8], "owner": OWNERS[n % 8], "count": n % 8 + 2, "year": 2018 + n % 8}
    return kind.wording.format(**values, least=1000 + 135 * n)


def queries(asked):
    for kind in (*NEAR.values(), *KINDS.values()):
        if found := re.fullmatch(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.+)", re.escape(kind.wording)), asked):
            return kind.plan(**found.groupdict())
    return []


def reader(request):
    """The answer of a model that reads every goal of these kinds rightly."""
    plan = queries(re.findall(r"^(?:Question|Goal): (.*)$", request.text, re.M)[-1])
    form, results = request.schema["properties"], re.findall(r"^(\w+) = (.*) -> (.*)", request.text, re.M)
    if "workflows" in form:
        return {"workflows": [query.workflow() for query in plan]}
    if not plan:
        return {"action": "give_up", "args": {"text": "No way."}}
    calls = [(*call, n) for k, query in enumerate(plan) for n, call in enumerate(query.calls()) if n or not k]
    if "action" in form and not results:
        return {"action": "tables.deals", "args": {}}
    if "action" in form and len(results) <= len(calls):
        tool, args, place = calls[len(results) - 1]
        return {"action": tool, "args": {"payload": f"${results[place][0]}.result", **args}}
    ends = [seen for _, _, seen in results if seen.startswith("[") and '"closed"' not in seen][-len(plan) :]
    text = " ".join(sentence(query, json.loads(seen)[0]) for query, seen in zip(plan, ends, strict=True))
    return {"action": "answer", "args": {"text": text}} if "action" in form else {"answer": text}


def sentence(query, row):
    if query.by:
        return f"{row['owner']} leads."
    scope = [f"{'not ' * (op == 'neq')}{value}" for _, op, value in query.conditions if op in ("eq", "neq")]
    return f"The {' '.join([query.op, 'of', *scope, query.column])} is {round(next(iter(row.values())), 2)}."
