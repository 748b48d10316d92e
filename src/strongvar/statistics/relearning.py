"""Learning again, from all rows, the lookups that the search learned from its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from strongvar.formula import Bins, Cells, Cross, Formula, Levels, Lookup, walk
from strongvar.statistics.bins import between
from strongvar.statistics.category_lookups import LevelSums
from strongvar.statistics.levels import widen
from strongvar.statistics.passes import Source
from strongvar.statistics.rows import Rows
from strongvar.statistics.terms import MOST_CELLS

# A pass returns at most about this many numbers from each shard.
_PASS_NUMBERS = 1 << 23


def learned_lookups(formulas: Sequence[Formula]) -> dict[Formula, LevelSums]:
    lookups = (node for node in walk(formulas) if isinstance(node, Lookup))
    return {node: request for node in lookups if (request := LevelSums.behind(node))}


def _lists_levels(cells: Formula) -> bool:
    return all(isinstance(axis, Levels) for axis in (cells.args if isinstance(cells, Cross) else [cells]))


def relearn(
    tables: Sequence[Cells], sample: Rows, source: Source, max_levels: int, *, recut: bool, relist: bool
) -> list[Cells]:
    """Each table's cells, with the encodings and counts inside them learned from the source.

    With `recut`, bins over those move to the same quantiles of the new values. With `relist`, a table over levels
    lists those of the source, and its cells are then numbered anew.
    """
    requests = learned_lookups(tables)
    listed = [cells for cells in tables if relist and _lists_levels(cells)]
    listed += [request.cells for request in requests.values() if _lists_levels(request.cells)]
    wider = dict(zip(listed, widen(listed, source, max_levels), strict=True))
    new: dict[Formula, Formula] = {}
    waiting = {
        node: replace(request, cells=wider.get(request.cells, request.cells)) for node, request in requests.items()
    }
    while waiting:
        numbers = np.cumsum([2 * sample.folds.count * request.cells.size for request in waiting.values()])
        batch = {
            node: waiting.pop(node) for node in list(waiting)[: 1 + np.count_nonzero(numbers[1:] <= _PASS_NUMBERS)]
        }
        for (node, request), answer in zip(batch.items(), source.run(list(batch.values())), strict=True):
            new[node] = request.lookup(answer, sample)
    evaluate = sample.evaluator()
    for node in walk(tables):
        if node not in new and any(arg in new for arg in node.args):
            new[node] = replace(node, args=tuple(new.get(arg, arg) for arg in node.args))
            if recut and isinstance(node, Bins):
                moved = _same_quantiles(node.cuts, evaluate(node.args[0]), evaluate(new[node].args[0]))
                new[node] = replace(node, args=new[node].args, cuts=moved)
    found = [wider[c] if relist and c in wider and wider[c].size <= MOST_CELLS else new.get(c, c) for c in tables]
    return [cells for cells in found if isinstance(cells, Cells)]


def _same_quantiles(cuts: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """As many cuts, each between two of the new values while those last."""
    old, (distinct, counts) = np.sort(old[np.isfinite(old)]), np.unique(new[np.isfinite(new)], return_counts=True)
    if not len(old) or len(distinct) <= len(cuts):
        return cuts
    below = np.searchsorted(counts.cumsum() / counts.sum(), np.searchsorted(old, cuts) / len(old))
    order = np.arange(len(cuts))
    below = np.minimum(np.maximum.accumulate(below - order), len(distinct) - 1 - len(cuts)) + order
    return between(distinct[below], distinct[below + 1])
