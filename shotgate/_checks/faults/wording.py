"""Describing faults and fault sweeps for reports."""

from shotgate._model.circuit import Kind, Operation
from shotgate._model.faults import Fault, FaultSweep, Witness
from shotgate._model.lines import at_stack
from shotgate._quantum.paulis import letters_of


def fault_text(fault: Fault, operation: Operation) -> str:
    """A phrase for one fault, such as "X on qubit 2 before rzz(2, 3) (operation 17)". Qubits and operations are
    numbered from 0.
    """
    if operation.kind is Kind.MEASURE:
        return f"a flipped read-out of qubit {operation.wires[0]} (operation {fault.operation})"
    if operation.kind is Kind.RESET:
        return f"a flipped preparation of qubit {operation.wires[0]} (operation {fault.operation})"
    letters = letters_of(fault.pauli, 2)
    parts = [
        f"{letter} on qubit {wire}" for letter, wire in zip(letters, operation.wires, strict=False) if letter != "I"
    ]
    gate = f"{operation.kind.name.lower()}({', '.join(map(str, operation.wires))})"
    return f"{' with '.join(parts)} before {gate} (operation {fault.operation})"


def witness(found: Witness) -> str:
    """A sentence that gives one fatal set of faults, with their source lines where known, and what it leads to."""
    parts = []
    for fault in found.faults:
        where = at_stack(found.stacks[fault.operation]) if found.stacks else ""
        parts.append(fault_text(fault, found.harm.route.operations[fault.operation]) + where)
    text = f"{', then '.join(parts) or 'a shot with no fault'} {found.consequence}".removesuffix(".")
    return f"{text[0].upper()}{text[1:]}."


def summary(sweep: FaultSweep, alpha: float | None = None) -> str:
    """A sentence on how many sets of faults are fatal, out of how many, and how they were tried. With `alpha`, it also
    states the chance of missing one.
    """
    sets = f"{sweep.sets:,} " + ("single faults" if sweep.most == 1 else f"sets of up to {sweep.most} faults")
    paths = f", on {sweep.paths:,} paths" if sweep.paths > 1 else ""
    if sweep.by_symptom:
        paths = ", counting as one all faults that flip the same bits"
    if any(harm.sets == [()] for harm in sweep.harms):
        return "It goes wrong even with no fault."
    if not sweep.finished:
        return "The sweep was cut short after it found a fatal set, so there may be more."
    counts = f"{f'{sweep.fatal:,}' if sweep.fatal else 'None'} of {sets} {'are' if sweep.fatal > 1 else 'is'} fatal"
    if sweep.repeats is None:
        return f"{counts}{paths}. Every measurement result was followed."
    repeated = f"{counts}{paths}. Measurement results were sampled, with {sweep.repeats:,} repeats of each set"
    if alpha is None:
        return f"{repeated}, so more may be fatal."
    return f"{repeated}: one that does harm in a tenth of its shots is missed with a chance of at most {alpha:g}."


def too_few_accepted(share: float, repeats: int, needed: int) -> str:
    """The note for a sweep that found nothing, but whose repeats seldom met `given`."""
    return (
        f"No fatal set of faults was found, but only {100 * share:.2g}% of shots meet `given`, so each set needs "
        f"{needed:,} repeats, and it got {repeats:,}. Set `method: exact`, allow a longer `timeout`, or test a gadget "
        "that accepts more of its shots."
    )
