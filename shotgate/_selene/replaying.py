"""Running a program on chosen measurement results, with no simulator, to see what it would do and report."""

import contextlib
import functools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from shotgate._circuit.circuit import Circuit
from shotgate._errors import ShotgateError
from shotgate._model.circuit import Barrier, Kind, Noiseless, Operation, Record, ReplayedPath
from shotgate._model.outcomes import Shot
from shotgate._model.program import MAX_OPERATIONS, Program
from shotgate._model.registers import Mark
from shotgate._selene import plugins
from shotgate._selene.components import LoadedSimulator, OwnModel
from shotgate._selene.failures import Cause, Failure
from shotgate._selene.launching import Ran, launch

# As many as Stim takes. Selene's runtime spends a little on each in every shot, so replays begin with fewer.
_QUBITS, _FIRST_QUBITS = 4096, 64
# Of the emulator's own processor time. A replay takes microseconds, unless made-up results have sent it into an
# endless classical loop.
_SECONDS = 3.0
# Bounds the size of the log.
_RECORDS_PER_LAUNCH = 4096
# Starting the emulator costs as much as a hundred replays, so the first launch also tries every record this long.
_PREFETCHED_BITS = 4
# A launch must also replay every shot number between two that are wanted. Past this many, a new launch is quicker.
_WIDEST_GAP = 100
# Programs that share a launch get this many operations and seconds for a shot. A longer one gains little by sharing.
_SHARED_OPERATIONS, _SHARED_SECONDS = 2000, 0.5
# They each get up to this many of the scripts that the first of them was asked for.
_SHARED_SCRIPTS = 16

_AS_TEXT = bytes.maketrans(b"\0\1\2", b"011")
_KINDS = {
    plugins.RXY: (Kind.RXY, 1, 2),
    plugins.RZ: (Kind.RZ, 1, 1),
    plugins.RZZ: (Kind.RZZ, 2, 1),
    plugins.RPP: (Kind.RPP, 2, 2),
    plugins.RESET: (Kind.RESET, 1, 0),
    plugins.MEASURE: (Kind.MEASURE, 1, 0),
}
_NO_CIRCUIT = ReplayedPath(operations=(), digest=-1, measurement_ids=())


class Script(NamedTuple):
    """The input to one replay: the measurement results to give the program, and the shot number that it sees. Any
    further measurements get fixed pseudo-random results.
    """

    record: Record
    shot_number: int = 0


_SHORT_SCRIPTS = tuple(Script(bytes(bits)) for bits in product((0, 1), repeat=_PREFETCHED_BITS))


@dataclass(frozen=True, kw_only=True, eq=False)
class Trace:
    """One replay: every result that the program used, the operations that it asked for, and what it reported."""

    record: Record
    circuit: ReplayedPath
    shot: Shot
    failure: Failure | None
    shot_number: int = 0
    marks: tuple[Mark, ...] = ()

    @property
    def followed(self) -> bool:
        """Whether the replay ran to its end. If it broke off, nothing is known of this path."""
        return self.circuit is not _NO_CIRCUIT


