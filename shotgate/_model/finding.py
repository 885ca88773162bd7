"""What a check concludes from its evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from shotgate._errors import Location, ShotgateError
from shotgate._model.branches import FailingBranches
from shotgate._model.coverage import Choice
from shotgate._model.faults import FatalFaults
from shotgate._stats.sequential import Look, Verdict

# The name of the quantity that `allowed_states` and `forbidden_states` measure.
DISALLOWED = "P(disallowed)"

# What a check should tell from the real program: uniformly random outcomes, and a subroutine with an empty body.
type TrivialProgram = Literal["random", "empty"]
# The true value, an interval that is certain to hold it, or an estimate.
type Certainty = Literal["exact", "bounded", "sampled"]


class StatisticalNote(str):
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
    # For a table that was held to its rounding: the most that any one probability can be off by.
    entry_tolerance: float | None = None
    quantity: Quantity | None = None
    # One counterexample, as text.
    witness: str | None = None
    # The line of the program that it blames.
    blamed: Location | None = None
    fatal_faults: FatalFaults | None = None
    # For a failure that measurement results decide. The engine takes it from the evidence.
    failing: FailingBranches | None = None
    # A bound on the chance that a correct program fails; None where nothing bounds it.
    alpha: float | None = 0.0
    # How the check got its figures from the evidence. `concluded` then lowers it to what that evidence covers.
    method: Certainty = "sampled"
    # The free choices that the evidence didn't cover, if that made it inconclusive.
    uncovered: Choice = Choice.NONE
    # The largest distance that there can be, which is the scale that rounding is relative to.
    scale: float = 1.0
    # The share of shots that `given` accepted. None without `given`.
    accepted: float | None = None
    # For a check over a subroutine's inputs: how many it tried, and how many its function left out.
    inputs_tried: int | None = None
    inputs_left_out: int | None = None
    operator_distance: float | None = None
    # What would have passed as well.
    would_pass: frozenset[TrivialProgram] = frozenset()
    # Whether the suite says that the subroutine does nothing, so that an empty body is right to pass.
    expects_identity: bool = False
    # Ways in which a pass shows less than it seems to.
    weaknesses: tuple[ShotgateError, ...] = ()
    # Whether there was nothing to judge it by, so that its pass means nothing.
    skipped: bool = False
    # The mean and the worst of each count of operations.
    counts: Mapping[str, tuple[float, int]] = field(default_factory=dict)
    # Beside those: the estimated price, and the count that is over its limit, or `hqc`.
    price: Quantity | None = None
    over_limit: str | None = None
    shots: int = 0
    # If it is inconclusive, about how many shots in all would decide it.
    shots_needed: int | None = None
    # The count or probability of each outcome, and the tags that outcomes are made of.
    weights: Mapping[Any, float] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    # How the interval closed as shots arrived.
    trail: Sequence[Look] = ()
    notes: tuple[str, ...] = ()

    @property
    def exact(self) -> bool:
        """Whether the finding's figures were computed exactly, and not bounded or estimated."""
        return self.method == "exact"
