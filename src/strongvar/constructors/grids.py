"""Crosses of two to four binned operands, cut where the residual is and merged into boxes."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import ClassVar

import numpy as np

from strongvar import tuning
from strongvar.constructors.axes import Axis
from strongvar.constructors.crosses import Pricing
from strongvar.constructors.growing import Grower
from strongvar.constructors.hidden import KEPT, beyond_luck
from strongvar.constructors.operands import derived, free, ranked, sample
from strongvar.formula import Boxes, Rule
from strongvar.parameters.kinds import Part, documented, whole
from strongvar.search.settings import MAX_COLUMNS
from strongvar.search.state import Candidate, State

# The search for hidden crosses reads a sample of so many rows, and at most so many columns.
_HIDDEN_ROWS = 4000
# It may read this many times the table's cells.
_HIDDEN_EFFORT = 150
_MOST_PAIRED, _MOST_IN_TRIPLES = 1400, 100
# The pairs of so many columns say how common interactions are.
_GAUGED = 12
# So many of the strongest variables join the columns as axes.
_VARIABLE_AXES = 4


@documented
@dataclass(frozen=True)
class Grids(Part):
    """Grows grids from the best pairs among the most useful columns and the strongest variables, and merges each one's
    cells into a few boxes.

    Its first round also tries all pairs and triples that its budget allows, to find those that are useless alone.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Grids(order=2), Evidence())]).fit(X, y)
    """

    most: int = 8
    width: int = 16
    order: int = MAX_COLUMNS

    _parameters: ClassVar = {
        "most": whole("The grids to grow a round.", 1),
        "width": whole("The columns to pair.", 2),
        "order": whole("The most axes of a grid.", 2, MAX_COLUMNS),
    }

    def propose(self, state: State) -> list[Candidate]:
        columns = free(state, ranked(state))
        if len(columns) < 2:
            return []
        hidden = state.remember(
            ("hidden crosses", state.focus, self.order), lambda: _hidden_crosses(columns, state, self.order)
        )
        seeds = [seed for seed in hidden if all(name in state.pool for axis in seed for name in axis.bins.columns)]
        hidden[:] = seeds[self.most // 2 :]
        operands = columns[: self.width] + free(state, derived(state, _VARIABLE_AXES))
        axes = dict.fromkeys([*(Axis.of(c, state) for c in operands), *(axis for seed in seeds for axis in seed)])
        usable = [axis for axis in axes if axis.ordered > 1 and len(axis.extras) < 10]
        if len(usable) < 2:
            return []
        # Columns that are useless alone show how useful they are only after a round or two.
        gauged: list[float] = state.remember(("caution", state.focus), list)
        if (state.settings.limits.faint_crosses or _proven(state) or gauged) and len(gauged) < 3:
            gauged.append(_cost_share(columns, state))
        grower = Grower(usable, state, self.order, Pricing(math.log(len(usable)), min(gauged, default=1.0)))
        starts = [tuple(map(usable.index, seed)) for seed in seeds[: (self.most + 1) // 2]]
        for pair in grower.pairs():
            if len(starts) == self.most:
                break
            if not any(pair[0] in start and pair[1] in start for start in starts):
                starts.append(pair)
        return [candidate for grown in state.threads.map(grower.grow, starts) for candidate in grown]


def _hidden_crosses(columns: list[Candidate], state: State, order: int) -> list[tuple[Axis, ...]]:
    """The pairs and triples of coarsely cut columns whose evidence is beyond the luck of so many tries."""
    rows, parts = sample(state, _HIDDEN_ROWS)
    budget = _HIDDEN_EFFORT * max(len(state.rows) * len(columns), 80_000) // max(len(parts), 500)
    axes = state.threads.map(lambda c: Axis.of(c, state), columns[: min(math.isqrt(2 * budget), _MOST_PAIRED)])
    axes = [axis for axis in axes if axis.ordered > 1 and len(axis.extras) < 4]
    found = []
    for size, tried in ((2, axes), (3, axes[: min(int((6 * budget) ** (1 / 3)), _MOST_IN_TRIPLES)]))[: order - 1]:
        coarse = state.threads.map(partial(_first_look, size, state), tried)
        found += beyond_luck(
            [codes[rows] for codes, _ in coarse], [shape[1] for _, shape in coarse], size, parts, state
        )
    seeds = [tuple(axes[i] for i in group) for _, group in sorted(found, reverse=True)]
    return [s for s in seeds if len({name for axis in s for name in axis.bins.columns}) <= MAX_COLUMNS][:KEPT]


def _first_look(order: int, state: State, axis: Axis) -> tuple[np.ndarray, tuple[int, int]]:
    return axis.coarse(axis.starting_bins(order), state)


def _proven(state: State) -> bool:
    """Whether a cross or a rule shows that interactions are much of the story. Else faint crosses are mere pockets."""
    strong = (c for c, e in state.selected.items() if e > max(tuning.STRONG_WORTH * state.worth, 2 * c.term.cost))
    return any(isinstance(c.formula, Boxes | Rule) for c in strong)


def _cost_share(columns: list[Candidate], state: State) -> float:
    """The share of its cost that a grid must cover: all where the typical pair of useful columns shows only noise."""
    coarse = state.threads.map(lambda column: Axis.of(column, state).coarse(4, state), columns[:_GAUGED])

    def table(pair: tuple[tuple[np.ndarray, tuple[int, int]], ...]) -> np.ndarray:
        (first, (_, rows)), (second, (_, size)) = pair
        return state.model.totals(first * np.uint8(size) + second, rows * size)[:, state.focus].reshape(3, rows, size)

    ratios = []
    for G, _, V in state.threads.map(table, combinations([c for c in coarse if c[1][1] <= 8], 2)):
        if (freedom := np.count_nonzero(V) - V.any(axis=0).sum() - V.any(axis=1).sum() + 1) > 0:
            V = V + 1e-9
            for axis in (0, 1, 0, 1):  # What either column explains alone is no interaction.
                G = G - V * (G.sum(axis, keepdims=True) / V.sum(axis, keepdims=True))
            ratios.append((G**2 / V).sum() / freedom)
    # A few pairs of plain noise keep one strong pair among few from speaking for all.
    excess = float(np.median([*ratios, 1, 1, 1])) - 1
    return max(min(1.0, math.exp(-tuning.DISCOUNT_PER_EXCESS * excess)), tuning.MIN_COST_SHARE)
