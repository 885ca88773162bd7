"""The backend that samples a lifted Clifford program in bulk, with no shot replayed and none a Python object."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shotgate import _cost_model as cost_model
from shotgate._backends.base import Backend, Declined
from shotgate._backends.outcomes.chunks import chunk_sizes, dealing, reader_for, row_cost, unfinished_shot
from shotgate._errors import CannotFollow
from shotgate._lifting.programs import FIRST_ATTEMPTS, circuit_for, lifted_or_none
from shotgate._lifting.values import CannotLift
from shotgate._model.coverage import FAIR_SHOTS
from shotgate._model.evidence import Evidence, Shots
from shotgate._model.experiment import Experiment, Need, NeedOutcomes
from shotgate._model.finding import StatisticalNote
from shotgate._model.noise import PauliNoise
from shotgate._model.outcomes import Shot
from shotgate._selene.plugins import plugin_library
from shotgate._selene.reuse import remembered, remembered_stream
from shotgate._simulate.frames.references import NoFrameProgram, frame_program
from shotgate._simulate.frames.sampling import NO_STRATA, FrameSampler
from shotgate._workers import inside

NAME = "frames"
# Retries are unrolled until none of this many shots goes past them, unless that takes more attempts or steps than this.
_PILOT_SHOTS, _MOST_ATTEMPTS, _MOST_STEPS = 4096, 300, 300_000
# A shot that still hasn't ended after this many attempts is taken to be endless.
_ENDLESS_ATTEMPTS = 2000
# With more strikes than this in the mean shot, too few have two or fewer for those to be worth working out.
_MANY_STRIKES = 8
# Modelled seconds for one operation of one shot's frame, on all branches: plain, and where qubits wait.
FRAME_OPERATION, WAITING_FRAME_OPERATION = 3e-11, 1e-10


class _Split(NamedTuple):
    """A way to split the shots: those with up to `most` strikes are worked out, and the others sampled."""

    most: int
    attempts: int
    # Modelled seconds: to work out the first kind, and to sample one of the second.
    exact_cost: float
    sampled_cost: float
    # The share of shots that are sampled, and the mean number of strikes in a shot.
    share: float = 1.0
    mean: float = 0.0

    @property
    def shot_cost(self) -> float:
        return max(self.share * self.sampled_cost, cost_model.DEALT_SHOT)

    def cost(self, shots: int) -> float:
        return self.exact_cost + shots * self.shot_cost


def _more(attempts: int) -> int:
    """The next number of attempts to unroll retry loops to."""
    return attempts + attempts // 2


def _as_clause(sentence: str) -> str:
    """The sentence as it would follow "because"."""
    return sentence[0].lower() + sentence[1:].removesuffix(".")


def _unmuted(experiment: Experiment) -> Experiment | None:
    """The experiment with all its noise, if `profile` has switched off that of some lines. Otherwise None."""
    replayer = experiment.program.replayer
    return replace(experiment.undecoded, program=replayer.program) if replayer and replayer.edit else None


@functools.lru_cache(maxsize=4)
def frame_sampler(experiment: Experiment, attempts: int) -> FrameSampler:
    """The sampler of the experiment's circuit, with its retries unrolled this often. Raises CannotLift."""
    assert isinstance(experiment.noise, PauliNoise | None)
    if attempts > _ENDLESS_ATTEMPTS:
        raise CannotLift(f"it repeats a loop more than {_ENDLESS_ATTEMPTS:,} times")
    circuit = circuit_for(experiment, attempts=attempts)
    return FrameSampler(
        circuit,
        experiment.noise or PauliNoise(),
        reader_for(experiment, circuit),
        lambda: plugin_library("frames"),
        lambda: frame_sampler(experiment, _more(attempts)),
        frame_sampler(unmuted, attempts) if (unmuted := _unmuted(experiment)) else None,
    )


def _setup_cost(experiment: Experiment) -> float:
    if (circuit := lifted_or_none(experiment.program)) is None or not circuit.is_clifford:
        return math.inf
    return cost_model.BULK_SETUP + len(circuit.quantum_steps) * cost_model.BULK_OPERATION


@functools.lru_cache(maxsize=4)
def _attempts_needed(experiment: Experiment) -> int | str:
    """How often retries are to be unrolled, or the reason that the program can't be sampled in bulk."""
    try:
        sampler = frame_sampler(experiment, attempts := FIRST_ATTEMPTS)
        while sampler.is_ever_cut(_PILOT_SHOTS):
            if (attempts := _more(attempts)) > _MOST_ATTEMPTS or len(sampler.circuit.steps) > _MOST_STEPS:
                return "it repeats a loop too often for that to be unrolled"
            sampler = frame_sampler(experiment, attempts)
        if not sampler.uses_stim:
            frame_program(sampler.circuit)
    except CannotLift as refusal:
        return refusal.reason
    except NoFrameProgram as refusal:
        return _as_clause(refusal.message)
    return attempts


def _unsplit(experiment: Experiment) -> _Split | str:
    """Plain sampling, or the reason that it can't be done."""
    if isinstance(attempts := _attempts_needed(_unmuted(experiment) or experiment), str):
        return attempts
    noise = (sampler := frame_sampler(experiment, attempts)).noise
    operation = WAITING_FRAME_OPERATION if noise.p_memory or noise.p_crosstalk else FRAME_OPERATION
    shot_cost = row_cost(experiment, sampler.reader) + operation * len(sampler.circuit.quantum_steps)
    return _Split(NO_STRATA, attempts, 0.0, shot_cost)


