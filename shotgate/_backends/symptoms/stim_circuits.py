"""A program's one circuit as Stim takes it, with any detectors and observables."""

import functools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from shotgate._model.circuit import Kind, Operation
from shotgate._model.noise import PauliNoise
from shotgate._quantum.gates import clifford_images
from shotgate._quantum.paulis import letters_of
from shotgate._quantum.stim_text import stim_lines


@functools.cache
def _steps(kind: Kind, angles: tuple[float, ...]) -> list[tuple[str, list[int]]]:
    """Stim's gates for a native one, each with its qubits among the native gate's."""
    import stim

    images = clifford_images(kind, angles) or []
    paulis = [sign * stim.PauliString(letters_of(number, len(images) // 2)) for sign, number in images]
    tableau = stim.Tableau.from_conjugated_generators(xs=paulis[::2], zs=paulis[1::2])
    for name, gate in stim.gate_data().items():
        if gate.is_unitary and not gate.takes_pauli_targets and gate.tableau == tableau:
            return [(name, list(range(len(tableau))))]
    return [(step.name, [target.value for target in step.targets_copy()]) for step in tableau.to_circuit()]


def _gate(operation: Operation) -> Iterator[str]:
    for name, places in _steps(operation.kind, operation.angles):
        yield f"{name} {' '.join(str(operation.wires[place]) for place in places)}"


def stim_text(
    operations: Sequence[Operation],
    noise: PauliNoise,
    detectors: Sequence[Collection[int]] = (),
    observables: Sequence[Collection[int]] = (),
) -> str:
    """Each parity is given by the numbers of its measurements. Stim's read-out errs alike both ways, at their mean."""
    count = sum(operation.kind is Kind.MEASURE for operation in operations)

    def records(numbers: Collection[int]) -> str:
        return "".join(f" rec[{number - count}]" for number in sorted(numbers))

    lines = list(stim_lines(operations, replace(noise, p_meas=sum(noise.misreads) / 2, p_meas_of_1=None), _gate))
    lines += [f"DETECTOR{records(each)}" for each in detectors]
    lines += [f"OBSERVABLE_INCLUDE({index}){records(each)}" for index, each in enumerate(observables)]
    return "".join(f"{line}\n" for line in lines)


def stim_circuit(text: str) -> Any:
    """The circuit with this text."""
    import stim

    return stim.Circuit(text)
