"""Choosing cuts, and putting values between them."""

import numpy as np

from strongvar.kernels.jit import kernel


@kernel
def cut_positions(ordered: np.ndarray, weight: np.ndarray, most: int) -> np.ndarray:
    """Where each bin after the first starts among sorted values, for at most `most` bins of about equal weight.

    Equal values stay together. A value that outweighs a bin gets its own, and the others share the remaining bins.
    """
    starts, mass, distinct = np.empty(len(ordered), np.int64), np.zeros(len(ordered)), 0
    for i in range(len(ordered)):
        if i == 0 or ordered[i] != ordered[i - 1]:
            starts[distinct] = i
            distinct += 1
        mass[distinct - 1] += weight[i]
    if distinct <= most:
        return starts[1:distinct]
    total = 0.0
    for j in range(distinct):
        total += mass[j]
    size = total / most
    for _ in range(6):
        light, bins = 0.0, most
        for j in range(distinct):
            if mass[j] >= size:
                bins -= 1
            else:
                light += mass[j]
        before, size = size, light / max(bins, 1)
        if size == before:
            break
    found = np.empty(distinct, np.int64)
    while True:
        count, filled = 0, mass[0]
        for j in range(1, distinct):
            heavy = mass[j] >= size or mass[j - 1] >= size
            if heavy or filled + mass[j] / 2 > size:
                found[count] = starts[j]
                count += 1
                # What a bin has too much or too little is carried on, lest it all end up in the last.
                filled = 0.0 if heavy else filled - size
            filled += mass[j]
        if count < most:
            return found[:count]
        size *= 1.0 + max(0.02, 0.5 * (count + 1 - most) / most)


@kernel
def assign_bins(x: np.ndarray, cuts: np.ndarray, special: np.ndarray, cells: np.ndarray) -> None:
    """Fill `cells` (uint8) as `Bins` numbers them: intervals, then special codes, then missing."""
    padded, depth = np.full(256, np.nan), 0
    for j in range(len(cuts)):
        padded[j] = cuts[j]
    while 1 << depth <= len(cuts):
        depth += 1
    found = np.empty(512, np.uint64)
    # A block of rows takes each step together, so that none waits on a branch or on its own last step.
    for start in range(0, len(x), len(found)):
        block, out = x[start : start + len(found)], cells[start : start + len(found)]
        for i in range(len(block)):
            found[i] = 0
        if len(cuts) <= 16:
            for cut in cuts:
                for i in range(len(block)):
                    found[i] += np.uint64(block[i] >= cut)
        else:
            for level in range(depth - 1, -1, -1):
                middles, shift = padded[(1 << level) - 1 :], np.uint64(level)
                for i in range(len(block)):
                    found[i] += np.uint64(block[i] >= middles[found[i]]) << shift
        missing = np.uint64(len(cuts) + len(special) + 1)
        for i in range(len(block)):
            out[i] = missing if block[i] != block[i] else found[i]
    for j in range(len(special)):
        for i in range(len(x)):
            if x[i] == special[j]:
                cells[i] = len(cuts) + 1 + j
