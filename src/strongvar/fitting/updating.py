"""Moving a model towards a fit on further rows, as far as those rows warrant.

The rows may be new, the training rows again, or a mix; nothing here needs to know which. Each variable becomes a
weighted mean of its old table and its new one. The new one's weight is at least the rows' share of all rows so far.
It is more where the new table fits them better than its own freedom explains: this is Mallows' model averaging.
An old lookup flatters itself on rows that taught it, which only keeps the weight at its least.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from strongvar.fitting.base_rate import at_base_rate
from strongvar.formula import Bins, Formula, Lookup, SubScore, rewritten, walk
from strongvar.gam.linear import Newton, minimise
from strongvar.gam.objective import Objective
from strongvar.model import Head, Variable
from strongvar.training.passes import RowSource, add
from strongvar.training.rows import Rows

# A change must be this many standard deviations beyond what chance gives a table with so many cells.
_CLEARLY = 4
_BLOCK_NUMBERS = 1 << 22
# The share of a cell that earlier rows filled and these do not: it is not unseen.
_TRACE = 1e-9


@dataclass(frozen=True, eq=False)
class Update:
    """`old` and `new` have the same cells. `lookups` maps those of the first to those of the second.

    `weights` has the new tables' weights, and `share` their least.
    """

    old: Head
    new: Head
    lookups: Mapping[Any, Any]
    share: float
    weights: np.ndarray
    intercept: np.ndarray

    @classmethod
    def towards(
        cls,
        old: Head,
        new: Head,
        lookups: Mapping[Any, Any],
        share: float,
        objective: Objective,
        source: RowSource,
        class_shares: Sequence[float],
    ) -> "Update":
        """`share` is that of the source's rows among all that have taught the model."""
        count, margins = len(old.variables), len(old.intercept)
        start = cls(old, new, lookups, share, np.full(count, share), old.intercept)
        request = _Blend(objective, start._variables(np.zeros(count)), start._variables(np.ones(count), whole=True))
        bars = np.array([0.0] * margins + [_bar(int(np.count_nonzero(v.shares)) * margins) for v in new.variables])

        def measure(point: np.ndarray) -> Newton:
            loss, gradient, hessian = source.run([replace(request, point=point)])[0]
            return loss + bars @ point, gradient - bars, hessian

        before = (old.intercept - objective.centre) / objective.scale
        lower, upper = (np.append(np.full(margins, a), np.full(count, b)) for a, b in ((-np.inf, share), (np.inf, 1)))
        point, hessian = minimise(
            measure, np.append(before, start.weights), np.full(len(bars), 1e-6), lower, upper, 0.05
        )
        fitted = replace(old, intercept=point[:margins] * objective.scale + objective.centre)
        shift = at_base_rate(fitted, class_shares, source).intercept - old.intercept
        evidence = (shift / objective.scale) ** 2 @ hessian.diagonal()[:margins]
        weight = max(share, 1 - _bar(margins) / (evidence + 1e-300))
        return replace(start, weights=point[margins:], intercept=old.intercept + weight * shift)

    @property
    def renewed(self) -> bool:
        """Whether the model now rests on these rows enough for them to be its description of the population."""
        return self.share >= 1 / 3 or bool((self.weights > 0.5).any())

    def head(self) -> Head:
        """Still centred on the old rows."""
        variables = [replace(v, shares=self.shares(at)) for at, v in enumerate(self._variables(self.weights))]
        return replace(self.old, intercept=self.intercept, variables=tuple(variables))

    def shares(self, at: int) -> np.ndarray:
        old, new = self.old.variables[at].shares, self.new.variables[at].shares
        shares = (
            np.where(new > 0, new, _TRACE * (old > 0)) if self.renewed else np.where(old > 0, old, self.share * new)
        )
        return np.asarray(shares / shares.sum())

    def mixed(self, at: int, old: np.ndarray, new: np.ndarray, weight: float, level: bool = True) -> np.ndarray:
        """Two tables over a variable's cells as one. A cell that only one of them knows keeps that one's value.

        With `level`, the new one is first raised or lowered to meet the old one where both have rows.
        """
        before, after = self.old.variables[at], self.new.variables[at]
        common = after.shares * (before.shares > 0)
        if level and common.any():
            new = new - np.average(new - old, axis=-1, weights=common)[..., None]
        return np.where(_known(after), np.where(_known(before), old + weight * (new - old), new), old)

    def _variables(self, weights: np.ndarray, whole: bool = False) -> list[Variable]:
        """With `whole`, over the new lookups as they are."""
        pairs = list(zip(self.old.variables, self.new.variables, weights, strict=True))
        readers = {node: [w for v, _, w in pairs if node in walk([v.cells])] for node in self.lookups}
        changes: dict[Formula, Any] = {node: self._lookup(node, float(np.mean(readers[node]))) for node in self.lookups}
        cells = rewritten([variable.cells for variable in self.old.variables], changes)
        return [
            replace(
                old, cells=new.cells if whole else cells[old.cells], values=self.mixed(at, old.values, new.values, w)
            )
            for at, (old, new, w) in enumerate(pairs)
        ]

    def _lookup(self, old: Lookup | SubScore, weight: float) -> dict[str, Any]:
        new = self.lookups[old]
        assert new.held_out is not None
        if isinstance(old, SubScore):
            honest = new.held_out if weight and self.renewed else np.broadcast_to(old.weights, new.held_out.shape)
            return {"weights": old.weights + weight * (new.weights - old.weights), "held_out": honest}
        fresh, train = new.values, new.held_out
        if old.kind == "count":  # A few rows say little of how often a level occurs, so the larger set decides.
            weight = float(weight > 0 and self.share >= 0.5)
            scale = min(self.share / (1 - self.share), 1)
            fresh, train = fresh * scale, train * scale
        unknown, absent = (np.isnan(values) | (values == values[-1]) for values in (old.values, new.values))
        values = np.where(absent, old.values, np.where(unknown, fresh, old.values + weight * (fresh - old.values)))
        honest = new.held_out if weight and self.renewed else np.where(unknown, train, old.values)
        return {"values": values, "held_out": honest}


