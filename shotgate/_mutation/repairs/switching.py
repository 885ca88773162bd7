"""Putting many candidates into one build, where a run-time argument picks one."""

import ast
import copy
from collections.abc import Hashable, Sequence
from pathlib import Path

from shotgate._mutation.repairs.candidate import Candidate
from shotgate._sources.guppy.syntax import CHOSEN_GATES, HELPER, Position, UserFunction, expression, position, prepend

_PICKED = f"{HELPER}picked"
# A candidate's number has three fields. From the lowest: which gate is added, where, and which statement is replaced.
_GATE_BITS, _SITE_BITS = 4, 20

# Where gates may be added: a statement, whether before it, and the qubits.
type _Site = tuple[Path, Position, bool, tuple[str, ...]]


class Switchboard:
    """Numbers some candidates, and rewrites functions so that each number has its effect.

    Branches are slow to compile, so all the gates that may be added to the same qubits at one place share one.
    """

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self._candidates = candidates
        self._sites: dict[_Site, int] = {}
        self._replaced: dict[Hashable, int] = {}
        self.numbers = {each: self._number(each) for each in candidates}

    def _number(self, candidate: Candidate) -> int:
        site = gate = replaced = 0
        if added := candidate.added:
            qubits = tuple(sorted(added.qubits))
            site = self._sites.setdefault((candidate.file, candidate.at, added.before, qubits), len(self._sites) + 1)
            gate = (
                CHOSEN_GATES.index(added.gate)
                if len(qubits) == 1
                else 2
                if added.gate == "cz"
                else int(qubits != added.qubits)
            )
        if candidate.skips or not added:
            replaced = self._replaced.setdefault(_replacement(candidate), len(self._replaced) + 1)
        return (replaced << _SITE_BITS | site) << _GATE_BITS | gate

    def _picks(self, candidate: Candidate) -> str:
        return f"{_PICKED} >> {_SITE_BITS + _GATE_BITS} == {self._replaced[_replacement(candidate)]}"

    def rewrite(self, function: UserFunction) -> ast.FunctionDef | None:
        """The function with the candidates that are in it. None if there are none."""
        places = {position(node) for node in ast.walk(function.tree) if isinstance(node, ast.stmt)}
        if not (its := [each for each in self._candidates if each.file == function.file and each.at in places]):
            return None
        tree = copy.deepcopy(function.tree)
        self._rewrite_function(
            tree,
            list({_replacement(each): each for each in its if each.skips or not each.added}.values()),
            function.file,
        )
        return tree

    def _rewrite_function(self, tree: ast.FunctionDef, replacing: Sequence[Candidate], file: Path) -> None:
        self._rewrite_blocks(tree, replacing, file)
        own = (
            node
            for statement in tree.body
            if not isinstance(statement, ast.FunctionDef)
            for node in ast.walk(statement)
        )
        if any(isinstance(node, ast.Name) and node.id == _PICKED for node in own):
            prepend(tree, f"{_PICKED} = {HELPER}read_switch()")

    def _rewrite_blocks(self, parent: ast.stmt, replacing: Sequence[Candidate], file: Path) -> None:
        for name in (name for name in ("body", "orelse") if hasattr(parent, name)):
            block: list[ast.stmt] = []
            for node in getattr(parent, name):
                at = position(node)
                (self._rewrite_function if isinstance(node, ast.FunctionDef) else self._rewrite_blocks)(
                    node, replacing, file
                )
                block += [
                    *self._added(file, at, before=True),
                    self._switched(node, replacing),
                    *self._added(file, at, before=False),
                ]
            setattr(parent, name, block)

    def _added(self, file: Path, at: Position, *, before: bool) -> list[ast.stmt]:
        lines = [
            f"if ({_PICKED} >> {_GATE_BITS}) & {2**_SITE_BITS - 1} == {number}: "
            f"{HELPER}chosen_{'pair_' * (len(qubits) - 1)}gate({', '.join(qubits)}, {_PICKED} & {2**_GATE_BITS - 1})"
            for (*place, qubits), number in self._sites.items()
            if place == [file, at, before]
        ]
        return ast.parse("\n".join(lines)).body

    def _switched(self, node: ast.stmt, replacing: Sequence[Candidate]) -> ast.stmt:
        at, switched = position(node), node
        for each in replacing:
            if each.at == at and each.header:
                _switch_header(node, expression(each.header), self._picks(each))
            elif code := "pass" if each.skips and each.at == at else dict(each.statements).get(at):
                switched = ast.If(expression(self._picks(each)), ast.parse(code).body, [switched])
        return switched


def _replacement(candidate: Candidate) -> Hashable:
    """Equal for all candidates that leave the same statement out."""
    return (candidate.file, candidate.at) if candidate.skips else candidate


def _switch_header(node: ast.stmt, new: ast.expr, picked: str) -> None:
    if isinstance(node, ast.If | ast.While):
        sides = (f"(True if ({ast.unparse(each)}) else False)" for each in (new, node.test))
        node.test = expression(f" if {picked} else ".join(sides))
    elif isinstance(node, ast.For) and isinstance(node.iter, ast.Call) and isinstance(new, ast.Call):
        both = ([ast.Constant(0), *call.args] if len(call.args) == 1 else call.args for call in (new, node.iter))
        pairs = (tuple(map(ast.unparse, pair)) for pair in zip(*both, strict=True))
        node.iter.args = [
            expression(old if its == old else f"int({its}) if {picked} else int({old})") for its, old in pairs
        ]
