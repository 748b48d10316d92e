"""Stepwise regression on blocks of coefficients, by the sweep operator.

The matrix has a layer per margin. It is the blocks' precision, bordered by their shift. Once some blocks are swept in,
it has minus their covariance, their coefficients in the border, and minus twice the gain in the last corner.
"""

import math

import numpy as np

from strongvar.kernels.jit import fast_kernel, kernel

# The coefficients in a block.
WIDTH = 6


@fast_kernel
def sweep(matrix: np.ndarray, block: int, sign: float) -> None:
    """Take a block in (1) or out (-1)."""
    column = np.empty(matrix.shape[1])
    for k in range(len(matrix)):
        layer = matrix[k]
        for pivot in range(block * WIDTH, (block + 1) * WIDTH):
            inverse = 1 / layer[pivot, pivot]
            for i in range(len(column)):
                column[i] = layer[pivot, i]
            for i in range(len(column)):
                share, row = column[i] * inverse, layer[i]
                for j in range(len(column) if share else 0):
                    row[j] -= share * column[j]
            for i in range(len(column)):
                layer[i, pivot] = layer[pivot, i] = sign * column[i] * inverse
            layer[pivot, pivot] = -inverse


@kernel
def worth(matrix: np.ndarray, block: int, directed: bool) -> float:
    """What the gain would lose without a block that is in. A `directed` one has none if it runs the wrong way."""
    own, total, first = np.empty((WIDTH, WIDTH + 1)), 0.0, block * WIDTH
    for k in range(len(matrix)):
        layer = matrix[k]
        if directed and layer[first, -1] < 0:
            continue
        for i in range(WIDTH):
            own[i, WIDTH] = layer[first + i, -1]
            for j in range(WIDTH):
                own[i, j] = -layer[first + i, first + j]
        for i in range(WIDTH):
            total += own[i, WIDTH] ** 2 / own[i, i] / 2
            for later in range(i + 1, WIDTH):
                share = own[later, i] / own[i, i]
                for j in range(i, WIDTH + 1):
                    own[later, j] -= share * own[i, j]
    return total


@kernel
def try_move(
    whole: np.ndarray,
    blocks: np.ndarray,
    newcomers: int,
    prices: np.ndarray,
    directed: np.ndarray,
    reads: np.ndarray,
    again: np.ndarray,
    room: int,
    kept: np.ndarray,
) -> float:
    """The rise in the score from taking in the last few of these blocks, and dropping those that then do not pay.

    The others are in already, and those that `kept` does not mark go in any case. It then marks those that stay.
    `reads` marks what each block reads, of which each further reader costs `again`.
    """
    size = len(blocks) * WIDTH + 1
    places, matrix = np.full(size, whole.shape[1] - 1), np.empty((len(whole), size, size))
    for i in range(size - 1):
        places[i] = blocks[i // WIDTH] * WIDTH + i % WIDTH
    for k in range(len(whole)):
        for i in range(size):
            for j in range(size):
                matrix[k, i, j] = whole[k, places[i], places[j]]
    readers, rise, count, allowed = np.zeros(len(again)), 0.0, len(blocks), kept.copy()
    for at in range(count):
        kept[at] = True
        for name in range(len(again)):
            if reads[blocks[at], name]:
                rise -= again[name] * (readers[name] > 0 and at >= count - newcomers)
                readers[name] += 1
        if at >= count - newcomers:
            sweep(matrix, at, 1.0)
            rise -= prices[blocks[at]]
    while True:
        worst, least, saved = -1, np.inf, 0.0
        for at in range(len(blocks) - newcomers):
            if kept[at]:
                price = prices[blocks[at]]
                for name in range(len(again)):
                    price += again[name] * (reads[blocks[at], name] and readers[name] > 1)
                surplus = worth(matrix, at, directed[blocks[at]]) - price if allowed[at] else -np.inf
                if surplus < least:
                    worst, least, saved = at, surplus, price
        if worst < 0 or (least >= 0 and count <= room):
            break
        sweep(matrix, worst, -1.0)
        kept[worst], rise, count = False, rise + saved, count - 1
        for name in range(len(again)):
            readers[name] -= reads[blocks[worst], name]
    for at in range(len(blocks) - newcomers, len(blocks)):
        if count > room or (directed[blocks[at]] and worth(matrix, at, True) == 0):
            return -np.inf
    for k in range(len(whole)):
        rise += (whole[k, -1, -1] - matrix[k, -1, -1]) / 2
    return rise


@fast_kernel
def _orthonormalise(tables: np.ndarray, forces: np.ndarray, H: np.ndarray) -> float:
    """Centre the tables under H, and make them orthonormal under H and the penalty, in their order.

    `forces` has the penalty's gradient at each. Returns the first one's length. A table that adds nothing becomes 0.
    """
    first, mass = 0.0, H.sum() + 1e-300
    for a in range(WIDTH):
        table, force, mean, before = tables[a], forces[a], 0.0, 0.0
        for i in range(len(H)):
            mean += table[i] * H[i] / mass
        for i in range(len(H)):
            table[i] -= mean
            before += table[i] * (table[i] * H[i] + force[i])
        for b in range(a + 1):
            product = 0.0
            for i in range(len(H)):
                product += tables[b, i] * (table[i] * H[i] + force[i])
            if b < a:
                for i in range(len(H)):
                    table[i] -= product * tables[b, i]
                    force[i] -= product * forces[b, i]
            else:
                length = math.sqrt(product) if product > 1e-6 * before + 1e-12 else 0.0
                first = length if a == 0 else first
                for i in range(len(H)):
                    table[i], force[i] = (table[i] / length, force[i] / length) if length else (0.0, 0.0)
    return first


@kernel
def whiten(
    tables: np.ndarray,
    forces: np.ndarray,
    G: np.ndarray,
    H: np.ndarray,
    present: bool,
    codes: np.ndarray,
    root: np.ndarray,
    design: np.ndarray,
    slope: np.ndarray,
) -> float:
    """Make a block of some tables, of which the first is in the margins if it is `present`. Returns its coefficient.

    The tables become the block's basis. Fills its gradient from all rows' sums, and its `design` on a sample whose
    Hessians have this `root`.
    """
    position = _orthonormalise(tables, forces, H) * present
    mass = np.zeros(len(H))
    for a in range(WIDTH):
        slope[a] = 0.0
        for i in range(len(H)):
            slope[a] += tables[a, i] * (G[i] - position * forces[0, i])
    for i in range(len(codes)):
        mass[codes[i]] += root[i] ** 2
    # The sample only tells how blocks correlate, so each is made orthonormal on that too.
    tables = tables.copy()
    _orthonormalise(tables, forces, mass)
    for a in range(WIDTH):
        for i in range(len(codes)):
            design[a, i] = tables[a, codes[i]] * root[i]
    return position
