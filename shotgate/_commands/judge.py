"""Judging a test on shots that were recorded elsewhere."""

import contextlib
import functools
import shlex
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeGuard

import numpy as np

from shotgate import _cost_model as cost_model
from shotgate._budgets.limits import BudgetSource, calibrate_command, load_budgets, noisy_limits
from shotgate._budgets.upkeep import following_renames
from shotgate._checks.base import Check
from shotgate._checks.faults.base import TakesFaults
from shotgate._checks.outcomes.base import OutcomeCheck
from shotgate._checks.values import suggestion
from shotgate._engine.contexts import context_for
from shotgate._engine.planning import Plan
from shotgate._engine.results import check_result
from shotgate._engine.weakness import blind_test, weak_check
from shotgate._errors import Location, ShotgateError
from shotgate._files import shown
from shotgate._model.basis import Basis, WrittenBasis, basis_label
from shotgate._model.evidence import PossibleReports, Shots, drawing_without_replacement
from shotgate._model.finding import Finding, StatisticalNote
from shotgate._model.outcomes import PANIC, Shot
from shotgate._recordings.bit_order import has_strings, with_strings_reversed
from shotgate._recordings.reading import Recording, read_recording
from shotgate._recordings.recorded_shots import recorded_shots, whole_shots
from shotgate._report.model import Problem, Report, Stage
from shotgate._stats.sequential import Verdict
from shotgate._suite.budgets import Budget
from shotgate._suite.model import Assertion, SuiteTest
from shotgate._versions import require_supported
from shotgate._workers.pool import Workers

# NumPy can't draw without replacement from more than this.
_MOST_SHOTS = 10**9

# The shots with a decoder's tags, by the basis of the checks that read them.
type _Decoded = Mapping[Basis, Counter[Shot]]


@dataclass(frozen=True)
class Judging:
    """The options of `judge`."""

    test: str
    results: Path
    # The basis that the shots were measured in.
    basis: WrittenBasis = "Z"
    # The file for noisy limits, or None for the ideal ones.
    budgets: Path | None = None
    # Where bit 0 of the first register is in a string.
    bit_order: Literal["left", "right"] = "left"


def judge_recording(plan: Plan, options: Judging, workers: Workers) -> Report:
    """Judge each check of one test that these shots can serve."""
    report = plan.new_report(Report(command="judge"))
    if (test := plan.known.get(options.test)) is None:
        hint = suggestion(options.test, plan.known, "tests") if plan.known else None
        report.errors.append(Problem(message=f"There is no test `{options.test}`.", help=hint))
        return report
    saved = read_recording(options.results)
    recording = _in_order(saved, test, options)
    _require_stated_basis(recording, options)
    decoded, written = None, test
    if test.settings.decode:
        test, decoded = _decoded(test, recording, options, workers)

    @functools.cache
    def reversed_shots() -> tuple[Recording, _Decoded | None]:
        turned = _in_order(saved, test, replace(options, bit_order="right")) if recording is saved else saved
        return turned, None if decoded is None else _decoded(written, turned, options, workers)[1]

    stage: Stage = "noisy" if options.budgets else "ideal"
    usable, by_check = [], dict[str, Budget]()
    for assertion in test.assertions:
        if reason := _unusable(assertion.check, options):
            failure = _failure_without_faults(test, assertion, recording, options, decoded)
            report.checks.append(check_result(test, assertion, stage, failure, notes=[reason]))
        else:
            usable.append(assertion)
    if options.budgets:
        paths, needed = plan.selection.paths, any(assertion.check.has_budget for assertion in usable)
        budgets = load_budgets(options.budgets, paths) if needed else None
        budgets = budgets and following_renames(budgets, options.budgets, replace(plan, tests=[test]), report)
        source = BudgetSource(budgets=budgets, command=calibrate_command(paths, options.budgets))
        usable, by_check, others = noisy_limits(test, usable, source)
        others.add_to(report)
    total = recording.total
    for assertion in usable:
        budget = by_check.get(assertion.name)
        try:
            judged = functools.partial(_judge, test, assertion, budget, options=options)
            finding = judged(recording, decoded=decoded)
        except ShotgateError as error:
            report.errors.append(Problem.of(test.locate(error, assertion), test.name))
            report.checks.append(check_result(test, assertion, stage, failed=True))
        else:
            stopped = StatisticalNote(f"It stopped after {finding.shots:,} of the {total:,} shots recorded.")
            notes = [stopped] if finding.shots < total else []
            if finding.verdict is Verdict.FAIL and has_strings(saved):
                finding = _with_order_hint(finding, judged, reversed_shots, options)
            report.checks.append(check_result(test, assertion, stage, finding, budget=budget, notes=notes))
            report.warnings += weak_check(test, assertion, finding)
    report.warnings += blind_test(test, report.checks)
    order = [assertion.name for assertion in test.assertions]
    report.checks.sort(key=lambda check: order.index(check.name))
    return report.finished()


def _in_order(recording: Recording, test: SuiteTest, options: Judging) -> Recording:
    """Return the recording with its strings of bits read in the order that `--bit-order` gives."""
    if options.bit_order == "left":
        return recording
    if not has_strings(recording):
        message = f"--bit-order is for strings of bits, and {shown(options.results)} gives each bit its index."
        raise ShotgateError(message, help="Leave it out.", location=Location(options.results, 0))
    return with_strings_reversed(recording, _declared_registers(test) if recording.counts else {})


