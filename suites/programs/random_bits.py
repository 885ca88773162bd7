"""Three fair random bits."""

from guppylang import guppy
from guppylang.std.angles import pi
from guppylang.std.builtins import result
from guppylang.std.quantum import measure, qubit, ry


@guppy
def main() -> None:
    q0, q1, q2 = qubit(), qubit(), qubit()
    ry(q0, pi / 2)
    ry(q1, pi / 2)
    ry(q2, pi / 2)
    result("m0", measure(q0).read())
    result("m1", measure(q1).read())
    result("m2", measure(q2).read())
