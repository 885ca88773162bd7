"""The state of one lift, and of each path through the program: its guard, what it knows, and its values."""

import contextlib
import functools
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from shotgate._circuit.circuit import CircuitStep, Output
from shotgate._circuit.logic import FALSE, TRUE, Bit, Logic
from shotgate._circuit.reals import bits_behind, real_value
from shotgate._circuit.satisfiability import Solver
from shotgate._errors import Location
from shotgate._lifting import integers
from shotgate._lifting.floats import Formulas
from shotgate._lifting.values import BitVector, BoundedReal, CannotLift, Lifted, Mux, is_pointer, leaves_of, mux, same
from shotgate._model.lines import CallStack

# The limits of one lift. Work is counted in LLVM instructions, of which about four million run in a second. It may be
# this much, and so much more for each step of the circuit. Nodes and words of memory take about 400 and 100 bytes.
MOST_STEPS, MOST_WORK, WORK_FOR_EACH_STEP = 1_000_000, 12_000_000, 60
# Later steps earn no more work, so that an endless loop of gates or outputs is declined within seconds too.
_MOST_STEPS_EARNING_WORK = 250_000
MOST_NODES, MOST_WORDS, MOST_REPORTED_VALUES = 600_000, 4_000_000, 200_000
_WORK_OF_A_CASE, _WORK_OF_A_NODE = 30, 10
# Past this many cases, a number that paths disagree on is held as a BitVector or a formula.
_MOST_MERGED_CASES = 8
# The latest facts are those that bound an index. All of them together would leave no random assignment standing.
_FACTS_CONSULTED = 4
LINE = "shotgate:line"


class PastLimit(CannotLift):
    """The program takes more work or memory than a lift may."""

    def __init__(self, reason: str, location: Location | None = None) -> None:
        super().__init__(reason, location)
        self.is_final = True


class PathEnded(Exception):
    """The path stops here: its shot has ended, or no shot takes it."""


@dataclass(frozen=True, kw_only=True)
class LiftSettings:
    """The settings of one lift: the program's arguments and shot number, and how far retry loops are unrolled."""

    arguments: Mapping[str, Any] = field(default_factory=dict)
    # With None, the shot number and every random draw are unknown, so the circuit holds what any shot may do.
    shot_number: int | None = 0
    qubits: int = 4096
    # How many times a retry loop is unrolled.
    attempts: int = 4
    # Whether `measure_leaked` may find a qubit leaked. Without leakage noise it never does.
    leaks: bool = False
    # Whether each line that runs gets a step: an Output with the tag `LINE`, and the line in its stack.
    notes_lines: bool = False


class Lift:
    """The state that all the paths of one lift share: the steps so far, the logic of their guards, and memory."""

    def __init__(self, settings: LiftSettings) -> None:
        self.settings = settings
        self.logic, self.formulas = Logic(), Formulas()
        self.solver, self.arithmetic = Solver(self.logic, 10_000), integers.VectorArithmetic(self.logic)
        self.steps: list[CircuitStep] = []
        # Equal steps share one object, so a long loop takes little memory.
        self.known_steps: dict[object, CircuitStep] = {}
        self.noted_lines: set[Output] = set()
        self.end_guards: list[Bit] = []
        # The variables that stand for an unknown shot number and its draws.
        self.drawn_variables: set[Bit] = set()
        # The newest variable that an exit or a panic has depended on.
        self.newest_ending: Bit = 0
        # Memory as it was when there was last only one path, by address over 8; and the size of each block.
        self.memory: dict[int, Lifted] = {}
        self.block_sizes: list[int] = []
        # The first blocks are the globals. Code names those, so they are in use though nothing points to them.
        self.global_blocks = 0
        self.mutable_globals: list[int] = []
        # Blocks from this one on were allocated since then.
        self.first_unshared_block = 0
        self.live_paths, self.work, self.reported_values = 1, 0, 0
        # The calls behind the instruction that is running.
        self.stack: CallStack = ()

    @property
    def classical_work(self) -> int:
        """The number of LLVM instructions run so far, less the allowance for each step of the circuit."""
        return self.work - WORK_FOR_EACH_STEP * min(len(self.steps), _MOST_STEPS_EARNING_WORK)

    def require_within_limits(self) -> None:
        """Raise PastLimit if the lift has taken too many steps, logic gates, words of memory or instructions."""
        if len(self.steps) > MOST_STEPS:
            raise PastLimit(f"it has more than {MOST_STEPS:,} operations on all its branches, or a loop doesn't end")
        if self.reported_values > MOST_REPORTED_VALUES:
            raise PastLimit(f"it reports more than {MOST_REPORTED_VALUES:,} values on all its branches")
        if len(self.logic.nodes) > MOST_NODES:
            raise PastLimit(f"its arithmetic on results takes more than {MOST_NODES:,} logic gates")
        if len(self.memory) > MOST_WORDS:
            raise PastLimit(f"it holds more than {MOST_WORDS:,} words of memory")
        if self.classical_work + _WORK_OF_A_NODE * (len(self.logic.nodes) + self.solver.encoded_nodes) > MOST_WORK:
            raise PastLimit("its classical code runs for too long")


