"""Which qubits a function could name between two of its statements. A wrong guess only costs a build that fails."""

import ast
import itertools
import re
from collections.abc import Iterator

from shotgate._mutation.repairs.candidate import TextEdit
from shotgate._sources.guppy.syntax import GATES, Gate, UserFunction, expression

_TAKING_ONE_QUBIT = ("measure", "discard", "reset", "project_z", "measure_and_reset")
_QUBIT_ARRAY = re.compile(r"array\[qubit, (\d+)\]|array\(\(?qubit\(\) for \w+ in range\((\d+)\)")
_MOST_ELEMENTS, _MOST_QUBITS = 8, 10


class NamedQubits:
    """The expressions that stand for one qubit in a function."""

    def __init__(self, function: UserFunction) -> None:
        self._function = function
        parameters = [*function.tree.args.posonlyargs, *function.tree.args.args]
        kinds = {each.arg: ast.unparse(each.annotation) if each.annotation else "" for each in parameters}
        self._parameters = set(kinds)
        self._borrowed = {name for name, kind in kinds.items() if "owned" not in kind}
        names = (node for node in ast.walk(function.tree) if isinstance(node, ast.Name))
        self._names = sorted(names, key=lambda node: (node.lineno, node.col_offset))
        self._loops = [node for node in ast.walk(function.tree) if isinstance(node, ast.For)]
        found = [each for name, kind in kinds.items() for each in _qubits_in(name, kind.partition(" @")[0])]
        self._expressions = list(dict.fromkeys([*found, *self._in_body()]))

    def _in_body(self) -> Iterator[str]:
        for node in ast.walk(self._function.tree):
            if isinstance(node, ast.Assign):
                sides = [each.elts if isinstance(each, ast.Tuple) else [each] for each in (node.targets[0], node.value)]
                for target, value in zip(*sides, strict=False):
                    yield from _qubits_in(ast.unparse(target), ast.unparse(value))
            elif isinstance(node, ast.Call):
                gate, name = self._function.lookup(node.func), ast.unparse(node.func).rpartition(".")[2]
                operands = node.args[: GATES[gate.name] if isinstance(gate, Gate) else int(name in _TAKING_ONE_QUBIT)]
                plain = (each for each in operands if not any(isinstance(part, ast.Call) for part in ast.walk(each)))
                yield from map(ast.unparse, plain)

    def beside(self, statement: ast.stmt, *, before: bool) -> list[str]:
        """Those that are there just before the statement, or just after it."""
        start, end, _ = TextEdit.of(statement, "")
        usable = (each for each in self._expressions if self._is_usable(each, statement, start if before else end))
        return list(itertools.islice(usable, _MOST_QUBITS))

    def _is_usable(self, text: str, statement: ast.stmt, place: tuple[int, int]) -> bool:
        root = re.split(r"\W", text)[0]
        names = {node.id for node in ast.walk(expression(text)) if isinstance(node, ast.Name)}
        if not all(self._is_bound(name, statement, place) for name in names):
            return False
        # A qubit that is used later hasn't been measured or given away yet.
        later = (node for node in self._names if node.id == root and (node.lineno, node.col_offset) >= place)
        following = next(later, None)
        if following is None:
            return root in self._borrowed
        return any(
            node.id == root and node.lineno == following.lineno and isinstance(node.ctx, ast.Load)
            for node in self._names
        )

    def _is_bound(self, name: str, statement: ast.stmt, place: tuple[int, int]) -> bool:
        loops = [loop for loop in self._loops if name in (getattr(each, "id", None) for each in ast.walk(loop.target))]
        if loops:
            return any(statement is not loop and statement in ast.walk(loop) for loop in loops)
        stores = [
            (node.lineno, node.col_offset)
            for node in self._names
            if node.id == name and isinstance(node.ctx, ast.Store)
        ]
        return name in self._parameters or not stores or stores[0] < place


def _qubits_in(name: str, kind: str) -> list[str]:
    """`kind` is a type, or what is assigned."""
    if found := _QUBIT_ARRAY.match(kind):
        return [f"{name}[{index}]" for index in range(min(int(found[1] or found[2]), _MOST_ELEMENTS))]
    if kind.startswith("array(qubit(), "):
        return [f"{name}[{index}]" for index in range(min(kind.count("qubit()"), _MOST_ELEMENTS))]
    return [name] if kind in ("qubit", "qubit()") else []