class Replayer:
    """Replays one program, and remembers every trace."""

    # For one that changes its program's operations: the same change to that program's circuit, if it can be made.
    edit: Callable[[Circuit], Circuit] | None = None

    def __init__(self, program: Program, circuits: dict[int, ReplayedPath] | None = None) -> None:
        self.program = program
        # By digest. A log spells each circuit out only once, so Replayers that read one log must share these.
        self.circuits = {} if circuits is None else circuits
        # Programs that are to share its first launch. See `replay_together`.
        self.companions: list[Program] = []
        self._known: dict[Script, Trace] = {}
        # A script that begins with a whole record gives that record's trace. These are their lengths.
        self._whole: dict[Script, Trace] = {}
        self._lengths: set[int] = set()
        self._qubits = program.qubit_limit or _FIRST_QUBITS

    def replay(self, records: Iterable[Record]) -> list[Trace]:
        """Replay the program on each list of measurement results, as shot number 0, and return the traces in order."""
        return self.run([Script(record) for record in records])

    def run(self, scripts: Sequence[Script]) -> list[Trace]:
        """Replay the program on each script, and return the traces in order. Scripts that were run before aren't run
        again.
        """
        if not self.program.binary.traits.reads_shot_number:
            scripts = [Script(script.record) if script.shot_number else script for script in scripts]
            if self.companions and scripts:
                _replay_with_companions(self, scripts)
            if not self._known and len(scripts) > 1:
                # This launch ends at the first panic, at no loss.
                self._launch([*scripts[:_RECORDS_PER_LAUNCH], *_SHORT_SCRIPTS], 0)
        waiting = list(dict.fromkeys(scripts))
        while waiting:
            batch, waiting = waiting[:_RECORDS_PER_LAUNCH], waiting[_RECORDS_PER_LAUNCH:]
            while batch := [script for script in batch if self._find(script) is None]:
                self._launch(*self._one_launch(batch))
        return [self._known[script] for script in scripts]

    def _find(self, script: Script) -> Trace | None:
        if script not in self._known:
            for length in self._lengths:
                if trace := self._whole.get(Script(script.record[:length], script.shot_number)):
                    self._known[script] = trace
                    break
        return self._known.get(script)

    def _one_launch(self, scripts: list[Script]) -> tuple[list[Script], int]:
        """The scripts that one launch can replay, arranged for consecutive shot numbers, and the first of those
        numbers.
        """
        if not self.program.binary.traits.reads_shot_number:
            return scripts, 0
        by_shot = {script.shot_number: script for script in reversed(scripts)}
        first = last = min(by_shot)
        for number in sorted(by_shot):
            if number - last > _WIDEST_GAP or number >= first + _RECORDS_PER_LAUNCH:
                break
            last = number
        return [by_shot.get(number, Script(b"", number)) for number in range(first, last + 1)], first

    @contextlib.contextmanager
    def options(
        self,
        records: Sequence[Record],
        most: int | None = None,
        seconds: float | None = None,
        stacks: Path | None = None,
    ) -> Iterator[tuple[dict[str, Any], Path]]:
        """What to pass to `launch` to replay these records, and the file that the log will be in.

        A shot fails after `most` operations, or `seconds` of processor time. Call stacks go to any `stacks` file.
        """
        most = most or self.program.most_operations
        seconds = seconds and seconds * self.program.most_operations / MAX_OPERATIONS
        with tempfile.TemporaryDirectory() as folder:
            (script := Path(folder, "records")).write_bytes(b"".join(r.translate(_AS_TEXT) + b"\n" for r in records))
            (log := Path(folder, "log")).touch()
            library = plugins.plugin_library("replay")
            arguments = [str(stacks or "-"), str(script), str(log), *plugins.limit_arguments(most, seconds)]
            options: dict[str, Any] = {
                "simulator": LoadedSimulator(library=library, arguments=arguments),
                "error_model": OwnModel(library=library),
                "n_qubits": self.program.qubit_limit or _QUBITS,
            }
            yield options | {"n_shots": len(records), "random_seed": 0}, log

    def _launch(self, scripts: Sequence[Script], first_shot: int) -> None:
        """Replay the scripts up to the first that ends the emulator."""
        with self.options([script.record for script in scripts], seconds=_SECONDS) as (options, log):
            options["n_qubits"] = self._qubits
            shots = list(launch(self.program, shot_offset=first_shot, **options))
            if (failure := shots[-1].failure) and failure.crash:
                self._require_own_crash(scripts[len(shots) - 1], first_shot + len(shots) - 1, failure)
            self.learn(scripts, shots, plugins.read_log(log))

    def _require_own_crash(self, script: Script, shot: int, failure: Failure) -> None:
        """End the task after a crash, unless it is a stack overflow that repeats. Made-up results may lead to endless
        recursion, which says nothing about real shots.
        """
        if failure.may_be_out_of_stack:
            with self.options([script.record], seconds=_SECONDS) as (options, _):
                options["n_qubits"] = self._qubits
                [again] = launch(self.program, shot_offset=shot, **options)
            if again.failure and again.failure.crash is failure.crash:
                return
        raise failure.abandoning(self.program)

    def learn(
        self, scripts: Sequence[Script], shots: Sequence[Ran], logged: Sequence[tuple[int, plugins.Entries]]
    ) -> None:
        """Store the traces from one launch, given its scripts, the shots that it finished and the plugin's log."""
        for index, (script, ran) in enumerate(zip(scripts, shots, strict=False)):
            failure = ran.failure
            if (
                failure
                and failure.cause is Cause.OUT_OF_QUBITS
                and self._qubits < (self.program.qubit_limit or _QUBITS)
            ):
                # This script is still unknown, so it is launched again.
                self._qubits *= 8
                break
            if failure and index < len(logged) and len(logged[index][1]) > self.program.most_operations:
                failure = replace(failure, cause=Cause.TOO_LONG)
            if failure and failure.cause in (Cause.TOO_LONG, Cause.EMULATOR):
                record, circuit = script.record, _NO_CIRCUIT
            else:
                digest, entries = logged[index]
                record = entries["result"][entries["kind"] == plugins.MEASURE].astype("u1").tobytes()
                circuit = self.circuits[digest] = self.circuits.get(digest) or circuit_from_log(digest, entries)
            trace = Trace(
                record=record, circuit=circuit, shot=ran.shot, failure=failure, shot_number=script.shot_number
            )
            if trace.followed:
                trace = replace(trace, marks=ran.marks) if ran.marks else trace
                trace = self._whole.setdefault(Script(record, script.shot_number), trace)
                self._lengths.add(len(record))
            self._known.setdefault(script, trace)


