"""Callers that remember what they were promised, and an audit of those promises after a fault."""

import http.client
import itertools
import json
import threading
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from harness import Server, eventually
from upstreams.puppet import child

CREDITS = 10**9
TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("send", "get_state", "delete_all")]
BOOKS = """
    SELECT balance, spent, (SELECT count(*) FROM executions WHERE account = name AND status = 'started'),
        (SELECT coalesce(sum(charged), 0) FROM executions WHERE account = name),
        (SELECT coalesce(sum(credits), 0) FROM usage WHERE account = name),
        (SELECT count(*) FROM executions WHERE account = name AND status = 'ok'),
        (SELECT coalesce(sum(calls - failures), 0) FROM usage WHERE account = name)
    FROM accounts WHERE name = ?"""


class Outlet(Server):
    """A server with the upstream `out`, whose tool `send` has a side effect that can be counted."""

    def __init__(self, folder, **options):
        self.effects = Path(folder) / "effects.log"
        upstreams = {"out": child(log=str(self.effects), tools=TOOLS, page=100)}
        super().__init__(Path(folder) / "home", upstreams=upstreams, **options)

    def sent(self):
        return Counter(line for line in self.effects.read_text().splitlines() if line.startswith("mark"))


def balanced(server, account, credits=CREDITS):
    """Wait until the account holds nothing in reserve. Its balance, ledger and usage must then agree."""
    eventually(lambda: not server.stored(BOOKS, account)[0][2], 30)
    [(balance, spent, under_way, charged, summed, successes, counted)] = server.stored(BOOKS, account)
    assert (spent, spent, successes) == (charged, summed, counted)
    assert under_way or balance is None or balance + spent == credits, (balance, spent)


class Traffic:
    """Mixed calls by an account with a budget and by one without."""

    def __init__(self, server):
        self.server, self._numbers = server, itertools.count()
        self.clients = {"paying": server.account("paying", credits=CREDITS), "free": server.account("free")}
        self.outcomes = Counter()  # By the code of the error, or `ok`, or `unanswered`.
        self.totals = Counter()  # What the audits have checked.
        self._facts = {account: set() for account in self.clients}
        self._charges, self._certificates, self._kept, self._marks, self._named = {}, [], [], set(), []

    @contextmanager
    def flowing(self, callers=6):
        def repeat():
            while not over.is_set():
                self.step()

        over = threading.Event()
        threads = [threading.Thread(target=repeat) for _ in range(callers)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            over.set()
            for thread in threads:
                thread.join()

    def until(self, outcome="ok", more=20):
        """Wait for `more` calls that end so."""
        goal = self.outcomes[outcome] + more
        eventually(lambda: self.outcomes[outcome] >= goal, 60)

    def step(self):
        number = next(self._numbers)
        account, mark = ("paying", "free")[number % 2], f"mark{number}"
        send = {"mark": mark, "seconds": 0.01}
        match number // 2 % 6:
            case 0:
                if self._call(account, "logic.assert", prolog=f"seen({number})."):
                    self._facts[account].add(number)
            case 1:
                reply = self._call(account, "logic.query", prolog="member(X, [1])")
                self._certificates += [(account, reply["_dg"]["ctc"]["id"])] if reply else []
            case 2:
                if self._call(account, "out.send", **send):
                    self._marks.add(mark)
            case 3:
                self._named.append((account, send | {"idempotency_key": mark}))
                if self._call(account, "out.send", **send, idempotency_key=mark):
                    self._marks.add(mark)
            case 4:
                second = {"id": "b", "tool": "out.send", "args": {"mark": f"{mark}b", "after": "$a.result"}}
                plan = [{"id": "a", "tool": "out.send", "args": send}, second]
                if self._call(account, "flow.into", plan=plan):
                    self._marks |= {mark, f"{mark}b"}
            case 5:
                reply = self._call(account, "deliverables.register", title=mark, payload=[{"n": number}])
                self._kept += [(account, reply["ref"], number)] if reply else []

    def audit(self):
        """Check all facts and side effects, and whatever else was acknowledged since the last audit."""
        server, clients = self.server, self.clients
        named, self._named = self._named, []
        for account, args in named:  # A retry by name gives the result, or says why it is not known.
            status, reply = clients[account].send("out.send", **args)
            assert status == 200 or args["mark"] not in self._marks, reply
            error = reply.get("error")
            assert not error or error.get("outcome") == "unknown" or " ran, " in error["message"], reply
        for account, facts in self._facts.items():
            [found] = clients[account].call("logic.query", prolog=_all_seen(facts), head=False)["results"]
            assert len(found["All"]) == len(set(found["All"])) and facts <= set(found["All"])
        for account, name in self._certificates:
            assert clients[account].request("GET", f"/api/ctcs/{name}")[0] == 200
        for account, ref, number in self._kept:
            reply = clients[account].call("data.aggregate", cache_ref=ref, field="n", op="max")
            assert reply["value"] == number
        eventually(lambda: not server.stored("SELECT id FROM runs WHERE status = 'running'"), 30)
        eventually(lambda: not server.stored("SELECT id FROM tasks WHERE status = 'working'"), 30)
        for account in clients:
            balanced(server, account)
        assert self._charges.items() <= dict(server.stored("SELECT id, charged FROM executions")).items()
        sent = server.sent()
        assert self._marks <= sent.keys() and [mark for mark in sent if sent[mark] > 1] == []
        assert "internal_error" not in self.outcomes, server.log
        self.totals.update(certificates=len(self._certificates), deliverables=len(self._kept))
        self.totals |= Counter(
            facts=sum(map(len, self._facts.values())), charges=len(self._charges), effects=len(sent)
        )
        self._certificates, self._kept = [], []

    def _call(self, account, tool, /, **args):
        try:
            _, reply = self.clients[account].send(tool, **args)
        except (OSError, http.client.HTTPException, json.JSONDecodeError):
            reply = {"error": {"code": "unanswered"}}
        error = reply.get("error", {})
        self.outcomes[error.get("code", "ok")] += 1
        if charged := reply.get("_dg", {}).get("credits", {}).get("charged"):
            self._charges[reply["_dg"]["execution_id"]] = charged
        if error:
            time.sleep(0.02)
        return None if error else reply


def _all_seen(facts):
    return "findall(_N, seen(_N), All)" if facts else "All = []"
