"""pyarrow's expressions as calve's."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import eq, ge, gt, le, lt, ne

import pyarrow as pa
import pyarrow.compute as pc

from calve._cover import MIRRORED, Cover, Engine, Subject
from calve._expression import Column, Expression
from calve._typed import Constant, Fields

_COMPARISONS = {
    "equal": eq,
    "not_equal": ne,
    "less": lt,
    "less_equal": le,
    "greater": gt,
    "greater_equal": ge,
}
_TEXT_TESTS = {
    "starts_with": Column.starts_with,
    "ends_with": Column.ends_with,
    "match_substring": Column.contains,
}
_CONNECTIVES = ("and_kleene", "or_kleene")
_TOKEN = re.compile(r"^(call|end|field_ref|nested_field_ref|literal|options): '(.*)'$", re.M)
# What `is_in` does with a null.
_MATCH, _SKIP = 0, 1

Token = tuple[str, str]


def translate(expression: pc.Expression, fields: Fields) -> Expression:
    """Keeps the rows that `pyarrow.Table.filter` keeps, or refuses."""
    tree = Tree.parse(expression)
    if tree is None:
        unread = Cover.unknown("a column that it gives by position, or whose name has a line break")
        return unread.exactly(Engine.ARROW, [], fields)
    return tree.cover(tree.root, fields).exactly(Engine.ARROW, tree.root.columns(), fields)


@dataclass
class Node:
    kind: str
    value: str
    children: list[Node] = field(default_factory=list)

    @staticmethod
    def read(tokens: Iterator[Token]) -> Node:
        """A run of one connective, which may be longer than Python can recurse, is one node."""
        calls = [Node("call", "")]
        while len(calls) > 1 or not calls[0].children:
            node = Node(*next(tokens))
            if node.kind == "call":
                joins_run = node.value in _CONNECTIVES and node.value == calls[-1].value
                if not joins_run:
                    calls[-1].children.append(node)
                calls.append(calls[-1] if joins_run else node)
            elif node.kind == "end":
                calls.pop()
            else:
                if node.kind == "nested_field_ref":
                    node.children = [Node.read(tokens) for _ in range(int(node.value))]
                calls[-1].children.append(node)
        return calls[0].children[0]

    def path(self) -> list[str]:
        if self.kind == "nested_field_ref":
            return [part for child in self.children for part in child.path()]
        return [self.value] if self.kind == "field_ref" else []

    def subject(self, fields: Fields) -> Subject | None:
        return Subject.find(fields, path, Engine.ARROW) if (path := self.path()) else None

    def columns(self) -> list[str]:
        return self.path()[:1] or [name for child in self.children for name in child.columns()]


@dataclass(frozen=True)
class Tree:
    """A pyarrow expression as it pickles: tokens in a schema's metadata, constants in a row."""

    original: pc.Expression
    root: Node
    constants: pa.RecordBatch

    @staticmethod
    def parse(expression: pc.Expression) -> Tree | None:
        """None unless its tokens, written back, equal the expression."""
        try:
            _, (pickled,) = expression.__reduce__()
            constants = pa.ipc.open_file(pickled).get_batch(0)
            # Only the printed form keeps keys that repeat.
            tokens = _TOKEN.findall(_printed_whole(constants.schema, pickled.size))
            parsed = Tree(expression, Node.read(iter(tokens)), constants)
            again = parsed.write(tokens)
            # A list that holds NaN does not equal itself, but it pickles the same.
            same = again.equals(expression) or again.__reduce__()[1][0].equals(pickled)
            return parsed if same else None
        except (pa.ArrowException, ValueError, StopIteration, IndexError):
            return None

    def write(self, tokens: list[Token]) -> pc.Expression:
        constants = self.constants.replace_schema_metadata(pa.KeyValueMetadata(tokens))
        sink = pa.BufferOutputStream()
        with pa.ipc.new_file(sink, constants.schema) as writer:
            writer.write_batch(constants)
        unpickle, _ = self.original.__reduce__()
        return unpickle(sink.getvalue())

    def constant(self, node: Node) -> pa.Scalar | None:
        is_constant = node.kind in ("literal", "options")
        return self.constants.column(int(node.value))[0] if is_constant else None

    def operand(self, node: Node) -> Constant | None:
        scalar = self.constant(node)
        return None if scalar is None else Constant.of_arrow(scalar)

    def cover(self, node: Node, fields: Fields) -> Cover:
        if node.kind == "literal":
            return Cover.fixed(self.operand(node))
        if node.kind != "call":
            flag = node.subject(fields)
            return Cover.flag(flag) if flag else Cover.unknown("a column that it cannot test")
        match node.value, node.children:
            case "and_kleene", operands:
                return Cover.all_of([self.cover(operand, fields) for operand in operands])
            case "or_kleene", operands:
                return Cover.any_of([self.cover(operand, fields) for operand in operands])
            case "invert", [operand]:
                return ~self.cover(operand, fields)
            case "if_else", [_, first, second]:
                return Cover.either(self.cover(first, fields), self.cover(second, fields))
            case name, [left, right] if name in _COMPARISONS:
                if subject := left.subject(fields):
                    return Cover.compare(subject, _COMPARISONS[name], self.operand(right))
                if subject := right.subject(fields):
                    return Cover.compare(subject, MIRRORED[_COMPARISONS[name]], self.operand(left))
            case name, [operand, *rest] if subject := operand.subject(fields):
                return _test(name, subject, self.constant(rest[-1]) if rest else None)
        return Cover.unknown(f"a call of {node.value} on something other than a plain column")


def _printed_whole(schema: pa.Schema, size: int) -> str:
    try:
        return str(schema.to_string(truncate_metadata=False, element_size_limit=size))
    except TypeError:  # An older pyarrow has no such limit.
        return str(schema.to_string(truncate_metadata=False))


def _test(function: str, subject: Subject, options: pa.Scalar) -> Cover:
    match function:
        case "is_valid":
            return ~Cover.is_null(subject)
        case "is_nan":
            return Cover.is_nan(subject)
        case "is_null" if options and options["nan_is_null"].as_py() and subject.holds_nan:
            return Cover.any_of([Cover.is_null(subject), Cover.is_nan(subject)])
        case "is_null":
            return Cover.is_null(subject)
        case "is_in" if options and options["null_matching_behavior"].as_py() in (_MATCH, _SKIP):
            values = options["value_set"].values
            matches_null = options["null_matching_behavior"].as_py() == _MATCH
            members = Constant.all_of_arrow(values.type, values)
            return Cover.is_in(subject, members, matches_null and values.null_count > 0)
        case _ if function in _TEXT_TESTS and options and not options["ignore_case"].as_py():
            part = Constant.of_arrow(options["pattern"])
            return Cover.has_text(subject, _TEXT_TESTS[function], part)
    return Cover.unknown(f"its call of {function} on {subject.column}")
