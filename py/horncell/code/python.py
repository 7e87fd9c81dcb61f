"""Python, as facts."""

from __future__ import annotations

import posixpath
import re
from typing import TYPE_CHECKING

from horncell.code.walker import CALL, LITERAL, LONGEST_CHAIN, UNKNOWN, Chain, Walker, first, last, text

if TYPE_CHECKING:
    from tree_sitter import Node

LITERALS = {
    "string",
    "concatenated_string",
    "integer",
    "float",
    "true",
    "false",
    "none",
    "list",
    "tuple",
    "set",
}
LITERALS |= {"dictionary", "list_comprehension", "set_comprehension", "dictionary_comprehension"}
WRAPPERS = {"Optional", "Union", "Final", "ClassVar", "Annotated"}


class Python(Walker):
    def __init__(self, file: str) -> None:
        super().__init__(file)
        self._for_types = False
        self._selves: dict[str, tuple[str, str]] = {}  # By method: its first parameter, and its class.

    def chain(self, node: Node | None, left: int = LONGEST_CHAIN) -> Chain:
        if not node or not left:
            return [UNKNOWN]
        match node.type:
            case "identifier":
                return [text(node)]
            case "attribute":
                return [*self.chain(first(node), left - 1), text(node.child_by_field_name("attribute"))]
            case "call":
                return [*self.chain(node.child_by_field_name("function"), left - 1), CALL]
            case "await" | "parenthesized_expression":
                return self.chain(first(node), left - 1)
        return [LITERAL if node.type in LITERALS else UNKNOWN]

    def types(self, node: Node | None) -> list[Chain]:
        """The classes that an annotation allows."""
        if not node or node.type == "none":
            return []
        if node.type in ("type", "union_type", "binary_operator", "type_parameter"):
            return [chain for part in node.named_children for chain in self.types(part)]
        if node.type in ("generic_type", "subscript"):
            head, *arguments = node.named_children
            if (name := self.chain(head)[-1]) in WRAPPERS:
                chains = [chain for part in arguments for chain in self.types(part)]
                return chains if name == "Union" else chains[:1]
            return [[UNKNOWN] if name in ("type", "Type") else self.chain(head)]
        if node.type == "string" and (named := re.fullmatch(r"""["']([\w.]+)( \| None)?["']""", text(node))):
            return [named[1].split(".")]
        chain = self.chain(node)
        return [[UNKNOWN] if chain[-1] in ("Any", "object", LITERAL) else chain]

    def on_identifier(self, node: Node) -> None:
        self.use(node, "mention")

    def on_attribute(self, node: Node, how: str = "mention") -> None:
        self.use(node, how)
        self.visit(node.child_by_field_name("object"))

    def on_call(self, node: Node) -> None:
        self._called(node.child_by_field_name("function"))
        self.visit(node.child_by_field_name("arguments"))

    def on_keyword_argument(self, node: Node) -> None:
        self.visit(node.child_by_field_name("value"))

    def on_decorated_definition(self, node: Node) -> None:
        decorators = [first(each) or each for each in node.named_children if each.type == "decorator"]
        names = [next(part for part in reversed(self.chain(each)) if part != CALL) for each in decorators]
        if defined := node.child_by_field_name("definition"):
            read = (
                self.on_class_definition
                if defined.type == "class_definition"
                else self.on_function_definition
            )
            own = read(defined, names, node)
            self.facts += [["code_decorator", own, name] for name in names]
        for each in decorators:
            self.visit(each) if each.type == "call" else self._called(each)

    def on_class_definition(
        self, node: Node, decorators: list[str] | None = None, whole: Node | None = None
    ) -> str:
        listed = node.child_by_field_name("superclasses")
        bases = [
            each for each in (listed.named_children if listed else ()) if each.type != "keyword_argument"
        ]
        with self.inside(whole or node, "class", text(node.child_by_field_name("name"))) as own:
            self.facts += [["code_base", own, chain] for base in bases for chain in self.types(base)]
            self.visit(listed, node.child_by_field_name("body"))
        return own

    def on_function_definition(
        self, node: Node, decorators: list[str] | None = None, whole: Node | None = None
    ) -> str:
        outer, returns = self.scope, node.child_by_field_name("return_type")
        listed = node.child_by_field_name("parameters")
        parameters = [each for each in (listed.named_children if listed else ()) if each.type != "comment"]
        self.visit(*(each.child_by_field_name("value") for each in parameters))
        with self.inside(whole or node, "function", text(node.child_by_field_name("name"))) as own:
            self.facts += [["code_returns", own, chain] for chain in self.types(returns)]
            if outer.kind == "class" and parameters and "staticmethod" not in (decorators or ()):
                name = re.split(r"\W", text(parameters.pop(0)))[0]
                self.bind(name, "class" if "classmethod" in (decorators or ()) else "self", outer.id)
                self.bind("super", "super", outer.id)
                self._selves[own] = name, outer.id
            for each in parameters:
                name_node = each if each.type == "identifier" else first(each)
                self._assigned(name_node, each.child_by_field_name("type"), None)
            self.visit(returns, node.child_by_field_name("body"))
        return own

    on_lambda = on_function_definition

    def on_assignment(self, node: Node) -> None:
        left, kind, right = map(node.child_by_field_name, ("left", "type", "right"))
        self.visit(right)
        self._assigned(left, kind, right)

    def on_named_expression(self, node: Node) -> None:
        self.visit(value := node.child_by_field_name("value"))
        self._assigned(node.child_by_field_name("name"), None, value)

    def on_for_statement(self, node: Node) -> None:
        self._assigned(left := node.child_by_field_name("left"), None, None)
        self.visit(*(each for each in node.named_children if each != left))

    on_for_in_clause = on_for_statement

    def on_as_pattern(self, node: Node) -> None:
        value, target = first(node), last(node)
        self.visit(value)
        if node.parent and node.parent.type == "with_item" and target and target.named_child_count == 1:
            entered = "__aenter__" if self._is_async(node.parent) else "__enter__"
            self.bind(text(target), "value", [*self.chain(value), entered, CALL])
        else:
            self._assigned(target, None, None)

    def on_if_statement(self, node: Node) -> None:
        guarded, before = node.child_by_field_name("consequence"), self._for_types
        for part in node.named_children:
            condition = text(node.child_by_field_name("condition")) if part == guarded else ""
            self._for_types = before or bool(re.fullmatch(r"(\w+\.)?TYPE_CHECKING", condition))
            self.visit(part)
        self._for_types = before

    def on_import_statement(self, node: Node) -> None:
        for dotted, alias in map(_aliased, node.children_by_field_name("name")):
            self.imported(node, dotted.replace(".", "/"), "", alias, types=self._for_types)
            if not alias:
                self.bind(top := dotted.partition(".")[0], "import", [top, ""])

    def on_import_from_statement(self, node: Node) -> None:
        dotted = text(node.child_by_field_name("module_name"))
        path, ups = dotted.lstrip(".").replace(".", "/"), len(dotted) - len(dotted.lstrip("."))
        if ups:
            path = posixpath.normpath(posixpath.join("/", self.file, *[".."] * ups, path))
        for name, alias in [*map(_aliased, node.children_by_field_name("name"))] or [("", "*")]:
            self.imported(node, path, name, alias or name, types=self._for_types)

    def _is_async(self, item: Node) -> bool:
        statement = item.parent and item.parent.parent
        return bool(statement and statement.children[0].type == "async")

    def _called(self, function: Node | None) -> None:
        if function and function.type == "attribute":
            self.on_attribute(function, "call")
        elif function:
            self.use(function, "call")
            if function.type != "identifier":
                self.visit(function)

    def _assigned(self, target: Node | None, kind: Node | None, value: Node | None) -> None:
        self.visit(kind)
        if not target:
            return None
        name, scope = text(target), ""
        if target.type == "attribute":
            holder, (own, scope) = (
                target.child_by_field_name("object"),
                self._selves.get(self.scope.id, ("", "")),
            )
            name = text(target.child_by_field_name("attribute"))
            if text(holder) != own:
                return self.visit(target)
        elif target.type == "subscript":
            return self.visit(target)
        elif target.type != "identifier":
            for part in target.named_children:
                self._assigned(part, None, None)
            return None
        for chain in (declared := self.types(kind)):
            self.bind(name, "type", chain, scope)
        if value and value.type != "none":
            self.bind(name, "value", self.chain(value), scope)
        elif not declared and not value:
            self.bind(name, "opaque", None, scope)
        return None


def _aliased(node: Node) -> tuple[str, str]:
    if node.type == "aliased_import":
        return text(node.child_by_field_name("name")), text(node.child_by_field_name("alias"))
    return text(node), ""
