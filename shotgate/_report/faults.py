"""Fatal faults as a report holds them: witnesses with their lines, and a stretch of circuit to draw."""

from typing import Self

from shotgate._checks.faults import wording as fault_wording
from shotgate._files import shown
from shotgate._model.faults import FatalFaults, Witness
from shotgate._report.parts import ReportPart

# Operations to draw. A path that hangs has hundreds of thousands.
_MOST_DRAWN = 1500


class FaultWitness(ReportPart):
    """One fatal set of faults in words, and the file and line of each of its faults whose line is known."""

    text: str
    lines: list[tuple[str, int]]

    @classmethod
    def of(cls, witness: Witness) -> Self:
        """The witness in the report's terms."""
        lines = [(shown(each.file), each.line) for each in witness.lines.values()]
        return cls(text=fault_wording.witness(witness), lines=lines)


class FaultMap(ReportPart):
    """The smallest witnesses, and the path of the first with the places where a fault is part of a fatal set."""

    witnesses: list[FaultWitness]
    # The name and the qubits of each operation, from the one numbered `start`, out of `length`.
    operations: list[tuple[str, tuple[int, ...]]]
    start: int
    length: int
    # By the operation's number, the faults there in words.
    places: dict[int, list[str]]
    # The operations of the first witness.
    chosen: list[int]

    @classmethod
    def of(cls, fatal: FatalFaults) -> Self:
        """The map of these faults."""
        first = fatal.witnesses[0]
        operations, chosen = first.harm.route.operations, [fault.operation for fault in first.faults]
        start = max(0, min(min(chosen, default=0) - _MOST_DRAWN // 4, len(operations) - _MOST_DRAWN))
        places: dict[int, list[str]] = {}
        for fault in fatal.places:
            if start <= fault.operation < start + _MOST_DRAWN:
                text = fault_wording.fault_text(fault, operations[fault.operation])
                places.setdefault(fault.operation, []).append(text)
        return cls(
            witnesses=list(map(FaultWitness.of, fatal.witnesses)),
            operations=[(each.kind.name.lower(), each.wires) for each in operations[start : start + _MOST_DRAWN]],
            start=start,
            length=len(operations),
            places=places,
            chosen=chosen,
        )
