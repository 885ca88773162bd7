"""Compiling the Programs that a test's checks need, before any of them runs."""

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from shotgate._checks.base import Context
from shotgate._checks.states.computes import Computes
from shotgate._checks.states.equivalent import Equivalent
from shotgate._checks.states.state import State
from shotgate._checks.states.unitary import Unitary
from shotgate._engine.starting_states import starting_state
from shotgate._engine.tasks import task_for
from shotgate._errors import NoBasis, ShotgateError
from shotgate._files import shown
from shotgate._model.basis import Basis
from shotgate._model.experiment import Need
from shotgate._model.lines import EDITED
from shotgate._model.noise import NoiseModel, scope_of
from shotgate._model.program import DRAW, Program
from shotgate._model.registers import Form
from shotgate._sources.base import Alteration, Request
from shotgate._sources.catalog import compile_program
from shotgate._sources.guppy.warming import warm_up
from shotgate._sources.noise_models import noise_of
from shotgate._sources.noise_scope import marks_for
from shotgate._sources.revision import Revision
from shotgate._sources.specifications import arguments_wanted
from shotgate._suite.model import Assertion, SuiteTest
from shotgate._workers.pool import Workers


class ProgramKey(NamedTuple):
    """Which of a test's Programs is meant: its own or a reference's, in a basis."""

    basis: Basis
    against: str | None = None
    form: Form = "outcomes"
    with_lines: bool = False
    # Whether it is the build that says where the test's `only` and `except` give it noise. That one has lines too.
    scoped: bool = False

    @classmethod
    def of(cls, need: Need) -> "ProgramKey":
        """The Program that this evidence is about."""
        return cls(need.basis, need.against, need.form, need.with_lines)


@dataclass(frozen=True, kw_only=True)
class Build:
    """A test, perhaps altered, with each Program that has been compiled for it, or the reason that one couldn't be."""

    test: SuiteTest
    alteration: Alteration = field(default_factory=Alteration)
    programs: Mapping[ProgramKey, Program | ShotgateError] = field(default_factory=dict)
    # The test's noise, with a model that it names in a file looked up.
    noise: NoiseModel | None = None
    # Where its source is, if that isn't the work tree.
    revision: Revision | None = None
    # At a revision, the tests as its own suites wrote them, by the names that they have here.
    written: Mapping[str, SuiteTest] = field(default_factory=dict)
    # Gives each Program, in place of compiling it.
    substitute: Callable[[ProgramKey], Program] | None = None
    # For one of the builds of a `for_all`: its values, and what has been compiled for any of them.
    values: Mapping[str, int | float] | None = None
    variants: dict[Hashable, list[tuple[Mapping[str, int | float], Program]]] = field(default_factory=dict)

    @property
    def own(self) -> Program | None:
        """The test's own Program, in whichever basis was compiled first."""
        programs = (program for key, program in self.programs.items() if key.against is None)
        return next((program for program in programs if isinstance(program, Program)), None)

    def program(self, key: ProgramKey) -> Program:
        """The Program, which `including` must have compiled. Raises if that failed."""
        if isinstance(found := self.programs[key], ShotgateError):
            raise found
        return found

    def including(self, keys: Iterable[ProgramKey]) -> "Build":
        """Return this build with the Programs for these keys compiled as well. Call it only in a worker."""
        programs = dict(self.programs)
        keys = list(keys)
        for key in dict.fromkeys([*keys, *map(self.under_noise, keys)]):
            try:
                programs[key] = (
                    programs.get(key)
                    or (None if self.substitute else _reusable(programs, key))
                    or self.variant(key, functools.partial(self.compiled, key), key.against)
                )
            except ShotgateError as error:
                programs[key] = self.test.references[key.against].locate(error) if key.against else error
        return replace(self, programs=programs)

    def under_noise(self, key: ProgramKey) -> ProgramKey:
        """The key of the Program that noise and faults act on. `including` compiles that along with the key's own."""
        if key.against or not scope_of(self.test.settings.noise):
            return key
        return key._replace(with_lines=True, scoped=True)

    def at(self, values: Mapping[str, int | float]) -> "Build":
        """Return the build for these values of the test's `for_all`, with nothing compiled. A reference gets the values
        that it also ranges over.
        """

        def with_values(test: SuiteTest) -> SuiteTest:
            arguments = test.settings.args | {name: values[name] for name in test.settings.for_all if name in values}
            return replace(test, settings=test.settings.model_copy(update={"args": arguments}))

        references = {name: with_values(reference) for name, reference in self.test.references.items()}
        return replace(self, test=replace(with_values(self.test), references=references), programs={}, values=values)

    def variant(self, key: Hashable, compiled: Callable[[], Program], against: str | None = None) -> Program:
        """Return the Program that `compiled` makes. In a `for_all`, reuse an earlier one if it reads the values that
        differ at run time.
        """
        if self.values is None:
            return compiled()
        ranges = (self.test.references[against] if against else self.test).settings.for_all
        values = {name: value for name, value in self.values.items() if name in ranges or name == DRAW}
        known = self.variants.setdefault((key, DRAW in values), [])
        for earlier, program in known:
            if all(name in (DRAW, *program.free_arguments) or earlier[name] == values[name] for name in values):
                return program.given(values)
        known.append((values, program := compiled()))
        return program.given(values)

    def request(self, key: ProgramKey, *, is_reference: bool = False) -> Request:
        """Return what to ask a source for, to get this key's Program.

        A mutant's edit also applies to a reference that shares the edited code, as a real bug would.
        """
        test, alteration = self.test.references[key.against] if key.against else self.test, self.alteration
        if (key.against or is_reference) and alteration.spares_references:
            alteration = Alteration()
        ref = test.program if key.against else alteration.variant or test.program
        request = Request(ref=ref, settings=test.settings, basis=key.basis, alteration=alteration, noise=self.noise)
        checks = [assertion.check for assertion in test.assertions]
        projected = [name for check in checks if isinstance(check, Equivalent) for name in check.project or ()]
        return replace(
            request,
            form="compared" if key.form == "projected" else key.form,
            checks_registers=any(isinstance(check, Computes | State | Unitary) for check in checks),
            projected=tuple(projected) if key.form == "projected" else (),
            fixes_draws=DRAW in (self.values or ()),
            wanted_elsewhere=functools.partial(arguments_wanted, self.written.get(test.name, test)),
            state_of=functools.partial(starting_state, test),
            has_siblings=bool(test.combination) or self.values is not None,
        )

    def lined(self, key: ProgramKey) -> Program:
        """The Program as it is written: unoptimised, and with lines if it can have them."""
        key = key._replace(with_lines=True)
        return self.including([key]).program(key)

    def entered(self) -> contextlib.AbstractContextManager[object]:
        """A context in which the user's code is loaded from the build's revision, if it has one."""
        return self.revision.entered() if self.revision else contextlib.nullcontext()

    def compiled(self, key: ProgramKey) -> Program:
        """Compile and build one Program afresh."""
        if self.substitute:
            return self.substitute(key)
        with self.entered():
            request = replace(self.request(key), with_lines=key.with_lines)
            if key.scoped:
                scope, folder = scope_of(self.test.settings.noise), self.test.location.file.parent
                folder = self.revision.counterpart(folder) if self.revision else folder
                request = replace(
                    request, marks=marks_for(scope, folder, {**self.test.edited_files, **self.alteration.texts})
                )
            program = compile_program(request).build()
        if key.scoped and not program.binary.traits.switches_noise:
            raise ShotgateError(
                "`only` and `except` need a program that Shotgate compiles from Guppy source.",
                help="Name the Guppy function as the `program`, or remove them.",
                field=("noise",),
            )
        if (self.alteration.texts and not self.alteration.keeps_lines) or self.alteration.rewrite:
            program = replace(program, without_lines=EDITED)
        for file in () if key.against or self.alteration.may_be_unused else self.alteration.texts:
            if not any(file.samefile(other) for other in program.sources):
                raise ShotgateError(f"The program never imports {shown(file)}.", help="Correct the mutant's `file`.")
        if self.alteration.rewrite and not program.counts_qubits:
            # A generated bug that needs one more qubit hasn't been caught by any assertion.
            return replace(program, qubit_limit=None)
        return program


