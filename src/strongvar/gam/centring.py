"""The last pass of a fit: centring each table on the training rows, and recording its shares and importance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from strongvar.formula import Bins, Boxes, Formula, Groups, is_out_of_fold, walk
from strongvar.gam.objective import Objective
from strongvar.kernels.keys import fold_sums
from strongvar.model import Variable
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows

# A curve's contributions are summed in this many slices of their range, which gives their mean absolute size.
_SLICES = 1024


@dataclass(frozen=True, eq=False)
class _Spread:
    """Per variable: the weight per cell out-of-fold, and per cell or slice the weight and the weighted contribution."""

    variables: Sequence[Variable]

    def __call__(self, shard: Rows) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        frozen, training, spreads = shard.evaluator(training=False), shard.evaluator(), []
        weight, one_fold = np.array(shard.weight), np.zeros(len(shard), np.uint8)

        def totals_by(codes: np.ndarray, size: int, weighted: np.ndarray = weight) -> np.ndarray:
            """As `np.bincount` of the weights and of `weighted`, but other threads can run meanwhile."""
            return fold_sums(codes.astype(np.int32), size, one_fold, 1, weight, weighted)[:, 0].T

        for variable in self.variables:
            cells = variable.cells
            mass = shares = totals_by(frozen(cells), cells.size)[0]
            if out_of_fold := _out_of_fold(cells):
                training.known.update(
                    {n: frozen.known[n] for n in walk([cells]) if n in frozen.known and n not in out_of_fold}
                )
                shares = totals_by(training(cells), cells.size)[0]
            if variable.origin is None:
                spreads.append((shares, np.broadcast_to(mass, variable.values.shape), mass * variable.values))
                continue
            sliced = []
            for table, row in zip(variable.tables, variable.values, strict=True):
                values = table.compute(frozen(cells.args[0]), frozen(cells).astype(np.intp))
                slices = (values - row.min()) * ((_SLICES - 1) / (np.ptp(row) or 1))
                sliced.append(totals_by(slices.clip(0, _SLICES - 1), _SLICES, weight * values))
            masses, totals = np.stack(sliced, axis=1)
            spreads.append((shares, masses, totals))
        return spreads


def _out_of_fold(formula: Formula) -> set[Formula]:
    """The nodes whose values on training rows differ from those at scoring."""
    found: set[Formula] = set()
    for node in walk([formula]):
        if is_out_of_fold(node) or not found.isdisjoint(node.args):
            found.add(node)
    return found


def centred(
    variables: Sequence[Variable], intercept: np.ndarray, objective: Objective, source: RowSource
) -> tuple[list[Variable], np.ndarray]:
    """The variables and the intercept in the target's units. Cells for what training never showed are neutral.

    A variable that has shares already keeps them.
    """
    (spreads,) = source.run([_Spread(variables)]) if variables else ([],)
    done, sizes = [], []
    for variable, (shares, mass, total) in zip(variables, spreads, strict=True):
        cells, shares = variable.cells, variable.shares if len(variable.shares) else shares
        neutral = shares == 0
        if isinstance(cells, Bins):
            neutral[: cells.intervals] = False
        elif not isinstance(cells, Groups | Boxes):
            # A grid's smoothing speaks for empty cells between others; its last cell takes all that is unseen.
            neutral &= not any(isinstance(arg, Bins) for arg in cells.args)
            neutral[-1] = True
        if variable.origin is None:
            mass, total = mass * ~neutral, total * ~neutral
        mean = total.sum(axis=1, keepdims=True) / (mass.sum(axis=1, keepdims=True) + 1e-300)
        intercept = intercept + mean[:, 0]
        sizes.append(np.abs(total - mean * mass).sum())
        values = np.where(neutral, 0.0, (variable.values - mean) * objective.scale)
        done.append(replace(variable, values=values, shares=shares / shares.sum()))
    whole = sum(sizes) or 1.0
    done = [replace(variable, importance=float(size / whole)) for variable, size in zip(done, sizes, strict=True)]
    return done, intercept * objective.scale + objective.centre