def circuit_from_log(digest: int, entries: plugins.Entries) -> ReplayedPath:
    """The operations and barriers of one shot, from its entries in a plugin's log."""
    operations, barriers = list[Operation](), list[tuple[int, list[int]]]()
    for code, first, second, _, is_noiseless, theta, phi, _ in entries.tolist():
        if code != plugins.BARRIER:
            kind, wires, angles = _KINDS[code]
            make = Noiseless if is_noiseless else Operation
            operations.append(make(kind, (first, second)[:wires], (theta, phi)[:angles]))
        elif second == 0:
            barriers.append((len(operations), [first]))
        else:
            barriers[-1][1].append(first)
    return ReplayedPath(
        operations=tuple(operations),
        digest=digest,
        measurement_ids=tuple(entries["digest"][entries["kind"] == plugins.MEASURE].tolist()),
        barriers=tuple(Barrier(position, tuple(wires)) for position, wires in barriers),
    )


# For each Program that `replay_together` was given: those after it that have the same executable.
_companions: dict[Program, list[Program]] = {}
# The Replayers that have learnt from another Program's launch, until they are asked for.
_ahead: dict[Program, Replayer] = {}


@functools.lru_cache(maxsize=8)
def replayer_for(program: Program) -> Replayer:
    """The program's one Replayer, so that all its experiments share their traces."""
    if replayer := program.replayer or _ahead.pop(program, None):
        return replayer
    replayer = Replayer(program)
    replayer.companions = _companions.pop(program, [])
    return replayer


def replay_together(programs: Iterable[Program]) -> None:
    """Arrange that Programs which differ only in their arguments share their first launch. Nothing is launched yet.

    When one of them is first replayed, those after it are replayed on the same records, as they will likely need them.
    """
    alike: dict[tuple[Path, int | None], list[Program]] = {}
    for program in dict.fromkeys(programs):
        if not program.binary.traits.reads_shot_number and not program.binary.traits.irreproducible:
            alike.setdefault((program.binary.file, program.qubit_limit), []).append(program)
    for group in alike.values():
        _companions.update({program: group[index + 1 :] for index, program in enumerate(group)})


def _replay_with_companions(first: Replayer, scripts: Sequence[Script]) -> None:
    """Replay `first` and its companions in turn, on these scripts and a few short ones, in one launch if none fails."""
    companions, first.companions = first.companions, []
    bits = max(len(script.record) for script in scripts) or _PREFETCHED_BITS
    short = [Script(bytes(record)) for record in product((0, 1), repeat=bits)] if bits <= _PREFETCHED_BITS else []
    scripts = list(dict.fromkeys([Script(b""), *scripts[:_SHARED_SCRIPTS], *short]))
    waiting, circuits = [first.program, *companions], first.circuits
    # A program that fails here is left to a launch of its own, which will say why.
    with contextlib.suppress(ShotgateError):
        while len(waiting) > 1:
            shots, logged = _launch_in_turn(waiting, scripts)
            finished = len(shots) // len(scripts)
            for index, program in enumerate(waiting[:finished]):
                replayer = (
                    first if program is first.program else _ahead.setdefault(program, Replayer(program, circuits))
                )
                turn = slice(index * len(scripts), (index + 1) * len(scripts))
                replayer.learn(scripts, shots[turn], logged[turn])
            for program in waiting[: finished + 1]:
                _companions.pop(program, None)
            del waiting[: finished + 1]


def _launch_in_turn(
    programs: Sequence[Program], scripts: Sequence[Script]
) -> tuple[list[Ran], Sequence[tuple[int, plugins.Entries]]]:
    """Run every script with each program's arguments. Return the shots before the first that fails, and their log."""
    turns = [range(start, start + len(scripts)) for start in range(0, len(scripts) * len(programs), len(scripts))]
    arguments = [(turn, program.arguments) for turn, program in zip(turns, programs, strict=True)]
    records = [script.record for script in scripts] * len(programs)
    with Replayer(programs[0]).options(records, _SHARED_OPERATIONS, _SHARED_SECONDS) as (options, log):
        options["n_qubits"] = programs[0].qubit_limit or _FIRST_QUBITS
        shots = [ran for ran in launch(programs[0], turns=arguments, **options) if not ran.failure]
        return shots, plugins.read_log(log)
