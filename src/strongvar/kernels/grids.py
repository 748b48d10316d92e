"""Finding grids: which binned columns to cross, and where to cut them. Cells have a ridge prior here."""

import math

import numpy as np

from strongvar.kernels.jit import fast_kernel, kernel


@kernel
def _pair_sums(outer: np.ndarray, inner: np.ndarray, g: np.ndarray, v: np.ndarray, totals: np.ndarray) -> None:
    for i in range(len(g)):
        a, b = outer[i], inner[i]
        totals[a, b, 0] += g[i]
        totals[a, b, 1] += v[i]


@kernel
def cross_evidence(
    codes: np.ndarray, sizes: np.ndarray, groups: np.ndarray, g: np.ndarray, v: np.ndarray, out: np.ndarray
) -> None:
    """The evidence for crossing each group of three rows of codes. A pair starts with a row of one cell."""
    outer = np.empty(len(g), np.uint8)
    for r in range(len(groups)):
        a, b, c = groups[r, 0], groups[r, 1], groups[r, 2]
        if r == 0 or a != groups[r - 1, 0] or b != groups[r - 1, 1]:
            first, second, stride = codes[a], codes[b], np.uint8(sizes[b])
            for i in range(len(g)):
                outer[i] = first[i] * stride + second[i]
        totals = np.zeros((sizes[a] * sizes[b], sizes[c], 2), np.float32)
        _pair_sums(outer, codes[c], g, v, totals)
        chi, cells = 0.0, 0
        for i in range(totals.shape[0]):
            for j in range(totals.shape[1]):
                if totals[i, j, 1] > 0:
                    chi += totals[i, j, 0] ** 2 / totals[i, j, 1]
                    cells += 1
        # The evidence at the best ridge, were all cells equally heavy.
        ratio = chi / max(cells, 1)
        out[r] = cells * (ratio - 1 - math.log(ratio)) / 2 if ratio > 1 else ratio - 1


@fast_kernel
def _fit(running: np.ndarray, low: int, high: int, ridge: float) -> float:
    total, r = np.float32(0.0), np.float32(ridge)
    for j in range(running.shape[2]):
        total += (running[high, 0, j] - running[low, 0, j]) ** 2 / (running[high, 1, j] - running[low, 1, j] + r)
    return total / 2


@kernel
def _evidence(running: np.ndarray, low: int, high: int, ridge: float) -> float:
    charge, product = 0.0, 1.0
    for j in range(running.shape[2]):
        product *= 1 + (running[high, 1, j] - running[low, 1, j]) / ridge
        if product > 1e200:
            charge, product = charge + math.log(product), 1.0
    return _fit(running, low, high, ridge) - (charge + math.log(product)) / 2


@kernel
def cut_axis(
    base: np.ndarray,
    cells: int,
    codes: np.ndarray,
    ordered: int,
    size: int,
    g: np.ndarray,
    v: np.ndarray,
    ridge: float,
    most: int,
    price: float,
    cuts: np.ndarray,
) -> tuple[int, float]:
    """Cut the first `ordered` of an axis's `size` bins, across all base cells at once, while a cut earns its price.

    Writes the first bin of each new interval to `cuts`. Returns their number, from 1 to `most` if the axis can be
    cut, and the grid's evidence less their price.
    """
    totals = np.zeros((size, cells, 2), np.float32)
    _pair_sums(codes, base, g, v, totals)
    running = np.zeros((size + 1, 2, cells), np.float32)
    for b in range(size):
        for j in range(cells):
            running[b + 1, 0, j] = running[b, 0, j] + totals[b, j, 0]
            running[b + 1, 1, j] = running[b, 1, j] + totals[b, j, 1]
    evidence = _evidence(running, np.int64(0), ordered, ridge)
    for b in range(ordered, size):
        evidence += _evidence(running, b, b + 1, ridge)
    # Each interval is filed under its first bin, with its end, its best cut and that cut's gain.
    ends, best, gains = np.zeros(size + 1, np.int64), np.zeros(size + 1, np.int64), np.full(size + 1, np.nan)
    ends[0], count = ordered, 0
    while count < most:
        low, chosen = np.int64(0), -1
        while low < ordered:
            high = ends[low]
            if np.isnan(gains[low]):
                top, gains[low] = -1.0, -np.inf
                for cut in range(low + 1, high):
                    fit = _fit(running, low, cut, ridge) + _fit(running, cut, high, ridge)
                    if fit > top:
                        top, best[low] = fit, cut
                if top >= 0:
                    split = _evidence(running, low, best[low], ridge) + _evidence(running, best[low], high, ridge)
                    gains[low] = split - _evidence(running, low, high, ridge) - price
            if chosen < 0 or gains[low] > gains[chosen]:
                chosen = low
            low = high
        if chosen < 0 or gains[chosen] == -np.inf or (count and gains[chosen] <= 0):
            break
        cuts[count], evidence = best[chosen], evidence + gains[chosen]
        ends[best[chosen]], ends[chosen], gains[chosen] = ends[chosen], best[chosen], np.nan
        count += 1
    return count, evidence


@kernel
def extend_grid(
    base: np.ndarray,
    cells: int,
    codes: np.ndarray,
    shapes: np.ndarray,
    tried: np.ndarray,
    g: np.ndarray,
    v: np.ndarray,
    ridge: float,
    price: float,
    out: np.ndarray,
) -> None:
    """The evidence of the base cells crossed with each tried row of codes, which gets up to two cuts."""
    cuts = np.empty(2, np.int64)
    for r in range(len(tried)):
        row = tried[r]
        out[r] = cut_axis(base, cells, codes[row], shapes[row, 0], shapes[row, 1], g, v, ridge, len(cuts), price, cuts)[
            1
        ]


@kernel
def append_axis(cells: np.ndarray, codes: np.ndarray, merge: np.ndarray, size: int) -> np.ndarray:
    """Each row's cell once an axis of `size` cells follows; `merge` gives each code's cell on it."""
    out = np.empty(len(cells), np.uint8)
    for i in range(len(cells)):
        out[i] = cells[i] * size + merge[codes[i]]
    return out
