from guppylang import guppy
from guppylang.std.angles import angle
from guppylang.std.builtins import array
from guppylang.std.quantum import cx, qubit, ry

n = guppy.nat_var("n")


@guppy
def pair(turn: float) -> tuple[qubit, qubit]:
    a, b = qubit(), qubit()
    ry(a, angle(turn))
    cx(a, b)
    return a, b


@guppy
def mirrored(turn: float) -> tuple[qubit, qubit]:
    a, b = qubit(), qubit()
    ry(b, angle(turn))
    cx(b, a)
    return a, b


@guppy
def copy(qs: array[qubit, n]) -> None:
    cx(qs[0], qs[1])


def amplitudes() -> list[float]:
    return [0.5**0.5, 0, 0, 0.5**0.5]
