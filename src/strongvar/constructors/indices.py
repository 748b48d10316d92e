"""An index: one weighted sum of related columns, in place of a table for each."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from strongvar import tuning
from strongvar.constructors.likeness import Group, Likeness
from strongvar.constructors.replacing import surplus_in_place_of
from strongvar.formula import Coalesce, Constant, Formula, Linear, Log, Mean
from strongvar.gam.linear import without
from strongvar.parameters.kinds import Part, documented, whole
from strongvar.search.state import Candidate, State

_ROWS = 12_000
# Indices are proposed in so many rounds. Later ones would find the same.
_ROUNDS = 2
# So many of a group's columns are weighed.
_WEIGHED = 60
# A weight is one of these times a power of ten.
_ROUND = np.array([1, 1.5, 2, 3, 4, 5, 6, 8, 10])


@documented
@dataclass(frozen=True)
class Indices(Part):
    """Weighted sums of columns that share a name or move together, with round weights.

    A column with a long tail enters by its logarithm, and a missing value as the column's middle one. An index takes
    the place of those of its columns' own tables that are about straight, and of their mean.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Columns(), Evidence()), Stage(Indices(), Evidence())]).fit(X, y)
    """

    most: int = 4
    columns: int = 8

    _parameters: ClassVar = {
        "most": whole("The indices to propose a round.", 1),
        "columns": whole("The most columns in an index.", 2),
    }

    def propose(self, state: State) -> list[Candidate]:
        if state.round >= state.remember(("first index", state.focus), lambda: state.round) + _ROUNDS:
            return []
        likeness = Likeness.of(state)
        groups = state.remember("related", likeness.kin)
        taken = {name for c in state.selected if isinstance(c.formula, Linear) for name in c.columns}
        groups = [
            tuple(name for name in group if name in state.pool and name not in taken)[:_WEIGHED] for group in groups
        ]
        groups = [group for group in dict.fromkeys(groups) if len(group) > 1]
        state.screened += len(groups)
        drafts = filter(None, state.threads.map(lambda group: _draft(group, self.columns, state), groups))
        found: list[Candidate] = []
        for draft in sorted(drafts, key=lambda draft: -draft.promise):
            if len(found) < self.most and all({*draft.names}.isdisjoint(c.columns) for c in found):
                found += draft.candidates(math.log(len(groups) + 1), state)
        return found


@dataclass(frozen=True, eq=False)
class _Ingredient:
    """A column as it enters an index, with its first rows' values in units of `scale` about their mean."""

    formula: Formula
    values: np.ndarray
    scale: float

    @classmethod
    def of(cls, name: str, state: State) -> "_Ingredient":
        return state.remember(("ingredient", name), lambda: cls._made(name, state))

    @classmethod
    def _made(cls, name: str, state: State) -> "_Ingredient":
        formula = state.number(name)
        whole = state.evaluate(formula)
        x = whole[:_ROWS]
        present = np.sort(x[~np.isnan(x)])
        if len(present) < len(x) / 4 or np.abs(present).max() > 1e100:
            return cls(formula, np.zeros(len(x), np.float32), 1.0)
        if np.isnan(whole).any():
            middle = float(f"{present[len(present) // 2]:.2g}")
            formula, x = Coalesce((formula, Constant((), middle))), np.where(np.isnan(x), middle, x)
        if _tail(x) > tuning.LONG_TAIL and _tail(logs := Log((formula,)).compute(x)) < _tail(x) * 0.7:
            formula, x = Log((formula,)), logs
        scale = float(x.std()) or 1.0
        return cls(formula, ((x - x.mean()) / scale).astype(np.float32), scale)


def _tail(x: np.ndarray) -> float:
    """The kurtosis."""
    squares = (x - x.mean()) ** 2
    return float(np.mean((squares / (squares.mean() or 1)) ** 2))


