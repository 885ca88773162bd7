"""The Paulis, in the one order that numbers them everywhere."""

from collections.abc import Iterable

import numpy as np

from shotgate._model.arrays import Complexes

# A Pauli's number has a bit for X and a bit for Z, so multiplying two is XOR, up to a phase. A product on several
# qubits takes two bits for each, with the first qubit's lowest. The fault plugin reads the same numbers.
LETTERS = "IXZY"
MATRICES: Complexes = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[1, 0], [0, -1]], [[0, -1j], [1j, 0]]], complex)
_PAIRS: Complexes = np.array([np.kron(first, second) for second in MATRICES for first in MATRICES])


def products(width: int) -> Complexes:
    """The matrix of each product on one qubit or two, by its number. The first qubit is an index's highest bit."""
    return MATRICES if width == 1 else _PAIRS


def letters_of(number: int, width: int) -> str:
    """The product with this number, with the first qubit's letter on the left."""
    return "".join(LETTERS[number >> 2 * qubit & 3] for qubit in range(width))


def commute(first: str, second: str) -> bool:
    """Whether two products of the same width commute."""
    return sum(a != b and "I" not in (a, b) for a, b in zip(first, second, strict=True)) % 2 == 0


def shared_basis(first: str, second: str) -> str | None:
    """The letters that measure both products at once, with I where neither acts. None if they differ on a qubit."""
    pairs = list(zip(first, second, strict=True))
    if any(a != b and "I" not in (a, b) for a, b in pairs):
        return None
    return "".join(b if a == "I" else a for a, b in pairs)


def mean_on_bits(letters: str, bits: str) -> int:
    """The expectation of a product in a basis state."""
    return 0 if letters.strip("IZ") else parity_sign(letters, bits)


def parity_sign(letters: str, bits: str) -> int:
    """The value of a product, 1 or -1, from the bits that its qubits gave in its own basis."""
    return -1 if sum(bit == "1" and letter != "I" for letter, bit in zip(letters, bits, strict=True)) % 2 else 1


def with_paulis(array: Complexes, letters: Iterable[tuple[int, str]]) -> Complexes:
    """The array with a Pauli applied along each of these axes."""
    for axis, letter in letters:
        if letter != "I":
            array = np.moveaxis(np.tensordot(MATRICES[LETTERS.index(letter)], array, (1, axis)), 0, axis)
    return array
