"""Drafting a first suite for one program, from its present behaviour."""

import ast
import functools
import io
import itertools
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from shotgate._authoring.behaviour import Pins, pin_behaviour
from shotgate._authoring.circuit_deletions import gate_deletions
from shotgate._authoring.fault_snapshots import fault_suggestion, has_dormant_branch
from shotgate._authoring.further_tests import MakeTest, too_weak, with_further_tests
from shotgate._authoring.proposals import Fields, Pinned
from shotgate._authoring.snapshot_files import MOST_BYTES
from shotgate._authoring.suite_text import HEADER, commented, test_text
from shotgate._authoring.writing import to_yaml
from shotgate._commands.init_modules import MACHINE, PLACEHOLDER, Drafts, draft_suites, named_tests, relative
from shotgate._commands.run import RunOptions, run_tests
from shotgate._engine.passes import ideal_pass
from shotgate._engine.planning import plan_of
from shotgate._engine.programs import Build, ProgramKey
from shotgate._engine.reached_lines import ReachedLines, reached_lines
from shotgate._engine.tasks import task_for
from shotgate._errors import CutShort, Location, ShotgateError
from shotgate._files import absolute, is_python, python_source, python_text, shown
from shotgate._model.basis import Basis
from shotgate._mutation.campaign import ends_and_is_caught
from shotgate._mutation.generated import list_mutations
from shotgate._mutation.operators import Mutation
from shotgate._mutation.planted import PlantedBug
from shotgate._report.model import Report
from shotgate._sources.catalog import source_of
from shotgate._sources.guppy.warming import warm_up
from shotgate._sources.scripts.functions import SourceIndex
from shotgate._suite.entries import make_tests, parse_program
from shotgate._suite.model import PlantedMutant, ProgramRef, SuiteTest
from shotgate._suite.settings import Settings, names_object, with_fields
from shotgate._workers.pool import Task, Workers

_MUTANTS_TRIED = 24


@dataclass(frozen=True)
class Draft:
    """A suite that is yet to be written to `file`."""

    file: Path
    text: str
    has_mutant: bool
    has_dormant_branch: bool
    # The draft's own ideal pass.
    report: Report
    # What the suite names, to be written beside it.
    other_files: Mapping[Path, bytes] = field(default_factory=dict)
    # What the suite can't see.
    cautions: Sequence[str] = ()


def draft(target: str, arguments: Mapping[str, Any], output: Path | None, workers: Workers) -> Draft | Drafts:
    """Draft the suites for a folder or a file, or the suite for one program. Nothing is written.

    `target` is what the user named. A file with only one function stands for that program.
    """
    path, settings = Path(target), dict[str, Any]()
    if path.is_dir() and arguments:
        raise ShotgateError("--arg is for one program, and not a folder.", help="Name it as FILE.py:NAME.")
    if path.is_dir() or (is_python(path) and path.is_file()):
        index = SourceIndex([path])
        if path.is_dir() or (len(index.functions) > 1 and not arguments):
            return draft_suites(index, path, output, workers)
        target, settings = f"{target}:{_entrypoint(path, index)}", {"load": "definitions"}
    elif ":" not in target and not path.exists():
        raise ShotgateError(f"There is no file or folder {target}.", help="Name one, or a program as FILE.py:NAME.")
    ref = parse_program(target, Path.cwd())
    if not settings and _has_jobs_to_skip(ref):
        settings = {"load": "definitions"}
    if not ref.name:
        # For a kind of file that can't be read, this says how to convert it.
        source_of(ref)
        if arguments:
            raise ShotgateError(f"{target} takes no arguments.", help="Leave out --arg.")
    stem = ref.file.stem if ref.file else (ref.module or "").rpartition(".")[2]
    name = stem if ref.name in ("", "main") else ref.name
    output = output / f"{name}.yaml" if output and output.is_dir() else output
    file = absolute(output or Path("suites", f"{name}.yaml"))
    if file.exists():
        raise ShotgateError(f"{shown(file)} already exists.", help="Choose another name with --output.")
    warm_up()
    try:
        return _draft_suite(ref, name, settings, arguments, file, workers)
    except ShotgateError as error:
        if arguments or error.field[:1] not in (("args",), ("registers",)):
            raise
    return _with_chosen_arguments(replace(ref, definitions_only=bool(settings)), name, settings, file, workers)


def _has_jobs_to_skip(ref: ProgramRef) -> bool:
    """Whether the program's file submits a job or starts an emulator at its top level, which it doesn't need."""
    if not (ref.file and ref.name and ref.file.suffix == ".py"):
        return False
    script = SourceIndex([], may_be_empty=True).script(ref.file)
    if script is None or not any(map(script.launches, script.statements)):
        return False
    try:
        script.needed_for([ref.name.partition(".")[0]])
    except ShotgateError:
        return False
    return True


