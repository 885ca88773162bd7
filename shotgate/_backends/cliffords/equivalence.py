"""The backend for `equivalent` on Clifford programs that results steer.

Two subroutines are the same just if their Choi states are. Each side's state, with its reports, is a mixture of
stabilizer states, so it is a sum of the Paulis in their groups. The two are therefore equal just if, for each of those
groups, measuring it gives the same distribution of results and reports on both sides.
"""

import contextlib
import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import stim

from shotgate._backends.cliffords.base import (
    Branched,
    CliffordBackend,
    Unsuited,
    branched,
    circuit_cost,
    frames_cost,
    record_on,
    require_no_panics,
)
from shotgate._backends.cliffords.vectors import bell_pairs
from shotgate._backends.equivalence.arguments import unchanged_arguments
from shotgate._backends.equivalence.backend import comparison_coverage
from shotgate._circuit.circuit import Circuit
from shotgate._circuit.coins import Coins, Joint, reduced_echelon, set_bits
from shotgate._circuit.diagrams import TooHardToCount
from shotgate._circuit.fixed import FixedCircuit, laid_out
from shotgate._circuit.logic import TRUE, Bit
from shotgate._errors import CannotFollow
from shotgate._lifting.programs import lifted
from shotgate._model.circuit import record_phrase
from shotgate._model.equivalence import Equivalence, NeedEquivalence
from shotgate._model.evidence import Evidence
from shotgate._model.experiment import Experiment, Need
from shotgate._model.program import Program
from shotgate._quantum.frames import span
from shotgate._simulate.frames.branches import AllBranches, Faults
from shotgate._simulate.frames.registers import Start, prepared, with_state_at_endings
from shotgate._simulate.frames.reports import report_cases, values_by_tag
from shotgate._simulate.frames.views import StateView

# No more stabilizer groups than this are measured, and no distribution is listed with more values than the second.
_MOST_GROUPS, _MOST_VALUES = 32, 2**14
# The tag of the state that is left where a shot exits or panics. No program's own tag can have a null character.
_ENDED = "\0ended"

# How a shot ends, and for each tag the kind of each value, or the value itself if it is a float.
type _ReportShape = tuple[str | None, tuple[tuple[str, tuple[str | float, ...]], ...]]


class _Vector(NamedTuple):
    """All that some branches show, as bits with a name for each."""

    conditions: Sequence[Bit]
    bits: list[Bit]
    names: list[str]


class _ComparedSide(NamedTuple):
    name: str
    found: Branched
    # The state of the outputs and their inputs' partners, on the branches that complete.
    views: list[StateView]
    # The same on those that exit or panic, where the outputs count as 0. Empty unless it must be compared.
    ended_views: list[StateView]
    # The state of the registers in `project`.
    ancillas: list[StateView]
    qubit_names: list[str]
    reports: dict[_ReportShape, _Vector]


class CliffordEquivalence(CliffordBackend):
    """Compares all that two programs show, on every input and branch."""

    needs = (NeedEquivalence,)

    def cost(self, experiment: Experiment, need: Need, ceiling: float) -> float:
        assert isinstance(need, NeedEquivalence)
        other = frames_cost(need.other) if isinstance(need.other, Program) else circuit_cost(need.other.circuit)
        cost = super().cost(experiment, need, ceiling) + other
        # Cancelling their rotations says where two such circuits differ.
        return math.inf if cost == math.inf or all(map(_is_plain, (experiment.program, need.other))) else cost

    def answer(self, experiment: Experiment, need: Need) -> Evidence:
        assert isinstance(need, NeedEquivalence)
        coins, programs = Coins(), (experiment.program, need.other)
        borrowed = [register.name for side in programs for register in side.registers if register.borrowed]
        takes_inputs = any(reg.borrowed and reg.width and reg.name not in need.project for reg in programs[0].registers)
        if not set(need.project) <= set(borrowed):
            raise Unsuited("`project` names no register")
        runs = [
            functools.partial(_side, experiment, need, coins, side, other, name, takes_inputs=takes_inputs)
            for side, other, name in zip(programs, programs[::-1], need.names, strict=True)
        ]
        ours, theirs = (run(views_endings=False) for run in runs)
        if takes_inputs and (_endings_vary(ours) or _endings_vary(theirs)):
            ours, theirs = (run(views_endings=True) for run in runs)
        sizes = [(len(side.qubit_names), len(side.found.prepared.partners)) for side in (ours, theirs)]
        if sizes[0] != sizes[1] or not (ours.qubit_names or any(shape[1] for shape in ours.reports)):
            raise Unsuited("the two have no qubits and tags to compare")
        answer = _dirty_ancillas(ours, need) or _dirty_ancillas(theirs, need) or _compared(ours, theirs, need)
        answer.coverage = comparison_coverage([side for side in programs if isinstance(side, Program)])
        if answer.upper <= need.limit and need.explain:
            answer.is_identity = _does_nothing(ours)
        return answer


