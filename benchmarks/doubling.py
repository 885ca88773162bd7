"""The baseline rule: look at 250, 500, ... 16,000 shots, and spend a seventh of alpha on each look."""

import math
from collections.abc import Sequence

from scipy.special import betaincinv

LOOKS = [250 * 2**doublings for doublings in range(7)]


def count_interval(hits: int, shots: int, alpha: float) -> tuple[float, float]:
    """Clopper-Pearson, with `alpha` on each side."""
    low = betaincinv(hits, shots - hits + 1, alpha) if hits else 0.0
    high = betaincinv(hits + 1, shots - hits, 1 - alpha) if hits < shots else 1.0
    return float(low), float(high)


def probability_interval(hits: int, shots: int, target: float, alpha: float) -> tuple[float, float]:
    """For the distance from `target`."""
    low, high = count_interval(hits, shots, alpha / len(LOOKS) / (2 if 0 < target < 1 else 1))
    return max(low - target, target - high, 0), max(high - target, target - low)


def variation_interval(counts: Sequence[int], expected: Sequence[float], alpha: float) -> tuple[float, float]:
    """Weissman's bound. The last cell pools the unexpected outcomes."""
    shots = sum(counts)
    distance = sum(abs(count / shots - share) for count, share in zip(counts, expected, strict=True)) / 2
    margin = math.sqrt((math.log(2 ** len(counts) - 2) - math.log(alpha / len(LOOKS))) / (2 * shots))
    return distance - margin, distance + margin


def verdict(interval: tuple[float, float], allow: float, detect: float) -> str | None:
    return "fail" if interval[0] > allow else "pass" if interval[1] < detect else None
