"""Sums, differences, products and ratios of two numbers."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar

import numpy as np

from strongvar import tuning
from strongvar.constructors.likeness import Likeness, is_amount
from strongvar.constructors.operands import derived, ranked, sample
from strongvar.constructors.replacing import surplus_in_place_of
from strongvar.constructors.yardsticks import is_yardstick
from strongvar.formula import Add, Bins, DatePart, Divide, Formula, Log, Lookup, Multiply, Source, Subtract
from strongvar.formula.aggregates import aggregate_named
from strongvar.kernels.arithmetic import CUTS, arithmetic_sums
from strongvar.parameters.kinds import Part, documented, whole
from strongvar.search.settings import MAX_COLUMNS
from strongvar.search.state import Candidate, State

_SCREENING_ROWS = 6000
_RUNNERS_UP = 150
# So many columns are tried, on so many rows, for a ratio that could stand in for two of them.
_MERGED, _MERGER_ROWS = 10, 2000
_OPERATORS = (Add, Subtract, Multiply, Divide)
ADD, SUBTRACT, MULTIPLY, DIVIDE = range(4)
_QUANTILES = np.array([0.015, 0.04, 0.09, 0.16, 0.24, 0.32, 0.41, 0.5, 0.59, 0.68, 0.76, 0.84, 0.91, 0.96, 0.985])
_QUANTILE_ROWS = 256

Recipe = tuple[Candidate, Candidate, int]


@documented
@dataclass(frozen=True)
class Arithmetic(Part):
    """Sums, differences, products and ratios. After a first look at many columns, it pairs the most useful ones and the
    strongest variables, and looks at the runners-up again.

    Sums and differences are only of related numbers of like size, and a product costs more than a ratio: at equal
    evidence, the formula that explains something wins.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Arithmetic(most=4), Evidence())]).fit(X, y)
    """

    most: int = 8
    width: int = 8
    widest: int = 80

    _parameters: ClassVar = {
        "most": whole("The formulas to propose a round.", 1),
        "width": whole("The columns to pair in later rounds.", 1),
        "widest": whole("The columns to pair at first.", 1),
    }

    def propose(self, state: State) -> list[Candidate]:
        columns = [c for c in ranked(state) if is_quantity(c, state)]
        waiting: dict[Recipe, None] = state.remember(("runners-up", state.focus), dict)
        wide = state.remember(("first arithmetic", state.focus), lambda: state.round) == state.round
        built = [c for c in derived(state, tuning.VARIABLE_OPERANDS) if is_quantity(c, state)]
        operands = columns[: self.widest] if wide else columns[: self.width] + built
        recipes = list(dict.fromkeys([*pairings(operands, state), *waiting]))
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
            least = 0.0 if _related(*recipe[:2], state) else tuning.UNRELATED_WORTH * state.worth
            return state.candidate(formula_of(recipe, state), max(cost + obscurity(recipe), least))

        chosen = best[: self.most * (2 if wide else 1)]
        new = [recipe for recipe in chosen if recipe not in made]
        made.update(zip(new, state.threads.map(build, new), strict=True))
        return [made[recipe] for recipe in chosen] + (mergers(columns[:_MERGED], state) if wide else [])


def _in_pool(recipe: Recipe, state: State) -> bool:
    return all(name in state.pool for name in recipe[0].columns + recipe[1].columns)


def _scores(recipes: list[Recipe], state: State) -> np.ndarray:
    """Roughly each recipe's evidence: the better of one cut's and of a ridge's, on a few bins of a sample."""
    rows, parts = sample(state, _SCREENING_ROWS)
    g, v = parts.T.copy()
    G, V = histograms(recipes, rows, parts, state)
    G -= V * (g.sum() / v.sum())
    ridge, mass = V.sum(axis=1, keepdims=True) / 60, V.sum(axis=1, keepdims=True)
    spiky = (G**2 / (V + ridge) - np.log1p(V / ridge)).sum(axis=1) / 2
    below, weight = G.cumsum(axis=1), V.cumsum(axis=1)
    stepped = (below**2 / (weight * (1 - weight / mass) + mass / 500)).max(axis=1) / 2 - 2
    return np.asarray(np.maximum(spiky, stepped))


def formula_of(recipe: Recipe, state: State) -> Formula:
    left, right, operator = recipe
    formula: Formula = _OPERATORS[operator]((_number(left, state), _number(right, state)))
    if operator == DIVIDE and any(map(state.settings.monotone.get, formula.columns)):
        # It orders amounts much as their ratio does, and its direction is provable.
        return Subtract(tuple(Log((amount,)) for amount in formula.args))
    return formula


def obscurity(recipe: Recipe) -> float:
    """What a formula costs for being harder to explain than a ratio of two columns."""
    left, right, operator = recipe
    (width, _, middle), (other_width, _, other_middle) = _spread(left), _spread(right)
    apart = operator in (ADD, SUBTRACT) and abs(middle - other_middle) > 2 * max(width, other_width)
    extra = len({*left.columns, *right.columns}) - 2
    return tuning.EXTRA_COLUMN_COST * extra + tuning.PRODUCT_COST * (operator == MULTIPLY) + tuning.APART_COST * apart


def is_quantity(candidate: Candidate, state: State) -> bool:
    formula, cells = candidate.formula, candidate.cells
    if isinstance(formula, Source) and not is_amount(formula.name, state):
        return False
    return isinstance(cells, Bins) and cells.intervals > 2 and not isinstance(formula, DatePart | Lookup)


def _number(operand: Candidate, state: State) -> Formula:
    return state.number(operand.formula.name) if isinstance(operand.formula, Source) else operand.formula


