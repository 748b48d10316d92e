"""From a smoothed table over many bins to the few steps, or the curve of few knots, that says the same."""

from dataclasses import replace

import numpy as np

from strongvar.formula import Bins, Curve
from strongvar.gam.terms import Term
from strongvar.kernels.simplifying import thin
from strongvar.model import Variable
from strongvar.preprocessing.binning import between
from strongvar.training.evaluation import bin_codes

# A number with fewer distinct values reads better as steps.
_LEAST_CURVED_BINS = 14
# The share of what a table's degrees of freedom gain on the training rows that is taken for noise.
_NOISE = 0.6
# How far a simpler form may stray from the table, per degree of freedom. Each is tried in turn; the last must do.
_DARING = (0.25, 0.08, 0.0)


def variable_of(term: Term, origin: float | None = None) -> Variable:
    """Not yet named, centred or weighed."""
    smoothing = {"direction": term.direction} if term.direction else {}
    return Variable("", term.cells, term.values, np.zeros(0), term.round, origin=origin, smoothing=smoothing)


def simplified(
    term: Term, totals: np.ndarray, x: np.ndarray, codes: np.ndarray, derivatives: np.ndarray, share: float
) -> Variable:
    """The form with the fewest cells that is as good as the term.

    `totals` are its sums over all rows. `x`, `codes` and `derivatives` are of a sample that is `share` of those.
    """
    bins = term.cells
    assert isinstance(bins, Bins)
    count = bins.intervals
    values, G, H = (np.ascontiguousarray(part[:, :count]) for part in (term.values, totals[0], totals[1] + 1e-9))
    negligible = 0.05 + min(0.002 * term.gain, 2e-5 * len(x) / share)
    centres = _centres(bins, x, codes) if count >= _LEAST_CURVED_BINS else None

    def spared(numbers: int) -> float:
        """The training loss that a form with fewer numbers may add. A term's `complexity` is about its freedom."""
        return max(_NOISE * term.complexity - numbers * len(values), 0.0)

    def loss(change: np.ndarray, g: np.ndarray, h: np.ndarray) -> float:
        return float((change * (h * change / 2 - g)).sum())

    for daring in _DARING:
        tolerance = negligible + daring * term.complexity
        starts = np.flatnonzero(thin(np.zeros(count), values, H, False, tolerance))
        knots = starts if centres is None else np.flatnonzero(thin(centres, values, H, True, tolerance))
        if centres is not None and len(knots) <= len(starts):
            curved = _curve(term, centres, knots, H)
            assert isinstance(curved.cells, Bins)
            # Bins say nothing of what lies inside them: beside a spike, a slope is wrong. So the rows decide.
            places = bin_codes(curved.cells, x).astype(np.intp)
            heights = [Curve((bins.args[0], curved.cells), centres[0], row).compute(x, places) for row in curved.values]
            allowed = spared(len(knots)) * share if daring else 4 * negligible * share + 1
            if loss(np.array(heights) - term.values[:, codes], derivatives[0], derivatives[1]) <= allowed:
                return variable_of(curved, float(centres[0]))
        steps = np.add.reduceat(values * H, starts, axis=1) / np.add.reduceat(H, starts, axis=1)
        if loss(np.repeat(steps, np.diff(starts, append=count), axis=1) - values, G, H) <= spared(len(starts)):
            break
    cells = replace(bins, cuts=bins.cuts[starts[1:] - 1])
    return variable_of(replace(term, cells=cells, values=np.hstack([steps, term.values[:, count:]])))


def _curve(term: Term, centres: np.ndarray, knots: np.ndarray, H: np.ndarray) -> Term:
    """The term as the nearest curve with knots at these bins' centres."""
    assert isinstance(term.cells, Bins)
    place = np.interp(centres, centres[knots], np.arange(len(knots)))
    hats = np.maximum(1 - np.abs(place - np.arange(len(knots))[:, None]), 0)
    weighted = hats * H[:, None]
    heights = np.linalg.solve(weighted @ hats.T, weighted @ term.values[:, : len(centres), None])[..., 0]
    curved = replace(term, cells=replace(term.cells, cuts=centres[knots[1:]]))
    values = np.hstack([heights, term.values[:, len(centres) :]])
    curved.values = curved.constrain(values, np.pad(weighted.sum(axis=2), ((0, 0), (0, values.shape[1] - len(knots)))))
    return curved


def _centres(bins: Bins, x: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A short number inside each interval, near its rows' mean, or their median in the two open ones."""
    cuts, count = bins.cuts, bins.intervals
    edges = np.concatenate([[cuts[0] - (cuts[1] - cuts[0])], cuts, [cuts[-1] + (cuts[-1] - cuts[-2])]])
    with np.errstate(all="ignore"):
        means = (np.bincount(codes, x, bins.size) / np.bincount(codes, minlength=bins.size))[:count]
        for end in (0, count - 1):
            inside = np.sort(x[codes == end])
            means[end] = inside[len(inside) // 2] if len(inside) else np.nan
        means = np.where(np.isfinite(means), means, edges[:-1] / 2 + edges[1:] / 2)
        slack = np.diff(edges) / 16
        short = between(means - slack, means + slack)
    return short.clip(np.append(-np.inf, cuts), np.append(np.nextafter(cuts, -np.inf), np.inf))


def term_of(variable: Variable, scale: float) -> Term:
    """A term to refit a variable with. A curve gets a few bins around each knot; `with_values` reads them back."""
    cells, values = variable.cells, variable.values / scale
    if variable.origin is not None:
        assert isinstance(cells, Bins)
        knots, pieces = np.append(variable.origin, cells.cuts), max(1, 100 // cells.intervals)
        points = np.unique(np.interp(np.arange(len(cells.cuts) * pieces + 1) / pieces, np.arange(len(knots)), knots))
        heights = [np.interp(points, knots, row[: len(knots)]) for row in values]
        values = np.hstack([heights, values[:, len(knots) :]])
        cells = replace(
            cells, cuts=np.unique(np.maximum(points[:-1] / 2 + points[1:] / 2, np.nextafter(points[:-1], np.inf)))
        )
    return Term(cells, np.ascontiguousarray(values), variable.smoothing.get("direction", 0), -np.inf, variable.round)


def with_values(variable: Variable, term: Term) -> Variable:
    values = term.values
    if variable.origin is not None:
        assert isinstance(variable.cells, Bins) and isinstance(term.cells, Bins)
        at_knots = term.cells.cuts.searchsorted(np.append(variable.origin, variable.cells.cuts), side="right")
        values = np.hstack([values[:, at_knots], values[:, term.cells.intervals :]])
    return replace(variable, values=values)
