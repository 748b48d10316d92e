"""Finding columns that give the target away."""

import numpy as np

from strongvar.table.columns import Categories, Table, Values
from strongvar.table.target import Target

_SCREENED_ROWS = 128
_SECOND_LOOK = 4000
_CHECKED_ROWS = 200_000
_FEWEST_CHANGES = 10
# So many neighbours in a row that are all of the rarer class are no chance, and no ordinary risk factor.
_RUN = 20


def find_leaks(table: Table, target: Target) -> list[str]:
    """The columns that alone all but determine the target, or that mark half of the rarer class and no other rows.

    Rows are shuffled, then sorted by the column. If neighbours then hardly ever differ in their target, the column
    tells it, be that by a threshold, by its levels or by being missing. A small sample rules out most columns.
    """
    if not table.values:
        return []
    y, classes = target.values, len(target.classes)
    shuffled = np.random.default_rng(0).choice(len(y), min(len(y), _CHECKED_ROWS), replace=False)
    sample = shuffled[:_SCREENED_ROWS]
    if classes == 2:  # Events may be rare.
        halves = [np.flatnonzero(y[shuffled] == label)[: _SCREENED_ROWS // 2] for label in (0, 1)]
        size = max(min(map(len, halves)), _FEWEST_CHANGES)
        sample = np.random.default_rng(0).permutation(shuffled[np.concatenate([half[:size] for half in halves])])
    screened = _roughness(np.array([_keys(values[sample]) for values in table.values.values()]), y[sample], classes)
    suspects = [name for name, roughness in zip(table.values, screened, strict=True) if roughness < 0.8]
    for rows, slack in ((shuffled[:_SECOND_LOOK], 2), (shuffled, 1)):
        if slack == 1 or classes != 2 or np.bincount(y[rows].astype(np.intp), minlength=2).min() > 5 * _RUN:
            suspects = [n for n in suspects if _tells(_keys(table.values[n][rows]), y[rows], classes, slack)]
    return suspects


def _tells(keys: np.ndarray, y: np.ndarray, classes: int, slack: float) -> bool:
    if _roughness(keys[None], y, classes)[0] < slack * (0.1 if classes else 0.01):
        return True
    if classes != 2:
        return False
    rare = y[np.argsort(keys, kind="stable")] == (y.mean() <= 0.5)
    runs = np.diff(np.flatnonzero(np.diff(rare, prepend=False, append=False)))[::2]
    # A strong but honest column has short runs all over one end. A leak has long ones.
    return bool(2 * slack * runs[runs >= max(_RUN, rare.sum() / (10 * slack))].sum() >= max(rare.sum(), 1))


def _keys(values: Values) -> np.ndarray:
    # Scrambled, as codes follow the order of the rows, and those may be sorted by the target.
    return values.codes * 0.6180339887498949 % 1 if isinstance(values, Categories) else values


def _roughness(keys: np.ndarray, y: np.ndarray, classes: int) -> np.ndarray:
    """For each row of keys, how much neighbours' targets differ in its order: 1 by chance, 0 for a copy."""
    if not classes:  # Ranks, so that a few large values do not decide.
        y = np.searchsorted(np.sort(y), y).astype(np.float64)
    steps = np.diff(y[np.argsort(keys, kind="stable")])
    if classes:
        chance = len(y) - (np.bincount(y.astype(np.intp)) ** 2).sum() / len(y)
        found = np.count_nonzero(steps, axis=1) - (classes - 1)
        return np.asarray(found / chance) if chance >= _FEWEST_CHANGES else np.ones(len(keys))
    if len(y) < 2 * _FEWEST_CHANGES or not y.any():
        return np.ones(len(keys))
    unavoidable = (np.diff(np.sort(y)) ** 2).sum()
    return np.asarray(((steps**2).sum(axis=1) - unavoidable) / (2 * len(y) * y.var()))
