"""Sums, differences, products and ratios of two numbers."""

import math
from dataclasses import dataclass

import numpy as np

from strongvar.constructors.operands import derived, ranked, sample
from strongvar.formula import Add, Bins, DatePart, Divide, Formula, Log, Lookup, Multiply, Source, Subtract
from strongvar.kernels.arithmetic import CUTS, arithmetic_sums
from strongvar.knobs import K
from strongvar.search.candidates import Candidate
from strongvar.search.settings import MOST_COLUMNS
from strongvar.search.state import State

_OPERATORS = (Add, Subtract, Multiply, Divide)
_ADD, _SUBTRACT, _MULTIPLY, _DIVIDE = range(4)
_QUANTILES = np.array([0.015, 0.04, 0.09, 0.16, 0.24, 0.32, 0.41, 0.5, 0.59, 0.68, 0.76, 0.84, 0.91, 0.96, 0.985])
_QUANTILE_ROWS = 256

Recipe = tuple[Candidate, Candidate, int]


@dataclass(frozen=True)
class Arithmetic:
    """Screens all pairs of up to `widest` number columns once, and then the pairs among the `width` most useful
    columns and the strongest variables, with the runners-up so far. Proposes the `most` best.

    Sums and differences are of numbers of like size only, and a product costs more than a ratio: at equal evidence,
    the formula that explains something wins.
    """

    most: int = K("amost", 8)
    width: int = K("awidth", 8)
    widest: int = 80

    def propose(self, state: State) -> list[Candidate]:
        columns = [c for c in ranked(state) if _is_quantity(c, state)]
        waiting: dict[Recipe, None] = state.remember(("runners-up", state.focus), dict)
        wide = state.remember(("first arithmetic", state.focus), lambda: state.round) == state.round
        built = [c for c in derived(state, K("aderived", 4)) if _is_quantity(c, state)]
        operands = columns[: self.widest] if wide else columns[: self.width] + built
        recipes = list(dict.fromkeys([*_recipes(operands, state), *waiting]))
        made: dict[Recipe, Candidate] = state.remember("arithmetic", dict)
        recipes = [r for r in recipes if made.get(r) not in state.selected and _in_pool(r, state)]
        if not recipes:
            return []
        state.screened += len(recipes)
        best = [recipes[i] for i in np.argsort(-_scores(recipes, state), kind="stable")[: K("await", 150)]]
        waiting.clear()
        waiting.update(dict.fromkeys(best))
        cost = K("acost", 1.0) * math.log(4 + 2 * min(len(columns), self.widest) ** 2)

        def build(recipe: Recipe) -> Candidate:
            left, right, operator = recipe
            formula: Formula = _OPERATORS[operator]((_number(left, state), _number(right, state)))
            if operator == _DIVIDE and any(map(state.settings.monotone.get, formula.columns)):
                # It orders amounts much as their ratio does, and its direction is provable.
                formula = Subtract(tuple(Log((amount,)) for amount in formula.args))
            extra = 2 * (len(formula.columns) - 2) + 2 * (operator == _MULTIPLY)
            return state.candidate(formula, cost + extra)

        chosen = _varied(best, self.most * (2 if wide else 1))
        new = [recipe for recipe in chosen if recipe not in made]
        made.update(zip(new, state.threads.map(build, new), strict=True))
        return [made[recipe] for recipe in chosen]


def _is_quantity(candidate: Candidate, state: State) -> bool:
    formula, cells = candidate.formula, candidate.cells
    if isinstance(formula, Source) and state.rows.table.columns[formula.name].kind == "date":
        return False
    return isinstance(cells, Bins) and cells.intervals > 2 and not isinstance(formula, DatePart | Lookup)


def _in_pool(recipe: Recipe, state: State) -> bool:
    return all(name in state.pool for name in recipe[0].columns + recipe[1].columns)


def _number(operand: Candidate, state: State) -> Formula:
    return state.number(operand.formula.name) if isinstance(operand.formula, Source) else operand.formula