def _entrypoint(file: Path, index: SourceIndex) -> str:
    """The likeliest program in a file."""
    if index.unreadable:
        raise next(iter(index.unreadable.values()))
    plain = (node.name for node in ast.parse(python_source(file)).body if isinstance(node, ast.FunctionDef))
    names = [function.name for function in index.functions] or list(plain)
    if name := next((name for name in ("main", file.stem) if name in names), names[0] if len(names) == 1 else None):
        return name
    hint = f"Write {file}:NAME" + (f", with one of: {', '.join(names)}." if names else ".")
    raise ShotgateError(f"Which function of {file} is the program?", help=hint)


def _with_chosen_arguments(ref: ProgramRef, name: str, settings: Fields, file: Path, workers: Workers) -> Drafts:
    """Draft a suite for a function that needs arguments and was given none, at arguments that Shotgate chooses."""
    task = Task(functools.partial(named_tests, ref, file, name, file.stem), Settings().timeout, name)
    [tests] = workers.map("Pinning", [task])
    if isinstance(tests, ShotgateError):
        raise tests
    drafts = Drafts()
    drafts.add(file, {name: tests}, settings | {"noise": MACHINE})
    return drafts


def _draft_suite(
    ref: ProgramRef, name: str, settings: Fields, arguments: Mapping[str, Any], file: Path, workers: Workers
) -> Draft:
    """A suite that pins down what the program does now, with a planted bug that it catches."""
    place = relative(ref.file, file) if ref.file else ref.module
    arguments = _from_suite(with_fields(arguments), file)
    # The suite's folder may not exist yet, and paths in `args` are relative to it.
    ref = replace(ref, folder=file.parent) if ref.file else ref
    program = f"{place}:{ref.name}" if ref.name else place
    entry: Fields = {"name": name, "program": program} | ({"args": arguments} if arguments else {})
    entry |= settings | {"noise": MACHINE}

    def tests_of(fields: Fields) -> list[SuiteTest]:
        return make_tests(PLACEHOLDER | fields, Location(file), ref)

    pins = pin_behaviour(entry, lambda fields: tests_of(fields)[0], file.stem, workers)
    pins, *further = _with_further_tests(pins, arguments, lambda fields: tests_of(fields)[0], file.stem, workers)
    entry, pinned = pins.entry, pins.pinned
    assertions = [proposal.in_memory() for proposal in pinned]
    others = {file.with_name(name): data for proposal in pinned for name, data in proposal.files.items()}
    others |= {file.with_name(n): data for test in further for p in test.pinned for n, data in p.files.items()}
    tests = tests_of(entry | {"assertions": assertions})
    test, report = tests[0], run_tests(plan_of(tests), RunOptions(replayable=False), workers)
    if weak := [warning for warning in report.warnings if warning.weak]:
        raise too_weak(weak[0].message)
    mutant = _caught_mutant(test, workers) if report.verdict == "pass" else None
    has_faults = any("faults" in proposal.fields for proposal in pinned)
    dormant = pins.in_z is not None and not has_faults and _has_dormant_branch(test, workers)
    suggestion = fault_suggestion(pins.in_z) if pins.in_z and dormant else ""
    text = _text(entry, pinned, suggestion, _mutant_fields(mutant, test) if mutant else None)
    text += "".join(map(test_text, further))
    cautions = [caution for written in (pins, *further) for caution in written.cautions]
    cautions += (proposal.caution for proposal in pinned if proposal.caution)
    return Draft(file, text, bool(mutant), dormant, report, others, list(dict.fromkeys(cautions)))


def _with_further_tests(
    main: Pins, arguments: Mapping[str, Any], test_of: MakeTest, stem: str, workers: Workers
) -> list[Pins]:
    """Return the main test, followed by any tests of what it can't see. These use only the `arguments` that
    were given.
    """
    entry = {key: value for key, value in main.entry.items() if key != "matrix"}
    entry |= {"args": arguments} if arguments else {}

    def find() -> dict[str, Pins]:
        program = Build(test=test_of(entry)).including([key := ProgramKey(Basis())]).program(key)
        return with_further_tests(replace(main, entry=entry), program, test_of, stem, MOST_BYTES)

    [found] = workers.map("Observing", [task_for(test_of(entry), find)])
    if isinstance(found, ShotgateError):
        return [main]
    main = replace(found.pop(""), entry=main.entry)
    return [main, *(replace(test, entry=test.entry | {"name": entry["name"] + end}) for end, test in found.items())]


def _has_dormant_branch(test: SuiteTest, workers: Workers) -> bool:
    task = task_for(test, functools.partial(has_dormant_branch, Build(test=test)))
    [found] = workers.map("Finding branches", [task])
    if isinstance(found, CutShort):
        raise found
    return found is True


