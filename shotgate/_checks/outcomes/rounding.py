"""How far an exact value may be from a number that a suite expects, where the suite writes no tolerance."""

import math
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

from shotgate._checks.holding import EXACT_ALLOW
from shotgate._checks.values import parse_real
from shotgate._model.finding import Finding, Quantity
from shotgate._stats.sequential import Verdict

# Nobody who writes 0.5 means anything from 0.4 to 0.6.
MOST_ROUNDING = 0.005
# Between two programs. A circuit file may give its angles to only seven decimals.
ROUNDING_OF_ANGLES = 1e-6


class WrittenNumber(NamedTuple):
    """A number from a suite, with one unit of its last decimal place, which is 0 for a fraction or a whole number."""

    value: float
    unit: float = 0.0

    def tolerance(self, scale: float = 1.0) -> float:
        """How far the true value may be from this number and still round to it, for a quantity whose range is
        `scale`.
        """
        return min(MOST_ROUNDING, max(self.unit, EXACT_ALLOW * scale))


def written_number(written: Any) -> WrittenNumber:
    """From a number's text in YAML, or a Python number.

    >>> written_number("0.250"), written_number("1/4")
    (WrittenNumber(value=0.25, unit=0.001), WrittenNumber(value=0.25, unit=0.0))
    """
    text = str(written).strip()
    value = (parse_real(text) or 0.0) if isinstance(written, str) else float(written)
    try:
        exponent = int(Decimal(text).as_tuple().exponent)
    except InvalidOperation:
        exponent = 0
    return WrittenNumber(value, 10.0**exponent if exponent < 0 else 0.0)


def rounding_note(key: str) -> str:
    """The note for an exact check that failed with no written tolerance. `key` is the field that would give it one."""
    return (
        "With no written tolerance, an exact check allows only for the rounding of what is expected. "
        f"If this is close enough, set `{key}`."
    )


def held_to_rounding(
    finding: Finding, table: Mapping[str, WrittenNumber], unvisited: float, tolerance_key: str
) -> Finding:
    """Hold a passing finding to the rounding of each entry of `table`.

    Returns a failure if some exact probability is further from its entry than that. Otherwise it returns the pass, with
    the most that any entry can be off by.
    """
    total = math.fsum(finding.weights.values())
    # A table leaves out what its sum is short of 1, and what rounds to 0 at the precision that it is written to.
    finest = min((number.unit for number in table.values() if 0 < number.unit < MOST_ROUNDING), default=0.0)
    unlisted = WrittenNumber(0.0, finest + max(0.0, 1 - math.fsum(number.value for number in table.values())))

    def error(outcome: str) -> float:
        return abs(finding.weights.get(outcome, 0.0) / total - table.get(outcome, unlisted).value)

    def excess(outcome: str) -> float:
        # Of outcomes that are equally wrong, the first is named on every machine.
        return round(error(outcome) - table.get(outcome, unlisted).tolerance() - unvisited, 12)

    if excess(worst := max([*table, *finding.weights], key=excess)) <= 0:
        # What wasn't visited is excused above, and may also have moved the probability that was found.
        widest = max(number.tolerance() for number in (*table.values(), unlisted))
        return replace(finding, entry_tolerance=widest + 2 * unvisited)
    expected = table.get(worst, unlisted)
    allow = expected.tolerance()
    return replace(
        finding,
        verdict=Verdict.FAIL,
        distance=error(worst),
        interval=(error(worst) - unvisited, error(worst) + unvisited),
        allow=allow,
        quantity=Quantity(
            name=f"P({worst})",
            value=finding.weights.get(worst, 0.0) / total,
            least=max(0.0, expected.value - allow),
            most=min(1.0, expected.value + allow),
        ),
        notes=(rounding_note(tolerance_key),),
    )
