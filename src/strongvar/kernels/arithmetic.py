"""Histograms of sums, differences, products and ratios that are never stored."""

import numpy as np

from strongvar.kernels.jit import kernel

CUTS = 15
_BLOCK = 512


@kernel
def arithmetic_sums(
    values: np.ndarray, recipes: np.ndarray, cuts: np.ndarray, g: np.ndarray, v: np.ndarray, out: np.ndarray
) -> None:
    """For each recipe (left row, right row, and 0 to 3 for + - * /), add g and v per bin. The last bin is missing."""
    result, bins = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.uint32)
    for r in range(len(recipes)):
        operator, edges, totals = recipes[r, 2], cuts[r], out[r]
        for start in range(0, len(g), _BLOCK):
            rows = min(_BLOCK, len(g) - start)
            a, b = values[recipes[r, 0], start : start + rows], values[recipes[r, 1], start : start + rows]
            for i in range(rows):
                if operator == 0:
                    result[i] = a[i] + b[i]
                elif operator == 1:
                    result[i] = a[i] - b[i]
                elif operator == 2:
                    result[i] = a[i] * b[i]
                else:
                    result[i] = a[i] / b[i]
            for i in range(rows):
                bins[i] = 0 if abs(result[i]) < np.float32(np.inf) else CUTS + 1
            for c in range(0, CUTS, 5):
                e0, e1, e2, e3, e4 = edges[c], edges[c + 1], edges[c + 2], edges[c + 3], edges[c + 4]
                for i in range(rows):
                    x = result[i]
                    above = np.uint32(x >= e0) + np.uint32(x >= e1) + np.uint32(x >= e2) + np.uint32(x >= e3)
                    bins[i] = min(np.uint32(bins[i] + above + np.uint32(x >= e4)), np.uint32(CUTS + 1))
            gs, vs = g[start : start + rows], v[start : start + rows]
            for i in range(rows):
                totals[bins[i], 0] += gs[i]
                totals[bins[i], 1] += vs[i]
