"""The backend for `state` and `observable` on Clifford programs."""

import itertools
import math
import random
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import stim

from shotgate._backends.cliffords.base import (
    RARE_GIVEN,
    Branched,
    CliffordBackend,
    Unsuited,
    branched,
    record_on,
    require_no_panics,
)
from shotgate._backends.cliffords.vectors import stabilizers_near
from shotgate._backends.states.selecting import QubitSelector, nothing_met
from shotgate._circuit.circuit import Circuit, StateOutput
from shotgate._circuit.logic import FALSE, TRUE, Bit
from shotgate._model.coverage import EVERY_RESULT
from shotgate._model.evidence import Evidence
from shotgate._model.experiment import Experiment, Need
from shotgate._model.registers import places
from shotgate._model.state_questions import Expectations, Fidelity, NeedExpectations, NeedFidelity, ReadQubits
from shotgate._quantum.bit_order import starting_bits
from shotgate._simulate.frames.branches import Faults
from shotgate._simulate.frames.registers import Start
from shotgate._simulate.frames.reports import report_cases, reporting, values_by_tag
from shotgate._simulate.frames.views import StateView
from shotgate._simulate.merging.pure import output_twice

# Where a discarded qubit has a part in a failure, this many random branches are searched for the worst record.
_SEARCHED_RECORDS = 16


class _ReadViews(NamedTuple):
    """The qubits that are read, and the branches on which they meet `given`."""

    found: Branched
    views: list[StateView]
    met: list[Bit]
    accepted: float | None


class CliffordStates(CliffordBackend):
    """Measures each Pauli on every branch at once, which gives its result as a function of coins."""

    needs = (NeedExpectations, NeedFidelity)

    def serves(self, experiment: Experiment, need: Need) -> bool:
        return super().serves(experiment, need) and not (isinstance(need, NeedExpectations) and need.qubits.measured)

    def answer(self, experiment: Experiment, need: Need) -> Evidence:
        assert isinstance(need, NeedExpectations | NeedFidelity)
        reading = _read(experiment, need.qubits)
        for view in reading.views:
            need.require_width(len(view.wires))
        found = _expectations(need, reading) if isinstance(need, NeedExpectations) else _fidelity(need, reading)
        found.accepted, found.coverage = reading.accepted, EVERY_RESULT
        return found


def _read(experiment: Experiment, qubits: ReadQubits) -> _ReadViews:
    registers = experiment.program.registers
    selector = QubitSelector(qubits, registers)
    required = dict(selector.required_bits())
    bits = starting_bits((register for register in registers if register.borrowed), experiment.endian)
    found = branched(experiment, [Start.ONE if bit == "1" else Start.ZERO for bit in bits], list(required))
    run, coins = found.run, found.run.coins
    require_no_panics(experiment, run)
    admitted = _admitted(found, qubits, () if qubits.tag else list(places(registers)))
    if qubits.tag:
        reached, views = _at_tag(found, qubits.tag)
        if qubits.given and not _unseen_before(found, qubits.tag).isdisjoint(coins.logic.support(admitted)):
            # What is given reveals how that qubit collapsed, and whether it had by the tag is up to Selene.
            raise Unsuited("it discards a qubit that is in superposition")
    else:
        reached, views = run.completed, run.final_views([found.prepared.outputs[place] for place in selector.read])
    if (ones := coins.simplest(*admitted, reached ^ 1, run.unfinished ^ 1)) is not None:
        selector.admits(run.shot(ones, found.own).shot, record_on(found, ones), reached=False)
    results = (run.value(result) for result in found.prepared.measured)
    met = [*admitted, reached, *(result ^ 1 ^ bit for result, bit in zip(results, required.values(), strict=True))]
    if not (views := [view for view in views if coins.is_possible(view.where, *met)]):
        raise nothing_met()
    if qubits.given is None:
        # The results that come after the tag are no part of its record.
        own = replace(found.own, steps=found.own.steps[: _last_place(found.own, qubits.tag)])
        return _ReadViews(found._replace(own=own), views, met, None)
    if (accepted := coins.chance(*met)) < RARE_GIVEN * coins.chance(run.unfinished):
        raise Unsuited("`given` is too rare, beside the loops that weren't followed to their ends")
    return _ReadViews(found, views, met, float(accepted / coins.chance(run.unfinished ^ 1)))


