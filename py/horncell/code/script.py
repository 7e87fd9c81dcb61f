"""JavaScript and TypeScript, as facts."""

from __future__ import annotations

import posixpath
import re
from typing import TYPE_CHECKING

from horncell.code.walker import (
    ATTACHED,
    CALL,
    LITERAL,
    LONGEST_CHAIN,
    UNKNOWN,
    Chain,
    Scope,
    Walker,
    first,
    last,
    text,
)

if TYPE_CHECKING:
    from tree_sitter import Node

LITERALS = {"string", "template_string", "number", "true", "false", "null", "array", "regex"}
FUNCTIONS = {"arrow_function", "function_expression", "generator_function"}
NAMES = {"identifier", "type_identifier", "shorthand_property_identifier", "this", "super"}
TRANSPARENT = {"await_expression", "parenthesized_expression", "non_null_expression", "satisfies_expression"}
MEMBERS = {"member_expression", "nested_type_identifier", "nested_identifier"}
EXPORTED = re.compile(r"(?:module\.)?exports\.(\w+)|module\.exports")
REQUIRED = "require:"  # With a path, the name of what `require` gives within an expression.
EXTENSION = re.compile(r"\.[cm]?[jt]sx?$")


class Script(Walker):
    def chain(self, node: Node | None, left: int = LONGEST_CHAIN) -> Chain:
        if not node or not left:
            return [UNKNOWN]
        if node.type in NAMES:
            return [text(node)]
        if node.type in MEMBERS:
            return [*self.chain(first(node), left - 1), text(last(node))]
        if path := self._required(node):
            return [REQUIRED + path]
        if node.type == "assignment_expression":
            return self.chain(last(node), left - 1)
        if node.type in ("call_expression", "new_expression"):
            return [*self.chain(first(node), left - 1), CALL]
        if node.type in TRANSPARENT:
            return self.chain(first(node), left - 1)
        return [LITERAL if node.type in LITERALS else UNKNOWN]

    def types(self, node: Node | None) -> list[Chain]:
        """The classes that an annotation allows."""
        if not node or node.type == "literal_type":
            return []
        if node.type in ("type_annotation", "union_type", "parenthesized_type", "type_arguments"):
            return [chain for part in node.named_children for chain in self.types(part)]
        if node.type == "generic_type":
            head, arguments = first(node), last(node)
            return self.types(arguments) if text(head) in ("Promise", "Readonly") else [self.chain(head)]
        plain = node.type == "array_type" or text(node) in ("string", "number", "boolean", "void")
        return [[LITERAL] if plain else self.chain(node)]

    def on_identifier(self, node: Node) -> None:
        self.use(node, "mention")

    on_type_identifier = on_shorthand_property_identifier = on_identifier

    def on_member_expression(self, node: Node, how: str = "mention") -> None:
        self.use(node, how)
        self.visit(first(node))

    def on_call_expression(self, node: Node) -> None:
        callee, *rest = node.named_children
        if path := self._required(node):
            self.imported(node, path, "", REQUIRED + path)
        elif callee.type == "member_expression":
            self.on_member_expression(callee, "call")
        else:
            self.use(callee, "call")
            self.visit(None if callee.type in NAMES else callee)
        self.visit(*rest)

    on_new_expression = on_call_expression

    def on_jsx_opening_element(self, node: Node) -> None:
        if (name := node.child_by_field_name("name")) and not text(name).islower():
            self.use(name, "call")
        self.visit(*node.children_by_field_name("attribute"))

    on_jsx_self_closing_element = on_jsx_opening_element

    def on_jsx_closing_element(self, node: Node) -> None:
        """Its name was counted where it opened."""

    def on_function_declaration(self, node: Node) -> None:
        self._function(node, text(node.child_by_field_name("name")))

    on_generator_function_declaration = on_method_signature = on_function_declaration
    on_abstract_method_signature = on_function_declaration

    def on_method_definition(self, node: Node) -> None:
        named = self.scope.kind in ("class", "object")
        own = self._function(node, text(node.child_by_field_name("name")) if named else "")
        if any(each.type in ("get", "set") for each in node.children):
            self.facts.append(["code_decorator", own, "property"])
        if node.prev_named_sibling and node.prev_named_sibling.type == "decorator":
            self.facts.append(["code_decorator", own, "?"])

    def on_arrow_function(self, node: Node) -> None:
        self._function(node, "")

    on_function_expression = on_generator_function = on_arrow_function

    def on_class_declaration(self, node: Node, name: str = "") -> None:
        heritage = [
            each for each in node.named_children if each.type in ("class_heritage", "extends_type_clause")
        ]
        clauses = [part for each in heritage for part in each.named_children]
        bases = [
            base for part in clauses for base in (part.named_children if "clause" in part.type else [part])
        ]
        with self.inside(node, "class", name or text(node.child_by_field_name("name"))) as own:
            named = [base for base in bases if base.type != "type_arguments"]
            self.facts += [["code_base", own, chain] for base in named for chain in self.types(base)]
            self.visit(*heritage, node.child_by_field_name("body"))

    on_abstract_class_declaration = on_interface_declaration = on_class = on_class_declaration

    def on_internal_module(self, node: Node) -> None:
        """A namespace's members are taken for the file's own."""
        self.bind(text(node.child_by_field_name("name")), "import", ["/" + EXTENSION.sub("", self.file), ""])
        self.visit(node.child_by_field_name("body"))

    def on_variable_declarator(self, node: Node) -> None:
        target = node.child_by_field_name("name") or node.child_by_field_name("property")
        self._assigned(target, node.child_by_field_name("type"), node.child_by_field_name("value"))

    on_public_field_definition = on_field_definition = on_property_signature = on_variable_declarator

    def on_assignment_expression(self, node: Node) -> None:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        if exported := EXPORTED.fullmatch(text(left)):
            whole = not exported[1] and right and right.type == "object"
            return self._members(right) if whole and right else self._named(exported[1] or "default", right)
        *holder, name = self.chain(left)
        if holder == ["this"] and (owner := self._class()):
            self.bind(name, "value", self.chain(right), owner)
        elif right and right.type in FUNCTIONS and self._is_own(holder):
            return self._attached(holder, name, right)
        elif right and right.type == "assignment_expression" and self._is_own(holder):
            self.bind(name, "value", self.chain(first(right)), self._attachments(holder))
        return self.visit(left, right)

    def on_for_in_statement(self, node: Node) -> None:
        self._assigned(left := node.child_by_field_name("left"), None, None)
        self.visit(*(each for each in node.named_children if each != left))

    def on_import_statement(self, node: Node) -> None:
        path, types = self._path(node.child_by_field_name("source")), _for_types(node)
        clause = next((each for each in node.named_children if each.type == "import_clause"), None)
        if not clause:
            self.imported(node, path, "", "")
        for part in clause.named_children if clause else ():
            if part.type == "named_imports":
                for each in part.named_children:
                    name, alias = _aliased(each)
                    self.imported(node, path, name, alias, types=types or _for_types(each))
            else:
                whole = part.type == "namespace_import"
                local = text(first(part) if whole else part)
                self.imported(node, path, "" if whole else "default", local, types=types)

    def on_export_statement(self, node: Node) -> None:
        source, declared = node.child_by_field_name("source"), node.child_by_field_name("declaration")
        parts = {each.type: each for each in node.named_children}
        names = [*map(_aliased, parts["export_clause"].named_children)] if "export_clause" in parts else []
        if source:
            whole = text(first(parts["namespace_export"])) if "namespace_export" in parts else "*"
            for name, alias in names or [("", whole)]:
                self.imported(node, self._path(source), name, alias, types=_for_types(node))
        for name, alias in () if source else names:
            if name != alias:
                self.bind(alias, "value", [name])
        self.visit(declared)
        if value := node.child_by_field_name("value"):
            self._named("default", value)
        elif declared and any(each.type == "default" for each in node.children):
            self.bind("default", "value", [text(declared.child_by_field_name("name"))])

    def _function(self, node: Node, name: str) -> str:
        outer, listed = self.scope, node.child_by_field_name("parameters")
        with self.inside(node, "function", name) as own:
            returns = node.child_by_field_name("return_type")
            self.facts += [["code_returns", own, chain] for chain in self.types(returns)]
            if outer.kind in ("class", "object"):
                self.bind("this", "self", outer.id)
                self.bind("super", "super", outer.id)
            elif node.type != "arrow_function":
                self.bind("this", "opaque")
            for each in listed.named_children if listed else [node.child_by_field_name("parameter")]:
                target = each and (
                    each.child_by_field_name("pattern") or each.child_by_field_name("left") or each
                )
                kind = each and each.child_by_field_name("type")
                self._assigned(target, kind, None)
                self.visit(each and (each.child_by_field_name("value") or each.child_by_field_name("right")))
                if each and name == "constructor" and each.children and each.children[0] != target:
                    for chain in self.types(kind):  # `private x: T` declares a field too.
                        self.bind(text(target), "type", chain, outer.id)
            self.visit(returns, node.child_by_field_name("body"))
        return own

    def _assigned(self, target: Node | None, kind: Node | None, value: Node | None) -> None:
        self.visit(kind)
        path = self._required(value)
        if target and target.type.endswith(("identifier", "identifier_pattern")):
            declared = [] if value and value.type in FUNCTIONS else self.types(kind)
            for chain in declared:
                self.bind(text(target), "type", chain)
            if path:
                self.imported(target, path, "", text(target))
            elif value:
                self._named(text(target), value)
            elif not declared:
                self.bind(text(target), "opaque")
            return
        for part in target.named_children if target else ():
            local = part.child_by_field_name("value") or part.child_by_field_name("left") or part
            if path:
                self.imported(part, path, text(part.child_by_field_name("key") or local), text(local))
            else:
                self._assigned(local, None, None)
        self.visit(None if path else value)

    def _named(self, name: str, value: Node | None) -> None:
        if value and value.type in FUNCTIONS:
            self._function(value, name)
        elif value and value.type == "class":
            self.on_class_declaration(value, name)
        elif value and value.type == "object":
            with self.inside(value, "object", name):
                self._members(value)
        else:
            if (chain := self.chain(value)) != [name] or self.scope.kind == "object":
                self.bind(name, "value", chain)
            self.visit(value)

    def _is_own(self, holder: Chain) -> bool:
        """Whether it is `name` or `name.prototype`, at the top of the file that declares the name."""
        named = bool(holder) and holder[1:] in ([], ["prototype"])
        return named and self.scope.kind == "module" and (self.file, holder[0]) in self.declared

    def _attachments(self, holder: Chain) -> str:
        return f"{self.file}:{holder[0]}{ATTACHED}"

    def _attached(self, holder: Chain, name: str, function: Node) -> None:
        """`holder.name = function` defines a method."""
        scope = Scope(self._attachments(holder), "object", self.file, False)
        if (scope.id, "") not in self.declared:
            self.declared.add((scope.id, ""))
            self.facts.append(["code_scope", scope.id, scope.kind, self.file])
            self.bind(holder[0], "self", scope.id)
        self.scopes.append(scope)
        self._function(function, name)
        self.scopes.pop()

    def _members(self, literal: Node) -> None:
        for part in literal.named_children:
            if part.type == "method_definition":
                self._function(part, text(part.child_by_field_name("name")))
            elif part.type == "pair":
                self._named(
                    text(part.child_by_field_name("key")).strip("'\""), part.child_by_field_name("value")
                )
            elif part.type == "shorthand_property_identifier":
                self._named(text(part), part)
            else:
                self.visit(part)

    def _class(self) -> str:
        return next((scope.id for scope in reversed(self.scopes) if scope.kind == "class"), "")

    def _required(self, node: Node | None) -> str:
        """The path, if the node is `require("...")`."""
        if not node or node.type != "call_expression" or text(first(node)) != "require":
            return ""
        argument = node.named_children[-1].named_children[:1]
        return self._path(argument[0]) if argument and argument[0].type == "string" else ""

    def _path(self, source: Node | None) -> str:
        """From the top of the tree if it starts with `/`. An alias such as `@/` is taken for some folder."""
        path = EXTENSION.sub("", text(source)[1:-1])
        if path.startswith("."):
            return posixpath.normpath(posixpath.join("/", self.file, "..", path))
        return path[2:] if path[:2] in ("@/", "~/") else f"package:{path}"


def _aliased(node: Node) -> tuple[str, str]:
    name = text(node.child_by_field_name("name"))
    return name, text(node.child_by_field_name("alias")) or name


def _for_types(node: Node) -> bool:
    return any(each.type == "type" for each in node.children)
