"""Products of Paulis on any number of qubits, as bit masks, and what Clifford gates do to them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from shotgate._quantum.paulis import LETTERS

# (x, z, k) is i^k X^x Z^z, where each mask has a bit for each qubit.
type PauliString = tuple[int, int, int]


def hermitian(x: int, z: int) -> PauliString:
    """The product with X, Z or Y on each of these qubits, and no sign."""
    return x, z, (x & z).bit_count() % 4


def string_of(letters: Iterable[tuple[int, str]]) -> PauliString:
    """The product with each letter on its qubit."""
    x = z = 0
    for qubit, letter in letters:
        number = LETTERS.index(letter)
        x, z = x ^ (number & 1) << qubit, z ^ (number >> 1) << qubit
    return hermitian(x, z)


def letters_in(x: int, z: int) -> dict[int, str]:
    """The letter on each qubit where a product acts."""
    return {qubit: LETTERS[(x >> qubit & 1) + 2 * (z >> qubit & 1)] for qubit in bits_set(x | z)}


def bits_set(mask: int) -> Iterator[int]:
    """The places of a mask's ones, lowest first."""
    while mask:
        yield (lowest := mask & -mask).bit_length() - 1
        mask ^= lowest


def mask_of(qubits: Iterable[int]) -> int:
    """The mask with a one for each of these."""
    return sum(1 << qubit for qubit in set(qubits))


def times(first: PauliString, second: PauliString) -> PauliString:
    """Their product."""
    swaps = (first[1] & second[0]).bit_count()
    return first[0] ^ second[0], first[1] ^ second[1], (first[2] + second[2] + 2 * swaps) % 4


def sign_of(string: PauliString) -> int:
    """1 or -1, for a product that is Hermitian."""
    return 1 if string == hermitian(*string[:2]) else -1


def anticommute(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Whether two products, each of which begins with its masks, anticommute."""
    return bool(((first[0] & second[1]) ^ (first[1] & second[0])).bit_count() & 1)


class CliffordFrame:
    """A Clifford circuit C, held as C† X C and C† Z C for each qubit."""

    def __init__(self, width: int) -> None:
        self.xs: list[PauliString] = [(1 << qubit, 0, 0) for qubit in range(width)]
        self.zs: list[PauliString] = [(0, 1 << qubit, 0) for qubit in range(width)]

    def pulled_back(self, string: PauliString) -> PauliString:
        """The product that, before the circuit, does what this one does after it."""
        x, z, phase = string
        found = 0, 0, phase
        for qubit in bits_set(x):
            found = times(found, self.xs[qubit])
        for qubit in bits_set(z):
            found = times(found, self.zs[qubit])
        return found

    def turn(self, x: int, z: int, pulled: PauliString, quarters: int) -> None:
        """Append quarter turns about the product with these masks, which is `pulled` when it is pulled back."""
        factor = (0, 0, 2) if quarters % 4 == 2 else (pulled[0], pulled[1], (pulled[2] + quarters) % 4)
        if quarters % 4:
            for images, mask in ((self.xs, z), (self.zs, x)):
                for qubit in bits_set(mask):
                    images[qubit] = times(factor, images[qubit])

    @property
    def is_identity(self) -> bool:
        """Whether it does nothing, up to a global phase."""
        identity = CliffordFrame(len(self.xs))
        return (self.xs, self.zs) == (identity.xs, identity.zs)


class StringTable:
    """Some products, held by qubit, so that one step tells which of them another anticommutes with."""

    def __init__(self) -> None:
        # For each qubit, a bit for each product that has an X part there, or a Z part.
        self.xs, self.zs = defaultdict[int, int](int), defaultdict[int, int](int)
        self._count = 0

    def add(self, x: int, z: int) -> None:
        """Hold one more."""
        for parts, mask in ((self.xs, x), (self.zs, z)):
            for qubit in bits_set(mask):
                parts[qubit] |= 1 << self._count
        self._count += 1

    def clashing(self, x: int, z: int) -> int:
        """A bit for each that anticommutes with this one."""
        found = 0
        for parts, mask in ((self.zs, x), (self.xs, z)):
            for qubit in bits_set(mask):
                found ^= parts[qubit]
        return found

    def turn(self, x: int, z: int) -> None:
        """Carry them all through a quarter turn about this product, with no regard to their signs."""
        clashing = self.clashing(x, z)
        for parts, mask in ((self.xs, x), (self.zs, z)):
            for qubit in bits_set(mask):
                parts[qubit] ^= clashing

    def letters_on(self, qubit: int) -> tuple[int, ...]:
        """The number of each Pauli that a product of some of them may have on this qubit."""
        x, z = self.xs[qubit], self.zs[qubit]
        if x and z and x != z:
            return 0, 1, 2, 3
        return (0, bool(x) + 2 * bool(z)) if x or z else (0,)
