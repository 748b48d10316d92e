"""True and false positives at thresholds. A key is an int64 that rises as its threshold falls."""

import numpy as np

from strongvar.kernels.jit import kernel


@kernel
def accumulate(keys: np.ndarray, order: np.ndarray, y: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys of rows, which `order` sorts, and the true and false positives down to each."""
    found, counts, size, true, false = np.empty(len(keys), np.int64), np.empty((len(keys), 2)), 0, 0.0, 0.0
    for i in order:
        true += y[i] * weight[i]
        false += (1 - y[i]) * weight[i]
        size += size == 0 or keys[i] != found[size - 1]
        found[size - 1], counts[size - 1, 0], counts[size - 1, 1] = keys[i], true, false
    return found[:size], counts[:size]


@kernel
def merge(a: np.ndarray, left: np.ndarray, b: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum of two tables, at the rising keys of both."""
    found, counts = np.empty(len(a) + len(b), np.int64), np.empty((len(a) + len(b), 2))
    i = j = size = 0
    while i < len(a) or j < len(b):
        first, second = a[i] if i < len(a) else b[-1], b[j] if j < len(b) else a[-1]
        key = min(first, second) if i < len(a) and j < len(b) else first if i < len(a) else second
        i += i < len(a) and first == key
        j += j < len(b) and second == key
        found[size] = key
        for k in range(2):
            counts[size, k] = (left[i - 1, k] if i else 0.0) + (right[j - 1, k] if j else 0.0)
        size += 1
    return found[:size], counts[:size]


@kernel
def coarsen(keys: np.ndarray, counts: np.ndarray, shift: int) -> tuple[np.ndarray, np.ndarray]:
    """The table on a grid whose keys lack their last `shift` bits."""
    last, size = np.empty(len(keys), np.int32), 0
    for i in range(len(keys) - 1):
        last[size] = i
        size += keys[i] >> shift != keys[i + 1] >> shift
    last[size] = len(keys) - 1
    found, kept = np.empty(size + 1, np.int64), np.empty((size + 1, 2))
    for j in range(size + 1):
        found[j], kept[j, 0], kept[j, 1] = keys[last[j]] >> shift, counts[last[j], 0], counts[last[j], 1]
    return found, kept
