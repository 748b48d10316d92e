from functools import cache

import numpy as np
import pytest

from strongvar.kernels.partitions import best_boxes

RIDGE, PRICES, LEAST = 3.0, np.array([0.5, 0.1]), 4.0


def worth(totals, box):
    G, V, rows = totals[tuple(slice(*side) for side in box)].reshape(-1, 3).sum(axis=0)
    sides = sum((start > 0) + (end < size) for (start, end), size in zip(box, totals.shape, strict=False))
    evidence = (G**2 / (V + RIDGE) - np.log1p(V / RIDGE)) / 2 - PRICES @ [1, sides]
    return evidence if sides and rows >= LEAST else -np.inf


@pytest.mark.parametrize("sizes", [(5, 4), (1, 6), (3, 2, 4), (2, 3, 2, 2)])
@pytest.mark.parametrize("seed", range(3))
def test_the_boxes_are_as_good_as_a_plain_recursion_finds(sizes, seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, 7, sizes).astype(float)
    totals = np.stack([rng.normal(0, 2.5, sizes) * np.sqrt(rows), rows, rows], axis=-1)

    @cache
    def best(box):
        halves = [
            best((*box[:at], (start, cut), *box[at + 1 :])) + best((*box[:at], (cut, end), *box[at + 1 :]))
            for at, (start, end) in enumerate(box)
            for cut in range(start + 1, end)
        ]
        return max(0, worth(totals, box), *halves)

    found = np.empty((rows.size, len(sizes), 2), np.int64)
    boxes = found[: best_boxes(totals.reshape(-1, 3), np.array(sizes), RIDGE, PRICES, LEAST, found)].tolist()
    assert sum(worth(totals, box) for box in boxes) == pytest.approx(best(tuple((0, size) for size in sizes)))
    covered = np.zeros(sizes)
    for box in boxes:
        covered[tuple(slice(*side) for side in box)] += 1
    assert covered.max() <= 1
