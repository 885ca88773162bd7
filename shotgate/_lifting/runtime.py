"""The functions that a program calls in Selene, as its default runtime carries them out."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal

from shotgate._circuit.circuit import Allocate, Apply, ComputedGate, End, Free, Measure, Output, StateOutput
from shotgate._circuit.logic import FALSE, Bit
from shotgate._circuit.reals import FUNCTIONS
from shotgate._lifting import arithmetic, floats, integers, memory, random_numbers
from shotgate._lifting.llvm import BYTE, DOUBLE, HALF_WORD, WHOLE_WORD, LlvmType
from shotgate._lifting.paths import PathEnded, SymbolicPath
from shotgate._lifting.values import CannotLift, Lifted, block_of
from shotgate._model.circuit import Kind, Noiseless, Operation
from shotgate._model.outcomes import EXIT, PANIC
from shotgate._selene.llvm_edits import SCOPE_STEPS

# Takes the path and the call's arguments.
type OutsideFunction = Callable[..., Lifted]

# The runtime's state is kept among a path's memory, so that it forks and merges with that. The random generator has
# the keys -1 and -2. Wires in use are a mask, of which each key from _FIRST_WIRES downwards holds 32 bits.
_NOISE_SCOPE, _FIRST_WIRES = -3, -4
_WIRES_IN_A_WORD = 32
# A lower code is an `exit`, and from the second on they are Selene's own.
_FIRST_PANIC_CODE, _FIRST_EMULATOR_CODE = 1000, 100_000
_LEAKED = 2


def initial_state(qubits: int) -> dict[int, Lifted]:
    """The words of memory that model Selene's runtime, such as which wires are free, as a shot begins."""
    return {_NOISE_SCOPE: 0} | {_FIRST_WIRES - word: 0 for word in range(qubits // _WIRES_IN_A_WORD + 1)}


def _cases_of_operation(
    path: SymbolicPath, kind: Kind, wires: Sequence[Lifted], angles: Sequence[Lifted] = ()
) -> list[tuple[Operation, Bit]]:
    """Each concrete operation that a call may stand for, with its guard, where its wires depend on
    measurement results.
    """
    found, count = [], len(wires)
    for (scope, *known), guard in path.guards_of_cases([memory.word_at(path, _NOISE_SCOPE), *wires, *angles]):
        if len({*known[:count]}) < count or max(known[:count], default=0) >= path.lift.settings.qubits:
            if path.is_taken(guard):
                raise CannotLift("it applies an operation to a qubit that it doesn't have")
        else:
            make = Noiseless if integers.signed(scope, 64) < 0 and kind is not Kind.BARRIER else Operation
            found.append((make(kind, tuple(known[:count]), tuple(known[count:])), guard))
    return found


def _apply(kind: Kind, count: int, path: SymbolicPath, *arguments: Lifted) -> None:
    """Add a gate or a reset on `count` wires to the circuit."""
    lift, wires, angles = path.lift, arguments[:count], arguments[count:]
    # Zero and its negation are equal as keys, and differ to Selene's digest of a path.
    key = (
        kind,
        path.guard,
        memory.word_at(path, _NOISE_SCOPE),
        lift.stack,
        repr(angles) if 0 in angles else 0,
        *arguments,
    )
    if step := lift.known_steps.get(key):
        lift.steps.append(step)
    elif all(type(value) in (int, float) for value in (key[2], *arguments)):
        for operation, guard in _cases_of_operation(path, kind, wires, angles):
            lift.steps.append(lift.known_steps.setdefault(key, Apply(guard, operation, lift.stack)))
    elif len(arithmetic.unknown_bits_of(path, angles)) <= arithmetic.FEW_BITS:
        lift.steps += (
            Apply(guard, operation, lift.stack) for operation, guard in _cases_of_operation(path, kind, wires, angles)
        )
    else:
        formulas = tuple(floats.plain(path.as_real(angle)) for angle in angles)
        cases = _cases_of_operation(path, kind, wires)
        lift.steps += (ComputedGate(guard, operation, formulas, lift.stack) for operation, guard in cases)


def _measure(path: SymbolicPath, wire: Lifted, sees_leakage: int = 0) -> Lifted:
    """Add a measurement to the circuit, and return its unknown result. Selene returns a future there, for which the
    result itself stands.
    """
    lift, result, leaked = path.lift, FALSE, FALSE
    cases = _cases_of_operation(path, Kind.MEASURE, [wire])
    for operation, guard in cases:
        variable = lift.logic.variable()
        leak = lift.logic.variable() if sees_leakage and lift.settings.leaks else FALSE
        lift.steps.append(Measure(guard, operation, variable, leak, lift.stack))
        is_the_case = guard if len(cases) > 1 else 1
        result, leaked = lift.logic.choose(is_the_case, variable, result), lift.logic.choose(is_the_case, leak, leaked)
    return path.chosen(leaked, _LEAKED, integers.flag(result))


def _measure_with_flags(path: SymbolicPath, wire: Lifted, flags: Lifted) -> Lifted:
    if flags not in (0, 1):
        raise CannotLift("it makes a kind of measurement that the lifter doesn't know")
    return _measure(path, wire, flags)


def _allocate_qubit(path: SymbolicPath, word: int = 0) -> Lifted:
    """The lowest free wire, or -1 if there is none."""

    def lowest_free(in_use: int) -> Lifted:
        place = (~in_use & in_use + 1).bit_length() - 1
        if (wire := word * _WIRES_IN_A_WORD + place) >= path.lift.settings.qubits:
            return 2**64 - 1
        if place == _WIRES_IN_A_WORD:
            return _allocate_qubit(path, word + 1)
        memory.set_word(path, _FIRST_WIRES - word, in_use | 1 << place)
        path.lift.steps.append(Allocate(path.present_guard(), wire, path.lift.stack))
        return wire

    return path.by_cases(memory.word_at(path, _FIRST_WIRES - word), lowest_free)


def _free_qubit(path: SymbolicPath, wire: Lifted) -> None:
    def free(known: int) -> None:
        word, place = divmod(known, _WIRES_IN_A_WORD)
        if known >= path.lift.settings.qubits:
            raise CannotLift("it frees a qubit that it doesn't have")
        in_use = memory.word_at(path, _FIRST_WIRES - word)
        memory.set_word(
            path, _FIRST_WIRES - word, arithmetic.integer_operation(path, "and", in_use, ~(1 << place) % 2**64, 64)
        )
        path.lift.steps.append(Free(path.present_guard(), known, path.lift.stack))

    path.for_all_cases([wire], free)


def _items(path: SymbolicPath, start: Lifted, count: Lifted, kind: LlvmType) -> list[Lifted]:
    if type(count := path.resolved(count)) is not int:
        raise CannotLift("the length of an array depends on results")
    addresses = (arithmetic.integer_operation(path, "add", start, kind.size * index, 64) for index in range(count))
    return [memory.load(path, address, kind) for address in addresses]


def _array_items(path: SymbolicPath, array: Lifted, kind: LlvmType) -> list[Lifted]:
    """Read the items of an array that is passed to Selene's runtime. It is stored as a length of 4 bytes, and 8 bytes
    on, the address of its items.
    """
    start = memory.load(path, arithmetic.integer_operation(path, "add", array, 8, 64), WHOLE_WORD)
    return _items(path, start, memory.load(path, array, HALF_WORD), kind)


def _barrier(path: SymbolicPath, start: Lifted, count: Lifted) -> None:
    cases = _cases_of_operation(path, Kind.BARRIER, _items(path, start, count, WHOLE_WORD))
    path.lift.steps += (Apply(guard, operation, path.lift.stack) for operation, guard in cases if operation.wires)


def _state_output(path: SymbolicPath, tag: Lifted, _: Lifted, array: Lifted) -> None:
    for (address, *wires), guard in path.guards_of_cases([tag, *_array_items(path, array, WHOLE_WORD)]):
        name = memory.text_at(path, address).removeprefix("USER:STATE:")
        path.lift.steps.append(StateOutput(guard, name, tuple(wires), path.lift.stack))


def _output(kind: str, path: SymbolicPath, tag: Lifted, _: Lifted, value: Lifted, *, is_array: bool) -> None:
    stored_as = {"bool": BYTE, "float": DOUBLE}.get(kind, WHOLE_WORD)
    values = _array_items(path, value, stored_as) if is_array else [value]
    path.lift.reported_values += len(values)
    for (address,), guard in path.guards_of_cases([tag]):
        origin, declared, name = (*memory.text_at(path, address).split(":", 2), "", "")[:3]
        if origin != "USER":
            raise CannotLift("it makes a kind of output that the lifter doesn't know")
        # QIR announces the length of each array or tuple, and then reports its items under their own tags.
        if declared not in ("QIRARRAY", "QIRTUPLE"):
            shown: Literal["bool", "int", "float"] = "float" if kind == "float" else "int"
            shown = "bool" if declared.startswith(("BOOL", "RESULT")) else shown
            reported = tuple(_reported(path, item, shown, is_signed=kind == "int") for item in values)
            path.lift.steps.append(Output(guard, name, shown, reported, path.lift.stack))


def _reported(path: SymbolicPath, value: Lifted, kind: str, *, is_signed: bool) -> Any:
    if kind == "float":
        return floats.plain(path.as_real(value))
    if (number := path.as_vector(value)) is None:
        raise CannotLift("it reports a value that was never set")
    if kind == "bool":
        return path.lift.arithmetic.equal(number, integers.constant(0)) ^ 1
    return (number if is_signed else integers.as_unsigned(number, 64)).bits


def end_shot(path: SymbolicPath, guard: Bit, ending: str, message: str = "") -> None:
    """Add an End to the circuit."""
    path.lift.steps.append(End(guard, ending, message, path.lift.stack))
    path.lift.end_guards.append(guard)


def _panic(path: SymbolicPath, code: Lifted, message: Lifted) -> None:
    for (number, address), guard in path.guards_of_cases([code, message]):
        if number >= _FIRST_EMULATOR_CODE:
            raise CannotLift(f"it ends with the code {number}")
        text = memory.text_at(path, address).removeprefix("EXIT:INT:")
        end_shot(path, guard, PANIC if number >= _FIRST_PANIC_CODE else EXIT, text)
        path.lift.newest_ending = max(path.lift.newest_ending, path.lift.logic.newest(guard))
    raise PathEnded


def _switch_noise(path: SymbolicPath, tag: Lifted, *_: Lifted) -> int:
    """Run a call that enters or leaves a function of `only` or `except`. They keep a counter, and noise is off while
    that is negative.
    """
    if tag not in SCOPE_STEPS:
        raise CannotLift("it calls a runtime of its own")
    scope = memory.word_at(path, _NOISE_SCOPE)
    memory.set_word(path, _NOISE_SCOPE, arithmetic.integer_operation(path, "add", scope, SCOPE_STEPS[tag] % 2**64, 64))
    return 0


def _argument(kind: LlvmType, path: SymbolicPath, name: int, *array: int) -> Lifted:
    """A run-time argument. For an array, the address and the length to write it to follow its name."""
    if (value := path.lift.settings.arguments.get(text := memory.text_at(path, name))) is None:
        raise CannotLift(f"it has no value for the argument `{text}`")
    items = [float(item) if kind is DOUBLE else int(item) % 2**64 for item in (value if array else [value])]
    if not array:
        return items[0]
    if len(items) != array[1]:
        raise CannotLift(f"the argument `{text}` has the wrong length")
    for index, item in enumerate(items):
        memory.store(path, array[0] + kind.size * index, kind, item)
    return None


def _allocate_memory(path: SymbolicPath, size: Lifted) -> Lifted:
    return path.for_all_cases([size], functools.partial(memory.allocate, path.lift))


def _free_memory(path: SymbolicPath, address: Lifted) -> None:
    """Forget a freed block's words. That only saves the lifter's own memory."""
    if type(address) is int and address:
        memory.require_inside(path.lift, address, 0)
        for key in memory.words_of(path.lift, block_of(address)):
            path.cells.pop(key, None)


def _on_known(function: Callable[..., None]) -> OutsideFunction:
    return lambda path, *arguments: path.for_all_cases(arguments[:3], functools.partial(function, path)) or arguments[0]


def _nothing(*_: Lifted) -> int:
    return 0


_GATES = {"rxy": (Kind.RXY, 1), "rp": (Kind.RXY, 1), "rz": (Kind.RZ, 1), "rzz": (Kind.RZZ, 2), "rpp": (Kind.RPP, 2)}
_ARGUMENT_TYPES = {"bool": BYTE, "i64": WHOLE_WORD, "u64": WHOLE_WORD, "f64": DOUBLE}
_OUTSIDE: dict[str, OutsideFunction] = {
    **{f"___{name}": functools.partial(_apply, *gate) for name, gate in _GATES.items()},
    "___reset": functools.partial(_apply, Kind.RESET, 1),
    "___qalloc": _allocate_qubit,
    "___qfree": _free_qubit,
    "___measure": _measure,
    "___lazy_measure": _measure,
    "___lazy_measure_leaked": functools.partial(_measure, sees_leakage=1),
    "___future_measure": _measure_with_flags,
    "___barrier": _barrier,
    **dict.fromkeys(("___read_future_bool", "___read_future_uint"), lambda _, future: future),
    **dict.fromkeys(("___inc_future_refcount", "___dec_future_refcount", "setup", "teardown"), _nothing),
    **dict.fromkeys(("llvm.assume", "llvm.lifetime", "llvm.experimental.noalias.scope.decl"), _nothing),
    **{
        f"print_{kind}{suffix}": functools.partial(_output, kind, is_array=bool(suffix))
        for kind in ("bool", "int", "uint", "float")
        for suffix in ("", "_arr")
    },
    "print_state_result": _state_output,
    "panic": _panic,
    "custom_runtime_call": _switch_noise,
    "get_current_shot": random_numbers.current_shot,
    "random_seed": random_numbers.set_seed,
    "random_advance": random_numbers.skip_draws,
    "random_int": random_numbers.draw,
    "random_rng": random_numbers.draw,
    "random_float": functools.partial(random_numbers.draw, is_float=True),
    **{
        f"argreader_get_{name}{suffix}": functools.partial(_argument, kind)
        for name, kind in _ARGUMENT_TYPES.items()
        for suffix in ("", "_array")
    },
    **dict.fromkeys(("heap_alloc", "malloc"), _allocate_memory),
    **dict.fromkeys(("heap_free", "free"), _free_memory),
    **dict.fromkeys(("llvm.memcpy", "llvm.memmove", "memcpy", "memmove"), _on_known(memory.copy)),
    **dict.fromkeys(("llvm.memset", "memset"), _on_known(memory.fill)),
}


def outside_function(name: str, result: LlvmType) -> OutsideFunction:
    """What a call of this function does. One that the lifter doesn't know raises CannotLift when it is called."""
    if name in _OUTSIDE:
        return _OUTSIDE[name]
    family, _, rest = name.removeprefix("llvm.").partition(".")
    if name.startswith("llvm.") and f"llvm.{family}" in _OUTSIDE:
        return _OUTSIDE[f"llvm.{family}"]
    if name == "llvm.is.fpclass.f64":
        return arithmetic.is_in_float_classes
    if family in FUNCTIONS and result is DOUBLE:
        return lambda path, *operands: arithmetic.float_operation(path, family, operands)
    if name.startswith("llvm.") and result.kind == "int" and result.width <= 64:
        intrinsic = f"{family}.{rest}".rpartition(".")[0]
        return lambda path, *operands: arithmetic.integer_intrinsic(path, intrinsic, operands, result.width)

    def unknown(*_: Lifted) -> None:
        raise CannotLift(f"it calls the outside function `{name}`")

    return unknown
