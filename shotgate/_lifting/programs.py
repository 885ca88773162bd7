"""The circuit of a Program, lifted from its code, checked against Selene and cached."""

import functools
import weakref
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import llvmlite.binding

from shotgate._circuit.circuit import Circuit, End
from shotgate._circuit.readout import RETURN_THE_QUBITS, Readout
from shotgate._circuit.satisfiability import TooHardToSolve
from shotgate._errors import Location, UncertainReadout
from shotgate._lifting.checking import LiftMismatch, require_agreement
from shotgate._lifting.lifter import Lifter
from shotgate._lifting.paths import LiftSettings
from shotgate._lifting.values import CannotLift
from shotgate._model.basis import Basis
from shotgate._model.experiment import Experiment
from shotgate._model.limits import QUBIT_LIMITS
from shotgate._model.outcomes import PANIC
from shotgate._model.program import Program
from shotgate._selene.call_stacks import at_rows, frames_of
from shotgate._selene.components import is_default_runtime
from shotgate._selene.failures import is_fatal, panic_with
from shotgate._selene.reuse import remembered

# How many times a retry loop is unrolled at first. Whoever finds too much probability left asks for more.
FIRST_ATTEMPTS = LiftSettings().attempts

_discarded = weakref.WeakKeyDictionary[Program, str]()


def circuit_for(experiment: Experiment, *, attempts: int = FIRST_ATTEMPTS, shot_number: int = 0) -> Circuit:
    """The experiment's circuit, in its basis. Raises CannotLift, or NoBasis if its read-out can't be rotated.

    It speaks for one shot number only, if the program's traits say that it reads that. It allows for no leakage.
    """
    return in_basis(lifted(experiment.program, attempts=attempts, shot_number=shot_number), experiment)


def in_basis(circuit: Circuit, experiment: Experiment) -> Circuit:
    """A circuit of the experiment's program, with a gate before each measurement that its basis rotates."""
    if experiment.basis.is_z:
        return circuit
    return readout_of(circuit, experiment.basis, experiment.program.declared_tags).rotated


def require_no_panic(experiment: Experiment, end: End) -> None:
    """Raise the program's panic for an End step that a shot can really reach, unless the experiment counts panics as
    outcomes.
    """
    if end.ending == PANIC and is_fatal(failure := panic_with(end.message), counts_panics=experiment.counts_panics):
        raise failure.error(experiment.program)


@functools.lru_cache(maxsize=16)
def readout_of(circuit: Circuit, basis: Basis, declared_tags: frozenset[str] | None) -> Readout:
    """Which of the circuit's measurements the basis rotates. Raises NoBasis."""
    try:
        return Readout(circuit, basis, declared_tags)
    except TooHardToSolve:
        raise unknown_readout("it is too hard to tell what each result affects") from None


def unknown_readout(reason: str, location: Location | None = None) -> UncertainReadout:
    """The error for a basis, where there is no telling which measurements it is for."""
    return UncertainReadout(f"Can't change the basis, because {reason}.", help=RETURN_THE_QUBITS, location=location)


def lifted(program: Program, *, attempts: int = FIRST_ATTEMPTS, shot_number: int = 0, leaks: bool = False) -> Circuit:
    """Return the compiled program as one circuit with all its branches, without the gates that a `basis` adds. Raises
    CannotLift.

    Retry loops are unrolled `attempts` times. With `leaks`, it also has the branches on which `measure_leaked` finds
    a qubit leaked.
    """
    traits = program.binary.traits
    found = _lifted(
        program, attempts, shot_number if traits.reads_shot_number else 0, leaks and traits.measures_leakage
    )
    if isinstance(found, LiftMismatch):
        _discarded[program] = found.reason
    if isinstance(found, CannotLift):
        raise type(found)(found.reason, found.location)
    return found


def discarded_lift(program: Program) -> list[str]:
    """A list with one note if the program's lifted circuit was found to differ from Selene's replays, and otherwise an
    empty list.
    """
    return [f"The program was replayed, because {_discarded[program]}."] if program in _discarded else []


def lifted_or_none(program: Program) -> Circuit | None:
    """The program's circuit, or None if it can't be lifted."""
    try:
        return lifted(program)
    except CannotLift:
        return None


def lifted_shots(program: Program, shot_numbers: Sequence[int]) -> list[Circuit]:
    """The circuit for each of these shot numbers, all checked in one launch. Raises CannotLift."""
    circuits = {number: unchecked(program, FIRST_ATTEMPTS, number) for number in shot_numbers}
    require_agreement(program, circuits)
    return [circuits[number] for number in shot_numbers]


@functools.lru_cache(maxsize=16)
def _lifted(program: Program, attempts: int, shot_number: int, leaks: bool) -> Circuit | CannotLift:
    def lift() -> Circuit | CannotLift:
        try:
            circuit = unchecked(program, attempts, shot_number, leaks=leaks)
            require_agreement(program, {shot_number: circuit})
        except CannotLift as refusal:
            return refusal.with_traceback(None)
        # What was worked out on the way needn't be stored.
        return replace(circuit)

    if program.replayer and program.replayer.edit:
        unedited = _lifted(program.replayer.program, attempts, shot_number, leaks)
        return unedited if isinstance(unedited, CannotLift) else cast(Circuit, program.replayer.edit(unedited))
    if attempts > FIRST_ATTEMPTS:
        first = _lifted(program, FIRST_ATTEMPTS, shot_number, leaks)
        if isinstance(first, CannotLift) or first.is_finished:
            return first
    # A line may move to another file and leave the key as it was.
    return remembered(lift, "circuit", program, attempts, shot_number, leaks) if program.without_lines else lift()


def unchecked(
    program: Program, attempts: int, shot_number: int | None, *, leaks: bool = False, notes_lines: bool = False
) -> Circuit:
    """Lift the program without comparing the circuit with Selene, for a caller that does so itself. Raises CannotLift.

    `shot_number`, `leaks` and `notes_lines` are as in LiftSettings.
    """
    if program.binary.code is None:
        raise CannotLift("its code isn't available")
    if program.replayer or not is_default_runtime(program.runtime):
        raise CannotLift("it has a runtime of its own, which may change its operations")
    settings = LiftSettings(
        arguments=program.arguments,
        shot_number=shot_number,
        qubits=program.qubit_limit or QUBIT_LIMITS["stim"],
        attempts=attempts,
        leaks=leaks,
        notes_lines=notes_lines,
    )
    circuit = _lifter(program.binary.code, None if program.without_lines else program).lift(settings)
    if program.without_lines or not program.lines_of_actions:
        return circuit
    rows = iter(at_rows([step.stack for step in circuit.quantum_steps], program))
    steps = [step._replace(stack=next(rows)) if hasattr(step, "operation") else step for step in circuit.steps]
    return replace(circuit, steps=steps)


@functools.lru_cache(maxsize=8)
def _lifter(code: Path, with_lines: Program | None) -> Lifter:
    try:
        module = llvmlite.binding.parse_bitcode(code.read_bytes())
    except RuntimeError:
        raise CannotLift("llvmlite can't read its code") from None
    if with_lines is None:
        return Lifter(str(module))
    # Unoptimised code keeps every value in memory. This pass moves them to registers, and leaves each call as it is.
    llvmlite.binding.initialize_native_target()
    machine = llvmlite.binding.Target.from_default_triple().create_target_machine()
    passes = llvmlite.binding.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.run(
        module, llvmlite.binding.create_pass_builder(machine, llvmlite.binding.create_pipeline_tuning_options(0))
    )
    return Lifter(str(module), functools.partial(frames_of, with_lines))
