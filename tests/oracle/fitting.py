"""Whether a sample could have come from a distribution."""

import numpy as np
from scipy.special import chdtrc


def p_value(counts, shares):
    """Pearson's test, with the rare outcomes pooled."""
    if not counts.keys() <= shares.keys():
        return 0.0
    total = sum(counts.values())
    common = [key for key in shares if shares[key] * total >= 10]
    observed = np.array([counts.get(key, 0) for key in common])
    expected = np.array([shares[key] * total for key in common])
    observed, expected = np.append(observed, total - observed.sum()), np.append(expected, total - expected.sum())
    kept = expected > 1e-3
    statistic = ((observed[kept] - expected[kept]) ** 2 / expected[kept]).sum()
    return float(chdtrc(max(1, kept.sum() - 1), statistic))
