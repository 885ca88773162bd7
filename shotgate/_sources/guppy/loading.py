"""From a test's `program` to the Python object that it names."""

import contextlib
import importlib
import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from guppylang.defs import GuppyDefinition
from guppylang.optimizer import OptimizerInstance

from shotgate._checks.values import suggestion
from shotgate._errors import Location, ShotgateError
from shotgate._files import is_python
from shotgate._notebooks import has_source, is_notebook
from shotgate._selene.upstream import adapt_to_worker
from shotgate._sources.guppy import upstream
from shotgate._sources.guppy.importing import Importer, fresh_imports, users_modules
from shotgate._sources.guppy.ownership import is_users, owning
from shotgate._sources.guppy.reach import function_tree
from shotgate._sources.guppy.user_errors import user_errors
from shotgate._suite.cases import Case, cases_in, suite_cases
from shotgate._suite.entries import parse_program
from shotgate._suite.model import ProgramRef
from shotgate._suite.portable import function_at, portable
from shotgate._suite.settings import names_object

# An annotation that is `str`, perhaps with `| None`.
_TEXT = re.compile(r"^(<class 'str'>|str( \| None)?|(typing\.)?Optional\[str\])$")


@contextlib.contextmanager
def loaded(ref: ProgramRef, overlays: Mapping[Path, str] | None = None) -> Iterator[tuple[object, list[Path]]]:
    """A context that gives the object which `ref` names, and a growing list of the user's imported files.

    An exception inside becomes an error at the user's own line.
    """
    adapt_to_worker()
    if ref.live is not None:
        written = source_function(ref.live)
        with owning(Path(written.__code__.co_filename) if written else None, ref.folder), user_errors():
            yield ref.live, []
        return
    if ref.file and not is_python(ref.file):
        hint = "`mutate` edits Guppy functions. For a text format, plant `mutants` and run with --verify-mutants."
        raise ShotgateError(f"This needs Guppy source, which {ref.file.name} is not.", help=hint, field=("program",))
    definitions_only = ref.definitions_only or is_notebook(ref.file or "")
    imports = fresh_imports(ref.file, ref.folder, overlays or {}, module=ref.module, definitions_only=definitions_only)
    with imports as importer, user_errors():
        module = importer.import_file(ref.file) if ref.file else importlib.import_module(ref.module or "")
        if ref.place:
            yield function_at(ref.place, cases_in(module)), importer.imported
        elif ref.case is None:
            yield attribute(module, ref.name), importer.imported
        else:
            yield next(case.program for case in cases_in(module) if case.name == ref.case), importer.imported


def read_cases(file: Path) -> list[Case]:
    """A Python suite's cases without their programs, which can't leave this process."""
    adapt_to_worker()
    with fresh_imports(file, file.parent, {}) as importer, user_errors():
        return [portable(case, file) for case in suite_cases(file, importer.import_file)]


def attribute(module: ModuleType, name: str) -> object:
    """What a dotted name stands for in the module."""
    value: object = module
    for part in name.split("."):
        if part in (methods := upstream.methods(value)):
            value = methods[part]
            continue
        if part not in dir(value):
            programs = [
                key
                for key, member in vars(module).items()
                if (code := source_function(member)) and is_users(code.__code__.co_filename)
            ]
            raise ShotgateError(
                f"`{name}` is not defined in {Path(module.__file__ or module.__name__).name}.",
                help=suggestion(part, programs, "functions there") if programs else "It defines no functions.",
                field=("program",),
            )
        value = getattr(value, part)
    return value


def source_function(program: object) -> FunctionType | None:
    """The Python function that a program or a factory is written as."""
    if isinstance(program, OptimizerInstance):
        program = program.definition
    if isinstance(program, GuppyDefinition):
        return upstream.python_function(program)
    function = inspect.unwrap(program) if callable(program) else None
    return function if isinstance(function, FunctionType) else None


def definition_site(program: object) -> Location | None:
    """The line of the user's that defines a program or a factory."""
    function = source_function(program)
    if function is None or not has_source(Path(function.__code__.co_filename)):
        return None
    tree = function_tree(function) if is_users(function.__code__.co_filename) else None
    return Location(Path(function.__code__.co_filename), tree.lineno) if tree else None


def look_up(name: str, folder: Path) -> object:
    """An object that `args` names, from the program's own import, so that the two share their structs."""
    try:
        ref = parse_program(name, folder)
        importer = next((finder for finder in sys.meta_path if isinstance(finder, Importer)), None)
        if importer is None:
            with loaded(ref) as (found, _):
                return found
        if ref.file is None:
            return attribute(importlib.import_module(ref.module or ""), ref.name)
        files = ((module, vars(module).get("__file__")) for module in map(sys.modules.__getitem__, users_modules()))
        known = next((module for module, file in files if file and ref.file.samefile(file)), None)
        return attribute(known or importer.import_file(ref.file), ref.name)
    except ShotgateError as error:
        error.field = ("args",)
        raise


def call_factory(factory: Any, arguments: Mapping[str, Any], folder: Path) -> tuple[object, dict[str, Any]]:
    """Call a factory. Returns what it makes, and the arguments it doesn't take, which go to the entrypoint.

    An argument like file.py:NAME, relative to `folder`, is that object, unless its parameter is annotated `str`.
    """
    signature = inspect.signature(factory)
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values())
    taken = {name: value for name, value in arguments.items() if takes_all or name in signature.parameters}
    for name, parameter in signature.parameters.items():
        # An unquoted 110 is a number to YAML, and a bit string to a factory that asks for text.
        if parameter.annotation in (str, "str") and type(taken.get(name)) is int:
            taken[name] = str(taken[name])
    texts = text_parameters(factory)
    taken |= {
        name: look_up(value, folder) for name, value in taken.items() if names_object(value) and name not in texts
    }
    try:
        signature.bind(**taken)
    except TypeError as error:
        raise ShotgateError(
            f"`args` don't fit the factory: {error}.",
            help=f"It takes: {', '.join(signature.parameters)}.",
            field=("args",),
        ) from None
    return factory(**taken), {name: value for name, value in arguments.items() if name not in taken}


def text_parameters(function: Any) -> set[str]:
    """The parameters of a Python function that are annotated `str`, and so take file.py:NAME as it is written."""
    parameters = inspect.signature(function).parameters
    return {name for name, parameter in parameters.items() if _TEXT.search(str(parameter.annotation))}


def parameters_of_type(function: Any, kind: type) -> frozenset[str]:
    """The parameters of a Python function that are annotated with this type."""
    parameters = inspect.signature(function).parameters
    return frozenset(name for name, parameter in parameters.items() if parameter.annotation in (kind, kind.__name__))


def defining_file(ref: ProgramRef) -> Path | None:
    """The user's file that defines the program."""
    with loaded(ref) as (program, imported):
        site = definition_site(program)
        return site.file if site else next(iter(imported), None)
