"""Each instruction that neither branches nor calls, as a Python function. Known operands take the short way."""

from collections.abc import Callable

from shotgate._circuit.reals import FUNCTIONS
from shotgate._lifting import arithmetic, memory
from shotgate._lifting.integers import known_operation, signed
from shotgate._lifting.llvm import Instruction, LlvmType, strides_of
from shotgate._lifting.memory import SplitWord
from shotgate._lifting.paths import SymbolicPath
from shotgate._lifting.values import CannotLift, Lifted

# Carries out an instruction on a path's registers.
type RunInstruction = Callable[[list[Lifted], SymbolicPath], None]

_ALL_BITS = 2**64 - 1


def compiled(instruction: Instruction, constants: list[Lifted]) -> RunInstruction:
    """A Python function that runs one LLVM instruction on a path. `constants` are the registers as a call finds them,
    with only constants set.
    """
    opcode, target, kind, operands, _, detail, _ = instruction
    if kind.kind == "vector" and opcode not in ("alloca", "getelementptr"):
        if opcode in ("load", "store") and kind.parts[0].width % 8:
            return _refusal("it keeps a vector of bits in memory")
        if opcode not in ("load", "store", "bitcast", "extractelement", "insertelement", "shufflevector"):
            return _lane_by_lane(instruction)
    if opcode == "bitcast" and "vector" in (kind.kind, detail.kind):
        return _regrouping(target, operands[0], kind, detail)
    match opcode:
        case "load":
            return _load(target, kind, *operands)
        case "store":
            return _store(kind, *operands)
        case "getelementptr":
            return _address(instruction, constants)
        case "extractvalue" if len(detail) == 1:
            return _extract(target, operands[0], detail[0])
        case "trunc":
            return _truncate(target, operands[0], kind.width, detail.width)
    if kind.kind == "int" and isinstance(detail, str):
        return _on_integers(target, detail, kind.width, *operands)
    function = _meaning(instruction)

    def run(registers: list[Lifted], path: SymbolicPath) -> None:
        registers[target] = function(path, *[registers[operand] for operand in operands])

    return run


def _meaning(instruction: Instruction) -> Callable[..., Lifted]:
    """A function that computes the instruction's result from the path and the operands' values."""
    opcode, _, kind, _, _, detail, _ = instruction
    match opcode:
        case "select":
            return lambda path, bit, a, b: (
                (a if bit else b) if type(bit) is int else arithmetic.selected(path, bit, a, b)
            )
        case "zext" | "sext" | "ptrtoint" | "inttoptr":
            return lambda path, value: arithmetic.resized(
                path, value, kind.width, detail.width, is_signed=opcode == "sext"
            )
        case "sitofp" | "uitofp":
            return lambda path, value: arithmetic.to_float(path, value, kind.width, is_signed=opcode == "sitofp")
        case "fptosi" | "fptoui":
            return lambda path, value: arithmetic.to_integer(path, value, detail.width, is_signed=opcode == "fptosi")
        case "bitcast" if kind.kind != detail.kind:
            return lambda path, value: memory.reinterpreted(path, value, detail)
        case "bitcast" | "freeze":
            return lambda _, value: value
        case "fcmp":
            return lambda path, a, b: arithmetic.float_comparison(path, detail, a, b)
        case "extractvalue":
            return lambda _, whole: _part(whole, detail)
        case "insertvalue":
            return lambda _, whole, part: _with_part(whole, kind, detail, part)
        case "extractelement":
            return lambda path, vector, index: path.for_all_cases(
                [index], lambda known: dict(enumerate(_lanes(vector, kind))).get(known)
            )
        case "insertelement":
            return lambda path, vector, lane, index: path.for_all_cases(
                [index],
                lambda known: tuple(lane if at == known else old for at, old in enumerate(_lanes(vector, kind))),
            )
        case "shufflevector":
            return lambda _, a, b, indices: (
                indices and tuple(map(dict(enumerate(_lanes(a, kind) + _lanes(b, kind))).get, indices))
            )
        case "alloca":
            return lambda path, count=1: path.for_all_cases(
                [count], lambda n: memory.allocate(path.lift, n * kind.size)
            )
    if opcode in FUNCTIONS:
        return lambda path, *numbers: arithmetic.float_operation(path, opcode, numbers)

    def unknown(_: SymbolicPath) -> None:
        raise CannotLift(detail)

    return unknown


def _refusal(reason: str) -> RunInstruction:
    def run(*_: Lifted) -> None:
        raise CannotLift(reason)

    return run


def _lanes(vector: Lifted, kind: LlvmType) -> tuple[Lifted, ...]:
    return vector or (None,) * len(kind.parts)


def _lane_by_lane(instruction: Instruction) -> RunInstruction:
    """An instruction on vectors, which LLVM's optimiser makes of like operations on neighbouring array items."""
    _, target, kind, operands, _, detail, _ = instruction
    lane_detail = detail.parts[0] if isinstance(detail, LlvmType) else detail
    on_lane = compiled(
        instruction._replace(target=0, type=kind.parts[0], operands=tuple(range(len(operands))), detail=lane_detail), []
    )

    def run(registers: list[Lifted], path: SymbolicPath) -> None:
        lanes = [list(lane) for lane in zip(*(_lanes(registers[operand], kind) for operand in operands), strict=True)]
        for lane in lanes:
            on_lane(lane, path)
        path.lift.work += 2 * len(lanes)
        registers[target] = tuple(lane[0] for lane in lanes)

    return run


