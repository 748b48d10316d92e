"""Crosses of categories with any number of levels, and how often each level or combination occurs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, combinations, zip_longest
from typing import ClassVar

import numpy as np

from strongvar import tuning
from strongvar.constructors.crosses import Pricing, boxed
from strongvar.constructors.hidden import beyond_luck
from strongvar.constructors.merging import can_merge
from strongvar.constructors.operands import ranked, sample
from strongvar.constructors.singles import odds_against
from strongvar.formula import Cells, Cross
from strongvar.kernels.keys import encoding_gain, number_pairs
from strongvar.parameters.kinds import Part, documented, whole
from strongvar.preprocessing.binning import learn_cross
from strongvar.search.settings import MAX_COLUMNS, MAX_GRID_CELLS
from strongvar.search.state import Candidate, State

Group = tuple[str, ...]

# All triples are screened among so many of the most useful categories.
_ALL_TRIPLES = 6
# So are those of so many more that have at most so many levels, on so many rows.
_SMALL_TRIPLES, _TRIPLE_LEVELS, _TRIPLE_ROWS = 30, 16, 12_000
# So many picked crosses are tried with one more category.
_BEAM = 3
# So many earlier groups are screened again.
_AGAIN = 40


@dataclass
class _Notes:
    """Per group, the gains of its cross and its count as first and as last screened, and the candidates made of it."""

    first: dict[Group, tuple[float, float]] = field(default_factory=dict)
    last: dict[Group, tuple[float, float]] = field(default_factory=dict)
    made: dict[tuple[Group, bool], Candidate] = field(default_factory=dict)

    def odds(self, counted: bool) -> float:
        # A gain is half a squared score, and the evidence for one coefficient is about 1.5 less.
        return max(odds_against(np.array([gains[counted] for gains in self.first.values()]) - 1.5), 0.0)

    def candidate(self, group: Group, counted: bool, state: State) -> Candidate | None:
        """A cross of few combinations is merged into boxes, for the residual as it stands. It is encoded if it has
        many, or if its effect is spread over more of them than a cross may have lines.
        """
        cells = cross_of(group, state)
        if not counted and isinstance(cells, Cross) and cells.size <= MAX_GRID_CELLS and can_merge(cells):
            boxes = boxed(cells, state.evaluate(cells), Pricing(self.odds(counted) / len(group)), state)
            whole, caught = self.last[group][0], state.evidence_for(boxes) if boxes else 0.0
            fewer = (self.last.get(part, (0.0,))[0] for part in combinations(group, len(group) - 1))
            caught = max(caught, *fewer)
            spread = whole > tuning.GRID_COST and caught < tuning.BOXED_SHARE * whole
            if not spread or cells.size <= state.settings.limits.cross_lines(len(group)):
                return boxes
        if (group, counted) not in self.made:
            cost = self.odds(counted) + tuning.TERM_WORTH * state.worth * (len(group) - 1)
            formula = state.count(cells) if counted else state.encoding(cells)
            self.made[group, counted] = state.candidate(formula, cost, direction=int(not counted))
        return self.made[group, counted]


@documented
@dataclass(frozen=True)
class CategoryCrosses(Part):
    """Screens pairs of categories, many triples, and the best picked crosses with one more category.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(CategoryCrosses(order=2), Evidence())]).fit(X, y)
    """

    most: int = 12
    width: int = 20
    order: int = MAX_COLUMNS

    _parameters: ClassVar = {
        "most": whole("The crosses to propose a round, with half as many counts.", 1),
        "width": whole("The most useful categories, which are paired.", 1),
        "order": whole("The most categories in a cross.", 2, MAX_COLUMNS),
    }

    def propose(self, state: State) -> list[Candidate]:
        names = [c.columns[0] for c in ranked(state) if state.pool[c.columns[0]].kind == "category"]
        notes = state.remember(("category crosses", state.focus), _Notes)
        groups = [group for group in self._groups(names, notes, state) if all(name in state.pool for name in group)]
        if not groups:
            return []
        parts = _parts(state)
        gains = dict(zip(groups, state.threads.map(lambda group: _gains(group, parts, state), groups), strict=True))
        notes.first, notes.last = gains | notes.first, notes.last | gains
        state.screened += 2 * len(groups)

        chosen: list[tuple[Group, bool]] = []
        for counted, most in ((False, self.most), (True, self.most // 2)):
            fresh = [
                g for g in groups if notes.made.get((g, counted)) not in state.selected and (counted or len(g) > 1)
            ]
            least = max(notes.odds(counted), 0.5)
            best = sorted(fresh, key=lambda group: len(group) - gains[group][counted])[:most]
            chosen += [(group, counted) for group in best if gains[group][counted] > least]
        return list(filter(None, state.threads.map(lambda choice: notes.candidate(*choice, state), chosen)))

    def _groups(self, categories: list[str], notes: _Notes, state: State) -> list[Group]:
        """Those not yet screened, and the most promising of the others."""
        names = categories[: self.width]
        wanted: list[Group] = [*combinations(names, 1), *combinations(names, 2)]
        if self.order > 2 and not notes.first:
            wanted += [*combinations(names[:_ALL_TRIPLES], 3), *_hidden_triples(categories, state)]
        picked = {g: state.selected[c] for (g, counted), c in notes.made.items() if c in state.selected and not counted}
        beam = sorted((group for group in picked if len(group) < self.order), key=lambda group: -picked[group])[:_BEAM]
        wanted += [(*group, name) for group in beam for name in names if name not in group]
        new = [group for group in dict.fromkeys(tuple(sorted(g)) for g in wanted) if group not in notes.last]
        promise = {group: max(gains) for group, gains in notes.last.items() if max(gains) > 2}
        return sorted(new + sorted(promise, key=lambda group: -promise[group])[:_AGAIN])


def long_shots(state: State) -> Iterator[tuple[Cells, Callable[[], Candidate | None]]]:
    """The screened groups' crosses and counts, however little they showed, the likeliest first: cells, and a maker."""
    notes = state.remember(("category crosses", state.focus), _Notes)

    def ranking(counted: bool) -> list[tuple[Group, bool]]:
        promise = {
            group: math.log1p(first[counted] + notes.last[group][counted]) - 0.3 * len(group)
            for group, first in notes.first.items()
            if first[counted] > 0
        }
        return [(group, counted) for group in sorted(promise, key=lambda group: -promise[group])]

    for group, counted in filter(None, chain.from_iterable(zip_longest(ranking(False), ranking(True)))):
        yield cross_of(group, state), partial(notes.candidate, group, counted, state)


