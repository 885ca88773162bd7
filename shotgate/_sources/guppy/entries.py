"""Choosing what to compile for a Guppy function: the function itself, or a harness around it."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from shotgate._checks.values import suggestion
from shotgate._errors import ShotgateError
from shotgate._model.coverage import Shown
from shotgate._model.outcomes import qubit_tags
from shotgate._model.program import DRAW, MOST_SWITCHED_QUBITS, basis_switch
from shotgate._model.registers import ARGUMENT_AFTER, CONTROL, RESULT, RETURN_VALUE, Register
from shotgate._selene.building import operation_names
from shotgate._sources.base import Request
from shotgate._sources.circuits.preparations import preparation
from shotgate._sources.guppy import upstream
from shotgate._sources.guppy.generics import settled
from shotgate._sources.guppy.harness import (
    Call,
    Lending,
    calling,
    hands_back_its_qubits,
    reading_out,
    running,
    unreported,
)
from shotgate._sources.guppy.harness_body import GuppyFunction, Unreachable
from shotgate._sources.guppy.literals import Literals
from shotgate._sources.guppy.loading import look_up
from shotgate._sources.guppy.registers import (
    MADE,
    added_registers,
    arguments_read,
    layout_arguments,
    registers_of,
    require_widths_of_generics,
    sized_signature,
)
from shotgate._sources.guppy.shapes import Signature
from shotgate._sources.guppy.wrappers import refusal
from shotgate._suite.settings import names_object


@dataclass(frozen=True, kw_only=True)
class Entry:
    """An entrypoint, and what its Program should know of it."""

    function: GuppyFunction
    # For the entrypoint, at run time. Any others are compiled in.
    arguments: Mapping[str, Any] = field(default_factory=dict)
    # Whether the entrypoint is the same for any `args`.
    is_general: bool = False
    # Run-time arguments that Shotgate's own code reads.
    switches: Mapping[str, int] = field(default_factory=dict)
    expected_qubits: int | None = None
    # Further fields of the Program.
    known: Mapping[str, Any] = field(default_factory=dict)


def entry_for(function: GuppyFunction, arguments: Mapping[str, Any], request: Request) -> Entry:
    """The entrypoint for this request. `arguments` are the test's `args` that no factory has taken."""
    if upstream.overloads(function):
        return _overloaded_entry(function, arguments, request)
    literals = _literals(request.settings.args, request)
    signature = settled(upstream.signature(function), literals, request.settings.registers)
    make = (
        _subroutine_entry if any(parameter.shape.has_qubits for parameter in signature.parameters) else _program_entry
    )
    entry = make(function, signature, arguments, request)
    types = {parameter.name: parameter.shape.text for parameter in signature.parameters}
    whole = {name for name in types if types[name] in ("int", "nat")} | layout_arguments(signature, request.settings)
    known = {
        "whole_arguments": frozenset(whole),
        "real_arguments": frozenset(name for name in types if types[name] in ("float", "angle")),
    }
    return replace(entry, known={**known, **entry.known})


def _variants(function: GuppyFunction) -> list[GuppyFunction]:
    return [variant for overload in upstream.overloads(function) for variant in _variants(overload)] or [function]


def _overloaded_entry(function: GuppyFunction, arguments: Mapping[str, Any], request: Request) -> Entry:
    """The entrypoint for the one variant of an overloaded function that fits the test. Raises otherwise."""
    fitting, listed = dict[tuple[object, ...], Entry](), list[str]()
    for variant in _variants(function):
        parameters = upstream.signature(variant).parameters
        written = ", ".join(f"{parameter.name}: {parameter.shape.text}" for parameter in parameters)
        try:
            entry = entry_for(variant, arguments, request)
            for name, shape, *_ in parameters:
                if shape.is_plain:
                    Literals().written(shape, request.settings.args.get(name), (name,))
            # Of those with the same registers, Guppy would call the first.
            fitting.setdefault(
                tuple(parameter.shape.text for parameter in parameters if parameter.shape.has_qubits), entry
            )
            outcome = "It fits."
        except ShotgateError as error:
            outcome = error.message
        listed.append(f"  {upstream.definition_name(variant)}({written}): {outcome}")
    if len(fitting) == 1:
        return next(iter(fitting.values()))
    lead = "More than one variant" if fitting else "No variant"
    raise ShotgateError(
        "\n".join([f"{lead} of `{upstream.definition_name(function)}` fits `registers` and `args`:", *listed]),
        help="Correct those, or name the variant itself.",
        field=("program",),
    )


