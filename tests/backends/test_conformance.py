"""Every backend, on every kind of need that it serves, against the oracle.

A new backend runs here with no edit. A new kind of need takes an entry in `ENTRIES`.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

from shotgate._backends.base import Declined
from shotgate._backends.catalog import BACKENDS
from shotgate._engine.evaluating import Pass
from shotgate._engine.programs import ProgramKey
from shotgate._model.amplitudes import Amplitudes
from shotgate._model.basis import Basis
from shotgate._model.branches import NeedBranches, Route
from shotgate._model.evidence import Distribution
from shotgate._model.experiment import Need, NeedCounts, NeedOutcomes
from shotgate._model.faults import NeedFaults, Search
from tests.oracle import simulator
from tests.oracle.fitting import p_value
from tests.oracle.random_programs import DATA, RandomProgram
from tests.support import only, spelt

# Large and unequal, so that a rate which is dropped or taken for another shows in a small sample.
RATES = {"p_1q": 0.03, "p_2q": 0.12, "p_meas": 0.06, "p_init": 0.09}
NOISES = {"ideal": simulator.noiseless, "noisy": simulator.depolarizing(**RATES)}
PROGRAMS = (RandomProgram(0), RandomProgram(1), RandomProgram(2, clifford=True))
ROUNDING = 1e-10
SIGNIFICANCE = 1e-5
# A sample has the shots that fit in these modelled seconds, within these bounds.
SAMPLE_SECONDS, FEWEST_SHOTS, MOST_SHOTS = 0.2, 1000, 50_000
ALLOWANCE = 60.0


class Question(NamedTuple):
    program: RandomProgram
    # The basis of each of the three qubits that are read out.
    letters: str
    stage: str

    @property
    def basis(self):
        rotated = {f"r{qubit}": letter for qubit, letter in enumerate(self.letters) if letter != "Z"}
        return Basis.of(rotated or "Z", None, frozenset())

    @property
    def steps(self):
        return self.program.main_steps(self.letters)

    @property
    def noise(self):
        return NOISES[self.stage]


def outcome_of(shot):
    [outcome] = spelt({shot: 1})
    return outcome


def assert_equal(found, truth):
    for key in found.keys() | truth.keys():
        assert np.allclose(found.get(key, 0), truth.get(key, 0), rtol=0, atol=ROUNDING), key


def compare_outcomes(evidence, question):
    truth = simulator.distribution(question.steps, question.noise)
    if isinstance(evidence, Distribution):
        assert evidence.unvisited <= ROUNDING
        assert_equal(spelt(evidence.weights), truth)
        return
    shots = int(np.clip(SAMPLE_SECONDS / evidence.shot_cost, FEWEST_SHOTS, MOST_SHOTS))
    evidence.draw_up_to(shots)
    counts = spelt(evidence.weights)
    assert counts.total() == shots
    assert p_value(counts, truth) > SIGNIFICANCE
    # The read-out alone has few outcomes, so a small sample says more about it.
    assert p_value(read_out(counts), read_out(truth)) > SIGNIFICANCE


def read_out(weights):
    totals = Counter()
    for outcome, weight in weights.items():
        totals[outcome[-len(DATA) :]] += weight
    return totals


def compare_counts(evidence, question):
    steps = question.steps
    truth = simulator.distribution(steps, question.noise, key=lambda path: simulator.cost(steps, path))
    found = Counter()
    for cost, weight in evidence.costs.weights.items():
        found[simulator.Cost(*(getattr(cost, name) for name in simulator.Cost._fields))] += weight
    if evidence.costs.shots:
        assert found.total() == evidence.costs.shots
        assert p_value(found, truth) > SIGNIFICANCE
    else:
        assert_equal(found, truth)


def compare_branches(evidence, question):
    """The state that goes with each outcome: from a random state if ideal, and from a basis state under noise."""
    steps = question.program.subroutine_steps()
    if question.stage == "ideal":
        vector = np.random.default_rng(0).normal(size=(2 ** len(DATA), 2)) @ [1, 1j]
        vector /= np.linalg.norm(vector)
        start = Amplitudes.of_vectors(DATA, vector[:, None])
        branches = simulator.branches(steps, start=vector)
    else:
        start = Amplitudes.of_bits(np.array([[True], [True], [False]]))
        branches = simulator.branches(question.program.preparation("110") + steps, question.noise)
    truth, found = defaultdict(int), defaultdict(int)
    for path, density in branches.items():
        truth[path.outcome] += np.trace(density) if path.exited else simulator.first_qubits(density, len(DATA))
    for branch in evidence.follow(start, Route()):
        state = 1.0
        if branch.width is not None:
            columns = branch.state.vectors(DATA)[..., 0]
            state = columns @ columns.conj().T / np.vdot(columns, columns)
        found[outcome_of(branch.shot)] += branch.mass * branch.shares[0] * state
    assert_equal(found, truth)


def compare_faults(evidence, question):
    """A sweep meets just the outcomes that one fault can give, and blames just those that are disallowed."""
    possible, seen = simulator.outcomes_with_one_fault(question.steps), set()
    disallowed = max(possible - simulator.distribution(question.steps).keys())

    def is_disallowed(shot):
        seen.add(outcome_of(shot))
        return outcome_of(shot) == disallowed

    sweep = evidence.search(Search(most=1, is_disallowed=is_disallowed, alpha=SIGNIFICANCE))
    assert seen == possible
    assert {outcome_of(harm.shot) for harm in sweep.harms} == {disallowed}
    assert 0 < sweep.fatal < sweep.sets


class Entry(NamedTuple):
    pose: Callable[[Question], Need]
    compare: Callable
    function: str = "main"
    bases: tuple = ("ZZZ",)
    programs: tuple = PROGRAMS


ENTRIES = {
    NeedOutcomes: Entry(
        lambda question: NeedOutcomes(basis=question.basis, shots=MOST_SHOTS), compare_outcomes, bases=("ZZZ", "XYZ")
    ),
    NeedCounts: Entry(lambda question: NeedCounts(shots=200), compare_counts),
    NeedBranches: Entry(lambda question: NeedBranches(), compare_branches, function="subroutine"),
    # Without Clifford gates nearly every outcome is possible with no fault at all.
    NeedFaults: Entry(lambda question: NeedFaults(seconds=ALLOWANCE), compare_faults, programs=PROGRAMS[2:]),
}


def kinds_of(base):
    """Every kind of need that has no kinds of its own."""
    found = []
    for kind in base.__subclasses__():
        found += kinds_of(kind) or [kind]
    return found


def for_each_question(project, entry, program, work):
    """What `work` gives for each question, its experiment and its need, joined into one list."""

    def run(build):
        found = []
        for letters, stage in itertools.product(entry.bases, NOISES):
            question = Question(program, letters, stage)
            need = entry.pose(question)
            build = build.including([ProgramKey.of(need)])
            experiment = Pass(build=build, assertions=(), stage=stage).experiment(need)
            found += work(question, experiment, need.stripped())
        return found

    test = {"program": f"prog.py:{entry.function}", "optimization": "minimal", "noise": RATES}
    # The assertion only decides what is built first.
    assertion = only("exit") if entry.function == "main" else {"type": "clean_ancillas"}
    return project.in_worker(program.source, test | {"assertions": [assertion]}, run)


def name_of(backend):
    return type(backend).__name__


@pytest.mark.parametrize("kind", kinds_of(Need), ids=lambda kind: kind.__name__)
def test_every_backend_agrees_with_the_oracle(project, kind):
    assert kind in ENTRIES, f"Give {kind.__name__} an entry: how to pose it, and how to compare its evidence."
    entry = ENTRIES[kind]

    def ask_all(question, experiment, need):
        answers = []
        for backend in BACKENDS:
            if not backend.serves(experiment, need):
                continue
            case = f"{name_of(backend)}, {question.stage}, in {question.letters}"
            try:
                backend.cost(experiment, need, np.inf)
                evidence = backend.produce(experiment, need, ALLOWANCE)
            except Declined as declined:
                answers.append((case, f"declined: {declined.reason}"))
                continue
            try:
                entry.compare(evidence, question)
                answers.append((case, "agrees"))
            except AssertionError as error:
                answers.append((case, f"differs: {error}"))
            finally:
                evidence.close()
        return answers

    answers = defaultdict(list)
    for program in entry.programs:
        for case, answer in for_each_question(project, entry, program, ask_all):
            assert not answer.startswith("differs"), f"{case} {answer}\n{program.source}"
            answers[case].append(answer)
    assert answers, "No backend serves it."
    assert {case: its for case, its in answers.items() if "agrees" not in its} == {}


def test_every_backend_serves_a_need_that_is_posed(project):
    def serving(question, experiment, _):
        found = []
        for entry in ENTRIES.values():
            need = entry.pose(question).stripped()
            found += [name_of(backend) for backend in BACKENDS if backend.serves(experiment, need)]
        return found

    found = for_each_question(project, ENTRIES[NeedOutcomes], PROGRAMS[0], serving)
    assert set(found) == set(map(name_of, BACKENDS))
