"""Seeded arguments for each first-party tool from its schema, text for the parsers, and near misses."""

import json
import random
from collections import defaultdict

from harness import Server
from horncell import suites
from horncell.tool import BUILTIN

# These start programs or open URLs, as the operator's tools do. Policy keeps nested calls from them too.
OUTWARD = ("toolsmith", "upstream", "wake")
PACKS = {
    "inward": f'deny(C, inward, "Not here.") :- integration(C, S), memberchk(S, [{", ".join(OUTWARD)}]).'
}
ROWS = [
    {"a": 1, "b": 2.5, "s": "x", "t": "2024-01-05", "l": [1, 2], "o": {"k": 1}, "f": True},
    {"a": -7, "b": None, "s": "Ünï y", "t": "2024-03-01T09:30:00Z", "l": [], "o": None, "f": False},
    {"a": 2**62, "b": 1e300, "s": "", "t": None, "l": None, "o": {"k": "v"}, "f": None},
]
NUMBERS = [0, 1, 1, 2, 2, 3, 5, -1, 10, 255, 2**31, 2**63, -(2**63) - 1, 10**30]
FRACTIONS = [0.1, 0.25, 0.5, -0.5, 1e-320, 1e308, -1e308, 2.0]
WORDS = [
    *ROWS[0],
    *ROWS[0],
    "",
    " ",
    "o.k",
    "l[0]",
    "*",
    "^a$",
    "\0",
    "a\nb",
    "é😀",
    "'",
    '"',
    "%",
    "\\",
    "(",
    "$x",
]
WORDS += ["AAAAAAAAAAA=", "x" * 300, "data.count", "every day at 9", "UTC", "-1", "sum", "eq", "total a by s"]
WORDS += [
    "p(1).",
    "p(X)",
    "q(X) :- p(X).",
    "a,b\n1,2\n",
    "[1",
    "2024-02-30",
    "m.py",
    "def f(): g()",
    "default",
]
WAITS = {"wait": 0, "wait_ms": 0, "time_limit": 0.2}
FUNCTIONS = (
    "abs round floor ceil sqrt ln log10 exp least greatest number number_or_null text coalesce concat lower"
    " upper trim len replace substr split_part contains starts_with ends_with day week month quarter year"
    " month_of_year weekday hour days_between seconds_between iif"
)
EXPRESSIONS = {
    "leaves": [*ROWS[0], *map(repr, NUMBERS + FRACTIONS), "null", "true", "'x'", "''", "'UTC'", "`a`", "o.k"],
    "forms": [f"({{}} {op} {{}})" for op in "+ - * / // % ** < >= == != and or".split()]  # noqa: SIM905
    + ["(not {})", "-{}", "({} is null)", "({} in ({}, {}))", "({} if {} else {})"]
    + [f"{name}({', '.join(['{}'] * count)})" for name in FUNCTIONS.split() for count in (1, 2, 3)],
}
TERMS = {
    "leaves": [
        "X",
        "Y",
        "_",
        "a",
        "p(X)",
        "q(X, Y)",
        "[]",
        '"s"',
        "'A b'",
        "1",
        "-2.5",
        "1r3",
        "inf",
        "!",
        "0'a",
        "10000000000000000000000",
        "1.0Inf",
        "true",
        "_{k: 1}",
        "X.k",
        "`c`",
        "'\\0\\'",
        "p()",
        "{}",
    ],
    "forms": [f"({{}} {op} {{}})" for op in ", , ; -> = is < + / ** =.. : :- --> => ^ \\=".split()]  # noqa: SIM905
    + ["\\+ {}", "p({})", "q({}, {})", "[{}|{}]", "findall({}, {}, {})", "call({}, {})", "catch({}, {}, {})"]
    + ["forall({}, {})", "aggregate_all({}, {}, {})", "member({}, [{}])", "atom_length({}, {})", "throw({})"]
    + ["_{{k: {}}}", "{{{}}}", "setof({}, {}, {})", "(:- table {})", "(:- dynamic {})", "flux({}, {})"],
}
OPS = "eq neq gt lte in not_in between contains icontains starts_with like is_null is_empty matches"


def server_in(home):
    return Server(home, "--example", packs=PACKS)


def tools():
    suites.load()
    return [
        tool for _, tool in sorted(BUILTIN.items()) if not tool.operator and tool.integration not in OUTWARD
    ]


