"""The proofs for Clifford programs against the oracle, on circuits that need no build.

SHOTGATE_CLIFFORD_PROGRAMS sets how many seeded programs there are.
"""

import functools
import itertools
import os
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest
import stim

from shotgate._backends.cliffords import base, equivalence
from shotgate._backends.cliffords.discards import CliffordDiscards
from shotgate._backends.cliffords.images import CliffordImages
from shotgate._backends.cliffords.operators import CliffordOperator
from shotgate._backends.cliffords.outcomes import CliffordOutcomes
from shotgate._backends.cliffords.states import CliffordStates
from shotgate._circuit.circuit import UNFINISHED, Apply, Circuit, End, Free, Measure, Output, StateOutput
from shotgate._circuit.logic import TRUE, Logic
from shotgate._errors import CannotFollow
from shotgate._model.circuit import Kind, Operation
from shotgate._model.equivalence import NeedEquivalence
from shotgate._model.experiment import Experiment, NeedOutcomes
from shotgate._model.program import Program
from shotgate._model.registers import ENTERING, LEAVING, Register
from shotgate._model.state_questions import (
    NeedDiscards,
    NeedExpectations,
    NeedFidelity,
    NeedImages,
    NeedOperator,
    ReadQubits,
    Stabilizer,
)
from shotgate._quantum.named_gates import native_gates
from shotgate._simulate.frames.branches import AllBranches, Faults
from tests.oracle.steered_cliffords import GATES, Gate, SteeredClifford
from tests.support import spelt

PROGRAMS = int(os.environ.get("SHOTGATE_CLIFFORD_PROGRAMS", "12"))


@pytest.fixture(autouse=True)
def circuits_in_place_of_builds(monkeypatch):
    """A Program's `binary` is a function from the number of attempts to its circuit."""
    monkeypatch.setattr(base, "circuit_for", lambda experiment, attempts: experiment.program.binary(attempts))
    monkeypatch.setattr(equivalence, "lifted", lambda program: program.binary(4))


def experiment_of(circuit, size=0, start=None):
    registers = (Register("q", size, start=start),) if size else ()
    binary = circuit if callable(circuit) else lambda _: circuit
    return Experiment(program=Program(binary=binary, digest="", registers=registers))


def circuit_of(gates, size, outputs, *, reports=False, leaves=True):
    """A marked subroutine. It may report its results, and then measure and report its outputs too."""
    logic, results, steps = Logic(), [], [StateOutput(TRUE, ENTERING, tuple(range(size)))]
    for gate in [*gates, *(() if leaves else (Gate("measure", (qubit,)) for qubit in outputs))]:
        sums = (functools.reduce(logic.xor, (results[n] for n in numbers)) ^ 1 ^ odd for numbers, odd in gate.when)
        guard = functools.reduce(logic.and_, sums, TRUE)
        if gate.name == "measure":
            results.append(logic.variable())
            steps.append(Measure(guard, Operation(Kind.MEASURE, gate.qubits), results[-1]))
        elif gate.name == "reset":
            steps.append(Apply(guard, Operation(Kind.RESET, gate.qubits)))
        else:
            steps += [Apply(guard, operation) for operation in native_gates(gate.name, gate.qubits)]
    steps += [Output(TRUE, "m", "bool", tuple(results))] * reports + [
        StateOutput(TRUE, LEAVING, tuple(outputs))
    ] * leaves
    wires = {qubit for gate in gates for qubit in gate.qubits}.union(outputs)
    return Circuit(logic=logic, steps=[*steps, *(Free(TRUE, wire) for wire in sorted(wires))])


def subroutine(program, start=None, **options):
    return experiment_of(circuit_of(program.gates, program.size, program.outputs, **options), program.size, start)


def is_multiple(matrix, intended):
    return np.isclose(abs(np.vdot(intended, matrix)), np.linalg.norm(intended) * np.linalg.norm(matrix))


def weight(matrix):
    return np.linalg.norm(matrix) ** 2


def choi_states(branches, key=lambda branch: None):
    states = defaultdict(float)
    for branch in branches:
        states[key(branch)] += np.outer(branch.matrix, branch.matrix.conj()) / len(branch.matrix)
    return states


