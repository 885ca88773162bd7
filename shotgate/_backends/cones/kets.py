"""The network for an ideal expectation: the rotations in the light cone, the product, and their mirror image."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from shotgate._backends.cones.contracting import Tensor
from shotgate._model.arrays import Complexes
from shotgate._model.circuit import Kind
from shotgate._quantum.gates import TO_Z, gate_matrix
from shotgate._quantum.pauli_strings import PauliString, letters_in, sign_of
from shotgate._quantum.paulis import LETTERS, MATRICES
from shotgate._quantum.rotations import Rotation

_ZERO = np.array([1, 0j])
_TO_Z = {"Z": np.eye(2, dtype=complex), **{letter: gate_matrix(Kind.RXY, angles) for letter, angles in TO_Z.items()}}
# An entry this small is what rounding has left of 0.
_NOTHING = 1e-15
# A rotation on more qubits is written as the sum of two products, and not as one table.
_WIDEST_TABLE = 4


class _Ket:
    """A rotation on several qubits is diagonal in its own basis, so it shares their indices and adds none."""

    def __init__(self) -> None:
        self.tensors: list[Tensor] = []
        self.indices: dict[int, int] = {}
        # One-qubit gates that haven't become a tensor yet. For a qubit with no index, its state.
        self.pending: defaultdict[int, Complexes] = defaultdict(lambda: _ZERO)
        self._numbers = itertools.count()

    def apply(self, rotation: Rotation) -> None:
        letters, cosine, sine = (
            letters_in(rotation.x, rotation.z),
            math.cos(rotation.angle / 2),
            math.sin(rotation.angle / 2),
        )
        if len(letters) == 1:
            [(qubit, letter)] = letters.items()
            turn = cosine * MATRICES[0] - 1j * sine * MATRICES[LETTERS.index(letter)]
            self.pending[qubit] = turn @ self.pending[qubit]
            return
        indices = tuple(self._index_in(qubit, letter) for qubit, letter in letters.items())
        if len(indices) <= _WIDEST_TABLE:
            signs = (-1.0) ** np.indices([2] * len(indices)).sum(axis=0)
            self.tensors.append((cosine - 1j * sine * signs, indices))
        else:
            choice = next(self._numbers)
            self.tensors.append((np.array([cosine, -1j * sine]), (choice,)))
            self.tensors += [(np.array([[1, 1], [1, -1 + 0j]]), (choice, index)) for index in indices]

    def _index_in(self, qubit: int, letter: str) -> int:
        gates = _TO_Z[letter] @ self.pending[qubit]
        self.pending[qubit] = _TO_Z[letter].conj().T
        if gates.ndim == 2 and _is_diagonal(gates):
            self.tensors.append((gates.diagonal(), (self.indices[qubit],)))
        else:
            before, self.indices[qubit] = self.indices.get(qubit), next(self._numbers)
            self.tensors.append((gates, (self.indices[qubit],) if before is None else (self.indices[qubit], before)))
        return self.indices[qubit]


def _is_diagonal(matrix: Complexes) -> bool:
    return bool(abs(matrix[0, 1]) < _NOTHING)


def ket_network(rotations: Sequence[Rotation], string: PauliString) -> list[Tensor]:
    """The tensors whose contraction is the product's expectation after these rotations, from all 0s."""
    ket = _Ket()
    for rotation in rotations:
        ket.apply(rotation)
    letters, middle = letters_in(*string[:2]), [(np.array(complex(sign_of(string))), tuple[int, ...]())]
    shared = set(ket.indices.values())
    for qubit, letter in letters.items():
        gates = ket.pending[qubit]
        measured = np.asarray(gates.conj().T @ MATRICES[LETTERS.index(letter)] @ gates)
        if (index := ket.indices.get(qubit)) is None:
            middle.append((measured, ()))
        elif _is_diagonal(measured):
            middle.append((measured.diagonal(), (index,)))
        else:
            middle.append((measured, (~index, index)))
            shared.remove(index)
    bra = [(array.conj(), tuple(i if i in shared else ~i for i in indices)) for array, indices in ket.tensors]
    return [*ket.tensors, *middle, *bra]
