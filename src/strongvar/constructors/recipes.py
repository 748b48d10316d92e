"""Two operands and an operator, and a quick look at many of those at once."""

import numpy as np

from strongvar import tuning
from strongvar.formula import Add, Bins, DatePart, Divide, Formula, Log, Lookup, Multiply, Source, Subtract
from strongvar.kernels.arithmetic import CUTS, arithmetic_sums
from strongvar.search.settings import MAX_COLUMNS
from strongvar.search.state import Candidate, State

_OPERATORS = (Add, Subtract, Multiply, Divide)
ADD, SUBTRACT, MULTIPLY, DIVIDE = range(4)
_QUANTILES = np.array([0.015, 0.04, 0.09, 0.16, 0.24, 0.32, 0.41, 0.5, 0.59, 0.68, 0.76, 0.84, 0.91, 0.96, 0.985])
_QUANTILE_ROWS = 256

Recipe = tuple[Candidate, Candidate, int]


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
    if isinstance(formula, Source) and state.rows.table.columns[formula.name].kind == "date":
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
            ordered = (left, right) if left.text < right.text else (right, left)  # The same formula in every round.
            (width, low, _), (other_width, other_low, _) = spreads[i], spreads[j]
            if width < tuning.LIKE_SIZE * other_width and other_width < tuning.LIKE_SIZE * width:
                recipes += [(*ordered, ADD), (*ordered, SUBTRACT)]
            if not any(state.settings.monotone.get(name) for name in names):
                # The denominator is the one that keeps away from zero.
                ratio = (right, left) if low > 0 and (other_low <= 0 or width > other_width) else (left, right)
                recipes += [(*ratio, DIVIDE), (*ordered, MULTIPLY)]
            elif min(low, other_low) > 1:
                recipes.append((left, right, DIVIDE))
    return recipes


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
