"""Proving from a compiled program that no measurement result steers it.

The walk follows each result through the HUGR's dataflow. A result may be reported, stored and computed with. It may
also choose a branch, if neither side loops or has an effect, and then whatever the sides disagree on depends on it.
If nothing else ever sees a result, every shot asks for the same operations, reports the same tags and ends alike,
given the same random draws. docs/exact.md has the argument.
"""

import functools
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from hugr import Hugr, Node, OutPort, ops
from hugr.package import Package

from shotgate._selene.dependence import Dependence, chosen_by_a_result, either
from shotgate._selene.hugr_operations import Extension, Steered

type _Dependences = list[Dependence]


class Steering(NamedTuple):
    """What the walk found."""

    # Why a result may steer the program. None if none can.
    reason: str | None
    # Whether, besides, each value that it reports is a parity of results or free of them.
    reports_parities: bool = False


def steering_in(package: Package) -> Steering:
    """What results can do to the package's entrypoint."""
    if len(package.modules) != 1:
        return Steering("it has several modules")
    walk = _Walk(package.modules[0])
    try:
        walk.enter()
    except Steered as steered:
        return Steering(steered.args[0])
    except RecursionError:
        return Steering("its code nests too deeply to follow")
    return Steering(None, walk.keeps_parities)


def _shapes(row: Sequence[Dependence]) -> Hashable:
    return tuple(each.shape for each in row)


def _others(row: Sequence[Dependence]) -> _Dependences:
    return [each.another() for each in row]


def _merged(rows: Sequence[_Dependences], *, by_a_result: bool = False) -> _Dependences:
    return [(chosen_by_a_result if by_a_result else either)(values) for values in zip(*rows, strict=True)]