def trace_distance(first, second):
    return sum(np.abs(np.linalg.eigvalsh(first[key] - second[key])).sum() for key in {*first, *second}) / 2


def assert_blames(failing, program, is_wrong, chance):
    """Its share is that of the wrong branches, and every record with its deciding results has a wrong branch."""
    share = sum(chance(branch) for branch in program.branches if is_wrong(branch))
    assert failing.share.value == pytest.approx(share)
    wrong_records = {branch.record for branch in program.branches if is_wrong(branch) and chance(branch) > 1e-12}
    assert tuple(failing.record) in wrong_records
    # Results are numbered among those that a shot makes, so only shots that make the same can be matched with them.
    if not any(gate.when for gate in program.gates if gate.name == "measure"):
        for branch in program.branches:
            if chance(branch) > 1e-12 and all(
                branch.record[result.number] == result.value for result in failing.results
            ):
                assert branch.record in wrong_records


def check_unitary(program):
    def is_wrong(branch):
        return not is_multiple(branch.matrix, program.intended)

    plain = experiment_of(circuit_of(program.plain, program.size, range(program.size)), program.size).program
    for expected in (program.intended, plain):
        found = CliffordOperator().answer(subroutine(program), NeedOperator(expected=expected, limit=1e-6))
        assert (found.distance > 1e-6) == bool(found.witness) == any(map(is_wrong, program.branches))
        if found.witness:
            assert_blames(found.failing, program, is_wrong, lambda branch: weight(branch.matrix) / 2**program.size)
    return bool(found.witness)


def check_equivalent(program, seed):
    """With the plain circuit, and then with its results reported, with the program that has no slip."""
    plain = experiment_of(circuit_of(program.plain, program.size, range(program.size)), program.size)
    ideal = [program.branches[0]._replace(matrix=program.intended)]
    pairs = [(subroutine(program), plain, trace_distance(choi_states(program.branches), choi_states(ideal)))]
    right = SteeredClifford(seed, slips=False)
    by_results = (choi_states(side.branches, lambda branch: branch.results) for side in (program, right))
    pairs.append((subroutine(program, reports=True), subroutine(right, reports=True), trace_distance(*by_results)))
    for first, second, distance in pairs:
        for ours, theirs in ((first, second), (second, first)):
            found = equivalence.CliffordEquivalence().answer(ours, NeedEquivalence(other=theirs.program, limit=1e-6))
            assert found.differs == (distance > 1e-9) == (found.upper > 0)
            assert found.lower - 1e-9 <= distance <= found.upper + 1e-9


def check_state(program, start):
    vector, qubits = program.intended[:, start], ReadQubits(registers=(Register("q", program.size),))
    inside, total = Counter(), Counter()
    for branch in program.branches:
        inside[branch.record] += abs(np.vdot(vector, branch.matrix[:, start])) ** 2
        total[branch.record] += weight(branch.matrix[:, start])
    worst = max(1 - inside[record] / chance for record, chance in total.items() if chance > 1e-12)
    generators = stim.Tableau.from_state_vector(vector, endian="big").to_stabilizers()
    stabilizers = [Stabilizer(int(pauli.sign.real), str(pauli)[1:].replace("_", "I")) for pauli in generators]
    for target in ({"vector": vector}, {"stabilizers": stabilizers}):
        found = CliffordStates().answer(subroutine(program, start), NeedFidelity(qubits=qubits, limit=1e-8, **target))
        low, high = found.bounds or (found.shortfall, found.shortfall)
        assert low - 1e-9 <= worst <= high + 1e-9
        assert (found.shortfall > 1e-8) == (worst > 1e-8)
    terms = dict.fromkeys(map("".join, itertools.product("IXYZ", repeat=program.size)), 1.0)
    means = CliffordStates().answer(subroutine(program, start), NeedExpectations(qubits=qubits, terms=terms)).values
    density = sum(np.outer(branch.matrix[:, start], branch.matrix[:, start].conj()) for branch in program.branches)
    for letters, mean in means.items():
        pauli = functools.reduce(np.kron, [GATES.get(letter.lower(), np.eye(2)) for letter in letters])
        assert mean == pytest.approx(np.trace(density @ pauli).real)


