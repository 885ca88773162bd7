"""The assertion that a program discards only qubits that are back at 0."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from shotgate._checks.base import Terms
from shotgate._checks.branch_check import BranchCheck, named_values, no_free_register, require_finished, values_text
from shotgate._checks.sweeping import Coverage, Sweep, Values
from shotgate._errors import ShotgateError
from shotgate._files import shown
from shotgate._model.bench import Bench
from shotgate._model.branches import Branch, Branches, Discard, record_phrase
from shotgate._model.finding import Finding
from shotgate._stats.sequential import Verdict


class _Dirt(NamedTuple):
    """The dirtiest discard, and the inputs that have one past the limit."""

    chance: float = 0.0
    values: Values = ()
    discard: Discard | None = None
    inputs: frozenset[Values] = frozenset()
    # Whether any qubit was discarded unmeasured, clean or not.
    examined: bool = False


def _dirtiest(branches: Iterable[tuple[Sequence[Values], Branch]], allow: float, *, stops_early: bool) -> _Dirt:
    worst, dirty, examined = _Dirt(), set[Values](), False
    for batch, branch in branches:
        if branch.shot.ending:
            require_finished(branch)
        examined |= bool(branch.let_go)
        for discard in branch.discards:
            dirty.update(batch[index] for index in discard.inputs[discard.chances > allow].tolist())
            if (chance := float(discard.chances.max())) > worst.chance * (1 + 1e-9):
                worst = _Dirt(chance, batch[discard.inputs[np.argmax(discard.chances > chance * (1 - 1e-9))]], discard)
        if dirty and stops_early:
            break
    return worst._replace(inputs=frozenset(dirty), examined=examined)


def _nothing_discarded() -> ShotgateError:
    return ShotgateError(
        "the program discards no qubit unmeasured, so `clean_ancillas` examined nothing.",
        help="Remove it. `computes` and `unitary` are what check an ancilla that is measured or borrowed.",
    )


class CleanAncillas(BranchCheck):
    """Every qubit that is discarded or reset without being measured is at 0, on every input."""

    default_allow: ClassVar[float] = 1e-9
    distance_name: ClassVar[str] = "P(dirty)"

    type: Literal["clean_ancillas"] = "clean_ancillas"

    def describe(self) -> str:
        return "every discarded qubit to be 0"

    def _judge(self, program: Branches, bench: Bench, terms: Terms) -> Finding:
        sweep, allow = Sweep(program, bench, terms, self.detect, lambda _: True), self._allowed(terms)
        dirt, coverage = sweep.judged(
            lambda each: _dirtiest(sweep.branches(each), allow, stops_early=not terms.explain)
        )
        finding = replace(
            self._finding(dirt.chance, terms, None, (), 0),
            detect=sweep.detect(coverage),
            exact=coverage.complete,
            shots=0 if coverage.complete else len(coverage.inputs),
            inputs_tried=len(coverage.inputs) if sweep.registers else None,
            inputs_left_out=0 if sweep.registers else None,
        )
        if finding.verdict is Verdict.PASS or dirt.discard is None:
            return replace(
                finding,
                notes=tuple(sweep.notes(coverage)),
                # It says nothing of what the program computes.
                would_pass=frozenset(["empty" if sweep.registers else "random"]),
                weaknesses=no_free_register(sweep.registers) if dirt.examined else (_nothing_discarded(),),
            )
        line = self._line(dirt, coverage, bench, terms) if terms.explain else None
        circumstances = f"{values_text(named_values(dirt.values, sweep.registers))}{record_phrase(dirt.discard.record)}"
        witness = f"{line or 'the program'} discards a qubit that is 1 with probability {dirt.chance:.4g}"
        tally = f"{len(dirt.inputs):,} of {len(coverage.inputs):,} inputs{' tried' * bool(coverage.drawn_inputs)}"
        witness += f" (so for {tally})" if sweep.registers else ""
        return replace(finding, witness=f"{circumstances.removeprefix(', ')}: {witness}" if circumstances else witness)

    def _line(self, dirt: _Dirt, coverage: Coverage, bench: Bench, terms: Terms) -> str | None:
        """Operations carry no line, so this meets the dirty qubit again on a build that has lines."""
        with contextlib.suppress(ShotgateError):
            program = bench.with_lines()
            sweep = Sweep(program, bench, terms, self.detect, lambda _: True)
            again = sweep.branches(Coverage(inputs=[dirt.values], drawn_branches=coverage.drawn_branches))
            discard = _dirtiest(again, dirt.chance * (1 - 1e-6), stops_early=True).discard
            if (
                discard
                and discard.operation is not None
                and (line := program.line_of(discard.record, discard.operation))
            ):
                return f"{shown(line.file)}:{line.line}"
        return None
