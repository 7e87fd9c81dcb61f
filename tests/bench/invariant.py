"""The code index beside independent tools, on Starlette's source: Jedi for calls, and Grimp for imports."""

import ast
import tempfile
import time
from pathlib import Path

import grimp
import jedi
import starlette

from harness import Server

PACKAGE = Path(starlette.__file__).parent
TOP = PACKAGE.parent


def timed(what, work):
    began = time.perf_counter()
    result = work()
    print(f"{what}: {time.perf_counter() - began:.2f} s")
    return result


def followed(script, line, column):
    try:
        return script.goto(line, column, follow_imports=True)
    except AttributeError as error:
        print(f"  Jedi fails at {script.path.name}:{line}: {error}")
        return []


def jedi_calls():
    """(file, line, file of the callee, its name) for each call that Jedi follows into the package."""
    found = set()
    for path in sorted(PACKAGE.rglob("*.py")):
        script = jedi.Script(path=path, project=jedi.Project(TOP))
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Attribute):
                line, column = node.func.end_lineno, node.func.end_col_offset
                for name in followed(script, line, column):
                    inside = name.module_path and name.module_path.is_relative_to(PACKAGE)
                    if inside and name.type in ("function", "class"):
                        found.add(
                            (
                                str(path.relative_to(TOP)),
                                line,
                                str(name.module_path.relative_to(TOP)),
                                name.name,
                            )
                        )
    return found


def module_of(file):
    return file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


with tempfile.TemporaryDirectory() as home, Server(home) as server:

    def proved(goal):
        return server.call(
            "logic.query", namespace="code", prolog=goal, limit=10_000, time_limit=60, head=False
        )["results"]

    def index():
        return server.operator.call("invariant.code_lens", path=str(PACKAGE))

    print(timed("Index", index)["files"], "files")
    timed("Index again", index)
    for query, symbol in (
        ("callers", "Response"),
        ("impact", "get_route_path"),
        ("import_cycles", ""),
        ("orphans", ""),
    ):
        timed(
            query,
            lambda query=query, symbol=symbol: server.call(
                "invariant.code_query", query=query, symbol=symbol
            ),
        )
    goal = "code_link(_, _To, call, Certainty, File, Line), once(code_def(_To, Name, _, Home, _, _))"
    links = timed("Every call, by the index", lambda: proved(f"{goal}, \\+ code_is_property(_To)"))
    theirs = timed("Every call, by Jedi", jedi_calls)
    ours = {(each["File"], each["Line"], each["Home"], each["Name"]): each["Certainty"] for each in links}
    sure = {call for call, certainty in ours.items() if certainty == "resolved"}
    possible = theirs & ours.keys() - sure
    named = {
        call for call in sure if call in theirs or call[3] not in ("__init__", "__call__")
    }  # Jedi gives the class.
    print(f"Of Jedi's {len(theirs)} calls: {len(theirs & sure)} resolved, {len(possible)} possible")
    print("  Missed:", sorted(theirs - ours.keys()))
    print(f"Of our {len(named)} resolved calls, Jedi has {len(named & theirs)}. Not:", sorted(named - theirs))

    graph = grimp.build_graph("starlette", cache_dir=None)
    expected = {
        (module, other)
        for module in graph.modules
        for other in graph.find_modules_directly_imported_by(module)
    }
    imports = {(module_of(each["A"]), module_of(each["B"])) for each in proved("code_imports(A, B, _, _)")}
    print(f"Of Grimp's {len(expected)} imports and our {len(imports)}, these differ: {expected ^ imports}")