@dataclass(frozen=True, eq=False)
class _Draft:
    """Columns with their weights, the variables that they would replace, and about how much evidence that gains."""

    names: Group
    weights: np.ndarray
    replaces: tuple[Candidate, ...]
    promise: float
    tried: int

    def candidates(self, cost: float, state: State) -> list[Candidate]:
        parts = [_Ingredient.of(name, state) for name in self.names]
        weights = self.weights / [part.scale for part in parts]
        weights = _rounded(weights / weights[np.abs(self.weights).argmax()])
        order = np.argsort(weights < 0, kind="stable")
        formula = Linear(tuple(parts[at].formula for at in order), tuple(weights[order].tolist()))
        proven = {name for old in self.replaces for name in old.columns}
        new = len({*self.names} - proven)
        cost = (cost + math.log(math.comb(self.tried, new)) / 2) * bool(new) + tuning.WEIGHT_COST * new
        candidate = state.candidate(formula, cost)
        if not self.replaces:
            return [candidate]
        saved = sum(max(old.term.cost, 0) for old in self.replaces) + tuning.MERGER_BONUS * (len(self.replaces) - 1)
        if surplus_in_place_of(self.replaces, candidate, state) + saved <= cost:
            return []
        candidate.replaces = self.replaces
        return [candidate]


def _draft(group: Group, most: int, state: State) -> _Draft | None:
    """A ridge regression on what is left without the columns' straight tables, less the columns that add little."""
    g, h, v = state.model.derivatives[:, state.focus, :_ROWS]
    stretch = len(state.rows) / len(g)
    rivals, names = state.rivals, []

    def centred(variable: Candidate) -> np.ndarray:
        table = variable.term.values[state.focus].take(variable.codes[:_ROWS])
        return np.asarray(table - table @ h / h.sum())

    tables = {c: centred(c) for c in rivals if isinstance(c.formula, Mean) and {*c.columns} <= {*group}}
    averaged = {name for mean in tables for name in mean.columns}
    for name in group:
        own, x = state.column(name), _Ingredient.of(name, state).values
        if own in rivals:
            table = centred(own)
            if (table * h @ x) ** 2 > tuning.STRAIGHT * (table**2 @ h) * ((x - x @ h / h.sum()) ** 2 @ h):
                tables[own] = table
        if x.any() and (own in tables or name in averaged or own not in state.selected):
            names.append(name)
    if len(names) < 2:
        return None
    design = np.array([_Ingredient.of(name, state).values for name in names])
    design -= (design @ h.astype(np.float32) / np.float32(h.sum()))[:, None]
    trust = h.sum() / v.sum()
    hessian = ((design * h.astype(np.float32)) @ design.T).astype(np.float64) * trust
    old = sum(tables.values(), np.zeros(len(g)))
    scores = design @ (g + h * old) * trust
    inverse = np.linalg.inv(hessian + np.eye(len(names)) * (tuning.INDEX_RIDGE + 1e-4 * hessian.diagonal().max()))
    weights, kept = inverse @ scores, np.ones(len(names), bool)
    while kept.sum() >= 2:
        with np.errstate(all="ignore"):
            worth = np.where(kept, weights**2 / inverse.diagonal() / 2, np.inf)
        if worth.min() > tuning.WEIGHT_COST and kept.sum() <= most:
            break
        weights, inverse = without(weights, inverse, weakest := int(worth.argmin()))
        kept[weakest] = False
    chosen = tuple(name for name, keep in zip(names, kept, strict=True) if keep)
    replaces = tuple(old for old in tables if not {*old.columns}.isdisjoint(chosen))
    # Any two columns with about the same slope would make a sum, so two must be near-copies.
    if len(chosen) < 3 and not (
        len(chosen) == len(replaces) == 2 and Likeness.of(state).agreement(chosen) > tuning.RELATED
    ):
        return None
    gain = (scores[kept] @ weights[kept] / 2 - old @ (g + h * old / 2) * trust) * stretch
    return _Draft(chosen, weights[kept], replaces, gain + 3 * len(replaces), len(names))


def _rounded(weights: np.ndarray) -> np.ndarray:
    powers = 10.0 ** np.floor(np.log10(np.abs(weights)))
    nearest = _ROUND[np.abs(np.log(np.abs(weights / powers)[:, None] / _ROUND)).argmin(axis=1)]
    return np.array([float(f"{weight:.2g}") for weight in np.sign(weights) * nearest * powers])