def _own_circuit(side: Program | FixedCircuit) -> Circuit:
    return lifted(side) if isinstance(side, Program) else side.circuit


def _is_plain(side: Program | FixedCircuit) -> bool:
    """Whether it has no feed-forward, and reports only parities of final measurements."""
    try:
        return laid_out(_own_circuit(side)).parities is not None
    except CannotFollow:
        return False


def _side(
    experiment: Experiment,
    need: NeedEquivalence,
    coins: Coins,
    side: Program | FixedCircuit,
    other: Program | FixedCircuit,
    name: str,
    *,
    takes_inputs: bool,
    views_endings: bool,
) -> _ComparedSide:
    """Run one of the two programs on every input and branch.

    A program that makes its own qubits is compared with what a subroutine makes of all 0s. The `ended_views` are found
    only with `views_endings`.
    """
    qubits = [(register, place) for register in side.registers for place in range(register.width)]
    is_compared = [register.name not in need.project for register, _ in qubits]
    starts = [
        Start.ENTANGLED if takes_inputs and compared else Start.ZERO
        for (register, _), compared in zip(qubits, is_compared, strict=True)
        if register.borrowed
    ]
    if isinstance(side, Program):
        found = branched(experiment := replace(experiment, program=side), starts, coins=coins)
        require_no_panics(experiment, found.run)
    else:
        found = Branched(side.circuit, ready := prepared(side.circuit, starts), AllBranches(ready.circuit, coins))
    run, partners = found.run, found.prepared.partners
    if len(found.prepared.outputs) != len(qubits):
        raise Unsuited("its registers never leave")
    outputs = dict(zip(found.prepared.outputs, is_compared, strict=True))
    names = [f"{reg.name}[{at}]" if reg.width > 1 else reg.name for reg, at in qubits if reg.name not in need.project]
    wires = [*filter(outputs.__getitem__, outputs), *partners]
    if views_endings:
        found = found._replace(run=(run := AllBranches(with_state_at_endings(found.prepared, _ENDED, wires), coins)))
    return _ComparedSide(
        name=name,
        found=found,
        views=[view for view in run.final_views(wires) if coins.is_possible(view.where, run.completed)],
        ended_views=[view for _, views in run.tagged_views(_ENDED) for view in views if coins.is_possible(view.where)],
        ancillas=run.final_views([wire for wire, compared in outputs.items() if not compared]),
        qubit_names=[*names, *(f"input {name}" for name in names[: len(partners)])],
        reports=_reports(run, found.own, _own_circuit(other)),
    )


def _endings_vary(side: _ComparedSide) -> bool:
    """Whether the shots that exit or panic can differ in what they report.

    If so, each report may say something of the input, which shows only in the state of its partner. If not, that state
    follows from the shots that complete, since all the shots together leave the partner evenly mixed.
    """
    ended = [vector for (ending, _), vector in side.reports.items() if ending]
    return len(ended) > 1 or any(bit > TRUE for vector in ended for bit in vector.bits)


def _reports(run: AllBranches, own: Circuit, other: Circuit) -> dict[_ReportShape, _Vector]:
    cases, coins = defaultdict[_ReportShape, list[_Vector]](list), run.coins
    for case in report_cases(run):
        added = () if case.ending else unchanged_arguments(own, other)
        tags = sorted(values_by_tag(run, case._replace(outputs=(*case.outputs, *added))).items())
        shape, vector = [], _Vector(case.conditions, [], [])
        for tag, values in tags:
            # Floats are compared to more digits than an outcome has, but without their last rounding.
            shape.append(
                (tag, tuple(f"{value:.14g}" if type(value) is float else type(value).__name__ for value in values))
            )
            for value in values:
                bits = () if isinstance(value, float) else value if isinstance(value, tuple) else (value,)
                vector.bits.extend(bits)
                vector.names.extend([f"for the tag `{tag}`"] * len(bits))
        cases[case.ending, tuple(shape)].append(vector)
    return {shape: _either(coins, vectors) for shape, vectors in cases.items()}


