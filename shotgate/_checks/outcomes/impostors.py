"""Whether a check on outcomes would also have passed on random ones, or on a subroutine that does nothing."""

import contextlib

from shotgate._checks.base import Context
from shotgate._checks.outcomes.criteria import OutcomeCriteria
from shotgate._checks.outcomes.vacuity import unpinned_bits
from shotgate._errors import ShotgateError
from shotgate._model.evidence import Outcomes
from shotgate._model.experiment import NeedOutcomes
from shotgate._model.finding import Finding, Impostor
from shotgate._model.outcomes import EXIT, PANIC
from shotgate._reading.reader import Reader, shapes_of


def impostors(
    check: OutcomeCriteria, reader: Reader, evidence: Outcomes, finding: Finding, context: Context
) -> frozenset[Impostor]:
    """What else would pass, judged in the way that gave this finding."""
    found: set[Impostor] = set()
    # An impostor whose outcomes the check can't even read hasn't passed.
    with contextlib.suppress(ShotgateError):
        if _passes_on_random(check, reader, evidence, finding, context):
            found.add("random")
    with contextlib.suppress(ShotgateError):
        if passes_on_empty(check, reader, finding, context):
            found.add("empty")
    return frozenset(found)


def _passes_on_random(
    check: OutcomeCriteria, reader: Reader, evidence: Outcomes, finding: Finding, context: Context
) -> bool:
    # The program may work out its outcomes from random results, as one that scores a cut of a graph does.
    derived = reader.weigh(evidence.possible.from_coins())
    if len(derived) > 1 and check.would_pass(derived, finding, context):
        return True
    shapes = shapes_of(filter(reader.counts, evidence.seen()), reader.tags)
    if len(shapes) == 1 and (bits := unpinned_bits(check, reader, *shapes)) is not None:
        return check.passes_on_random_bits(bits, reader.named(*shapes).values(), finding, context)
    if evidence.possible.declared_tags is None:
        return False
    # Numbers have no uniform distribution, so each value that some measurement results lead to counts once.
    completed = [shot for shot in evidence.conceivable() if not shot.ending]
    outcomes = reader.weigh(dict.fromkeys(completed, 1.0)).keys() - {EXIT, PANIC}
    return len(outcomes) > 1 and check.would_pass(dict.fromkeys(sorted(outcomes), 1.0), finding, context)


def passes_on_empty(check: OutcomeCriteria, reader: Reader, finding: Finding, context: Context) -> bool:
    """Whether it would pass if the subroutine did nothing."""
    empty = context.subject and context.subject.empty_body_outcomes(NeedOutcomes(basis=check.read_basis))
    if not empty or not (weights := reader.weigh(empty.weights)):
        return False
    return check.would_pass(weights, finding, context)
