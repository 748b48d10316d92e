"""Where rows or events are too few to prove any one column, what the columns show together."""

from collections.abc import Sequence

import numpy as np

from strongvar import tuning
from strongvar.constructors.operands import sample
from strongvar.formula import Bins
from strongvar.search.state import Candidate, State

# The regression is on about so many rows, and on fewer where it has more than that many coefficients.
_ROWS, _WIDEST = 2000, 700
# The variances of a standardised column's effect that are tried.
_VARIANCES = np.geomspace(1e-3, 1.0, 25)


def is_thin(state: State) -> bool:
    _, h, v = state.model.derivatives[:, state.focus]
    return bool(h.sum() ** 2 < tuning.THIN * v.sum())


def pool(columns: Sequence[Candidate], state: State) -> None:
    """Give the columns one prior, that of the ridge regression on all of them with the most evidence.

    The more evidence that has, the more of the columns that weigh most in it enter without proof of their own.
    """
    wide = sum(2 if isinstance(column.cells, Bins) else column.cells.size for column in columns) > _WIDEST
    rows, parts = sample(state, _WIDEST if wide else _ROWS)
    g, v = parts.T.astype(np.float64)
    blocks = [_design(column, rows, v) for column in columns]
    design = np.vstack(blocks) * np.sqrt(v)
    if len(design) <= len(g):
        sizes, axes = np.linalg.eigh(design @ design.T)
    else:
        sizes, duals = np.linalg.eigh(design.T @ design)
        axes = design @ duals / np.sqrt(sizes.clip(1e-9))
    sizes, scores = sizes.clip(0), axes.T @ (design @ (g / np.sqrt(v + 1e-300)))
    evidence = (scores**2 / (sizes + 1 / _VARIANCES[:, None]) - np.log1p(sizes * _VARIANCES[:, None])).sum(axis=1) / 2
    if evidence.max() < tuning.POOL_EVIDENCE:
        return
    variance = float(_VARIANCES[evidence.argmax()])
    weights = np.split(axes @ (scores / (sizes + 1 / variance)), np.cumsum([len(block) for block in blocks[:-1]]))
    shares = np.array([(weight @ block) ** 2 @ v for weight, block in zip(weights, blocks, strict=True)])
    room = state.settings.max_variables - tuning.POOL_SPARE
    count = min(int(tuning.POOL_BASE + tuning.POOL_GROWTH * evidence.max()), max(room, 1))
    for at in np.argsort(-shares, kind="stable")[:count]:
        if shares[at] > shares.sum() / 1000 and not (term := columns[at].term).forced:
            term.pooled, term.cost = variance, tuning.POOLED_COST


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