def _either(coins: Coins, vectors: Sequence[_Vector]) -> _Vector:
    """Merge vectors whose branches exclude each other into one vector for all those branches."""
    if len(vectors) == 1:
        return vectors[0]
    wheres = [coins.all_of(vector.conditions) for vector in vectors]
    columns = zip(*(vector.bits for vector in vectors), strict=True)
    bits = [
        column[0] if len(set(column)) == 1 else coins.sum_of(map(coins.logic.and_, wheres, column))
        for column in columns
    ]
    return _Vector([coins.sum_of(wheres)], bits, vectors[0].names)


def _dirty_ancillas(side: _ComparedSide, need: NeedEquivalence) -> Equivalence | None:
    run, ways = side.found.run, []
    for view in side.ancillas:
        size = len(view.wires)
        zs = (stim.PauliString([3 * (qubit == other) for other in range(size)]) for qubit in range(size))
        ways.append(Faults([view.where, run.completed], view.measured(zs)))
    return _counterexample(side, ways, need, f"{side.name} leaves a register in `project` away from 0")


def _counterexample(
    side: _ComparedSide, ways: Sequence[Faults], need: NeedEquivalence, fault: str
) -> Equivalence | None:
    """The evidence of a difference, if the side can fail in one of these ways. `fault` describes the failure."""
    run = side.found.run
    if (ones := run.coins.simplest(run.failing(ways))) is None:
        return None
    answer = Equivalence(differs=True, lower=0.5 ** len(run.coins.logic.support([run.failing(ways)])))
    with contextlib.suppress(TooHardToCount):
        answer.lower = float(run.failing_chance(ways))
    if need.explain and side.name == need.names[0]:
        answer.failing = run.blame(side.found.own, ways, ones)
    where = record_phrase(answer.failing.short_record if answer.failing else record_on(side.found, ones))
    answer.witness = f"{fault[0].upper()}{fault[1:]}{where}."
    return answer


def _compared(ours: _ComparedSide, theirs: _ComparedSide, need: NeedEquivalence) -> Equivalence:
    coins, sides = ours.found.run.coins, (ours, theirs)
    views = [*theirs.views, *ours.views, *theirs.ended_views, *ours.ended_views]
    groups = {str(view.stabilizers): view.stabilizers for view in views} or {"": []}
    if len(groups) > _MOST_GROUPS:
        raise CannotFollow("Its results steer it into too many different states to compare.")
    slack, distances = coins.chance(ours.found.run.unfinished) + coins.chance(theirs.found.run.unfinished), []
    for group in groups.values():
        shown = [{shape: _with_qubits(side, shape, group) for shape in side.reports} for side in sides]
        if shown[0].keys() == shown[1].keys() and all(
            _are_one(coins, shown[0][key], shown[1][key]) for key in shown[0]
        ):
            continue
        joints = [{shape: _joint(coins, vector) for shape, vector in vectors.items()} for vectors in shown]
        for own, other in ((0, 1), (1, 0)):
            ways, what = _never_shown(coins, shown[own], shown[other], joints[other])
            found = _counterexample(sides[own], ways, need, f"unlike {sides[other].name}, {sides[own].name} {what}")
            # What the other side shows only after more attempts than were followed is no counterexample.
            if found and found.lower > coins.chance(sides[other].found.run.unfinished):
                return _bounded(found, ours, len(groups), joints, slack)
        distances.append(_variation(*joints))
    if (distance := max(distances, default=0)) <= slack:
        return Equivalence(upper=float(slack * 2 ** len(ours.found.prepared.partners)) * 2)
    witness = "They give the same results with different probabilities."
    found = Equivalence(differs=True, lower=float(distance - slack), witness=witness)
    return _bounded(found, ours, len(groups), joints, slack)


def _bounded(
    found: Equivalence,
    ours: _ComparedSide,
    groups: int,
    joints: Sequence[dict[_ReportShape, Joint | None]],
    slack: Fraction,
) -> Equivalence:
    """Tighten the bounds on the distance, which is possible where both sides end in one stabilizer group.

    The distance of the distributions is then that of the Choi states. A single input may be further off.
    """
    if groups == 1:
        with contextlib.suppress(TooHardToCount):
            distance = _variation(*joints)
            found.lower = max(found.lower, float(distance - slack))
            found.upper = float(min(1, (distance + slack) * 2 ** len(ours.found.prepared.partners)))
    return found


