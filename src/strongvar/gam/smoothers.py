"""Weights for many terms, members or tiles, by penalised least squares on the residual, with out-of-fold versions.

Each takes sums by fold, so a pass over all rows can supply them. Those are of a Newton step for the variable alone: its
present contribution is added back to the residual.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve, solveh_banded
from scipy.sparse.csgraph import reverse_cuthill_mckee

from strongvar.formula import Lookup, Statistic, SubScore
from strongvar.formula.places import Tiles
from strongvar.formula.words import Words, texts_of
from strongvar.table import Categories
from strongvar.table.prose import occurrences
from strongvar.training.folds import Folds

# Out-of-fold values come from so many fits: of a map, and of words or a sub-score.
_PLACE_PARTS, PARTS = 10, 5
# The penalties to try: what ties a tile to a neighbour, as a multiple of its own weight, and a term to 0, in rows.
_PLACE_PENALTIES = (30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03)
PENALTIES = (3000.0, 1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3)
# A member of unit variance is in every row, unlike a word, so its penalties are this many times those of words.
_MEMBER_PENALTY = 10


@dataclass(frozen=True)
class Parts:
    """The folds, taken a few together: each part costs a fit."""

    folds: Folds
    most: int

    @property
    def count(self) -> int:
        return min(self.folds.count, self.most)

    @property
    def of_fold(self) -> np.ndarray:
        return np.arange(self.folds.count) * self.count // self.folds.count

    @property
    def masks(self) -> np.ndarray:
        """A row for each part with the parts that it may learn from, and then one with all."""
        members = np.eye(self.count)[self.of_fold]
        barred = members.T @ (1 - self.folds.train_masks()) @ members
        return np.vstack([barred == 0, np.ones(self.count)])


def _best(penalties: Sequence[float], gain: Callable[[float], float]) -> float:
    """From the strongest down, until one does worse out of fold."""
    best, most = penalties[0], gain(penalties[0])
    for penalty in penalties[1:]:
        if (found := gain(penalty)) < most:
            break
        best, most = penalty, found
    return best


def tile_sums(codes: np.ndarray, size: int, fold: np.ndarray, folds: Folds, g: np.ndarray, h: np.ndarray) -> np.ndarray:
    """Gradients and Hessians, by part and tile."""
    parts = Parts(folds, _PLACE_PARTS)
    cells = parts.of_fold[fold] * size + codes
    return np.array([np.bincount(cells, x, parts.count * size).reshape(parts.count, size) for x in (g, h)])


def smoothed_place(tiles: Tiles, sums: np.ndarray, folds: Folds, scale: float, target_class: int | None) -> Lookup:
    """Neighbouring tiles are drawn together, the more the longer their border and the closer their middles."""
    (G, H), parts, ties = sums[..., :-1], Parts(folds, _PLACE_PARTS), _laplacian(tiles.rectangles, tiles)
    G = G - H * (G.sum() / (H.sum() + 1e-300))
    masks, usual = parts.masks, H.sum() / H.shape[1] + 1e-12

    # In this order neighbours are near each other, so the matrix is a narrow band.
    order = reverse_cuthill_mckee(ties, symmetric_mode=True)
    lower = sparse.tril(ties[order][:, order], format="coo")
    band = np.zeros((1 + (lower.row - lower.col).max(initial=0), len(order)))
    band[lower.row - lower.col, lower.col] = lower.data

    @cache
    def solved(penalty: float, part: int) -> np.ndarray:
        matrix, mask, table = band * (penalty * usual), masks[part], np.empty(len(order))
        matrix[0] += (mask @ H + usual * 1e-3)[order]
        table[order] = solveh_banded(matrix, (mask @ G)[order], overwrite_ab=True, lower=True, check_finite=False)
        return table

    def gain(penalty: float) -> float:
        tables = {part: solved(penalty, part) for part in range(parts.count - 1, -1, -2)}
        return float(sum(table @ (G[part] - H[part] * table / 2) for part, table in tables.items()))

    penalty = _best(_PLACE_PENALTIES, gain)
    values = np.array([np.append(_rounded(solved(penalty, at) * scale, scale), np.nan) for at in range(len(masks))])
    of = "" if target_class is None else f"class {target_class}"
    return Lookup((tiles,), values[-1], "place", of, values[parts.of_fold], Statistic("place", target_class))


def _laplacian(rectangles: np.ndarray, tiles: Tiles) -> sparse.csr_array:
    low, high = np.split(rectangles / np.tile([tiles.height, tiles.width], 2), 2, axis=1)
    shared = [
        np.minimum.outer(high[:, side], high[:, side]) - np.maximum.outer(low[:, side], low[:, side]) for side in (0, 1)
    ]
    first, second = np.nonzero(
        (np.minimum(*shared) > -1e-9) & (np.maximum(*shared) > 1e-9) & (np.minimum(*shared) < 1e-9)
    )
    apart = np.linalg.norm((low + high)[first] - (low + high)[second], axis=1) / 2
    ties = sparse.csr_array((np.maximum(*shared)[first, second] / apart, (first, second)), (len(low),) * 2)
    return sparse.csr_array(sparse.diags_array(ties.sum(axis=1)) - ties)


def term_matrix(x: Categories, terms: Sequence[str]) -> sparse.csr_array:
    """A row per row, and a column per term. Then one for having a text, which takes what all texts have in common."""
    texts, codes = texts_of(x)
    having = np.array([np.arange(len(texts)), np.full(len(texts), len(terms))], np.int32)
    marks = np.hstack([occurrences(texts, terms), having])
    return sparse.csr_array((np.ones(marks.shape[1]), tuple(marks)), (len(texts) + 1, len(terms) + 1))[codes]


def member_matrix(subscore: SubScore, values: Sequence[np.ndarray]) -> np.ndarray:
    """A row per row, and a column per member. Then one of ones."""
    return np.array([*subscore.members(values), np.ones(len(values[0]))]).T


def term_sums(matrix: sparse.csr_array | np.ndarray, g: np.ndarray, h: np.ndarray) -> np.ndarray:
    """The Hessian of the terms' or the members' weights, with their gradient as one more row."""
    rooted = matrix * np.sqrt(h)[:, None]
    hessian = rooted.T @ rooted  # BLAS sees that it is symmetric, and computes one half.
    return np.vstack([hessian if isinstance(hessian, np.ndarray) else hessian.toarray(), matrix.T @ g])


def sums_by_part(
    matrix: sparse.csr_array | np.ndarray, fold: np.ndarray, folds: Folds, g: np.ndarray, h: np.ndarray
) -> np.ndarray:
    parts = Parts(folds, PARTS)
    marks = (parts.of_fold[fold] == part for part in range(parts.count))
    return np.array([term_sums(matrix[rows], g[rows], h[rows]) for rows in marks])


def ridge(sums: np.ndarray, penalty: float) -> np.ndarray:
    """The last weight, which is an intercept, is free."""
    penalties = np.append(np.full(sums.shape[1] - 1, penalty), penalty * 1e-6)
    return np.asarray(cho_solve(cho_factor(sums[:-1] + np.diag(penalties), check_finite=False), sums[-1]))


def best_penalty(pairs: Sequence[tuple[np.ndarray, np.ndarray]], unit: float) -> float:
    """For pairs of the sums to learn from and the sums to judge on. `unit` is the Hessian of a typical row."""

    def gain(penalty: float) -> float:
        fits = ((ridge(train, penalty), held) for train, held in pairs)
        return float(sum(weights @ (held[-1] - held[:-1] @ weights / 2) for weights, held in fits))

    return _best([rows * unit for rows in PENALTIES], gain)


def relearned_words(words: Words, sums: np.ndarray, folds: Folds, scale: float, unit: float) -> Words:
    """New weights for the same terms, from their `sums_by_part`."""
    values = _weights_by_fold(sums, folds, scale, unit)
    return replace(words, values=values[-1], tried=(), held_out=values[:-1])


def relearned_subscore(
    subscore: SubScore, sums: np.ndarray, folds: Folds, scale: float, unit: float, held: Collection[str] = ()
) -> SubScore:
    """New weights for the same members, from their `sums_by_part`. Those of the `held` columns keep their signs.

    The sum keeps its spread, if it had one, so that the cuts of a table over it still suit.
    """
    moments = sums[:, :-1].sum(axis=0) / (sums[:, -2, -1].sum() + 1e-300)
    covariance = moments[:-1, :-1] - np.outer(moments[-1, :-1], moments[-1, :-1])
    varies = covariance.diagonal() > 1e-9 * moments.diagonal()[:-1]
    factors = np.append(np.where(varies, covariance.diagonal(), np.inf) ** -0.5, 1.0)
    standard = sums * np.outer(np.append(factors, 1.0), factors)
    weights, old = _weights_by_fold(standard, folds, scale, unit * _MEMBER_PENALTY) * factors[:-1], subscore.weights
    signs = {name: int(sign) for name, sign in zip(subscore.columns, np.sign(old), strict=True) if name in held}
    new = replace(subscore, weights=weights[-1], held_out=weights[:-1]).held_to(signs)
    weights = np.vstack([*(() if new.held_out is None else new.held_out), new.weights])
    before, after = (w @ covariance @ w for w in (old, weights[-1]))
    weights *= np.sqrt(before / after) if before > 0 and after > 0 else 1.0
    return replace(subscore, weights=weights[-1], held_out=weights[:-1])


def _weights_by_fold(sums: np.ndarray, folds: Folds, scale: float, unit: float) -> np.ndarray:
    """A row for each fold, from the parts that it may learn from, and then one from all."""
    parts = Parts(folds, PARTS)
    trains = np.tensordot(parts.masks, sums, 1)
    penalty = best_penalty(list(zip(trains, sums, strict=False)), unit)
    return np.array([word_weights(train, penalty, scale) for train in trains])[[*parts.of_fold, -1]]


def word_weights(sums: np.ndarray, penalty: float, scale: float) -> np.ndarray:
    return _rounded(ridge(sums, penalty)[:-1] * scale, scale)


def _rounded(values: np.ndarray, scale: float) -> np.ndarray:
    """To multiples of a power of two, so that a sum of them is exact in any order."""
    step = 2.0 ** (np.floor(np.log2(scale)) - 14)
    return np.asarray(np.round(values / step) * step + 0.0)