class _Walk:
    """A region is `guarded` where results may decide whether it runs."""

    def __init__(self, hugr: Hugr[Any]) -> None:
        self._hugr = hugr
        self.keeps_parities = True
        # Shared by all regions, since one may read a value of a region around it or before it.
        self._values: dict[OutPort, Dependence] = {}
        self._returned: dict[tuple[Node, Hashable, bool], _Dependences] = {}
        self._calling: list[Node] = []
        self._order = functools.cache(lambda parent: list(hugr.sorted_region_nodes(parent)))
        self._extension = functools.cache(lambda node: Extension.of(hugr[node].op))
        self._brings_results = functools.cache(self._may_bring_results)
        self._joins = functools.cache(self._post_dominators)

    def enter(self) -> None:
        if not isinstance(op := self._hugr.entrypoint_op(), ops.FuncDefn):
            raise Steered("its entrypoint isn't a function")
        self._call(self._hugr.entrypoint, [Dependence() for _ in op.inputs], guarded=False)

    def _op(self, node: Node) -> Any:
        return self._hugr[node].op

    def _target(self, node: Node) -> Node:
        """The function that a node calls or loads."""
        [port] = self._hugr.linked_ports(node.inp(len(self._op(node).outer_signature().input)))
        return port.node

    @functools.cached_property
    def _loaded(self) -> list[Node]:
        """Every function that is used as a value."""
        nodes = (node for node, data in self._hugr.nodes() if isinstance(data.op, ops.LoadFunc))
        return list(dict.fromkeys(map(self._target, nodes)))

    def _may_bring_results(self, function: Node) -> bool:
        waiting, seen = [function], {function}
        while waiting:
            if not isinstance(self._op(current := waiting.pop()), ops.FuncDefn):
                return True
            for node in self._hugr.descendants(current):
                op, extension = self._op(node), self._extension(node)
                if extension and extension.may_bring_results:
                    return True
                indirect = isinstance(op, ops.CallIndirect) or (extension and extension.takes_a_function)
                callees = [self._target(node)] if isinstance(op, ops.Call) else self._loaded if indirect else []
                waiting += [each for each in callees if each not in seen]
                seen.update(callees)
        return False

    def _call(self, function: Node, inputs: _Dependences, *, guarded: bool) -> _Dependences:
        if not isinstance(op := self._op(function), ops.FuncDefn):
            raise Steered("it calls an outside function")
        if not (guarded or self._brings_results(function) or any(each.anywhere for each in inputs)):
            return [Dependence() for _ in op.outputs]
        if (key := (function, _shapes(inputs), guarded)) not in self._returned:
            if function in self._calling:
                raise Steered("a function that has results calls itself")
            self._calling.append(function)
            self._returned[key] = self._region(function, _others(inputs), guarded)
            self._calling.pop()
        return _others(self._returned[key])

    def _call_value(self, node: Node, inputs: _Dependences, guarded: bool) -> _Dependences:
        """The callee is one of the functions that are used as values, perhaps under a modifier."""
        signature = self._op(node).outer_signature()
        if not (guarded or any(each.anywhere for each in inputs) or any(map(self._brings_results, self._loaded))):
            return [Dependence() for _ in signature.output]
        wraps = any(each and each.takes_a_function for each in map(self._extension, self._hugr))
        if wraps or inputs[0].anywhere:
            raise Steered("a result may reach a function that is passed as a value")
        sizes = len(inputs) - 1, len(signature.output)
        bodies = {each: self._op(each).signature.body for each in self._loaded}
        callees = [each for each, body in bodies.items() if (len(body.input), len(body.output)) == sizes]
        if not callees:
            raise Steered("it calls a function that isn't known")
        return _merged([self._call(each, inputs[1:], guarded=guarded) for each in callees])

    def _region(self, parent: Node, inputs: _Dependences, guarded: bool) -> _Dependences:
        outputs: _Dependences = []
        for node in self._order(parent):
            op = self._op(node)
            if isinstance(op, ops.Const | ops.FuncDefn | ops.FuncDecl):
                continue
            given = inputs if isinstance(op, ops.Input) else self._inputs(node, len(op.outer_signature().input))
            if isinstance(op, ops.Output):
                outputs = given
                continue
            for place, value in enumerate(self._outputs(node, given, guarded)):
                self._values[node.out(place)] = value
        return outputs

    def _inputs(self, node: Node, count: int) -> _Dependences:
        ports = [next(iter(self._hugr.linked_ports(node.inp(place))), None) for place in range(count)]
        if not all(port in self._values for port in ports):
            raise Steered("its code reads a value before it is made")
        return [self._values[port] for port in ports if port]

    def _outputs(self, node: Node, inputs: _Dependences, guarded: bool) -> _Dependences:
        op, extension = self._op(node), self._extension(node)
        if isinstance(op, ops.CallIndirect) or (extension and extension.takes_a_function):
            return self._call_value(node, inputs, guarded)
        if extension:
            self.keeps_parities &= extension.keeps_parities(inputs)
            return extension.outputs(inputs, guarded=guarded)
        match op:
            case ops.Input() if len(inputs) != len(op.types):
                raise Steered("its code passes values in a way that isn't known")
            case ops.Input():
                return inputs
            case ops.LoadConst() | ops.LoadFunc():
                return [Dependence()]
            case ops.Tag():
                return [Dependence.of_variant(op.tag, inputs)]
            case ops.Call():
                return self._call(self._target(node), inputs, guarded=guarded)
            case ops.DFG():
                return self._region(node, inputs, guarded)
            case ops.Conditional():
                return self._conditional(node, inputs, guarded)
            case ops.TailLoop() if not guarded:
                return self._loop(node, inputs)
            case ops.TailLoop():
                raise Steered("a result decides whether it reaches a loop")
            case ops.CFG():
                return self._graph(node, inputs, guarded)
        raise Steered(f"it has a `{type(op).__name__}`, which may do anything")

    def _conditional(self, node: Node, inputs: _Dependences, guarded: bool) -> _Dependences:
        choice, *rest = inputs
        self.keeps_parities &= not choice.tainted
        cases = zip(self._hugr.children(node), self._op(node).sum_ty.variant_rows, strict=True)
        rows = [
            self._region(case, [*choice.fields(variant, len(row)), *rest], guarded or choice.tainted)
            for variant, (case, row) in enumerate(cases)
        ]
        return _merged(rows, by_a_result=guarded or choice.tainted)

    def _loop(self, node: Node, inputs: _Dependences) -> _Dependences:
        op = self._op(node)
        while True:
            choice, *rest = self._region(node, _others(inputs), False)
            if choice.tainted:
                raise Steered("a result decides when a loop ends")
            again = _merged([inputs, [*choice.fields(0, len(op.just_inputs)), *rest]])
            if _shapes(again) == _shapes(inputs):
                return _others([*choice.fields(1, len(op.just_outputs)), *rest])
            inputs = again

    def _graph(self, graph: Node, inputs: _Dependences, guarded: bool) -> _Dependences:
        entry, end, *_ = self._hugr.children(graph)
        if guarded:
            return self._guarded_until(entry, end, inputs, ())
        # In the order that they are found, so that a block comes after those whose values it may read.
        states, before = {entry: _others(inputs)}, None
        while before != (before := {block: _shapes(row) for block, row in states.items()}):
            for block in [each for each in states if each != end]:
                for successor, row in self._leaving(block, _others(states[block]), None):
                    states[successor] = _merged([states.get(successor, row), row])
        return states.get(end) or [Dependence() for _ in self._op(graph).outputs]

    def _successors(self, block: Node) -> list[Node]:
        ports = (block.out(variant) for variant in range(len(self._op(block).sum_ty.variant_rows)))
        return [next(iter(self._hugr.linked_ports(port))).node for port in ports]

    def _leaving(
        self, block: Node, inputs: _Dependences, path: tuple[Node, ...] | None
    ) -> list[tuple[Node, _Dependences]]:
        """Where a block leads, with the values there. A guarded one has the `path` since the guard, and one end."""
        choice, *rest = self._region(block, inputs, path is not None)
        op = self._op(block)
        # HUGR's reader counts the other outputs into each variant's row as well, where the Output node has them once.
        repeated = len(rest) - len(op.other_outputs)
        rows = ([*choice.fields(i, len(row) - repeated), *rest] for i, row in enumerate(op.sum_ty.variant_rows))
        ways = list(zip(self._successors(block), rows, strict=True))
        if len(ways) == 1 or (path is None and not choice.tainted):
            return ways
        self.keeps_parities &= not choice.tainted
        if (join := self._joins(self._hugr[block].parent).get(block)) is None:
            raise Steered("a result decides whether it ends")
        arriving = [self._guarded_until(start, join, row, (*(path or ()), block)) for start, row in ways]
        return [(join, _merged(arriving, by_a_result=True))]

    def _guarded_until(self, block: Node, end: Node, values: _Dependences, path: tuple[Node, ...]) -> _Dependences:
        while block != end:
            if block in path or not isinstance(self._op(block), ops.DataflowBlock):
                raise Steered("a result decides whether it goes round a loop")
            [(following, values)] = self._leaving(block, values, path)
            block, path = following, (*path, block)
        return values

    def _post_dominators(self, graph: Node) -> dict[Node, Node]:
        """For each block, the first that every way from it to the end passes."""
        # Few programs branch on a result, and the others needn't pay for the import.
        import networkx

        _, end, *_ = blocks = self._hugr.children(graph)
        inner = (block for block in blocks if isinstance(self._op(block), ops.DataflowBlock))
        backwards = networkx.DiGraph([(successor, block) for block in inner for successor in self._successors(block)])
        backwards.add_node(end)
        return dict(networkx.immediate_dominators(backwards, end))
