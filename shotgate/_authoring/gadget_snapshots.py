"""A program's tolerance of faults, as assertions that would pin it down."""

import contextlib
from collections.abc import Iterator

from shotgate._authoring.subroutine_snapshots import Pinned, holds
from shotgate._backends.choosing import gather
from shotgate._engine.evaluating import Pass
from shotgate._engine.programs import Build, ProgramKey
from shotgate._model.basis import Basis
from shotgate._model.evidence import Distribution, Shots
from shotgate._model.experiment import NeedOutcomes
from shotgate._model.outcomes import spell

_SHOTS, _MOST_TAGS = 256, 6


def pin_tolerance(build: Build) -> list[Pinned]:
    """Each tag that no single fault changes, alone or unless another tag flags it. Call it only in a worker."""
    build = build.including([ProgramKey(Basis())])
    constants = dict(list(_constant_tags(build))[-_MOST_TAGS:])

    def pinned(tag: str, given: object) -> Pinned:
        fields = {"type": "allowed_states", "name": f"{tag}-tolerates-a-fault", "outputs": [tag]}
        return Pinned(
            comment=f"No single fault changes `{tag}`{', in the shots that are kept' if given else ''}.",
            fields=fields | ({"given": given} if given else {}) | {"states": [constants[tag]], "faults": 1},
        )

    for flagged in (False, True):
        others = {tag: {name: its for name, its in constants.items() if flagged and name != tag} for tag in constants}
        candidates = (pinned(tag, given) for tag, given in others.items() if given or not flagged)
        if found := [each for each in candidates if holds(build, each)]:
            return found
    return []


def _constant_tags(build: Build) -> Iterator[tuple[str, str]]:
    """The tags that seem to have one value without noise, with that value."""
    need = NeedOutcomes(shots=_SHOTS)
    with contextlib.closing(gather(Pass(build=build, assertions=()).experiment(need, "tolerance"), need)) as evidence:
        assert isinstance(evidence, Shots | Distribution)
        if isinstance(evidence, Shots):
            evidence.draw_up_to(_SHOTS)
    shots = [dict(shot.fields) for shot in evidence.weights]
    for tag, field in shots[0].items():
        if all(shot.get(tag) == field for shot in shots):
            yield tag, spell([field])
