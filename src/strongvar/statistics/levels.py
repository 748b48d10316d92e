"""Re-listing the levels and combinations that a sample showed, from all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from strongvar.formula import Cells, Cross, Formula, Levels, walk
from strongvar.statistics.bins import distinct_rows, heaviest
from strongvar.statistics.passes import Source
from strongvar.statistics.rows import Rows

# A running tally keeps this many times the entries that it must end with, so that its size is bounded. Past that,
# a key that is light in every shard can be missed.
_SLACK = 4


@dataclass(frozen=True, eq=False)
class Tally:
    """The weight of each key: a level's name, or a row of cells. Keys are sorted, and added tallies keep `most`."""

    keys: np.ndarray
    mass: np.ndarray
    most: int

    @classmethod
    def of(cls, keys: np.ndarray, weight: np.ndarray, most: int) -> "Tally":
        if keys.ndim == 1:
            distinct, where = np.unique(keys, return_inverse=True)
        else:
            distinct, where = distinct_rows(list(keys.T))
        return cls(distinct, np.bincount(where, weight, len(distinct)), most)

    def top(self, most: int) -> "Tally":
        kept = heaviest(self.mass, most)
        return Tally(self.keys[kept], self.mass[kept], self.most)

    def __add__(self, other: "Tally") -> "Tally":
        both = Tally.of(np.concatenate([self.keys, other.keys]), np.concatenate([self.mass, other.mass]), self.most)
        return both.top(self.most)


@dataclass(frozen=True)
class _Count:
    nodes: Sequence[Cells]
    most: int

    def __call__(self, shard: Rows) -> list[Tally]:
        evaluate, tallies = shard.evaluator(), []
        for node in self.nodes:
            if isinstance(node, Levels):
                values = evaluate(node.args[0])
                mass = np.bincount(values.codes + 1, shard.weight, len(values.levels) + 1)[1:]
                seen = np.flatnonzero(mass)
                names = np.array([values.levels[i] for i in seen.tolist()], np.dtypes.StringDType())
                tally = Tally.of(names, mass[seen], self.most)
            else:
                tally = Tally.of(np.stack([evaluate(arg) for arg in node.args]).T, shard.weight, self.most)
            tallies.append(tally.top(self.most))
        return tallies


def widen(cells: Sequence[Cells], source: Source, max_levels: int) -> list[Cells]:
    """The same cells, with each `Levels` and `Cross` listing the heaviest `max_levels` of what all rows hold.

    Takes two passes. The cells are renumbered, so tables over them must be learned again. `Bins` stay as they are.
    """
    axes = [axis for node in cells for axis in (node.args if isinstance(node, Cross) else [node])]
    levels = [node for node in walk(axes) if isinstance(node, Levels) and node in set(axes)]
    new: dict[Formula, Cells] = {}
    if levels:
        (tallies,) = source.run([_Count(levels, _SLACK * max_levels)])
        for node, tally in zip(levels, tallies, strict=True):
            new[node] = replace(node, levels=tuple(tally.top(max_levels).keys.tolist()))
    crosses = {c: replace(c, args=tuple(new.get(arg, arg) for arg in c.args)) for c in cells if isinstance(c, Cross)}
    if crosses:
        (tallies,) = source.run([_Count(list(crosses.values()), _SLACK * max_levels)])
        for (old, cross), tally in zip(crosses.items(), tallies, strict=True):
            new[old] = replace(cross, combinations=tally.top(max_levels).keys)
    return [new.get(node, node) for node in cells]
