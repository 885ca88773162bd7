"""Whether a check on outcomes would also have passed on random ones, or on a subroutine that does nothing."""

import contextlib

from shotgate._checks.base import Terms
from shotgate._checks.reading import Reader, shapes_of
from shotgate._checks.vacuity import unpinned_bits
from shotgate._errors import ShotgateError
from shotgate._model.evidence import Outcomes
from shotgate._model.experiment import NeedOutcomes
from shotgate._model.finding import Finding, Impostor
from shotgate._model.outcomes import EXIT, PANIC


def impostors(reader: Reader, evidence: Outcomes, finding: Finding, terms: Terms) -> frozenset[Impostor]:
    """What else would pass, judged in the way that gave this finding."""
    found: set[Impostor] = set()
    # An impostor whose outcomes the check can't even read hasn't passed.
    with contextlib.suppress(ShotgateError):
        if _passes_on_random(reader, evidence, finding, terms):
            found.add("random")
    with contextlib.suppress(ShotgateError):
        if _passes_on_empty(reader, finding, terms):
            found.add("empty")
    return frozenset(found)


def _passes_on_random(reader: Reader, evidence: Outcomes, finding: Finding, terms: Terms) -> bool:
    shapes = shapes_of(filter(reader.counts, evidence.seen()), reader.tags)
    if len(shapes) == 1 and (bits := unpinned_bits(reader, *shapes)) is not None:
        return reader.check.passes_on_random_bits(bits, reader.named(*shapes).values(), finding, terms)
    if evidence.repertoire.declared_tags is None:
        return False
    # Numbers have no uniform distribution, so each value that some measurement results lead to counts once.
    completed = [shot for shot in evidence.conceivable() if not shot.ending]
    outcomes = reader.weigh(dict.fromkeys(completed, 1.0)).keys() - {EXIT, PANIC}
    return len(outcomes) > 1 and reader.check.would_pass(dict.fromkeys(sorted(outcomes), 1.0), finding, terms)


def _passes_on_empty(reader: Reader, finding: Finding, terms: Terms) -> bool:
    empty = terms.bench and terms.bench.empty_body_outcomes(NeedOutcomes(basis=reader.check.read_basis))
    if not empty or not (weights := reader.weigh(empty.weights)):
        return False
    return reader.check.would_pass(weights, finding, terms)
