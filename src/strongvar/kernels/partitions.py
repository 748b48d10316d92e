"""The best few boxes in a small grid of up to four axes, by dynamic programming over all its boxes."""

import math

import numpy as np

from strongvar.kernels.jit import kernel


@kernel
def best_boxes(
    totals: np.ndarray,
    sizes: np.ndarray,
    ridge: float,
    prices: np.ndarray,
    least: float,
    found: np.ndarray,
) -> int:
    """Fill `found` with [box, axis, start or end] of the boxes with the most evidence, and return how many there are.

    `totals` has each cell's gradient, variance and rows, with the last of the `sizes` axes running fastest. Boxes are
    those that straight cuts can part, one after another. Each holds at least `least` rows, and pays `prices[0]`, and
    `prices[1]` for each side that lies inside the grid. What is in none has no effect.
    """
    # An axis's runs of cells are numbered by their length and then their start, so a box comes after its parts.
    axes, longest = len(sizes), 0
    strides, steps, count, cells = np.empty(axes, np.int64), np.empty(axes, np.int64), 1, 1
    for axis in range(axes - 1, -1, -1):
        strides[axis], steps[axis], longest = count, cells, max(longest, sizes[axis])
        count, cells = count * sizes[axis] * (sizes[axis] + 1) // 2, cells * sizes[axis]
    first = np.zeros((axes, longest + 2), np.int64)
    for axis in range(axes):
        for span in range(1, sizes[axis] + 1):
            first[axis, span + 1] = first[axis, span] + (sizes[axis] - span + 1) * strides[axis]
    sums, value = np.empty((count, 3)), np.empty(count)
    parts = np.empty((count, 2), np.int64)
    start, length = np.zeros(axes, np.int64), np.ones(axes, np.int64)
    for box in range(count):
        top, low, high, cell, sides, summed = 0.0, -1, -1, 0, 0, False
        for axis in range(axes):
            at, span, stride = start[axis], length[axis], strides[axis]
            cell, sides = cell + at * steps[axis], sides + (at > 0) + (at + span < sizes[axis])
            base = box - first[axis, span]
            for cut in range(1, span):
                left, right = base + first[axis, cut], base + first[axis, span - cut] + cut * stride
                if value[left] + value[right] > top:
                    top, low, high = value[left] + value[right], left, right
                if not summed:
                    summed = True
                    for part in range(3):
                        sums[box, part] = sums[left, part] + sums[right, part]
        if not summed:
            for part in range(3):
                sums[box, part] = totals[cell, part]
        own = sums[box, 0] ** 2 / (sums[box, 1] + ridge) / 2 - prices[0] - prices[1] * sides
        if own > top and sides and sums[box, 2] >= least:
            own -= math.log1p(sums[box, 1] / ridge) / 2
            if own > top:
                top, low, high = own, box, -1
        value[box], parts[box, 0], parts[box, 1] = top, low, high
        for axis in range(axes - 1, -1, -1):
            start[axis] += 1
            if start[axis] + length[axis] <= sizes[axis]:
                break
            start[axis], length[axis] = 0, length[axis] + 1
            if length[axis] <= sizes[axis]:
                break
            length[axis] = 1
    waiting, depth, boxes = np.empty(cells + 1, np.int64), 1, 0
    waiting[0] = count - 1
    while depth:
        depth -= 1
        box = waiting[depth]
        if parts[box, 1] >= 0:
            waiting[depth], waiting[depth + 1], depth = parts[box, 1], parts[box, 0], depth + 2
        elif parts[box, 0] >= 0:
            for axis in range(axes):
                run, span = box // strides[axis] * strides[axis], 1
                while first[axis, span + 1] <= run:
                    span += 1
                found[boxes, axis, 0] = (run - first[axis, span]) // strides[axis]
                found[boxes, axis, 1], box = found[boxes, axis, 0] + span, box - run
            boxes += 1
    return boxes
