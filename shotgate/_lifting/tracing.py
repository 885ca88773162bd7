"""A program's paths in a basis, one record at a time, and Selene's own shots in that basis."""

import functools
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from shotgate import _cost_model as cost_model
from shotgate._circuit.circuit import Measure
from shotgate._circuit.examples import is_whole
from shotgate._circuit.following import follow_record, shots_of_records
from shotgate._circuit.parities import reported_parities
from shotgate._lifting.programs import FIRST_ATTEMPTS, lifted, lifted_or_none, unknown_readout
from shotgate._lifting.shot_readouts import ShotReadouts
from shotgate._lifting.straight import is_straight
from shotgate._model.basis import Basis
from shotgate._model.circuit import Kind, Operation, Record, ReplayedPath, basis_change, separated
from shotgate._model.experiment import Experiment
from shotgate._model.outcomes import Shot
from shotgate._model.program import Program
from shotgate._quantum.gates import TO_Z
from shotgate._selene.failures import Cause
from shotgate._selene.replaying import Script, Trace, replayer_for
from shotgate._selene.sampling import Logged, Sampler

# A chunk of rotated shots is drawn whole before any is used, so chunks start small.
_FIRST_CHUNK, _LARGEST_CHUNK = 64, 4096
_NOT_REPLAYED = "a shot can't be replayed from its measurement results"


class Tracer:
    """Replays a program with the rotations of one basis in its paths. Raises NoBasis if those aren't certain."""

    def __init__(self, program: Program, basis: Basis) -> None:
        self.replayer = replayer_for(program)
        # Another runtime may change the gates, but not which measurements there are and what they affect.
        has_own_runtime = program.replayer or (program.runtime and not lifted_or_none(program))
        program = replace(program, replayer=None, runtime=None) if has_own_runtime else program
        self._readouts = ShotReadouts(program, basis)
        self.readout = None if basis.is_z else self._readouts.of(FIRST_ATTEMPTS, 0)[0]
        # By measurement id, for the measurements met so far.
        self._letters: dict[int, str] = {}
        self._rotated_paths: dict[int, ReplayedPath] = {}

    def traces(self, records: Iterable[Record]) -> list[Trace]:
        """Replay the program on each list of measurement results, with the changes of basis added."""
        records = list(records)
        is_derived = len(records) > 1 and is_straight(self.replayer.program)
        return self._derived(records) if is_derived else self.rotated(self.replayer.replay(records))

    def _derived(self, records: Sequence[Record]) -> list[Trace]:
        """The traces of a program with no feed-forward, from just one replay: that gives the operations, and the
        circuit gives each shot's outputs.
        """
        [first], circuit = self.traces([b""]), lifted(self.replayer.program)
        if not first.followed:
            return [first] * len(records)
        whole = [(record + first.record[len(record) :])[: len(first.record)] for record in records]
        if (parities := reported_parities(circuit)) and parities.are_bits:
            shots = parities.shots(np.frombuffer(b"".join(whole), np.uint8).reshape(len(whole), len(first.record)))
        else:
            shots = shots_of_records(circuit, whole)
        return [
            Trace(record=record, circuit=first.circuit, shot=shot, failure=first.failure, marks=first.marks)
            for record, shot in zip(whole, shots, strict=True)
        ]

    def _learn_letters(self, trace: Trace) -> None:
        readout, outline = self._readouts.of(attempts := FIRST_ATTEMPTS, trace.shot_number)
        while not is_whole(shot := follow_record(outline, trace.record)):
            readout, outline = self._readouts.of(attempts := 4 * attempts, trace.shot_number)
        steps, path = [step for step in shot.steps if isinstance(step, Measure)], trace.circuit
        if [step.operation for step in steps] != [path.operations[position] for position in path.measurements]:
            raise unknown_readout(_NOT_REPLAYED)
        for step, measurement_id in zip(steps, path.measurement_ids, strict=True):
            if self._letters.setdefault(measurement_id, readout.letters[step.result]) != readout.letters[step.result]:
                raise unknown_readout("one measurement would be read in different bases in different shots")

    def rotations(self) -> dict[int, tuple[float, float]]:
        """The angles of the gate before each rotated measurement that has been met so far, by its measurement id."""
        return {measurement_id: TO_Z[letter] for measurement_id, letter in self._letters.items() if letter != "Z"}

    def rotated(self, traces: list[Trace]) -> list[Trace]:
        """The traces, with a gate before each measurement that is to be rotated."""
        if self.readout is None:
            return traces
        for trace in dict.fromkeys(traces):
            if trace.followed:
                self._learn_letters(trace)
            if (path := trace.circuit).digest not in self._rotated_paths:
                operations, barriers = separated(self._with_basis_changes(path))
                rotated = replace(path, operations=operations, barriers=barriers)
                self._rotated_paths[path.digest] = rotated if trace.followed else path
        return [replace(trace, circuit=self._rotated_paths[trace.circuit.digest]) for trace in traces]

    def _with_basis_changes(self, path: ReplayedPath) -> Iterator[Operation]:
        letters = (self._letters[measurement_id] for measurement_id in path.measurement_ids)
        for operation in path.with_barriers():
            if operation.kind is Kind.MEASURE and (letter := next(letters)) != "Z":
                yield basis_change(operation, TO_Z[letter])
            yield operation