def _admitted(found: Branched, qubits: ReadQubits, registers: Sequence[str]) -> list[Bit]:
    """Conditions for what a branch reports to meet `given`, as in `QubitSelector.admits`."""
    if qubits.given is None:
        return []
    run, tags = found.run, {tag: value for tag, value in qubits.given.items() if tag not in registers}
    ways = [
        [*case.conditions, *reporting(values_by_tag(run, case), tags)]
        for case in report_cases(run, tags.__contains__)
        if not case.ending or (tags and len(tags) == len(qubits.given))
    ]
    return ways[0] if len(ways) == 1 else [run.coins.any_of(map(run.coins.all_of, ways))]


def _at_tag(found: Branched, tag: str) -> tuple[Bit, list[StateView]]:
    coins, reached, views = found.run.coins, FALSE, list[StateView]()
    for here, its_views in found.run.tagged_views(tag):
        if coins.is_possible(reached, here):
            raise output_twice(tag)
        reached, views = coins.logic.xor(reached, here), views + its_views
    return reached, views


def _last_place(circuit: Circuit, tag: str | None) -> int:
    """The index of the last `state_output` with this tag among the circuit's steps, or else the number of steps."""
    steps = enumerate(circuit.steps)
    return max(
        (at for at, step in steps if isinstance(step, StateOutput) and step.tag == tag), default=len(circuit.steps)
    )


def _unseen_before(found: Branched, tag: str) -> set[Bit]:
    last = _last_place(found.run.circuit, tag)
    return {coin for place, coin in found.run.coin_at.items() if place < last} & found.run.unseen_coins


def _expectations(need: NeedExpectations, reading: _ReadViews) -> Expectations:
    chance, totals = reading.found.run.coins.chance, dict.fromkeys(need.paulis, Fraction(0))
    weights = [chance(view.where, *reading.met) for view in reading.views]
    for letters, (view, weight) in itertools.product(totals, zip(reading.views, weights, strict=True)):
        if (result := view.certain(stim.PauliString(letters))) is not None:
            totals[letters] += weight - 2 * chance(view.where, *reading.met, result)
    return Expectations(values={letters: float(total / sum(weights)) for letters, total in totals.items()})


def _fidelity(need: NeedFidelity, reading: _ReadViews) -> Fidelity:
    """The fidelity with the expected stabilizer state, on the worst record of results.

    On any one branch it is either 1 or at most a half, so the branches that fail can be found by the SAT solver.
    """
    paulis, rounding = [sign * stim.PauliString(letters) for sign, letters in need.stabilizers], 0.0
    if need.vector is not None:
        paulis, nearest = stabilizers_near(need.vector)
        if (rounding := max(0.0, 1 - float(abs(np.vdot(nearest, need.vector))) ** 2)) > min(need.limit + 1e-14, 1e-8):
            raise Unsuited("what is expected of it isn't Clifford")
    found, run, width = reading.found, reading.found.run, len(reading.views[0].wires)
    ways = [_faults(view, paulis, reading.met) for view in reading.views]
    if (ones := run.coins.simplest(run.failing(ways))) is None:
        return Fidelity(shortfall=rounding, width=width)
    ones, inside, is_worst = _worst_record(reading, paulis, ones)
    answer = Fidelity(shortfall=float(1 - inside), width=width, bounds=None if is_worst else (float(1 - inside), 1.0))
    if answer.shortfall <= need.limit and (answer.bounds or rounding > 1e-14):
        raise Unsuited("its worst branch wasn't found")
    if need.explain and answer.shortfall > need.limit:
        answer.failing = run.blame(found.own, ways, ones, reading.met)
        answer.record = answer.failing.short_record if answer.failing else record_on(found, ones)
        _diagnose(answer, need, reading, paulis, ones)
    return answer


