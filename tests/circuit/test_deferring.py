"""Which circuits use a qubit again after measuring it."""

import pytest

from shotgate._circuit.deferring import reuses_measured_qubits
from tests.oracle.simulator import Step
from tests.simulate.clifford_circuits import circuit_of

GATE, MEASURE, RESET = Step("rxy", (0,), (0.5, 0)), Step("measure", (0,)), Step("reset", (0,))


@pytest.mark.parametrize(
    ("later", "is_reused"),
    [
        ([GATE], True),
        ([MEASURE], True),
        ([Step("reset", (0,), when=((0, 1),)), GATE], True),
        ([RESET, GATE, MEASURE], False),
        ([Step("barrier", (0, 1)), Step("rxy", (1,), (0.5, 0))], False),
    ],
)
def test_only_a_certain_reset_frees_a_measured_qubit(later, is_reused):
    assert reuses_measured_qubits(circuit_of([GATE, MEASURE, *later])) is is_reused
