"""Getting evidence from the cheapest backend that is sound for it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from shotgate._backends.base import Backend, Declined
from shotgate._backends.catalog import BACKENDS
from shotgate._backends.repertoire import PILOT_SIZES, repertoire_of
from shotgate._errors import ShotgateError
from shotgate._model.evidence import Distribution, Evidence, OperationCounts, Outcomes, Shots
from shotgate._model.experiment import Experiment, Need, NeedOutcomes
from shotgate._model.finding import Aside

# Allowances for exact backends, in modelled seconds. Up to the first, only the reference's cost is consulted.
_PATIENCE, _INSISTENCE = 5.0, 60.0
# However many shots a check would take, solving is worth no more than this many.
_MOST_SHOTS_AVOIDED = 200_000
# Shots that hold a small limit are worth avoiding however many they are, but a failure mustn't wait longer than this.
_MOST_FOR_PRECISION = 20.0
# Where paths were left unvisited, this many shots are drawn even if the checks need fewer. A panic in 1% of shots
# then escapes once in a thousand runs. Slow programs get what fits in the modelled seconds.
_SAFETY_SHOTS, _SAFETY_SECONDS = 688, 3.0


class _Offer(NamedTuple):
    cost: float
    backend: Backend


def gather(experiment: Experiment, need: Need) -> Evidence:
    """The evidence: exact if that is sound and costs under half of what sampling would, and sampled otherwise."""
    evidence = _gather(experiment, need)
    if isinstance(evidence, Outcomes):
        shows_all = isinstance(evidence, Distribution) and experiment.noise is None
        evidence.repertoire = repertoire_of(experiment, None if shows_all else _pilot)
        if computed := evidence.computed():
            computed.repertoire = evidence.repertoire
    return evidence


def _pilot(experiment: Experiment) -> Shots:
    need = NeedOutcomes(shots=PILOT_SIZES[-1])
    offers, _ = _offers(experiment, need, _serving(experiment, need, exact=False))
    shots = offers[0].backend.produce(experiment, need, math.inf)
    assert isinstance(shots, Shots)
    return shots


def _serving(experiment: Experiment, need: Need, *, exact: bool) -> list[Backend]:
    return [backend for backend in BACKENDS if backend.exact == exact and backend.serves(experiment, need)]


def _offers(experiment: Experiment, need: Need, backends: Sequence[Backend]) -> tuple[list[_Offer], list[Declined]]:
    """What each would cost, cheapest first, and why the others declined."""
    offers, refusals = list[_Offer](), []
    for backend in backends:
        ceiling = min((offer.cost for offer in offers), default=math.inf)
        try:
            offers.append(_Offer(backend.cost(experiment, need, ceiling), backend))
        except Declined as refusal:
            refusals.append(refusal)
    return sorted(offers, key=lambda offer: offer.cost), refusals


def _solve(experiment: Experiment, need: Need, solvers: Sequence[Backend], allowance: float) -> Evidence | Declined:
    refusal = None
    for backend in solvers:
        try:
            return backend.produce(experiment, need, max(allowance, backend.least_allowance))
        except Declined as declined:
            refusal = refusal or declined
    assert refusal is not None
    return refusal


def _gather(experiment: Experiment, need: Need) -> Evidence:
    samplers = _serving(experiment, need, exact=False)
    solvers = _serving(experiment, need, exact=True) if experiment.method != "sampled" or not samplers else []
    insists = experiment.method == "exact" or not samplers
    solved = _solve(experiment, need, solvers, _INSISTENCE if insists else 0.0) if solvers else None
    if isinstance(solved, Evidence):
        return solved
    if solved and insists and (experiment.noise is None or not samplers):
        raise _not_exact(solved, has_alternative=bool(samplers))

    def worth(offers: Sequence[_Offer]) -> float:
        if not offers:
            return _INSISTENCE
        if need.precise:
            return min(offers[0].cost / 2, _MOST_FOR_PRECISION)
        return offers[0].cost / 2 * min(1.0, _MOST_SHOTS_AVOIDED / max(need.shots, 1))

    # Pricing the faster samplers takes time of its own, so solving first gets a try against the reference's price.
    if solved and solved.partial:
        solved = _solve(experiment, need, solvers, min(_PATIENCE, worth(_offers(experiment, need, samplers[:1])[0])))
        if isinstance(solved, Evidence):
            return solved
    offers, refusals = _offers(experiment, need, samplers)
    if solved and solved.partial and worth(offers) > _PATIENCE:
        solved = _solve(experiment, need, solvers, worth(offers))
        if isinstance(solved, Evidence):
            return solved
    for offer in offers:
        try:
            evidence = offer.backend.produce(experiment, need, math.inf)
        except Declined as refusal:
            refusals.append(refusal)
        else:
            return _explained(evidence, experiment, solved, refusals)
    reasons = "; ".join(refusal.reason for refusal in refusals)
    raise ShotgateError(f"Shotgate can't judge this check: {reasons or 'no backend serves it'}.")


def _left_over(partial: Distribution | None) -> str:
    return (
        f", and {100 * partial.unvisited:.2g}% of the probability was left unvisited"
        if partial and partial.weights
        else ""
    )


def _not_exact(declined: Declined, *, has_alternative: bool) -> ShotgateError:
    return ShotgateError(
        f"The program can't be solved exactly: {declined.reason}{_left_over(declined.partial)}.",
        help="Use `method: auto`, which samples such programs." if has_alternative else None,
        field=("method",),
    )


def _explained(
    evidence: Evidence, experiment: Experiment, unsolved: Declined | None, refusals: Sequence[Declined]
) -> Evidence:
    """Sampled evidence, with notes on why it is sampled and with whatever was computed first."""
    if unsolved:
        left_over = _left_over(unsolved.partial)
        note = f"Sampled, because {unsolved.reason}{left_over}."
        # What wasn't visited bears on the verdict, so it is no aside.
        evidence.notes.append(note if left_over else Aside(note))
    if experiment.noise:
        reasons = [refusal.reason for refusal in refusals if not unsolved or refusal.reason != unsolved.reason]
        evidence.notes += [f"Selene drew every shot, because {reason}." for reason in reasons]
    if experiment.program.binary.traits.reads_shot_number:
        evidence.notes.append("The program reads the shot number, and the guarantee assumes that shots are alike.")
    if isinstance(evidence, OperationCounts) and unsolved:
        # They count towards the worst shot, though no shot that was drawn took them.
        weights = {**dict.fromkeys(unsolved.costs, 0.0), **evidence.costs.weights}
        evidence.costs = replace(evidence.costs, weights=weights)
    if isinstance(evidence, Shots) and unsolved and unsolved.partial:
        evidence.partial = unsolved.partial
        evidence.least = min(_SAFETY_SHOTS, int(_SAFETY_SECONDS / evidence.shot_cost))
    return evidence
