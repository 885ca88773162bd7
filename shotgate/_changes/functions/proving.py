"""Whether a function does what its old self did, at one set of arguments. Call it only in a worker."""

from dataclasses import replace
from typing import Literal, NamedTuple, cast

from shotgate._changes.functions.channels import are_same_channel, distance_on_random_input, simplest_difference
from shotgate._circuit.circuit import Circuit, StateOutput
from shotgate._engine.arguments import COMPARED, certain_panic
from shotgate._engine.concluding import concluded
from shotgate._engine.evaluating import Pass
from shotgate._engine.programs import Build, ProgramKey
from shotgate._errors import CutShort, ShotgateError
from shotgate._lifting.programs import lifted_or_none
from shotgate._model.basis import Basis
from shotgate._model.coverage import Shown
from shotgate._model.equivalence import EQUIVALENT_ALLOW, Equivalence, NeedEquivalence
from shotgate._model.finding import Finding
from shotgate._model.outcomes import PANIC
from shotgate._model.program import DRAW, Program
from shotgate._model.registers import ENTERING, LEAVING
from shotgate._stats.evidence import with_rounding
from shotgate._stats.sequential import Verdict

CONTROLLED = ProgramKey(Basis(), form="controlled")
_LIMIT = with_rounding(EQUIVALENT_ALLOW)
# What the rounding of a simulation may leave between two states that are the same.
_ROUNDING = 1e-11
_UNDECIDED = "They weren't proved the same, and no input was found that tells them apart."


class Proof(NamedTuple):
    """A verdict, with its witness or its reason."""

    verdict: Literal["same", "differs", "unknown"]
    words: str = ""
    # For `unknown`: whether they gave the same on a random state of their qubits.
    agrees_on_sample: bool = False


def compare_builds(old: Build, new: Build) -> Proof:
    """Compare two builds of a function, each of which has its `COMPARED` Program compiled.

    The verdict `same` holds for every input state and every branch, and for everything that a caller can see.
    """
    before, after = old.program(COMPARED), new.program(COMPARED)
    # A program with run-time arguments is optimised first, which removes the code of any value that isn't reported.
    if before.identity == after.identity and not (before.unreported and before.arguments):
        return Proof("same")
    if DRAW in (*before.arguments, *after.arguments):
        return Proof("unknown", "It takes an RNG, and a proof would cover only one of its seeds.")
    if panic := certain_panic(after):
        return Proof("differs", panic.message.replace("It panics", "It now panics"))
    reads_shot_number = any(program.binary.traits.reads_shot_number for program in (before, after))
    # Otherwise one circuit, or one walk over its branches, doesn't say all that it does.
    is_whole = not (reads_shot_number or before.unreported or after.unreported or _shows_state(before, after))
    if is_whole and _are_identical(lifted_or_none(before), lifted_or_none(after)):
        return Proof("same")
    found = _equivalence(before, new, explain=False)
    differs = found.differs or found.lower > _LIMIT
    if found.upper <= _LIMIT and not differs:
        if _shows_state(before, after):
            return Proof("unknown", "It calls `state_output`, and the states there aren't compared.")
        return _covered(found)
    if not differs and is_whole and are_same_channel(before, after):
        return Proof("same")
    sampled = distance_on_random_input(before, after) if is_whole and not differs else None
    if sampled is not None and sampled <= _ROUNDING:
        return Proof("unknown", "They agree on a random input, but weren't proved the same.", agrees_on_sample=True)
    if witness := None if reads_shot_number else simplest_difference(before, after):
        return Proof("differs", witness)
    if sampled is not None and sampled > _LIMIT:
        return Proof("differs", f"On a random product state, their outputs are {sampled:.3g} apart in trace distance.")
    if not differs:
        return Proof("unknown", " ".join(filter(None, [_UNDECIDED, found.obstacle, *found.hints])))
    explained = _equivalence(before, new, explain=True)
    return Proof("differs", " ".join(filter(None, [explained.witness, *explained.hints])) or "It is proved to differ.")


def compare_under_control(old: Build, new: Build) -> Proof:
    """For two that are the same up to a global phase, which a caller's `control` turns into a relative one.

    Both must have their `CONTROLLED` Program.
    """
    sides = []
    for build in (old, new):
        if isinstance(program := build.programs[CONTROLLED], ShotgateError):
            return Proof("unknown", f"Its global phase under `control` couldn't be compared. {program.message}")
        # Its classical values have been compared already.
        sides.append(replace(build, programs={COMPARED: replace(program, unreported=Shown.NONE)}))
    proof = compare_builds(*sides)
    leads = {"differs": "Its global phase changed, which shows under `control`. ", "unknown": "Under `control`: "}
    return proof._replace(words=leads.get(proof.verdict, "") + proof.words)


def never_panics(program: Program) -> bool:
    """Whether the program is proved not to panic on any branch."""
    circuit = None if program.binary.traits.reads_shot_number else lifted_or_none(program)
    return circuit is not None and all(end.ending != PANIC for end in circuit.endings)


def _equivalence(before: Program, new: Build, *, explain: bool) -> Equivalence:
    names = "the new function", "the old one"
    need = NeedEquivalence(other=before, limit=_LIMIT, alpha=new.test.settings.alpha, names=names, explain=explain)
    try:
        return cast(Equivalence, Pass(build=new, assertions=(), explain=False).subject().ask(need))
    except CutShort:
        raise
    except ShotgateError as error:
        return Equivalence(obstacle=error.message)


def _covered(found: Equivalence) -> Proof:
    """The verdict for two programs that agreed: `same` only if the comparison covered everything."""
    finding = concluded(Finding(verdict=Verdict.PASS, method="exact"), [(found.scope, found.coverage)])
    if finding.verdict is not Verdict.PASS:
        return Proof("unknown", finding.notes[0].replace("Nothing failed, but the check", "The comparison"))
    if not finding.exact:
        return Proof("unknown", f"It reads its shot number, and only {found.drawn:,} of those were compared.")
    return Proof("same")


def _shows_state(*programs: Program) -> bool:
    """Whether the user's own code has a `state_output`."""
    steps = (step for circuit in filter(None, map(lifted_or_none, programs)) for step in circuit.steps)
    return any(isinstance(step, StateOutput) and step.tag not in (ENTERING, LEAVING) for step in steps)


def _are_identical(first: Circuit | None, second: Circuit | None) -> bool:
    if first is None or second is None or not (first.is_finished and second.is_finished):
        return False
    # Solvers add nodes to a circuit's logic, after the ones that its steps use.
    same_logic = all(ours == theirs for ours, theirs in zip(first.logic.nodes, second.logic.nodes, strict=False))
    steps = [[(type(step), step) for step in circuit.steps] for circuit in (first, second)]
    return same_logic and steps[0] == steps[1] and list(first.formulas) == list(second.formulas)
