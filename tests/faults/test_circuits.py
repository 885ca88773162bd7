"""Sweeps of circuits with retries, flags and tables, against brute force. Nothing is built."""

import contextlib
import functools
import math
import random
from collections import Counter

import numpy as np
import pytest

from shotgate import ShotgateError
from shotgate._backends.base import Declined
from shotgate._backends.faults.clifft_trials import ClifftRepeats
from shotgate._backends.faults.frame_trials import ListedResults, RepeatedResults
from shotgate._backends.faults.grouped import GroupedFaults, GroupedSweep, RetriesGoOn
from shotgate._backends.faults.solved_trials import QuicklySolvedSets, SolvedSets
from shotgate._circuit.circuit import UNFINISHED, Apply, Circuit, End, Measure, Output
from shotgate._circuit.following import follow_record
from shotgate._circuit.logic import TRUE, Logic
from shotgate._errors import TooManyBranches
from shotgate._model.circuit import Kind, Noiseless, Operation
from shotgate._model.experiment import Experiment
from shotgate._model.faults import Search, route_through
from shotgate._simulate.faults.coins import TooManyCoins
from tests.faults.brute_force import outcomes_in_circuit

QUARTER = math.pi / 2


class Writer:
    def __init__(self, seed=0):
        self.rng, self.logic, self.steps, self.results = random.Random(seed), Logic(), [], []

    def apply(self, guard, kind, wires, *angles):
        self.steps.append(Apply(guard, Operation(kind, wires, angles)))

    def measure(self, guard, wire):
        self.steps.append(Measure(guard, Operation(Kind.MEASURE, (wire,)), result := self.logic.variable()))
        self.results.append(self.logic.and_(guard, result))
        return self.results[-1]

    def coin(self, guard, wire):
        self.apply(guard, Kind.RESET, (wire,))
        self.apply(guard, Kind.RXY, (wire,), QUARTER, 0.0)
        return self.measure(guard, wire)

    def gate(self, guard):
        if self.rng.random() < 0.4:
            self.apply(guard, Kind.RZZ, tuple(self.rng.sample(range(3), 2)), QUARTER)
        else:
            self.apply(guard, Kind.RXY, (self.rng.randrange(2),), QUARTER, self.rng.choice([0, QUARTER]))

    def check(self, guard):
        """Reads a data qubit, or its opposite, through the ancilla."""
        self.apply(guard, Kind.RESET, (2,))
        self.apply(guard, Kind.RXY, (2,), QUARTER, 0.0)
        self.apply(guard, Kind.RZZ, (self.rng.randrange(2), 2), QUARTER)
        self.apply(guard, Kind.RXY, (2,), QUARTER, QUARTER)
        return self.measure(guard, 2)

    def retry(self):
        failed = self.check(TRUE) ^ self.rng.randrange(2)
        self.apply(failed, Kind.RESET, (self.rng.randrange(2),))
        self.gate(failed)
        self.steps.append(End(self.check(failed), "exit"))

    def flag(self):
        self.gate(self.check(TRUE))

    def table(self):
        first, second = self.check(TRUE), self.rng.choice(self.results)
        for wire in range(2):
            self.apply(self.logic.and_(first, second ^ wire), Kind.RXY, (wire,), math.pi, wire * QUARTER)

    def rotation(self):
        self.apply(TRUE, Kind.RXY, (self.rng.randrange(2),), 1.3, self.rng.choice([0.0, QUARTER, 0.8]))

    def circuit(self, *bits):
        return Circuit(logic=self.logic, steps=[*self.steps, Output(TRUE, "m", "bool", bits)])


def seeded_circuit(seed, parts, *, rotates=False):
    writer = Writer(seed)
    for wire in range(3):
        writer.apply(TRUE, Kind.RESET, (wire,))
    for _ in range(parts):
        for _ in range(writer.rng.randrange(3)):
            writer.gate(TRUE)
        if rotates:
            writer.rotation()
        writer.rng.choice([writer.retry, writer.flag, writer.table, functools.partial(writer.check, TRUE)])()
    first, second = writer.measure(TRUE, 0), writer.measure(TRUE, 1)
    results, xor = writer.results, writer.logic.xor
    return writer.circuit(first, xor(second, writer.rng.choice(results)), *writer.rng.sample(results, 2))


def swept(circuit, trials, most=1, is_disallowed=lambda _: False, seconds=100.0, **options):
    search = Search(most=most, is_disallowed=is_disallowed, alpha=1e-3, **options)
    grouped = GroupedFaults(Experiment(program=None), circuit)
    return GroupedSweep(grouped, trials(grouped, search), search, seconds).run()


def compare(circuit, trials, most, *, replays=True):
    """Disallows in turn some outcomes that take `most` faults, and says how many."""
    truth, seen = outcomes_in_circuit(circuit, most), set()
    sweep = swept(circuit, trials, most, seen.add)
    assert seen == set().union(*truth.values())
    assert most > 1 or sweep.sets == len(truth) - 1
    with_fewer = set().union(*(shots for faults, shots in truth.items() if len(faults) < most))
    for disallowed in (tried := sorted(seen - with_fewer, key=repr)[:3]):
        sweep = swept(circuit, trials, most, disallowed.__eq__)
        fatal = Counter(tuple(place for place, _ in faults) for faults, shots in truth.items() if disallowed in shots)
        assert sweep.most == most
        assert most > 1 or sweep.fatal == fatal.total()
        for harm in sweep.harms:
            shot = follow_record(circuit, harm.record)
            assert shot.operations == harm.route.operations
            assert shot.shot == disallowed or not replays
            assert {len(faults) for faults in harm.sets} == {most}
    return len(tried)


