"""A product of two curves: the effect of one column, scaled by another."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from strongvar import tuning
from strongvar.constructors.axes import is_encoded
from strongvar.constructors.operands import derived, free, ranked, sample
from strongvar.formula import Bins, Cells, Curve, Formula, Lookup, Multiply
from strongvar.gam.simplifying import centres_of
from strongvar.gam.terms import Term
from strongvar.kernels.binning import cut_positions
from strongvar.kernels.keys import fold_sums
from strongvar.kernels.simplifying import thinning
from strongvar.parameters.kinds import Part, documented, whole
from strongvar.search.settings import MAX_COLUMNS
from strongvar.search.state import Candidate, State

_SCREENING_ROWS = 8000
# A curve is fitted over so many bins. A category with more levels than that has no table here.
_BINS = 24
_SWEEPS = 2
# Of a variable's lines, the curves leave so many to the table on top.
_TOP_LINES = 6


@documented
@dataclass(frozen=True)
class CurveProducts(Part):
    """`curve(a) * curve(b)`, where the effect of one column grows or turns with another.

    Each curve has a few knots and averages zero, so the product holds nothing of either column's own effect.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Columns(), Evidence()), Stage(CurveProducts(), Evidence())]).fit(X, y)
    """

    most: int = 5
    width: int = 20

    _parameters: ClassVar = {
        "most": whole("The products to propose a round.", 1),
        "width": whole("The most useful columns, which are paired.", 2),
    }

    def propose(self, state: State) -> list[Candidate]:
        columns = [c for c in free(state, ranked(state)) if _Factor.suits(c)]
        operands = columns[: self.width] + [
            c for c in free(state, derived(state, tuning.VARIABLE_AXES)) if _Factor.suits(c)
        ]
        if len(operands) < 2:
            return []
        factors = state.threads.map(lambda c: state.remember(("factor", c), lambda: _Factor.of(c, state)), operands)
        state.screened += math.comb(len(factors), 2)
        cost = tuning.CURVES_COST + 2 * math.log(len(state.pool))
        pairs = _likeliest(factors, self.most, cost / 2, state)
        return list(filter(None, state.threads.map(lambda pair: _product(*pair, cost, state), pairs)))


@dataclass(frozen=True, eq=False)
class _Factor:
    """An operand in a few cells, with the rows' codes and each cell's share of them.

    `fine` has the cell here of each of the operand's own, and `prior` a term over the cells to copy.
    """

    operand: Candidate
    cells: Cells
    codes: np.ndarray
    mass: np.ndarray
    fine: np.ndarray
    prior: Term

    @staticmethod
    def suits(operand: Candidate) -> bool:
        cells = operand.cells
        return not is_encoded(cells) if isinstance(cells, Bins) else cells.size <= _BINS

    @classmethod
    def of(cls, operand: Candidate, state: State) -> "_Factor":
        cells, fine = operand.cells, np.arange(operand.cells.size, dtype=np.uint8)
        mass = np.bincount(operand.codes, state.rows.weight, cells.size)
        if isinstance(cells, Bins) and cells.intervals > _BINS:
            starts = cut_positions(
                np.arange(cells.intervals, dtype=np.float64), np.sqrt(mass[: cells.intervals]), _BINS
            )
            fine = (np.isin(fine, starts) | (fine >= cells.intervals)).cumsum(dtype=np.uint8)
            cells = replace(cells, cuts=cells.cuts[starts - 1])
        return cls(
            operand,
            cells,
            fine.take(operand.codes),
            np.bincount(fine, mass) / mass.sum(),
            fine,
            Term(cells, np.zeros((1, cells.size))),
        )

    def shapes(self, state: State) -> np.ndarray:
        """A few tables, orthonormal on the rows, of which a curve is likely to be a mix."""
        cells, mass = self.cells, self.mass
        shapes: list[np.ndarray] = [np.ones(cells.size)]
        if isinstance(cells, Bins):
            ordered = np.arange(cells.size) < cells.intervals
            rank = (mass.cumsum() - mass / 2 - mass[ordered].sum() / 2) * ordered
            shapes += [rank, rank**2, ~ordered]
        else:
            shapes += list(np.eye(cells.size)[np.argsort(-mass, kind="stable")[:3]])
        if self.operand in state.selected:
            own = np.bincount(self.fine, self.operand.term.values[state.focus]) / np.bincount(self.fine).clip(1)
            shapes.insert(1, own)
        root = np.sqrt(mass + 1e-9)
        basis, sizes = np.linalg.qr(np.array(shapes).T * root[:, None])
        useful = np.abs(sizes.diagonal()) > 0.1 * np.sqrt(np.square(shapes) @ mass)[: len(sizes)] + 1e-3
        return (basis.T / root * (mass > 0))[useful][1:4]

    def normal(self, table: np.ndarray) -> np.ndarray:
        table = (table - table @ self.mass) * (self.mass > 0)
        return np.asarray(table / (np.sqrt(table**2 @ self.mass) or 1))

    def fitted(self, G: np.ndarray, V: np.ndarray) -> tuple[Term, np.ndarray]:
        """The smoothed table for these sums, and its term."""
        term = self.prior.copy()
        term.tune(np.array([[G], [V], [V]]))
        return term, term.solve(term.factors(V[None]), G[None], V[None])[0]

    def formula(self, table: np.ndarray, V: np.ndarray, tolerance: float, state: State) -> tuple[Formula, int]:
        """The table as a curve of few knots, or as steps, and how many numbers that takes."""
        cells = self.cells
        values = self.normal(table).round(2) + 0.0
        if not isinstance(cells, Bins):
            return Lookup((cells,), values, "table"), int(np.count_nonzero(self.mass))
        count, (number,) = cells.intervals, cells.args
        extras = int(np.count_nonzero(self.mass[count:]))
        if count < 3:
            return Lookup((cells,), values, "curve"), count + extras
        centres = state.remember(
            ("centres", self),
            lambda: centres_of(cells, state.evaluate(number)[:_SCREENING_ROWS], self.codes[:_SCREENING_ROWS]),
        )
        heights, weights = np.array([table[:count]]), np.array([V[:count] + 1e-9])
        spent = thinning(centres, heights, weights, True)[1]
        knots = np.sort(
            np.argsort(-spent, kind="stable")[: min(np.count_nonzero(spent > tolerance), tuning.MOST_KNOTS)]
        )
        table = np.append(np.interp(centres, centres[knots], table[knots]), table[count:])
        values = self.normal(table)[[*knots, *range(count, cells.size)]].round(2) + 0.0
        return Curve((number, replace(cells, cuts=centres[knots[1:]])), float(centres[0]), values), len(knots) + extras


def _likeliest(
    factors: list[_Factor], most: int, least: float, state: State
) -> list[tuple[_Factor, _Factor, np.ndarray]]:
    """The pairs whose shapes' products explain most of the residual, each with a first table for its second factor."""
    rows, parts = sample(state, _SCREENING_ROWS)
    shapes = [factor.shapes(state).astype(np.float32) for factor in factors]
    design = np.concatenate([shape.take(f.codes[rows], axis=1) for shape, f in zip(shapes, factors, strict=True)])
    g, v = parts.T
    squares = design**2
    scores = (design * g) @ design.T / np.sqrt((squares * v) @ squares.T + v.sum() / 200)
    padded = np.zeros((3 * len(factors),) * 2)
    places = np.concatenate([3 * at + np.arange(len(shape)) for at, shape in enumerate(shapes)])
    padded[np.ix_(places, places)] = scores
    blocks = padded.reshape(len(factors), 3, len(factors), 3).transpose(0, 2, 1, 3)
    gains = np.triu((blocks**2).sum(axis=(2, 3)) / 2 - np.count_nonzero(blocks, axis=(2, 3)) / 2, 1)
    gains *= v.sum() / state.variance.sum()
    tried: set[frozenset[str]] = state.remember(("products", state.focus), set)
    found: list[tuple[_Factor, _Factor, np.ndarray]] = []
    for flat in np.argsort(-gains, axis=None, kind="stable").tolist():
        first, second = divmod(flat, len(factors))
        if len(found) == most or gains[first, second] <= least:
            break
        names = factors[first].cells.columns + factors[second].cells.columns
        if len({*names}) == len(names) and frozenset(names) not in tried and len(names) <= MAX_COLUMNS:
            tried.add(frozenset(names))
            mix = np.linalg.svd(blocks[first, second])[2][0, : len(shapes[second])]
            found.append((factors[first], factors[second], mix @ shapes[second]))
    return found


