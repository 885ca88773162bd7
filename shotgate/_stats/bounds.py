"""Confidence bounds for a sample whose size was fixed beforehand, and the default distance to `detect`."""

import math

DEFAULT_GAP = 0.06


def clopper_pearson_upper(events: float, trials: float, alpha: float) -> float:
    # Imported here because SciPy is slow to load and only calibration needs it.
    from scipy.special import betainccinv

    return 1.0 if events >= trials else float(betainccinv(events + 1, trials - events, alpha))


def chernoff_upper(mean: float, trials: float, alpha: float) -> float:
    """The largest p with trials * KL(mean, p) <= ln(1/alpha)."""
    from scipy.optimize import brentq
    from scipy.special import rel_entr

    def surplus(p: float) -> float:
        return float(trials * (rel_entr(mean, p) + rel_entr(1 - mean, 1 - p))) + math.log(alpha)

    highest = 1 - 1e-15
    return 1.0 if mean >= highest or surplus(highest) <= 0 else float(brentq(surplus, mean, highest))


def outward(probability: float) -> float:
    """The probability `DEFAULT_GAP` higher in arcsin(sqrt(p)), where a step costs the same shots anywhere."""
    angle = math.asin(math.sqrt(min(max(probability, 0.0), 1.0)))
    return math.sin(min(angle + DEFAULT_GAP, math.pi / 2)) ** 2