def _reusable(
    programs: Mapping[ProgramKey, Program | ShotgateError], key: ProgramKey
) -> Program | ShotgateError | None:
    """What is already compiled and serves this key too, perhaps with its basis switched.

    A program that measures its own qubits is the same in every basis. So is a failure to compile.
    """
    marked = programs.get(key._replace(form="marked")) if key.form == "compared" else None
    if isinstance(marked, Program) and not marked.unreported:
        return marked
    switched = None
    for other, found in programs.items():
        if other._replace(basis=key.basis) != key or isinstance(found, NoBasis):
            continue
        if isinstance(found, ShotgateError) or found.returned is None:
            return found
        if other.basis.for_returned(found.returned) == (letters := key.basis.for_returned(found.returned)):
            return found
        switched = found.switched_to(letters)
    return switched


def by_basis(assertions: Sequence[Assertion]) -> list[list[Assertion]]:
    """The assertions in groups that are written with the same basis."""
    groups: dict[str, list[Assertion]] = {}
    for assertion in assertions:
        groups.setdefault(assertion.check.read_basis.label, []).append(assertion)
    return list(groups.values())


def keys_of(assertions: Iterable[Assertion]) -> list[ProgramKey]:
    """The Programs that these assertions are judged on, in either pass."""
    checks = []
    for check in (assertion.check for assertion in assertions):
        if check.ideal:
            checks.append(check)
        # A `noisy` limit may need a Program that the ideal ones don't, as one on T gates does.
        if check.needs_noisy_pass:
            checks.append(check.under_noise())
    return list(dict.fromkeys(ProgramKey.of(need) for check in checks for need in check.needs(Context())))


def build_tests(builds: Sequence[Build], workers: Workers) -> list[Build]:
    """Return the builds, each with every Program that its test's assertions need, compiled in the workers."""

    def compile_all(build: Build) -> tuple[Mapping[ProgramKey, Program | ShotgateError], NoiseModel | None]:
        noise = noise_of(build.test)
        return replace(build, noise=noise).including(keys_of(build.test.assertions)).programs, noise

    warm_up()
    tasks = [task_for(build.test, functools.partial(compile_all, build), shares_worker=True) for build in builds]
    return [
        replace(build, programs=dict.fromkeys(keys_of(build.test.assertions), found))
        if isinstance(found, ShotgateError)
        else replace(build, programs=found[0], noise=found[1])
        for build, found in zip(builds, workers.map("Compiling", tasks), strict=True)
    ]