def _product(first: _Factor, second: _Factor, start: np.ndarray, cost: float, state: State) -> Candidate | None:
    """Each factor's table is fitted in turn, given the other's."""
    sums = fold_sums(
        first.codes.astype(np.int32), first.cells.size, second.codes, second.cells.size, state.residual, state.variance
    )
    G, V = sums[..., 0], sums[..., 1]
    for axis in (0, 1):  # What either explains alone is no interaction.
        G = G - V * (G.sum(axis, keepdims=True) / (V.sum(axis, keepdims=True) + 1e-9))
    other, fits = start.astype(np.float64), {}
    for factor, g, v in [(first, G, V), (second, G.T, V.T)] * _SWEEPS:
        weights = v @ other**2
        term, table = factor.fitted(g @ other, weights)
        fits[factor], other = (term, table, weights), factor.normal(table)
    if not other.any():
        return None
    made = [
        factor.formula(table, weights, 0.3 + tuning.KNOT_SLACK * term.gain, state)
        for factor, (term, table, weights) in fits.items()
    ]
    formulas, numbers = zip(*made, strict=True)
    if sum(numbers) > state.settings.limits.pair_lines - _TOP_LINES:
        return None
    freedom = sum(term.complexity for term, _, _ in fits.values())
    cost = max(cost + freedom, state.line_price * sum(numbers))
    return state.candidate(Multiply(tuple(sorted(formulas, key=lambda f: f.args[0].text()))), cost, direction=1)