def _from_suite(value: Any, suite: Path) -> Any:
    """Return an argument's value, with each file.py:NAME in it made relative to the suite."""
    if isinstance(value, Mapping):
        return {name: _from_suite(item, suite) for name, item in value.items()}
    if isinstance(value, list):
        return [_from_suite(item, suite) for item in value]
    if not names_object(value):
        return value
    file, _, name = value.rpartition(":")
    return f"{relative(absolute(Path(file)), suite)}:{name}" if Path(file).is_file() else value


def _deletions(mutations: Sequence[Mutation], test: SuiteTest) -> Iterator[PlantedMutant]:
    """Yield each mutation that deletes a gate or a call as a planted mutant, with enough lines before it to make its
    text unique.
    """
    for mutation in mutations:
        if mutation.operator not in ("delete", "delete-call"):
            continue
        lines = io.StringIO(python_text(mutation.file)).readlines()
        statement = "".join(lines[mutation.line - 1 : mutation.last_line])
        indent = statement[: len(statement) - len(statement.lstrip())]
        functional = re.fullmatch(r"(\w+) = [\w.]+\(\1\b.*", statement.strip(), re.DOTALL)
        bug = f"{indent}{functional[1]} = {functional[1]}" if functional else f"{indent}pass"
        for first in range(mutation.line - 1, -1, -1):
            before = "".join(lines[first : mutation.line - 1])
            if "".join(lines).count(text := (before + statement).strip()) == 1:
                yield PlantedMutant("missing-gate", test.location, text, (before + bug).strip(), mutation.file)
                break


def _guppy_deletions(test: SuiteTest, workers: Workers) -> list[PlantedMutant]:
    """Return a planted mutant for each gate or call that the program runs, with the best example for a reader first."""
    tasks: list[Task[Any]] = [task_for(test, functools.partial(find, test)) for find in (list_mutations, reached_lines)]
    mutations, reached = workers.map("Finding mutants", tasks)
    if isinstance(mutations, CutShort):
        raise mutations
    if isinstance(mutations, ShotgateError):
        return []
    if isinstance(reached, ReachedLines) and reached.compiled:
        mutations = [mutation for mutation in mutations if (mutation.file.resolve(), mutation.line) in reached.compiled]
    calls = {
        (deletion.file, deletion.replace)
        for deletion in _deletions([m for m in mutations if m.operator != "delete"], test)
    }
    scope = f".{test.program.name.rpartition('.')[2]}"
    outermost = [mutation for mutation in mutations if mutation.name.partition(":")[0].endswith(scope)]
    own = {(deletion.file, deletion.replace) for deletion in _deletions(outermost, test)}

    # An entrypoint that calls other functions only sets the scene for them. A one-line replacement is easier to
    # read, and outlives more edits.
    def rank(mutant: PlantedMutant) -> tuple[bool, bool, int]:
        return (mutant.file, mutant.replace) in calls, (mutant.file, mutant.replace) in own, mutant.replace.count("\n")

    return sorted(_deletions(mutations, test), key=rank)


def _caught_mutant(test: SuiteTest, workers: Workers) -> PlantedMutant | None:
    """The first deleted gate that the test catches, if it catches one of those tried."""
    file = test.program.file
    is_openqasm = file is not None and file.suffix.lower() == ".qasm"
    candidates = gate_deletions(file, test.location) if file and is_openqasm else _guppy_deletions(test, workers)
    for mutant in itertools.islice(candidates, _MUTANTS_TRIED):
        attempt = functools.partial(ends_and_is_caught, PlantedBug(mutant), ideal_pass(Build(test=test)))
        [found] = workers.map("Planting a mutant", [task_for(test, attempt)])
        if isinstance(found, CutShort):
            raise found
        if found is True:
            return mutant
    return None


def _mutant_fields(mutant: PlantedMutant, test: SuiteTest) -> Fields:
    fields: Fields = {"name": mutant.name, "replace": mutant.replace, "with": mutant.replacement}
    if mutant.file and mutant.file != test.program.file:
        fields["file"] = relative(mutant.file, test.location.file)
    return fields | ({"when": dict(test.combination)} if test.combination else {})


def _text(entry: Fields, pinned: Sequence[Pinned], suggestion: str, mutant: Fields | None) -> str:
    """Return the YAML of a suite with one test. `suggestion` is a comment to go below its assertions."""
    parts = [HEADER, to_yaml({"tests": [entry]}), "    assertions:\n"]
    parts += [commented(proposal.comment, [proposal.fields]) for proposal in pinned]
    parts.append(textwrap.indent(suggestion, " " * 6))
    if mutant:
        parts += [
            "    mutants:\n",
            commented("A planted bug, which `run --verify-mutants` requires to be caught.", [mutant]),
        ]
    return "".join(parts)
