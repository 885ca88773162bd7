"""The assertion on the expectation of a sum of Paulis, such as an energy."""

import contextlib
import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, cast

from shotgate._checks.averages import Mean
from shotgate._checks.base import Measured, Terms
from shotgate._checks.drawing import Draws, Take
from shotgate._checks.judging import accepted_share
from shotgate._checks.leakage import AllowedStates
from shotgate._checks.pauli_sums import Group, constant_and_spread, estimates, grouped, read_terms
from shotgate._checks.reading import Reader
from shotgate._checks.specifications import SpecificationField, is_written, require_length, value_of
from shotgate._checks.state_reading import Acceptance, StateCheck
from shotgate._checks.validation import validated
from shotgate._checks.values import NonNegative, Real
from shotgate._errors import NothingCounted, ShotgateError
from shotgate._model.amplitudes import TooEntangled
from shotgate._model.basis import Basis
from shotgate._model.bench import Bench
from shotgate._model.branches import Branches, CannotFollow, Route
from shotgate._model.evidence import Distribution, Evidence, Outcomes, Shots
from shotgate._model.experiment import NeedOutcomes
from shotgate._model.finding import Aside, Finding, Impostor
from shotgate._model.outcomes import EXIT
from shotgate._model.registers import Register
from shotgate._stats.sequential import Verdict

# Past this many entangled qubits, sampling is tried instead: a Clifford program is then far cheaper on Stim.
_MOST_ENTANGLED = 24


class _Expectation(Mean):
    """An observable's bounds, with the statistics of any other bounded mean."""

    def _noun(self) -> str:
        return "the observable"

    @functools.cached_property
    def reads_every_digit(self) -> bool:
        return True


class _Sampling:
    """The program's outcomes in the basis of each group of terms."""

    def __init__(self, terms: Mapping[str, float], evidence: Sequence[Outcomes], reader: Reader) -> None:
        self._terms, self._groups, self._evidence, self._reader = terms, grouped(terms), evidence, reader

    def exact_value(self) -> float | None:
        """The expectation, if every basis was solved."""
        if not all(isinstance(each, Distribution) for each in self._evidence):
            return None
        value = constant_and_spread(self._terms)[0]
        for group, each in zip(self._groups, self._evidence, strict=True):
            if not (total := math.fsum((table := self._reader.weigh(each.weights)).values())):
                raise _nothing_counted()
            value += math.fsum(group.value(outcome) * weight for outcome, weight in table.items()) / total
        return value

    def streams(self, seed: int) -> list[Shots]:
        """A stream of shots for each basis."""
        return [each.sampled(seed + index) for index, each in enumerate(self._evidence, 1)]

    def taking(self, streams: Sequence[Shots], seed: int, most: int) -> Take:
        """Estimates from this many shots at most."""
        takes = [Draws(self._reader, stream, most, seed + index).take for index, stream in enumerate(streams, 1000)]
        return estimates(self._terms, self._groups, takes, seed, most)

    def look_down_unvisited_paths(self, streams: Sequence[Shots], most: int) -> None:
        """Raise if the shots that a pass must have seen hold a panic, or an outcome that can't be read."""
        for group, stream in zip(self._groups, streams, strict=True):
            stream.look_for_panics(most)
            for outcome in self._reader.weigh(stream.weights):
                group.value(outcome)

    def accepted(self) -> float | None:
        """The share of shots that `given` accepted, in the basis where that was least."""
        shares = (accepted_share(self._reader, each) for each in self._evidence)
        return min((share for share in shares if share is not None), default=None)


class _Exact(NamedTuple):
    value: float
    accepted: float | None


def _nothing_counted() -> NothingCounted:
    hint = "Check its tags and values against what the program reports."
    return NothingCounted("Too few shots met `given`, so nothing was checked.", help=hint, field=("given",))


