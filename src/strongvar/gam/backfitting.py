"""An additive model on rows in memory, which takes and gives up terms one at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from strongvar.gam.objective import Objective
from strongvar.gam.terms import Term
from strongvar.kernels.histograms import add_table, spread_table, sums, take_step
from strongvar.training.rows import Rows


class Backfitter:
    """`codes` maps each term to its rows' cells. `derivatives` has the rows' gradients, Hessians and variances.

    Terms in `fixed` keep their tables.
    """

    def __init__(self, rows: Rows, objective: Objective) -> None:
        self.rows, self.objective = rows, objective
        self.codes: dict[Term, np.ndarray] = {}
        self.fixed: set[Term] = set()
        self.intercept = objective.family.start(objective.target(rows), rows.exposed(rows.weight))
        self.margins = objective.margins(rows, self.intercept)
        self._drift = 0.0
        for _ in range(1 if rows.offset is None else 12):
            self.refresh()

    @property
    def free(self) -> list[Term]:
        return [term for term in self.codes if term not in self.fixed]

    def refresh(self) -> None:
        """Recompute the gradients, which steps only move to first order, and refit the intercept."""
        rows, family = self.rows, self.objective.family
        objective = self.objective.dispersed(self.objective.spread(rows, self.margins), float(rows.weight.sum()))
        self.derivatives = replace(objective, inflation=1.0).derivatives(rows, self.margins)
        g, h, v = self.derivatives
        step = (g.sum(axis=1) / (h.sum(axis=1) + 1e-300)).clip(-family.max_step, family.max_step)
        self.intercept = self.intercept + step
        self.margins += step[:, None]
        g -= h * step[:, None]
        if rows.grouped:
            together = sum(float((np.bincount(rows.group_id, row) ** 2).sum()) for row in g)
            objective = replace(objective, inflation=max(rows.repeats, together / (float((g**2).sum()) + 1e-300)))
            v *= objective.inflation
        self.objective, self._drift = objective, 0.0

    def totals(self, codes: np.ndarray, size: int) -> np.ndarray:
        return sums(codes, self.derivatives, size)

    def add(self, term: Term, codes: np.ndarray) -> None:
        """Take in a term whose table is still 0, and fit it to the residual."""
        self.codes[term] = codes
        for _ in range(4):
            if self.update(term, retune=True):
                break

    def remove(self, term: Term) -> None:
        add_table(self.codes.pop(term), -term.values, self.margins)

    def restart(self, leaving: Sequence[Term], tables: Mapping[Term, tuple[np.ndarray, np.ndarray]]) -> None:
        """Give up some terms, and give others, old or new, these codes and centred tables."""
        h = self.derivatives[1]
        level = (self.margins * h).sum(axis=1)
        for term in leaving:
            self.remove(term)
        # A whole Newton step overshoots on a rare cell with a strong effect, and the search would chase that error.
        longest = self.objective.family.max_step + max((np.abs(term.values).max() for term in leaving), default=0)
        for term, (codes, table) in tables.items():
            old = term.values * (term in self.codes)
            term.values = term.constrain(old + (table - old).clip(-longest, longest), np.ones_like(table))
            self.codes[term] = codes
            add_table(codes, term.values - old, self.margins)
        shift = (level - (self.margins * h).sum(axis=1)) / (h.sum(axis=1) + 1e-300)
        self.intercept, self.margins = self.intercept + shift, self.margins + shift[:, None]
        self.refresh()

    def update(self, term: Term, retune: bool = False) -> bool:
        """One Newton step on a term's table. Returns whether it was short enough to take whole."""
        codes = self.codes[term]
        totals = self.totals(codes, term.cells.size)
        if retune:
            term.tune(totals)
        G, H, _ = totals
        step = term.constrain(term.solve(term.factors(H), G + H * term.values, H), H) - term.values
        centre = (step * H).sum(axis=1, keepdims=True) / (H.sum(axis=1, keepdims=True) + 1e-300)
        step -= centre
        family = self.objective.family
        step *= family.damping
        # Where any step can be trusted, the gradients that it leaves are exact too.
        length = float(np.abs(step).max()) if family.max_step < np.inf else 0.0
        if length > family.max_step:
            step *= family.max_step / length
        term.values = term.values + step
        take_step(codes, step, self.margins, self.derivatives)
        self._drift += length**2
        if self._drift > 1:
            self.refresh()
        return length <= family.max_step

    def sweep(self, retune: bool = False) -> None:
        for term in self.free:
            self.update(term, retune)
        self.refresh()

    def size(self, term: Term) -> float:
        """About the mean absolute contribution."""
        mass = self.rows.cache.get(("mass", term.cells))
        if mass is None:
            mass = self.rows.cache["mass", term.cells] = np.bincount(
                self.codes[term], self.rows.weight, term.cells.size
            )
        return float((np.abs(term.values - (term.values @ mass / mass.sum())[:, None]) @ mass).sum())

    def rescale(self) -> None:
        """One Newton step on the free tables' scales together: one at a time, correlated terms converge slowly."""
        if not (terms := self.free):
            return
        hessian = _gram([self.codes[term] for term in terms], [term.values for term in terms], self.derivatives[1])
        hessian = hessian[:-1, :-1] - np.outer(hessian[-1, :-1], hessian[-1, :-1]) / (hessian[-1, -1] + 1e-300)
        grads = np.array([(self.totals(self.codes[t], t.cells.size)[0] * t.values).sum() for t in terms])
        penalties = 2 * np.array([term.penalty(term.values)[0] for term in terms])
        np.fill_diagonal(hessian, (np.abs(hessian.diagonal()) + np.abs(penalties)) * (1 + 1e-4) + 1e-9)
        for term, scale in zip(terms, (1 + np.linalg.solve(hessian, grads - penalties)).clip(0.05, 3), strict=True):
            add_table(self.codes[term], term.values * (scale - 1), self.margins)
            term.values = term.values * scale
        self.refresh()


def _gram(codes: Sequence[np.ndarray], tables: Sequence[np.ndarray], h: np.ndarray) -> np.ndarray:
    """The Hessian of the loss in the tables' scales, with the intercept's last."""
    total = np.zeros((len(tables) + 1,) * 2)
    for k, root in enumerate(np.sqrt(h)):
        for start in range(0, len(root), 4096):
            block = slice(start, start + 4096)
            columns = np.empty((len(total), len(root[block])), np.float32)
            for column, cells, table in zip(columns, codes, tables, strict=False):
                spread_table(cells[block], table[k], root[block], column)
            columns[-1] = root[block]
            total += columns @ columns.T
    return total
