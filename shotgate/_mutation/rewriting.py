"""Putting generated bugs into a function: one outright, or many behind a run-time switch."""

import ast
import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from shotgate._mutation.operators import (
    INSERTED,
    ChangeTest,
    InsertAfter,
    Mutation,
    ReplaceStatement,
    ShiftBound,
    SourceChange,
    SwapWithNext,
    edits,
)
from shotgate._sources.guppy.syntax import HELPER, Position, UserFunction, expression, position, prepend

_CHOSEN = f"{HELPER}chosen"


@dataclass(frozen=True)
class Generated:
    """Mutations by number. If `switched`, a run-time argument picks one, and 0 picks none."""

    numbers: Mapping[Mutation, int]
    switched: bool = False


def mutated(function: UserFunction, generated: Generated) -> ast.FunctionDef | None:
    """The function's definition with the bugs that are in it, or None if there are none."""
    changes: dict[Position, list[tuple[int, SourceChange]]] = {}
    for edit in edits(function):
        if edit.mutation in generated.numbers:
            for at, change in _by_statement(edit.at, edit.change):
                changes.setdefault(at, []).append((generated.numbers[edit.mutation], change))
    if not changes:
        return None
    tree = copy.deepcopy(function.tree)
    _Rewriter(changes, generated.switched).visit(tree)
    return tree


def _by_statement(at: Position, change: SourceChange) -> list[tuple[Position, SourceChange]]:
    if isinstance(change, SwapWithNext):
        return [(at, ReplaceStatement(change.next_text)), (change.next_at, ReplaceStatement(change.text))]
    return [(at, change)]


class _Rewriter(ast.NodeTransformer):
    def __init__(self, changes: Mapping[Position, list[tuple[int, SourceChange]]], switched: bool) -> None:
        self._changes, self._switched = changes, switched
        self._needs_switch = False

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        outer, self._needs_switch = self._needs_switch, False
        self.generic_visit(node)
        if self._needs_switch:
            prepend(node, f"{_CHOSEN} = {HELPER}read_switch()")
        self._needs_switch = outer
        return node

    def visit(self, node: ast.AST) -> ast.AST | list[ast.stmt]:
        changes = self._changes.get(position(node)) if isinstance(node, ast.stmt) else None
        visited: ast.AST = super().visit(node)
        if not changes or not isinstance(node, ast.stmt):
            return visited
        self._needs_switch |= self._switched
        statements = [node, *ast.parse("\n".join(_insertions(changes, self._switched))).body]
        for number, change in changes:
            active = f"{_CHOSEN} == {number}" if self._switched else None
            if isinstance(change, ReplaceStatement):
                replacement = ast.parse(change.text).body
                statements = [ast.If(expression(active), replacement, statements)] if active else replacement
            elif isinstance(change, ChangeTest) and isinstance(node, ast.If | ast.While):
                node.test = _changed_test(ast.unparse(node.test), change, active)
            elif isinstance(change, ShiftBound) and isinstance(node, ast.For) and isinstance(node.iter, ast.Call):
                _shift(node.iter, change, active)
        return statements


def _insertions(changes: Sequence[tuple[int, SourceChange]], switched: bool) -> Iterator[str]:
    """The calls that follow a statement. One call switches all of a qubit's gates, as branches are slow to compile."""
    numbers = {change: number for number, change in changes if isinstance(change, InsertAfter)}
    if not switched:
        yield from (f"{HELPER}{each.gate}({each.qubit})" for each in numbers)
        return
    for qubit in dict.fromkeys(each.qubit for each in numbers):
        # The switch is never negative.
        choices = ", ".join(str(numbers.get(InsertAfter(gate, qubit), -1)) for gate in INSERTED)
        yield f"{HELPER}insert_chosen({qubit}, {_CHOSEN}, {choices})"


def _changed_test(test: str, change: ChangeTest, active: str | None) -> ast.expr:
    # The test is always evaluated, because it may be what measures a qubit.
    if change.invert:
        return expression(f"(True if {test} else False) != ({active})" if active else f"not ({test})")
    return expression(f"({test}) and not ({active or True})")


def _shift(bounds: ast.Call, change: ShiftBound, active: str | None) -> None:
    if len(bounds.args) == 1:
        bounds.args.insert(0, ast.Constant(0))
    index = 0 if change.start else 1
    amount = f"({change.by} if {active} else 0)" if active else f"({change.by})"
    bounds.args[index] = expression(f"int({ast.unparse(bounds.args[index])}) + {amount}")
