"""Crosses of categories with any number of levels, and how often each level or combination occurs."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from strongvar.constructors.columns import odds_against
from strongvar.constructors.operands import ranked
from strongvar.formula import Cells, Lookup
from strongvar.kernels.histograms import add_table
from strongvar.kernels.keys import encoding_gain, number_pairs
from strongvar.knobs import K
from strongvar.search.candidates import Candidate
from strongvar.search.settings import MOST_COLUMNS
from strongvar.search.state import State
from strongvar.statistics.bins import learn_cross

Group = tuple[str, ...]

# Counting says something only where levels are many.
_LEAST_COUNTED_LEVELS = 30


@dataclass(frozen=True)
class CategoryCrosses:
    """Screens the pairs of the `width` most useful categories, the triples of the first few, and each picked cross
    with one more category, up to `order`. Proposes the `most` best crosses and half as many counts.
    """

    most: int = K("cmost", 12)
    width: int = K("cwidth", 20)
    order: int = MOST_COLUMNS

    def propose(self, state: State) -> list[Candidate]:
        names = [c.columns[0] for c in ranked(state) if state.pool[c.columns[0]].kind == "category"][: self.width]
        known: dict[Group, tuple[float, float]] = state.remember(("cross gains", state.focus), dict)
        made: dict[tuple[Group, bool], Candidate] = state.remember(("crosses", state.focus), dict)
        groups = [g for g in self._groups(names, known, made, state) if all(name in state.pool for name in g)]
        if not groups:
            return []
        parts = _parts(state)
        known.update(zip(groups, state.threads.map(lambda group: _gains(group, parts, state), groups), strict=True))
        state.screened += 2 * len(groups)
        first: dict[Group, tuple[float, float]] = state.remember(("first cross gains", state.focus), dict)
        first.update({group: known[group] for group in groups if group not in first})
        # A gain is half a squared score; the evidence for one coefficient is about 1.5 less.
        costs = [K("cplus", 0) + odds_against(np.array([gains[counted] for gains in first.values()]) - 1.5) for counted in (0, 1)]
        chosen = []
        for counted, most in ((False, self.most), (True, self.most // 2)):
            fresh = [g for g in groups if made.get((g, counted)) not in state.selected and (counted or len(g) > 1)]
            best = sorted(fresh, key=lambda group: -known[group][counted] + len(group))[:most]
            chosen += [
                (group, counted) for group in best if known[group][counted] > max(costs[counted], 0.5)
            ]

        def build(choice: tuple[Group, bool]) -> Candidate:
            group, counted = choice
            cells = cross_of(group, state)
            cost = costs[counted] + K("corder", 0.5) * max(len(group) - 2, 0)
            return state.candidate(state.count(cells), cost) if counted else state.candidate(cells, cost)

        new = [choice for choice in chosen if choice not in made]
        for group, _ in new:
            cross_of(group, state)
        made.update(zip(new, state.threads.map(build, new), strict=True))
        return [made[choice] for choice in chosen]

    def _groups(
        self,
        names: list[str],
        known: dict[Group, tuple[float, float]],
        made: dict[tuple[Group, bool], Candidate],
        state: State,
    ) -> list[Group]:
        """Those not yet screened, and the most promising of the others."""
        few = [name for name in names if state.levels(name).size <= 26]
        wanted: list[Group] = [*combinations(names, 1), *combinations(names, 2)]
        if self.order > 2:
            wanted += combinations(few[: 20 if len(state.rows) < 20_000 else K("triples", 8)], 3)
        picked = [g for (g, counted), c in made.items() if c in state.selected and len(g) < self.order and not counted]
        picked.sort(key=lambda group: -state.selected[made[group, False]])
        wanted += [(*group, name) for group in picked[: K("cbeam", 3)] for name in names if name not in group]
        new = [group for group in dict.fromkeys(tuple(sorted(g)) for g in wanted) if group not in known]
        again = sorted((group for group in known if max(known[group]) > 2), key=lambda group: -max(known[group]))
        return sorted(new + again[: K("cagain", 40)])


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
    encoded = np.zeros_like(model.margins)
    for candidate in state.selected:
        if candidate.term.direction and isinstance(candidate.formula, Lookup):
            add_table(candidate.codes, candidate.term.values, encoded)
    known = encoded[state.focus] if K("projenc", 0) else model.margins[state.focus]
    known = known - np.average(known, weights=state.variance)
    centred = (label - np.average(label, weights=rows.weight)) * rows.weight / model.objective.scale
    return np.column_stack([centred, rows.weight, state.residual, state.variance, known]).astype(np.float32)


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
    encoded, counted = encoding_gain(cells, size, parts, K("cridge", 5.0) * float(parts[0, 1]))
    if size < 150:
        G, _, V = state.model.totals(cells.astype(np.uint8), size)[:, state.focus]
        ratio = max(float(np.mean(G**2 / (V + 1e-9))), 1.0)
        encoded = size * (ratio - 1 - math.log(ratio)) / 2
    return encoded, counted * (size >= _LEAST_COUNTED_LEVELS)


def _codes(name: str, state: State) -> tuple[np.ndarray, int]:
    levels = state.levels(name)
    return state.remember(("int32", name), lambda: state.evaluate(levels).astype(np.int32)), levels.size
