"""Sums, differences, products and ratios of two numbers."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar

import numpy as np

from strongvar import tuning
from strongvar.constructors.mergers import mergers
from strongvar.constructors.operands import derived, ranked, sample
from strongvar.constructors.recipes import (
    ADD,
    MULTIPLY,
    SUBTRACT,
    Recipe,
    formula_of,
    histograms,
    is_quantity,
    obscurity,
    pairings,
)
from strongvar.formula import Lookup
from strongvar.parameters.kinds import Part, documented, whole
from strongvar.search.settings import MAX_COLUMNS
from strongvar.search.state import Candidate, State

_SCREENING_ROWS = 6000
_RUNNERS_UP = 150
# So many columns are tried for a ratio that could stand in for two of them.
_MERGED = 10


@documented
@dataclass(frozen=True)
class Arithmetic(Part):
    """Sums, differences, products and ratios. After a first look at many columns, it pairs the most useful ones, the
    strongest variables and the strongest encodings, and looks at the runners-up again.

    Sums and differences are of numbers of like size only, and a product costs more than a ratio: at equal evidence,
    the formula that explains something wins.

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
        recipes = list(dict.fromkeys([*pairings(operands, state), *_of_encodings(state), *waiting]))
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
            return state.candidate(formula_of(recipe, state), cost + obscurity(recipe))

        chosen = _varied(best, self.most * (2 if wide else 1))
        new = [recipe for recipe in chosen if recipe not in made]
        made.update(zip(new, state.threads.map(build, new), strict=True))
        return [made[recipe] for recipe in chosen] + (mergers(columns[:_MERGED], state) if wide else [])


def _of_encodings(state: State) -> list[Recipe]:
    """Sums, differences and products of the strongest encodings."""
    found = [c for c in state.selected if isinstance(c.formula, Lookup) and c.formula.uses_target]
    encodings = sorted(found, key=lambda candidate: -state.selected[candidate])[: tuning.ENCODING_OPERANDS]
    pairs = [(a, b) for a, b in combinations(encodings, 2) if len({*a.columns, *b.columns}) <= MAX_COLUMNS]
    return [(*pair, operator) for pair in pairs for operator in (ADD, SUBTRACT, MULTIPLY)]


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
    return np.maximum(spiky, stepped) * np.where(
        [recipe[2] == MULTIPLY for recipe in recipes], tuning.PRODUCT_SHARE, 1.0
    )


def _varied(recipes: list[Recipe], most: int) -> list[Recipe]:
    """The first recipes, with no operand in too many."""
    chosen: list[Recipe] = []
    for recipe in recipes:
        if all(sum(operand in other[:2] for other in chosen) < tuning.PROPOSALS_PER_OPERAND for operand in recipe[:2]):
            chosen.append(recipe)
            if len(chosen) == most:
                break
    return chosen