def _call(
    function: GuppyFunction, signature: Signature, values: Mapping[str, Any], at_run_time: set[str], request: Request
) -> Call:
    by_shot = request.form == "outcomes" and not request.fixes_draws
    asks_for_values = any(
        tag == RETURN_VALUE or tag.startswith(ARGUMENT_AFTER) for tag in request.settings.outputs or ()
    )
    shows_values = request.form == "compared" or (request.form == "outcomes" and asks_for_values)
    literals = _literals(values, request)
    return Call(function, signature.parameters, signature.output, literals, at_run_time, by_shot, shows_values)


def _literals(values: Mapping[str, Any], request: Request) -> Literals:
    return Literals(values, functools.partial(look_up, folder=request.ref.folder))


def _run_time_arguments(call: Call) -> dict[str, Any]:
    values = {name: value for name, value in call.literals.arguments.items() if name in call.at_run_time}
    return values | ({DRAW: 0} if DRAW in call.literals.at_run_time else {})


def _require_taken(arguments: Mapping[str, Any], signature: Signature, request: Request) -> None:
    """Raises if an argument would go unused, so that no row is named for a value that it wasn't tested at."""
    read = arguments_read(signature, request.settings)
    if request.like is not None or not (unread := arguments.keys() - read):
        return
    wanted = request.wanted_elsewhere()
    registers = {parameter.name for parameter in signature.parameters if parameter.shape.has_qubits}
    for name in sorted(unread):
        field = ("for_all" if name in request.settings.for_all else "args", name)
        # Under a register's name, the `function` of `computes` is given the register's value and not the argument.
        if name in registers and set(wanted.get(name, ())) <= {"function"}:
            hint = f"For its width, write `registers: {{{name}: {name}}}`. For its starting value, use `inputs`."
            raise ShotgateError(f"`{name}` is a register, so nothing takes it as an argument.", help=hint, field=field)
        if name not in wanted:
            hint = suggestion(name, read, "arguments that it takes") if read else "Remove it."
            raise ShotgateError(f"Nothing in this test takes the argument `{name}`.", help=hint, field=field)


def _program_entry(
    function: GuppyFunction, signature: Signature, arguments: Mapping[str, Any], request: Request
) -> Entry:
    if request.settings.inputs or not isinstance(request.settings.endian, str):
        require_widths_of_generics(signature, request.settings)
    registers_of((), request.settings)
    names = {parameter.name for parameter in signature.parameters}
    elsewhere = request.wanted_elsewhere() if arguments.keys() - names else ()
    plain = {
        parameter.name for parameter in signature.parameters if parameter.shape.is_plain and not parameter.comptime
    }
    named = {name: look_up(arguments[name], request.ref.folder) for name in plain if names_object(arguments.get(name))}
    values = {
        name: value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        for name, value in {**arguments, **named}.items()
        if name in names or name not in elsewhere
    }
    if not (is_general := plain == names):
        _require_taken(arguments, signature, request)
    at_run_time = plain | _ranged(signature, arguments, request)
    output = signature.output.sized({name: value for name, value in values.items() if isinstance(value, int)})
    call = _call(function, signature._replace(output=output), values, at_run_time, request)
    try:
        entry = _reading_entry(call, request) if output.has_qubits else _running_entry(call, is_general=is_general)
    except Unreachable as error:
        raise refusal(
            f"The program returns `{output.text}`, and Shotgate can't read a `{error.shape.text}`.", call
        ) from None
    return replace(
        entry,
        arguments=values if is_general else _run_time_arguments(call),
        is_general=is_general,
        expected_qubits=upstream.expected_qubits(function),
        known={"unreported": unreported(call), **entry.known},
    )


def _running_entry(call: Call, *, is_general: bool) -> Entry:
    if call.output.text == "None":
        return Entry(
            function=call.function if is_general and not call.shown_arguments else running(call, reports_value=False)
        )
    silent = running(call._replace(shows_values=False), reports_value=False)
    if any(name.startswith("result_") for name in operation_names(silent.compile_function())):
        return Entry(function=running(call, reports_value=False) if call.shows_values else silent)
    known = {"unreported": unreported(call) & ~Shown.RETURN_VALUE}
    return Entry(function=running(call, reports_value=True), known=known)


