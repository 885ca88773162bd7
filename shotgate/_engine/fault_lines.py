"""Finding the lines of Guppy source that fatal faults are at."""

from dataclasses import replace

from shotgate._checks.faults import wording as fault_wording
from shotgate._engine.evaluating import Pass, evaluate
from shotgate._engine.programs import ProgramKey
from shotgate._errors import ShotgateError
from shotgate._model.faults import Witness
from shotgate._model.finding import Finding
from shotgate._model.program import Program
from shotgate._selene.replaying import Script, replayer_for
from shotgate._suite.model import Assertion

_ONLY_OPTIMISED = "No line is given: only an unoptimised build has lines, and that wasn't seen to fail in the same way."


def with_lines(job: Pass, assertion: Assertion, finding: Finding) -> Finding:
    """The finding with witnesses that have lines, where those can be had. Call it only in a worker.

    Only an unoptimised build has lines, and matching its operations with the optimised ones would be a guess.
    So that build is swept too, and the witnesses are its own.
    """
    if not (fatal := finding.fatal_faults) or not (size := len(fatal.witnesses[0].faults)):
        return finding
    # A planted mutant is edited in memory, so its lines aren't those of the file.
    if job.build.alteration.texts:
        return finding
    key = ProgramKey(assertion.check.read_basis)
    try:
        program = job.build.compiled(key, with_lines=True)
    except ShotgateError:
        return finding
    # A runtime of the user's own may put an operation off until the program has reached another line.
    if program.runtime is not None:
        return finding
    build = replace(job.build, programs={**job.build.programs, key: program})
    again = evaluate(replace(job, build=build, assertions=[assertion]))[assertion.name].finding
    if not (again and (found := again.fatal_faults)) or len(found.witnesses[0].faults) != size:
        return replace(finding, notes=(*finding.notes, _ONLY_OPTIMISED))
    witnesses = [_located(witness, program) for witness in found.witnesses]
    if not witnesses[0].lines:
        return finding
    same = witnesses[0].harm.route.digest == fatal.witnesses[0].harm.route.digest
    note = [] if same else ["Qubits and operations are numbered as in an unoptimised build, which has lines."]
    return replace(
        finding,
        witness=fault_wording.witness(witnesses[0]),
        fatal_faults=replace(found, witnesses=witnesses),
        notes=(*finding.notes, *note),
    )


def _located(witness: Witness, program: Program) -> Witness:
    script, lines = Script(witness.harm.record, witness.harm.shot_number), {}
    for fault in witness.faults:
        # The compiler gives line 0 to code that it has merged from several lines.
        if (line := program.first_own(replayer_for(program).lines_of(script, fault.operation))) and line.line:
            lines[fault.operation] = line
    return replace(witness, lines=lines)
