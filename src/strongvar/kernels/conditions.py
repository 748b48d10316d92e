"""The best further condition of a rule.

A column's codes number its intervals and then its special and missing cells, or else its levels and then two more.
"""

import numpy as np

from strongvar.kernels.jit import kernel


@kernel
def best_condition(
    codes: np.ndarray,
    shapes: np.ndarray,
    tables: np.ndarray,
    terms: np.ndarray,
    parts: np.ndarray,
    members: np.ndarray,
    spans: np.ndarray,
    tried: np.ndarray,
    found: np.ndarray,
) -> tuple[float, int]:
    """The promise of the best rule that has one more condition, and its column. `found` is filled with its cells.

    The rule so far reads the columns `members`, in the cells that `spans` marks. For each column, `shapes` has its
    ordinary cells, all its cells, and whether they have an order. `tables` has its own table in the model, if any, and
    `terms` the sum of squares of that, what it adds to the score, the price of reading the column beside it, and the
    cost of a condition. `parts` has each row's gradient, variance and weight. A rule needs the last in `terms` of that.
    """
    inside, back = np.empty(len(parts), np.uint32), np.empty(len(parts), np.float32)
    count, whole, squares, held, again, cost = 0, 1e-30, 1e-30, 0.0, 0.0, 0.0
    used = np.zeros(len(codes), np.bool_)
    for i in range(len(parts)):
        holds = True
        for at in range(len(members)):
            holds &= spans[at, codes[members[at], i]]
        inside[count], count, whole = i, count + holds, whole + parts[i, 1]
    for i in range(count):
        back[i] = 0
    for column in members:
        cost += terms[column, 3]
        if not used[column]:
            used[column] = True
            squares, held, again = squares + terms[column, 0], held + terms[column, 1], again + terms[column, 2]
            for i in range(count):
                back[i] += tables[column, codes[column, inside[i]]] * parts[inside[i], 1]
    best, chosen, sums = -np.inf, -1, np.empty((spans.shape[1], 4))
    order, box = np.empty(spans.shape[1], np.int64), np.empty(4)
    for column in tried:
        ordinary, size, ordered = shapes[column]
        own, fresh, mass = codes[column], not used[column], 0.0
        for cell in range(size):
            order[cell], sums[cell, 0], sums[cell, 1], sums[cell, 2], sums[cell, 3] = cell, 0, 0, 0, 0
        for i in range(count):
            row = inside[i]
            cell = own[row]
            sums[cell, 0] += parts[row, 0]
            sums[cell, 1] += parts[row, 1]
            sums[cell, 2] += back[i]
        for cell in range(size):
            sums[cell, 3], mass = sums[cell, 1] * tables[column, cell] * fresh, mass + sums[cell, 1]
        for at in range(0 if ordered else ordinary):  # Levels go by their effects.
            while at and _effect(sums, order[at]) < _effect(sums, order[at - 1]):
                order[at], order[at - 1], at = order[at - 1], order[at], at - 1
        # Runs from the first cell, runs from the last, and then a number's known values and its missing ones.
        for way in range(4 if ordered else 2):
            box[0] = box[1] = box[2] = box[3] = 0
            length = ordinary - 1 if way < 2 else size - 1 if way == 2 else 1
            for step in range(length):
                cell = order[ordinary - 1 - step if way == 1 else size - 1 if way == 3 else step]
                for part in range(4):
                    box[part] += sums[cell, part]
                if (way >= 2 and step < length - 1) or not terms[column, 4] < box[1] < min(
                    mass - terms[column, 4], 0.97 * mass
                ):
                    continue
                spread = box[1] * (1 - box[1] / whole)
                shared = box[2] ** 2 / squares + box[3] ** 2 / (terms[column, 0] + 1e-30)
                beside = box[0] ** 2 / (max(spread - shared, spread / 2) + 3) / 2 - again - terms[column, 2] * fresh
                instead = (box[0] + box[2] + box[3]) ** 2 / (spread + 3) / 2 - held - terms[column, 1] * fresh
                promise = max(beside, instead) - cost - terms[column, 3]
                if promise > best:
                    best, chosen = promise, column
                    for at in range(len(found)):
                        found[at] = False
                    for at in range(step + 1):
                        found[order[ordinary - 1 - at if way == 1 else size - 1 if way == 3 else at]] = True
    return best, chosen


@kernel
def _effect(sums: np.ndarray, cell: int) -> float:
    return float((sums[cell, 0] + sums[cell, 2] + sums[cell, 3]) / (sums[cell, 1] + 3))
