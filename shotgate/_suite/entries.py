"""From the entries of a suite, in YAML or Python, to tests."""

import contextlib
import itertools
import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Any

from shotgate._checks.base import Check
from shotgate._checks.validation import validated
from shotgate._checks.values import suggestion
from shotgate._errors import Location, ShotgateError
from shotgate._files import absolute, is_python, shown
from shotgate._model.basis import basis_label
from shotgate._model.subject import Specification
from shotgate._suite import yaml_tree
from shotgate._suite.computed import Compute, check_for, compute_in_memory, computed_check, computed_field
from shotgate._suite.model import Assertion, PlantedMutant, ProgramRef, Suites, SuiteTest, located
from shotgate._suite.noise import NamedNoise
from shotgate._suite.references import (
    held_program,
    may_be_program,
    names_a_program,
    reference_name,
    reference_test,
)
from shotgate._suite.settings import MutantEntry, Settings, SuiteDocument, TestEntry, is_range, typed, with_fields

MAX_COMBINATIONS = 10_000


@contextlib.contextmanager
def _blaming(source: object, start: Location) -> Iterator[None]:
    """A context manager that points any ShotgateError at the line of the key that it names in `source`, or else at
    `start`.
    """
    try:
        yield
    except ShotgateError as error:
        raise error.at(located(source, error.field, start)) from None


def load_yaml_suite(file: Path, compute: Compute = compute_in_memory) -> Suites:
    """The tests in a YAML suite, and its errors. A test with a mistake gives an error, and the others still load."""
    top = Location(file)
    try:
        document = yaml_tree.read_yaml(file)
        with _blaming(document, top):
            if isinstance(document, Mapping):
                # A place to define anchors, as in Compose files.
                fields = {key: value for key, value in document.items() if not key.startswith("x-")}
            suite = validated(SuiteDocument, fields) if isinstance(document, Mapping) else SuiteDocument()
            if not suite.tests:
                raise ShotgateError("This file has no tests.", help="List them under `tests:`.", field=("tests",))
        defaults = document.get("defaults") or {}
        with _blaming(defaults, located(document, ("defaults",), top)):
            validated(Settings, defaults)
    except ShotgateError as error:
        return Suites(errors=[error])
    loaded = Suites()
    for index, entry in enumerate(document["tests"]):
        try:
            start = located(document, ("tests", index), top)
            loaded.tests += make_tests(_with_defaults(entry, defaults), start, compute=compute)
        except ShotgateError as error:
            loaded.errors.append(error)
    if suite.suite_alpha:
        loaded.tests = _dividing(suite.suite_alpha, loaded.tests)
    return loaded


def _with_defaults(entry: Any, defaults: Any) -> Any:
    if not (defaults and isinstance(entry, yaml_tree.Mapping)):
        return entry
    merged = yaml_tree.Mapping(defaults | entry)
    merged.lines = defaults.lines | entry.lines
    return merged


def _ways_to_fail(check: Check, settings: Settings) -> int:
    """How many chances a check has of a false failure: in the ideal pass, in the noisy one, and through an unlucky
    calibration.
    """
    return check.ideal + (2 * check.has_budget + check.has_noisy_limits if settings.noise else 0)


def _dividing(suite_alpha: float, tests: Sequence[SuiteTest]) -> list[SuiteTest]:
    """The tests, with `suite_alpha` divided equally among all their checks' chances of a false failure."""
    shares = sum(_ways_to_fail(assertion.check, test.settings) for test in tests for assertion in test.assertions)

    def divided(test: SuiteTest) -> SuiteTest:
        alpha = min(suite_alpha / shares, test.settings.alpha if "alpha" in test.source else 1.0)
        return replace(test, assertions=tuple(replace(assertion, alpha=alpha) for assertion in test.assertions))

    return [divided(test) for test in tests]


def make_tests(
    source: Any, start: Location, program: ProgramRef | None = None, *, compute: Compute = compute_in_memory
) -> list[SuiteTest]:
    """Validate one entry of a suite and return its tests: one for each combination of its matrix. `program` overrides
    the entry's own.
    """
    with _blaming(source, start):
        if isinstance(source, Mapping) and "type" in source:
            raise ShotgateError("This is an assertion, where a test should be.", help="Indent it under `assertions:`.")
        entry = validated(TestEntry, source)
        combinations = _combinations(entry.matrix)
        if isinstance(entry.noise, NamedNoise):
            _require_file(entry.noise.name, start.file.parent, "noise", "an error model")
        if isinstance(entry.decode, Specification) and entry.decode.value is None and not entry.decode.place:
            _require_file(entry.decode.text, start.file.parent, "decode", "a decoder")
        for name, state in entry.prepared.items():
            if state.value is None and not state.place and ":" in state.text:
                _require_file(state.text, start.file.parent, "inputs", f"a state for `{name}`")
        program = program or parse_program(entry.program, start.file.parent)
        if entry.load == "definitions":
            program = replace(program, definitions_only=True)
        tests = []
        for combination in combinations:
            label = ",".join(f"{key}={_spelt(value)}" for key, value in combination.items())
            name = f"{entry.name}[{label}]" if label else entry.name
            settings = entry.model_copy(update={"args": _arguments(entry, combination), "matrix": None})
            test = SuiteTest(name, program, settings, (), (), start, source, combination)
            test = _with_assertions(test, _applying(source, "assertions", start, combination, combinations), compute)
            if not (assertions := test.assertions):
                raise ShotgateError(
                    f"The test `{name}` has no assertions, so it would check nothing.",
                    help="Add one under `assertions:`.",
                    field=("assertions",),
                )
            _require_ranges_tried(settings, assertions)
            if entry.for_all:
                _require_rangeable(settings, assertions, in_matrix=combination.keys())
            mutants = _mutants(_applying(source, "mutants", start, combination, combinations))
            _require_catchable(mutants, assertions, settings)
            tests.append(replace(test, mutants=mutants))
    return tests


