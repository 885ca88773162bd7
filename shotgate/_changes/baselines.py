"""Building each test's program as it is at the base, and telling whether it is the same."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from shotgate._changes.former_tests import FormerTests, load_former_tests
from shotgate._checks.base import BaseCosts
from shotgate._checks.resources import COUNTED_SHOTS, WORST_SHOT, Resources
from shotgate._engine.evaluating import Pass
from shotgate._engine.planning import Plan
from shotgate._engine.programs import Build, ProgramKey, keys_of
from shotgate._engine.ranges import takes_rng
from shotgate._engine.tasks import task_for
from shotgate._errors import CutShort, ShotgateError
from shotgate._files import shown
from shotgate._lifting.straight import is_straight
from shotgate._model.basis import Basis
from shotgate._model.costs import Costs
from shotgate._model.coverage import Choice
from shotgate._model.evidence import OperationCounts
from shotgate._model.experiment import NeedCounts
from shotgate._model.program import Program
from shotgate._sources.catalog import compile_program
from shotgate._sources.code_digests import decoder_digest
from shotgate._sources.revision import Revision
from shotgate._suite.budgets import stored_arguments
from shotgate._suite.loads import loads_of
from shotgate._suite.meaning import settings_digests
from shotgate._suite.model import Assertion
from shotgate._workers.pool import Workers

_MOST_NAMED = 3

type _Programs = Mapping[ProgramKey, Program | ShotgateError]


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """A test's build in the work tree, and its program at the base: unchanged, different, or unavailable."""

    head: Build
    # None unless the program differs.
    base: Build | None = None
    # Why there is nothing to compare with, as a sentence.
    problem: str | None = None
    # Whether the base's suites have no test of this name.
    is_new: bool = False
    # Whether none of the base's tests can have been this one under another name, either.
    has_no_former: bool = False
    # Why the settings that the base was built with may not be its own, as a sentence.
    doubt: str | None = None
    # The base's costs, in each basis that a `max_increase` needs.
    costs: Mapping[Basis, Costs | ShotgateError] = field(default_factory=dict)
    # What stopped the base from being loaded, built or counted, if that may not happen again.
    cut_short: CutShort | None = None

    @property
    def error(self) -> ShotgateError | None:
        """The error to report if the test has a `max_increase` and the base timed out or crashed, or else None."""
        test = self.head.test
        limited = next((assertion for assertion in test.assertions if assertion.check.compares_with_base), None)
        if not (self.cut_short and limited):
            return None
        message = f"`max_increase` couldn't be checked, as the base didn't finish. {self.cut_short.message}"
        return ShotgateError(message, help=self.cut_short.help, location=limited.location)

    def limited(self) -> Build:
        """The head's build, with the base's costs filled into each `max_increase`."""

        def with_base_costs(assertion: Assertion) -> Assertion:
            if not (check := assertion.check).compares_with_base:
                return assertion
            return replace(assertion, check=check.measured_from(self._costs_in(check.read_basis)))

        test = self.head.test
        return replace(self.head, test=replace(test, assertions=tuple(map(with_base_costs, test.assertions))))

    def _costs_in(self, basis: Basis) -> BaseCosts:
        costs: BaseCosts = self.costs[basis] if self.base else "unchanged"
        if why_none := self.doubt or self.problem:
            costs = ShotgateError(why_none)
        return "new" if self.has_no_former and isinstance(costs, ShotgateError) else costs


