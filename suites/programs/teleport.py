"""Teleportation of a state with P(1) = 0.3188."""

from guppylang import guppy
from guppylang.std.angles import angle
from guppylang.std.quantum import cx, h, measure, qubit, ry, x, z


@guppy
def teleport() -> qubit:
    message, alice, bob = qubit(), qubit(), qubit()
    ry(message, angle(0.382))
    h(alice)
    cx(alice, bob)
    cx(message, alice)
    h(message)
    needs_z = measure(message).read()
    needs_x = measure(alice).read()
    if needs_x:
        x(bob)
    if needs_z:
        z(bob)
    return bob
