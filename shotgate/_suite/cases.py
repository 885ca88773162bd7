"""Tests written in Python."""

import copy
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType, UnionType
from typing import Any

from shotgate._checks.base import Check
from shotgate._checks.python_calls import as_list, public, wrong_argument
from shotgate._checks.validation import validated
from shotgate._errors import Location, ShotgateError
from shotgate._notebooks import alias_of_cell
from shotgate._suite.computed import Compute, compute_in_memory
from shotgate._suite.entries import make_tests
from shotgate._suite.model import ProgramRef, SuiteTest
from shotgate._suite.references import may_be_program
from shotgate._suite.settings import Settings

# While a suite is being imported: every Case that has been made, whether or not a variable still holds it.
_CASES_MADE: ContextVar["list[Case] | None"] = ContextVar("cases_made", default=None)


def caller(depth: int) -> Location:
    """The line that called the function `depth` frames above this one."""
    frame = inspect.currentframe()
    for _ in range(depth + 1):
        frame = frame.f_back if frame else None
    if frame is None:
        return Location(Path())
    name = frame.f_code.co_filename
    # The paths that a cell gives start where the notebook runs, and not in the folder that the kernel makes up.
    return Location(Path(alias_of_cell(name) or name).absolute(), frame.f_lineno)


class Case:
    """A suite's test, written in Python.

    `checks` are made by functions such as `matches`, or are dicts with the keys of an assertion. `mutants` and
    `settings` are as for `gate`.

    >>> from shotgate import forbids
    >>> CASES = [Case("ghz", "programs.py:ghz", [forbids(only=["000", "111"])], qubits=3)]
    """

    @public
    def __init__(
        self,
        name: str,
        program: object,
        checks: Iterable[Check | Mapping[str, Any]],
        *,
        mutants: Iterable[Mapping[str, object]] = (),
        **settings: Any,
    ) -> None:
        program = os.fspath(program) if isinstance(program, os.PathLike) else program
        if not (isinstance(name, str) and name.strip()):
            raise wrong_argument("name", name, "text")
        if not (may_be_program(program) or (isinstance(program, str) and program.strip())):
            raise wrong_argument("program", program, "a @guppy function, or another form of program")
        validated(Settings, settings)
        self.name = name
        self.program = program
        self._entry = settings | {
            "name": name,
            "program": program if isinstance(program, str) else "",
            "assertions": _items("checks", checks, Check | Mapping, "checks, such as `matches` makes"),
            "mutants": _items("mutants", mutants, Mapping, "dicts, like {'name': ..., 'replace': ..., 'with': ...}"),
        }
        # `public` adds a frame.
        self._location = caller(2)
        if (made := _CASES_MADE.get()) is not None:
            made.append(self)


def _items(name: str, value: object, kind: UnionType | type, wanted: str) -> list[Any]:
    """The items of an argument, which may also be one item by itself."""
    items = [value] if isinstance(value, kind) else as_list(name, value, wanted)
    for item in items:
        if not isinstance(item, kind):
            raise wrong_argument(name, item, wanted)
    return items


def detached(case: Case) -> Case:
    """A copy of the case without its program, so that it can be pickled."""
    light = copy.copy(case)
    light.program = None
    return light


def case_tests(
    case: Case, suite: Path | None, location: Location | None = None, *, compute: Compute = compute_in_memory
) -> list[SuiteTest]:
    """The tests that a Case makes: one for each combination of its matrix. With a `suite`, workers import the program
    from that file, and otherwise they inherit it in memory.
    """
    location = location or case._location
    ref = ProgramRef(suite.parent, file=suite, case=case.name) if suite else ProgramRef(Path.cwd(), live=case.program)
    return make_tests(case._entry, location, None if case._entry["program"] else ref, compute=compute)


def cases_in(module: ModuleType) -> list[Case]:
    """The cases in the module's variables, alone or in any nesting of lists, tuples and dicts."""
    found, visited = [], set[int]()
    waiting = [value for name, value in reversed(vars(module).items()) if name != "__builtins__"]
    while waiting:
        value = waiting.pop()
        if not isinstance(value, (Case, list, tuple, dict)) or id(value) in visited:
            continue
        visited.add(id(value))
        if isinstance(value, Case):
            found.append(value)
        else:
            waiting += reversed(value.values() if isinstance(value, dict) else value)
    return found


def suite_cases(suite: Path, import_file: Callable[[Path], ModuleType]) -> list[Case]:
    """Import a Python suite and return its cases. Raises ShotgateError if one of them would never be run."""
    made: list[Case] = []
    token = _CASES_MADE.set(made)
    try:
        cases = cases_in(import_file(suite))
    finally:
        _CASES_MADE.reset(token)
    by_name: dict[str, Case] = {}
    for case in cases:
        # Workers find a case's program by this name, so different matrices don't keep two cases apart.
        if by_name.setdefault(case.name, case) is not case:
            raise ShotgateError(f"Two cases are named `{case.name}`.", help="Rename one.", location=case._location)
    for case in made:
        # Another suite that this one imports from may keep its cases to itself.
        if by_name.get(case.name) is not case and case._location.file.resolve() == suite.resolve():
            raise ShotgateError(
                f"No variable holds the case `{case.name}` once the file has run, so it would never be checked.",
                help="Give it a top-level variable of its own, or add it to a top-level list.",
                location=case._location,
            )
    return cases