def check_outcomes(program):
    truth = Counter()
    for branch, output in itertools.product(program.branches, range(2**program.size)):
        key = "".join(map(str, branch.results)) + f"{output:0{program.size}b}"
        truth[key] += abs(branch.matrix[output, 0]) ** 2
    found = CliffordOutcomes().answer(subroutine(program, reports=True, leaves=False), NeedOutcomes())
    assert spelt(found.weights) == pytest.approx({key: chance for key, chance in truth.items() if chance > 1e-12})


def check_computes(program):
    images = np.abs(program.intended).argmax(axis=0).tolist()
    wrong = {
        (value,)
        for branch, (value, image) in itertools.product(program.branches, enumerate(images))
        if weight(np.delete(branch.matrix[:, value], image)) > 1e-12
    }
    need = NeedImages(image=lambda values: (images[values[0]],), same_phase=False)
    assert CliffordImages().answer(subroutine(program), need).wrong == wrong
    is_wrong = not all(is_multiple(branch.matrix, program.intended) for branch in program.branches)
    assert bool(CliffordImages().answer(subroutine(program), replace(need, same_phase=True)).wrong) == is_wrong


def check_clean_ancillas(program):
    dirty = {
        value for b in program.branches for value in range(2**program.size) if b.dirty and b.matrix[:, value].any()
    }
    found = CliffordDiscards().answer(subroutine(program), NeedDiscards(limit=1e-9))
    assert (found.chance > 0) == bool(dirty)


@pytest.mark.slow
def test_every_verdict_on_seeded_programs_is_the_oracles():
    verdicts = Counter()
    for seed in range(PROGRAMS):
        program = SteeredClifford(seed)
        try:
            verdicts[program.has_slip, check_unitary(program)] += 1
            check_equivalent(program, seed)
            check_state(program, seed % 2**program.size)
            check_outcomes(program)
            check_clean_ancillas(program)
            if program.is_classical:
                check_computes(program)
        except Exception as error:
            error.add_note(f"The seed is {seed}.")
            raise
    print(f"By whether they have a slip, and whether they are wrong: {dict(verdicts)}")
    assert not verdicts[False, True]
    assert verdicts[True, True] >= PROGRAMS // 5


def coin_flips(count, slip_when=()):
    """It measures this many fair coins, and flips its qubit if they all have the values in `slip_when`."""
    gates = [Gate(name, (1,)) for _ in range(count) for name in ("reset", "h", "measure")]
    when = tuple(((number,), value) for number, value in enumerate(slip_when))
    return circuit_of([*gates, *[Gate("x", (0,), when)] * bool(when)], 1, [0])


def test_one_wrong_branch_in_two_to_the_ninety_is_found_and_counted():
    pattern, zero = [number % 3 % 2 for number in range(90)], [Stabilizer(1, "Z")]
    need = NeedFidelity(qubits=ReadQubits(registers=(Register("q", 1),)), stabilizers=zero, limit=1e-8)
    found = CliffordStates().answer(experiment_of(coin_flips(100, pattern), 1, 0), need)
    assert (found.shortfall, found.record) == (1, b"")
    assert found.failing.share[:2] == (pytest.approx(2.0**-90, abs=0), "exact")
    assert [result.value for result in found.failing.results] == pattern
    other = NeedEquivalence(other=experiment_of(coin_flips(3), 1).program, limit=1e-6)
    assert equivalence.CliffordEquivalence().answer(experiment_of(coin_flips(100, pattern), 1), other).differs


def exiting(basis_change=(), is_negated=False):
    """In half of its shots, a subroutine measures its input, reports the result and exits."""
    logic = Logic()
    coin, result = logic.variable(), logic.variable()
    steps = [
        StateOutput(TRUE, ENTERING, (0,)),
        *(Apply(TRUE, operation) for operation in native_gates("h", (1,))),
        Measure(TRUE, Operation(Kind.MEASURE, (1,)), coin),
        *(Apply(coin, operation) for name in basis_change for operation in native_gates(name, (0,))),
        Measure(coin, Operation(Kind.MEASURE, (0,)), result),
        Output(coin, "value", "bool", (result ^ is_negated,)),
        End(coin, "exit"),
        StateOutput(TRUE, LEAVING, (0,)),
    ]
    return experiment_of(Circuit(logic=logic, steps=steps), 1)


