"""Branches that are followed together, on circuits written by hand, against a simulation of every record."""

import functools
import math
import os
from collections import Counter

import numpy as np
import pytest

from shotgate._circuit.circuit import UNFINISHED, End, Free, StateOutput
from shotgate._circuit.counting import shot_cost
from shotgate._circuit.logic import TRUE
from shotgate._errors import TooManyBranches
from shotgate._model.costs import Costs, ShotCost
from shotgate._model.noise import PauliNoise
from shotgate._model.registers import LEAVING
from shotgate._simulate.amplitudes import Amplitudes
from shotgate._simulate.merging import tally, walk
from shotgate._simulate.merging.outcomes import solve
from shotgate._simulate.merging.pure import Following, PureWalk, starting
from shotgate._simulate.merging.walk import Effort, LoopsGoOn
from shotgate._simulate.trajectories.sampling import sample
from tests.oracle import simulator
from tests.oracle.random_programs import RandomProgram
from tests.simulate.gadget_circuits import Gadgets, Writer, applied, circuit_of, every_record

PROGRAMS = int(os.environ.get("GADGET_PROGRAMS", 24))
MACHINE = {"p_1q": 0.01, "p_2q": 0.04, "p_meas": 0.03, "p_init": 0.02, "p_memory": 0.03, "p_crosstalk": 0.02}


def is_off(found, expected):
    """Whether the columns differ by more than one factor."""
    return np.linalg.norm(found - expected * np.vdot(expected, found) / np.vdot(expected, expected)) > 1e-7


def ends_of(circuit, start=None, width=0, route=None):
    first = starting(start or Amplitudes(1), width)
    return list(PureWalk(circuit, route or Following(), Effort()).ends(first))


def by_outcome(weights):
    shares = Counter()
    for shot, weight in weights.items():
        shares[shot.ending or "".join(dict(shot.fields)["m"].atoms)] += weight
    return shares


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_the_share_of_wrong_branches_and_the_costs_are_those_of_every_record(seed):
    gadgets = Gadgets(seed, slip=seed % 2)
    circuit, width = gadgets.circuit, gadgets.width
    columns = np.exp(2j * math.pi * np.random.default_rng(seed).random((2**width, 2))) / 2 ** (width / 2)
    expected = functools.reduce(applied, gadgets.plain, columns.reshape(*[2] * width, 2)).reshape(-1, 2)
    wrong, costs = 0.0, Counter()
    for ran, state in every_record(circuit, np.kron(columns, np.eye(4, 1)).reshape(*[2] * (width + 2), 2)):
        found = np.moveaxis(state, ran[-1].wires, range(width)).reshape(2**width, 4, 2)[:, 0]
        chance = np.linalg.norm(found) ** 2 / 2
        wrong += chance * is_off(found, expected)
        costs[shot_cost(ran)] += chance

    route, merged_wrong, merged_costs = Following(counts=True), 0.0, Counter()
    branches = ends_of(circuit, Amplitudes.of_vectors(range(width), columns), width, route)
    for branch in branches:
        found = branch.read(route, is_complete=True)[0].vectors(range(width))[:, 0]
        merged_wrong += branch.mass * is_off(found, expected)
        merged_costs.update({cost: branch.mass * chance for cost, chance in branch.tally.costs().items()})

    assert merged_wrong == pytest.approx(wrong, abs=1e-9)
    assert merged_costs == pytest.approx(costs)
    assert len(branches) == (2 if wrong else 1)
    assert seed % 2 or not wrong


@pytest.mark.parametrize("keys", [None, MACHINE], ids=["ideal", "noisy"])
@pytest.mark.parametrize("seed", range(3))
def test_outcomes_are_the_oracles_whether_solved_or_drawn(seed, keys):
    steps = RandomProgram(seed, barriers=seed == 2).main_steps()
    circuit, noise = circuit_of(steps), keys and PauliNoise(**keys)
    expected = simulator.distribution(steps, keys or simulator.noiseless)

    solved, drawn = by_outcome(solve(circuit, noise).weights), by_outcome(sample(circuit, noise, 20_000, seed).shots)

    for outcome in {*expected, *solved, *drawn}:
        chance = expected.get(outcome, 0.0)
        assert solved[outcome] == pytest.approx(chance, abs=1e-10)
        assert abs(drawn[outcome] - 20_000 * chance) <= 4.5 * math.sqrt(20_000 * chance) + 2 * (chance > 0)


def retrying(attempts, chance):
    """A loop that fails with this chance each time, and the bit that says that every attempt did."""
    writer, failing = Writer(), TRUE
    writer.new(0)
    for _ in range(attempts):
        writer.new(1, guard=failing)
        writer.gate("ry", 1, turns=(2 * math.asin(math.sqrt(chance)) / math.pi,), guard=failing)
        failing = writer.logic.and_(failing, writer.measure(1, failing))
    return writer, failing


