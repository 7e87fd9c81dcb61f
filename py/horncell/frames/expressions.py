"""Computed columns: `price * qty`, `'big' if Amount > 1000 else 'small'`, ``month(`Close Date`)``.

Python's parser reads the text. The tree is walked, never run, and a node that is not listed here is refused.
"""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from horncell.errors import HorncellError, exceeded, invalid
from horncell.frames.columns import column, definite, finite, only, stretch, unknown, without_nan
from horncell.frames.compare import among, compare, truth
from horncell.frames.functions import FUNCTIONS, arithmetic, choose, holds
from horncell.lazy import pl
from horncell.readers.records import column_of

MAX_LENGTH = 4_000
MAX_DEPTH = 100

Hidden = Callable[[list[Any]], list[str]]  # The placeholders that redaction may have put for these values.

_ARITHMETIC = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
}
_ORDERINGS = {ast.Gt: "gt", ast.GtE: "gte", ast.Lt: "lt", ast.LtE: "lte"}
_CONSTANTS = {"null": None, "true": True, "false": False}
_SQL = {"=": "==", "<>": "!=", "&&": " and ", "AND": "and", "OR": "or", "NOT": "not", "IN": "in", "IS": "is"}
_TOKEN = re.compile(
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`(?P<name>[^`]*)`|[<>!=]=|<>|=|&&|\b(?:AND|OR|NOT|IN|IS)\b"""
)
_SYNTAX = (
    "Use columns (`in backticks` if they have spaces or punctuation), numbers, 'text', + - * / // % **, "
    "comparisons, and, or, not, `a if condition else b`, and functions such as round(x, 2) or month(date)."
)


def nothing_hidden(_values: list[Any]) -> list[str]:
    return []


def evaluate(
    frame: pl.DataFrame, text: str, rows: pl.Series | None = None, hidden: Hidden = nothing_hidden
) -> pl.Series:
    """The value of `text` in each row, named `text`. Cells outside `rows` are read as null."""
    if len(text) > MAX_LENGTH:
        raise exceeded("expression_length", f"An expression has at most {MAX_LENGTH:,} characters.")
    source = _TOKEN.sub(lambda m: _SQL.get(m[0], m[0]) if m["name"] is None else f"col({m['name']!r})", text)
    try:
        tree = ast.parse(f"({source}\n)", mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        unquoted = _TOKEN.sub(" ", text)
        bare = [name for name in frame.columns if not name.isidentifier() and name in unquoted]
        advice = f"Write the column in backticks: `{max(bare, key=len)}`." if any(bare) else _SYNTAX
        raise invalid(f"{text[:200]!r} is not an expression. {advice}") from error
    return stretch(_Scope(frame, rows, hidden).value(tree.body), frame.height).alias(text)


def one_of(values: pl.Series, choices: list[Any], hidden: Hidden) -> pl.Series:
    """Whether each cell equals a choice, or is the placeholder that redaction put in a choice's place."""
    if values.dtype in (pl.String, pl.Binary) and (marks := hidden(choices)):
        written = [choice if choice is None else str(choice) for choice in choices]
        return among(values, column_of("", written + marks))
    if len(choices) == 1:
        return compare(values, "eq", column_of("", choices))
    return among(values, column_of("", choices))


@dataclass(frozen=True, slots=True)
class _Scope:
    frame: pl.DataFrame
    rows: pl.Series | None  # The rows for which the value matters, so that a guard protects what it guards.
    hidden: Hidden
    depth: int = 0

    def value(self, node: ast.expr) -> pl.Series:
        """The node's column, named for error messages; a constant has no name."""
        if self.depth >= MAX_DEPTH:
            raise exceeded("expression_depth", f"An expression nests at most {MAX_DEPTH} operations.")
        if (path := self.path(node)) is not None:
            return only(column(self.frame, path), self.rows)
        if (constant := _literal(node)) is not None:
            return finite(column_of("", constant))
        result = replace(self, depth=self.depth + 1).compute(node)
        return finite(result.alias(_written(node)))

    def path(self, node: ast.expr) -> str | None:
        steps: list[str] = []
        while len(steps) < MAX_DEPTH:
            match node:
                case ast.Attribute(value=node, attr=step):
                    steps.append(step)
                case ast.Subscript(value=node, slice=index) if key := _literal(index):
                    steps.append(str(key[0]))
                case ast.Name(id=name) if name.lower() not in _CONSTANTS:
                    return ".".join([name, *reversed(steps)])
                case ast.Call(func=ast.Name(id="col"), args=[ast.Constant(value=str(name))], keywords=[]):
                    return ".".join([name, *reversed(steps)])
                case _:
                    break
        return None

    def within(self, rows: pl.Series) -> _Scope:
        rows = stretch(rows, self.frame.height)
        return replace(self, rows=rows if self.rows is None else rows & self.rows)

    def truth(self, node: ast.expr) -> pl.Series:
        return truth(self.value(node))

    def compute(self, node: ast.expr) -> pl.Series:
        match node:
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
                return arithmetic(_ARITHMETIC[type(op)], self.value(left), self.value(right))
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as op, operand=operand):
                sign = "sub" if isinstance(op, ast.USub) else "add"
                return arithmetic(sign, column_of("", [0]), self.value(operand))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return ~self.truth(operand)
            case ast.BoolOp(op=op, values=[first, *others]):
                result = self.truth(first)
                for other in others:
                    if isinstance(op, ast.And):
                        result = result & self.within(result).truth(other)
                    else:
                        result = result | self.within(~result).truth(other)
                return result
            case ast.Compare(left=left, ops=ops, comparators=others):
                result = pl.Series([True])
                for relation, right in zip(ops, others, strict=True):
                    result, left = result & self.compared(left, relation, right), right
                return result
            case (
                ast.IfExp(test=test, body=then, orelse=otherwise)
                | ast.Call(func=ast.Name(id="iif" | "IF" | "IIF"), args=[test, then, otherwise], keywords=[])
            ):
                held = self.truth(test)
                return choose(held, self.within(held).value(then), self.within(~held).value(otherwise))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return self.call(name, arguments)
        raise _unsupported(node)

    def compared(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> pl.Series:
        if type(op) in _ORDERINGS:
            return compare(self.value(left), _ORDERINGS[type(op)], self.value(right))
        if isinstance(op, ast.In | ast.NotIn):
            found = self.member(left, right)
        elif _literal(right) == [None]:
            found = without_nan(self.value(left)).is_null()
        elif constant := _literal(right):
            found = one_of(self.value(left), constant, self.hidden)
        elif constant := _literal(left):
            found = one_of(self.value(right), constant, self.hidden)
        else:
            found = compare(self.value(left), "eq", self.value(right))
        return found if isinstance(op, ast.Eq | ast.Is | ast.In) else ~found

    def member(self, left: ast.expr, right: ast.expr) -> pl.Series:
        """`x in ('a', 'b')`, or `'a' in x` for a column of text or of lists."""
        if (part := _literal(left)) and part != [None] and not isinstance(right, ast.List | ast.Tuple):
            return definite(holds(self.value(right), part[0]))
        choices = []
        for item in right.elts if isinstance(right, ast.List | ast.Tuple | ast.Set) else [right]:
            if (constant := _literal(item)) is None:
                raise invalid(f"`in` takes a list of constants, and {_written(item)!r} is not one.")
            choices += constant
        return one_of(self.value(left), choices, self.hidden)

    def call(self, name: str, arguments: list[ast.expr]) -> pl.Series:
        if (function := FUNCTIONS.get(name.lower())) is None:
            raise unknown("function", name, FUNCTIONS)
        signature = inspect.signature(function)
        try:
            signature.bind(*arguments)
        except TypeError as error:
            raise invalid(f"{name}() takes: {', '.join(signature.parameters)}.") from error
        return function(*map(self.value, arguments))


def _literal(node: ast.expr) -> list[Any] | None:
    """A constant's value, in a list of one; None for anything else."""
    match node:
        case ast.Constant(value=str() | int() | float() | None as value):
            return [value]
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return [-number]
        case ast.Name(id=name) if name.lower() in _CONSTANTS:
            return [_CONSTANTS[name.lower()]]
    return None


def _written(node: ast.expr) -> str:
    try:
        return ast.unparse(node)[:200]
    except RecursionError:
        return "..."


def _unsupported(node: ast.expr) -> HorncellError:
    return invalid(f"An expression cannot hold {_written(node)!r}. {_SYNTAX}")
