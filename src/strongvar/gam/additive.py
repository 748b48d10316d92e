"""Fitting all tables at once on all rows, through summed passes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from strongvar import tuning
from strongvar.formula import Bins, Cells
from strongvar.gam.linear import lbfgs_direction
from strongvar.gam.objective import Objective
from strongvar.gam.selector import Entry, Sample, select
from strongvar.gam.terms import Term
from strongvar.kernels.histograms import add_table, sums
from strongvar.training.folds import lowest
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows

# In units of log-likelihood for each term: a further gain of less is far inside the noise.
_TOLERANCE = 0.01
# So many rows show a selection how the terms overlap.
_OVERLAP_ROWS = 20_000


def cell_codes(shard: Rows, cells: Sequence[Cells]) -> list[np.ndarray]:
    """Each row's cell in each term, as uint8."""
    if missing := [node for node in cells if ("codes", node) not in shard.cache]:
        evaluate = shard.evaluator()
        shard.cache.update({("codes", node): evaluate(node).astype(np.uint8) for node in missing})
    return [shard.cache["codes", node] for node in cells]


@dataclass(frozen=True, eq=False)
class Gradients:
    """A request for the loss, the weight, the `Objective.derivatives` in all and per cell, and the `spread`.

    Without `held_out_fold`, all rows count. With it, only those that this fold may learn from.
    """

    objective: Objective
    cells: Sequence[Cells]
    tables: Sequence[np.ndarray]
    intercept: np.ndarray
    held_out_fold: int | None = None

    def margins(self, shard: Rows) -> np.ndarray:
        margins = self.objective.margins(shard, self.intercept)
        for cells, table in zip(cell_codes(shard, self.cells), self.tables, strict=True):
            add_table(cells, table, margins)
        return margins

    def __call__(self, shard: Rows) -> tuple[float, float, np.ndarray, list[np.ndarray], float]:
        codes, margins = cell_codes(shard, self.cells), self.margins(shard)
        derivatives, values, weight = (
            self.objective.derivatives(shard, margins),
            self.objective.values(shard, margins),
            shard.weight,
        )
        if self.held_out_fold is not None:
            counted = shard.folds.train_masks()[self.held_out_fold][shard.fold]
            derivatives, values, weight = derivatives * counted, values * counted, weight * counted
        totals = [sums(cells, derivatives, node.size) for cells, node in zip(codes, self.cells, strict=True)]
        spread = self.objective.spread(shard, margins) if self.held_out_fold is None else 0.0
        return float(values.sum()), float(weight.sum()), derivatives.sum(axis=2), totals, spread


