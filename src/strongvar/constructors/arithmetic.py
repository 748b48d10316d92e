"""Sums, differences, products and ratios of two numbers."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from strongvar.constructors.operands import derived, ranked, sample
from strongvar.formula import Add, Bins, DatePart, Divide, Formula, Log, Lookup, Multiply, Source, Subtract
from strongvar.kernels.arithmetic import CUTS, arithmetic_sums
from strongvar.knobs import K
from strongvar.search.candidates import Candidate
from strongvar.search.parts import check_number
from strongvar.search.settings import MOST_COLUMNS
from strongvar.search.state import State

_OPERATORS = (Add, Subtract, Multiply, Divide)
_ADD, _SUBTRACT, _MULTIPLY, _DIVIDE = range(4)
_QUANTILES = np.array([0.015, 0.04, 0.09, 0.16, 0.24, 0.32, 0.41, 0.5, 0.59, 0.68, 0.76, 0.84, 0.91, 0.96, 0.985])
_QUANTILE_ROWS = 256
_SCREENING_ROWS = 6000
_RUNNERS_UP = 150
# So many variables, and so many encodings, are built on.
_BUILT_ON = 4
# Numbers are of like size while their spreads are within this factor.
_ALIKE = K("alike", 6)

Recipe = tuple[Candidate, Candidate, int]


@dataclass(frozen=True)
class Arithmetic:
    """Screens all pairs of up to `widest` number columns once, and then the pairs among the `width` most useful
    columns, the strongest variables and the strongest encodings, with the runners-up so far.
    Proposes the `most` best.

    Sums and differences are of numbers of like size only, and a product costs more than a ratio: at equal evidence,
    the formula that explains something wins.
    """

    most: int = 8
    width: int = 8
    widest: int = 80

    def propose(self, state: State) -> list[Candidate]:
        for name in ("most", "width", "widest"):
            check_number(self, name, 1, whole=True)
        columns = [c for c in ranked(state) if _is_quantity(c, state)]
        waiting: dict[Recipe, None] = state.remember(("runners-up", state.focus), dict)
        wide = state.remember(("first arithmetic", state.focus), lambda: state.round) == state.round
        built = [c for c in derived(state, _BUILT_ON) if _is_quantity(c, state)]
        operands = columns[: self.widest] if wide else columns[: self.width] + built
        recipes = list(dict.fromkeys([*_recipes(operands, state), *_of_encodings(state), *waiting]))
        made: dict[Recipe, Candidate] = state.remember("arithmetic", dict)
        recipes = [r for r in recipes if made.get(r) not in state.selected and _in_pool(r, state)]
        if not recipes:
            return []
        state.screened += len(recipes)
        best = [recipes[i] for i in np.argsort(-_scores(recipes, state), kind="stable")[:_RUNNERS_UP]]
        waiting.clear()
        waiting.update(dict.fromkeys(best))
        cost = math.log(20 + 2 * min(len(columns), self.widest) ** 2)

        def build(recipe: Recipe) -> Candidate:
            left, right, operator = recipe
            formula: Formula = _OPERATORS[operator]((_number(left, state), _number(right, state)))
            if operator == _DIVIDE and any(map(state.settings.monotone.get, formula.columns)):
                # It orders amounts much as their ratio does, and its direction is provable.
                formula = Subtract(tuple(Log((amount,)) for amount in formula.args))
            return state.candidate(formula, cost + _obscurity(recipe))

        chosen = _varied(best, self.most * (2 if wide else 1))
        new = [recipe for recipe in chosen if recipe not in made]
        made.update(zip(new, state.threads.map(build, new), strict=True))
        return [made[recipe] for recipe in chosen]


def _obscurity(recipe: Recipe) -> float:
    """What a formula costs for being harder to explain than a ratio of two columns."""
    left, right, operator = recipe
    (width, _, middle), (other_width, _, other_middle) = _spread(left), _spread(right)
    apart = operator in (_ADD, _SUBTRACT) and abs(middle - other_middle) > 2 * max(width, other_width)
    return 3 * (len({*left.columns, *right.columns}) - 2) + 3 * (operator == _MULTIPLY) + 10 * apart


def _of_encodings(state: State) -> list[Recipe]:
    """Sums, differences and products of the strongest encodings."""
    found = [c for c in state.selected if isinstance(c.formula, Lookup) and c.formula.label in ("woe", "effect")]
    encodings = sorted(found, key=lambda candidate: -state.selected[candidate])[: K("aenc", 4)]
    pairs = [(a, b) for a, b in combinations(encodings, 2) if len({*a.columns, *b.columns}) <= MOST_COLUMNS]
    return [(*pair, operator) for pair in pairs for operator in (_ADD, _SUBTRACT, _MULTIPLY)]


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
    spreads = [_spread(operand) for operand in operands]
    for j, right in enumerate(operands):
        for i, left in enumerate(operands[:j]):
            names = left.columns + right.columns
            if len(set(names)) < len(names) or len(names) > MOST_COLUMNS:
                continue
            (width, low, _), (other_width, other_low, _) = spreads[i], spreads[j]
            if width < _ALIKE * other_width and other_width < _ALIKE * width:
                recipes += [(left, right, _ADD), (left, right, _SUBTRACT)]
            if not any(state.settings.monotone.get(name) for name in names):
                # The denominator is the one that keeps away from zero.
                ratio = (right, left) if low > 0 and (other_low <= 0 or width > other_width) else (left, right)
                recipes += [(*ratio, _DIVIDE), (left, right, _MULTIPLY)]
            elif min(low, other_low) > 1:
                recipes.append((left, right, _DIVIDE))
    return recipes


def _spread(operand: Candidate) -> tuple[float, float, float]:
    """How wide the middle of an operand's values is, about where they start, and their middle."""
    assert isinstance(operand.cells, Bins)
    cuts = operand.cells.cuts.tolist()
    if len(cuts) < 2:
        return 0.0, 0.0, 0.0
    return cuts[-1 - len(cuts) // 5] - cuts[len(cuts) // 5], cuts[0] - 0.75 * (cuts[1] - cuts[0]), cuts[len(cuts) // 2]


def _scores(recipes: list[Recipe], state: State) -> np.ndarray:
    """Roughly each recipe's evidence: the better of one cut's and of a ridge's, on a few bins of a sample."""
    rows, parts = sample(state, _SCREENING_ROWS)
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
