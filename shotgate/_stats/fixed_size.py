"""Statistics that are evaluated once, and have no sequential guarantee."""

import math
from collections.abc import Mapping

import numpy as np

from shotgate._stats.evidence import ROUNDING, ROUNDING_AT_ZERO, Floats

SMALLEST_SIGNIFICANCE = 1e-6
_SIMULATED_CELLS_AT_ONCE = 2**18


def entropy(weights: Mapping[str, float]) -> float:
    total = math.fsum(weights.values())
    return max(0.0, -math.fsum(w / total * math.log2(w / total) for w in weights.values() if w > 0))


def rare_chance_with_entropy(bits: float) -> float:
    """The chance of the rarer side of a coin that has this entropy, which is below 1."""
    from scipy.optimize import brentq

    def surplus(log_chance: float) -> float:
        chance = math.exp(log_chance)
        return -(chance * log_chance + (1 - chance) * math.log1p(-chance)) / math.log(2) - max(bits, 1e-200)

    return math.exp(brentq(surplus, -700, math.log(0.5)))


def kl_divergence(weights: Mapping[str, float], expected: Mapping[str, float]) -> float:
    """D(observed, expected) in bits."""
    if _leak(weights, expected) > ROUNDING_AT_ZERO:
        return math.inf
    total = math.fsum(weights.values())
    shares = ((weight / total, expected.get(outcome, 0.0)) for outcome, weight in weights.items())
    return max(0.0, math.fsum(p * math.log2(p / q) for p, q in shares if p > 0 and q > 0))


def _leak(weights: Mapping[str, float], expected: Mapping[str, float]) -> float:
    leaked = math.fsum(weight for outcome, weight in weights.items() if not expected.get(outcome))
    return leaked / math.fsum(weights.values())


def chi_square_p_value(
    weights: Mapping[str, float],
    expected: Mapping[str, float],
    *,
    shots: int,
    significance: float,
    seed: int,
    exact: bool,
) -> float:
    """A simulated p-value, because the asymptotic one is far too small on sparse cells.

    For exact probabilities it is the p-value of a typical sample: the statistic that they add, on top
    of the median that chance alone gives.
    """
    if _leak(weights, expected) > ROUNDING_AT_ZERO:
        return 0.0
    support = [outcome for outcome, share in expected.items() if share > 0]
    shares = np.array([expected[outcome] for outcome in support])
    observed = np.array([weights.get(outcome, 0.0) for outcome in support], dtype=float)
    generator = np.random.default_rng(seed)

    def statistic(counts: Floats) -> Floats:
        return np.asarray(((counts - shots * shares) ** 2 / (shots * shares)).sum(axis=-1))

    def simulate(samples: int) -> Floats:
        return statistic(generator.multinomial(shots, shares, size=samples).astype(float))

    seen = float(statistic(observed * shots / observed.sum()))
    if exact:
        seen += float(np.sort(simulate(201))[100])
    replicates = max(9_999, math.ceil(10 / significance))
    done = as_large = 0
    # Stop once the full count could no longer be small enough to reject.
    while done < replicates and (1 + as_large) / (1 + replicates) <= significance:
        samples = min(replicates - done, max(1, _SIMULATED_CELLS_AT_ONCE // len(shares)), 9_999)
        as_large += int((simulate(samples) >= seen * (1 - ROUNDING)).sum())
        done += samples
    return (1 + as_large) / (1 + done)
