"""An Ising quench on a periodic lattice, written in four ways. By default it has 56 qubits and 2,240 couplings."""

from guppylang import guppy
from guppylang.std.angles import angle
from guppylang.std.builtins import array, comptime
from guppylang.std.qsystem import zz_phase
from guppylang.std.quantum import cx, qubit, rx, ry, rz


@guppy
def couple(left: qubit, right: qubit) -> None:
    zz_phase(left, right, angle(-0.16))


@guppy
def couple_by_cx(left: qubit, right: qubit) -> None:
    cx(left, right)
    rz(right, angle(-0.16))
    cx(left, right)


def neighbours(rows, cols):
    sites = [(row, col) for row in range(rows) for col in range(cols)]
    return [
        (row * cols + col, (row + down) % rows * cols + (col + 1 - down) % cols)
        for down in (0, 1)
        for row, col in sites
    ]


def evolution(width, pairs, fields, coupling):
    """For each of the fields, a layer of X rotations by it, and then the couplings if it is marked True."""

    @guppy
    def program() -> array[qubit, comptime(width)]:
        spins = array(qubit() for _ in range(comptime(width)))
        for site in range(comptime(width)):
            ry(spins[site], angle(0.11))
        for field, couples in comptime(fields):
            for site in range(comptime(width)):
                rx(spins[site], angle(field))
            if couples:
                for left, right in comptime(pairs):
                    coupling(spins[left], spins[right])
        return spins

    return program


def main(rows=7, cols=8, steps=20):
    return evolution(rows * cols, neighbours(rows, cols), [(0.16, True), (0.16, False)] * steps, couple)


def reordered(rows=7, cols=8, steps=20):
    return evolution(rows * cols, sorted(neighbours(rows, cols)), [(0.16, True), (0.16, False)] * steps, couple)


def with_cx(rows=7, cols=8, steps=20):
    return evolution(rows * cols, neighbours(rows, cols), [(0.16, True), (0.16, False)] * steps, couple_by_cx)


def merged(rows=7, cols=8, steps=20):
    fields = [(0.16, True), *[(0.32, True)] * (steps - 1), (0.16, False)]
    return evolution(rows * cols, neighbours(rows, cols), fields, couple)
