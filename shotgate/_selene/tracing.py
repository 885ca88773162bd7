"""A program's paths in a basis: what every backend other than Selene itself works from."""

import functools
from collections.abc import Generator, Iterable, Iterator, Sequence

from selene_sim.backends import QuantumReplay

from shotgate import _cost_model as cost_model
from shotgate._errors import UncertainReadout
from shotgate._model.basis import Basis
from shotgate._model.circuit import Record
from shotgate._model.experiment import Experiment
from shotgate._model.outcomes import Shot
from shotgate._model.program import Program
from shotgate._selene.failures import Cause
from shotgate._selene.readout import Readout
from shotgate._selene.replaying import Script, Trace, replayer_for
from shotgate._selene.sampling import Logged, Sampler

# Real shots in Z show branches that made-up results would miss, such as one taken only on the right answer.
# Up to this many are drawn.
_REAL_SHOTS = 64
# A chunk of rotated shots is drawn whole before any is used, so chunks start small.
_FIRST_CHUNK, _LARGEST_CHUNK = 64, 4096


class Tracer:
    """Replays a program with the rotations of one basis in its circuits."""

    def __init__(self, program: Program, basis: Basis) -> None:
        self.replayer = replayer_for(program)
        self.readout = None if basis.is_z else Readout(self.replayer, basis, real_scripts(program))

    def traces(self, records: Iterable[Record]) -> list[Trace]:
        """The trace of each record."""
        traces = self.replayer.replay(records)
        return self.readout.rotated(traces) if self.readout else traces

    def confirm(self, traces: Sequence[Trace]) -> None:
        """Raise unless the rotations are right on these paths. Call it for every path that a verdict rests on."""
        if self.readout:
            self.readout.confirm(traces)


@functools.lru_cache(maxsize=8)
def _tracer(program: Program, basis: Basis) -> Tracer:
    return Tracer(program, basis)


def tracer_for(experiment: Experiment) -> Tracer:
    """The one Tracer of the experiment's program and basis. Raises NoBasis if the read-out can't be rotated."""
    return _tracer(experiment.program, experiment.basis)


def unproved_readout(experiment: Experiment) -> str | None:
    """A sentence on the choice of measurements to rotate, if that rests on probing."""
    if (readout := tracer_for(experiment).readout) is None or readout.is_proved:
        return None
    return "The measurements that were rotated steered nothing on the paths that were tried, which is no proof."


def real_scripts(program: Program, most: int = _REAL_SHOTS) -> Iterator[Script]:
    """The measurement results of some ideal shots in Z, with a fixed seed. There are none if shots are slow."""
    [trace] = replayer_for(program).replay([b""])
    cost = len(trace.circuit.operations) * cost_model.quest_gate(
        0 if program.binary.traits.clifford else trace.circuit.width
    )
    if count := min(most, int(cost_model.REAL_SHOTS / cost)) if cost else most:
        for shot in Sampler(Experiment(program=program)).logged(0, count, {}):
            yield Script(shot.record, shot.number)


def selene_shots(experiment: Experiment, sampler: Sampler) -> Generator[Shot, None, None]:
    """Endless shots from Selene, in the experiment's basis."""
    if readout := tracer_for(experiment).readout:
        return _rotated_shots(experiment, sampler, readout)
    return _unrotated_shots(sampler)


def _unrotated_shots(sampler: Sampler) -> Generator[Shot, None, None]:
    stream = sampler.stream()
    try:
        yield from (ran.shot for ran in stream)
    finally:
        stream.close()


def _rotated_shots(experiment: Experiment, sampler: Sampler, readout: Readout) -> Generator[Shot, None, None]:
    """A shot that meets a measurement whose letter wasn't yet known is run again, with the same seed.

    So each shot is the one that it would be if every letter had been known from the start, and the sample is fair.
    """
    replayer, position = replayer_for(experiment.program), experiment.first_shot
    while True:
        size = min(max(_FIRST_CHUNK, position - experiment.first_shot), _LARGEST_CHUNK)
        shots = sampler.logged(position, size, readout.rotations())
        traces = readout.rotated(replayer.run([Script(shot.record, shot.number) for shot in shots]))
        wanted = readout.rotations().keys()
        stale = (i for i, trace in enumerate(traces) if shots[i].rotated != wanted & set(trace.circuit.measurement_ids))
        good = next(stale, len(shots))
        for shot, trace in zip(shots[: good + 1], traces, strict=False):
            _require_same_path(shot, trace, sampler)
        readout.confirm(traces[:good])
        for shot in shots[:good]:
            sampler.require_outcome(shot.ran)
            yield shot.ran.shot
        position += good


def _require_same_path(shot: Logged, trace: Trace, sampler: Sampler) -> None:
    if shot.ran.failure and shot.ran.failure.cause is not Cause.PANIC:
        sampler.require_outcome(shot.ran)
    if trace.circuit.digest != shot.digest:
        raise UncertainReadout(
            "Can't change the basis, because a shot can't be replayed from its measurement results.",
            help="Name a function that returns the qubits instead, and Shotgate will measure them.",
        )


def continued_shots(experiment: Experiment, records: Sequence[Record]) -> list[Shot]:
    """Real shots that begin with these results. They show what can happen there, and are no fair sample.

    Raises if the program fails. In a rotated basis that is all that they are good for, and none is returned.
    """
    sampler, readout = Sampler(experiment), tracer_for(experiment).readout
    begun = QuantumReplay(simulator=sampler.new_simulator(), measurements=[list(map(bool, each)) for each in records])
    with sampler.rotating(readout.rotations() if readout else {}) as (model, _):
        shots = list(sampler.run(0, len(records), simulator=begun, error_model=model))
    # Selene gives up if a reset that nobody sees went the way that rules out a later result.
    shots = [ran for ran in shots if not ran.failure or ran.failure.crash or ran.failure.cause is not Cause.EMULATOR]
    for ran in shots:
        sampler.require_outcome(ran)
    return [] if readout else [ran.shot for ran in shots]
