"""What a check concludes from its evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from shotgate._model.faults import FatalFaults
from shotgate._stats.sequential import Look, Verdict

# The name of the quantity that `allowed_states` and `forbidden_states` measure.
DISALLOWED = "P(disallowed)"


class Aside(str):
    """A note on the statistics behind a verdict. The terminal leaves it out for a check that passes."""


@dataclass(frozen=True, kw_only=True)
class Quantity:
    """What a check measured, in the user's terms, with the least and the most that it accepts."""

    name: str
    value: float
    # None if the value is exact.
    interval: tuple[float, float] | None = None
    least: float | None = None
    most: float | None = None


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A verdict, and the figures behind it."""

    verdict: Verdict
    distance: float | None = None
    interval: tuple[float, float] | None = None
    allow: float | None = None
    detect: float | None = None
    quantity: Quantity | None = None
    # One counterexample, as text.
    witness: str | None = None
    fatal_faults: FatalFaults | None = None
    # A bound on the chance that a correct program fails; None where nothing bounds it.
    alpha: float | None = 0.0
    exact: bool = False
    # Whether there was nothing to judge it by, so that its pass means nothing.
    skipped: bool = False
    # The mean and the worst of each count of operations.
    counts: Mapping[str, tuple[float, int]] = field(default_factory=dict)
    shots: int = 0
    # If it is inconclusive, about how many shots in all would decide it.
    shots_needed: int | None = None
    # The count or probability of each outcome, and the tags that outcomes are made of.
    weights: Mapping[Any, float] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    # How the interval closed as shots arrived.
    trail: Sequence[Look] = ()
    notes: tuple[str, ...] = ()
