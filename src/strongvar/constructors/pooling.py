"""Where rows or events are too few to prove any one column, what the columns show together."""

from collections.abc import Collection, Sequence

import numpy as np

from strongvar import tuning
from strongvar.constructors.operands import sample
from strongvar.formula import Bins
from strongvar.search.state import Candidate, State

# The regression is on about so many rows, and on fewer where it has more than that many coefficients.
_ROWS, _WIDEST = 4000, 700
# The variances of a standardised column's effect that are tried.
_VARIANCES = np.geomspace(1e-3, 1.0, 25)


def information(state: State) -> float:
    """About a quarter of the rows in even classes, and the number of events where those are rare."""
    _, h, v = state.model.derivatives[:, state.focus]
    return float(h.sum() ** 2 / (v.sum() + 1e-300))


def pool(columns: Sequence[Candidate], copies: Collection[Candidate], state: State) -> None:
    """Give weak columns one prior, that of the ridge regression on all of them with the most evidence.

    The more evidence that has, the more of the columns that weigh most in it are let off their cost. Near-`copies`
    take part only on a thin table, which cannot tell the best of them.
    """
    if information(state) > tuning.POOLED_INFORMATION:
        return
    thin = information(state) < tuning.THIN
    columns = [column for column in columns if thin or column not in copies]
    wide = sum(2 if isinstance(column.cells, Bins) else column.cells.size for column in columns) > _WIDEST
    if not columns or (wide and not thin):
        return
    rows, parts = sample(state, _WIDEST if wide else _ROWS)
    g, v = parts.T.astype(np.float64)
    blocks = [_design(column, rows, v) * np.sqrt(v) for column in columns]
    evidences, variance, weights = _ridge(np.vstack(blocks), g / np.sqrt(v + 1e-300))
    unrefuted = _VARIANCES[evidences > tuning.REFUTED].max(initial=0) >= tuning.USUAL_VARIANCE
    undecided = thin and unrefuted and len(columns) >= tuning.POOL_BASE
    evidence, needed = max(evidences.max(), 0), tuning.THIN_EVIDENCE if thin else tuning.POOL_EVIDENCE
    if evidence < needed and not undecided:
        return
    own = np.split(weights, np.cumsum([len(block) for block in blocks[:-1]]))
    shares = np.array([np.square(weight @ block).sum() for weight, block in zip(own, blocks, strict=True)])
    if not thin and shares.max() > shares.sum() / 2:  # One column's effect says little of what the others' are.
        return
    room = max(state.settings.max_variables - tuning.POOL_SPARE, 1)
    for at in np.argsort(-shares, kind="stable")[: min(int(tuning.POOL_BASE + tuning.POOL_GROWTH * evidence), room)]:
        if shares[at] > tuning.POOL_SHARE * shares.sum() and not (term := columns[at].term).forced:
            term.pooled, term.cost = variance, min(term.cost, tuning.THIN_COST if thin else tuning.POOLED_COST)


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
        trend = column.term.prior.trend - mass @ column.term.prior.trend
        trend = trend / (np.sqrt(mass @ trend**2) or 1)
        tables = np.vstack(
            [
                trend,
                np.eye(cells.size)[cells.intervals :][mass[cells.intervals :] > 0]
                * np.sqrt(tuning.POOLED_BEND / tuning.MISSING_PRECISION),
            ]
        )
    else:
        tables = np.eye(cells.size)[mass > 0] * np.sqrt(tuning.POOLED_LEVEL)
    return np.asarray((tables - (tables @ mass)[:, None]).take(codes, axis=1))