def _reading_entry(call: Call, request: Request) -> Entry:
    if call.output.open_lengths():
        raise refusal(f"The program returns `{call.output.text}`, and nothing says how wide that is.", call)
    width, known = call.output.width, dict[str, Any](returns_option=call.output.kind == "option")
    switched = request.alteration.switches_basis and width <= MOST_SWITCHED_QUBITS
    harness = reading_out(call, None if switched else request.basis, request.form)
    if request.form == "outcomes":
        switches = basis_switch(request.basis.for_returned(width)) if switched else {}
        return Entry(function=harness, switches=switches, known=known | {"returned": width})
    registers = tuple(Register(tag, 1, False) for tag in qubit_tags(width))
    return Entry(function=harness, known=known | {"registers": registers})


def _ranged(signature: Signature, arguments: Mapping[str, Any], request: Request) -> set[str]:
    """The parameters that `for_all` varies, and that one build can be given every value of."""
    numbers = {
        name
        for name, shape, _, comptime in signature.parameters
        if not comptime and name in arguments and name in request.settings.for_all
        if shape.text in ("float", "angle", "int") or (shape.text == "nat" and request.settings.for_all[name].min >= 0)
    }
    in_states = {name for name in numbers if "inputs" in request.wanted_elsewhere().get(name, ())}
    return numbers - layout_arguments(signature, request.settings) - in_states


def _subroutine_entry(
    function: GuppyFunction, signature: Signature, arguments: Mapping[str, Any], request: Request
) -> Entry:
    settings, widths = request.settings, None
    _require_taken(arguments, signature, request)
    if request.like is not None:
        # It shares the prepared registers that it has by name, and may have none of them.
        names = {parameter.name for parameter in signature.parameters}
        shared = {name: settings.inputs[name] for name in settings.prepared if name in names}
        settings = settings.model_copy(update={"inputs": shared, "endian": "big"})
        widths = [register.width for register in request.like if shared or not register.prepared]
    own = [parameter.name for parameter in signature.parameters if parameter.shape.has_qubits]
    wants_result = RESULT in settings.registers.keys() - own if widths is None else len(widths) > len(own)
    if wants_result:
        settings = settings.model_copy(
            update={"registers": {k: v for k, v in settings.registers.items() if k != RESULT}}
        )
    sized = sized_signature(signature, settings, widths)
    values = {name: value for name, value in settings.args.items() if name not in settings.for_all or name not in own}
    at_run_time = _ranged(signature, arguments, request)
    if request.alteration.reads_values:
        at_run_time |= {name for name, shape, _, comptime in sized.parameters if shape.is_plain and not comptime}
    call = _call(function, sized, values, at_run_time, request)
    if call.output.open_lengths():
        raise refusal(f"The program returns `{call.output.text}`, and nothing says how wide that is.", call)
    with_result = wants_result or not hands_back_its_qubits(call)
    if with_result and request.form == "controlled":
        message = "A function that makes or uses up qubits, or returns a result, can't be controlled."
        raise ShotgateError(message, help="Remove `controlled`.", field=("controlled",))
    added = added_registers(sized, with_result=with_result)
    starts = {parameter.name: 0 for parameter in added.values()}
    settings = settings.model_copy(update={"inputs": {**settings.inputs, **starts}})
    registers = registers_of([*sized.parameters, *added.values()], settings)
    by_role = dict(zip(added, registers[len(own) :], strict=True))
    lending = Lending(
        registers, settings.bit_order, _preparations(registers, request), by_role.get(MADE), by_role.get(RESULT)
    )
    try:
        harness = calling(call, lending, request.form)
    except Unreachable as error:
        message = f"Shotgate can't make the qubits of a `{error.shape.text}`."
        if error.shape.kind == "option" and (holder := next((p for p in call.parameters if p.shape.has_option), None)):
            message += f" Only a caller knows which qubits are present in `{holder.name}`."
        raise refusal(message, call) from None
    control = [Register(CONTROL, 1)] if request.form == "controlled" else []
    known: dict[str, Any] = {
        "registers": (*control, *registers),
        "unreported": unreported(call, has_result=with_result),
    }
    known["is_controllable"] = not with_result and "control" in upstream.modifiers(function)
    return Entry(function=harness, arguments=_run_time_arguments(call), known=known)


def _preparations(registers: Sequence[Register], request: Request) -> dict[str, tuple[GuppyFunction, GuppyFunction]]:
    if not (state_of := request.state_of):
        return {}
    return {
        register.name: preparation(state_of(register), register.name)
        for register in registers
        if register.prepared and register.width
    }