@pytest.mark.parametrize("trials", [ListedResults, RepeatedResults], ids=["listed", "repeated"])
def test_single_faults_agree_with_brute_force(trials):
    assert sum(compare(seeded_circuit(seed, 2), trials, 1) for seed in range(12)) > 12


def test_pairs_agree_with_brute_force():
    assert sum(compare(seeded_circuit(seed, 1), ListedResults, 2) for seed in range(20, 32)) > 3


@pytest.mark.parametrize("rotates", [False, True])
def test_clifft_gives_each_fault_the_distribution_that_brute_force_allows(rotates):
    for seed in range(40, 44):
        circuit = seeded_circuit(seed, 1, rotates=rotates)
        compare(circuit, lambda grouped, search: ClifftRepeats(grouped, Search(**vars(search) | {"counted": 0.02})), 1)


@pytest.mark.parametrize("most", [1, 2])
def test_merged_branches_agree_with_brute_force(most):
    for seed in range(60, 64 if most == 1 else 61):
        compare(
            seeded_circuit(seed, 1, rotates=True), lambda grouped, _: SolvedSets(grouped, 100.0), most, replays=False
        )


def test_cliffts_shots_are_fair_across_forks():
    for seed in range(50, 54):
        grouped = GroupedFaults(Experiment(program=None), seeded_circuit(seed, 3))
        search = Search(most=1, is_disallowed=bool, alpha=1e-3, counted=0.02)
        sets, chances = np.arange(0, len(grouped.faults), 5)[:, None], []
        for trials in (ListedResults(grouped, search), ClifftRepeats(grouped, search)):
            trials.begin(len(sets), 100.0)
            chances.append(Counter())
            for shots in trials.shots(sets):
                for row, kind, chance in zip(shots.sets, shots.kinds, shots.chances, strict=True):
                    chances[-1][row, shots.shots[kind]] += chance
        assert chances[1].keys() <= chances[0].keys()
        assert all(abs(chance - chances[1][key]) < 0.04 for key, chance in chances[0].items())


def test_a_fault_that_takes_a_shot_past_the_retries_is_not_dropped():
    writer = Writer()
    writer.apply(TRUE, Kind.RESET, (0,))
    writer.steps.append(End(writer.measure(TRUE, 0), UNFINISHED))
    with pytest.raises(RetriesGoOn):
        swept(writer.circuit(TRUE), ListedResults)


@pytest.mark.parametrize(("attempts", "is_enough"), [(30, False), (36, True)])
def test_a_loop_that_waits_for_a_coin_is_followed_until_under_1e_10_is_left(attempts, is_enough):
    writer, again = Writer(), TRUE
    for _ in range(attempts):
        again = writer.logic.and_(again, writer.coin(again, 0))
    writer.steps.append(End(again, UNFINISHED))
    with contextlib.nullcontext() if is_enough else pytest.raises(RetriesGoOn):
        assert swept(writer.circuit(TRUE), ListedResults).repeats is None


def test_solving_is_given_up_where_it_would_take_long():
    circuit = seeded_circuit(60, 1, rotates=True)
    assert swept(circuit, lambda grouped, _: QuicklySolvedSets(grouped, 100.0)).repeats is None
    with pytest.raises((Declined, TooManyBranches)):
        swept(circuit, lambda grouped, _: QuicklySolvedSets(grouped, 1e-4))


def test_coins_that_cancel_are_not_listed_and_too_many_that_are_read_are_refused():
    writer = Writer()
    for _ in range(80):
        writer.apply(writer.coin(TRUE, 0), Kind.RXY, (0,), math.pi, 0.0)
    sweep = swept(
        writer.circuit(writer.measure(TRUE, 0)), ListedResults, is_disallowed=lambda shot: "1" in repr(shot.fields)
    )
    assert (sweep.most, sweep.repeats, sweep.shots < 100, sweep.fatal > 0) == (1, None, True, True)
    with pytest.raises(TooManyCoins):
        swept(writer.circuit(*writer.results[:40]), ListedResults)


def test_a_noiseless_operation_has_no_faults():
    writer = Writer()
    writer.steps.append(Apply(TRUE, Noiseless(Kind.RESET, (0,))))
    assert swept(writer.circuit(writer.measure(TRUE, 0)), ListedResults).sets == 1


def test_too_many_sets_are_refused_with_their_count():
    with pytest.raises(ShotgateError, match="`faults: 6` gives at least"):
        swept(seeded_circuit(0, 12), RepeatedResults, 6, seconds=0.1)


def test_a_step_that_only_some_lanes_run_hides_no_outcome_of_the_others():
    writer = Writer()
    first_basis, second_basis, wanted, confirmed = (writer.coin(TRUE, wire) for wire in range(4))
    for basis, wire in ((first_basis, 4), (second_basis, 5)):
        writer.apply(TRUE, Kind.RESET, (wire,))
        writer.apply(basis, Kind.RXY, (wire,), QUARTER, 0.0)
    writer.measure(writer.logic.and_(wanted, confirmed), 4)
    writer.apply(TRUE, Kind.RXY, (0,), math.pi, 0.0)
    grouped = GroupedFaults(Experiment(program=None), writer.circuit(wanted, writer.measure(TRUE, 0)))
    trials, chances = ListedResults(grouped, Search(most=1, is_disallowed=bool, alpha=1e-3)), Counter()
    trials.begin(1, 100.0)
    for shots in trials.shots(np.zeros((1, 0), np.intp)):
        for kind, chance in zip(shots.kinds, shots.chances, strict=True):
            chances[shots.shots[kind]] += chance
    assert list(chances.values()) == [0.25] * 4


def test_a_noiseless_operation_is_another_place_than_its_noisy_twin():
    gate = Operation(Kind.RZ, (0,), (QUARTER,))
    assert not route_through([gate]).passes(route_through([Noiseless(*gate)]), 0)
