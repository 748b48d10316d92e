"""Sums per cell, and tables spread back over rows. Cells are uint8."""

import numpy as np

from strongvar.kernels.jit import kernel


@kernel
def sums(cells: np.ndarray, parts: np.ndarray, size: int) -> np.ndarray:
    """Per cell, the sums of three parts: gradients, Hessians and variances. `parts` is 3 x margins x rows."""
    totals = np.empty((3, parts.shape[1], size))
    for k in range(parts.shape[1]):
        # Two sets of counters, so that a run of rows in one cell does not wait on one of them.
        lanes = np.zeros((size, 8))
        g, h, v = parts[0, k], parts[1, k], parts[2, k]
        for i in range(len(cells)):
            cell, lane = cells[i], np.uint64(i & 1) << np.uint64(2)
            lanes[cell, lane] += g[i]
            lanes[cell, lane + np.uint64(1)] += h[i]
            lanes[cell, lane + np.uint64(2)] += v[i]
        for part in range(3):
            for cell in range(size):
                totals[part, k, cell] = lanes[cell, part] + lanes[cell, 4 + part]
    return totals


@kernel
def add_table(cells: np.ndarray, table: np.ndarray, margins: np.ndarray) -> None:
    for k in range(len(table)):
        values, margin = table[k], margins[k]
        for i in range(len(cells)):
            margin[i] += values[cells[i]]


@kernel
def take_step(cells: np.ndarray, step: np.ndarray, margins: np.ndarray, parts: np.ndarray) -> None:
    """Add a table to the margins, and move the gradients with it to first order."""
    for k in range(len(step)):
        values, margin, g, h = step[k], margins[k], parts[0, k], parts[1, k]
        for i in range(len(cells)):
            change = values[cells[i]]
            margin[i] += change
            g[i] -= h[i] * change


@kernel
def spread_table(cells: np.ndarray, values: np.ndarray, scale: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = values[cells[i]] * scale[i]
