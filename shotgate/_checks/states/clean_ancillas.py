"""The assertion that a program discards only qubits that are back at 0."""

from dataclasses import replace
from typing import ClassVar, Literal, cast

from shotgate._checks.base import Context
from shotgate._checks.states.base import QubitCheck, no_free_register, tally, with_inputs_tried
from shotgate._checks.states.dirty_discards import BlamedDiscard, dirtiest_discard
from shotgate._errors import ShotgateError
from shotgate._model.circuit import record_phrase
from shotgate._model.finding import Finding
from shotgate._model.registers import named_values, values_text
from shotgate._model.state_questions import Discards, InputsTried, NeedDiscards, Registers
from shotgate._model.subject import Subject
from shotgate._stats.sequential import Verdict


def _nothing_discarded() -> ShotgateError:
    return ShotgateError(
        "the compiled program discards no qubit unmeasured, so `clean_ancillas` examined nothing.",
        help="Remove it: `computes` and `unitary` check an ancilla that is measured or borrowed. If the optimiser "
        "removed one, set `optimization: minimal`.",
    )


class CleanAncillas(QubitCheck):
    """Every qubit that is discarded or reset without being measured is at 0, on every input."""

    default_allow: ClassVar[float] = 1e-9
    distance_name: ClassVar[str] = "P(dirty)"

    type: Literal["clean_ancillas"] = "clean_ancillas"

    def describe(self) -> str:
        return "every discarded qubit to be 0"

    def _judge(self, program: Registers, subject: Subject, context: Context) -> Finding:
        need = NeedDiscards(limit=self._allowed(context), **self._sampling(context))
        found = cast(Discards, subject.ask(need))
        borrowed = [register for register in program.registers if register.borrowed]
        finding = with_inputs_tried(self._finding(found.chance, context), found.tried, self.detect, context.alpha)
        if not borrowed:
            finding = replace(finding, inputs_tried=None, inputs_left_out=None)
        if finding.verdict is Verdict.PASS:
            return replace(
                finding,
                # It says nothing of what the program computes.
                would_pass=frozenset(["empty", "random"] if borrowed else ["random"]),
                weaknesses=no_free_register(borrowed) if found.examined else (_nothing_discarded(),),
            )
        tried = InputsTried(inputs=[found.values], drawn_branches=found.tried.drawn_branches)
        worst = replace(need, limit=found.chance * (1 - 1e-6))
        blamed = dirtiest_discard(worst, tried, subject) if context.explain else BlamedDiscard()
        circumstances = f"{values_text(named_values(found.values, borrowed))}{record_phrase(found.record)}"
        witness = f"{blamed.place or 'the program'} discards a qubit that is 1 with probability {found.chance:.4g}"
        if borrowed and not found.tried.are_all:
            witness += f" (so for {tally(found.dirty_inputs, len(found.tried.inputs), found.tried)})"
        witness = f"{circumstances.removeprefix(', ')}: {witness}" if circumstances else witness
        return replace(finding, witness=witness, blamed=blamed.line, notes=blamed.notes)
