"""Few steps or few knots in place of many bins."""

import numpy as np

from strongvar.kernels.jit import kernel


@kernel
def _misfit(x: np.ndarray, values: np.ndarray, H: np.ndarray, low: int, high: int, sloped: bool) -> float:
    """Half the weighted squared error of one step over bins [low, high), or of the line from bin low to bin high."""
    total = 0.0
    for k in range(len(values)):
        mass, mean = 1e-300, 0.0
        for i in range(low, high):
            mass, mean = mass + H[k, i], mean + H[k, i] * values[k, i]
        start = values[k, low] if sloped else mean / mass
        slope = (values[k, high] - start) / (x[high] - x[low]) if sloped else 0.0
        for i in range(low, high):
            total += H[k, i] * (values[k, i] - start - slope * (x[i] - x[low])) ** 2
    return total / 2


@kernel
def thin(x: np.ndarray, values: np.ndarray, H: np.ndarray, sloped: bool, tolerance: float) -> np.ndarray:
    """Marks the bins that start a step, or are knots, once the cheapest have been given up within the tolerance."""
    bins = len(x)
    end = bins - 1 if sloped else bins
    kept, before, after = np.ones(bins, np.bool_), np.arange(-1, bins), np.arange(1, bins + 2)
    own, joined = np.zeros(bins), np.full(bins, -1.0)
    while True:
        cheapest, price, i = 0, np.inf, after[0]
        while i < end:
            if joined[i] < 0:
                joined[i] = _misfit(x, values, H, before[i], after[i], sloped)
            if joined[i] - own[before[i]] - own[i] < price:
                cheapest, price = i, joined[i] - own[before[i]] - own[i]
            i = after[i]
        if not price <= tolerance:
            return kept
        low, high = before[cheapest], after[cheapest]
        tolerance, own[low], kept[cheapest] = tolerance - price, joined[cheapest], False
        after[low], before[high] = high, low
        joined[low] = joined[min(high, bins - 1)] = -1.0
