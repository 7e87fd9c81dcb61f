import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import Server

PROJECT = {
    "src/shop/__init__.py": "from .prices import total as sum_up\n",
    "src/shop/prices.py": """\
from typing import TYPE_CHECKING
from shop import tax
if TYPE_CHECKING:
    from .carts import Cart

def rounded(x):
    return round(x, 2)

def total(cart: "Cart"):
    return rounded(cart.net() + tax.due(cart))

def forgotten():
    return forgotten()
""",
    "src/shop/tax.py": "import shop.prices\n\ndef due(cart):\n    return shop.prices.rounded(cart.net())\n",
    "src/shop/carts.py": """\
from . import sum_up

class Cart:
    def __init__(self):
        self.items = []
    def net(self):
        return sum(self.items)
    def show(self, rounded):
        return rounded(sum_up(self))

class Gift(Cart):
    def net(self):
        return super().net() * 0
""",
    "tests/test_cart.py": "from shop.carts import Cart\ndef test_net():\n    c = Cart()\n    c.net()\n",
    "web/api.ts": """\
export class Api {
  get(path: string) { return fetch(path) }
}
export default function connect(): Api { return new Api() }
export const unused = () => 1
""",
    "web/index.ts": "export * from './api'\nexport { default as open } from './api.js'\n",
    "web/page.tsx": """\
import { Api, open } from '.'
const { slug } = require('./util')
const Title = () => <h1>{slug('a')}</h1>
export class Page {
  constructor(private api: Api) {}
  load() { return [1].map(() => this.api.get('/a')) }
  show() { open().get('/b'); return <Title /> }
}
""",
    "web/util.js": "function slug(s) { return s }\nmodule.exports = { slug }\n",
    "node_modules/x/index.js": "function ignored() {}",
}
PRICES, CARTS = "src/shop/prices.py", "src/shop/carts.py"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    top = tmp_path_factory.mktemp("project")
    for name, text in PROJECT.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
    return top


@pytest.fixture(scope="module")
def server(tmp_path_factory, project):
    with Server(tmp_path_factory.mktemp("home"), settings=f'[code]\nroots = ["{project}"]') as server:
        assert server.call("invariant.code_lens", path=str(project))["files"] == 9
        yield server


def asked(server, query, symbol, *fields, **more):
    rows = server.call("invariant.code_query", query=query, symbol=symbol, **more)["results"]
    return sorted(tuple(str(row[field]).rpartition(":")[2] for field in fields) for row in rows)


@pytest.mark.parametrize(
    ("symbol", "callers"),
    [
        ("rounded", [("due", "resolved"), ("total", "resolved")]),
        ("total", [("Cart.show", "resolved")]),
        (
            "Cart.net",
            [
                ("Gift.net", "resolved"),
                ("due", "unresolved"),
                ("test_net", "resolved"),
                ("total", "resolved"),
            ],
        ),
        ("Gift.net", [("due", "unresolved"), ("test_net", "dispatch"), ("total", "dispatch")]),
        ("Cart.__init__", [("test_net", "resolved")]),
        ("Api.get", [("Page.load", "resolved"), ("Page.show", "resolved")]),
        ("connect", [("Page.show", "resolved")]),
        ("web/util.js:slug", [("Title", "resolved"), ("web/util.js", "resolved")]),
        ("Title", [("Page.show", "resolved")]),
    ],
)
def test_callers(server, symbol, callers):
    assert asked(server, "callers", symbol, "caller", "certainty") == callers


def test_navigation(server):
    assert asked(server, "impact", "rounded", "symbol", "distance") == [
        ("Cart.show", "2"),
        ("due", "1"),
        ("total", "1"),
    ]
    [cycle] = server.call("invariant.code_query", query="import_cycles")["results"]
    assert cycle["cycle"] == [PRICES, "src/shop/tax.py", PRICES]
    orphans = ["Cart.show", "Gift", "Page", "Page.load", "Page.show", "forgotten", "unused"]
    assert asked(server, "orphans", "", "symbol") == [(name,) for name in orphans]
    assert asked(server, "untested", "carts.py", "symbol") == [("Cart.show",)]
    assert asked(server, "unresolved", "", "call") == [("cart.net",), ("rounded",)]
    assert server.fail("invariant.code_query", query="callers", symbol="nope")["code"] == "not_found"


