"""Computing formulas on a table."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from strongvar.formula.cells import Levels
from strongvar.formula.node import Formula, is_out_of_fold, walk
from strongvar.formula.ranks import BLOCK
from strongvar.formula.source import Source
from strongvar.table import Categories, Table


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
            if self.folds is not None and is_out_of_fold(node):
                self.known[node] = node.out_of_fold(self.folds, *values)  # type: ignore[attr-defined]
            else:
                self.known[node] = node.compute(*values)
        return self.known[node]


class Plan:
    """Scores a table of any length block by block, dropping each value after its last use, so that the work stays
    in the processor's cache and needs little memory beyond the results.
    """

    def __init__(self, formulas: Sequence[Formula]) -> None:
        self.formulas, self.nodes = formulas, walk(formulas)
        last_use = {used: node for node in self.nodes for used in (node, *node.args)}
        self.spent: dict[Formula, list[Formula]] = {node: [] for node in self.nodes}
        for used, node in last_use.items():
            self.spent[node].append(used)

    def run(self, table: Table, watchers: Mapping[Formula, Callable[[np.ndarray, int], None]]) -> list[np.ndarray]:
        """Each formula's values. A node's watcher is shown each block of its values, with the block's first row."""
        lookups = {node: _cells_of_codes(node, table) for node in self.nodes if isinstance(node, Levels)}
        results: dict[Formula, Any] = dict.fromkeys(self.formulas)
        for start in range(0, max(table.rows, 1), BLOCK):
            rows, known = slice(start, start + BLOCK), dict[Formula, Any]()
            for node in self.nodes:
                if isinstance(node, Source):
                    value: Any = table.values[node.name][rows]
                elif isinstance(node, Levels):
                    value = lookups[node].take(known[node.args[0]].codes)
                else:
                    value = node.compute(*[known[arg] for arg in node.args])
                known[node] = value
                if node in watchers:
                    watchers[node](value, start)
                if node in results:
                    if not start:
                        results[node] = np.empty(table.rows, value.dtype)
                    results[node][rows] = value
                for used in self.spent[node]:
                    del known[used]
        # Equal formulas get arrays of their own, so that writing to one output leaves the others alone.
        unclaimed = dict(results)
        return [unclaimed.pop(node) if node in unclaimed else results[node].copy() for node in self.formulas]


def _cells_of_codes(node: Levels, table: Table) -> np.ndarray:
    values = table.values[node.columns[0]]
    assert isinstance(values, Categories)
    return node.cells_of(values.levels)
