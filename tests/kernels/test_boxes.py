import numpy as np
import pytest

from strongvar.kernels.boxes import ANYHOW, EITHER_WAY, FALLING, ONE_TURN, RISING, grow_boxes


def painted_rates(weight, events, shapes, least, most=8):
    sums = np.stack([weight, events, events, weight - events, weight], axis=-1)
    running = np.pad(sums.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0), (0, 0)))
    boxes = np.zeros((most, 2, 2), np.int64)
    rates, covered = np.zeros(weight.shape), np.zeros(weight.shape)
    for (top, bottom), (left, right) in boxes[: grow_boxes(running, np.array(shapes), np.array(least), 0.5, 1, boxes)]:
        box = np.s_[top:bottom, left:right]
        assert weight[box].sum() >= least[0] and events[box].sum() >= least[1]
        rates[box] = events[box].sum() / weight[box].sum()
        covered[box] += 1
    assert (covered == 1).all()
    return rates


def keeps(lines, shape):
    steps = [np.sign(step[step != 0]) for step in np.diff(lines)]
    signs = set(np.concatenate(steps))
    if shape == ONE_TURN:
        return all(np.count_nonzero(np.diff(step)) <= 1 for step in steps)
    return shape == ANYHOW or (len(signs) < 2 if shape == EITHER_WAY else -shape not in signs)


@pytest.mark.parametrize("seed", range(40))
def test_boxes_tile_the_grid_and_keep_their_limits_and_shapes(seed):
    rng = np.random.default_rng(seed)
    size = (rng.integers(2, 14), rng.integers(1, 8))
    weight = rng.integers(20, 200, size).astype(float)
    events = rng.binomial(weight.astype(int), rng.uniform(0.05, 0.6, size)).astype(float)
    shapes = rng.choice([FALLING, EITHER_WAY, RISING, ONE_TURN, ANYHOW], 2)
    rates = painted_rates(weight, events, shapes, [0.05 * weight.sum(), 5.0])
    assert keeps(rates.T, shapes[0]) and keeps(rates, shapes[1])


def test_a_chequer_is_found_though_no_first_cut_gains():
    truth = np.kron([[0.1, 0.4], [0.4, 0.1]], np.ones((3, 3)))
    weight = np.full((6, 6), 100.0)
    assert np.allclose(painted_rates(weight, weight * truth, [ONE_TURN, ONE_TURN], [1.0, 0.0]), truth)