def _declared_registers(test: SuiteTest) -> Mapping[str, int]:
    """The width of each classical register of an OpenQASM program, in the order declared. Others declare none."""
    if (file := test.program.file) is None or file.suffix.lower() != ".qasm":
        return {}
    # Only this makes the command import pytket.
    from shotgate._sources.circuits.from_qasm import read_qasm

    return read_qasm(file.read_text("utf-8-sig", errors="replace"), file).classical


def _decoded(test: SuiteTest, recording: Recording, options: Judging, workers: Workers) -> tuple[SuiteTest, _Decoded]:
    # Only a decoder makes this command import Guppy.
    require_supported()
    from shotgate._commands.decode_recording import decoded_recording

    checks = (assertion.check for assertion in test.assertions if _reads_own_outcomes(assertion.check))
    bases = dict.fromkeys(check.read_basis for check in checks if _same_basis(check.basis, options.basis))
    return decoded_recording(test, whole_shots(recording, options.results), list(bases), workers)


def _with_order_hint(
    finding: Finding,
    judged: Callable[..., Finding],
    reversed_shots: Callable[[], tuple[Recording, _Decoded | None]],
    options: Judging,
) -> Finding:
    """Return the failing finding, with a note if it wouldn't fail with each string of bits read from its other end."""
    with contextlib.suppress(ShotgateError):
        recording, decoded = reversed_shots()
        if judged(recording, decoded=decoded).verdict is not Verdict.FAIL:
            hints = {
                "left": "It wouldn't fail with `--bit-order right`, which is how Qiskit and H-series save bits.",
                "right": "It wouldn't fail with `--bit-order left`.",
            }
            return replace(finding, notes=(*finding.notes, hints[options.bit_order]))
    return finding


def _same_basis(first: WrittenBasis, second: WrittenBasis) -> bool:
    return first == second or (isinstance(first, str) and isinstance(second, str) and len({*first, *second}) == 1)


def _require_stated_basis(recording: Recording, options: Judging) -> None:
    for stated, line in recording.bases.items():
        if not _same_basis(stated, options.basis):
            raise ShotgateError(
                f"This row is in the {stated} basis, and the shots are being judged in {basis_label(options.basis)}.",
                help="Keep the shots of one basis in a file, and name it with --basis.",
                location=Location(options.results, line),
            )


def _reads_own_outcomes(check: Check) -> TypeGuard[OutcomeCheck]:
    """Whether the outcomes of the test's own program are all that the check reads."""
    return isinstance(check, OutcomeCheck) and not check.references()


def _unusable(check: Check, options: Judging) -> str | None:
    """Return why recorded shots can't judge this check, or None if they can."""
    if not _reads_own_outcomes(check):
        return f"{check.type} needs to run the program."
    if not options.budgets and (reason := check.beyond_shots()):
        return reason
    if not check.ideal and not options.budgets:
        return "It has `ideal: false`, so only --noise judges it."
    ours, theirs = check.basis, options.basis
    if not _same_basis(ours, theirs):
        wanted = shlex.quote(basis_label(ours))
        return f"These shots are in the {basis_label(theirs)} basis. For shots in this check's, pass --basis {wanted}."
    return None


def _failure_without_faults(
    test: SuiteTest, assertion: Assertion, recording: Recording, options: Judging, decoded: _Decoded | None
) -> Finding | None:
    """Recorded shots can't pass a check with `faults`, but they can fail what it requires with none."""
    if not isinstance(assertion.check, TakesFaults):
        return None
    plain = replace(assertion, check=assertion.check.model_copy(update={"faults": 0}))
    # Its `given` may ask for what only a fault brings about.
    with contextlib.suppress(ShotgateError):
        if not _unusable(plain.check, options):
            finding = _judge(test, plain, None, recording, options, decoded)
            return finding if finding.verdict is Verdict.FAIL else None
    return None


def _judge(
    test: SuiteTest,
    assertion: Assertion,
    budget: Budget | None,
    recording: Recording,
    options: Judging,
    decoded: _Decoded | None,
) -> Finding:
    check, file = assertion.check, options.results
    assert isinstance(check, OutcomeCheck)
    # Counts are of the test's own outcomes, so its `outputs` have already been applied.
    if recording.counts and check.outputs == test.settings.outputs:
        check = check.model_copy(update={"outputs": None})
    recorded = +(recorded_shots(check, recording, file) if decoded is None else decoded[assertion.check.read_basis])
    if test.settings.panics == "error" and any(shot.ending == PANIC for shot in recorded):
        raise ShotgateError(
            f"Some shots in {shown(file)} panicked.", help="Set `panics: count` if that is expected.", field=("panics",)
        )
    if recorded.total() >= _MOST_SHOTS:
        raise ShotgateError(
            f"{shown(file)} holds {_MOST_SHOTS:,} shots or more.", help="Check that its counts are counts."
        )
    # A random order, whatever the file's: sorted shots would void the guarantee.
    counts = {shot: recorded[shot] for shot in sorted(recorded, key=repr)}
    shots = Shots(
        draw=drawing_without_replacement(counts, np.random.default_rng(test.seed_for("shuffle"))),
        weights=dict.fromkeys(counts, 0),
        available=recorded.total(),
        shot_cost=cost_model.DRAWN_SHOT,
        possible=PossibleReports(typical=lambda: counts, conceivable=list),
    )
    return check.judge([shots], context_for(test, assertion, budget, noisy=bool(options.budgets)))
