"""Noticing a branch that only a fault would take, such as a correction or a retry."""

import textwrap
from collections import Counter

from shotgate import _cost_model as cost_model
from shotgate._authoring.snapshots import Snapshot, snapshot_key
from shotgate._authoring.writing import to_yaml
from shotgate._backends.outcomes.selene import shot_cost
from shotgate._engine.evaluating import Pass
from shotgate._engine.programs import Build
from shotgate._model.circuit import Kind
from shotgate._model.experiment import NeedOutcomes
from shotgate._model.faults import Fault
from shotgate._selene.injecting import Injection, Injector, steps_on

# Up to this many shots show the paths that need no fault, and as many have a read-out flipped.
_SHOTS = 512
# With fewer shots than this on some path, there may well be others that no shot happened to take.
_WELL_TRODDEN = 8
_STATES_SUGGESTED = 16


def has_dormant_branch(build: Build) -> bool:
    """Whether one flipped read-out leads down a path that no ideal shot was seen to take. Call it only in a worker."""
    key = snapshot_key(build.test, "Z")
    experiment = Pass(build=build.including([key]), assertions=()).experiment(NeedOutcomes(), "dormant branches")
    injector, count = Injector(experiment), min(_SHOTS, int(cost_model.DORMANT_BRANCH_SHOTS / shot_cost(experiment)))
    shots = injector.run([Injection(seed) for seed in range(count)])
    paths = Counter((shot.route.digest, shot.shot.ending) for shot in shots)
    if min(paths.values(), default=0) < _WELL_TRODDEN:
        return False
    one_of_each = {shot.route.digest: (seed, shot.route) for seed, shot in enumerate(shots)}
    flips = [
        Injection(seed, steps_on(route, (Fault(index, 1),)))
        for seed, route in one_of_each.values()
        for index in route.collapses
        if route.operations[index].kind is Kind.MEASURE
    ]
    return any((shot.route.digest, shot.shot.ending) not in paths for shot in injector.run(flips[:count]))


def fault_suggestion(snapshot: Snapshot) -> str:
    """An assertion for a new suite, as a comment, since only the user knows which outcomes a fault may give."""
    states = sorted(snapshot.shares)[:_STATES_SUGGESTED]
    assertion = to_yaml([{"type": "allowed_states", "states": states, "faults": 1}])
    advice = (
        "The program has a branch that no ideal shot takes, so nothing above tests it. If it handles errors,\n"
        "add this, with `outputs` and `given` to say which outcomes no single fault may change:\n"
    )
    return textwrap.indent(advice + assertion, "# ")
