"""Histograms of sums, differences, products and ratios that are never stored.

A recipe is a row of integers: the operator, and then `TERMS` places for each of its two sides and for the variables
that it would replace. A place is a row of the values counted from 1, negative to subtract it, and 0 where unused.
"""

import numpy as np

from strongvar.kernels.jit import fast_kernel

CUTS, TERMS = 15, 6
SUM, RATIO, PRODUCT = range(3)
_BLOCK = 512


@fast_kernel
def _add_up(values: np.ndarray, places: np.ndarray, start: int, total: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] = 0
    for place in places:
        if place:
            row, sign = values[abs(place) - 1, start:], np.float32(1 if place > 0 else -1)
            for i in range(len(total)):
                total[i] += sign * row[i]


@fast_kernel
def _compute(values: np.ndarray, recipe: np.ndarray, start: int, result: np.ndarray, other: np.ndarray) -> None:
    _add_up(values, recipe[1 : 1 + TERMS], start, result)
    if recipe[0] != SUM:
        _add_up(values, recipe[1 + TERMS : 1 + 2 * TERMS], start, other)
    if recipe[0] == RATIO:
        for i in range(len(result)):
            result[i] /= other[i]
    elif recipe[0] == PRODUCT:
        for i in range(len(result)):
            result[i] *= other[i]


@fast_kernel
def first_values(values: np.ndarray, recipes: np.ndarray, out: np.ndarray) -> None:
    other = np.empty(out.shape[1], np.float32)
    for r in range(len(recipes)):
        _compute(values, recipes[r], 0, out[r], other)


@fast_kernel
def arithmetic_sums(
    values: np.ndarray, recipes: np.ndarray, cuts: np.ndarray, g: np.ndarray, v: np.ndarray, out: np.ndarray
) -> None:
    """For each recipe, add g, v, and v times what it would replace, per bin. The last bin is for missing results.

    After that comes, in the first place, what the variables that it would replace gain.
    """
    result, other, bins = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.uint32)
    for r in range(len(recipes)):
        edges, totals = cuts[r], out[r]
        for start in range(0, len(g), _BLOCK):
            rows = min(_BLOCK, len(g) - start)
            _compute(values, recipes[r], start, result[:rows], other[:rows])
            for i in range(rows):
                bins[i] = 0 if abs(result[i]) < np.float32(np.inf) else CUTS + 1
            for c in range(0, CUTS, 5):
                e0, e1, e2, e3, e4 = edges[c], edges[c + 1], edges[c + 2], edges[c + 3], edges[c + 4]
                for i in range(rows):
                    x = result[i]
                    above = np.uint32(x >= e0) + np.uint32(x >= e1) + np.uint32(x >= e2) + np.uint32(x >= e3)
                    bins[i] = min(np.uint32(bins[i] + above + np.uint32(x >= e4)), np.uint32(CUTS + 1))
            _add_up(values, recipes[r, 1 + 2 * TERMS :], start, other[:rows])
            gs, vs, gain = g[start : start + rows], v[start : start + rows], np.float32(0)
            for i in range(rows):
                result[i] = vs[i] * other[i]
                gain += other[i] * (gs[i] + result[i] * np.float32(0.5))
            totals[CUTS + 2, 0] += gain
            for i in range(rows):
                totals[bins[i], 0] += gs[i]
                totals[bins[i], 1] += vs[i]
                totals[bins[i], 2] += result[i]