def costs_of(build: Build, basis: Basis, *, with_turns: bool = False, in_full: bool = False) -> Costs:
    """What the program's ideal shots cost, counted as `resources` counts them. Call it only in a worker.

    With `in_full`, it raises unless the counts cover every input and branch.
    """

    def counted(key: ProgramKey) -> Costs:
        need = NeedCounts(basis=key.basis, form=key.form, shots=COUNTED_SHOTS, with_lines=key.with_lines)
        need = replace(need, worst_over=WORST_SHOT if in_full else Choice.INPUTS)
        evidence = Pass(build=build, assertions=()).subject().ask(need)
        assert isinstance(evidence, OperationCounts)
        missed = evidence.scope.choices & ~(evidence.coverage.every | evidence.coverage.sampled)
        if in_full and missed:
            raise ShotgateError(f"Its worst shot isn't known. {evidence.coverage.reason}")
        return evidence.costs

    return replace(counted(ProgramKey(basis)), written=counted(as_written(build, basis)) if with_turns else None)


def as_written(build: Build, basis: Basis) -> ProgramKey:
    """The key of the unoptimised build in which T gates and rotations are counted.

    For a program with no feed-forward, this is the build that a proof of equivalence needs too, so they share it.
    That build has only one seed of an RNG, so it won't do for a program that takes one.
    """
    if build.own and not takes_rng(build) and is_straight(build.own):
        return ProgramKey(Basis(), form="marked", with_lines=True)
    return ProgramKey(basis, with_lines=True)


def reason(error: ShotgateError, revision: Revision) -> str:
    """The first line of an error at the base, with its paths as they are in the repository."""
    message = error.message.partition("\n")[0]
    return message.replace(f"{revision.copy}/", "").replace(f"{shown(revision.copy)}/", "")


def build_baselines(builds: Sequence[Build], plan: Plan, revision: Revision, workers: Workers) -> list[Baseline]:
    """Compare each build's program with the base's, built as the base's suite says. No unchanged program is run."""
    former = load_former_tests(plan, revision, workers)
    bases = [
        Build(test=former.at_base(build.test), noise=build.noise, revision=revision, written=former.tests)
        for build in builds
    ]
    tasks = [
        task_for(base.test, functools.partial(_differing_programs, head, base), shares_worker=True)
        for head, base in zip(builds, bases, strict=True)
    ]
    compiled = zip(builds, bases, workers.map("Compiling the base", tasks), strict=True)
    return _with_costs([_baseline(*build, former) for build in compiled], revision, workers)


def _baseline(head: Build, base: Build, found: _Programs | ShotgateError | None, former: FormerTests) -> Baseline:
    test, revision = head.test, former.revision
    if not test.location.file.resolve().is_relative_to(revision.root):
        return Baseline(head=head, problem="Its suite is outside the repository.")
    unreadable, doubt = former.unreadable(test), None
    if unreadable:
        doubt = f"Its suite can't be read at the base: {reason(unreadable, revision)}"
    elif names := former.ambiguous.get(test.name):
        listed = " or ".join(f"`{name}`" for name in names[:_MOST_NAMED])
        doubt = f"It may have been {listed} at the base, whose settings differ. Rename it in a change of its own."
    cut_short = next((error for error in (unreadable, found) if isinstance(error, CutShort)), None)
    baseline = Baseline(
        head=head,
        is_new=test.name not in former.names and not unreadable,
        has_no_former=test.name not in former.tests and not (doubt or cut_short),
        doubt=doubt,
        cut_short=cut_short,
    )
    if head.own is None:
        return replace(baseline, problem="It doesn't build on this branch.")
    if isinstance(found, ShotgateError):
        if baseline.has_no_former:
            return replace(baseline, problem="Its program is new too.")
        return replace(baseline, problem=f"It doesn't build at the base: {reason(found, revision)}")
    if found:
        return replace(baseline, base=replace(base, programs=found))
    # The code is the same, but the settings may not have been.
    return replace(baseline, problem=doubt)