@functools.lru_cache(maxsize=8)
def _tracer(program: Program, basis: Basis) -> Tracer:
    return Tracer(program, basis)


def tracer_for(experiment: Experiment) -> Tracer:
    """The one Tracer of the experiment's program and basis. Raises NoBasis if the read-out can't be rotated."""
    return _tracer(experiment.program, experiment.basis)


def has_only_cliffords(program: Program) -> bool:
    """Whether every gate of every shot is proved to be a Clifford gate."""
    if program.binary.traits.clifford or program.binary.traits.reads_shot_number:
        return program.binary.traits.clifford
    circuit = None if program.binary.traits.measures_leakage else lifted_or_none(program)
    return circuit is not None and circuit.is_finished and circuit.is_clifford


def sampler_for(experiment: Experiment) -> Sampler:
    """A Sampler that uses Stim wherever it can."""
    return Sampler(experiment, has_only_cliffords(experiment.program))


def real_scripts(program: Program, most: int) -> Iterator[Script]:
    """The measurement results of some ideal shots in Z, with a fixed seed. There are none if shots are slow."""
    [trace] = replayer_for(program).replay([b""])
    wires = 0 if has_only_cliffords(program) else trace.circuit.width
    cost = len(trace.circuit.operations) * cost_model.quest_gate(wires)
    if count := min(most, int(cost_model.REAL_SHOTS / cost)) if cost else most:
        for shot in sampler_for(Experiment(program=program)).logged(0, count, {}):
            yield Script(shot.record, shot.number)


def selene_shots(experiment: Experiment, sampler: Sampler) -> Generator[Shot, None, None]:
    """Endless shots from Selene, in the experiment's basis."""
    return _rotated_shots(experiment, sampler) if tracer_for(experiment).readout else _unrotated_shots(sampler)


def _unrotated_shots(sampler: Sampler) -> Generator[Shot, None, None]:
    stream = sampler.stream()
    try:
        yield from (ran.shot for ran in stream)
    finally:
        stream.close()


def _rotated_shots(experiment: Experiment, sampler: Sampler) -> Generator[Shot, None, None]:
    """A shot that meets a measurement whose letter wasn't yet known is run again, with the same seed.

    So each shot is the one that it would be if every letter had been known from the start, and the sample is fair.
    """
    tracer, position = tracer_for(experiment), experiment.first_shot
    tracer.traces([b""])
    while True:
        size = min(max(_FIRST_CHUNK, position - experiment.first_shot), _LARGEST_CHUNK)
        shots = sampler.logged(position, size, tracer.rotations())
        traces = tracer.rotated(tracer.replayer.run([Script(shot.record, shot.number) for shot in shots]))
        wanted = tracer.rotations().keys()
        stale = (i for i, trace in enumerate(traces) if shots[i].rotated != wanted & set(trace.circuit.measurement_ids))
        good = next(stale, len(shots))
        for shot, trace in zip(shots[: good + 1], traces, strict=False):
            _require_same_path(shot, trace, sampler)
        for shot in shots[:good]:
            sampler.require_outcome(shot.ran)
            yield shot.ran.shot
        position += good


def _require_same_path(shot: Logged, trace: Trace, sampler: Sampler) -> None:
    if shot.ran.failure and shot.ran.failure.cause is not Cause.PANIC:
        sampler.require_outcome(shot.ran)
    if trace.circuit.digest != shot.digest:
        raise unknown_readout(_NOT_REPLAYED)


def continued_shots(experiment: Experiment, records: Sequence[Record]) -> list[Shot]:
    """Real shots that begin with these results. They show what can happen there, and are no fair sample.

    Raises if the program fails. In a rotated basis that is all that they are good for, and none is returned.
    """
    sampler, tracer = sampler_for(experiment), tracer_for(experiment)
    ran_shots = sampler.continued(records, tracer.rotations())
    return [] if tracer.readout else [ran.shot for ran in ran_shots]