def _hidden_triples(names: list[str], state: State) -> list[Group]:
    names = [name for name in names if state.levels(name).size <= _TRIPLE_LEVELS][:_SMALL_TRIPLES]
    rows, parts = sample(state, _TRIPLE_ROWS)
    levels = [state.levels(name) for name in names]
    found = beyond_luck(
        [state.evaluate(cells)[rows] for cells in levels], [cells.size for cells in levels], 3, parts, state
    )
    return [tuple(names[i] for i in group) for _, group in found[:8]]


def cross_of(group: Group, state: State) -> Cells:
    def learn() -> Cells:
        parts = [state.levels(name) for name in group]
        codes = [state.evaluate(part) for part in parts]
        cross, state.evaluate.known[cross] = learn_cross(parts, codes, state.rows.weight, state.settings.max_levels)
        return cross

    return state.levels(group[0]) if len(group) == 1 else state.remember(("cross", group), learn)


def _parts(state: State) -> np.ndarray:
    """What `encoding_gain` needs of each row."""
    rows, model = state.rows, state.model
    label = rows.y == state.focus if state.classes > 2 else rows.y
    known = model.margins[state.focus] - np.average(model.margins[state.focus], weights=state.variance + 1e-300)
    weight = rows.exposed(rows.weight)
    label = label if state.classes else model.objective.target(rows)
    centred = (label - np.average(label, weights=weight)) * weight
    return np.column_stack([centred, weight, state.residual, state.variance, known]).astype(np.float32)


def _gains(group: Group, parts: np.ndarray, state: State) -> tuple[float, float]:
    """Roughly the evidence for the group's cross, and for its count."""
    cells, size = _codes(group[0], state)
    largest = size
    for name in group[1:]:
        codes, span = _codes(name, state)
        cells, firsts = number_pairs(cells, size, codes, span)
        size, largest = len(firsts), max(largest, span)
    if len(group) > 1 and size < 1.02 * largest - 2:  # One column all but decides the others.
        return 0.0, 0.0
    small, countable = size <= MAX_GRID_CELLS, largest >= tuning.MANY_LEVELS
    encoded, counted = _lookup_gains(cells, size, parts, state) if countable or not small else (0.0, 0.0)
    if small:
        G, _, V = state.model.totals(cells.astype(np.uint8), size)[:, state.focus]
        ratio = max(float(np.mean(G**2 / (V + 1e-9))), 1.0)
        encoded = size * (ratio - 1 - math.log(ratio)) / 2
    return encoded, counted * countable


def _lookup_gains(cells: np.ndarray, size: int, parts: np.ndarray, state: State) -> tuple[float, float]:
    rows = state.rows
    smoothing = tuning.SCREENING_SMOOTHING * (1.0 if rows.counted else float(rows.weight.mean()))
    if rows.repeats <= 1:
        return encoding_gain(cells, size, parts, smoothing)
    # Left out of its cell, a row would still meet its target in the rest of its group.
    some = state.remember("one of each group", lambda: np.unique(rows.draw, return_index=True)[1])
    encoded, counted = encoding_gain(cells[some], size, parts[some], smoothing)
    return encoded * rows.repeats, counted * rows.repeats


def _codes(name: str, state: State) -> tuple[np.ndarray, int]:
    levels = state.levels(name)
    return state.remember(("int32", name), lambda: state.evaluate(levels).astype(np.int32)), levels.size
