"""Positions in a sorted array, several times faster than `np.searchsorted`, whose branches are unpredictable."""

import numpy as np

# Rows whose working arrays stay in the processor's cache.
BLOCK = 16_384
_FEW_ROWS = 1024
_COUNTED = 16


def ranks(ordered: np.ndarray, x: np.ndarray) -> np.ndarray:
    """How many of `ordered` are at or below each x. The count for NaN is unspecified, but in range."""
    if len(x) < _FEW_ROWS:
        return np.searchsorted(ordered, x, side="right")
    if len(x) > BLOCK:
        return np.concatenate([ranks(ordered, x[start : start + BLOCK]) for start in range(0, len(x), BLOCK)])
    x = np.ascontiguousarray(x)
    # Comparing with one number is a vector instruction, so the first steps of the search are counted instead.
    step = 1 << (len(ordered) // (_COUNTED + 1)).bit_length()
    passed = ordered[step - 1 :: step, None] <= x
    at = np.add.reduce(passed.view(np.uint8), axis=0, dtype=np.uint8).astype(np.intp)
    while step > 1:
        step //= 2
        middles = np.append(ordered[step - 1 :: 2 * step], ordered[-1])
        beyond = middles.take(at, mode="clip") <= x
        at += at
        at += beyond
    return np.minimum(at, len(ordered), out=at)


def positions(ordered: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each key's position among the distinct `ordered` ones, or one past the last."""
    if not len(ordered):
        return np.zeros(len(keys), np.intp)
    at = ranks(ordered, keys) - 1
    return np.where(ordered.take(at) == keys, at, len(ordered))
