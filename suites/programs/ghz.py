"""A GHZ state on four qubits."""

from guppylang import guppy
from guppylang.std.builtins import array
from guppylang.std.quantum import cx, h, qubit, s  # noqa: F401  (a planted mutant uses s)


@guppy
def ghz() -> array[qubit, 4]:
    qs = array(qubit() for _ in range(4))
    h(qs[0])
    for i in range(3):
        cx(qs[i], qs[i + 1])
    return qs
