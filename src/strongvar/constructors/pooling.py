"""Where rows or events are too few to prove any one column, what the weak columns show together."""

from collections.abc import Sequence

import numpy as np

from strongvar import tuning
from strongvar.constructors.operands import sample
from strongvar.formula import Bins
from strongvar.search.state import Candidate, State

# The regression is on about so many rows, and has at most so many coefficients.
_ROWS, _WIDEST = 4000, 700
# The variances of a standardised column's effect that are tried.
_VARIANCES = np.geomspace(1e-3, 1.0, 25)


def information(state: State) -> float:
    """About a quarter of the rows in even classes, and the number of events where those are rare."""
    _, h, v = state.model.derivatives[:, state.focus]
    return float(h.sum() ** 2 / (v.sum() + 1e-300))


def pool(columns: Sequence[Candidate], state: State) -> None:
    """Give these columns one prior: that of the ridge regression on all of them with the most evidence.

    The more evidence that has, the more of the columns that weigh most in it are let off their cost.
    """
    thin = information(state) < tuning.THIN
    wide = sum(2 if isinstance(column.cells, Bins) else column.cells.size for column in columns) > _WIDEST
    if not columns or (wide and not thin) or information(state) > tuning.POOLED_INFORMATION:
        return
    rows, parts = sample(state, _WIDEST if wide else _ROWS)
    g, v = parts.T.astype(np.float64)
    back = sum(c.term.values[state.focus].take(c.codes[rows]) for c in columns if c in state.selected)
    target = (g + v * back * (state.model.derivatives[1, state.focus].sum() / v.sum())) / np.sqrt(v + 1e-300)
    blocks = [_design(column, rows, v) * np.sqrt(v) for column in columns]
    evidences, variance, weights = _ridge(np.vstack(blocks), target)
    unrefuted = _VARIANCES[evidences > -1].max(initial=0) >= tuning.USUAL_VARIANCE
    evidence = max(evidences.max(), 0)
    if evidence < (0.05 if thin else tuning.DERIVED_COST) and not (thin and unrefuted and len(columns) > 2):
        return
    own = np.split(weights, np.cumsum([len(block) for block in blocks[:-1]]))
    shares = np.array([np.square(weight @ block).sum() for weight, block in zip(own, blocks, strict=True)])
    if not thin and shares.max() > shares.sum() / 2:  # One column's effect says little of what the others' are.
        return
    room = state.settings.max_variables - len({*state.selected} - {*columns}) - 3
    for at in np.argsort(-shares, kind="stable")[: max(min(int(3 + tuning.POOL_GROWTH * evidence), room), 1)]:
        if shares[at] > shares.sum() / 100 and not (term := columns[at].term).forced:
            term.pooled, term.cost, term.thin = variance, -tuning.CHOICE_COST, thin


def _ridge(design: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """For a target of unit noise: the evidence for each variance of the coefficients, the best one, and them."""
    if len(design) <= len(target):
        sizes, axes = np.linalg.eigh(design @ design.T)
    else:
        sizes, duals = np.linalg.eigh(design.T @ design)
        axes = design @ duals / np.sqrt(sizes.clip(1e-9))
    sizes, scores = sizes.clip(0), axes.T @ (design @ target)
    evidence = (scores**2 / (sizes + 1 / _VARIANCES[:, None]) - np.log1p(sizes * _VARIANCES[:, None])).sum(axis=1) / 2
    variance = float(_VARIANCES[evidence.argmax()])
    return evidence, variance, axes @ (scores / (sizes + 1 / variance))


def _design(column: Candidate, rows: np.ndarray | slice, v: np.ndarray) -> np.ndarray:
    """A number's trend in standard deviations and whether it is missing, or a row for each of a category's levels."""
    codes, cells = column.codes[rows], column.cells
    mass = np.bincount(codes, v, cells.size) / v.sum()
    if isinstance(cells, Bins):
        trend = column.term.prior.trends[0] - mass @ column.term.prior.trends[0]
        apart = np.eye(cells.size)[cells.intervals :][mass[cells.intervals :] > 0]
        tables = np.vstack(
            [
                trend / (max(np.sqrt(mass @ trend**2), np.ptp(trend) / 6) or 1),
                apart * np.sqrt(tuning.POOLED_BEND / tuning.MISSING_PRECISION),
            ]
        )
    else:
        tables = np.eye(cells.size)[mass > 0] * np.sqrt(tuning.POOLED_LEVEL)
    return np.asarray((tables - (tables @ mass)[:, None]).take(codes, axis=1))
