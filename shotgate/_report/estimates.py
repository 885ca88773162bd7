"""The part of a report that gives each noisy check's value at each scale of the noise."""

from collections.abc import Iterable, Iterator
from typing import Literal

from shotgate._report.parts import ReportPart

ESTIMATE_COLUMNS = ("Test", "Check", "Quantity", "Scale", "Value", "Interval", "Method", "Limit")


class Estimate(ReportPart):
    """One check's value at one scale. An exact one is its own interval. A check with no valid interval has none."""

    test: str
    name: str
    scale: float
    value: float
    interval: tuple[float, float] | None
    method: Literal["sampled", "exact", "bounded", "probed"]
    shots: int
    quantity: str
    # The least and the most that its `noisy` limits accept.
    limits: tuple[float | None, float | None] = (None, None)
    # The test's name without its values from a matrix. Rows of one matrix share a plot.
    family: str


def estimate_rows(estimates: Iterable[Estimate]) -> Iterator[list[str]]:
    """The rows of a table of `ESTIMATE_COLUMNS`."""
    for each in estimates:
        interval = " to ".join(f"{end:.4g}" for end in each.interval or () if each.method != "exact")
        method = f"{each.shots:,} shots" if each.method == "sampled" else each.method
        limits = " to ".join(f"{limit:.4g}" for limit in each.limits if limit is not None)
        value = f"{each.value:.4g}" if each.method == "sampled" else f"{each.value:.6g}"
        yield [each.test, each.name, each.quantity, f"{each.scale:g}", value, interval, method, limits]
