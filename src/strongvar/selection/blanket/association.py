"""Tests of association between all columns, and of each with the target."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import ndtri, xlogy

from strongvar.kernels.families import pair_statistics
from strongvar.selection.blanket.nodes import Nodes
from strongvar.training.class_weights import ClassWeights
from strongvar.training.folds import lowest
from strongvar.training.rows import Rows
from strongvar.training.threads import Threads

Test: TypeAlias = Literal["chi2", "g"]

# Pairs of columns grow as the square of the width, so on a wide table their tests read fewer rows.
_PAIR_BUDGET = 2e9
_LEAST_PAIR_ROWS = 1000
_MOST_SYNERGIES = 20


@dataclass(frozen=True, eq=False)
class TargetTables:
    """A request for the number of rows, and each column's contingency table with the target."""

    nodes: Nodes
    by_class: ClassWeights | None = None

    def __call__(self, rows: Rows) -> tuple[int, list[np.ndarray]]:
        codes, maps, sizes = self.nodes.codes(rows), self.nodes.maps[-1], self.nodes.sizes[-1]
        label, labels = maps[self.nodes.target][codes[self.nodes.target]], sizes[self.nodes.target]
        weight = self.by_class.evened(rows) if self.by_class else rows.weight
        return len(rows), [
            np.bincount(maps[node][codes[node]] * labels + label, weight, sizes[node] * labels).reshape(-1, labels)
            for node in range(self.nodes.target)
        ]


def departure(table: np.ndarray, test: Test) -> tuple[float, int, float]:
    """A contingency table's statistic, its degrees of freedom, and Cramér's V less what chance would give."""
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        return 0.0, 0, 0.0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    terms = (table - expected) ** 2 / expected if test == "chi2" else 2 * xlogy(table, table / expected)
    statistic, freedom = float(terms.sum()), (table.shape[0] - 1) * (table.shape[1] - 1)
    return statistic, freedom, min(1.0, (max(statistic - freedom, 0) / table.sum() / (min(table.shape) - 1)) ** 0.5)


def _normal(statistic: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Chi-square statistics as normal deviates (Wilson and Hilferty), which still rank where p-values underflow."""
    spread = 2 / (9 * np.maximum(freedom, 1))
    return np.where(freedom > 0, (np.cbrt(statistic / np.maximum(freedom, 1)) - 1 + spread) / np.sqrt(spread), -np.inf)


@dataclass(frozen=True, eq=False)
class Associations:
    """`deviates` is a symmetric matrix over the nodes, and `significant` marks its entries that pass the test.

    `synergies` lists pairs of columns that say more about the target together than apart.
    """

    deviates: np.ndarray
    significant: np.ndarray
    synergies: list[tuple[int, int]]

    @classmethod
    def measure(cls, nodes: Nodes, rows: Rows, test: Test, alpha: float, threads: Threads) -> "Associations":
        width, codes = nodes.target, nodes.codes(rows)
        pairs = max(1, width * (width - 1) // 2)
        read = lowest(rows.draw, max(_LEAST_PAIR_ROWS, int(_PAIR_BUDGET / pairs)))
        states = np.array([nodes.maps[-1, node][codes[node, read]] for node in range(width + 1)])
        label, weight = np.minimum(nodes.maps[-2, width][codes[width, read]], 5), rows.weight[read]
        found = threads.map(
            lambda node: pair_statistics(states, nodes.sizes[-1], label, weight, node, test == "chi2"), range(width)
        )
        deviates, synergies = np.full((width + 1, width + 1), -np.inf, np.float32), []
        for node, tests in enumerate(found):
            deviates[node, :node] = _normal(tests[0], tests[1])
            synergy = _normal(tests[2], tests[3])
            synergies += [(-synergy[i], node, int(i)) for i in np.flatnonzero(synergy > -ndtri(alpha / pairs))]
        with_target = np.array([departure(table, test) for table in TargetTables(nodes)(rows)[1]]).reshape(-1, 3)
        deviates[width, :width] = _normal(with_target[:, 0], with_target[:, 1])
        deviates = np.maximum(deviates, deviates.T)
        best = [(a, b) for _, a, b in sorted(synergies)[:_MOST_SYNERGIES]]
        return cls(deviates, deviates > -ndtri(alpha / max(width, 1)), best)
