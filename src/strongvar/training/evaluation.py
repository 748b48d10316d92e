"""Formulas' values during a fit, which may use the kernels that scoring does without."""

from typing import Any

import numpy as np

from strongvar.formula import Bins, Evaluator, Formula, Levels
from strongvar.kernels.binning import assign_bins
from strongvar.table import Table


def bin_codes(bins: Bins, x: np.ndarray) -> np.ndarray:
    """`bins.compute(x)` as uint8, and faster, for bins of at most 256 cells."""
    cells = np.empty(len(x), np.uint8)
    readonly = np.ascontiguousarray(x).view()
    readonly.flags.writeable = False  # One array type, so one compilation.
    assign_bins(readonly, np.array(bins.cuts, np.float64), np.array(bins.special, np.float64), cells)
    return cells


class KernelEvaluator(Evaluator):
    """Bins with a kernel, as fitting may. Their cells come as uint8.

    `cache` outlives it, and keeps the cell of each of a column's levels, which is slow to find where they are many.
    """

    def __init__(self, table: Table, folds: np.ndarray | None, cache: dict[Any, Any]) -> None:
        super().__init__(table, folds)
        self.cache = cache

    def __call__(self, node: Formula) -> Any:
        if isinstance(node, Levels) and node not in self.known:
            values = self(node.args[0])
            if ("cells of", node) not in self.cache:
                self.cache["cells of", node] = node.cells_of(values.levels)
            self.known[node] = self.cache["cells of", node].take(values.codes)
        if isinstance(node, Bins) and node.size <= 256 and node not in self.known:
            self.known[node] = bin_codes(node, self(node.args[0]))
        return super().__call__(node)
