"""Programs whose truth is set at run time, so that one build serves every case."""

from guppylang import guppy
from guppylang.std.angles import angle
from guppylang.std.builtins import array, output
from guppylang.std.qsystem.helios import phased_x
from guppylang.std.quantum import discard, measure, qubit, x

NARROW, WIDE = 10, 40


@guppy
def prepared(turn: float, axis: float) -> qubit:
    q = qubit()
    phased_x(q, angle(turn), angle(axis))
    return q


@guppy
def coin(turn: float, axis: float) -> None:
    output("heads", measure(prepared(turn, axis)).read())


@guppy
def wager(turn: float, axis: float, prize: float) -> None:
    output("won", prize if measure(prepared(turn, axis)).read() else 0.0)


@guppy
def littering(turn: float, axis: float) -> qubit:
    discard(prepared(turn, axis))
    return prepared(0.5, 0.5)


@guppy
def busy(gates: int) -> None:
    q = qubit()
    for _ in range(gates):
        phased_x(q, angle(0.5), angle(0.5))
    output("heads", measure(q).read())


@guppy
def half_turn(q: qubit) -> None:
    phased_x(q, angle(1.0), angle(0.5))


@guppy
def flip_narrow(q: array[qubit, 10]) -> None:
    x(q[9])


@guppy
def flip_wide(q: array[qubit, 40]) -> None:
    x(q[39])


def _flipped_but_for(share, q, width):
    """Multiplying by an odd number permutes the inputs, which scatters the wrong ones away from the edge values."""
    if (q + 12345) * 0x9E3779B97F4A7C15 % 2**width < share * 2**width:
        return {"q": q}
    return {"q": q ^ 1}


def narrow_function(q, share):
    return _flipped_but_for(share, q, NARROW)


def wide_function(q, share):
    return _flipped_but_for(share, q, WIDE)


@guppy
def untouched() -> qubit:
    return qubit()
