"""Computing formulas on a table."""

from typing import Any

import numpy as np

from strongvar.formula.lookups import Lookup
from strongvar.formula.node import Formula
from strongvar.formula.source import Source
from strongvar.table import Table


class Evaluator:
    """Gives formulas' values on one table, computing each node once.

    With `folds`, the rows are training rows, and a learned lookup gives them its out-of-fold values.
    """

    def __init__(self, table: Table, folds: np.ndarray | None = None) -> None:
        self.table, self.folds = table, folds
        self.known: dict[Formula, Any] = {}

    def __call__(self, node: Formula) -> Any:
        if isinstance(node, Source):
            return self.table.values[node.name]
        if node not in self.known:
            values = [self(arg) for arg in node.args]
            if self.folds is not None and isinstance(node, Lookup) and node.held_out is not None:
                self.known[node] = node.held_out[self.folds, values[0]]
            else:
                self.known[node] = node.compute(*values)
        return self.known[node]