@pytest.mark.parametrize(
    ("basis_change", "is_negated", "differs"),
    [((), True, True), (("h",), False, True), (("x",), True, False), (("s",), False, False)],
)
def test_what_a_subroutine_reports_before_it_exits_is_compared_on_every_input(basis_change, is_negated, differs):
    other = NeedEquivalence(other=exiting().program, limit=1e-6)
    found = equivalence.CliffordEquivalence().answer(exiting(basis_change, is_negated), other)
    assert (found.differs, found.upper > 1e-6) == (differs, differs)


@pytest.mark.parametrize(("most_questions", "is_cut_short"), [(400, False), (3, True)])
def test_a_search_for_the_deciding_results_says_when_it_was_cut_short(monkeypatch, most_questions, is_cut_short):
    monkeypatch.setattr("shotgate._simulate.frames.branches._MOST_QUESTIONS", most_questions)
    circuit = circuit_of([Gate(name, (qubit,)) for qubit in range(8) for name in ("h", "measure")], 0, ())
    run = AllBranches(circuit)
    results = [run.value(step.result) for step in circuit.measurements]
    # With two faults, no single result decides, so it takes a search.
    failing = run.blame(circuit, [Faults([], results[-2:])], frozenset(results[-2:]))
    assert failing.search_was_cut_short == is_cut_short
    assert (len(failing.results) > 1) == is_cut_short


def retrying(attempts, flips_at=None, coin="h"):
    """It repeats until a coin gives 0. In the attempt `flips_at`, it flips its qubit."""
    gates, when = [], ()
    for attempt in range(attempts):
        gates += [Gate(name, (1,), when) for name in ("reset", coin, "measure")]
        gates += [Gate("x", (0,), when)] * (attempt == flips_at)
        when = (((attempt,), 1),)
    circuit = circuit_of(gates, 1, [0])
    *body, leaving, _, _ = circuit.steps
    return replace(circuit, steps=[*body, End(circuit.measurements[-1].result, UNFINISHED), leaving])


@pytest.mark.parametrize(("flips_at", "share"), [(None, 0), (30, 2.0**-30)])
def test_a_retry_loop_is_followed_until_next_to_nothing_is_left(flips_at, share):
    experiment = experiment_of(functools.partial(retrying, flips_at=flips_at), 1)
    found = CliffordOperator().answer(experiment, NeedOperator(expected=np.eye(2), limit=1e-6))
    assert (found.failing.share.value if found.distance else 0) == pytest.approx(share, rel=0.01, abs=0)


def test_a_loop_that_never_ends_is_refused():
    experiment = experiment_of(functools.partial(retrying, coin="x"), 1)
    with pytest.raises(CannotFollow, match="still repeating"):
        CliffordOperator().answer(experiment, NeedOperator(expected=np.eye(2), limit=1e-6))


def test_subroutines_of_any_width_are_compared_and_the_wrong_image_is_named():
    def ladder(steps):
        return experiment_of(circuit_of([Gate("cx", (at, at + 1)) for at in steps], 40, range(40)), 40)

    need = NeedOperator(expected=ladder(range(39)).program, limit=1e-6)
    assert CliffordOperator().answer(ladder(range(39)), need).distance == 0
    found = CliffordOperator().answer(ladder([*range(39), 38]), need)
    assert found.distance == pytest.approx(1)
    assert "expected X(q[0]) to become" in found.witness


def test_every_input_of_a_wide_subroutine_is_proved_clean_or_one_is_found():
    def copying(times):
        return experiment_of(circuit_of([Gate("cx", (69, 70))] * times, 70, range(70)), 70)

    clean, dirty = (CliffordDiscards().answer(copying(times), NeedDiscards(limit=1e-9)) for times in (2, 1))
    assert (clean.chance, clean.examined, clean.tried.count) == (0, True, 2**70)
    assert (dirty.chance, dirty.values) == (1, (1,))
