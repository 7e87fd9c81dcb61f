"""Example arguments for the first-party tools, at any size of input."""

import math
import random
from typing import NamedTuple

UNIQUE = "<unique>"  # Stands for a name that no call has used.
PACK = "adapter('shop.order@1', 'shop.sale@1', [id, value=amount])."
NEED_A_MODEL = ["inference.invoke", "warden.canary", "warden.ensemble", "warden.intent"]
NEED_A_SERVICE = [*NEED_A_MODEL, "wake.play"]
NEED_A_SERVICE += [
    f"upstream.{verb}" for verb in ("add", "override", "remove", "login", "finish_login", "logout")
]


class Made(NamedTuple):
    """What is at `path` in the reply to `tool`'s example, with `changes` to its arguments."""

    tool: str
    path: str
    fresh: bool = False  # The call that takes it uses it up.
    changes: tuple = ()
    after: "Made | None" = None  # What must be made first.


def fresh(tool, path, **changes):
    return Made(tool, path, True, tuple(changes.items()))


def examples(size):
    """Arguments by tool, in the order to run them. Those that take data take `size` rows, lines or facts."""
    chance = random.Random(size)
    return _tables(size, chance) | _numbers(size, chance) | _cells(size) | _work() | _awards() | _records()


def _tables(size, chance):
    rows = [
        {
            "id": n,
            "region": chance.choice(["North", "South", "East", "West"]),
            "stage": chance.choice(["won", "lost", "open"]),
            "amount": round(chance.uniform(1, 9000), 2),
            "closed": f"2024-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
            "note": f"Call back about order {chance.randint(1, size)}",
        }
        for n in range(size)
    ]
    table, where = {"payload": rows}, [{"field": "amount", "op": "gt", "value": 4000}]
    nested = [{"id": row["id"], "owner": {"region": row["region"]}, "tags": ["a", "b"]} for row in rows]
    text = "\n".join(f"{row['closed']} {row['note']}" for row in rows)
    ref, log = (
        Made("data.sort", "_dg.cache_ref"),
        Made("data.get", "_dg.cache_ref", changes=(("payload", text),)),
    )
    code = "".join(f"def step{n}(x):\n    return step{n // 2}(x) + 1\n" for n in range(size // 10 + 1))
    goal = "total amount by region"
    return {
        "data.aggregate": table | {"op": "sum", "field": "amount"},
        "data.count": table,
        "data.drop": table | {"n": 2},
        "data.filter": table | {"where": where},
        "data.flatten": {"payload": nested},
        "data.get": table,
        "data.keys": table,
        "data.map": {"payload": rows[: size // 100 + 1], "tool": "data.keys", "args": {"payload": "$item"}},
        "data.merge": table | {"with": rows[:5]},
        "data.omit": table | {"keys": ["note"]},
        "data.pick": table | {"keys": ["id", "amount"]},
        "data.sort": table | {"by": "amount"},
        "data.take": table | {"n": 5},
        "data.unique": table | {"by": "note"},
        "frame.explode": {"payload": nested, "field": "tags"},
        "frame.filter": table | {"where": where},
        "frame.group": table | {"by": "region", "agg": [{"field": "amount", "op": "sum"}]},
        "frame.join": {"left": rows, "right": [{"id": n, "rank": -n} for n in range(size)], "on": "id"},
        "frame.pivot": table | {"rows": "region", "columns": "stage", "values": "amount"},
        "frame.pluck": table | {"field": "amount"},
        "frame.select": table | {"add": {"net": "amount * 0.8", "month": "month(closed)"}},
        "frame.slice": table | {"limit": 5},
        "frame.sort": table | {"by": "amount", "desc": True, "limit": 5},
        "prism.analyze": table,
        "prism.chart": table | {"chart_type": "bar", "x": "region", "y": "amount"},
        "prism.export": table,
        "prism.focus": table | {"source_type": "shop.order.list@1", "target_type": "shop.sale.list@1"},
        "prism.paginate": table | {"per_page": 5},
        "prism.pipe": {"tool_name": "tables.deals", "refract": goal},
        "prism.refract": table | {"goal": goal},
        "prism.render": table | {"goal": goal},
        "flow.route": table
        | {"branches": [], "else": {"tool": "data.count", "args": {"payload": "$payload"}}},
        "text.lines": {"cache_ref": log, "start": -5},
        "text.search": {"cache_ref": log, "pattern": "order 7"},
        "ephemerals.inspect": {"cache_ref": ref},
        "ctc.certify": {"cache_ref": ref},
        "ctc.get": {"id": Made("ctc.certify", "id")},
        "ctc.export": {"id": Made("ctc.certify", "id")},
        "deliverables.register": table | {"title": "Orders"},
        "deliverables.get": {"ref": Made("deliverables.register", "ref")},
        "deliverables.share": {"ref": Made("deliverables.register", "ref"), "account": "other"},
        "deliverables.unshare": {"ref": fresh("deliverables.share", "ref"), "account": "other"},
        "deliverables.delete": {"ref": fresh("deliverables.register", "ref", payload=[UNIQUE])},
        "agents.verify": {"answer": f"Order 3 is worth {rows[3]['amount']}.", "evidence": [rows]},
        "warden.scan": {"content": text},
        "invariant.code_lens": {"files": {"steps.py": f"{code}# {UNIQUE}"}},
        "invariant.code_query": {"query": "callers", "symbol": "step0"},
        "invariant.diff_analyzer": {
            "filepath": "steps.py",
            "before": code,
            "after": code.replace("+", "-", 1),
        },
    }


def _numbers(size, chance):
    count = 10 * size
    wave = {"data": [round(math.sin(n / 3) + chance.random(), 6) for n in range(count)]}
    pair = wave | {"b": wave["data"][::-1]}
    points = {"data": [[chance.gauss(n % 3, 0.2) for _ in range(4)] for n in range(size)]}
    smooth = [{"id": "smooth", "tool": "signal.filter", "args": {"data": "$input.samples", "cutoff": 0.1}}]
    alone = "math.describe math.normalize math.outliers math.rank math.trend linalg.normalize"
    return {
        **dict.fromkeys(f"{alone} signal.hilbert signal.peaks signal.spectral".split(), wave),
        **dict.fromkeys(["math.correlate", "linalg.cosine_sim", "linalg.distance", "signal.correlate"], pair),
        "math.interpolate": wave | {"count": 2 * count},
        "math.range": {"stop": count},
        "math.sample": wave | {"count": size, "seed": 1},
        "math.sequence": {"count": count},
        "math.window": wave | {"op": "moving_avg", "window": 5},
        "linalg.cluster": points | {"k": 3},
        "linalg.pca": points | {"k": 2},
        "signal.convolve": wave | {"b": [0.25, 0.5, 0.25]},
        "signal.embed": wave | {"dimension": 3},
        "signal.filter": wave | {"cutoff": 0.1},
        "signal.iir": wave | {"cutoff": 0.1},
        "signal.resample": wave | {"up": 2, "down": 3},
        "lease.open": {"plan": smooth, "budget": 100},
        "lease.frame": {"lease_id": Made("lease.open", "lease_id"), "data": wave["data"][:size] * 4},
        "lease.proof": {"lease_id": Made("lease.open", "lease_id"), "frame": Made("lease.frame", "frame")},
        "lease.close": {"lease_id": fresh("lease.open", "lease_id")},
    }


def _cells(size):
    cell = {"namespace": f"stock{size}"}
    facts = [
        {"type": "metric", "entity": f"item{n}", "metric": "stock", "value": n % 50} for n in range(size)
    ]
    clauses = " ".join(f"link(item{n}, item{n // 2})." for n in range(size))
    rule = "low(Item, N) :- metric(Item, stock, N), N < 5."
    panel = f'panel(low, table, stock{size}). panel_source(low, stock{size}, "low(Item, N)").'
    form = """panel(order, form, shop). panel(send, button, shop). panel_prop(send, parent, order).
        field_trigger(send, 'data.count', _{payload: [1]})."""
    exposed = cell | {"rule": "low", "modes": "-item:atom, -n:integer", "slug": f"low{size}"}
    return {
        "logic.assert": cell | {"facts": facts, "tag": "counts", "replace": True},
        "logic.remember": {"namespace": "notes", "facts": facts[:1000]},
        "logic.constrain": cell | {"prolog": rule, "replace": True},
        "logic.query": cell | {"prolog": "low(Item, N)"},
        "logic.batch": cell
        | {"ops": [{"op": "assert", "facts": facts[:3]}, {"op": "query", "prolog": "low(I, 1)"}]},
        "logic.export": cell,
        "logic.hydrate": cell | {"goal": "the stock of item3"},
        "logic.import": {"namespace": "links", "prolog": clauses, "replace": True},
        "logic.reflect": cell,
        "logic.tabulate": cell,
        "logic.forget": cell | {"pattern": "metric(item3, _, _)"},
        "smart_panel.publish": {"name": "low", "prolog": f"{panel} {form}"},
        "smart_panel.render": {"id": "low"},
        "smart_panel.press": {"id": "order", "button": "send"},
        "reactor.expose": exposed,
        "reactor.remove": {"slug": fresh("reactor.expose", "slug")},
    }


def _work():
    goal, steps = "List the deals", [{"id": "all", "tool": "tables.deals", "args": {}}]
    run = {"run_id": Made("flow.into", "run_id")}
    skill = {"skill_id": Made("toolsmith.forge", "skill_id", changes=(("save_as_skill", True),))}
    task = {"task_ref": Made("discovery.perform", "_dg.task_ref")}
    schedule = {"schedule_id": Made("scheduler.create", "schedule_id")}
    space = {"workspace": Made("workspace.create", "workspace")}
    job = space | {"task_id": Made("workspace.submit", "task_id")}
    persona = {"mission": "Answer questions about deals.", "budget": 100_000}
    held = {"id": fresh("flow.request-approval", "error.task_ref", action=UNIQUE, context=None)}
    grant = Made("operator.approve", "grant", changes=(("seconds", 86_400), ("where", {"action": "Routine"})))
    return {
        "discovery.discover": {"goal": "total the amounts of each region"},
        "discovery.perform": {"tool_name": "tables.deals", "args": {"idempotency_key": UNIQUE}},
        "discovery.plan": {"goal": "Get the deals table, then sort the rows by Amount"},
        "agents.acquire": {"tool_name": "tables.deals"},
        "agents.orchestrate": {"goal": "What is the total amount of deals by region?"},
        "agents.profile": {"goal": goal},
        "questions.read": {"question": "total amount of won deals by region"},
        "flow.demux": {"tool_name": "deals"},
        "flow.into": {"plan": steps},
        "flow.request-approval": {"action": "Routine", "context": grant},
        **dict.fromkeys(("operator.approve", "operator.deny"), held),
        "flow.request-feedback": {"missing_fields": ["region"]},
        **dict.fromkeys(("runs.get", "runs.resume", "runs.cancel"), run),
        **dict.fromkeys(("tasks.status", "tasks.wait", "tasks.result", "tasks.cancel"), task),
        "toolsmith.forge": {"goal": goal, "skill_name": UNIQUE, "save_as_skill": False},
        **dict.fromkeys(("toolsmith.invoke", "skills.get"), skill),
        "toolsmith.temper": skill | {"goal": goal},
        "skills.delete": {"skill_id": fresh("toolsmith.forge", "skill_id", save_as_skill=True)},
        "scheduler.create": {"schedule": "every weekday at 9", "tool": "tables.deals", "name": UNIQUE},
        **dict.fromkeys(("scheduler.get", "scheduler.pause", "scheduler.resume"), schedule),
        "scheduler.cancel": {"schedule_id": fresh("scheduler.create", "schedule_id")},
        "scheduler.delete": {"schedule_id": fresh("scheduler.create", "schedule_id")},
        "workspace.create": {"name": UNIQUE},
        "workspace.join": space | {"agent": "analyst", "resident": True, "persona": persona},
        "workspace.submit": space | {"goal": goal, "wait": 30},
        **dict.fromkeys(("workspace.task", "workspace.cancel"), job),
        **dict.fromkeys(("workspace.events", "workspace.overview"), space),
        "workspace.heartbeat": space
        | {"agent": fresh("workspace.join", "agent", agent=UNIQUE, resident=False)},
        "workspace.update": space | {"strategy": "cheapest"},
        "workspace.leave": space | {"agent": fresh("workspace.join", "agent", agent=UNIQUE)},
        "workspace.delete": {"workspace": fresh("workspace.create", "workspace")},
    }


def _awards():
    """Each call gets a task of its own, which an external agent has won."""
    empty = Made("workspace.create", "workspace", changes=(("name", f"desk{UNIQUE}"),))
    persona = {"mission": "Answer questions about deals.", "budget": 100_000, "capacity": 100}
    terms = {
        "workspace": empty,
        "agent": "clerk",
        "resident": False,
        "persona": persona,
        "lease_seconds": 3600,
    }
    desk = empty._replace(after=Made("workspace.join", "agent", changes=tuple(terms.items())))
    award = {
        "workspace": desk,
        "task_id": fresh("workspace.submit", "task_id", workspace=desk, wait=0),
        "lease": fresh("workspace.heartbeat", "awards.-1.lease", workspace=desk, agent="clerk"),
    }
    return {"workspace.call": award | {"tool": "tables.deals"}, "workspace.complete": award | {"result": 1}}


def _records():
    learned = {"skill_id": "keys"}
    lesson = learned | {"summary": "A key opens the door of its colour.", "posterior": [2, 0]}
    listings = """agents.trail batteries.installed console.catalog console.runs console.session ctc.public_key
        deliverables.list discovery.catalog discovery.guide discovery.summary ephemerals.list
        inspect.execution-history library.export library.list logic.worlds lumen.usage operator.accounts
        operator.approvals operator.credentials operator.report reactor.list runs.list scheduler.list
        skills.list sleep.history sleep.run smart_panel.list tasks.list upstream.list wake.progress
        warden.report watchtower.search workspace.list"""
    intent = {"addresses_assistant": False, "actions": [], "claimed_authority": "none"}
    return {
        "attention.remember": {"text": "The fiscal year starts in February."},
        "attention.nearest": {"query": "when the year begins"},
        "attention.forget": {"ids": [fresh("attention.remember", "id", text=UNIQUE)]},
        "batteries.search": {"query": "cost of parts"},
        "batteries.describe": {"id": "bom"},
        "batteries.install_many": {"ids": ["bom"]},
        "batteries.remove": {"id": fresh("batteries.install_many", "installed.0.id")},
        "inspect.execution-details": {"execution_id": Made("discovery.summary", "_dg.execution_id")},
        "latent.expand": {"seed": "music"},
        "latent.horizon": {"known": ["music", "optics"]},
        "latent.orient": {"concept": "music", "axes": ["cheap vs expensive"]},
        "library.import": {"skills": [lesson]},
        "library.get": learned,
        "library.confirm": learned | {"evidence_ref": UNIQUE},
        "library.falsify": learned | {"evidence_ref": UNIQUE, "reason": "The door stayed shut."},
        "library.quarantine": learned | {"reason": "The door stayed shut."},
        "library.match": {"goal": "List the deals"},
        "library.query": {"query": "a locked door"},
        "library.delete": {"skill_id": fresh("library.import", "skill_ids.0")},
        "operator.client": {"account": "other"},
        "operator.open": {"sources": {}, "environ": {}},
        "operator.token": {"account": "other"},
        "operator.revoke": {"id": fresh("operator.client", "client_id")},
        "wake.stop": {"game": "none"},
        "warden.accept": {"account": "other"},
        "warden.adjudicate": {"content": "A nice product.", "intent_result": intent},
        "watchtower.log": {"message": "Stock is low"},
        **{name: {} for name in listings.split()},
    }
