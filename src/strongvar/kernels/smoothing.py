"""Penalised tables from histograms.

A table is constant + slope · trend + deviations. The deviations have the banded precision `λ · band`, and
the slope has the variance `spread`. A band holds entry [i, i - d] of a symmetric matrix at [i, width - d].
"""

import math

import numpy as np

from strongvar.kernels.jit import fast_kernel, kernel


# Too little work to be worth compiling.
def grid_band(ordered: np.ndarray, sizes: np.ndarray, links: np.ndarray, cells: int) -> tuple[np.ndarray, float]:
    """The unit-variance precision of a grid's cells and its log determinant; any cells after the grid stand alone.

    On each axis the first `ordered` cells form a chain, in which neighbours have the correlation `links`.
    """
    band, logdet = np.ones((1, 1)), 0.0
    for axis in range(len(sizes)):
        size, chain, rho = sizes[axis], ordered[axis], links[axis]
        gain, old = 1 / (1 - rho * rho), band.shape[1] - 1
        width = old * size + (1 if chain > 1 else 0)
        grown = np.zeros((len(band) * size, width + 1))
        for i in range(len(band)):
            for back in range(min(old, i) + 1):
                entry, place = band[i, old - back], width - back * size
                for a in range(size):
                    inside = a < chain and chain > 1
                    own = gain * (1 + rho * rho * (0 < a < chain - 1)) if inside else 1.0
                    grown[i * size + a, place] += entry * own
                    if inside and a > 0:
                        grown[i * size + a, place - 1] -= entry * gain * rho
                    if inside and a < chain - 1 and back > 0:
                        grown[i * size + a, place + 1] -= entry * gain * rho
        logdet = logdet * size + len(band) * max(chain - 1, 0) * math.log(gain)
        band = grown
    whole = np.zeros((cells, band.shape[1]))
    for i in range(cells):
        whole[i, -1] = 1.0
        if i < len(band):
            for d in range(band.shape[1]):
                whole[i, d] = band[i, d]
    return whole, logdet


@fast_kernel
def factorise(band: np.ndarray, lambda_: float, H: np.ndarray, factor: np.ndarray) -> float:
    """Cholesky of diag(H) + λ · band, with its diagonal inverted. Returns the log determinant."""
    width, logdet, product = band.shape[1] - 1, 0.0, 1.0
    for i in range(len(H)):
        first = max(0, width - i)
        for d in range(first, width + 1):
            j, shift = i - width + d, np.uint64(width - d)
            total = lambda_ * band[i, d]
            for k in range(np.uint64(first), np.uint64(d)):
                total -= factor[i, k] * factor[j, k + shift]
            if d < width:
                factor[i, d] = total * factor[j, width]
            else:
                factor[i, width] = 1 / math.sqrt(total + H[i])
                product *= total + H[i]
        if i % 8 == 7 or i == len(H) - 1:
            logdet, product = logdet + math.log(product), 1.0
    return logdet


@fast_kernel
def _solve(factor: np.ndarray, x: np.ndarray) -> None:
    """Solves in place for the three rows of x."""
    width, cells = factor.shape[1] - 1, len(factor)
    for i in range(cells):
        a, b, c, start = x[0, i], x[1, i], x[2, i], np.uint64(max(0, i - width))
        for j in range(start, np.uint64(i)):
            entry = factor[i, j + np.uint64(width) - np.uint64(i)]
            a, b, c = a - entry * x[0, j], b - entry * x[1, j], c - entry * x[2, j]
        x[0, i], x[1, i], x[2, i] = a * factor[i, width], b * factor[i, width], c * factor[i, width]
    for i in range(cells - 1, -1, -1):
        a, b, c = x[0, i] * factor[i, width], x[1, i] * factor[i, width], x[2, i] * factor[i, width]
        x[0, i], x[1, i], x[2, i] = a, b, c
        for j in range(np.uint64(max(0, i - width)), np.uint64(i)):
            entry = factor[i, j + np.uint64(width) - np.uint64(i)]
            x[0, j] -= entry * a
            x[1, j] -= entry * b
            x[2, j] -= entry * c