def test_a_diff_is_read_against_either_side_and_only_changes_are_indexed(server, project):
    def git(*args):
        return subprocess.run(
            ["git", "-C", project, *args], check=True, capture_output=True, text=True
        ).stdout

    def analysed(diff):
        found = server.call("invariant.diff_analyzer", diff=diff, namespace="d")
        changed = [(row["symbol"].partition(":")[2], row["change"]) for row in found["changes_detected"]]
        used = {row["file"] for row in found["concerns"] if row["concern"] == "still_used"}
        return changed, used, [row["symbol"] for row in found["tests"]]

    git("init", "-q"), git("add", ".")
    server.call("invariant.code_lens", path=str(project), namespace="d")
    (project / PRICES).write_text(PROJECT[PRICES].replace("def rounded(x):\n    return round(x, 2)\n\n", ""))
    (project / CARTS).write_text(PROJECT[CARTS].replace("sum(self.items)", "0"))
    changed = [("Cart.net", "modified"), ("rounded", "removed")]
    expected = changed, {PRICES, "src/shop/tax.py"}, ["tests/test_cart.py:test_net"]
    assert analysed(git("diff")) == expected
    (project / "web/util.js").unlink()
    again = server.call("invariant.code_lens", path=str(project), namespace="d")
    assert (again["files"], again["parsed"], again["removed"]) == (8, 2, 1)
    assert analysed(git("diff", "src")) == expected


def test_commonjs_namespaces_and_a_package_that_imports_itself(server, project):
    texts = {
        "package.json": '{"name": "kit"}',
        "utils.js": "exports.tag = function () {}\n",
        "app.js": """\
var tag = require('./utils').tag
var app = exports = module.exports = {}
app.set = app.put = function () { tag() }
app.init = function () { this.set() }
function View() {}
View.prototype.draw = function () { app.init() }
""",
        "maths.ts": "export namespace maths { export function half() {} }\n",
        "main.ts": "import { maths } from './maths'\nexport function run() { maths.half() }\n",
        "main.test.ts": "import * as kit from 'kit'\nkit.run()\nnew Map().get('a').draw()\n",
    }
    (top := project / ".kit").mkdir()
    for name, text in texts.items():
        (top / name).write_text(text)
    server.call("invariant.code_lens", path=str(top), namespace="kit")
    expected = {
        "tag": [("app.js", "resolved"), ("app.put", "resolved")],
        "app.put": [("app.init", "resolved"), ("app.js", "resolved")],
        "app.init": [("View.draw", "resolved")],
        "View.draw": [("main.test.ts", "unresolved")],
        "half": [("run", "resolved")],
        "run": [("main.test.ts", "unresolved")],
    }
    found = {
        name: asked(server, "callers", name, "caller", "certainty", namespace="kit") for name in expected
    }
    assert found == expected


def test_two_versions_of_a_file_need_no_index(server):
    before, after = "def a():\n    x()\n    y()\ndef b(): pass\n", "def a():\n    x()\ndef c(): pass\n"
    found = server.call("invariant.diff_analyzer", before=before, after=after, namespace="none")
    assert [row["change"] for row in found["changes_detected"]] == ["modified", "removed", "added"]


def test_a_token_reads_only_the_opened_folders(server, project, tmp_path):
    (tmp_path / "secret.py").write_text("def secret(): pass")
    (project / "link").symlink_to(tmp_path)
    for path in (tmp_path, project / "link", project / ".."):
        assert server.fail("invariant.code_lens", path=str(path))["code"] == "forbidden"
    server.call("invariant.code_lens", path=str(project), namespace="links")
    assert server.fail("invariant.code_query", query="callers", symbol="secret", namespace="links")


@pytest.mark.parametrize("saved", [lambda text: text.replace("\n", "\r\n"), lambda text: f"\ufeff{text}"])
def test_line_ends_and_marks_change_nothing(server, saved):
    server.call(
        "invariant.code_lens", files={name: saved(text) for name, text in PROJECT.items()}, namespace="w"
    )
    assert asked(server, "callers", "rounded", "line", namespace="w") == [("10",), ("4",)]


@settings(max_examples=40)
@given(
    st.sampled_from(sorted(PROJECT)),
    st.integers(0, 300),
    st.integers(0, 40),
    st.text("(){}.:=@'\n a", max_size=4),
)
def test_broken_source_is_indexed_as_far_as_it_goes(server, name, at, cut, typed):
    broken = PROJECT[name][:at] + typed + PROJECT[name][at + cut :]
    problems = server.call("invariant.code_lens", files={name: broken}, namespace="broken")["problems"]
    reply = server.call("invariant.code_query", query="orphans", namespace="broken")
    assert reply.get("partial") or not problems