class SymbolicPath:
    """All the shots on which `guard` is true and that haven't ended, at one place in the code."""

    __slots__ = ("assumed", "cells", "facts", "guard", "lift", "registers")

    def __init__(self, lift: Lift) -> None:
        self.lift = lift
        self.guard: Bit = TRUE
        # Bits that are true on this path, oldest first. The last few are `assumed`, if a value is being split in cases.
        self.facts: dict[Bit, None] = {}
        self.assumed: list[Bit] = []
        self.registers: list[Lifted] = []
        # What it has written to memory. For the only path, this is the lift's memory itself.
        self.cells = lift.memory

    def fork(self, bit: Bit) -> "SymbolicPath":
        """Split off the shots on which the bit is true, and keep the others."""
        lift, other = self.lift, SymbolicPath(self.lift)
        if self.cells is lift.memory:
            self.cells, lift.first_unshared_block = {}, len(lift.block_sizes)
        other.guard = lift.logic.and_(self.guard, bit)
        other.facts, other.registers, other.cells = self.facts | {bit: None}, self.registers.copy(), self.cells.copy()
        self.guard, self.facts[bit ^ 1] = lift.logic.xor(self.guard, other.guard), None
        lift.live_paths += 1
        lift.work += _WORK_OF_A_CASE + (len(self.registers) + len(self.cells) + len(self.facts)) // 40
        return other

    def take_over_memory(self) -> None:
        """If no other path is left, write straight to the lift's memory again."""
        if self.lift.live_paths == 1 and self.cells is not self.lift.memory:
            self.lift.memory.update(self.cells)
            self.cells = self.lift.memory

    def present_guard(self) -> Bit:
        """The guard for a step, which inside `by_cases` includes the case."""
        return functools.reduce(self.lift.logic.and_, self.assumed, self.guard)

    def note_line(self, stack: CallStack) -> None:
        """Add a step which says that the path's shots run this line, unless there is one."""
        if stack and (step := Output(self.guard, LINE, "bool", (TRUE,), stack)) not in self.lift.noted_lines:
            self.lift.noted_lines.add(step)
            self.lift.steps.append(step)

    # What is known on this path.

    def given(self, bit: Bit) -> Bit:
        """The bit as a constant if this path is known to fix its value, and otherwise unchanged."""
        return 1 if bit in self.facts else 0 if bit ^ 1 in self.facts else bit

    def may_hold(self, bit: Bit) -> bool:
        """False only if the bit is proved false on this path. It errs on the side of True, to be quick."""
        solver, latest = self.lift.solver, reversed(self.facts)
        context = [
            self.guard,
            *(fact for fact, _ in zip(latest, range(len(self.assumed) + _FACTS_CONSULTED), strict=False)),
        ]
        if solver.lanes_where(context):
            return solver.is_possible(bit, *context)
        return solver.is_possible(bit, *self.assumed)

    def is_taken(self, condition: Bit = TRUE) -> bool:
        """Whether any measurement results at all lead down this path with the condition true. A SAT solver decides."""
        not_ended = (guard ^ 1 for guard in self.lift.end_guards)
        return self.lift.solver.is_possible(condition, self.guard, *self.facts, *not_ended)

    def resolved(self, value: Lifted) -> Lifted:
        """The value, simplified by the bits that this path is known to fix."""
        facts = self.facts
        while type(value) is Mux and (value.condition in facts or value.condition ^ 1 in facts):
            value = value.if_true if value.condition in facts else value.if_false
        if type(value) is BitVector and facts and (bits := tuple(map(self.given, value.bits))) != value.bits:
            return integers.in_register(integers.bit_vector(bits, value.low, value.high), 64)
        return value

    # Splitting a value into cases.

    @contextlib.contextmanager
    def _assuming(self, bit: Bit) -> Iterator[None]:
        self.facts[bit] = None
        self.assumed.append(bit)
        try:
            yield
        finally:
            del self.facts[self.assumed.pop()]

    def _unknown_bit(self, value: Mux | BitVector | BoundedReal) -> Bit | None:
        if isinstance(value, Mux):
            return value.condition
        bits = value.bits if isinstance(value, BitVector) else bits_behind(self.lift.formulas.listed, [value.real])
        return next((bit for bit in reversed(bits) if self.given(bit) > TRUE), None)

    def by_cases(self, value: Lifted, then: Callable[[Lifted], Lifted]) -> Lifted:
        """Call `then` on each known value that this one may have, and return the results as a tree.

        During each call the path assumes its case. A case that can't be lifted is dropped if no shot takes it.
        """
        value = self.resolved(value)
        if type(value) not in (Mux, BitVector, BoundedReal):
            return then(value)
        if (bit := self._unknown_bit(value)) is None:
            return then(real_value(self.lift.formulas.listed, value.real, self.given))
        self.lift.work += _WORK_OF_A_CASE
        self.lift.require_within_limits()
        results = [None, None]
        for side in (side for side in (0, 1) if self.may_hold(bit ^ side)):
            with self._assuming(bit ^ side):
                try:
                    results[side] = self.by_cases(value, then)
                except CannotLift as refusal:
                    if refusal.is_final or self.is_taken():
                        raise
        return mux(bit, *results)

    def for_all_cases(self, values: Sequence[Lifted], then: Callable[..., Lifted]) -> Lifted:
        """Call `then` on each combination of known values that `values` may have, and return the results as a tree.
        None of them may be undefined.
        """

        def rest(first: Lifted) -> Lifted:
            if first is None or isinstance(first, tuple):
                raise CannotLift("it uses a value that was never set")
            return self.for_all_cases(values[1:], functools.partial(then, first))

        return self.by_cases(values[0], rest) if values else then()

    def guards_of_cases(self, values: Sequence[Lifted]) -> list[tuple[tuple[Lifted, ...], Bit]]:
        """Each combination of known values that these may have, with the guard under which they do."""
        if all(type(value) in (int, float) for value in values):
            return [(tuple(values), self.present_guard())]
        cases: dict[str, tuple[tuple[Lifted, ...], Bit]] = {}

        def note(*known: Lifted) -> None:
            if self.lift.solver.is_possible(*self.assumed):
                _, guard = cases.get(repr(known), (known, 0))
                cases[repr(known)] = known, self.lift.logic.xor(guard, self.present_guard())

        self.for_all_cases(values, note)
        return [(known, self.present_guard() if len(cases) == 1 else guard) for known, guard in cases.values()]

    # Changing a value's form.

    def as_vector(self, value: Lifted) -> BitVector | None:
        """An integer as its bits. None if it is undefined."""
        value = self.resolved(value)
        if type(value) is Mux:
            self.lift.work += _WORK_OF_A_CASE
            a, b = self.as_vector(value.if_true), self.as_vector(value.if_false)
            return self.lift.arithmetic.choose(value.condition, a, b) if a and b else a or b
        if type(value) is int and value >> 64 == 0:
            return integers.constant(integers.signed(value, 64))
        if type(value) is float:
            return integers.constant(struct.unpack("q", struct.pack("d", value))[0])
        if value is None or type(value) is BitVector:
            return value
        raise CannotLift("it does arithmetic on the bits of a value that isn't a plain integer")

    def as_real(self, value: Lifted) -> float | BoundedReal:
        """A float as a number or a formula."""
        value = self.resolved(value)
        if type(value) is Mux:
            return self.lift.formulas.choose(value.condition, self.as_real(value.if_true), self.as_real(value.if_false))
        if not isinstance(value, float | BoundedReal):
            raise CannotLift("it uses a float that was never set")
        return value

    def as_bit(self, value: Lifted) -> Bit:
        """The lowest bit of an integer."""
        if (number := self.as_vector(value)) is None:
            raise CannotLift("it uses a value that was never set")
        return self.given(number.bits[0])

    def chosen(self, condition: Bit, if_true: Lifted, if_false: Lifted) -> Lifted:
        """`if_true if condition else if_false`. Unlike `mux`, it turns a number with many cases into bits or a formula,
        so that counting results stays cheap.
        """
        if isinstance(if_true, tuple) and isinstance(if_false, tuple) and not same(if_true, if_false):
            return type(if_true)(self.chosen(condition, a, b) for a, b in zip(if_true, if_false, strict=True))
        if type(tree := mux(condition, if_true, if_false)) is not Mux or tree is if_true or tree is if_false:
            return tree
        if leaves_of(tree) <= _MOST_MERGED_CASES and not (_is_flag(if_true) and _is_flag(if_false)):
            return tree
        kinds = {"pointer" if is_pointer(leaf) else type(leaf) for leaf in leaves_in(tree)}
        if kinds <= {int, BitVector} and (number := self.as_vector(tree)):
            return integers.in_register(number, 64)
        if kinds == {"pointer"}:
            return self._one_leaf_each(tree)
        return self.as_real(tree) if kinds <= {float, BoundedReal} else tree

    def _one_leaf_each(self, tree: Mux) -> Lifted:
        """An equal tree of addresses in which each address occurs once. Otherwise each swap of two arrays would double
        their trees.
        """
        logic, addresses = self.lift.logic, sorted(set(leaves_in(tree)))
        if tree.leaves <= 2 * len(addresses):
            return tree

        @functools.cache
        def conditions(value: Lifted) -> dict[int, Bit]:
            if type(value) is not Mux:
                return {value: TRUE}
            if_true, if_false = conditions(value.if_true), conditions(value.if_false)
            self.lift.work += _WORK_OF_A_NODE * (len(if_true) + len(if_false))
            return {
                address: logic.choose(value.condition, if_true.get(address, FALSE), if_false.get(address, FALSE))
                for address in if_true | if_false
            }

        chain = None
        for address in addresses:
            chain = mux(conditions(tree)[address], address, chain)
        return chain


def _is_flag(value: Lifted) -> bool:
    return (type(value) is int and value <= 1) or (type(value) is BitVector and value.low >= 0 and value.high <= 1)


def leaves_in(value: Lifted) -> Iterator[Lifted]:
    """The plain values inside a value, found by opening every Mux and every struct."""
    waiting, seen = [value], set[int]()
    while waiting:
        if type(value := waiting.pop()) is Mux:
            waiting += () if id(value) in seen else (value.if_true, value.if_false)
            seen.add(id(value))
        elif isinstance(value, tuple):
            waiting += value
        else:
            yield value