def _recipes(operands: list[Candidate], state: State) -> list[Recipe]:
    recipes = []
    spreads = [state.remember(("spread", c), lambda c=c: _spread(c)) for c in operands]  # type: ignore[misc]
    for j, right in enumerate(operands):
        for i, left in enumerate(operands[:j]):
            names = left.columns + right.columns
            if len(set(names)) < len(names) or len(names) > MOST_COLUMNS:
                continue
            (width, low), (other_width, other_low) = spreads[i], spreads[j]
            if width < K("alike", 8) * other_width and other_width < K("alike", 8) * width:
                recipes += [(left, right, _ADD), (left, right, _SUBTRACT)]
            if not any(state.settings.monotone.get(name) for name in names):
                # The denominator is the one that keeps away from zero.
                ratio = (right, left) if low > 0 and (other_low <= 0 or width > other_width) else (left, right)
                recipes += [(*ratio, _DIVIDE), (left, right, _MULTIPLY)]
            elif min(low, other_low) > 1:
                recipes.append((left, right, _DIVIDE))
    return recipes


def _spread(operand: Candidate) -> tuple[float, float]:
    """How wide the middle of an operand's values is, and whether its lowest bin is above zero."""
    assert isinstance(operand.cells, Bins)
    cuts = operand.cells.cuts
    return float(cuts[-1 - len(cuts) // 5] - cuts[len(cuts) // 5]), float(cuts[0] - 0.75 * (cuts[1] - cuts[0]))


def _scores(recipes: list[Recipe], state: State) -> np.ndarray:
    """Roughly each recipe's evidence: the better of one cut's and of a ridge's, on a few bins of a sample."""
    rows, parts = sample(state, K("arows", 6000))
    g, v = parts.T.copy()
    operands = {operand: i for i, operand in enumerate(dict.fromkeys(c for r in recipes for c in r[:2]))}
    coded = np.array([(operands[left], operands[right], operator) for left, right, operator in recipes])
    sums = np.zeros((len(recipes), CUTS + 2, 2), np.float32)
    with np.errstate(all="ignore"):
        values = np.array([state.evaluate(_number(c, state))[rows] for c in operands], np.float32)

    def fill(part: slice) -> None:
        arithmetic_sums(values, coded[part], _cuts(values[:, :_QUANTILE_ROWS], coded[part]), g, v, sums[part])

    state.threads.split(fill, len(recipes))
    G, V = sums[..., 0].astype(np.float64), sums[..., 1].astype(np.float64)
    G -= V * (g.sum() / v.sum())
    ridge, mass = V.sum(axis=1, keepdims=True) / 60, V.sum(axis=1, keepdims=True)
    spiky = (G**2 / (V + ridge) - np.log1p(V / ridge)).sum(axis=1) / 2
    below, weight = G.cumsum(axis=1), V.cumsum(axis=1)
    stepped = (below**2 / (weight * (1 - weight / mass) + mass / 500)).max(axis=1) / 2 - 2
    return np.maximum(spiky, stepped) * np.where(coded[:, 2] == _MULTIPLY, 0.9, 1.0)


def _cuts(values: np.ndarray, coded: np.ndarray) -> np.ndarray:
    """Each recipe's quantiles on a few rows. Where two coincide, that value gets a bin to itself."""
    results = np.empty((len(coded), values.shape[1]), np.float32)
    with np.errstate(all="ignore"):
        for operator, kind in enumerate(_OPERATORS):
            left, right, _ = coded[coded[:, 2] == operator].T
            results[coded[:, 2] == operator] = kind.function(values[left], values[right])
        results[~np.isfinite(results)] = np.inf
        results.sort(axis=1)
        places = ((results < np.inf).sum(axis=1, keepdims=True) * _QUANTILES).astype(np.intp)
        cuts = np.take_along_axis(results, places, axis=1)
        cuts[:, 1:] = np.where(cuts[:, 1:] == cuts[:, :-1], np.nextafter(cuts[:, 1:], np.inf), cuts[:, 1:])
    return cuts


def _varied(recipes: list[Recipe], most: int) -> list[Recipe]:
    """The first recipes, with no operand in more than three: the best few tend to be versions of one finding."""
    chosen: list[Recipe] = []
    for recipe in recipes:
        if all(sum(operand in other[:2] for other in chosen) < 3 for operand in recipe[:2]):
            chosen.append(recipe)
            if len(chosen) == most:
                break
    return chosen
