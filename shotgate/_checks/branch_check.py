"""The family of checks on what a program does to its qubits, on every branch of its measurements."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import ClassVar, cast

import numpy as np

from shotgate._checks.base import Check, Terms, cannot_fail
from shotgate._checks.values import NonNegative, Positive
from shotgate._errors import ProgramPanicked, ShotgateError
from shotgate._model.amplitudes import Bits, Complexes
from shotgate._model.bench import Bench
from shotgate._model.branches import Branch, Branches, NeedBranches, Route, TooManyBranches
from shotgate._model.evidence import Evidence
from shotgate._model.experiment import Need
from shotgate._model.finding import Finding, Quantity
from shotgate._model.registers import Register
from shotgate._stats.evidence import ROUNDING_AT_ZERO, Floats
from shotgate._stats.sequential import Verdict

# Each drawn branch takes a run of Selene and a simulation. This asks for 135 of them at the default alpha.
BRANCH_DETECT = 0.05


class BranchCheck(Check):
    """Measures one distance on the program's state, where an outcome check would have only its measurements."""

    default_allow: ClassVar[float] = 0.0
    # What the distance is, as reports name it.
    distance_name: ClassVar[str] = ""
    # Whether it reads one state, which `given` can then select.
    reads_state: ClassVar[bool] = False

    allow: NonNegative | None = None
    """The largest distance that passes."""
    detect: Positive | None = None
    """Where inputs or branches are sampled: a program wrong on this share passes with probability at most alpha."""

    @abstractmethod
    def _judge(self, program: Branches, bench: Bench, terms: Terms) -> Finding: ...

    def needs(self, terms: Terms) -> Sequence[Need]:
        return [NeedBranches()]

    def judge(self, evidence: Sequence[Evidence], terms: Terms) -> Finding:
        assert terms.bench is not None
        return self._judge(cast(Branches, evidence[0]), terms.bench, terms)

    def _validate_limits(self) -> None:
        for key in ("basis", *(() if self.reads_state else ("given", "outputs"))):
            if key in self.model_fields_set:
                raise ShotgateError(f"`{key}` doesn't apply to {self.type}.", help="Remove it.", field=(key,))
        self._validate_thresholds()

    def _validate_thresholds(self) -> None:
        if (self.allow or 0) >= 1:
            raise cannot_fail("`allow` is 1 or more", key="allow")
        if (self.detect or 0) >= 1:
            raise ShotgateError("`detect` is a share, so it must be below 1.", help="Lower it.", field=("detect",))

    def _allowed(self, terms: Terms) -> float:
        return terms.budget.allow if terms.budget else self.default_allow if self.allow is None else self.allow

    def _finding(self, distance: float, terms: Terms, witness: str | None, notes: Iterable[str], drawn: int) -> Finding:
        """`drawn` is how many branches were drawn, or 0 if all were followed."""
        allow = self._allowed(terms)
        passes = distance <= with_rounding(allow)
        return Finding(
            verdict=Verdict.PASS if passes else Verdict.FAIL,
            distance=distance,
            allow=allow,
            detect=(self.detect or BRANCH_DETECT) if drawn else None,
            quantity=Quantity(name=self.distance_name, value=distance, most=allow),
            witness=None if passes else witness,
            exact=not drawn,
            shots=drawn,
            notes=(*notes, *([drawn_note(drawn, self.detect, terms.alpha)] if drawn and passes else ())),
        )

    def _over_branches[Result](
        self, judge: Callable[[Iterable[Route]], Result], bench: Bench, terms: Terms
    ) -> tuple[Result, int]:
        """What `judge` makes of every branch, or else of a sample of them; and the size of that sample."""
        try:
            return judge([Route()]), 0
        except TooManyBranches:
            if bench.method == "exact" or bench.noisy:
                raise
        count = draws_needed(self.detect or BRANCH_DETECT, terms.alpha)
        return judge(drawn_routes(count, np.random.default_rng(terms.seed))), count


def with_rounding(allow: float) -> float:
    """The largest computed distance that passes. Even `allow: 0` must leave room for rounding."""
    return allow + (min(ROUNDING_AT_ZERO, max(allow / 1000, 1e-14)) if allow else ROUNDING_AT_ZERO)


