"""What reading any language has in common: scopes, bindings and uses, noted as facts.

An expression is a chain of names, in which `()` is a call. It starts with `?` if its first part is anything
else, and with `#` if that is a literal.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node

Chain = list[str]
CALL, UNKNOWN, LITERAL = "()", "?", "#"
ATTACHED = "@members"  # Ends the id of the scope that holds the functions assigned to an object.
LONGEST_CHAIN = 12


class Scope(NamedTuple):
    id: str
    kind: str  # `module`, `function`, `class` or `object`.
    owner: str  # The nearest definition that has a name, or else the file.
    lazy: bool  # Its code does not run when the file is loaded.


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def first(node: Node) -> Node | None:
    return next((each for each in node.named_children if each.type != "comment"), None)


def last(node: Node) -> Node | None:
    return node.named_children[-1] if node.named_child_count else None


def line(node: Node) -> int:
    return node.start_point[0] + 1


class Walker:
    """A subclass has a method `on_TYPE` for each type of node that it reads, and `chain`."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.facts: list[list[Any]] = [["code_scope", file, "module", None]]
        self.scopes = [Scope(file, "module", file, False)]
        self.declared: set[tuple[str, str]] = set()  # Scopes, and the names bound in them so far.
        self._variables: set[tuple[str, str]] = set()

    @property
    def scope(self) -> Scope:
        return self.scopes[-1]

    def chain(self, node: Node | None, left: int = LONGEST_CHAIN) -> Chain:
        raise NotImplementedError

    def visit(self, *nodes: Node | None) -> None:
        pending = [node for node in reversed(nodes) if node]
        while pending:  # Not recursive, since a long sum or list is deep.
            node = pending.pop()
            if read := getattr(self, f"on_{node.type}", None):
                read(node)
            else:
                pending += reversed(node.named_children)

    def use(self, node: Node, how: str) -> None:
        chain = self.chain(node)
        if how == "call" or (
            chain[-1] != CALL and (chain[1:] or (self.scope.id, chain[0]) not in self._variables)
        ):
            name = next(part for part in reversed(chain) if part != CALL)
            at = node.end_point[0] + 1
            self.facts.append(["code_use", name, chain, how, self.scope.id, self.scope.owner, self.file, at])

    def bind(self, name: str, how: str, data: Any = None, scope: str = "") -> None:
        """`how` is `def`, `import`, `value`, `type`, `self`, `class` or `opaque`."""
        scope = scope or self.scope.id
        self.facts.append(["code_binding", scope, name, how, data, self.scope.id])
        self.declared.add((scope, name))
        if how not in ("def", "import") and self.scope.kind == "function":
            self._variables.add((scope, name))
        if how in ("value", "import") and (other := data[-1] or "default") not in (
            name,
            CALL,
            LITERAL,
            UNKNOWN,
        ):
            self.facts.append(["code_alias", other, name])

    def imported(self, node: Node, path: str, name: str, local: str, *, types: bool = False) -> None:
        """`name` is empty for the whole module, and `local` is `*` for all its names."""
        when = "types" if types else "lazy" if self.scope.lazy else "load"
        self.facts.append(["code_import", self.file, path, name, when, line(node)])
        if local:
            self.bind(local, "import", [path, name])

    @contextmanager
    def inside(self, node: Node, kind: str, name: str = "") -> Iterator[str]:
        """Enter a definition, or with no `name` a scope that is part of the present one."""
        outer = self.scope
        if name:
            holder = outer.id.removesuffix(ATTACHED) if outer.kind == "object" else outer.owner
            own = f"{holder}{':' if holder == self.file else '.'}{name}"
            self.bind(name, "def", own)
        else:
            own = f"{self.file}@{node.start_byte}"
        defines = bool(name) and kind != "object"
        if defines:
            shown = (
                "method"
                if kind == "function" and outer.kind != "module" and outer.kind != "function"
                else kind
            )
            self.facts.append(["code_def", own, name, shown, self.file, line(node), node.end_point[0] + 1])
        self.facts.append(["code_scope", own, kind, outer.id])
        self.scopes.append(
            Scope(own, kind, own if defines else outer.owner, outer.lazy or kind == "function")
        )
        yield own
        self.scopes.pop()
