"""The backend that has Clifft sample a program.

Where results steer only corrections by their parities, one circuit with feedback gives every shot. Otherwise each
branch that shots take is traced as a circuit of its own, and the program itself gives their outputs.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Generator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shotgate import _cost_model as cost_model
from shotgate._backends.base import Backend, Declined
from shotgate._backends.outcomes import selene
from shotgate._backends.outcomes.branch_sampling import BranchSampler
from shotgate._backends.outcomes.chunks import chunk_sizes, dealing, reader_for, row_cost, unfinished_shot
from shotgate._backends.outcomes.clifft_circuits import ClifftCircuit, ClifftFeedback, compiled
from shotgate._backends.outcomes.possible_reports import coin_flips, made_up_traces
from shotgate._backends.reusing import answered
from shotgate._circuit.feedback import fits_clifft
from shotgate._lifting.programs import circuit_for, lifted_or_none
from shotgate._lifting.straight import is_straight
from shotgate._lifting.tracing import tracer_for
from shotgate._model.circuit import ReplayedPath
from shotgate._model.coverage import FAIR_SHOTS
from shotgate._model.evidence import Evidence, Shots
from shotgate._model.experiment import Experiment, Need, NeedOutcomes
from shotgate._model.noise import Leakage, PauliNoise
from shotgate._model.outcomes import Shot
from shotgate._reading.rows import RowReader
from shotgate._selene.replaying import Trace
from shotgate._selene.reuse import remembered_stream
from shotgate._simulate.frames.sampling import shot_counts
from shotgate._workers import inside

# The pilot has shots of its own, so that the choice of backend doesn't depend on the sample that is judged.
# It draws this many at most.
_PILOT_SHOTS = 1024
# Made-up results may lead down a rare path. This many rounds of this many shots look for the usual one.
_ROOT_ROUNDS, _ROOT_SHOTS = 8, 16
# Where made-up results find more forks than this, they have found only some of them.
_FEW_FORKS = 16
# The cost of a further shot is the average over at least this many.
_LONG_RUN = 100_000
_BRANCHES = "its shots take too many different branches"


class _Price(NamedTuple):
    """What one circuit's shots cost, in modelled seconds."""

    sampling: float
    replay: float
    # The share of shots whose record is new, early on, and how many records there are at most.
    new_share: float
    records: float

    def of(self, shots: float) -> float:
        return shots * self.sampling + min(shots * self.new_share, self.records) * self.replay


class _Pilot(NamedTuple):
    root: ReplayedPath
    forks: int
    # Each circuit's price, with the number of its records that one shot takes.
    prices: list[tuple[float, _Price]]

    def cost(self, shots: int) -> float:
        return sum(price.of(shots * share) for share, price in self.prices)


def _usual_circuit(experiment: Experiment) -> tuple[ClifftCircuit, list[Trace], int]:
    """The circuit that most shots take, the traces of some shots that fork from it, and how many shots were tried."""
    tracer = tracer_for(experiment)
    [trace] = tracer.traces([b""])
    for _ in range(_ROOT_ROUNDS):
        if not trace.followed:
            raise Declined("a shot is too long to follow")
        root = compiled(trace.circuit, experiment.noise)
        shots = max(1, min(_ROOT_SHOTS, int(cost_model.CLIFFT_PILOT / root.shot_cost)))
        traces = tracer.traces(row.tobytes() for row in root.sample(shots, 0))
        if not (forking := [trace for trace in traces if _forks(root.circuit, trace)]) or len(forking) <= shots / 2:
            break
        [(commonest, _)] = Counter(branch.circuit.digest for branch in forking).most_common(1)
        trace = next(branch for branch in forking if branch.circuit.digest == commonest)
    return root, forking, shots


def _forks(circuit: ReplayedPath, trace: Trace) -> bool:
    return not trace.followed or circuit.shared_measurements(trace.circuit) < len(trace.record)


def _price(sampler: ClifftCircuit, experiment: Experiment) -> _Price:
    size = max(1, min(_PILOT_SHOTS, int(cost_model.CLIFFT_PILOT / sampler.shot_cost)))
    records = Counter(row.tobytes() for row in sampler.sample(size, 1))
    # A record is new about as often as records were seen just once.
    once = sum(count == 1 for count in records.values())
    replay = cost_model.RECORD + cost_model.REPLAYED_OPERATION * len(sampler.circuit.operations)
    return _Price(
        sampler.shot_cost, replay, min((once + 1) / size, 1.0), 2.0 ** min(len(sampler.circuit.measurement_ids), 64)
    )


@functools.lru_cache(maxsize=4)
def _pilot(experiment: Experiment) -> _Pilot:
    return answered(lambda _: _run_pilot(experiment), None, "Clifft's pilot", experiment)


def _run_pilot(experiment: Experiment) -> _Pilot:
    root, forking, shots = _usual_circuit(experiment)
    made_up = made_up_traces(experiment.program, coin_flips())
    forks = len({trace.circuit.measurement_ids for trace in (*made_up, *forking) if _forks(root.circuit, trace)})
    if forks > _FEW_FORKS and len(forking) > shots / 2:
        raise Declined(_BRANCHES)
    # However rare a fork is, the draws that miss it cost about as much as the whole sample again.
    prices = [(1 + forks * max(1.0, forks / _FEW_FORKS), _price(root, experiment))]
    if forking:
        longest = max((trace.circuit for trace in forking), key=lambda circuit: len(circuit.measurement_ids))
        prices.append((len(forking) / shots, _price(ClifftCircuit(longest, experiment.noise), experiment)))
    return _Pilot(root.circuit, forks, prices)