class Additive:
    """Terms and an intercept over a source. The tables of the terms in `fixed` stay as they are."""

    def __init__(
        self,
        source: RowSource,
        objective: Objective,
        terms: Sequence[Term],
        intercept: np.ndarray,
        held_out_fold: int | None = None,
    ) -> None:
        self.source, self.objective, self.held_out_fold = source, objective, held_out_fold
        self.terms, self.intercept = list(terms), intercept
        self.fixed: list[Term] = []

    def request(self, others: Sequence[Term] = ()) -> Gradients:
        terms = [*self.terms, *self.fixed, *others]
        cells, tables = [term.cells for term in terms], [term.values for term in terms]
        return Gradients(self.objective, cells, tables, self.intercept, self.held_out_fold)

    def measure(self) -> None:
        """One pass, at the tables as they stand."""
        (answer,) = self.source.run([self.request()])
        self.loss, self.weight, self.overall, totals, self.spread = answer
        self.totals: list[np.ndarray] = totals[: len(self.terms)]

    def tune(self) -> None:
        """Choose each term's smoothing from the last pass, and a regression's dispersion for the next."""
        for term, totals in zip(self.terms, self.totals, strict=True):
            term.tune(totals)

    def redisperse(self) -> None:
        """Take a regression's dispersion from the last pass."""
        self.objective = self.objective.dispersed(self.spread, self.weight)

    def select(
        self, sample: Rows, room: int, worth: float, others: Sequence[Term] = (), most: int = 0
    ) -> dict[Term, float]:
        """Keep the terms that all rows bear out, and take up to `most` of the others, whose tables are 0. One pass.

        `worth` is the share of the loss that is worth a reader's notice. Returns each term's evidence.
        """
        terms, request = [*self.terms, *others], self.request(others)
        ((loss, weight, overall, totals, _),) = self.source.run([request])
        if overall[1].sum() ** 2 > 2 * tuning.THIN * overall[2].sum() * len(self.intercept):
            for term in (term for term in terms if term.thin):  # Only the search's sample was thin.
                term.cost, term.pooled, term.thin = tuning.CHOICE_COST, 0.0, False
        few = sample.take(lowest(sample.draw, _OVERLAP_ROWS), lazily=True)
        margins, share = request.margins(few), float(few.weight.sum()) / weight
        seen = Sample(self.objective, few, margins, self.objective.derivatives(few, margins), share)
        codes = cell_codes(few, request.cells)
        entries = [Entry(*own, key=own[0]) for own in zip(terms, codes, totals, strict=True)]
        members, moves = entries[: len(self.terms)], [(entry,) for entry in entries[len(self.terms) :]]
        found = select(members, moves, seen, room, worth * loss, most)
        for entry in members:
            H = entry.totals[1]
            self.intercept = self.intercept + (entry.term.values * H).sum(axis=1) / (H.sum(axis=1) + 1e-300)
        for entry, tuned in found.kept.items():
            step = (tuned.values - entry.term.values).clip(-(longest := self.objective.family.max_step), longest)
            vars(entry.term).update(vars(tuned), values=tuned.constrain(entry.term.values + step, entry.totals[1]))
        self.terms = [entry.term for entry in found.kept]
        return {entry.term: evidence for entry, evidence in found.evidence.items()}

    def converge(self, passes: int) -> None:
        """Minimise the penalised loss in at most this many passes: L-BFGS, preconditioned by each term's own Hessian.

        Intervals that a direction has tied move as one. The tables end as the last pass measured them, but for any
        new breach of a direction, which is pooled away.
        """
        self.measure()
        if not self.weight:
            return
        curvatures = [totals[1] for totals in self.totals]
        factors = [term.factors(H) for term, H in zip(self.terms, curvatures, strict=True)]
        ties = [
            _ties(term, totals, factor) for term, totals, factor in zip(self.terms, self.totals, factors, strict=True)
        ]
        level = self.overall[1] + 1e-9
        ends = np.cumsum([len(self.intercept), *(term.values.size for term in self.terms)])

        def unpack(flat: np.ndarray) -> list[np.ndarray]:
            return [flat[a:b].reshape(len(level), -1) for a, b in pairwise(ends)]

        def precondition(flat: np.ndarray, scale: float = 1.0) -> np.ndarray:
            steps = [flat[: len(level)] / level]
            for term, G, H, factor, tied in zip(self.terms, unpack(flat), curvatures, factors, ties, strict=True):
                steps.append(term.solve(factor, G, H) if tied is None else term.solve(factor, G @ tied.T, H) @ tied)
            return np.concatenate(steps, axis=None) * scale

        def standing() -> tuple[float, np.ndarray]:
            """The penalised loss, and its downhill gradient."""
            value, grads = self.loss, [self.overall[0]]
            for term, totals in zip(self.terms, self.totals, strict=True):
                penalty, force = term.penalty(term.values)
                value += penalty
                grads.append(totals[0] - force)
            return value, np.concatenate(grads, axis=None)

        def move_to(flat: np.ndarray) -> None:
            self.intercept = flat[: len(level)]
            for term, values in zip(self.terms, unpack(flat), strict=True):
                term.values = values

        start = [t.values if tied is None else t.values @ tied for t, tied in zip(self.terms, ties, strict=True)]
        point = np.concatenate([self.intercept, *start], axis=None)
        if any(not np.allclose(values, term.values) for values, term in zip(start, self.terms, strict=True)):
            move_to(point)
            self.measure()
            passes -= 1
        value, grad = standing()
        history: list[tuple[np.ndarray, np.ndarray]] = []
        scale, small = 1 / (1 + len(self.terms) / 8), 0
        for _ in range(passes - 1):
            direction = lbfgs_direction(grad, history, partial(precondition, scale=scale))
            if self.objective.family.max_step < np.inf:
                direction *= 2 / max(np.abs(direction).max(), 2)
            small = small + 1 if direction @ grad < 2 * _TOLERANCE * len(self.terms) + 1e-6 else 0
            if small == 2 or not direction.any():
                break
            kept = self.loss, self.overall, self.totals, self.spread
            move_to(point + direction)
            self.measure()
            new_value, new_grad = standing()
            if (curve := direction @ (grad - new_grad)) > 1e-300:
                history.append((direction, grad - new_grad))
                scale = curve / ((grad - new_grad) @ precondition(grad - new_grad))
            if new_value <= value:
                point, value, grad = point + direction, new_value, new_grad
            else:
                move_to(point)
                self.loss, self.overall, self.totals, self.spread = kept
        for term, totals in zip(self.terms, self.totals, strict=True):
            term.values = term.constrain(term.values, totals[1])


def _ties(term: Term, totals: np.ndarray, factors: np.ndarray) -> np.ndarray | None:
    """The matrix that averages a table over the intervals that its direction would pool, given the other terms."""
    if not term.direction:
        return None
    assert isinstance(term.cells, Bins)
    G, H, _ = totals
    (values,) = term.constrain(term.solve(factors, G + H * term.values, H), H)
    blocks = np.append(0, ((np.diff(values) != 0) | (np.arange(1, len(values)) >= term.cells.intervals)).cumsum())
    if blocks[-1] == len(blocks) - 1:
        return None
    shares = (blocks[:, None] == blocks) * (H[0, :, None] + 1e-9)
    return shares / shares.sum(axis=0)
