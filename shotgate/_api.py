"""Checks in Python, and deciding them on outcomes from anywhere."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from shotgate._checks.base import DEFAULT_ALPHA, DEFAULT_MAX_SHOTS, Check, Context
from shotgate._checks.catalog import parse_check
from shotgate._checks.outcomes.base import OutcomeCheck
from shotgate._checks.outcomes.criteria import expects_numbers
from shotgate._checks.outcomes.vacuity import require_untagged
from shotgate._checks.validation import validated
from shotgate._checks.values import normal_key
from shotgate._errors import ShotgateError
from shotgate._model.evidence import PossibleReports, Shots, drawing_from
from shotgate._model.outcomes import shot_from_key
from shotgate._stats.sequential import Verdict
from shotgate._suite.settings import Settings


def matches(expected: Mapping[str, float], **fields: Any) -> Check:
    """The outcomes follow `expected`, in total variation. `fields` are those of `distribution_tvd`.

    >>> decide(matches({"0": 1.0}, allow=0.02, detect=0.08), ["1"] * 100).shots
    16
    """
    return parse_check({**fields, "type": "distribution_tvd", "expected": dict(expected)})


def probability(state: str, equals: float | None = None, **fields: Any) -> Check:
    """`state` has this probability, or one from `min` to `max`. `fields` are those of `state_probability`."""
    return parse_check({**fields, "type": "state_probability", "state": state, "equals": equals})


def forbids(*states: str | Iterable[str], only: Iterable[str] | None = None, **fields: Any) -> Check:
    """None of `states` occurs, or nothing occurs but `only`. `fields` are those of `allowed_states`."""
    if bool(states) == (only is not None):
        raise ShotgateError(
            "forbids takes either states or `only`.", help='Write forbids("01") or forbids(only=["00"]).'
        )
    groups = states if only is None else [only]
    listed = [state for group in groups for state in ([group] if isinstance(group, str) else group)]
    return parse_check(
        {**fields, "type": "allowed_states" if only is not None else "forbidden_states", "states": listed}
    )


def computes(function: Callable[..., Mapping[str, int] | None] | str, **fields: Any) -> Check:
    """The subroutine takes every basis input to the output of `function`. `fields` are those of `computes`.

    `function` takes registers by name, as ints, and returns those that change: `lambda a, b: {"b": a + b}`.
    """
    return parse_check({**fields, "type": "computes", "function": function})


def implements(expected: object, **fields: Any) -> Check:
    """The subroutine applies a matrix, or does what another subroutine does. `fields` are those of `unitary`."""
    return parse_check({**fields, "type": "unitary", "expected": expected})


def equivalent(to: object, **fields: Any) -> Check:
    """The program is proved to do what `to` does, which is any form of program. `fields` are those of `equivalent`."""
    return parse_check({**fields, "type": "equivalent", "to": to})


def prepares(expected: object = None, **fields: Any) -> Check:
    """The program prepares a state: a vector, or amplitudes by outcome. `fields` are those of `state`."""
    return parse_check({**fields, "type": "state", "expected": expected})


def clean_ancillas(**fields: Any) -> Check:
    """Every qubit that the program discards unmeasured is at 0. `fields` are those of `clean_ancillas`."""
    return parse_check({**fields, "type": "clean_ancillas"})


def observable(terms: object, equals: float | None = None, **fields: Any) -> Check:
    """A sum of Paulis is within `tolerance` of `equals`, or from `min` to `max`. `fields` are those of `observable`."""
    return parse_check({**fields, "type": "observable", "terms": terms, "equals": equals})


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What `decide` found."""

    verdict: Verdict
    shots: int
    distance: float | None
    interval: tuple[float, float] | None
    # For an inconclusive decision, roughly how many shots in all would settle it.
    shots_needed: int | None


def decide(
    check: Check | Mapping[str, Any],
    outcomes: Iterable[str],
    *,
    alpha: float = DEFAULT_ALPHA,
    max_shots: int = DEFAULT_MAX_SHOTS,
) -> Decision:
    """Read independent outcomes, in the order drawn, until the check is decided.

    >>> print(decide(forbids(only=["00", "11"]), ["00", "11"] * 500).verdict)
    pass
    """
    settings = validated(Settings, {"alpha": alpha, "max_shots": max_shots})
    check = parse_check(check)
    noisy = not check.ideal
    check = check.under_noise() if noisy else check
    if not isinstance(check, OutcomeCheck) or check.references():
        raise ShotgateError(f"{check.type} needs a program.", help="Use a suite.")
    if isinstance(outcomes, Mapping | str):
        raise ShotgateError(
            f"outcomes is a {type(outcomes).__name__}, not one string for each shot.",
            help="Expand counts and shuffle them, or use `shotgate judge`.",
        )
    require_untagged(check)
    numeric = expects_numbers(check)
    read = functools.cache(lambda outcome: shot_from_key(normal_key(outcome), numeric=numeric))
    shots = Shots(draw=drawing_from(map(read, outcomes)), possible=PossibleReports(declared_tags=frozenset([""])))
    context = Context(alpha=settings.alpha, max_shots=settings.max_shots, noisy=noisy, any_shape_fails=True)
    finding = check.judge([shots], context)
    return Decision(
        verdict=finding.verdict,
        shots=finding.shots,
        distance=finding.distance,
        interval=finding.interval,
        shots_needed=finding.shots_needed,
    )
