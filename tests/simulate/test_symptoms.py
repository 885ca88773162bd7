"""Carrying the symptoms of faults back through a circuit."""

import itertools
import math

import pytest

from shotgate._circuit.circuit import Apply, Circuit, Measure
from shotgate._circuit.logic import TRUE, Logic
from shotgate._model.circuit import Kind, Operation
from shotgate._simulate.faults.symptoms import carried_back

FLIPS_FIRST, FLIPS_SECOND, NEGATES_ANGLE = 1, 2, 4


@pytest.mark.parametrize(
    ("kind", "angles", "expected"),
    [
        (Kind.RZZ, (math.pi / 5,), [FLIPS_FIRST | NEGATES_ANGLE, 0, FLIPS_SECOND | NEGATES_ANGLE, 0]),
        (Kind.RPP, (math.pi / 5, 0.0), [FLIPS_FIRST, NEGATES_ANGLE, FLIPS_SECOND, NEGATES_ANGLE]),
    ],
)
def test_a_fault_on_either_qubit_negates_the_angle_of_a_rotation_that_it_anticommutes_with(kind, angles, expected):
    logic = Logic()
    flips = {logic.variable(): symptom for symptom in (FLIPS_FIRST, FLIPS_SECOND)}
    measurements = [Measure(TRUE, Operation(Kind.MEASURE, (wire,)), result) for wire, result in enumerate(flips)]
    circuit = Circuit(logic=logic, steps=[Apply(TRUE, Operation(kind, (0, 1), angles)), *measurements])
    unused = (8 << place for place in itertools.count())
    generators, _ = carried_back(circuit, flips.get, unused.__next__, lambda _: NEGATES_ANGLE)
    # Those of X and Z on the first qubit, and then on the second.
    assert generators[0] == expected
