"""The sweep for Clifford programs, which runs one set of faults for each effect that sets can have."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shotgate._backends.faults.effects import Effects, effects_on
from shotgate._backends.faults.running import SweepRunner, unrepeatable
from shotgate._backends.faults.tally import Tally
from shotgate._model.faults import FaultSet, Route
from shotgate._selene.injecting import Injected, Injection, steps_on


class _FaultBranch(NamedTuple):
    """The shots whose first `settled` collapses fall as this one's did, under faults whose effect there is `so_far`."""

    shot: Injected
    # The faults that this shot met.
    faults: FaultSet = ()
    settled: int = 0
    so_far: int = 0
    # The chance of the coins that were chosen on the way here.
    chance: float = 1.0


class _EffectTry(NamedTuple):
    # Tells apart two branches that begin alike, in different draws of the coins.
    serial: int
    branch: _FaultBranch
    effect: int
    sets: Sequence[FaultSet]
    # The coins from `settled` on, and how they are to fall.
    coins: Sequence[int]
    sides: Sequence[int]


def shots_for_one_draw(route: Route, most: int) -> int:
    """About how many shots the sweep takes on this route, for one fall of its coins. Raises NotClifford."""
    effects = len(effects_on(route).alike.keys() - {0})
    return sum(math.comb(effects, size) for size in range(most + 1))


def sweep(runner: SweepRunner, tally: Tally, roots: Sequence[tuple[int, Injected]], *, exact: bool) -> None:
    """Try every effect, with every fall of the coins if `exact`, or else one for each root. Raises NotClifford."""
    branches = [_FaultBranch(shot) for _, shot in roots]
    effects_seen: defaultdict[Route, set[int]] = defaultdict(set)

    def note(effect: int, sets: Sequence[FaultSet], shot: Injected) -> None:
        tally.add((shot.route, effect), sets, shot)
        effects_seen[shot.route].add(effect)

    while branches and not tally.stopped:
        branches.sort(key=lambda branch: branch.shot.route.digest)
        for branch in branches:
            effects = effects_on(branch.shot.route)
            effect = effects.of(branch.faults)
            smallest = effects.reachable(tally.most, branch.settled, branch.so_far)[effect]
            note(effect, _sets_like(effects, smallest), branch.shot)
        if tally.stopped:
            break
        jobs = (job for each in enumerate(branches) for job in _tries(runner, *each, tally.most, exact=exact))
        opened: dict[object, _FaultBranch] = {}
        for tried, shot in runner.run(jobs):
            if shot.hung:
                tally.add("hang", [_faults_met(tried, shot)], shot)
            elif shot.route is tried.branch.shot.route:
                note(tried.effect, tried.sets, shot)
            else:
                key, branch = _turning_off(tried, shot, exact=exact)
                opened.setdefault(key, branch)
            if tally.stopped:
                break
        branches = list(opened.values())
    for route, seen in effects_seen.items():
        tally.sizes.update(((route, effect), count) for effect, count in effects_on(route).sets_with(seen, tally.most))


def _sets_like(effects: Effects, faults: FaultSet) -> list[FaultSet]:
    """Every single fault with the effect of this one. Larger sets are too many to list."""
    return [(fault,) for fault in effects.alike[effects.of(faults)]] if len(faults) == 1 else [faults]


def _faults_met(tried: _EffectTry, shot: Injected) -> FaultSet:
    return tuple(fault for fault in tried.sets[0] if shot.route.passes(tried.branch.shot.route, fault.operation))


def _tries(
    runner: SweepRunner, serial: int, branch: _FaultBranch, most: int, *, exact: bool
) -> Iterator[tuple[_EffectTry, Injection]]:
    route, results = branch.shot.route, branch.shot.results
    effects = effects_on(route)
    reachable = effects.reachable(most, branch.settled, branch.so_far)
    fallen = [(route.collapses[coin], results[coin]) for coin in effects.coins if coin < branch.settled]
    coins = effects.coins[len(fallen) :]
    chosen = len(coins) if exact else 0
    runner.plan(len(reachable) * 2**chosen, branch.chance * 0.5**chosen)
    places = [route.collapses[coin] for coin in coins]
    own_effect, own_sides = effects.of(branch.faults), tuple(results[coin] for coin in coins)
    for effect, faults in reachable.items():
        sets = _sets_like(effects, faults)
        for sides in itertools.product((0, 1), repeat=len(coins)) if exact else [own_sides]:
            if (effect, sides) != (own_effect, own_sides):
                steps = steps_on(route, faults, [*fallen, *zip(places, sides, strict=True)])
                yield _EffectTry(serial, branch, effect, sets, coins, sides), Injection(runner.new_seed(), steps)


def _turning_off(tried: _EffectTry, shot: Injected, *, exact: bool) -> tuple[object, _FaultBranch]:
    """The branch that a shot took where it left the route, with a key that all tries which take it share."""
    settled = _shared_collapses(tried.branch.shot.route, shot.route)
    if settled <= tried.branch.settled:
        raise unrepeatable()
    so_far = tried.effect & ((1 << settled) - 1)
    sides = bytes(side for coin, side in zip(tried.coins, tried.sides, strict=True) if coin < settled)
    chance = tried.branch.chance * 0.5 ** len(sides) if exact else 1.0
    return (tried.serial, settled, so_far, sides), _FaultBranch(shot, _faults_met(tried, shot), settled, so_far, chance)


@functools.lru_cache(maxsize=1024)
def _shared_collapses(ours: Route, theirs: Route) -> int:
    return sum(theirs.passes(ours, operation) for operation in ours.collapses)