def _faults(view: StateView, paulis: Sequence[stim.PauliString], met: Sequence[Bit]) -> Faults:
    results = list(map(view.certain, paulis))
    return Faults([view.where, *met], [TRUE if result is None else result for result in results])


def _on_record(reading: _ReadViews, ones: frozenset[Bit]) -> tuple[StateView, list[Bit]]:
    """The view that a branch is in, and the conditions for having its results."""
    run = reading.found.run
    view = next(view for view in reading.views if run.coins.reader(ones)(view.where))
    return view, [*run.results_like(ones, reading.found.own), *reading.met]


def _worst_record(
    reading: _ReadViews, paulis: Sequence[stim.PauliString], ones: frozenset[Bit]
) -> tuple[frozenset[Bit], Fraction, bool]:
    """From one failing branch: the worst that is found, the fidelity on its record, and whether no record has less."""
    run, coins = reading.found.run, reading.found.run.coins
    projections = {view: view.projected(paulis) for view in reading.views}

    def fidelity(view: StateView, conditions: Sequence[Bit]) -> Fraction:
        results, random_count = projections[view]
        all_plus = coins.chance(*conditions, *(result ^ 1 for result in results))
        return all_plus / coins.chance(*conditions) / (1 << random_count)

    def on_record(ones: frozenset[Bit]) -> Fraction:
        return fidelity(*_on_record(reading, ones))

    if not on_record(ones):
        return ones, Fraction(0), True
    candidates = [ones]
    for view, (results, _) in projections.items():
        examples = (coins.simplest(view.where, *reading.met, wanted) for wanted in (coins.any_of(results), TRUE))
        candidates += (example for example in examples if example is not None)
    all_results = [result for results, _ in projections.values() for result in results]
    if not coins.logic.support(all_results) & run.unseen_coins:
        return (worst := min(candidates, key=on_record)), on_record(worst), True
    generator, own_coins = random.Random(0), sorted(run.coin_at.values())
    drawn = (frozenset(coin for coin in own_coins if generator.getrandbits(1)) for _ in range(_SEARCHED_RECORDS))
    candidates += (branch for branch in drawn if all(map(coins.reader(branch), reading.met)))
    lowest = on_record(worst := min(candidates, key=on_record))
    # Where all is parities, each record has one and the same fidelity, or 0. So all have it if their mean does.
    bits = [*all_results, *reading.met, *run.results_like(worst, reading.found.own)]
    is_linear = len(reading.views) == 1 and all(map(coins.is_parity, bits))
    return worst, lowest, not lowest or (is_linear and fidelity(reading.views[0], reading.met) == lowest)


def _diagnose(
    answer: Fidelity, need: NeedFidelity, reading: _ReadViews, paulis: Sequence[stim.PauliString], ones: frozenset[Bit]
) -> None:
    chance, (view, conditions) = reading.found.run.coins.chance, _on_record(reading, ones)
    total, read, unseen = chance(*conditions), reading.found.run.coins.reader(ones), reading.found.run.unseen_coins

    def mean(pauli: stim.PauliString) -> float:
        if (result := view.certain(pauli)) is None:
            return 0.0
        return float(1 - 2 * chance(*conditions, result) / total) if unseen else 1.0 - 2 * read(result)

    answer.stabilizer_means = list(map(mean, paulis))
    if need.vector is None:
        return
    lowest, wrong = min(zip(answer.stabilizer_means, paulis, strict=True), key=lambda pair: pair[0])
    sign, letters = int(wrong.sign.real), str(wrong)[1:].replace("_", "I")
    answer.fault = f"the expected state has {letters} = {sign:+d}, got {sign * lowest + 0.0:.9g}"
    answer.fits_reversed = all(math.isclose(mean(pauli.sign * pauli[::-1]), 1) for pauli in paulis)
    # Y is the only Pauli that isn't real.
    answer.fits_conjugate = all(mean(pauli) * (-1) ** len(pauli.pauli_indices("Y")) == 1 for pauli in paulis)
