"""A circuit's file as one fixed circuit, with no build."""

import functools
import itertools
from collections.abc import Sequence
from pathlib import Path

from shotgate._errors import CannotFollow, Location
from shotgate._model.circuit import Kind, Operation, Record
from shotgate._model.fixed_circuit import FixedCircuit, laid_out, parities_of
from shotgate._model.lines import Frame
from shotgate._model.outcomes import Shot, make_shot
from shotgate._model.registers import ENTERING, LEAVING, Mark, Register, places
from shotgate._quantum.named_gates import native_gates
from shotgate._sources.circuits.listing import BARRIER, LOGIC, MEASURE, RESET, Conditional, Listing


def fixed_listing(listing: Listing, file: Path) -> FixedCircuit | None:
    """None if it has a condition, or acts on a qubit after measuring it. Those take a build."""
    count = sum(listing.quantum.values())
    operations = [Operation(Kind.RESET, (qubit,)) for qubit in range(count)]
    lines, results = (
        [listing.declared_at.get(name, 0) for name, width in listing.quantum.items() for _ in range(width)],
        list[int](),
    )
    for step in listing.steps:
        if isinstance(step, Conditional) or step.name == LOGIC:
            return None
        if step.name in (MEASURE, RESET):
            operations.append(Operation(Kind.MEASURE if step.name == MEASURE else Kind.RESET, step.qubits))
            results += step.bits
        elif step.name != BARRIER:
            operations += native_gates(step.name, step.qubits, step.values)
        lines += [step.line] * (len(operations) - len(lines))
    where = places(Register(name, width) for name, width in listing.classical.items()) if results else {}

    def shot(record: Record) -> Shot:
        bits = dict(zip(results, map(bool, record), strict=True))
        return make_shot((name, [bits.get(place, False) for place in its]) for name, its in where.items())

    def reports(records: Sequence[Record]) -> list[Shot]:
        return list(map(shot, records))

    wires = tuple(range(count))
    try:
        return laid_out(
            operations,
            [] if results else [Mark(ENTERING, count, wires), Mark(LEAVING, len(operations), wires)],
            registers=() if results else tuple(itertools.starmap(Register, listing.quantum.items())),
            reports=reports,
            parities=functools.cache(lambda: parities_of(reports, len(results))),
            stacks=functools.cache(lambda: [(Frame(Location(file, line)),) for line in lines]),
        )
    except CannotFollow:
        return None
