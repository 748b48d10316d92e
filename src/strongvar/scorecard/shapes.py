"""How the event rate runs over a variable's bins. A refit keeps that shape, and the card flags its turns."""

import numpy as np

from strongvar.formula import Bins, Cells, Groups
from strongvar.model.head import CardStats


def shape_of(cells: Cells, rates: np.ndarray, required: int) -> CardStats:
    """`required` is the way of a monotone constraint, or 0. It settles bins whose rates are equal."""
    grid = cells.groups if isinstance(cells, Groups) else np.arange(getattr(cells, "intervals", 0))[:, None]
    axes = cells.args if len(cells.args) == 2 else (cells,)
    rises, trends = set(), {}
    for axis, lines in zip(axes, (grid.T, grid), strict=False):
        if not isinstance(axis, Bins):
            continue
        paths = [line[np.append(True, np.diff(line) != 0)] for line in lines]
        steps = [np.sign(np.round(np.diff(rates[path]), 12)) for path in paths]
        way = required or (1 if sum(step.sum() for step in steps) >= 0 else -1)
        for path, step in zip(paths, steps, strict=True):
            for at, sign in enumerate(np.where(step == 0, way, step).astype(int)):
                rises.add(tuple(path[at : at + 2].tolist()[::sign]))
        trends[axis.text()] = _trend([step[step != 0] for step in steps])
    turns = any(trend not in ("rising", "falling", "flat") for trend in trends.values())
    words = ", ".join(trends.values() if len(axes) == 1 else (f"{trend} in {text}" for text, trend in trends.items()))
    flag = f"not monotone: {words}" if turns else ""
    return CardStats(tuple(sorted(rises)), words, flag)


def _trend(lines: list[np.ndarray]) -> str:
    signs = set(np.concatenate(lines).tolist())
    if len(signs) < 2:
        return "flat" if not signs else "rising" if 1 in signs else "falling"
    if any(np.count_nonzero(np.diff(line)) > 1 for line in lines):
        return "several turns"
    return "turning" if len(lines) > 1 else "peak" if lines[0][0] > 0 else "valley"
