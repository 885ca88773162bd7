"""The bugs that can be generated in a function."""

import ast
import copy
import linecache
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from shotgate._mutation.calls import call_changes, without_dagger
from shotgate._sources.guppy.syntax import GATES, HELPER, Gate, Indirect, Position, UserFunction, expression, position

_EXEMPTION = re.compile(r"#.*\bshotgate:\s*no-mutate\b")
_RELATIVES = {
    **{"s": "sdg", "sdg": "s", "t": "tdg", "tdg": "t", "v": "vdg", "vdg": "v"},
    **{"x": "z", "z": "x", "y": "x", "h": "x", "rx": "ry", "ry": "rx", "rz": "rx"},
    **{"cx": "cz", "cz": "cx", "cy": "cx", "ch": "cx"},
}
_DIRECTED = {"cx", "cy", "ch", "crz", "toffoli"}
_ANGLE_CHANGES = {"negate": "-({})", "halve": "({}) / 2", "shift": f"({{}}) + {HELPER}angle(0.25)"}
_ABORTS = {"exit", "panic"}
_REMOVING = {
    *("delete", "delete-call", "drop-swap", "drop-dagger", "drop-correction", "drop-check", "start-late", "stop-early")
}
INSERTED = ("x", "z", "s")


@dataclass(frozen=True)
class Mutation:
    """One generated bug. `name` holds no line number, so it survives edits elsewhere in the file."""

    file: Path
    name: str
    line: int
    last_line: int
    description: str
    # Whether one build can hold it and choose it at run time.
    switchable: bool
    operator: str

    @property
    def removes(self) -> bool:
        """Whether it removes or disables code."""
        return self.operator in _REMOVING

    @property
    def keeps_angles(self) -> bool:
        """Whether a program of Clifford gates is still one with it."""
        return self.operator not in ("halve-angle", "shift-angle")


@dataclass(frozen=True)
class ReplaceStatement:
    """Run this code in place of the statement."""

    text: str


@dataclass(frozen=True)
class InsertAfter:
    """Apply one of the `INSERTED` gates to this qubit, after the statement."""

    gate: str
    qubit: str


@dataclass(frozen=True)
class ChangeTest:
    """Invert the test of an `if` or a `while`, or else make it false."""

    invert: bool


@dataclass(frozen=True)
class ShiftBound:
    """Move the start or the end of a `range`."""

    start: bool
    by: int


@dataclass(frozen=True)
class SwapWithNext:
    """Run the next statement, which is at `next_at`, in place of this one, and this one in its place."""

    next_at: Position
    text: str
    next_text: str


type SourceChange = ReplaceStatement | InsertAfter | ChangeTest | ShiftBound | SwapWithNext


@dataclass(frozen=True)
class Edit:
    """A mutation, and how to make it in its function's syntax tree."""

    mutation: Mutation
    at: Position
    change: SourceChange


@dataclass(frozen=True)
class _StatementPlace:
    scope: str
    can_branch: bool


def edits(function: UserFunction) -> list[Edit]:
    """Every bug that can be generated in the function, apart from those on exempt lines."""
    found = []
    repeats: Counter[str] = Counter()
    top = _StatementPlace(function.name, function.can_branch)
    following = dict(_neighbours(function.tree))
    for node, context in _statements(function, function.tree, top):
        header = _header(node)
        for operator, description, change in (*_changes(function, node), *_swaps(function, node, following.get(node))):
            last_line = (following[node] if isinstance(change, SwapWithNext) else header).end_lineno or node.lineno
            exempt = _exempt(function, node.lineno, last_line)
            name = f"{function.file.stem}.{context.scope}:{operator}:{ast.unparse(header)}"
            repeats[name] += 1
            name += f"#{repeats[name]}" if repeats[name] > 1 else ""
            if not exempt:
                # Repeating an operand that is a call may not compile, which would spoil a shared build.
                switchable = context.can_branch and not _repeats_a_call(change)
                mutation = Mutation(function.file, name, node.lineno, last_line, description, switchable, operator)
                found.append(Edit(mutation, position(node), change))
    return found