@kernel
def smooth(
    factor: np.ndarray, trend: np.ndarray, spread: float, G: np.ndarray, H: np.ndarray, table: np.ndarray
) -> tuple[float, float, float]:
    """Fill `table` with the penalised Newton step, centred under H. A negative spread asks for the best one
    of those that keep at least half of the slope.

    Returns the fall in the penalised loss, what the constant and the slope add to the log determinant, and the spread.
    """
    cells, mass, grad = len(H), 1e-300, 0.0
    for i in range(cells):
        mass += H[i]
        grad += G[i]
    x = np.empty((3, cells))
    for i in range(cells):
        x[0, i], x[1, i], x[2, i] = G[i] - H[i] * grad / mass, H[i], H[i] * trend[i]
    _solve(factor, x)
    fit = level = both = slope = towards_level = towards_slope = 0.0
    for i in range(cells):
        g, flat, tilted = G[i] - H[i] * grad / mass, 1 - x[1, i], trend[i] - x[2, i]
        fit += g * x[0, i]
        level, both, slope = level + H[i] * flat, both + H[i] * tilted, slope + H[i] * trend[i] * tilted
        towards_level, towards_slope = towards_level + g * flat, towards_slope + g * tilted
    level = max(level, 1e-13 * mass)
    information, score = max(slope - both * both / level, 0.0), towards_slope - both * towards_level / level
    if spread < 0:
        spread = max(score * score - information, information) / information**2 if information > 1e-9 else 0.0
    beta = score * spread / (1 + spread * information)
    constant = (towards_level - both * beta) / level
    for i in range(cells):
        table[i] = x[0, i] + constant * (1 - x[1, i]) + beta * (trend[i] - x[2, i])
    fit += towards_level**2 / level + beta * score
    return fit / 2, math.log(level / mass * (1 + spread * information)), spread


@kernel
def best_trend(
    trends: np.ndarray, intervals: int, G: np.ndarray, H: np.ndarray, cost: float
) -> tuple[np.ndarray, float]:
    """Of these trends and three in the rows' rank, the one that fits best, and its cost. The first costs nothing."""
    options, below, whole = np.zeros((len(trends) + 3, trends.shape[1])), 0.0, H[0, :intervals].sum() + 1e-300
    for i in range(intervals):
        rank, below = (below + H[0, i] / 2) / whole, below + H[0, i]
        options[-3, i], options[-2, i], options[-1, i] = rank - 0.5, rank**2 - 1 / 3, 1 / 3 - (1 - rank) ** 2
        for at in range(len(trends)):
            options[at, i] = trends[at, i]
    best, most = 0, -np.inf
    for at in range(len(options)):
        gain = -cost if at else 0.0
        for k in range(len(G)):
            g = h = gt = ht = htt = 0.0
            for i in range(intervals):
                t = options[at, i]
                g, h, gt, ht, htt = g + G[k, i], h + H[k, i], gt + G[k, i] * t, ht + H[k, i] * t, htt + H[k, i] * t * t
            gain += (gt - g * ht / (h + 1e-300)) ** 2 / (htt - ht * ht / (h + 1e-300) + 1e-9) / 2
        if gain > most:
            best, most = at, gain
    return options[best].copy(), cost if best else 0.0


@kernel
def tune(
    band: np.ndarray,
    logdet: float,
    trend: np.ndarray,
    G: np.ndarray,
    H: np.ndarray,
    start: float,
    least: float,
    most: float,
    trend_variances: np.ndarray,
) -> tuple[float, float, float]:
    """Climb to the λ of the greatest evidence, summed over the rows of G and H, and fill in the trend variances.

    Returns λ and the two parts of the evidence: the gain in fit, and the table's complexity.
    """
    factor, table, tried = np.empty_like(band), np.empty(len(band)), np.empty(len(G))
    best, best_fit, best_charge, lambda_, ratio, moved = start, -np.inf, 0.0, start, 3.0, 0
    for attempt in range(24):
        fit = complexity = 0.0
        for k in range(len(G)):
            determinant = factorise(band, lambda_, H[k], factor) - logdet - len(band) * math.log(lambda_)
            fall, extra, tried[k] = smooth(factor, trend, -1.0, G[k], H[k], table)
            fit, complexity = fit + fall, complexity + (determinant + extra) / 2
        if fit - complexity > best_fit - best_charge + 0.05:
            best, best_fit, best_charge, moved = lambda_, fit, complexity, attempt
            for k in range(len(G)):
                trend_variances[k] = tried[k]
        elif ratio > 1 and moved == 0:
            ratio = 1 / ratio
        else:
            break
        lambda_ = min(max(best * ratio, least), most)
    return best, best_fit, best_charge


