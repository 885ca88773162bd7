"""The family of checks on the one state that a program prepares."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, cast

from shotgate._checks.base import Terms
from shotgate._checks.branch_check import BranchCheck, bits_of, draws_needed, require_finished
from shotgate._checks.reading import fields_of
from shotgate._checks.values import Name, suggestion
from shotgate._errors import NothingCounted, ShotgateError
from shotgate._model.amplitudes import MOST_QUBITS, Amplitudes, TooEntangled
from shotgate._model.bench import Bench
from shotgate._model.branches import Branch, Branches, CannotFollow, Route, empty_body
from shotgate._model.evidence import Evidence
from shotgate._model.experiment import NeedOutcomes
from shotgate._model.finding import Finding
from shotgate._model.outcomes import BIT, parse_key
from shotgate._model.registers import Register, places
from shotgate._stats.sequential import Verdict

# A value of a register that is less likely than this doesn't meet `given`.
_IMPOSSIBLE = 1e-13
# Where the paths after a tag can't all be followed, a panic in this share of shots must be found.
_PANIC_SHARE = 0.01


class Reading(NamedTuple):
    """A branch that meets `given`: its state, the qubits that are read, and the share of the branch that meets it."""

    branch: Branch
    state: Amplitudes
    qubits: list[int]
    share: float

    @property
    def chance(self) -> float:
        """The probability of getting here."""
        return self.branch.mass * self.share


@dataclass
class Acceptance:
    """How much of a program's probability has been read, and how much of that met `given`."""

    seen: float = 0.0
    met: float = 0.0


class StateCheck(BranchCheck):
    """Reads a subroutine's registers, the qubits that a program returns, or those of a `state_output`."""

    can_be_calibrated = True
    reads_state: ClassVar[bool] = True

    tag: Name | None = None
    """Read the qubits of the `state_output` with this tag."""

    def _registers_read(self, program: Branches) -> list[Register]:
        """Those in `outputs`, or else all that `given` doesn't name. Empty with a `tag`."""
        if self.tag:
            return []
        known = {each.name: each for each in program.registers}
        for name in self.outputs or ():
            if name not in known:
                message = f"`outputs` chooses the registers that {self.type} reads, and there is no `{name}`."
                raise ShotgateError(message, help=suggestion(name, known, "registers"), field=("outputs",))
        read = [known[name] for name in self.outputs or known if self.outputs or name not in (self.given or ())]
        if not any(each.width for each in read):
            raise ShotgateError(
                "The program leaves no qubits to read.",
                help="Name a function that takes or returns qubits, or read a `state_output` with `tag`.",
                field=("type",),
            )
        return read

    def judge(self, evidence: Sequence[Evidence], terms: Terms) -> Finding:
        finding, program = super().judge(evidence, terms), cast(Branches, evidence[0])
        assert terms.bench is not None
        if finding.verdict is Verdict.PASS and self.tag and self.given is None:
            _look_for_later_panics(program, terms.bench, terms)
        return finding

    def _empty_body(self, program: Branches) -> Branches | None:
        """The subroutine with nothing in it. None for another program, or if it would have nothing to read."""
        is_subroutine = program.registers and all(each.borrowed for each in program.registers)
        names = {each.name for each in program.registers}
        readable = not self.tag and names >= set(self.given or ())
        return empty_body(program.registers) if is_subroutine and readable else None

    def _accepted(self, acceptance: Acceptance) -> float | None:
        return None if self.given is None else acceptance.met / acceptance.seen

    def _readings(
        self,
        program: Branches,
        routes: Iterable[Route],
        endian: str,
        acceptance: Acceptance,
        most_qubits: int = MOST_QUBITS,
    ) -> Iterator[Reading]:
        """Each branch that meets `given`. Raises if none does."""
        start = _start(program, endian, most_qubits)
        where, found = {} if self.tag else places(program.registers), False
        read = [qubit for each in self._registers_read(program) for qubit in where[each.name]]
        for route in routes:
            route = replace(route, tag=self.tag, stops_at_tag=self.given is None, keeps_discarded=True)
            for branch in program.follow(start, route):
                # A branch that was drawn fairly counts once, whatever its chance.
                weight = branch.mass if route.generator is None else float(route.preferred is None)
                acceptance.seen += weight
                if not self._reports_given(branch, where):
                    continue
                if self.tag and branch.width is None and not branch.shot.ending:
                    message = f"The program has no `state_output` with the tag `{self.tag}`{branch.name()}."
                    raise ShotgateError(message, help="Correct `tag`, or add `given`.", field=("tag",))
                require_finished(branch)
                if share := self._select(state := branch.state.copy(), where):
                    found = True
                    acceptance.met += weight * share
                    yield Reading(branch, state, read or list(range(branch.width or 0)), share)
        if not found:
            hint = "Check its tags and values against what the program reports."
            raise NothingCounted("No branch met `given`, so nothing was checked.", help=hint, field=("given",))

    def _reports_given(self, branch: Branch, registers: dict[str, range]) -> bool:
        if self.given is None:
            return True
        tags = [tag for tag in self.given if tag not in registers]
        if branch.shot.ending and (not tags or len(tags) < len(self.given)):
            return False
        fields = zip(tags, fields_of(branch.shot, tags), strict=False)
        return all(parse_key(self.given[tag], [field.kinds]) == field.atoms for tag, field in fields)

    def _select(self, state: Amplitudes, registers: dict[str, range]) -> float:
        """Keep the part of the state in which the registers that `given` names have their values. Gives its chance."""
        share = 1.0
        for name, key in (self.given or {}).items():
            if name not in registers:
                continue
            if (bits := parse_key(key, [BIT * len(registers[name])])) is None:
                hint = "Write a bit for each of its qubits, with the first on the left."
                raise ShotgateError(f"`{name}` can't be `{key}`.", help=hint, field=("given", name))
            for qubit, bit in zip(registers[name], map(int, bits), strict=True):
                if (chance := float(state.chances(qubit)[bit, 0])) < _IMPOSSIBLE:
                    return 0.0
                state.collapse(qubit, bit)
                share *= chance
        return share


def _start(program: Branches, endian: str, most_qubits: int = MOST_QUBITS) -> Amplitudes:
    borrowed = [each for each in program.registers if each.borrowed]
    bits = bits_of([[each.start or 0 for each in borrowed]], borrowed, endian)
    return Amplitudes.of_bits(bits, most_qubits=most_qubits)


def _look_for_later_panics(program: Branches, bench: Bench, terms: Terms) -> None:
    """A state is read at its tag, and the program may panic after that. Raises if it does."""
    try:
        for _ in program.follow(_start(program, bench.endian), Route(keeps_discarded=True)):
            pass
    except (CannotFollow, TooEntangled):
        shots = draws_needed(_PANIC_SHARE, terms.alpha)
        with bench.outcomes(NeedOutcomes(shots=shots)) as outcomes:
            outcomes.sampled(terms.seed).draw_up_to(shots)