def _regrouping(target: int, operand: int, kind: LlvmType, new_kind: LlvmType) -> RunInstruction:
    """A `bitcast` to or from a vector of integers, which LLVM's optimiser uses to pack an array of bools."""
    lane, new_lane = (side.parts[0] if side.kind == "vector" else side for side in (kind, new_kind))
    if any(side.kind != "int" or side.width > 64 for side in (lane, new_lane)):
        return _refusal("it reads a vector as another type")

    def run(registers: list[Lifted], path: SymbolicPath) -> None:
        lanes = _lanes(registers[operand], kind) if kind.kind == "vector" else (registers[operand],)
        new_lanes = arithmetic.regrouped(path, lanes, lane.width, new_lane.width)
        registers[target] = new_lanes if new_kind.kind == "vector" else new_lanes[0]

    return run


def _on_integers(target: int, name: str, width: int, left: int, right: int) -> RunInstruction:
    known = known_operation(name, width)

    def run(registers: list[Lifted], path: SymbolicPath) -> None:
        a, b = registers[left], registers[right]
        if type(a) is int and type(b) is int:
            registers[target] = known(a, b)
        else:
            registers[target] = arithmetic.integer_operation(path, name, a, b, width)

    return run


def _truncate(target: int, operand: int, width: int, new_width: int) -> RunInstruction:
    mask = (1 << new_width) - 1

    def run(registers: list[Lifted], path: SymbolicPath) -> None:
        if type(value := registers[operand]) is int:
            registers[target] = value & mask
        else:
            registers[target] = arithmetic.resized(path, value, width, new_width, is_signed=False)

    return run


def _load(target: int, kind: LlvmType, operand: int) -> RunInstruction:
    whole = {"double": float, "int": int}.get(kind.kind) if kind.size == 8 else None

    def run(registers: list[Lifted], path: SymbolicPath) -> None:
        address = registers[operand]
        if whole and type(address) is int and not address & 7:
            if (value := path.cells.get(address >> 3)) is None:
                value = path.lift.memory.get(address >> 3)
            if type(value) is whole:
                registers[target] = value
                return
        registers[target] = memory.load(path, address, kind)

    return run


def _store(kind: LlvmType, source: int, operand: int) -> RunInstruction:
    is_whole_word = kind.size == 8 and kind.kind in ("int", "double")

    def run(registers: list[Lifted], path: SymbolicPath) -> None:
        address, value = registers[operand], registers[source]
        if is_whole_word and type(address) is int and not address & 7 and type(value) is not SplitWord:
            if address >> 3 not in path.cells:
                memory.require_inside(path.lift, address, 8)
            path.cells[address >> 3] = value
        else:
            memory.store(path, address, kind, value)

    return run


def _address(instruction: Instruction, constants: list[Lifted]) -> RunInstruction:
    target, (base, *indices), widths = instruction.target, instruction.operands, instruction.detail[1:]
    # An index that isn't a constant stays as its register and its width.
    given = [
        (index, width) if constants[index] is None else signed(constants[index], width)
        for index, width in zip(indices, widths, strict=True)
    ]
    terms = list(zip(*strides_of(instruction.type, given), strict=True))
    offset = sum(stride * factor for stride, factor in terms if isinstance(factor, int))
    varying = [(stride, *factor) for stride, factor in terms if isinstance(factor, tuple)]

    def moved(path: SymbolicPath, address: Lifted, index: Lifted, stride: int, width: int) -> Lifted:
        def at(start: Lifted, known: Lifted) -> int | None:
            is_known = type(start) is int and type(known) is int
            return start + stride * signed(known, width) & _ALL_BITS if is_known else None

        return path.by_cases(address, lambda start: path.by_cases(index, lambda known: at(start, known)))

    def run(registers: list[Lifted], path: SymbolicPath) -> None:
        address = registers[base]
        for stride, register, width in varying:
            if type(index := registers[register]) is int and type(address) is int and width == 64:
                address = address + stride * index & _ALL_BITS
            else:
                address = moved(path, address, index, stride, width)
        if offset:
            address = address + offset & _ALL_BITS if type(address) is int else moved(path, address, 1, offset, 64)
        registers[target] = address

    return run


def _extract(target: int, operand: int, index: int) -> RunInstruction:
    def run(registers: list[Lifted], _: SymbolicPath) -> None:
        registers[target] = None if (whole := registers[operand]) is None else whole[index]

    return run


def _part(whole: Lifted, indices: list[int]) -> Lifted:
    return _part(whole[indices[0]], indices[1:]) if indices and whole is not None else whole


def _with_part(whole: Lifted, kind: LlvmType, indices: list[int], part: Lifted) -> Lifted:
    if not indices:
        return part
    parts, index = list(whole or [None] * len(kind.offsets)), indices[0]
    parts[index] = _with_part(parts[index], kind.parts[index], indices[1:], part)
    return tuple(parts)