class Clifft(Backend):
    """Samples with Clifft, whose cost grows only with the qubits that non-Clifford gates keep active."""

    def serves(self, experiment: Experiment, need: Need) -> bool:
        return isinstance(need, NeedOutcomes) and experiment.simulator == "auto"

    def cost(self, experiment: Experiment, need: Need, ceiling: float) -> float:
        if experiment.noise and not isinstance(experiment.noise, PauliNoise):
            raise Declined("the noise is leakage" if isinstance(experiment.noise, Leakage) else "the model is your own")
        if reason := experiment.program.binary.traits.irreproducible:
            raise Declined(reason)
        if ceiling <= cost_model.CLIFFT_SETUP:
            return cost_model.CLIFFT_SETUP + ceiling
        if (shot_cost := _feedback_cost(experiment)) is not None:
            return cost_model.CLIFFT_SETUP + need.shots * shot_cost
        circuit = lifted_or_none(experiment.program)
        if circuit and circuit.is_clifford and ceiling < need.shots * selene.shot_cost(experiment.undecoded):
            # Pauli frames have made that offer. Clifft can't beat it path by path, and its pilot takes seconds.
            return math.inf
        pilot = _pilot(replace(experiment.undecoded, seed=0))
        cost = cost_model.CLIFFT_SETUP * (1 + min(pilot.forks, _FEW_FORKS)) + pilot.cost(need.shots)
        if cost > ceiling and pilot.forks:
            raise Declined(_BRANCHES)
        return cost

    def produce(self, experiment: Experiment, need: Need, allowance: float) -> Evidence:
        if has_feedback := (shot_cost := _feedback_cost(experiment)) is not None:
            continuing = functools.partial(_feedback_chunks, experiment, shot_cost)
        else:
            pilot = _pilot(replace(experiment := experiment.undecoded, seed=0))
            shot_cost = pilot.cost(shots := max(need.shots, _LONG_RUN)) / shots
            continuing = functools.partial(_chunks, experiment, pilot)
        chunks = remembered_stream(continuing, "Clifft's shots", experiment)
        return Shots(
            draw=dealing(chunks, np.random.default_rng(experiment.seed)),
            coverage=FAIR_SHOTS,
            shot_cost=shot_cost or 0.0,
            close=chunks.close,
            simulator="clifft",
            is_decoded=has_feedback and experiment.decoder is not None,
        )


@functools.lru_cache(maxsize=1)
def _with_feedback(experiment: Experiment) -> tuple[ClifftFeedback, RowReader] | None:
    """The program as one circuit with feed-forward, and a reader for its rows. None if it needs more circuits."""
    program, noise = experiment.program, experiment.noise or PauliNoise()
    assert isinstance(noise, PauliNoise)
    if program.binary.traits.reads_shot_number or lifted_or_none(program) is None:
        return None
    if not fits_clifft(circuit := circuit_for(experiment), noise):
        return None
    return ClifftFeedback(circuit, noise), reader_for(experiment, circuit)


def _feedback_cost(experiment: Experiment) -> float | None:
    """Modelled seconds for one shot of the circuit from `_with_feedback`. None if there is no such circuit."""
    unseeded = replace(experiment, seed=0)

    def cost(_: None) -> float | None:
        found = _with_feedback(unseeded)
        return found and found[0].shot_cost + row_cost(experiment, found[1])

    return answered(cost, None, "cost of a shot with feedback", unseeded)


def _feedback_chunks(experiment: Experiment, shot_cost: float, skipped: int) -> Generator[Counter[Shot], None, None]:
    found = _with_feedback(replace(experiment, seed=0))
    assert found is not None
    circuit, reader = found
    for number, size in itertools.islice(enumerate(chunk_sizes(shot_cost)), skipped, None):
        chunk = Counter[Shot]()
        for rows in circuit.rows(reader.bits, size, np.random.default_rng([experiment.seed, number])):
            chunk.update(shot_counts(reader, rows))
            inside.pulse().count(len(rows))
        yield chunk


def _chunks(experiment: Experiment, pilot: _Pilot, skipped: int) -> Generator[Counter[Shot], None, None]:
    """Counts of shots, chunk by chunk, leaving out the first `skipped` chunks.

    It draws ahead of need, because a check's first batches are tiny and replaying any new record costs a launch.
    """
    sampler = BranchSampler(experiment, compiled(pilot.root, experiment.noise))
    for number, size in enumerate(chunk_sizes(pilot.cost(_LONG_RUN) / _LONG_RUN)):
        # A fork's circuit is that of the first shot to take it, so where there are forks each chunk needs the last.
        if number < skipped and is_straight(experiment.program):
            continue
        try:
            chunk = sampler.draw(size, f"{experiment.seed} {number}")
        except Declined as declined:
            raise unfinished_shot(declined.reason, "quest") from None
        inside.pulse().count(size)
        if number >= skipped:
            yield chunk