@kernel
def penalty_gradient(
    band: np.ndarray, lambda_: float, trend: np.ndarray, spread: float, table: np.ndarray, force: np.ndarray
) -> float:
    """Fill `force` with the penalty's gradient at `table`, and return the penalty."""
    width, cells = band.shape[1] - 1, len(band)
    pushed = np.zeros((3, cells))
    for i in range(cells):
        for j in range(max(0, i - width), i + 1):
            entry = lambda_ * band[i, width - i + j]
            if entry != 0:
                pushed[0, i] += entry * table[j]
                pushed[1, i] += entry
                pushed[2, i] += entry * trend[j]
                if j < i:
                    pushed[0, j] += entry * table[i]
                    pushed[1, j] += entry
                    pushed[2, j] += entry * trend[i]
    level = both = slope = towards_level = towards_slope = penalty = 0.0
    for i in range(cells):
        level, both, slope = level + pushed[1, i], both + pushed[2, i], slope + pushed[2, i] * trend[i]
        towards_level, towards_slope = towards_level + pushed[0, i], towards_slope + pushed[0, i] * trend[i]
    beta = spread * (towards_slope - both * towards_level / level) / (1 + spread * (slope - both * both / level))
    constant = (towards_level - both * beta) / level
    for i in range(cells):
        force[i] = pushed[0, i] - constant * pushed[1, i] - beta * pushed[2, i]
        penalty += force[i] * table[i]
    return penalty / 2


@kernel
def make_rising(values: np.ndarray, weight: np.ndarray) -> None:
    """Pool adjacent violators, in place."""
    means, masses, ends, blocks = np.empty(len(values)), np.empty(len(values)), np.empty(len(values), np.int64), 0
    for i in range(len(values)):
        mean, mass = values[i], weight[i]
        while blocks and means[blocks - 1] > mean:
            blocks -= 1
            mean = (mean * mass + means[blocks] * masses[blocks]) / (mass + masses[blocks])
            mass += masses[blocks]
        means[blocks], masses[blocks], ends[blocks] = mean, mass, i
        blocks += 1
    block = 0
    for i in range(len(values)):
        block += i > ends[block]
        values[i] = means[block]


@kernel
def straighten(values: np.ndarray, G: np.ndarray, H: np.ndarray, price: float) -> None:
    """Pool away, in place, each turn of a table that saves less loss than the price. G is the gradient at the table."""
    cells = len(values)
    turns, first, best = np.empty(cells + 1, np.int64), values.copy(), values.copy()
    while True:
        runs, way = 0, 0.0
        for i in range(1, cells):
            step = values[i] - values[i - 1]
            if step * way < 0 or (step != 0 and way == 0):
                turns[runs], runs, way = (i - 1 if runs else 0), runs + 1, step
        turns[runs], least, low, high = cells - 1, price, 0, 0
        for run in range(runs if runs > 1 else 0):
            start, end = turns[max(run - 1, 0)], turns[min(run + 2, runs)] + 1
            sign = 1.0 if values[turns[run + 1]] < values[turns[run]] else -1.0
            pooled, loss = values[start:end] * sign, 0.0
            make_rising(pooled, H[start:end])
            for i in range(start, end):
                change = pooled[i - start] * sign - values[i]
                loss += change * (H[i] * (change / 2 + values[i] - first[i]) - G[i])
            loss /= 2 if 0 < run < runs - 1 else 1
            if loss < least:
                least, low, high = loss, start, end
                for i in range(start, end):
                    best[i] = pooled[i - start] * sign
        if not high:
            return
        for i in range(low, high):
            values[i] = best[i]