def _with_qubits(side: _ComparedSide, shape: _ReportShape, group: Sequence[stim.PauliString]) -> _Vector:
    """What the side reports in this shape, and the results of measuring the group if it has a state there."""
    reports, coins, views = side.reports[shape], side.found.run.coins, side.views
    if shape[0]:
        views = [view for view in side.ended_views if coins.is_possible(view.where, *reports.conditions)]
    if not views:
        return reports
    names = [
        "for a measurement of "
        + " ".join([f"{'_XYZ'[pauli[qubit]]}({side.qubit_names[qubit]})" for qubit in pauli.pauli_indices()[:8]])
        + " …" * (pauli.weight > 8)
        for pauli in group
    ]
    measured = _either(coins, [_Vector([view.where], view.measured(group), names) for view in views])
    return _Vector(reports.conditions, reports.bits + measured.bits, reports.names + names)


def _are_one(coins: Coins, ours: _Vector, theirs: _Vector) -> bool:
    """Whether the two vectors are equal on every branch, when both sides use the same coins in the same order."""
    where = coins.all_of(ours.conditions)
    differences = map(coins.logic.xor, ours.bits, theirs.bits)
    return not coins.is_possible(coins.logic.xor(where, coins.all_of(theirs.conditions))) and not coins.is_possible(
        where, coins.any_of(differences)
    )


def _joint(coins: Coins, vector: _Vector) -> Joint | None:
    try:
        return coins.joint(vector.bits, vector.conditions, _MOST_VALUES)
    except TooHardToCount:
        return None


def _never_shown(
    coins: Coins,
    ours: dict[_ReportShape, _Vector],
    theirs: dict[_ReportShape, _Vector],
    joints: dict[_ReportShape, Joint | None],
) -> tuple[list[Faults], str]:
    """Our branches that have a shape which theirs never have, or break a parity which theirs always keep; in words."""
    ways, what = [], ""
    for shape, vector in ours.items():
        if shape not in theirs:
            ways.append(Faults(vector.conditions, [TRUE]))
            tags = ", ".join(f"`{tag}`" for tag, _ in shape[1])
            is_new_set = all(dict(other[1]).keys() != dict(shape[1]).keys() for other in theirs)
            reports = f"can report just {tags}" if is_new_set else f"can report other values for {tags}"
            what = what or (f"ends in `{shape[0]}`" if shape[0] else reports if tags else "can report nothing")
            continue
        if joint := joints[shape]:
            base = next(iter(joint.offsets))
            varying = [*joint.free.values(), *(offset ^ base for offset in joint.offsets)]
        else:
            columns, base = coins.columns(theirs[shape].bits)
            varying = list(columns.values())
        broken = [bit ^ (base >> place & 1) for place, bit in enumerate(vector.bits)]
        for lowest, direction in reduced_echelon(varying).items():
            amount = broken[lowest.bit_length() - 1]
            for place in set_bits(direction):
                broken[place] = coins.logic.xor(broken[place], amount)
        ways.append(Faults(vector.conditions, broken))
        if not what and (ones := coins.simplest(*vector.conditions, coins.any_of(broken))) is not None:
            name = next(name for name, bit in zip(vector.names, broken, strict=True) if coins.reader(ones)(bit))
            what = f"can give another result {name}"
    return ways, what


def _variation(ours: dict[_ReportShape, Joint | None], theirs: dict[_ReportShape, Joint | None]) -> Fraction:
    """The total variation distance. Raises TooHardToCount."""
    total, never = Fraction(0), Joint({}, {})
    for shape in {**ours, **theirs}:
        first, second = ours.get(shape, never), theirs.get(shape, never)
        if first is None or second is None:
            raise TooHardToCount
        tables = [first.offsets, second.offsets]
        if first.free != second.free and all(tables):
            tables = [_listed(first), _listed(second)]
        for value in {*tables[0], *tables[1]}:
            total += abs(tables[0].get(value, Fraction(0)) - tables[1].get(value, Fraction(0)))
    return total / 2


def _listed(joint: Joint) -> dict[int, Fraction]:
    if len(joint.offsets) << len(joint.free) > _MOST_VALUES:
        raise TooHardToCount
    sums = span(list(joint.free.values()))
    return {offset ^ added: chance / len(sums) for offset, chance in joint.offsets.items() for added in sums}


def _does_nothing(side: _ComparedSide) -> bool:
    width, run = len(side.found.prepared.partners), side.found.run
    if not width or 2 * width != len(side.qubit_names) or any(vector.bits for vector in side.reports.values()):
        return False
    pairs = bell_pairs(width)
    return not run.coins.is_possible(
        run.failing(Faults([v.where, run.completed], v.measured(pairs)) for v in side.views)
    )
