"""The Pauli simulator on one path, against the oracle's density matrices."""

import itertools

import numpy as np
import pytest

from shotgate._model.noise import PauliNoise
from shotgate._simulate.density import PauliState, steps_for
from tests.oracle import simulator
from tests.oracle.simulator import Step
from tests.simulate.clifford_circuits import circuit_of

RATES = {"p_1q": 0.02, "p_2q": 0.05, "p_meas": 0.03, "p_init": 0.01}
# Qubit 2 is never measured but disturbs the others, and qubit 3 affects nothing.
STEPS = [
    *(Step("new", (qubit,)) for qubit in range(4)),
    *(Step("rxy", (qubit,), (0.3 + qubit / 10, 0.1)) for qubit in range(4)),
    *(Step("rzz", pair, (0.4,)) for pair in ((0, 1), (1, 2))),
    Step("rxy", (0,), (0.5, 0.5)),
    Step("measure", (0,)),
    Step("rxy", (1,), (0.7, 0.2)),
    Step("measure", (1,)),
    Step("rxy", (0,), (0.2, 0.0)),
    Step("measure", (0,)),
]


@pytest.mark.parametrize("known", [b"", b"\1", b"\0\1"])
def test_open_results_have_the_oracles_chances_given_the_known_ones(known):
    operations = [step.operation for step in circuit_of(STEPS).quantum_steps]
    steps, state = steps_for(operations, PauliNoise(**RATES)), PauliState()
    state.run(steps, known)
    truth = simulator.distribution(STEPS, simulator.depolarizing(**RATES), key=lambda path: path.results)
    joint = np.array([truth[(*known, *rest)] for rest in itertools.product((0, 1), repeat=3 - len(known))])
    assert np.allclose(state.chances().ravel(), joint / joint.sum())
    assert all(3 not in step.operation.wires for step in steps)