def no_free_register(registers: Sequence[Register]) -> tuple[ShotgateError, ...]:
    """The weakness of a check that is meant to try every input, if `inputs` leaves it only one."""
    borrowed = [each for each in registers if each.borrowed and each.width]
    if not borrowed or any(each.start is None for each in borrowed):
        return ()
    hint = "Move this check to a test of its own, where `inputs` fixes only ancillas."
    return (ShotgateError("`inputs` fixes every register, so only one input was tried.", help=hint),)


def draws_needed(share: float, alpha: float) -> int:
    """How many fair draws all miss something of this share with probability at most alpha."""
    return math.ceil(math.log(alpha) / math.log1p(-share))


def drawn_routes(count: int, generator: np.random.Generator) -> Iterator[Route]:
    """The branch with the most 0s, the one with the most 1s, and this many fair draws."""
    for preferred in (0, 1, *[None] * count):
        yield Route(generator=generator, preferred=preferred)


def drawn_note(count: int, detect: float | None, alpha: float) -> str:
    """What a pass on a sample of the branches shows."""
    return (
        f"It has too many branches to follow them all, so {count:,} were drawn, besides those with the most 0s and 1s. "
        f"A bug in {100 * (detect or BRANCH_DETECT):g}% of its runs passes with a chance of at most {alpha:g}."
    )


def borrowed_registers(program: Branches, kind: str) -> list[Register]:
    """The registers of a subroutine. Raises for any other program."""
    if not any(each.borrowed and each.width for each in program.registers):
        raise ShotgateError(
            f"`{kind}` is for a subroutine, and this program takes no qubits.",
            help="Use `state` for the qubits that it returns.",
            field=("type",),
        )
    return list(program.registers)


def require_finished(branch: Branch, circumstances: str = "") -> None:
    """Raise if the branch ends before the qubits to be read are reached."""
    if branch.width is None:
        raise ProgramPanicked(
            f"The program ends in `{branch.shot.ending}`{circumstances}{branch.name()}, so it leaves no state.",
            help="Fix the cause. For `state` and `observable`, `given: completed` leaves such branches out.",
        )


def bits_of(values: Sequence[Sequence[int]], registers: Sequence[Register], endian: str) -> Bits:
    """A row of bits for each qubit of the registers, from a value for each register in each column."""
    rows = [np.zeros((0, len(values)), np.uint8)]
    for index, register in enumerate(registers):
        size = register.width // 8 + 1
        packed = np.frombuffer(b"".join([each[index].to_bytes(size, "little") for each in values]), np.uint8)
        lowest_first = np.unpackbits(packed.reshape(-1, size), axis=1, count=register.width, bitorder="little").T
        rows.append(lowest_first if endian == "little" else lowest_first[::-1])
    return np.concatenate(rows).astype(bool)


def values_of(bits: Iterable[object], registers: Sequence[Register], endian: str) -> tuple[int, ...]:
    """The value of each register, from the bits of all their qubits."""
    stream = iter(bits)
    texts = ("".join("1" if next(stream) else "0" for _ in range(each.width)) for each in registers)
    return tuple(int((text if endian == "big" else text[::-1]) or "0", 2) for text in texts)


def values_text(values: Mapping[str, int]) -> str:
    """Registers' values as a witness gives them."""
    return ", ".join(f"{name}={value}" for name, value in values.items())


def named_values(values: Sequence[int], registers: Sequence[Register]) -> dict[str, int]:
    """The values by their registers' names."""
    return {register.name: value for register, value in zip(registers, values, strict=True)}


def commonest(phases: Complexes, votes: Floats) -> int:
    """The index of the first of the phases that gets the most votes."""
    return int((np.abs(phases - phases[:, None]) < 1e-6).dot(votes).round(6).argmax())


def phase_text(ratio: complex) -> str:
    """The angle of a complex number, in units of pi."""
    turns = float(np.angle(ratio)) / math.pi
    return "pi" if abs(turns) > 1 - 1e-9 else f"{turns:.4g} pi"