class Fuzzer(random.Random):
    """It remembers the names in calls that succeed, so that later ones reach what those made."""

    def __init__(self, seed):
        super().__init__(seed)
        self.seen = defaultdict(list)

    def faults(self, client, calls):
        """The calls that horncell failed inside."""
        found = []
        for name, args in calls:
            status, _, body = client.request("POST", "/call", {"tool": name, "args": args})
            if status == 500 or b'"internal_error"' in body or b'"store_error"' in body:
                found.append((name, json.dumps(args), body[:300]))
            elif status == 200:
                self._remember(args | (reply := json.loads(body)) | reply["_dg"])
        return found

    def call_of(self, tool):
        args = self.value(tool.input_schema)
        if "payload" in tool.parameters and self.random() < 0.8:
            args = {name: value for name, value in args.items() if name not in ("cache_ref", "path", "data")}
            args.pop("data_b64", None)
            series = [self.choice(NUMBERS[:9] + FRACTIONS[:4]) for _ in range(self.choice((0, 1, 2, 40)))]
            args["payload"] = self.choice([ROWS, ROWS, series, series, [series, series], self.anything()])
        if args and self.random() < 0.25:
            args[self.choice(sorted(args))] = self.anything()
        return tool.name, args | {name: seconds for name, seconds in WAITS.items() if name in tool.parameters}

    def value(self, schema, name=""):
        if "anyOf" in schema:
            return self.value(self.choice(schema["anyOf"]), name)
        if "enum" in schema:
            return self.choice(schema["enum"])
        kind = schema.get("type")
        if "properties" in schema:
            parts, required = schema["properties"], schema.get("required", ())
            chosen = [key for key in parts if key in required or self.random() < 0.3]
            return {key: self.value(parts[key], key) for key in chosen}
        if kind == "object":
            return {self.choice(WORDS): self.anything(1) for _ in range(self.randrange(3))}
        if kind == "array":
            return [self.value(schema.get("items", {}), name) for _ in range(self.randrange(4))]
        if kind == "string":
            return self.choice(self.seen[name] if self.seen[name] and self.random() < 0.7 else WORDS)
        if kind in ("integer", "number"):
            edges = [schema[edge] for edge in ("minimum", "exclusiveMinimum") if edge in schema]
            return self.choice(NUMBERS + edges + FRACTIONS * (kind == "number"))
        return self.random() < 0.5 if kind == "boolean" else self.anything()

    def anything(self, depth=2):
        some = [self.anything(depth - 1) for _ in range(self.randrange(4))] if depth else []
        leaves = [self.choice(pool) for pool in (WORDS, WORDS, NUMBERS, FRACTIONS, (None, True, False))]
        return self.choice([*leaves, some, {self.choice(WORDS): each for each in some}])

    def text(self, grammar, depth=3):
        if not depth or self.random() < 0.3:
            return self.choice(grammar["leaves"])
        return self.choice(grammar["forms"]).format(*(self.text(grammar, depth - 1) for _ in range(3)))

    def marred(self, text):
        """`text`, or one time in three a slip of it."""
        at = self.randrange(len(text) + 1)
        slip = text[:at] + self.choice(["", *"()[]{}'\"`,.\\%|\0\né"]) + text[at + self.randrange(2) :]
        return self.choice([text, text, slip])

    def condition(self, depth=2):
        if depth and self.random() < 0.3:
            return {self.choice(["and", "or", "not", "any", "all"]): [self.condition(depth - 1)] * 2}
        return {"field": self.choice(WORDS[:20]), "op": self.choice(OPS.split()), "value": self.anything(1)}

    def frame_calls(self):
        expression = self.marred(self.text(EXPRESSIONS, self.randrange(1, 4)))
        yield "frame.select", {"payload": ROWS, "add": {"z": expression}}
        yield "frame.filter", {"payload": ROWS, "where": self.choice([expression, [self.condition()]])}

    def rule_calls(self):
        head, body, cell = self.choice(["p(X)", "q(X, Y)", self.text(TERMS, 1)]), self.text(TERMS), "rules"
        clause = self.marred(f"{head} :- {body}.")
        yield "logic.constrain", {"namespace": cell, "prolog": clause, "tag": "last", "replace": True}
        query = {"prolog": self.marred(self.choice([head, body])), "proof": self.random() < 0.3}
        yield "logic.query", query | {"namespace": cell, "time_limit": WAITS["time_limit"]}

    def _remember(self, fields):
        for name, value in fields.items():
            for key in {"name": ("name", "workspace")}.get(name, (name,)) if isinstance(value, str) else ():
                self.seen[key] = [*self.seen[key][-4:], value]