def _known(variable: Variable) -> np.ndarray:
    """The cells that rows filled, or that the table's smoothing speaks for."""
    known = (variable.shares > 0) | variable.values.any(axis=0)
    if isinstance(variable.cells, Bins):
        known[: variable.cells.intervals] = True
    return np.asarray(known)


def _bar(freedom: int) -> float:
    return float(freedom + _CLEARLY * (2 * freedom) ** 0.5)


@dataclass(frozen=True, eq=False)
class _Blend:
    """A request for the loss and its derivatives at a `point`: the intercepts, then each new table's weight."""

    objective: Objective
    old: Sequence[Variable]
    new: Sequence[Variable]
    point: np.ndarray | None = None

    def __call__(self, shard: Rows) -> Newton:
        step = max(_BLOCK_NUMBERS // (self.objective.family.margins * (len(self.old) + 1)), 1)
        total = None
        for start in range(0, len(shard), step):
            total = add(total, self._of(shard.take(slice(start, start + step))))
        return total  # type: ignore[return-value]

    def _of(self, rows: Rows) -> Newton:
        assert self.point is not None
        objective, evaluate, size = self.objective, rows.evaluator(), self.objective.family.margins
        shape = (len(self.old), size, len(rows))
        old, new = (
            np.array([[evaluate(table) for table in v.tables] for v in side]).reshape(shape) / objective.scale
            for side in (self.old, self.new)
        )
        change = new - old
        margins = (
            objective.margins(rows, self.point[:size]) + old.sum(axis=0) + np.tensordot(self.point[size:], change, 1)
        )
        g, h, _ = objective.derivatives(rows, margins)
        flat, shared = change.reshape(len(change), g.size), np.einsum("jkn,kn->jk", change, h)
        hessian = np.block([[np.diag(h.sum(axis=1)), shared.T], [shared, (flat * h.ravel()) @ flat.T]])
        return float(objective.values(rows, margins).sum()), np.append(g.sum(axis=1), flat @ g.ravel()), hessian
