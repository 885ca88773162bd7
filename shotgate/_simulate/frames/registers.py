"""Giving a marked circuit its inputs, and keeping its registers as they leave."""

import enum
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from shotgate._circuit.circuit import (
    UNFINISHED,
    Apply,
    Circuit,
    CircuitStep,
    ComputedGate,
    End,
    Free,
    Measure,
    StateOutput,
)
from shotgate._circuit.logic import FALSE, TRUE, Bit
from shotgate._errors import CannotFollow
from shotgate._model.circuit import Kind, Operation
from shotgate._model.registers import ENTERING, LEAVING
from shotgate._quantum.named_gates import native_gates


class Start(enum.Enum):
    """How a qubit of a borrowed register starts."""

    ZERO = enum.auto()
    ONE = enum.auto()
    # 0 or 1 by a coin, so that the branches range over the basis inputs.
    EITHER = enum.auto()
    # In a Bell pair with a partner on a new wire. The final state is then the subroutine's Choi state.
    ENTANGLED = enum.auto()


class PreparedCircuit(NamedTuple):
    """A circuit at whose end every wire is at 0 or 1, but for the partners and the outputs."""

    circuit: Circuit
    # The wire of each ENTANGLED qubit's partner, and the result that is the value of each EITHER qubit.
    partners: list[int]
    inputs: list[Bit]
    # The wire of each qubit of the registers at the end, and the result of each that is measured there.
    outputs: list[int]
    measured: list[Bit]


def prepared(circuit: Circuit, starts: Sequence[Start], measured: Sequence[int] = ()) -> PreparedCircuit:
    """`starts` has one for each borrowed qubit. `measured` are places among the qubits of all the registers."""
    marks = [step for step in circuit.steps if isinstance(step, StateOutput)]
    width = max(circuit.width, 1 + max((wire for mark in marks for wire in mark.wires), default=0))
    if any(mark.tag == ENTERING and mark.guard != TRUE for mark in marks):
        raise CannotFollow("Results decide where its registers enter.")
    partners, inputs, steps, waiting = list[int](), list[Bit](), list[CircuitStep](), iter(starts)
    for step in circuit.steps:
        for wire in step.wires if isinstance(step, StateOutput) and step.tag == ENTERING else ():
            if (start := next(waiting)) is Start.ONE:
                steps += _gate("x", wire)
            elif start is Start.EITHER:
                inputs.append(circuit.logic.variable())
                steps += [*_gate("h", wire), Measure(TRUE, Operation(Kind.MEASURE, (wire,)), inputs[-1])]
            elif start is Start.ENTANGLED:
                partners.append(width + len(partners))
                steps += [*_gate("h", partners[-1]), *_gate("cx", partners[-1], wire)]
        steps.append(step)
    steps, outputs = _left_in_place(steps) or _moved_out(circuit, steps, width + len(partners))
    steps += (Free(TRUE, wire) for wire in sorted(set(range(width)).difference(outputs)))
    results = [circuit.logic.variable() for _ in measured]
    for place, result in zip(measured, results, strict=True):
        steps.append(Measure(TRUE, Operation(Kind.MEASURE, (outputs[place],)), result))
    return PreparedCircuit(replace(circuit, steps=steps), partners, inputs, outputs, results)


def with_state_at_endings(ready: PreparedCircuit, tag: str, wires: Sequence[int]) -> Circuit:
    """The circuit, in which a shot that exits or panics first outputs the state of these wires under this tag.

    Such a shot loses its qubits, so every wire but the partners is reset before that.
    """
    lost, steps = sorted(set(range(ready.circuit.width)).difference(ready.partners)), list[CircuitStep]()
    for step in ready.circuit.steps:
        if isinstance(step, End) and step.ending != UNFINISHED:
            steps += (Apply(step.guard, Operation(Kind.RESET, (wire,))) for wire in lost)
            steps.append(StateOutput(step.guard, tag, tuple(wires)))
        steps.append(step)
    return replace(ready.circuit, steps=steps)


def _gate(name: str, *wires: int) -> Iterator[Apply]:
    return (Apply(TRUE, operation) for operation in native_gates(name, wires, ()))


def _left_in_place(steps: Sequence[CircuitStep]) -> tuple[list[CircuitStep], list[int]] | None:
    """Without the Free of each qubit that has left. None if results decide its wire, or the wire is used again."""
    kept, outputs = list[CircuitStep](), dict[int, None]()
    for step in steps:
        if isinstance(step, StateOutput) and step.tag == LEAVING:
            if step.guard != TRUE:
                return None
            outputs |= dict.fromkeys(step.wires)
        elif isinstance(step, Apply | Measure | ComputedGate) and any(wire in outputs for wire in step.operation.wires):
            return None
        if not (isinstance(step, Free) and step.wire in outputs):
            kept.append(step)
    return kept, list(outputs)


def _moved_out(circuit: Circuit, steps: Sequence[CircuitStep], first: int) -> tuple[list[CircuitStep], list[int]]:
    """With each qubit swapped onto a new wire just before it leaves."""
    logic, moved = circuit.logic, list[CircuitStep]()
    # The branches on which each number of qubits has left so far.
    counts = {0: TRUE}
    for step in steps:
        if isinstance(step, StateOutput) and step.tag == LEAVING:
            before, counts = counts, defaultdict[int, Bit](int)
            for count, condition in before.items():
                here = logic.and_(condition, step.guard) if circuit.solver.is_possible(condition, step.guard) else FALSE
                counts[count] = logic.xor(counts[count], logic.xor(condition, here))
                if here != FALSE:
                    counts[count + len(step.wires)] = logic.xor(counts[count + len(step.wires)], here)
                    moved += (
                        gate for at, wire in enumerate(step.wires) for gate in _swap(here, wire, first + count + at)
                    )
        moved.append(step)
    return moved, list(range(first, first + max(counts)))


def _swap(guard: Bit, *wires: int) -> Iterator[Apply]:
    """Quarter turns about XX, YY and ZZ."""
    for kind, axis in ((Kind.RPP, (0.0,)), (Kind.RPP, (math.pi / 2,)), (Kind.RZZ, ())):
        yield Apply(guard, Operation(kind, wires, (math.pi / 2, *axis)))