def _header(node: ast.stmt) -> ast.stmt | ast.expr:
    match node:
        case ast.If() | ast.While():
            return node.test
        case ast.For():
            return node.iter
        case ast.With():
            return node.items[0].context_expr
    return node


def _repeats_a_call(change: SourceChange) -> bool:
    repeated = ast.walk(expression(change.qubit)) if isinstance(change, InsertAfter) else ()
    return any(isinstance(node, ast.Call) for node in repeated)


def _exempt(function: UserFunction, first: int, last: int) -> bool:
    return any(_EXEMPTION.search(line) for line in linecache.getlines(str(function.file))[first - 1 : last])


def _statements(
    function: UserFunction, parent: ast.AST, context: _StatementPlace
) -> Iterator[tuple[ast.stmt, _StatementPlace]]:
    if isinstance(parent, ast.FunctionDef) and _exempt(function, parent.lineno, parent.lineno):
        return
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.FunctionDef):
            decorators = [ast.unparse(decorator) for decorator in node.decorator_list]
            plain = decorators[0] == "guppy" if decorators else context.can_branch
            yield from _statements(function, node, _StatementPlace(f"{context.scope}.{node.name}", plain))
        elif isinstance(node, ast.stmt):
            yield node, context
            # A `with` block is a unitary context, where Guppy allows no run-time choice.
            can_branch = context.can_branch and not isinstance(node, ast.With)
            inner = _StatementPlace(context.scope, can_branch)
            yield from _statements(function, node, inner)


def _neighbours(tree: ast.AST) -> Iterator[tuple[ast.stmt, ast.stmt]]:
    for node in ast.walk(tree):
        for block in (getattr(node, name, None) for name in ("body", "orelse")):
            yield from pairwise(block) if isinstance(block, list) else ()


def _qubits_of(function: UserFunction, node: ast.stmt | None) -> set[str]:
    """The qubits of a statement that is one gate and leaves each qubit under its name, as they are written."""
    if not isinstance(node, ast.Expr | ast.Assign) or not isinstance(call := node.value, ast.Call):
        return set()
    operands = call.args[: GATES[gate.name]] if (gate := called_gate(function, call)) else []
    qubits = list(map(ast.unparse, operands))
    if isinstance(node, ast.Assign):
        targets = node.targets[0].elts if isinstance(node.targets[0], ast.Tuple) else node.targets
        return set(qubits) if list(map(ast.unparse, targets)) == qubits else set()
    return set(qubits)


def _swaps(
    function: UserFunction, node: ast.stmt, following: ast.stmt | None
) -> Iterator[tuple[str, str, SourceChange]]:
    """Even where two gates commute, their order decides how far a fault between them spreads."""
    if following and _qubits_of(function, node) & _qubits_of(function, following):
        text, next_text = ast.unparse(node), ast.unparse(following)
        if text != next_text:
            yield "reorder", f"run `{next_text}` before `{text}`", SwapWithNext(position(following), text, next_text)


def _changes(function: UserFunction, node: ast.stmt) -> Iterator[tuple[str, str, SourceChange]]:
    match node:
        case ast.Expr(ast.Call() as call) | ast.Assign(_, ast.Call() as call) | ast.Return(ast.Call() as call):
            if gate := called_gate(function, call):
                yield from _gate_changes(node, call, gate)
            elif isinstance(node, ast.Expr):
                for operator, description, text in call_changes(function, call):
                    yield operator, description, ReplaceStatement(text)
        case ast.With() if plain := without_dagger(node):
            yield "drop-dagger", "drop the `dagger`", ReplaceStatement(plain)
        case ast.If(test=test) if _acts_on_qubits(function, node):
            yield ("drop-correction", f"never take the branch `if {ast.unparse(test)}`", ChangeTest(invert=False))
            yield "invert-correction", f"invert the test `{ast.unparse(test)}`", ChangeTest(invert=True)
        case ast.If(test=test) if _aborts(node):
            yield "drop-check", f"never take the branch `if {ast.unparse(test)}`", ChangeTest(invert=False)
        case ast.While(test=test) if not isinstance(test, ast.Constant) and _acts_on_qubits(function, node):
            yield "drop-check", f"never enter the loop `while {ast.unparse(test)}`", ChangeTest(invert=False)
        case ast.For(iter=ast.Call(func=ast.Name(id="range"), args=[_] | [_, _]) as bounds):
            loop = f"the loop over `{ast.unparse(bounds)}`"
            yield "start-late", f"start {loop} one later", ShiftBound(start=True, by=1)
            yield "stop-early", f"stop {loop} one earlier", ShiftBound(start=False, by=-1)
            yield "stop-late", f"stop {loop} one later", ShiftBound(start=False, by=1)