def pairings(operands: list[Candidate], state: State) -> list[Recipe]:
    recipes = []
    spreads = [_spread(operand) for operand in operands]
    for j, right in enumerate(operands):
        for i, left in enumerate(operands[:j]):
            names = left.columns + right.columns
            if len(set(names)) < len(names) or len(names) > MAX_COLUMNS:
                continue
            if any(map(aggregate_named, names)):
                recipes += _with_aggregates(left, right, state)
                continue
            ordered = (left, right) if left.text < right.text else (right, left)  # The same formula in every round.
            (width, low, _), (other_width, other_low, _) = spreads[i], spreads[j]
            if (
                width < tuning.LIKE_SIZE * other_width
                and other_width < tuning.LIKE_SIZE * width
                and _related(left, right, state)
            ):
                recipes += [(*ordered, ADD), (*ordered, SUBTRACT)]
            if not any(state.settings.monotone.get(name) for name in names):
                # The denominator is the one that keeps away from zero.
                ratio = (right, left) if (low > 0, width) > (other_low > 0, other_width) else (left, right)
                ratio = ratio if max(low, other_low) > 0 else ordered
                usable = [pair for pair in (ratio, ratio[::-1]) if _divides(pair[1], state)]
                recipes += [*((*pair, DIVIDE) for pair in usable[:1]), (*ordered, MULTIPLY)]
            elif min(low, other_low) > 1:
                recipes.append((left, right, DIVIDE))
    return recipes


def _divides(operand: Candidate, state: State) -> bool:
    """Over a denominator that is often zero, a ratio is missing for ordinary rows, which then share a bin with
    blanks.
    """

    def seldom_zero() -> bool:
        return bool(np.mean(state.evaluate(_number(operand, state))[:_MERGER_ROWS] == 0) <= tuning.ZERO_DENOMINATORS)

    return state.remember(("divides", operand), seldom_zero)


def _with_aggregates(left: Candidate, right: Candidate, state: State) -> list[Recipe]:
    if len(names := left.columns + right.columns) > 2 or any(map(state.settings.monotone.get, names)):
        return []
    return [
        (top, bottom, DIVIDE)
        for top, bottom in ((left, right), (right, left))
        if is_yardstick(bottom.columns[0], top.columns[0])
    ]


def _related(left: Candidate, right: Candidate, state: State) -> bool:
    """Whether their sum or difference would be of one kind of thing."""
    likeness = Likeness.of(state)
    return any(likeness.related(first, second) for first in left.columns for second in right.columns)


def _spread(operand: Candidate) -> tuple[float, float, float]:
    """How wide the middle of an operand's values is, about where they start, and their middle."""
    assert isinstance(operand.cells, Bins)
    cuts = operand.cells.cuts.tolist()
    if len(cuts) < 2:
        return 0.0, 0.0, 0.0
    return cuts[-1 - len(cuts) // 5] - cuts[len(cuts) // 5], cuts[0] - 0.75 * (cuts[1] - cuts[0]), cuts[len(cuts) // 2]


def histograms(recipes: list[Recipe], rows: np.ndarray | slice, parts: np.ndarray, state: State) -> np.ndarray:
    """The sums of the rows' two parts in a few bins of each recipe's result, as 2 x recipes x bins."""
    g, v = parts.T.copy()
    operands = {operand: i for i, operand in enumerate(dict.fromkeys(c for r in recipes for c in r[:2]))}
    coded = np.array([(operands[left], operands[right], operator) for left, right, operator in recipes])
    sums = np.zeros((len(recipes), CUTS + 2, 2), np.float32)
    numbers = state.threads.map(lambda operand: state.evaluate(_number(operand, state))[rows], operands)
    with np.errstate(all="ignore"):
        values = np.array(numbers, np.float32)

    def fill(part: slice) -> None:
        arithmetic_sums(values, coded[part], _cuts(values[:, :_QUANTILE_ROWS], coded[part]), g, v, sums[part])

    state.threads.split(fill, len(recipes))
    return np.moveaxis(sums, 2, 0).astype(np.float64)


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


def mergers(columns: list[Candidate], state: State) -> list[Candidate]:
    """Ratios that each replace two of the columns, with about as much evidence as those have together.

    Where risk follows log(debt / income), a table for each column leaves no residual to find the ratio by. Sums and
    differences are not offered: any two columns with about the same slope would make one, and it would explain nothing.
    """
    rivals = state.rivals
    found: list[Candidate] = []
    free = [c for c in columns if c in rivals and c.term.gain > 10]
    h = state.model.derivatives[1, state.focus, :_MERGER_ROWS]
    for pair in combinations(free, 2):
        recipes = [recipe for recipe in pairings(list(pair), state) if recipe[2] == DIVIDE]
        weaker, stronger = sorted(c.term.gain for c in pair)
        if (
            not recipes
            or weaker < tuning.MERGER_BALANCE * stronger
            or any(c in done.replaces for c in pair for done in found)
        ):
            continue
        both = sum(c.term.values[state.focus][c.codes[:_MERGER_ROWS]] for c in pair)
        both = both - np.average(both, weights=h)
        G, H = histograms(recipes, slice(_MERGER_ROWS), np.stack([h * both, h], axis=1, dtype=np.float32), state)
        if (G**2 / (H + 1e-9)).sum() > tuning.MERGER_SHARE * (h * both**2).sum():
            candidate = state.candidate(formula_of(recipes[0], state))
            if surplus_in_place_of(pair, candidate, state) + tuning.MERGER_BONUS > 0:
                candidate.replaces = pair
                found.append(candidate)
    return found
