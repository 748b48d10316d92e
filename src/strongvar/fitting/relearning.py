"""Learning again, from all rows, the lookups that the search learned from its own."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from strongvar.formula import Bins, Cells, Cross, Formula, Levels, Lookup, Ordinary, Source, walk
from strongvar.gam.terms import MOST_CELLS
from strongvar.preprocessing.binning import between
from strongvar.preprocessing.encodings import Encoding
from strongvar.preprocessing.levels import widen
from strongvar.table import Column
from strongvar.training.passes import RowSource, run_in_batches
from strongvar.training.rows import Rows


def learned_lookups(formulas: Sequence[Formula], columns: Collection[Column]) -> dict[Formula, Encoding]:
    """The lookups that rows with these columns can teach again, each with its request."""
    lookups = (node for node in walk(formulas) if isinstance(node, Lookup))
    return {node: request for node in lookups if (request := _request(node, columns))}


def _request(lookup: Lookup, columns: Collection[Column]) -> Encoding | None:
    """None for an order of levels and for the WOE of a number's few bins, which stay as they are, and for a map."""
    statistic, cells = lookup.statistic, lookup.cells
    if statistic is None or statistic.kind in ("order", "place"):
        return None
    if statistic.kind == "mean":
        column = next((column for column in columns if column.name == statistic.column), None)
        return Encoding(cells, statistic, Ordinary((Source((), column.name),), column.special)) if column else None
    return (
        Encoding(cells, statistic, title=lookup.label)
        if statistic.kind == "rate" or np.isnan(lookup.values[-1])
        else None
    )


def lists_levels(cells: Formula) -> bool:
    return all(isinstance(axis, Levels) for axis in (cells.args if isinstance(cells, Cross) else [cells]))


@dataclass(eq=False)
class Relearner:
    """Gives tables' cells with the encodings, counts and means inside them learned from the source, each once.

    With `recut`, bins over any lookup move to the same quantiles of its new values.
    With `relist`, a table over levels lists those of the source, and its cells are then numbered anew.
    `wider` maps levels and crosses to their listings from all rows, and `new` every other node to its successor.
    """

    sample: Rows
    source: RowSource
    max_levels: int
    recut: bool
    relist: bool
    wider: dict[Cells, Cells] = field(default_factory=dict)
    new: dict[Formula, Formula] = field(default_factory=dict)

    def __call__(self, tables: Sequence[Cells]) -> list[Cells]:
        requests = learned_lookups(tables, self.sample.table.columns.values())
        requests = {node: request for node, request in requests.items() if node not in self.new}
        self.list_levels([*(tables if self.relist else ()), *(request.cells for request in requests.values())])
        asked = [replace(request, cells=self.wider.get(request.cells, request.cells)) for request in requests.values()]
        answers = run_in_batches(self.source, asked, [2 * self.sample.folds.count * r.cells.size for r in asked])
        for node, request, sums in zip(requests, asked, answers, strict=True):
            self.new[node] = request.lookup(sums, self.sample)
        for node in walk(tables):
            if node not in self.new and any(arg in self.new for arg in node.args):
                self.new[node] = self._rebuilt(node)
        fitting = {old: cells for old, cells in self.wider.items() if self.relist and cells.size <= MOST_CELLS}
        found = (fitting.get(cells) or self.new.get(cells, cells) for cells in tables)
        return [cells for cells in found if isinstance(cells, Cells)]

    def list_levels(self, cells: Sequence[Cells]) -> None:
        widen([node for node in cells if lists_levels(node)], self.source, self.max_levels, known=self.wider)

    def _rebuilt(self, node: Formula) -> Formula:
        args = tuple(self.new.get(arg, arg) for arg in node.args)
        if not (self.recut and isinstance(node, Bins)):
            return replace(node, args=args)
        evaluate = self.sample.evaluator()
        return replace(node, args=args, cuts=_same_quantiles(node.cuts, evaluate(node.args[0]), evaluate(args[0])))


def _same_quantiles(cuts: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """As many cuts, each between two of the new values while those last."""
    old, (distinct, counts) = np.sort(old[np.isfinite(old)]), np.unique(new[np.isfinite(new)], return_counts=True)
    if not len(old) or len(distinct) <= len(cuts):
        return cuts
    below = np.searchsorted(counts.cumsum() / counts.sum(), np.searchsorted(old, cuts) / len(old))
    order = np.arange(len(cuts))
    below = np.minimum(np.maximum.accumulate(below - order), len(distinct) - 1 - len(cuts)) + order
    return between(distinct[below], distinct[below + 1])