def _split(experiment: Experiment, unsplit: _Split, most: int) -> _Split | None:
    """The split that works out the shots with up to `most` strikes. None if those can't be worked out."""
    if (strata := frame_sampler(experiment, unsplit.attempts).strata(most)) is None:
        return None
    return unsplit._replace(
        most=most,
        exact_cost=strata.exact_rows * unsplit.sampled_cost,
        sampled_cost=unsplit.sampled_cost + cost_model.STRIKE * (most + 1),
        share=strata.share,
        mean=strata.mean,
    )


def _cheapest(experiment: Experiment, shots: int) -> _Split:
    """The split between exact and sampled shots that costs least for this many. Raises Declined if there is none."""
    unseeded = replace(experiment, seed=0)
    if isinstance(unsplit := remembered(lambda: _unsplit(unseeded), "plain shots in bulk", unseeded), str):
        raise Declined(unsplit)
    best = unsplit
    for most in (0, 1, 2):
        if best.cost(shots) < cost_model.BULK_SETUP / 4:
            break
        split = remembered(functools.partial(_split, unseeded, unsplit, most), "a split of shots", unseeded, most)
        if split is None or split.mean > _MANY_STRIKES:
            break
        best = min(best, split, key=lambda candidate: candidate.cost(shots))
    return best


class Bulk(Backend):
    """Works out the shots that have few faults, where that pays, and samples the others."""

    decodes = True

    def serves(self, experiment: Experiment, need: Need) -> bool:
        is_plain = experiment.simulator == "auto" and isinstance(experiment.noise, PauliNoise | None)
        return isinstance(need, NeedOutcomes) and is_plain and not experiment.program.binary.traits.reads_shot_number

    def cost(self, experiment: Experiment, need: Need, ceiling: float) -> float:
        if ceiling <= cost_model.BULK_SETUP:
            return math.inf
        setup = remembered(lambda: _setup_cost(experiment), "cost of setting out frames", experiment.program)
        if experiment.decoder and experiment.decoder.adds and setup < math.inf:
            # One of sinter's decoders has that work done anyway.
            setup = cost_model.BULK_SETUP
        return math.inf if setup >= ceiling else setup + _cheapest(experiment, need.shots).cost(need.shots)

    def produce(self, experiment: Experiment, need: Need, allowance: float) -> Evidence:
        split, unseeded = _cheapest(experiment, need.shots), replace(experiment, seed=0)
        exact = remembered(
            lambda: frame_sampler(unseeded, split.attempts).exact(split.most), "shots with few faults", unseeded, split
        )
        generator, chunks = np.random.default_rng(experiment.seed), _Chunks(experiment, split, split.attempts)
        stream = remembered_stream(chunks.after, "shots in bulk", experiment, split)
        # The rarest first, so that rounding falls on the commonest.
        cells = sorted([(split.share, None), *((p, shot) for shot, p in exact.items())], key=lambda cell: cell[0])
        chances, sampled = np.array([chance for chance, _ in cells]), dealing(chunks.shots_in(stream), generator)

        def draw(size: int) -> Counter[Shot]:
            counts, shots = generator.multinomial(size, chances / chances.sum()), Counter[Shot]()
            for index in np.flatnonzero(counts):
                shot, hits = cells[index][1], int(counts[index])
                shots.update(sampled(hits) if shot is None else {shot: hits})
            return shots

        shots = Shots(
            draw=draw,
            coverage=FAIR_SHOTS,
            shot_cost=split.shot_cost,
            close=stream.close,
            simulator=NAME,
            is_decoded=True,
        )
        if split.most > 0:
            note = f"Shots with up to {split.most} fault{'s' * (split.most > 1)} were dealt by their exact chances"
            shots.notes.append(StatisticalNote(f"{note}, and the other {100 * split.share:.2g}% were simulated."))
        return shots


@dataclass
class _Chunks:
    """The sampled shots. Each chunk comes with the attempts for the next, so that a cached stream goes on alike."""

    experiment: Experiment
    split: _Split
    attempts: int

    def shots_in(self, stream: Iterator[tuple[Counter[Shot], int]]) -> Iterator[Counter[Shot]]:
        for shots, attempts in stream:
            self.attempts = attempts
            yield shots

    def after(self, skipped: int) -> Generator[tuple[Counter[Shot], int], None, None]:
        for number, size in itertools.islice(enumerate(chunk_sizes(self.split.sampled_cost)), skipped, None):
            try:
                yield self._chunk(size, np.random.default_rng([self.experiment.seed, number]))
            except CannotFollow as error:
                reason = error.reason if isinstance(error, CannotLift) else _as_clause(error.message)
                raise unfinished_shot(reason, "stim") from None

    def _chunk(self, size: int, generator: np.random.Generator) -> tuple[Counter[Shot], int]:
        sampler = frame_sampler(replace(self.experiment, seed=0), self.attempts)
        before = sampler.finished_shots
        shots = sampler.sample(size, generator, self.split.most, inside.pulse().count)
        # Finishing a shot is slow, and has lifted the deeper circuit. But strata count the sites of just one circuit.
        goes_deeper = sampler.finished_shots > before and self.split.most == NO_STRATA
        return shots, _more(self.attempts) if goes_deeper else self.attempts
