"""From a smoothed table over many bins to the few steps, or the curve of few knots, that says the same."""

from dataclasses import replace

import numpy as np

from strongvar.formula import Bins, Curve
from strongvar.kernels.simplifying import thin
from strongvar.knobs import K
from strongvar.model import Variable
from strongvar.statistics.bins import between, bin_codes
from strongvar.statistics.terms import Term

# A number with fewer distinct values reads better as steps.
_LEAST_CURVED_BINS = 14


def variable_of(term: Term, origin: float | None = None) -> Variable:
    """Not yet named, centred or weighed."""
    smoothing = {"direction": term.direction} if term.direction else {}
    return Variable("", term.cells, term.values, np.zeros(0), term.round, origin=origin, smoothing=smoothing)


def simplified(
    term: Term, H: np.ndarray, x: np.ndarray, codes: np.ndarray, parts: np.ndarray, share: float
) -> Variable:
    """`H` has the Hessians per bin. `x`, `codes` and `parts` are of a sample that is `share` of all rows."""
    bins = term.cells
    assert isinstance(bins, Bins)
    count = bins.intervals
    values, extras, H = (
        np.ascontiguousarray(part) for part in (term.values[:, :count], term.values[:, count:], H[:, :count])
    )
    H = H + 1e-9
    tolerance = K("simplify", 1.0) * (0.05 + min(0.002 * term.fit, 2e-5 * len(x) / share))
    starts = np.flatnonzero(thin(np.zeros(count), values, H, False, tolerance))
    steps = np.add.reduceat(values * H, starts, axis=1) / np.add.reduceat(H, starts, axis=1)
    stepped = replace(term, cells=replace(bins, cuts=bins.cuts[starts[1:] - 1]), values=np.hstack([steps, extras]))
    if count < _LEAST_CURVED_BINS or not K("curves", 1):
        return variable_of(stepped)

    centres = _centres(bins, x, codes)
    knots = np.flatnonzero(thin(centres, values, H, True, tolerance))
    if len(knots) > len(starts):
        return variable_of(stepped)
    cells = replace(bins, cuts=centres[knots[1:]])
    curved = replace(term, cells=cells, values=np.hstack([values[:, knots], extras]))
    # Bins say nothing of what lies inside them: beside a spike, a slope is wrong. So the rows decide.
    gain, new_codes = 0.0, bin_codes(cells, x).astype(np.intp)
    for new, old, g, h in zip(curved.values, term.values, parts[0], parts[1], strict=True):
        change = Curve((bins.args[0], cells), centres[0], new).compute(x, new_codes) - old[codes]
        gain += float((change * (g - h * change / 2)).sum())
    return variable_of(curved, float(centres[0])) if gain > -4 * tolerance * share - 1 else variable_of(stepped)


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
