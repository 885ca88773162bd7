"""How a value maps to qubits. The first qubit is the highest bit if `endian` is `big`, and else the lowest."""

from collections.abc import Iterable, Sequence

import numpy as np

from shotgate._model.arrays import Bits, Complexes
from shotgate._model.registers import Register


def opposite(endian: str) -> str:
    """The other order."""
    return "little" if endian == "big" else "big"


def in_order[Items: (str, list[int])](items: Items, endian: str) -> Items:
    """From one item for each qubit to one for each bit, highest first; or back."""
    return items if endian == "big" else items[::-1]


def bit_text(value: int, width: int, endian: str) -> str:
    """The value as an outcome string, with the register's first qubit on the left."""
    return in_order(f"{value:0{width}b}", endian) if width else ""


def starting_bits(registers: Iterable[Register], endian: str) -> str:
    """The bit that each qubit of the registers starts at."""
    return "".join(bit_text(each.start or 0, each.width, endian) for each in registers)


def bits_of(values: Sequence[Sequence[int]], registers: Sequence[Register], endian: str) -> Bits:
    """A row of bits for each qubit of the registers, from a value for each register in each column."""
    rows = [np.zeros((0, len(values)), np.uint8)]
    for index, register in enumerate(registers):
        size = register.width // 8 + 1
        packed = np.frombuffer(b"".join([each[index].to_bytes(size, "little") for each in values]), np.uint8)
        lowest_first = np.unpackbits(packed.reshape(-1, size), axis=1, count=register.width, bitorder="little").T
        rows.append(lowest_first if endian == "little" else lowest_first[::-1])
    return np.concatenate(rows).astype(bool)


def values_of(bits: Iterable[object], registers: Sequence[Register], endian: str) -> tuple[int, ...]:
    """The value of each register, from the bits of all their qubits."""
    stream = iter(bits)
    texts = ("".join("1" if next(stream) else "0" for _ in range(each.width)) for each in registers)
    return tuple(int(in_order(text, endian) or "0", 2) for text in texts)


def other_endian(array: Complexes) -> Complexes:
    """The vector or the matrix with the order of its qubits reversed."""
    width = len(array).bit_length() - 1
    order = np.arange(len(array)).reshape([2] * width).T.ravel()
    return array[order] if array.ndim == 1 else array[np.ix_(order, order)]