class Observable(StateCheck):
    """The expectation of a sum of Paulis is within bounds, in its own units."""

    bound_fields = ("min", "max", "equals")
    threshold_fields = ("allow", "detect", "tolerance")

    type: Literal["observable"] = "observable"
    terms: SpecificationField
    """The coefficient of each product of Paulis, with the first qubit on the left; a .json file; or file.py:name."""
    min: Real | None = None
    max: Real | None = None
    equals: Real | None = None
    tolerance: NonNegative | None = None
    """How far from `equals` is allowed."""

    def _validate_thresholds(self) -> None:
        if self.equals is not None and self.tolerance is None and self.allow is None:
            message = "`equals` needs a `tolerance`, in the observable's own units."
            raise ShotgateError(message, help="Add one, such as 0.0016 for chemical accuracy.", field=("equals",))
        limits = [abs(getattr(self, key) or 0) for key in (*self.bound_fields, *self.threshold_fields)]
        # Terms that aren't at hand are taken to have room for any bounds.
        self._bounded(read_terms(self.terms.value) if is_written(self.terms) else {"Z": 1 + 4 * sum(limits)})

    def _bounded(self, terms: Mapping[str, float]) -> _Expectation:
        constant, spread = constant_and_spread(terms)
        limits = {key: getattr(self, key) for key in (*self.bound_fields, *self.threshold_fields)}
        return validated(_Expectation, {"range": (constant - spread, constant + spread), **limits})

    def describe(self) -> str:
        limits = (("=", self.equals), (">=", self.min), ("<=", self.max))
        return "the observable " + " and ".join(f"{sign} {value:.10g}" for sign, value in limits if value is not None)

    def relaxation(self, allow: float, drift: float) -> str | None:
        if allow <= (written := self.tolerance or self.allow or 0.0):
            return None
        return f"The budget accepts {drift:.3g} past the bounds, and up to {allow:.3g}. The suite allows {written:g}."

    def _judge(self, program: Branches, bench: Bench, terms: Terms) -> Finding:
        paulis = read_terms(value_of(self.terms, "terms", bench))
        bounded = self._bounded(paulis)
        need = NeedOutcomes(shots=bounded.forecast(terms), precise=bounded.is_sharpened(terms))
        with self._observed(paulis, program, bench, need) as found:
            if isinstance(found, _Exact):
                exact = bounded.judge_exact({repr(found.value): 1.0}, 0.0, terms)
                assert exact is not None
                finding = replace(exact, accepted=found.accepted)
            else:
                streams = found.streams(terms.seed)
                terms = bounded.fitted(terms, max(stream.shot_cost for stream in streams))
                finding = self._sampled(bounded, found, streams, terms)
        if finding.verdict is Verdict.PASS and terms.explain:
            values: dict[Impostor, float] = {"random": constant_and_spread(paulis)[0]}
            if empty := self._empty_body(program):
                with contextlib.suppress(NothingCounted):
                    values["empty"] = self._from_state(paulis, empty, bench).value
            passing = (name for name, value in values.items() if bounded.would_pass({repr(value): 1.0}, finding, terms))
            finding = replace(finding, would_pass=frozenset(passing))
        return replace(finding, weights={})

    def _sampled(self, bounded: _Expectation, sampling: _Sampling, streams: Sequence[Shots], terms: Terms) -> Finding:
        finding = bounded.judge_sample(sampling.taking(streams, terms.seed, terms.max_shots), terms)
        if not finding.weights:
            raise _nothing_counted()
        if finding.verdict is not Verdict.FAIL:
            sampling.look_down_unvisited_paths(streams, terms.max_shots)
        bases = len(streams)
        notes = (*finding.notes, Aside(f"Sampled, with its terms in {bases:,} {'basis' if bases == 1 else 'bases'}."))
        return replace(finding, shots=int(sum(finding.weights.values())), notes=notes, accepted=sampling.accepted())

    def own_drift(self, evidence: Sequence[Evidence], terms: Terms, shots: int) -> Measured:
        assert terms.bench is not None
        paulis = read_terms(value_of(self.terms, "terms", terms.bench))
        rule = self._bounded(paulis).rule(terms.alpha)
        with self._observed(paulis, cast(Branches, evidence[0]), terms.bench, NeedOutcomes(shots=shots)) as found:
            if isinstance(found, _Exact):
                counts: Mapping[str, float] = {repr(found.value): 1.0}
            else:
                counts = found.taking(found.streams(terms.seed), terms.seed, shots)(shots)
        if not counts:
            raise _nothing_counted()
        drift, exact = rule.distance(counts), isinstance(found, _Exact)
        return Measured(
            drift=drift,
            bound=drift if exact else rule.upper_bound(counts),
            least_allow=rule.allow,
            gap=rule.detect - rule.allow,
            largest=max(rule.distance({repr(end): 1.0}) for end in self._bounded(paulis).range),
            shots=0 if exact else shots,
        )

    @contextlib.contextmanager
    def _observed(
        self, paulis: Mapping[str, float], program: Branches, bench: Bench, need: NeedOutcomes
    ) -> Iterator[_Exact | _Sampling]:
        """The exact value where it can be had, and else the shots to estimate it from."""
        registers, first = self._registers_read(program), next(iter(paulis))
        if registers:
            require_length(first, sum(each.width for each in registers), ("terms", first))
        value = None
        # Under noise the value is the one that measuring would give, with the errors of the read-out.
        if self.tag or not (bench.noisy or bench.method == "sampled"):
            try:
                value = self._from_state(paulis, program, bench)
            except (CannotFollow, TooEntangled):
                if self.tag or bench.method == "exact":
                    raise
        with contextlib.ExitStack() as stack:
            if value is None:
                tags = tuple(each.name for each in registers if each.width)
                needs = [replace(need, basis=self._basis(each, registers)) for each in grouped(paulis)]
                # Any check that takes whole outcomes will do for spelling them.
                spelling = AllowedStates(states=(EXIT,)).model_copy(update={"outputs": tags, "given": self.given})
                evidence = [stack.enter_context(bench.outcomes(each)) for each in needs]
                sampling = _Sampling(paulis, evidence, Reader(spelling, tags))
                if (solved := sampling.exact_value()) is not None:
                    value = _Exact(solved, sampling.accepted())
            yield sampling if value is None else value

    def _basis(self, group: Group, registers: Sequence[Register]) -> Basis:
        letters = iter(group.basis.replace("I", "Z"))
        by_tag = {each.name: "".join(itertools.islice(letters, each.width)) for each in registers}
        rotated = {tag: its for tag, its in by_tag.items() if its.strip("Z")}
        if both := rotated.keys() & (self.given or {}).keys():
            message = f"`{min(both)}` can't both serve `given` and be sampled in another basis."
            raise ShotgateError(message, help="Leave it out of `outputs`.", field=("given",))
        return Basis.of(rotated or "Z", tuple(by_tag), frozenset(self.given or ()))

    def _from_state(self, paulis: Mapping[str, float], program: Branches, bench: Bench) -> _Exact:
        value, acceptance = 0.0, Acceptance()
        for reading in self._readings(program, [Route()], bench.endian, acceptance, _MOST_ENTANGLED):
            for letters, coefficient in paulis.items():
                require_length(letters, len(reading.qubits), ("terms", letters))
                [mean] = reading.state.expectation(dict(zip(reading.qubits, letters, strict=True)))
                value += reading.chance * coefficient * mean
        return _Exact(float(value / acceptance.met), self._accepted(acceptance))