def called_gate(function: UserFunction, call: ast.Call) -> Gate | None:
    """The gate that this is a plain call of, if it is one."""
    callee = function.lookup(call.func)
    if not isinstance(callee, Gate):
        return None
    plain = not call.keywords and not any(isinstance(argument, ast.Starred) for argument in call.args)
    return callee if plain and len(call.args) >= GATES[callee.name] else None


def _aborts(branch: ast.If) -> bool:
    calls = (node for statement in branch.body for node in ast.walk(statement) if isinstance(node, ast.Call))
    return any(ast.unparse(call.func).rpartition(".")[2] in _ABORTS for call in calls)


def _acts_on_qubits(function: UserFunction, branch: ast.If | ast.While) -> bool:
    # A retry typically assigns what a function has prepared afresh.
    statements = (ast.Expr, ast.Assign) if isinstance(branch, ast.While) else (ast.Expr,)

    def applies_gate(node: ast.AST) -> bool:
        if isinstance(node, statements) and isinstance(node.value, ast.Call):
            return isinstance(function.lookup(node.value.func), UserFunction | Indirect | Gate)
        return isinstance(node, ast.Call) and called_gate(function, node) is not None

    return any(applies_gate(node) for statement in branch.body for node in ast.walk(statement))


def _gate_changes(
    node: ast.Expr | ast.Assign | ast.Return, call: ast.Call, gate: Gate
) -> Iterator[tuple[str, str, SourceChange]]:
    qubits, shown = GATES[gate.name], f"`{ast.unparse(call)}`"
    family = f"{HELPER}{'functional_' if gate.functional else ''}"

    def with_value(value: ast.expr) -> ReplaceStatement:
        changed = copy.copy(node)
        changed.value = value
        return ReplaceStatement(ast.unparse(changed))

    def with_call(arguments: list[ast.expr], callee: ast.expr = call.func) -> ReplaceStatement:
        return with_value(ast.Call(callee, arguments, []))

    def with_argument(index: int, text: str) -> ReplaceStatement:
        return with_call([*call.args[:index], expression(text), *call.args[index + 1 :]])

    if gate.functional:
        operands = call.args[:qubits]
        deleted = with_value(operands[0] if qubits == 1 else ast.Tuple(operands))
    else:
        deleted = ReplaceStatement("pass")
    yield "delete", f"delete {shown}", deleted
    if not gate.passed and (relative := _RELATIVES.get(gate.name)):
        yield (f"use-{relative}", f"use {relative} in {shown}", with_call(call.args, expression(family + relative)))
    if gate.name in _DIRECTED and not gate.functional:
        swapped = list(call.args)
        swapped[qubits - 2], swapped[qubits - 1] = swapped[qubits - 1], swapped[qubits - 2]
        yield "swap", f"swap control and target in {shown}", with_call(swapped)
    for index in range(qubits, len(call.args)):
        for operator, pattern in _ANGLE_CHANGES.items():
            change = with_argument(index, pattern.format(ast.unparse(call.args[index])))
            yield f"{operator}-angle", f"{operator} the angle in {shown}", change
    for index, operand in enumerate(call.args[:qubits]):
        qubit = ast.unparse(operand)
        for stray in INSERTED:
            operator = f"insert-{stray}" + (f"-{index}" if qubits > 1 else "")
            if gate.functional:
                change = with_argument(index, f"{family}{stray}({qubit})")
                yield operator, f"insert {stray}({qubit}) before {shown}", change
            elif isinstance(node, ast.Expr):
                yield operator, f"insert {stray}({qubit}) after {shown}", InsertAfter(stray, qubit)
