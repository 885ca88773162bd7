"""Noticing an exact pass that only a default threshold allowed."""

from collections.abc import Mapping
from decimal import Decimal, InvalidOperation

from shotgate._errors import ShotgateError
from shotgate._model.finding import Finding
from shotgate._stats.sequential import Verdict
from shotgate._suite.model import Assertion

# Below this, a distance may be the simulator's own rounding.
_FLOOR = 1e-6
# Nobody who writes 0.5 means anything from 0.45 to 0.55.
_FEWEST_DECIMALS = 2
# From this many decimals on, people often cut a number short where they might round it: 0.3188 for 0.31886.
_CUT_SHORT = 4


def _rounding(number: object) -> float:
    """The most that rounding can have changed a number as it is written. Whole numbers and fractions are exact."""
    try:
        written = Decimal(str(number))
    except InvalidOperation:
        return 0.0
    if not written.is_finite() or written == written.to_integral_value():
        return 0.0
    decimals = max(_FEWEST_DECIMALS, -int(written.as_tuple().exponent))
    return (1.0 if decimals >= _CUT_SHORT else 0.5) * 10.0**-decimals


def loose_pass(assertion: Assertion, finding: Finding) -> ShotgateError | None:
    """The warning for an ideal check that is exactly known to be off by more than its written numbers explain."""
    check = assertion.check
    by_default = "allow" in check.threshold_fields and check.model_fields_set.isdisjoint(check.threshold_fields)
    if not (by_default and finding.exact and finding.verdict is Verdict.PASS and finding.distance and finding.allow):
        return None
    fields = dict(check) | dict(assertion.source)
    table = fields.get("expected")
    numbers = list(table.values()) if isinstance(table, Mapping) else [fields.get(key) for key in check.bound_fields]
    if finding.distance <= _FLOOR + sum(map(_rounding, numbers)):
        return None
    return ShotgateError(
        f"`{assertion.name}` is off by exactly {finding.distance:.3g}, which rounding doesn't explain. "
        f"It passes only because `allow` is {finding.allow:g} by default.",
        help="If the program should match, set `allow: 1e-8`. If this is close enough, write `allow` out.",
    )
