"""Cutting a histogram over one or two ordered axes into a few rectangles whose event rates keep a shape."""

import numpy as np

from strongvar.kernels.jit import kernel

# How the rates may run along an axis. RISING and FALLING are also the signs of a monotone constraint.
FALLING, EITHER_WAY, RISING, ONE_TURN, ANYHOW = -1, 0, 1, 2, 3


@kernel
def _sum(running: np.ndarray, box: np.ndarray, part: int) -> float:
    a, b, c, d = box[0, 0], box[0, 1], box[1, 0], box[1, 1]
    return running[b, d, part] - running[a, d, part] - running[b, c, part] + running[a, c, part]


@kernel
def _likelihood(running: np.ndarray, box: np.ndarray, least: np.ndarray) -> float:
    """The box's log-likelihood at its own rate, or -inf if it holds too little."""
    weight, events = _sum(running, box, 0), _sum(running, box, 1)
    if min(weight, _sum(running, box, 4)) < least[0] or min(_sum(running, box, 2), _sum(running, box, 3)) < least[1]:
        return -np.inf
    rate = min(max(events / weight, 1e-12), 1 - 1e-12)
    return events * np.log(rate) + (weight - events) * np.log(1 - rate)


@kernel
def _keeps(running: np.ndarray, boxes: np.ndarray, count: int, axis: int, shape: int) -> bool:
    """Whether the rates keep the shape on every line along the axis."""
    rises = falls = False
    for start in range(count):
        line, position, before, last, turns = boxes[start, 1 - axis, 0], 0, -1.0, 0, 0
        while position < running.shape[axis] - 1:
            for at in range(count):
                box = boxes[at]
                if box[axis, 0] == position and box[1 - axis, 0] <= line < box[1 - axis, 1]:
                    rate = _sum(running, box, 1) / _sum(running, box, 0)
                    if before >= 0:
                        step = 1 if rate > before else -1
                        rises, falls = rises or step > 0, falls or step < 0
                        turns += step == -last
                        last = step
                    position, before = box[axis, 1], rate
        if turns > 1:
            return shape == ANYHOW
    if shape == EITHER_WAY:
        return not (rises and falls)
    return not (shape == RISING and falls) and not (shape == FALLING and rises)


@kernel
def _cut(boxes: np.ndarray, count: int, at: int, axis: int, position: int) -> None:
    """Box `at` keeps what lies before the position, and box `count` takes the rest."""
    for side in range(4):
        boxes[count, side // 2, side % 2] = boxes[at, side // 2, side % 2]
    boxes[at, axis, 1] = boxes[count, axis, 0] = position


@kernel
def grow_boxes(
    running: np.ndarray, shapes: np.ndarray, least: np.ndarray, price: float, fewest: int, best: np.ndarray
) -> int:
    """Fill `best` with [box, axis, start or end], and return how many boxes there are.

    `running` has cumulative sums of the weight, the weighted events, the counts of events and of non-events, and a
    second weight. `least` has a box's least weights and least counts. A box must earn its `price` in log-likelihood,
    up from the `fewest`. Every first cut is tried, even one that gains nothing alone; later cuts are greedy.
    """
    boxes, top, found = np.zeros_like(best), -np.inf, 1
    width, height = running.shape[0] - 1, running.shape[1] - 1
    best[0, 0, 0], best[0, 0, 1], best[0, 1, 0], best[0, 1, 1] = 0, width, 0, height
    whole = _likelihood(running, best[0], least)
    if whole == -np.inf:
        return 1
    if fewest < 2:
        top = whole - price
    for first in range(1, width + height):
        boxes[0, 0, 0], boxes[0, 0, 1], boxes[0, 1, 0], boxes[0, 1, 1] = 0, width, 0, height
        total = whole
        for count in range(1, len(best)):
            gain, chosen, across, place = -np.inf, -1, 0, 0
            for at in range(count):
                before = _likelihood(running, boxes[at], least)
                for axis in range(2):
                    end = boxes[at, axis, 1]
                    for position in range(boxes[at, axis, 0] + 1, end):
                        if count == 1 and position + axis * width != first:
                            continue
                        _cut(boxes, count, at, axis, position)
                        after = _likelihood(running, boxes[at], least) + _likelihood(running, boxes[count], least)
                        if (
                            after - before > gain
                            and _keeps(running, boxes, count + 1, axis, shapes[axis])
                            and _keeps(running, boxes, count + 1, 1 - axis, shapes[1 - axis])
                        ):
                            gain, chosen, across, place = after - before, at, axis, position
                        boxes[at, axis, 1] = end
            if chosen < 0:
                break
            _cut(boxes, count, chosen, across, place)
            total += gain
            if total - price * (count + 1) > top:
                top, found = total - price * (count + 1), count + 1
                for side in range(4 * found):
                    best.flat[side] = boxes.flat[side]
            if count > 2 and gain < price:
                break
    return found
