"""Re-listing the levels and combinations that a sample showed, from all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from strongvar.formula import Cells, Cross, Levels
from strongvar.preprocessing.binning import distinct_rows, heaviest
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows

# A running census keeps this many times the entries that it must end with, so that its size is bounded. Past that,
# a key that is light in every shard can be missed.
_SLACK = 4


@dataclass(frozen=True, eq=False)
class ValueCounts:
    """The weight of each key: a level's name, or a row of cells. Keys are sorted, and sums keep `most`."""

    keys: np.ndarray
    mass: np.ndarray
    most: int

    @classmethod
    def of(cls, keys: np.ndarray, weight: np.ndarray, most: int) -> "ValueCounts":
        if keys.ndim == 1:
            distinct, where = np.unique(keys, return_inverse=True)
        else:
            distinct, where = distinct_rows(list(keys.T))
        return cls(distinct, np.bincount(where, weight, len(distinct)), most)

    def top(self, most: int) -> "ValueCounts":
        kept = heaviest(self.mass, most)
        return ValueCounts(self.keys[kept], self.mass[kept], self.most)

    def __add__(self, other: "ValueCounts") -> "ValueCounts":
        both = ValueCounts.of(
            np.concatenate([self.keys, other.keys]), np.concatenate([self.mass, other.mass]), self.most
        )
        return both.top(self.most)


@dataclass(frozen=True)
class _Count:
    nodes: Sequence[Cells]
    most: int

    def __call__(self, shard: Rows) -> list[ValueCounts]:
        evaluate, counts = shard.evaluator(), []
        for node in self.nodes:
            if isinstance(node, Levels):
                values = evaluate(node.args[0])
                mass = np.bincount(values.codes + 1, shard.weight, len(values.levels) + 1)[1:]
                seen = np.flatnonzero(mass)
                names = np.array([values.levels[i] for i in seen.tolist()], object)
                census = ValueCounts.of(names, mass[seen], self.most)
            else:
                census = ValueCounts.of(np.stack([evaluate(arg) for arg in node.args]).T, shard.weight, self.most)
            counts.append(census.top(self.most))
        return counts


def censuses(nodes: Sequence[Cells], source: RowSource, most: int) -> list[ValueCounts]:
    """One pass: the heaviest levels of each `Levels`, or combinations of each `Cross`, that the rows hold."""
    return list(source.run([_Count(nodes, _SLACK * most)])[0]) if nodes else []


def levels_beyond(node: Levels, source: RowSource | None, most: int) -> list[str]:
    """The levels of its column in all rows, where those in memory are a sample of a source. Takes a pass."""
    return list(censuses([node], source, most)[0].top(most).keys.tolist()) if source else []


def widen(
    cells: Sequence[Cells],
    source: RowSource,
    max_levels: int,
    least: float = 0,
    known: dict[Cells, Cells] | None = None,
) -> list[Cells]:
    """The same cells, with each `Levels` and `Cross` listing the heaviest `max_levels` of what all rows hold.

    A listed level weighs at least `least`. Takes two passes. `known` has what earlier calls found, and gains the
    rest. The cells are renumbered, so tables over them must be learned again. `Bins` stay as they are.
    """
    axes = [axis for node in cells for axis in (node.args if isinstance(node, Cross) else [node])]
    new = {} if known is None else known
    levels = [node for node in dict.fromkeys(axes) if isinstance(node, Levels) and node not in new]
    for node, census in zip(levels, censuses(levels, source, max_levels), strict=True):
        top = census.top(max_levels)
        new[node] = replace(node, levels=tuple(top.keys[top.mass >= least].tolist()))
    unlisted = (node for node in cells if isinstance(node, Cross) and node not in new)
    crosses = {cross: replace(cross, args=tuple(new.get(arg, arg) for arg in cross.args)) for cross in unlisted}
    for (old, cross), census in zip(crosses.items(), censuses(list(crosses.values()), source, max_levels), strict=True):
        new[old] = replace(cross, combinations=census.top(max_levels).keys)
    return [new.get(node, node) for node in cells]