def test_a_retry_limit_is_followed_to_its_end_however_unlikely():
    writer, gave_up = retrying(9, 0.01)
    writer.gate("x", 0, guard=gave_up ^ 1)
    writer.steps.append(StateOutput(TRUE, LEAVING, (0,)))

    assert sorted(branch.mass for branch in ends_of(writer.circuit)) == pytest.approx([1e-18, 1], rel=1e-6, abs=0)


def test_the_worst_cost_includes_a_rare_shot_that_exits():
    writer, gave_up = retrying(9, 0.01)
    writer.gate("cx", 0, 1, guard=gave_up)
    writer.steps.append(End(gave_up, "exit"))

    assert Costs(weights=solve(writer.circuit, counts=True).costs).worst("two_qubit_gates") == 1


def test_a_loop_with_no_bound_is_followed_until_little_is_left():
    def cut_after(attempts):
        writer, goes_on = retrying(attempts, 0.5)
        writer.steps.append(End(goes_on, UNFINISHED))
        return writer.circuit

    assert sum(solve(cut_after(34)).weights.values()) == pytest.approx(1 - 2**-34, abs=1e-14)
    with pytest.raises(LoopsGoOn):
        solve(cut_after(33))
    with pytest.raises(LoopsGoOn):
        sample(cut_after(4), None, 1000, 0)


@pytest.mark.parametrize(("attempts", "chance", "is_real"), [(9, 0.01, True), (1, 1e-12, False)])
def test_a_rare_outcome_is_real_unless_one_result_alone_is_as_rare_as_rounding(attempts, chance, is_real):
    writer, gave_up = retrying(attempts, chance)
    writer.gate("x", 0, guard=gave_up)
    writer.output("m", writer.measure(0))
    solved = solve(writer.circuit)

    assert by_outcome(solved.weights)["1"] == pytest.approx(chance**attempts, rel=1e-3, abs=0)
    assert list(by_outcome(solved.rare)) == ["1"] * is_real


def test_less_is_left_out_where_few_branches_are_accepted():
    writer, goes_on = retrying(40, 0.5)
    writer.steps.append(End(goes_on, UNFINISHED))

    assert ends_of(writer.circuit)
    with pytest.raises(LoopsGoOn):
        ends_of(writer.circuit, route=Following(accepted=1e-6))


def coins(count):
    writer = Writer()
    for _ in range(count):
        writer.new(0)
        writer.gate("h", 0)
        writer.measure(0)
    return writer


def test_results_that_add_up_alike_merge_and_others_are_refused_early():
    parity, listed = coins(200), coins(200)
    parity.output("m", functools.reduce(parity.logic.xor, reversed(parity.results)))
    listed.output("m", *listed.results)

    assert by_outcome(solve(parity.circuit, allowance=1).weights) == pytest.approx({"0": 0.5, "1": 0.5})
    with pytest.raises(TooManyBranches):
        solve(listed.circuit, allowance=1)


def test_branches_that_keep_multiplying_are_refused_long_before_the_allowance_is_spent():
    writer, all_ones = Writer(), TRUE
    writer.new(1)
    for flip in range(24):
        writer.new(0)
        writer.gate("h", 0)
        writer.gate("ry", 1, turns=(1 / (flip + 1.3),), guard=writer.measure(0))
        all_ones = writer.logic.and_(all_ones, writer.results[-1])
    writer.output("m", all_ones)
    hopeless = PureWalk(writer.circuit, Following(outputs=None), Effort(20.0))

    with pytest.raises(TooManyBranches):
        list(hopeless.ends(starting(Amplitudes(1), 0)))
    assert hopeless.spent < 1


@pytest.mark.parametrize("seed", range(3))
def test_a_long_table_of_costs_keeps_the_mean_and_the_worst_of_each_count(monkeypatch, seed):
    def summary():
        costs = Costs(weights=solve(Gadgets(seed, slip=False).circuit, counts=True).costs)
        return [figure for name in ShotCost._fields for figure in (costs.mean(name).value, costs.worst(name))]

    in_full = summary()
    monkeypatch.setattr(tally, "_LONG_TABLE", 0)

    assert summary() == pytest.approx(in_full, abs=2e-6)


def test_branches_that_wait_for_memory_give_the_same_outcomes(monkeypatch):
    circuit = circuit_of(RandomProgram(0).main_steps())
    together = solve(circuit).weights
    monkeypatch.setattr(walk, "_BYTES_TOGETHER", 0)

    assert solve(circuit).weights == pytest.approx(together)


def test_the_parts_of_a_discard_keep_their_record_where_they_are_to_be_summed():
    writer = coins(1)
    writer.new(0, 1)
    writer.gate("ry", 1, turns=(0.1,), guard=writer.results[0])
    writer.gate("cx", 1, 0)
    writer.steps += [Free(TRUE, 1), StateOutput(TRUE, LEAVING, (0,))]
    chances = Counter()
    for branch in ends_of(writer.circuit, route=Following(sums_by_record=True)):
        chances[branch.record] += branch.mass

    assert chances == pytest.approx({b"\0": 0.5, b"\1": 0.5})
