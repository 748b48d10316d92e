"""Finding numbers that look like special codes."""

import re

import numpy as np

_SAMPLED_ROWS = 2048
_NINES = re.compile(r"-?9{2,}[6-9]?|-9|-8{2,}|-7{2,}")
_MOST_NEGATIVE_CODES = 3
# A value stands apart beyond so many times the range of the others.
_FAR = 5


def likely_special(x: np.ndarray) -> tuple[float, ...]:
    """The values at a column's ends that stand apart from the rest. A glance says whether to look at all of it."""
    some = np.sort(x[:: len(x) // _SAMPLED_ROWS + 1])
    some = some[np.isfinite(some)]
    repeats_at_an_end = len(some) > 30 and (some[0] == some[2] != 0 or some[-1] == some[-3])
    if not repeats_at_an_end or not _codes(*np.unique(some, return_counts=True)):
        return ()
    return _codes(*np.unique(x[np.isfinite(x)], return_counts=True))


def are_plain(codes: tuple[float, ...], x: np.ndarray) -> bool:
    """Whether these can hardly be quantities, as a -1 or a -2 next to 0 can: they are nines, or lie across 0 from all
    other values, and many times as far.
    """
    if not codes or any(_NINES.fullmatch(f"{code:.15g}") for code in codes):
        return bool(codes)
    others = x[np.isfinite(x) & ~np.isin(x, codes)]
    return any((others * code <= 0).all() and abs(code) > _FAR * np.abs(others).max() for code in codes)


def _codes(values: np.ndarray, counts: np.ndarray) -> tuple[float, ...]:
    if len(values) < 6:
        return ()
    negative = values[values < 0]
    few_negative = len(negative) <= _MOST_NEGATIVE_CODES and len(values) > 2 * len(negative) + 1
    # The tail of a bell thins out towards its end; codes do not.
    heaped = len(negative) > 0 and counts[0] >= 3 and (len(negative) == 1 or counts[0] > counts[1] / 3)
    codes = negative.tolist() if few_negative and heaped and (negative == np.floor(negative)).all() else []
    for end, beside, far in ((0, 1, -2), (-1, -2, 1)):
        value, gap, span = values[end], abs(values[end] - values[beside]), abs(values[beside] - values[far])
        nines = _NINES.fullmatch(f"{value:.15g}")
        apart = gap > (0.2 if nines else _FAR) * span
        if apart and counts[end] >= 3 and value != 0 and float(value).is_integer():
            codes.append(float(value))
    return tuple(sorted(set(codes)))
