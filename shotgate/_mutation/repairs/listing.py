"""Listing the one-place edits of a function."""

import ast
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from shotgate._mutation.calls import call_changes
from shotgate._mutation.operators import called_gate
from shotgate._mutation.repairs.candidate import (
    FAR_OMISSION,
    NEAR_MISS,
    OMISSION,
    OTHER_CHOICE,
    SLIP,
    AddedGate,
    Candidate,
    TextEdit,
    excerpt,
)
from shotgate._mutation.repairs.expressions import ExpressionKind, variants
from shotgate._mutation.repairs.qubits import NamedQubits
from shotgate._sources.guppy.syntax import (
    CHOSEN_GATES,
    GATES,
    HELPER,
    Gate,
    Indirect,
    UserFunction,
    expression,
    position,
)

_FAMILIES = (CHOSEN_GATES, ("rx", "ry", "rz"), ("cx", "cz", "cy", "ch"))
_CLOSE = [set(each.split()) for each in ("s sdg t", "t tdg", "v vdg", "x z y", "h x", "rx ry rz", "cx cz")]
_NOT_CLIFFORD = ("t", "tdg", "ch")
_SYMMETRIC = ("cz", "zz_phase", "zz_max")


class EditLister:
    """Lists the edits of one function, whose file has this text."""

    def __init__(self, function: UserFunction, text: str) -> None:
        self._function, self._text, self._qubits = function, text, NamedQubits(function)
        calls = (node for node in ast.walk(function.tree) if isinstance(node, ast.Call))
        gates = [(call, gate) for call in calls if (gate := called_gate(function, call))]
        self._functional = any(gate.functional for _, gate in gates)
        self._prefix = next((re.sub(r"\w+$", "", ast.unparse(call.func)) for call, _ in gates), "")
        self._imports = [node for node in ast.parse(text).body if isinstance(node, ast.ImportFrom | ast.Import)]

    def candidates(self) -> Iterator[Candidate]:
        """Every edit."""
        return self._in_blocks(self._function.tree, self._function.can_branch)

    def _in_blocks(self, parent: ast.AST, can_branch: bool) -> Iterator[Candidate]:
        for block in (getattr(parent, name, []) for name in ("body", "orelse")):
            for index, node in enumerate(block):
                if isinstance(node, ast.FunctionDef):
                    yield from self._in_blocks(node, [ast.unparse(each) for each in node.decorator_list] == ["guppy"])
                    continue
                found = [*self._changes(node, block), *self._swaps(node, block[index + 1 : index + 2])]
                found += [
                    each for before in (False, True)[: 2 - bool(index)] for each in self._additions(node, block, before)
                ]
                yield from (each if can_branch else replace(each, switchable=False) for each in found)
                yield from self._in_blocks(node, can_branch and not isinstance(node, ast.With))

    def _candidate(self, node: ast.stmt, description: str, rank: int, *splices: TextEdit, **how: Any) -> Candidate:
        place: dict[str, Any] = {"file": self._function.file, "line": node.lineno, "at": position(node)}
        return Candidate(description=description, rank=rank, splices=splices, **place | how)

    def _source(self, node: ast.stmt | ast.expr) -> str:
        return ast.get_source_segment(self._text, node) or ast.unparse(node)

    def _rewritten(self, node: ast.stmt, rank: int, *splices: TextEdit, **how: Any) -> Candidate:
        """The edit that these splices within a statement, or within its header, make."""
        part = _header(node) or node
        start, end, _ = TextEdit.of(part, "")
        inside = [each for each in splices if start <= each.start <= end]
        new = excerpt(self._text, start, end, inside)
        code = ast.unparse(ast.parse(new) if part is node else expression(f"({new})"))
        if "added" not in how:
            how |= {"statements": ((position(node), code),)} if part is node else {"header": code}
        return self._candidate(node, f"change `{ast.unparse(part)}` to `{code}`", rank, *splices, **how)

    def _changes(self, node: ast.stmt, block: Sequence[ast.stmt]) -> Iterator[Candidate]:
        parts: list[tuple[ast.expr, ExpressionKind]] = []
        match node:
            case ast.If(body=[ast.Expr(ast.Call(called))]) if ast.unparse(called).split(".")[-1] == "panic":
                # The program's own check: to change it would hide the fault.
                pass
            case ast.If() | ast.While():
                parts = [(node.test, "test")]
            case ast.For(iter=ast.Call(ast.Name("range"), bounds, [])):
                parts = [(each, "integer") for each in bounds]
                yield from self._starts(node, bounds)
            case ast.Expr(ast.Call() as call) | ast.Assign(_, ast.Call() as call) if gate := called_gate(
                self._function, call
            ):
                count = GATES[gate.name]
                parts = [(each, "other" if index < count else "angle") for index, each in enumerate(call.args)]
                yield from self._gate_changes(node, call, gate)
                yield self._deletion(node, block)
            case ast.Expr(ast.Call() as call) if isinstance(self._function.lookup(call.func), UserFunction | Indirect):
                parts = [(each, "other") for each in call.args]
                yield from self._operand_changes(node, call, call.args)
                yield self._deletion(node, block)
            case ast.Assign(_, value) | ast.AugAssign(_, _, value) | ast.Return(ast.expr() as value) | ast.Expr(value):
                # Changing a size would change a type.
                parts = [] if re.search(r"\bfor\b|qubit\(", ast.unparse(value)) else [(value, "other")]
        for part, kind in parts:
            for variant in variants(part, kind):
                yield self._rewritten(
                    node,
                    variant.rank,
                    TextEdit.of(variant.node, variant.text),
                    keeps_clifford=kind in ("test", "integer"),
                )

    def _starts(self, node: ast.For, bounds: Sequence[ast.expr]) -> Iterator[Candidate]:
        stop = self._source(bounds[-1])
        if len(bounds) == 1:
            yield self._rewritten(node, NEAR_MISS, TextEdit.of(node.iter, f"range(1, {stop})"))
        elif len(bounds) == 2:
            yield self._rewritten(node, SLIP, TextEdit.of(node.iter, f"range({stop})"))

    def _deletion(self, node: ast.stmt, block: Sequence[ast.stmt]) -> Candidate:
        whole_lines = TextEdit((node.lineno, 0), ((node.end_lineno or 0) + 1, 0), "")
        splice = whole_lines if len(block) > 1 and self._has_own_lines(node) else TextEdit.of(node, "pass")
        return self._candidate(node, f"delete `{ast.unparse(node)}`", SLIP, splice, skips=True)

    def _has_own_lines(self, node: ast.stmt) -> bool:
        lines = self._text.encode().split(b"\n")
        before, after = (
            lines[node.lineno - 1][: node.col_offset],
            lines[(node.end_lineno or 0) - 1][node.end_col_offset :],
        )
        return not before.strip() and after.strip()[:1] in (b"", b"#")

    def _gate_changes(self, node: ast.stmt, call: ast.Call, gate: Gate) -> Iterator[Candidate]:
        operands = call.args[: GATES[gate.name]]
        qubits = tuple(map(ast.unparse, operands))
        family = next((each for each in _FAMILIES if gate.name in each and not gate.passed), ())
        for name in (each for each in family if each != gate.name):
            rank = NEAR_MISS if any({name, gate.name} <= each for each in _CLOSE) else OTHER_CHOICE
            splices = TextEdit.of(call.func, self._prefix + name), *self._importing(name)
            if name in (*CHOSEN_GATES, "cx", "cz") and isinstance(node, ast.Expr):
                how = {"skips": True, "added": AddedGate(name, qubits), "keeps_clifford": name not in _NOT_CLIFFORD}
                yield self._rewritten(node, rank, *splices, **how)
            else:
                found = self._rewritten(node, rank, *splices, keeps_clifford=False)
                helper = f"{HELPER}{'functional_' * gate.functional}{name}("
                code = found.statements[0][1].replace(f"{self._prefix}{name}(", helper, 1)
                yield replace(found, statements=((position(node), code),))
        if not gate.functional:
            yield from self._operand_changes(node, call, operands, gate)

    def _operand_changes(
        self, node: ast.stmt, call: ast.Call, operands: Sequence[ast.expr], gate: Gate | None = None
    ) -> Iterator[Candidate]:
        texts, others = list(map(ast.unparse, operands)), self._qubits.beside(node, before=True)

        def changed(rank: int, new: Mapping[int, str]) -> Candidate:
            splices = (TextEdit.of(operands[index], text) for index, text in new.items())
            if not (gate and gate.name in (*CHOSEN_GATES, "cx", "cz") and not gate.passed):
                return self._rewritten(node, rank, *splices)
            qubits = tuple(new.get(index, text) for index, text in enumerate(texts))
            return self._rewritten(node, rank, *splices, skips=True, added=AddedGate(gate.name, qubits))

        if gate:
            pairs = [] if gate.name in _SYMMETRIC else list(itertools.combinations(range(len(texts)), 2))
        else:
            names = (name.split("-") for name, _, _ in call_changes(self._function, call) if "registers" in name)
            pairs = [(int(first), int(second)) for *_, first, second in names]
        yield from (changed(SLIP, {first: texts[second], second: texts[first]}) for first, second in pairs)
        for index in (index for index, text in enumerate(texts) if text in others):
            yield from (changed(NEAR_MISS, {index: other}) for other in others if other not in texts)

    def _swaps(self, node: ast.stmt, following: Sequence[ast.stmt]) -> Iterator[Candidate]:
        for other in following:
            if all(isinstance(each, ast.Expr) and isinstance(each.value, ast.Call) for each in (node, other)):
                ours, theirs = ast.unparse(node), ast.unparse(other)
                splices = TextEdit.of(node, self._source(other)), TextEdit.of(other, self._source(node))
                statements = (position(node), theirs), (position(other), ours)
                yield self._candidate(
                    node, f"run `{theirs}` before `{ours}`", NEAR_MISS, *splices, statements=statements
                )

    def _additions(self, node: ast.stmt, block: Sequence[ast.stmt], before: bool) -> Iterator[Candidate]:
        if (not before and isinstance(node, ast.Return | ast.Break | ast.Continue)) or (
            isinstance(getattr(node, "value", None), ast.Constant) and before
        ):
            return
        qubits, index = self._qubits.beside(node, before=before), block.index(node)
        around = "\n".join(map(ast.unparse, block[index : index + 2 - before]))
        gates: list[tuple[str, tuple[str, ...]]] = [(gate, (qubit,)) for qubit in qubits for gate in CHOSEN_GATES]
        gates += [("cx", pair) for pair in itertools.permutations(qubits, 2)]
        gates += [("cz", pair) for pair in itertools.combinations(qubits, 2)]
        for gate, operands in gates:
            code = f"{', '.join(operands)} = " * self._functional + f"{self._prefix}{gate}({', '.join(operands)})"
            # A gate is usually written beside the others on its qubits.
            is_near = any(re.search(rf"(?<![\w.]){re.escape(each)}(?!\w)", around) for each in operands)
            splice = self._insertion(node, code, before)
            yield self._candidate(
                node,
                f"add `{code}` {'before' if before else 'after'} `{ast.unparse(node).partition('\n')[0]}`",
                OMISSION if is_near and gate not in ("v", "vdg", "y") else FAR_OMISSION,
                splice,
                *self._importing(gate),
                line=splice.start[0] + splice.text.startswith("\n"),
                added=AddedGate(gate, operands, before),
                keeps_clifford=gate not in _NOT_CLIFFORD,
            )

    def _insertion(self, node: ast.stmt, code: str, before: bool) -> TextEdit:
        start, end, _ = TextEdit.of(node, "")
        if not self._has_own_lines(node):
            return TextEdit(start, start, f"{code}; ") if before else TextEdit(end, end, f"; {code}")
        lines = self._text.split("\n")
        indent, last = lines[node.lineno - 1][: node.col_offset], (end[0], len(lines[end[0] - 1].encode()))
        return TextEdit(start, start, f"{code}\n{indent}") if before else TextEdit(last, last, f"\n{indent}{code}")

    def _importing(self, gate: str) -> list[TextEdit]:
        """The import that the file needs for this gate, if it lacks one."""
        module = "guppylang.std.quantum" + ".functional" * self._functional
        for node in self._imports:
            names = {each.asname or each.name for each in node.names}
            if gate in names or ("*" in names and getattr(node, "module", None) == module):
                return []
        if self._prefix or not self._imports:
            return []
        place = (self._imports[-1].end_lineno or 0) + 1, 0
        return [TextEdit(place, place, f"from {module} import {gate}\n")]


def _header(node: ast.stmt) -> ast.expr | None:
    return node.test if isinstance(node, ast.If | ast.While) else node.iter if isinstance(node, ast.For) else None