def _arguments(entry: TestEntry, combination: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of one test: those of the matrix's combination, else of `args`, else a value from `for_all`."""

    def is_in_matrix(name: str) -> bool:
        # `self.turn` in `args` must also give way to a `self: {turn: ...}` in the matrix.
        value: Any = with_fields(combination)
        for part in name.split("."):
            if not (isinstance(value, Mapping) and part in value):
                return False
            value = value[part]
        return True

    usual = {name: span.usual for name, span in entry.for_all.items()}
    written = {name: value for name, value in entry.args.items() if "." not in name or not is_in_matrix(name)}
    return with_fields(usual | written | dict(combination))


def _require_rangeable(settings: TestEntry, assertions: Sequence[Assertion], *, in_matrix: Set[str]) -> None:
    """Raise ShotgateError if the test has something that can't be combined with `for_all`."""
    if field := next((name for name in settings.for_all if "." in name), None):
        message = f"`{field}` is a field, and `for_all` ranges only over whole arguments."
        hint = "List its values in a `matrix`, or test a function that takes it as an argument."
        raise ShotgateError(message, help=hint, field=("for_all", field))
    if twice := sorted(settings.for_all.keys() & in_matrix):
        message = f"`{twice[0]}` is in both `for_all` and `matrix`."
        raise ShotgateError(message, help="Remove one.", field=("for_all", twice[0]))
    for assertion in assertions:
        if assertion.check.compares_with_base:
            message = "`max_increase` compares one program with the base's, and `for_all` makes many."
            raise ShotgateError(message, help="Use a `matrix`.", location=assertion.location)


def _require_ranges_tried(settings: Settings, assertions: Sequence[Assertion]) -> None:
    """Raise if `inputs` gives a range to a check that runs only one input, and so would seem to cover the others."""
    for name, written in settings.inputs.items():
        if not is_range(written):
            continue
        if unknown := next((key for key in written if key not in ("min", "max")), None):
            hint = suggestion(str(unknown), ("min", "max"), "keys")
            raise ShotgateError(f"Unknown key `{unknown}`.", help=hint, field=("inputs", name, unknown))
        for assertion in assertions:
            if not assertion.check.ranges_over_inputs:
                raise ShotgateError(
                    f"`inputs` gives `{name}` a range, and {assertion.check.type} runs only one input.",
                    help=f"Move the check to a test with `inputs: {{{name}: start}}`, and the range under "
                    "`for_all: {start: ...}`.",
                    location=assertion.location,
                )


def _require_file(name: str, folder: Path, key: str, noun: str) -> None:
    try:
        parse_program(name, folder)
    except ShotgateError as error:
        error.message, error.field = error.message.replace("a program", noun), (key,)
        raise


def _spelt(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)


def _combinations(matrix: Mapping[str, list[Any]] | list[dict[str, Any]] | None) -> list[dict[str, Any]]:
    if matrix is None:
        return [{}]
    size = len(matrix) if isinstance(matrix, list) else math.prod(map(len, matrix.values())) * bool(matrix)
    if not 0 < size <= MAX_COMBINATIONS:
        raise ShotgateError(
            f"This matrix has {size:,} combinations.",
            help=f"Give it from 1 to {MAX_COMBINATIONS:,}.",
            field=("matrix",),
        )
    if isinstance(matrix, list):
        return matrix
    return [dict(zip(matrix, values, strict=True)) for values in itertools.product(*matrix.values())]


def _applying(
    source: Any, key: str, start: Location, combination: Mapping[str, Any], combinations: list[dict[str, Any]]
) -> Iterator[tuple[Any, Any, Location]]:
    """The assertions or mutants under `key` whose `when` holds for this combination of the matrix. Each comes as its
    fields without `when`, its entry as written, and its location.
    """

    def holds(when: Mapping[str, Any], values: Mapping[str, Any]) -> bool:
        # Compared as spelt too, so that `110` and "110" agree.
        return all(
            name in values and (wanted == values[name] or _spelt(wanted) == _spelt(values[name]))
            for name, wanted in when.items()
        )

    for index, item in enumerate(source.get(key) or ()):
        location = located(source, (key, index), start)
        if not (isinstance(item, Mapping) and "when" in item):
            yield item, item, location
            continue
        when = typed(item["when"])
        if isinstance(when, Mapping) and holds(when, combination):
            yield {name: value for name, value in item.items() if name != "when"}, item, location
        elif not (isinstance(when, Mapping) and any(holds(when, other) for other in combinations)):
            raise ShotgateError(
                "No combination of the matrix meets this `when`, so it would never apply.",
                help="Write it like {argument: value}, with values from `matrix`.",
                location=located(item, ("when",), location),
            )


def _with_assertions(test: SuiteTest, items: Iterator[tuple[Any, Any, Location]], compute: Compute) -> SuiteTest:
    """The test with its assertions, and with the programs that they hold as its references."""
    settings, references = test.settings, dict[str, SuiteTest]()
    assertions: dict[str, Assertion] = {}
    repeats: Counter[str] = Counter()
    for fields, source, location in items:
        with _blaming(source, location):
            if names_a_program(fields):
                label = reference_name(fields["against"], references)
                references[label] = reference_test(test, label, held_program(fields["against"], location.file.parent))
                fields = {**fields, "against": label}
            computed = computed_field(fields)
            check = computed_check(computed, test, compute) if computed else check_for(fields, test)
            check.require_fits(settings.max_shots)
            if not check.ideal and not settings.noise:
                raise ShotgateError(
                    "This check is left out of the ideal pass, and its test has no noisy one.",
                    help="Remove `ideal: false` or `noise: false`.",
                    field=("ideal",),
                )
            name = check.name or f"{check.type}-{basis_label(check.basis)}"
            repeats[name] += 1
            if not check.name and repeats[name] > 1:
                name += f"-{repeats[name]}"
            if name in assertions:
                raise ShotgateError(f"Two assertions are named `{name}`.", help="Rename one.", field=("name",))
        source = source if isinstance(source, Mapping) else {}
        assertions[name] = Assertion(name, check, location, settings.alpha, source, computed=computed)
    return replace(test, assertions=tuple(assertions.values()), references=references)


def _mutants(items: Iterator[tuple[Any, Any, Location]]) -> tuple[PlantedMutant, ...]:
    mutants: dict[str, PlantedMutant] = {}
    for fields, source, location in items:
        with _blaming(source, location):
            folder, variant = location.file.parent, None
            if isinstance(fields, Mapping) and may_be_program(fields.get("program")):
                variant = held_program(fields["program"], folder)
                fields = {**fields, "program": variant.name}
            entry = validated(MutantEntry, fields)
            if entry.name in mutants:
                raise ShotgateError(f"Two mutants are named `{entry.name}`.", help="Rename one.", field=("name",))
            mutants[entry.name] = PlantedMutant(
                entry.name,
                location,
                entry.replace or "",
                entry.replacement or "",
                _existing(folder, entry.file, "file") if entry.file else None,
                variant or (parse_program(entry.program, folder) if entry.program else None),
                entry.stage,
            )
    return tuple(mutants.values())


def _require_catchable(mutants: Sequence[PlantedMutant], assertions: Sequence[Assertion], settings: Settings) -> None:
    checks = [assertion.check for assertion in assertions]
    has_noisy = settings.noise and any(check.has_budget or check.has_noisy_limits for check in checks)
    for mutant in mutants:
        if not (has_noisy if mutant.stage == "noisy" else any(check.ideal for check in checks)):
            raise ShotgateError(
                f"No check of this test runs in the {mutant.stage} pass, so none could catch `{mutant.name}`.",
                help="Change the mutant's `stage`, or add a check for that pass.",
                location=mutant.location,
            )


def _existing(folder: Path, name: str, key: str) -> Path:
    file = absolute(folder / name.replace("\\", "/"))
    if not file.is_file():
        nearby = [path.name for path in file.parent.glob(f"*{file.suffix or '.py'}")]
        hint = f" {suggestion(file.name, nearby, 'files there')}" if nearby else ""
        raise ShotgateError(
            f"There is no file {shown(file)}.",
            help=f"The path is relative to {'the current folder' if folder == Path.cwd() else 'the suite file'}.{hint}",
            field=(key,),
        )
    return file


def parse_program(text: str, folder: Path) -> ProgramRef:
    """Parse a `program` setting: file.py:name, package.module:name, or the path of a circuit or a compiled file. Paths
    are relative to `folder`.
    """
    if ":" not in text and not is_python(text.strip()) and (folder / text.strip()).is_file():
        return ProgramRef(folder, file=_existing(folder, text.strip(), "program"))
    if ":" not in text and Path(text.strip()).suffix.lower() in (".qasm", ".hugr", ".ll", ".bc"):
        return ProgramRef(folder, file=_existing(folder, text.strip(), "program"))
    place, _, name = (part.strip() for part in text.rpartition(":"))
    is_file = is_python(place)
    if not all(part.isidentifier() for part in name.split(".") + ([] if is_file else place.split("."))):
        raise ShotgateError(
            f"`{text}` doesn't name a program.",
            help="Write it as file.py:function or package.module:function.",
            field=("program",),
        )
    if is_file:
        return ProgramRef(folder, name, file=_existing(folder, place, "program"))
    return ProgramRef(folder, name, module=place)
