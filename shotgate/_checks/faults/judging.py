"""Judging `faults`: whether any small set of faults gives an outcome, or a distribution, that a check disallows."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace

from shotgate._checks.base import Context
from shotgate._checks.faults import wording as fault_wording
from shotgate._checks.outcomes.base import OutcomeCheck
from shotgate._checks.outcomes.vacuity import require_meaning
from shotgate._errors import NothingCounted, ShotgateError
from shotgate._model.coverage import Choice
from shotgate._model.evidence import Distribution, Outcomes
from shotgate._model.faults import (
    COLLAPSING,
    HARMFUL_SHARE,
    Chances,
    FatalFaults,
    FaultSet,
    FaultSweep,
    FaultSweeps,
    Harm,
    Search,
    Witness,
)
from shotgate._model.finding import Finding, Quantity
from shotgate._model.outcomes import MISSING, Shot, parse_key, spell
from shotgate._reading.reader import Reader, fields_of, shapes_of
from shotgate._stats.bounds import draws_needed
from shotgate._stats.sequential import Verdict

_WITNESSES_SHOWN = 3
# A smaller chance of being accepted may be the solver's rounding.
_LEAST_ACCEPTED = 1e-12


class _Judge:
    """A callable that says whether a check disallows a shot. It remembers its answers, and the shots that it couldn't
    read.
    """

    def __init__(self, check: OutcomeCheck, reader: Reader, fault_free: Outcomes) -> None:
        self.check, self.reader = check, reader
        self._shapes = shapes_of(fault_free.seen(), reader.tags)
        self._usual = {(tag, field.kinds) for shot in fault_free.seen() for tag, field in shot.fields}
        self.disallowed: dict[Shot, bool] = {}
        self.unreadable: dict[Shot, ShotgateError] = {}

    def __call__(self, shot: Shot) -> bool:
        if shot not in self.disallowed:
            try:
                self.disallowed[shot] = self._disallows(shot)
            except ShotgateError as error:
                self.disallowed[shot], self.unreadable[shot] = False, error
        return self.disallowed[shot]

    def objection(self, chances: Chances, context: Context) -> str | None:
        """A phrase on how this distribution breaks the check's limit, among the shots that meet `given`. None if it is
        within the limit.
        """
        for shot, _ in chances:
            self(shot)
        readable = {shot: chance for shot, chance in chances if shot not in self.unreadable}
        if (accepted := sum((weights := self.reader.weigh(readable)).values())) <= _LEAST_ACCEPTED:
            return None
        found = self.check.judge_exact(
            {outcome: chance / accepted for outcome, chance in weights.items()}, 0.0, context
        )
        if found is None or found.verdict is Verdict.PASS or found.quantity is None:
            return None
        among = f", in the {100 * accepted:.3g}% of shots that are accepted" if self.check.given is not None else ""
        name = "the distance" if found.quantity.name == "distance" else found.quantity.name
        return f"takes {name} to {found.quantity.value:.4g}{among}"

    def _disallows(self, shot: Shot) -> bool:
        """Whether the check disallows the shot's outcome.

        Raises ShotgateError for an outcome of a new shape, as when a retry reports a tag again. That would match no
        forbidden state, and so pass unnoticed.
        """
        reader, check = self.reader, self.check
        if (outcome := reader(shot)) is None:
            self._require_ruled_out(shot)
            return False
        strange = shapes_of([shot], reader.tags) - self._shapes
        if strange and check.keys_field and not check.whole_outcomes and self._shapes and not reader.named(*strange):
            raise ShotgateError(
                f"A shot gives `{outcome}`, which has a shape that none of `states` could match.",
                help="Report each tag of the outcome once in each shot, or use allowed_states.",
                field=(check.keys_field,),
            )
        return check.is_unwanted(outcome)

    def _require_ruled_out(self, shot: Shot) -> None:
        """Raise if the shot fails to meet `given` only because one of its tags has an unusual shape."""
        given, odd = self.check.given or {}, []
        for (tag, key), field in zip(given.items(), fields_of(shot, list(given)), strict=False):
            atoms = parse_key(key, [field.kinds])
            if atoms is None and field.kinds != MISSING and (tag, field.kinds) not in self._usual:
                odd.append((tag, field))
            elif atoms != field.atoms:
                return
        for tag, field in odd:
            raise ShotgateError(
                f"A shot reports `{tag}` as `{spell([field])}`, which `given` can neither match nor rule out.",
                help="Report that tag once in each shot, after any retries.",
                field=("given", tag),
            )


def judge_faults(
    check: OutcomeCheck,
    most: int,
    fault_free: Outcomes,
    sweeps: FaultSweeps,
    context: Context,
    plain: Callable[[], Finding],
) -> Finding:
    """The verdict of a check under every set of up to `most` faults. `plain()` gives its verdict with no fault."""
    reader, finding = Reader.of(check.view, fault_free), None
    try:
        finding = plain()
    except ShotgateError:
        # `given` may ask for what only a fault brings about, such as a raised flag.
        if fault_free.failure or not check.judges_each_outcome or any(map(reader.counts, fault_free.seen())):
            raise
    if finding and finding.verdict is Verdict.FAIL:
        return replace(finding, notes=(*finding.notes, "It fails with no fault, so none was tried."))
    judge = _Judge(check, reader, fault_free)
    share = reader.accepted(fault_free) or 1.0
    search = Search(
        most=most, is_disallowed=judge, alpha=context.alpha, counted=share, stops_at_first=not context.explain
    )
    if not check.judges_each_outcome:
        search = replace(search, objection=functools.partial(judge.objection, context=context))
    if (sweep := sweeps.search(search)).harms:
        return _failed(sweep, reader, fault_free)
    for error in judge.unreadable.values():
        error.message = f"With faults: {error.message[0].lower()}{error.message[1:]}"
        raise error
    finding = finding or _only_with_faults(judge, fault_free, context)
    if sweep.repeats and finding.exact:
        finding = replace(finding, interval=None, detect=HARMFUL_SHARE)
    # With so few repeats, even a set that spoils every accepted shot could be missed.
    if sweep.repeats and share < HARMFUL_SHARE and sweep.repeats < (needed := draws_needed(share, context.alpha)):
        note = fault_wording.too_few_accepted(share, sweep.repeats, needed)
        return replace(finding, verdict=Verdict.INCONCLUSIVE, method="sampled", uncovered=Choice.RESULTS, notes=(note,))
    return replace(
        finding,
        # A gadget may be meant to leave its qubits as they were, and faults would tell it from an empty one.
        would_pass=finding.would_pass - {"empty"},
        weaknesses=()
        if sweep.sets
        else (ShotgateError("there is no operation for a fault to hit.", field=("faults",)),),
        quantity=_fatal_sets(sweep) if finding.verdict is Verdict.PASS else finding.quantity,
        method=finding.method if sweep.repeats is None else "sampled",
        shots=max(finding.shots, sweep.shots if sweep.repeats else 0),
        notes=(*finding.notes, fault_wording.summary(sweep, context.alpha)),
    )


def _fatal_sets(sweep: FaultSweep) -> Quantity:
    return Quantity(name="fatal sets of faults", value=sweep.fatal, most=0)


def _only_with_faults(judge: _Judge, fault_free: Outcomes, context: Context) -> Finding:
    seen = Distribution(weights=dict.fromkeys(judge.disallowed, 1.0), possible=fault_free.possible)
    finding = Finding(verdict=Verdict.PASS, method="exact", tags=judge.reader.tags)
    try:
        require_meaning(
            judge.check, judge.reader, seen, replace(finding, weights=judge.reader.weigh(seen.weights)), context
        )
    except NothingCounted as error:
        error.message = "No shot met `given`, even with faults, so nothing was checked."
        raise
    return replace(finding, accepted=0.0, notes=("Only shots with faults meet `given`.",))


def _failed(sweep: FaultSweep, reader: Reader, fault_free: Outcomes) -> Finding:
    witnesses = list(_smallest(sweep, reader))
    route = witnesses[0].harm.route
    places = {
        fault
        for harm in sweep.harms
        for faults in harm.sets
        for fault in faults
        if route.passes(harm.route, fault.operation)
    }
    return Finding(
        verdict=Verdict.FAIL,
        quantity=_fatal_sets(sweep),
        witness=fault_wording.witness(witnesses[0]),
        method="exact" if sweep.repeats is None else "sampled",
        shots=sweep.shots if sweep.repeats else 0,
        tags=reader.tags,
        notes=(fault_wording.summary(sweep),),
        fatal_faults=FatalFaults(
            witnesses=witnesses, places=sorted(places), harms=sweep.harms, fatal_stacks=sweep.fatal_stacks
        ),
    )


def _smallest(sweep: FaultSweep, reader: Reader) -> Iterator[Witness]:
    """Witnesses for the simplest few fatal sets of faults, each at different operations."""

    def plainness(found: tuple[FaultSet, Harm]) -> tuple[int, int, int, FaultSet]:
        faults, harm = found
        operations = [harm.route.operations[fault.operation] for fault in faults]
        # Two-qubit gates fail most often, and are the ones that the user wrote.
        lone_gates = sum(len(operation.wires) == 1 and operation.kind not in COLLAPSING for operation in operations)
        letters = sum(fault.pauli.bit_count() for fault in faults)
        return len(faults), lone_gates, letters, faults

    shown: set[tuple[int, ...]] = set()
    fatal = [(faults, harm) for harm in sweep.harms for faults in harm.sets]
    for faults, harm in sorted(fatal, key=plainness):
        if len(shown) < _WITNESSES_SHOWN and (where := tuple(fault.operation for fault in faults)) not in shown:
            shown.add(where)
            what = f"makes the program {harm.breakdown}" if harm.breakdown else harm.objection
            yield Witness(faults=faults, harm=harm, consequence=what or f"gives the outcome {reader(harm.shot)}")
