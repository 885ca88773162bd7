"""Bernstein-Vazirani for the secret 101: an entrypoint that measures and reports for itself."""

from guppylang import guppy
from guppylang.std.builtins import result
from guppylang.std.quantum import cx, discard, h, measure, qubit, x


@guppy
def layer(q0: qubit, q1: qubit, q2: qubit) -> None:
    h(q0)
    h(q1)
    h(q2)


@guppy
def main() -> None:
    q0, q1, q2, target = qubit(), qubit(), qubit(), qubit()
    x(target)
    h(target)
    layer(q0, q1, q2)
    cx(q0, target)
    cx(q2, target)
    layer(q0, q1, q2)
    discard(target)
    result("m0", measure(q0).read())
    result("m1", measure(q1).read())
    result("m2", measure(q2).read())
