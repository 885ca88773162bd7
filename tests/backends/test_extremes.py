"""The worst counts that guards allow, against trying every record."""

import itertools
import random

import pytest

from shotgate._backends.counts.extremes import Extremes, reached_steps
from shotgate._circuit.circuit import Allocate, Apply, Circuit, ComputedGate, End, Free, Measure
from shotgate._circuit.counting import shot_cost
from shotgate._circuit.following import follow_record
from shotgate._circuit.logic import TRUE, Logic
from shotgate._circuit.reals import Real
from shotgate._model.circuit import Kind, Operation
from shotgate._model.costs import ShotCost

RESULTS = 5


def random_circuit(seed):
    draw, logic = random.Random(seed), Logic()
    bits = [logic.variable() for _ in range(RESULTS)]
    steps = [Allocate(TRUE, wire) for wire in range(3)]
    steps += [Measure(TRUE, Operation(Kind.MEASURE, (draw.randrange(3),)), result) for result in bits]
    for _ in range(12):
        a, b = (bit ^ draw.getrandbits(1) for bit in draw.sample(bits, 2))
        bits.append(draw.choice([logic.and_, logic.xor])(a, b))
        guard, wires = draw.choice([TRUE, *bits[-3:]]), tuple(draw.sample(range(3), 2))
        pair, turn = (
            Operation(Kind.RZZ, wires, (0.3,)),
            Operation(Kind.RZ, wires[:1], (draw.choice([0.3, 0.7853981633974483]),)),
        )
        borrowing = [Allocate(guard, 3), Apply(guard, pair._replace(wires=(3, wires[0]))), Free(guard, 3)]
        steps += draw.choice([[Apply(guard, pair)] * 3, [Apply(guard, turn)], borrowing, [End(bits[-1], "exit")]])
    return Circuit(logic=logic, steps=steps)


@pytest.mark.parametrize("seed", range(25))
def test_each_maximum_is_that_of_some_record(seed):
    circuit = random_circuit(seed)
    costs = [shot_cost(follow_record(circuit, record).steps) for record in itertools.product((0, 1), repeat=RESULTS)]
    extremes = Extremes(reached_steps(circuit, circuit.logic, lambda guard: guard), circuit.logic)
    assert (most := extremes.ceiling()) == ShotCost(*map(max, zip(*costs, strict=True)))
    assert {name: getattr(extremes.cost_of(ones), name) for name, ones in extremes.examples.items()} == most._asdict()


def test_a_gate_whose_angle_is_computed_from_results_may_be_a_t_gate_or_a_rotation():
    logic = Logic()
    result = logic.variable()
    steps = [
        Measure(TRUE, Operation(Kind.MEASURE, (0,)), result),
        Apply(TRUE, Operation(Kind.RZ, (1,), (1.0,))),
        *(ComputedGate(guard, Operation(Kind.RZ, (1,)), (Real(0),)) for guard in (TRUE, result, result ^ 1)),
    ]
    most = Extremes(reached_steps(Circuit(logic=logic, steps=steps), logic, lambda guard: guard), logic).ceiling()
    assert (most.t_gates, most.rotations) == (2, 3)
