"""Drafting first suites for all the public functions of a file or a folder."""

import ast
import functools
import itertools
import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from shotgate._authoring.behaviour import Pins
from shotgate._authoring.function_snapshots import pin_function
from shotgate._authoring.proposals import Fields
from shotgate._authoring.suite_text import module_suite
from shotgate._changes.functions.edits import named_numbers, thresholds
from shotgate._errors import Location, ShotgateError
from shotgate._files import absolute, shown
from shotgate._notebooks import is_notebook
from shotgate._sources.guppy.warming import warm_up
from shotgate._sources.scripts.dependencies import DependencyFinder
from shotgate._sources.scripts.functions import FoundFunction, SourceIndex
from shotgate._suite.discovery import YAML_SUFFIXES
from shotgate._suite.entries import make_tests
from shotgate._suite.model import ProgramRef, SuiteTest
from shotgate._workers.inside import keep_result
from shotgate._workers.pool import Task, Workers

# The noise preset of a new suite: the machine that runs Guppy programs.
MACHINE = "helios-1"
# A test must have an assertion before it can be observed.
PLACEHOLDER = {"assertions": [{"type": "allowed_states", "states": ["exit"]}]}
# For all the tests of one function, not counting builds.
_SECONDS = 300.0
# A number in the code that is larger than this isn't tried as an argument, as it may be how often a loop runs.
_LARGEST_THRESHOLD = 1000


@dataclass
class Drafts:
    """Suites that are yet to be written, and what they leave out."""

    # Each suite's text, and the files that those name.
    suites: dict[Path, str] = field(default_factory=dict)
    other_files: dict[Path, bytes] = field(default_factory=dict)
    pinned: int = 0
    # Why each other function isn't pinned, by its `file:name`.
    unpinned: dict[str, ShotgateError] = field(default_factory=dict)
    # Files that aren't valid Python, and suites that exist already.
    unreadable: list[ShotgateError] = field(default_factory=list)
    left_alone: list[Path] = field(default_factory=list)

    def add(self, file: Path, functions: Mapping[str, Sequence[Pins]], defaults: Fields) -> None:
        """Add the suite for these functions' tests."""
        self.suites[file] = module_suite(functions, defaults)
        pinned = (pinned for tests in functions.values() for pins in tests for pinned in pins.pinned)
        self.other_files |= {file.parent / name: data for p in pinned for name, data in p.files.items()}
        self.pinned += len(functions)


def draft_suites(index: SourceIndex, path: Path, output: Path | None, workers: Workers) -> Drafts:
    """Draft a suite for each module under `path`. `output` is the folder for them, or for one file it may be the suite
    itself.
    """
    drafts = Drafts(unreadable=list(index.unreadable.values()))
    if not (public := [function for function in index.functions if function.is_public]):
        hint = "Name a folder or a file that has some, or one program as FILE.py:NAME."
        raise next(iter(drafts.unreadable), ShotgateError(f"{shown(path)} has no public Guppy function.", help=hint))
    files = {module: _suite_file(module, path, output) for module in dict.fromkeys(f.file for f in public)}
    if clash := next((file for file, count in Counter(files.values()).items() if count > 1), None):
        raise ShotgateError(f"Two modules would both have the suite {shown(clash)}.", help="Pin each with --output.")
    drafts.left_alone = [file for file in files.values() if file.exists()]
    wanted = [function for function in public if not files[function.file].exists()]
    warm_up()
    tasks = [Task(functools.partial(_pinned, f, files[f.file], index), _SECONDS, f.name) for f in wanted]
    found = zip(wanted, workers.map("Pinning", tasks), strict=True)
    for module, results in itertools.groupby(found, lambda result: result[0].file):
        functions = {}
        for function, tests in results:
            if isinstance(tests, ShotgateError):
                drafts.unpinned[f"{shown(module)}:{function.name}"] = tests.at(Location(module, function.line))
            else:
                functions[function.name] = _with_defaults_named(function, tests)
        if functions:
            drafts.add(files[module], functions, {"load": "definitions", "noise": MACHINE})
    return drafts


def _suite_file(module: Path, path: Path, output: Path | None) -> Path:
    if output and output.suffix.lower() in YAML_SUFFIXES:
        if path.is_dir():
            raise ShotgateError("A folder gets a suite for each module.", help="Give --output a folder.")
        return absolute(output)
    # The same name whichever folder was asked for, so that no module is pinned twice.
    root = next(
        folder for folder in (Path.cwd() / "src", Path.cwd(), absolute(path).parent) if folder in module.parents
    )
    parts = module.relative_to(root).with_suffix("").parts
    name = ".".join(parts[:-1] if parts[-1] == "__init__" and parts[:-1] else parts)
    if is_notebook(module) and module.with_suffix(".py").exists():
        name += "_notebook"
    return absolute(output or Path("suites")) / f"{name}.yaml"


def _pinned(function: FoundFunction, suite: Path, index: SourceIndex) -> list[Pins]:
    node = function.node
    takes_qubits = (
        function.kind != "factory" and isinstance(node, ast.FunctionDef) and "qubit" in ast.unparse(node.args)
    )
    name = f"{suite.stem}.{function.name}"
    needs = DependencyFinder(index).of(function)
    code, constants = [function.node, *(callee.node for callee in needs.callees)], named_numbers(needs.code.values())
    numbers = [number for number in thresholds(code, constants) if abs(number) <= _LARGEST_THRESHOLD]
    stem = f"{suite.stem}/{function.name}"
    return named_tests(function.ref, suite, name, stem, takes_qubits=takes_qubits, numbers=numbers)


def _with_defaults_named(function: FoundFunction, tests: list[Pins]) -> list[Pins]:
    """Return the tests, with a warning of the factory's parameters that they leave at their defaults."""
    if not (optional := function.optional_parameters):
        return tests
    remark = (
        f"The suite tries only the default of {' and '.join(f'`{name}`' for name in optional)}. Add others in `args`."
    )
    return [replace(tests[0], cautions=[*tests[0].cautions, remark]), *tests[1:]]


def named_tests(
    ref: ProgramRef, suite: Path, name: str, stem: str, *, takes_qubits: bool = False, numbers: Collection[float] = ()
) -> list[Pins]:
    """Return the tests that pin a function, named after `name` and with paths relative to `suite`. Call it only in a
    worker.

    The names of snapshot files begin with `stem`. `takes_qubits` and `numbers` are hints for `pin_function`.
    """
    program = {"program": f"{relative(ref.file, suite) if ref.file else ref.module}:{ref.name}"}

    def test_of(fields: Fields) -> SuiteTest:
        return make_tests({"name": name, "noise": MACHINE} | program | PLACEHOLDER | fields, Location(suite), ref)[0]

    def named(tests: list[Pins]) -> list[Pins]:
        return [
            replace(pins, entry={"name": name} | program | pins.entry | {"name": name + pins.entry["name"]})
            for pins in tests
        ]

    def keep(tests: list[Pins]) -> None:
        keep_result(named(tests))

    return named(pin_function(ref, test_of, stem, keep, takes_qubits=takes_qubits, thresholds=numbers))


def relative(file: Path, suite: Path) -> str:
    """The file's path, as the suite names it."""
    return Path(os.path.relpath(file, suite.parent)).as_posix()
