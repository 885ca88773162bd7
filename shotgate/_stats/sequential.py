"""Looking at a stream again and again until a rule decides."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

from shotgate._stats.rule import Rule

FIRST_LOOK = 16
_FORECAST_LIMIT = 10**10


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Look:
    shots: int
    low: float
    high: float


def next_look(shots: int) -> int:
    return shots + max(8, shots // 16) if shots else FIRST_LOOK


def run_rule[Draw: Hashable](rule: Rule[Draw], draws: Iterable[Draw], *, trail: list[Look] | None = None) -> Verdict:
    """Feed the rule until it decides or the draws run out, noting its interval in `trail` now and then."""
    stream = iter(draws)
    verdict = Verdict.INCONCLUSIVE
    while verdict is Verdict.INCONCLUSIVE:
        batch = Counter(islice(stream, (next_look(rule.shots) - rule.shots) * rule.draws_per_shot))
        if not batch:
            break
        rule.observe(batch)
        if rule.fails():
            verdict = Verdict.FAIL
        elif rule.passes():
            verdict = Verdict.PASS
        elif trail is not None and (not trail or rule.shots >= 3 * trail[-1].shots):
            trail.append(Look(rule.shots, *rule.interval()))
    if trail is not None and rule.shots and (not trail or trail[-1].shots < rule.shots):
        trail.append(Look(rule.shots, *rule.interval()))
    return verdict


def shots_to_pass[Draw: Hashable](rule: Rule[Draw], distance: float = 0.0) -> int | None:
    """Roughly how many shots a program at this distance needs in order to pass reliably."""
    shots = FIRST_LOOK
    while shots < _FORECAST_LIMIT:
        if rule.clears([distance + rule.noise(shots)] * len(rule.hurdles), shots):
            return shots
        shots = shots * 5 // 4
    return None


def shots_to_decide[Draw: Hashable](rule: Rule[Draw]) -> int:
    """Roughly how many shots in all would settle a rule that is still undecided."""
    distance = max(0.0, rule.estimate - rule.noise(rule.shots)) if rule.shots else 0.0
    forecasts = [shots_to_pass(rule, distance) or math.inf]
    if distance > rule.allow:
        spread = rule.sensitivity / (distance - rule.allow)
        forecasts.append(spread**2 * rule.threshold / 2)
    return max(int(min(*forecasts, _FORECAST_LIMIT)), rule.shots * 3 // 2)
