"""Choosing what to compile for a Guppy function: the function itself, or a harness around it."""

import functools
import importlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from shotgate._checks.values import suggestion
from shotgate._errors import ShotgateError
from shotgate._model.outcomes import qubit_tags
from shotgate._model.program import MOST_SWITCHED_QUBITS, basis_switch
from shotgate._model.registers import CONTROL, Register
from shotgate._sources.base import Request
from shotgate._sources.guppy import upstream
from shotgate._sources.guppy.harness import Call, GuppyFunction, calling, reading_out, returned_width
from shotgate._sources.guppy.importing import Importer, users_modules
from shotgate._sources.guppy.literals import Literals
from shotgate._sources.guppy.loading import attribute, loaded
from shotgate._sources.guppy.registers import arguments_read, is_subroutine, registers_of, sized_parameters
from shotgate._sources.guppy.shapes import Signature
from shotgate._suite.entries import parse_program


@dataclass(frozen=True, kw_only=True)
class Entry:
    """An entrypoint, and what its Program should know of it."""

    function: GuppyFunction
    # For the entrypoint, at run time. A subroutine's are compiled in.
    arguments: Mapping[str, Any] = field(default_factory=dict)
    # Run-time arguments that Shotgate's own code reads.
    switches: Mapping[str, int] = field(default_factory=dict)
    returned: int | None = None
    drops_a_value: bool = False
    registers: tuple[Register, ...] = ()
    expected_qubits: int | None = None


def entry_for(function: GuppyFunction, arguments: Mapping[str, Any], request: Request) -> Entry:
    """The entrypoint for this request. `arguments` are the test's `args` that no factory has taken."""
    signature = upstream.signature(function)
    make = _subroutine_entry if is_subroutine(signature, request.settings) else _program_entry
    return replace(make(function, signature, arguments, request), drops_a_value=signature.output.has_classical_value)


def _program_entry(
    function: GuppyFunction, signature: Signature, arguments: Mapping[str, Any], request: Request
) -> Entry:
    registers_of((), request.settings)
    names = {each.name for each in signature.parameters}
    elsewhere = request.wanted_elsewhere() if arguments.keys() - names else ()
    plain = {
        name: value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        for name, value in arguments.items()
        if name in names or name not in elsewhere
    }
    known: dict[str, Any] = {"arguments": plain, "expected_qubits": upstream.expected_qubits(function)}
    if signature.output.text == "None":
        return Entry(function=function, **known)
    width = returned_width(signature)
    switched = request.alteration.switches_basis and width <= MOST_SWITCHED_QUBITS
    harness = reading_out(function, signature, None if switched else request.basis, request.form)
    if request.form == "outcomes":
        switches = basis_switch(request.basis.for_returned(width)) if switched else {}
        return Entry(function=harness, returned=width, switches=switches, **known)
    return Entry(function=harness, registers=tuple(Register(tag, 1, False) for tag in qubit_tags(width)), **known)


def _subroutine_entry(
    function: GuppyFunction, signature: Signature, arguments: Mapping[str, Any], request: Request
) -> Entry:
    settings = request.settings
    if request.widths is not None:
        settings = settings.model_copy(update={"inputs": {}})
    elif unread := arguments.keys() - (read := arguments_read(signature, settings)):
        for name in sorted(unread - set(request.wanted_elsewhere())):
            hint = suggestion(name, read, "arguments that it takes") if read else "Remove it."
            raise ShotgateError(f"Nothing in this test takes the argument `{name}`.", help=hint, field=("args", name))

    parameters = sized_parameters(signature, settings, request.widths)
    registers = registers_of(parameters, settings)
    look_up = functools.partial(_look_up, folder=request.ref.folder)
    call = Call(parameters, signature.output, registers, Literals(settings.args, look_up), settings.endian)
    control = [Register(CONTROL, 1)] if request.form == "controlled" else []
    return Entry(function=calling(function, call, request.form), registers=(*control, *registers))


def _look_up(name: str, folder: Path) -> object:
    """A function that `args` names, from the program's own import, so that the two share their structs."""
    try:
        ref = parse_program(name, folder)
        importer = next((each for each in sys.meta_path if isinstance(each, Importer)), None)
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
