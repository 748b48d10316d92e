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
def thinning(x: np.ndarray, values: np.ndarray, H: np.ndarray, sloped: bool) -> np.ndarray:
    """Give up the bins that start a step, or are knots, the cheapest first.

    Returns for each the most that one had cost by the time it went, and what all had; infinite for those that stay.
    """
    bins = len(x)
    end = bins - 1 if sloped else bins
    before, after = np.arange(-1, bins), np.arange(1, bins + 2)
    own, joined, costs = np.zeros(bins), np.full(bins, -1.0), np.full((2, bins), np.inf)
    most = total = 0.0
    while True:
        cheapest, price, i = 0, np.inf, after[0]
        while i < end:
            if joined[i] < 0:
                joined[i] = _misfit(x, values, H, before[i], after[i], sloped)
            if joined[i] - own[before[i]] - own[i] < price:
                cheapest, price = i, joined[i] - own[before[i]] - own[i]
            i = after[i]
        if not price < np.inf:
            return costs
        low, high = before[cheapest], after[cheapest]
        most, total, own[low] = max(most, price), total + max(price, 0.0), joined[cheapest]
        costs[0, cheapest], costs[1, cheapest] = most, total
        after[low], before[high] = high, low
        joined[low] = joined[min(high, bins - 1)] = -1.0