def _identity(build: Build, key: ProgramKey) -> tuple[object, ...]:
    """A value that two builds share exactly when they have the same code, arguments, shot numbers and decoder."""
    program = build.program(key)
    depends_on_job = program.binary.traits.reads_shot_number and not program.reads_shot_only_for_seed
    return (
        program.digest,
        # A program with run-time arguments is optimised before it is hashed, which may hide a change.
        _unoptimised_digest(build, key) if program.arguments else None,
        program.optimization,
        program.platform,
        stored_arguments(program.arguments),
        program.registers,
        settings_digests(build.test.settings, ["endian"]) if program.registers else None,
        program.qubit_limit if program.counts_qubits else None,
        build.test.settings.job_shots if depends_on_job else None,
        type(program.runtime).__name__,
        _decoder_identity(build),
    )


def _unoptimised_digest(build: Build, key: ProgramKey) -> str:
    """A digest of the program as it is written, with any gates that cancel and any values that this form drops."""
    request = build.request(key)
    with build.entered():
        return compile_program(replace(request, alteration=replace(request.alteration, skips_optimising=True))).digest


def _decoder_identity(build: Build) -> tuple[object, ...] | None:
    """A digest of the test's decoder, with its arguments. None if it has no decoder."""
    decoders = (load for load in loads_of(build.test) if load.kind == "decoder" and not load.is_of_reference)
    if (decoder := next(decoders, None)) is None:
        return None
    try:
        with build.entered():
            return decoder_digest(decoder), stored_arguments(build.test.settings.args)
    except ShotgateError as error:
        # Its program can still be counted, and whatever needs the decoder will say why that doesn't load.
        return (error.message,)


def _differing_programs(head: Build, base: Build) -> _Programs | None:
    """The base's Programs, or None if they are the head's. One is enough to tell, as they all call the same code."""
    own = [key for key, program in head.programs.items() if key.against is None and isinstance(program, Program)]
    if not own:
        return None
    base = base.including(own[:1])
    if isinstance(base.programs[own[0]], ShotgateError):
        # It may be only this branch's basis or form that doesn't suit it. If not, this raises.
        base = replace(base, programs={}).including([plain := ProgramKey(Basis())])
        base.program(plain)
    elif _identity(base, own[0]) == _identity(head, own[0]):
        return None
    return base.including(keys_of(base.test.assertions)).programs


def _base_costs(base: Build, assertion: Assertion) -> Costs:
    """The costs of the base's program, counted in the assertion's basis.

    If the base's program can't be counted that way, it is counted as the base's own suite did.
    """
    with_turns = any(
        isinstance(assertion.check, Resources) and assertion.check.counts_turns for assertion in base.test.assertions
    )
    try:
        return costs_of(base, assertion.check.read_basis, with_turns=with_turns, in_full=True)
    except ShotgateError:
        if (written := base.written.get(base.test.name)) is None:
            raise
    same_type = [former for former in written.assertions if former.check.type == assertion.check.type]
    same_type.sort(key=lambda former: former.name != assertion.name)
    settings = base.test.settings.model_copy(update={"method": written.settings.method})
    basis = same_type[0].check.read_basis if same_type else Basis()
    return costs_of(
        replace(base, test=replace(base.test, settings=settings)), basis, with_turns=with_turns, in_full=True
    )


def _with_costs(baselines: Sequence[Baseline], revision: Revision, workers: Workers) -> list[Baseline]:
    wanted = {
        (index, assertion.check.read_basis): (baseline.base, assertion)
        for index, baseline in enumerate(baselines)
        for assertion in baseline.head.test.assertions
        if assertion.check.compares_with_base and baseline.base
    }
    tasks = [
        task_for(base.test, functools.partial(_base_costs, base, assertion), shares_worker=True)
        for base, assertion in wanted.values()
    ]
    counted = list(baselines)
    for (index, basis), found in zip(wanted, workers.map("Counting the base", tasks), strict=True):
        if isinstance(found, CutShort):
            counted[index] = replace(counted[index], cut_short=found)
        failed = isinstance(found, ShotgateError) and ShotgateError(f"It fails at the base: {reason(found, revision)}")
        counted[index] = replace(counted[index], costs={**counted[index].costs, basis: failed or found})
    return counted
