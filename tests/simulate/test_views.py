"""Measuring a stabilizer state under a Pauli frame."""

import itertools

import pytest
import stim

from shotgate._circuit.coins import Coins
from shotgate._circuit.logic import FALSE, TRUE
from shotgate._simulate.frames.views import StateView


@pytest.mark.parametrize("frame", list(itertools.product((FALSE, TRUE), repeat=2)))
def test_results_have_the_signs_that_stim_gives_with_the_frame_applied(frame):
    reference = stim.TableauSimulator()
    reference.do(stim.Circuit("X 0 1\nH 0\nCX 0 1"))
    x, z = frame
    view = StateView(coins=Coins(), where=TRUE, reference=reference, wires=[0, 1], x=[x, FALSE], z=[FALSE, z])
    state = reference.copy()
    state.do(stim.PauliString(("X" if x else "I") + ("Z" if z else "I")))
    paulis = [stim.PauliString(text) for text in ("XX", "ZZ", "YY", "-ZZ")]
    expected = [int(state.peek_observable_expectation(pauli) == -1) for pauli in paulis]
    assert view.measured(paulis) == list(map(view.certain, paulis)) == expected
