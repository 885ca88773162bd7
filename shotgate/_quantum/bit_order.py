"""How a value maps to qubits. The first qubit is the highest bit if `endian` is `big`, and else the lowest."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from shotgate._model.arrays import Bits, Complexes
from shotgate._model.registers import Endian, Register, places


def opposite(endian: str) -> str:
    """The other of the two bit orders, `big` and `little`."""
    return "little" if endian == "big" else "big"


def _in_order[Items: (str, list[int])](items: Items, register: Register, endian: Endian) -> Items:
    """Reorder one item for each of the register's qubits so that the most significant bit is first. Doing it twice
    restores the order.
    """
    return items[::-1] if _is_little(register, endian) else items


def _is_little(register: Register, endian: Endian) -> bool:
    return endian == "little" if isinstance(endian, str) else register.name in endian


def index_order(registers: Sequence[Register], endian: Endian) -> list[int]:
    """The positions of the registers' qubits, ordered from the highest bit of an index into a matrix or a vector to the
    lowest.
    """
    where = places(registers)
    in_turn = reversed(registers) if endian == "little" else registers
    return [place for register in in_turn for place in _in_order(list(where[register.name]), register, endian)]


def first_qubit_highest(vector: Complexes, registers: Sequence[Register], endian: Endian) -> Complexes:
    """Reorder a state vector from the suite's `endian` to Shotgate's own order, in which the first qubit is the highest
    bit of an index.
    """
    if isinstance(endian, str):
        return other_endian(vector) if endian == "little" else vector
    if len(vector) != 1 << len(order := index_order(registers, endian)):
        return vector
    return vector.reshape([2] * len(order)).transpose(np.argsort(order)).ravel()


def other_orders(registers: Sequence[Register], endian: Endian) -> Iterator[tuple[str, Endian]]:
    """Other bit orders that the user may have meant, each with the setting's text: first with every register reversed,
    and then with each one reversed alone.
    """
    names = [register.name for register in registers if register.width > 1]
    little = {register.name for register in registers if _is_little(register, endian)}.intersection(names)
    if isinstance(endian, str):
        yield f"endian: {opposite(endian)}", opposite(endian)
    for turned in dict.fromkeys([tuple(names), *((name,) for name in names)]):
        if turned and not (isinstance(endian, str) and len(turned) == len(names)):
            others = tuple(name for name in names if (name in little) != (name in turned))
            written = ", ".join(f"{name}: little" for name in others)
            yield f"endian: {{{written}}}" if others else "endian: big", others


def reversal(endian: Endian) -> str:
    """A phrase for a message, which says how to reverse the order of all the qubits."""
    return f"`endian: {opposite(endian)}`" if isinstance(endian, str) else "the order of all its qubits reversed"


def starting_bits(registers: Iterable[Register], endian: Endian) -> str:
    """The bit that each qubit of the registers starts in, as a string of 0s and 1s."""
    return "".join(
        _in_order(f"{register.values[0]:0{register.width}b}", register, endian)
        for register in registers
        if register.width
    )


def bits_of(values: Sequence[Sequence[int]], registers: Sequence[Register], endian: Endian) -> Bits:
    """Turn inputs, each with one integer for each register, into an array of bits with a row for each qubit and a
    column for each input.
    """
    rows = [np.zeros((0, len(values)), np.uint8)]
    for index, register in enumerate(registers):
        size = register.width // 8 + 1
        packed = np.frombuffer(b"".join([value[index].to_bytes(size, "little") for value in values]), np.uint8)
        lowest_first = np.unpackbits(packed.reshape(-1, size), axis=1, count=register.width, bitorder="little").T
        rows.append(lowest_first if _is_little(register, endian) else lowest_first[::-1])
    return np.concatenate(rows).astype(bool)


def values_of(bits: Iterable[object], registers: Sequence[Register], endian: Endian) -> tuple[int, ...]:
    """The integer in each register, from the bits of all their qubits in order."""
    stream = iter(bits)
    texts = ("".join("1" if next(stream) else "0" for _ in range(register.width)) for register in registers)
    return tuple(
        int(_in_order(text, register, endian) or "0", 2) for register, text in zip(registers, texts, strict=True)
    )


def other_endian(array: Complexes) -> Complexes:
    """The vector or the matrix with the order of its qubits reversed."""
    width = len(array).bit_length() - 1
    order = np.arange(len(array)).reshape([2] * width).T.ravel()
    return array[order] if array.ndim == 1 else array[np.ix_(order, order)]
