"""From binned variables to whole points, in a few passes over all rows. A fit and a refit both end here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from strongvar.fitting.base_rate import at_base_rate
from strongvar.formula import Cells
from strongvar.gam.additive import cell_codes
from strongvar.gam.families import Logistic
from strongvar.gam.linear import Newton, newton_sums
from strongvar.model import Head, Scale, Variable
from strongvar.scorecard.card import stats_of, with_stats
from strongvar.scorecard.woe import in_order, regress, smoothed_woe
from strongvar.training.class_weights import ClassWeights
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows


@dataclass(frozen=True, eq=False)
class _Counts:
    """A request for the weight and the weighted events, in all and in each variable's bins."""

    cells: Sequence[Cells]

    def __call__(self, shard: Rows) -> tuple[np.ndarray, list[np.ndarray]]:
        parts = np.array([shard.weight, shard.weight * shard.y])
        codes = zip(cell_codes(shard, self.cells), self.cells, strict=True)
        return parts.sum(axis=1), [
            np.array([np.bincount(c, p, cells.size) for p in parts], float) for c, cells in codes
        ]


@dataclass(frozen=True, eq=False)
class _Gradients:
    cells: Sequence[Cells]
    tables: Sequence[np.ndarray]
    coefficients: np.ndarray
    dispersion: float = 1.0

    def __call__(self, shard: Rows) -> Newton:
        columns = map(np.take, self.tables, cell_codes(shard, self.cells))
        design = np.array([np.ones(len(shard)), *columns])
        return newton_sums(Logistic(), design, shard.y, shard.weight / self.dispersion, self.coefficients)


def in_points(head: Head, scale: Scale, source: RowSource, class_shares: Sequence[float]) -> tuple[Head, float, float]:
    """The head with new tables, its mean log loss before any base-rate correction, and the rows' weight."""
    cells = [variable.cells for variable in head.variables]
    ((weight, events), counts), by_class = source.run([_Counts(cells), partial(ClassWeights.of, 2)])
    woes = [
        in_order(smoothed_woe(*count / by_class.dispersion), count[0], stats_of(variable).rises)
        for variable, count in zip(head.variables, counts, strict=True)
    ]
    # Bins for what training never showed are neutral. An ordinary bin that a refit finds empty keeps its place.
    tables = [
        np.where((count[0] > 0) | np.isin(np.arange(len(woe)), stats_of(v).rises), woe - woe @ count[0] / weight, 0)
        for v, woe, count in zip(head.variables, woes, counts, strict=True)
    ]
    start = np.append(np.log(events / (weight - events)), np.zeros(len(cells)))
    coefficients, _ = regress(lambda at: source.run([_Gradients(cells, tables, at, by_class.dispersion)])[0], start)
    rounded = [-scale.cell_points(c * table) / scale.factor for c, table in zip(coefficients[1:], tables, strict=True)]
    # The base points make up for the rounding of the tables.
    ((loss, grad, hessian),) = source.run([_Gradients(cells, rounded, np.append(coefficients[0], np.ones(len(cells))))])
    intercept = coefficients[:1] + np.clip(grad[0] / (hessian[0, 0] + 1e-300), -1, 1)
    sizes = np.array([np.abs(table) @ count[0] for table, count in zip(rounded, counts, strict=True)])
    variables = tuple(
        _with_table(*parts)
        for parts in zip(
            head.variables, rounded, counts, woes, coefficients[1:], sizes / (math.fsum(sizes) or 1), strict=True
        )
    )
    head = at_base_rate(replace(head, intercept=intercept, variables=variables), class_shares, source)
    return head.in_points(scale), loss / weight, float(weight)


def _with_table(
    variable: Variable, table: np.ndarray, count: np.ndarray, woe: np.ndarray, coefficient: float, importance: float
) -> Variable:
    weight, events = count
    variable = with_stats(variable, coefficient, woe, events / (weight + 1e-300))
    return replace(variable, values=table[None], shares=weight / weight.sum(), importance=float(importance))
