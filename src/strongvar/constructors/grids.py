"""Crosses of two to four binned operands, cut where the residual is."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from strongvar.constructors.axes import Axis
from strongvar.constructors.operands import derived, effects, free, ranked, sample
from strongvar.formula import Cross
from strongvar.kernels.grids import append_axis, cross_evidence, cut_axis, extend_grid
from strongvar.knobs import K
from strongvar.search.candidates import Candidate
from strongvar.search.settings import MOST_COLUMNS, MOST_GRID_CELLS
from strongvar.search.state import State

# A grid in the making: each axis with the bins that it is cut before.
Plan = dict[Axis, np.ndarray]

# One more cell takes the combinations that a grid does not list.
_ROOM = MOST_GRID_CELLS - 1
_NO_CUTS = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Grids:
    """Grows `most` grids a round from the best pairs among the `width` most useful operands.

    Its first round also tries all pairs and triples of columns that its budget allows, to find those that are useless
    alone. A grid gains an axis or a cut while that earns its price in evidence.
    """

    most: int = K("gmost", 8)
    width: int = K("gwidth", 16)
    order: int = MOST_COLUMNS

    def propose(self, state: State) -> list[Candidate]:
        columns = free(state, ranked(state))
        if len(columns) < 2:
            return []
        hidden = state.remember(("hidden crosses", state.focus), lambda: _hidden_crosses(columns, state, self.order))
        operands = columns[: self.width] + free(
            state, derived(state, K("gderived", 4)) + effects(state, K("geffects", 0))
        )
        axes = [Axis.of(operand, state) for operand in operands]
        seeds = [seed for seed in hidden if all(name in state.pool for name in _columns(seed))]
        axes = [axis for axis in dict.fromkeys([*axes, *(a for seed in seeds for a in seed)]) if axis.ordered > 1]
        if len(axes) < 2:
            return []
        grower = _Grower(axes, state, self.order, math.log(len(columns)))
        plans = [plan for grown in grower.grow_all(seeds, self.most) for plan in grown]
        hidden[:] = hidden[self.most // 2 :]
        return [candidate for found in state.threads.map(grower.candidates, plans) for candidate in found]


def _columns(axes: tuple[Axis, ...] | Plan) -> set[str]:
    return {name for axis in axes for name in axis.bins.columns}


def _hidden_crosses(columns: list[Candidate], state: State, order: int) -> list[tuple[Axis, ...]]:
    """The pairs and triples of coarsely cut columns whose evidence is beyond the luck of so many tries."""
    rows, g, v = sample(state, 4000)
    budget = K("hidden", 200) * max(len(state.rows) * len(columns), 60_000) // len(g)
    axes = [Axis.of(column, state) for column in columns[: math.isqrt(2 * budget)]]
    axes = [axis for axis in axes if axis.ordered > 1 and len(axis.extras) < 3]
    found: list[tuple[float, tuple[Axis, ...]]] = []
    for size, bins, count in ((2, 4, len(axes)), (3, 2, min(len(axes), int((3 * budget) ** (1 / 3))))):
        if count < size or size > order:
            continue
        cuts = [axis.even_cuts(bins) for axis in axes[:count]]
        codes = np.array(
            [*(a.merge(c)[a.codes[rows]] for a, c in zip(axes, cuts, strict=False)), np.zeros(len(g))], np.uint8
        )
        sizes = np.array([*(axis.size(c) for axis, c in zip(axes, cuts, strict=False)), 1])
        if size == 2:
            groups = np.column_stack([np.full(math.comb(count, 2), count), *np.triu_indices(count, 1)])
        else:
            groups = np.array(list(combinations(range(count), 3)))
        scores = np.empty(len(groups))
        state.threads.split(lambda s: cross_evidence(codes, sizes, groups[s], g, v, scores[s]), len(groups))  # noqa: B023
        state.screened += len(groups)
        scores -= math.log(len(groups))
        best = [i for i in np.argsort(-scores, kind="stable")[:24] if scores[i] > 0]
        found += [(scores[i], tuple(axes[a] for a in groups[i, -size:])) for i in best]
    return [seed for _, seed in sorted(found, key=lambda entry: -entry[0]) if len(_columns(seed)) <= MOST_COLUMNS][:24]


class _Grower:
    """Axes are chosen on a sample with coarse bins, and cut on all rows with fine ones."""

    def __init__(self, axes: list[Axis], state: State, order: int, axis_price: float) -> None:
        self.axes, self.state, self.order, self.axis_price = axes, state, order, K("axisprice", 1.0) * axis_price
        self.rows, self.g, self.v = sample(state, K("grows", 10000))
        coarse = [axis.coarse(K("medium", 10), state) for axis in axes]
        self.codes = np.array([codes[self.rows] for _, codes in coarse])
        self.shapes = np.array([(len(c) + 1, axis.size(c)) for axis, (c, _) in zip(axes, coarse, strict=True)])
        self.all_g, self.all_v = state.residual.astype(np.float32), state.variance.astype(np.float32)
        self.price = K("cutprice", 1.5) * state.caution

    def grow_all(self, seeds: list[tuple[Axis, ...]], most: int) -> list[list[Plan]]:
        """Grids from the given seeds and the best pairs, no two of which start alike."""
        count = len(self.axes)
        scores = np.array(self.state.threads.map(self._pair_scores, range(count)))
        self.state.screened += math.comb(count, 2)
        chosen = seeds[: most // 2]
        for flat in np.argsort(-scores, axis=None, kind="stable"):
            pair = self.axes[flat // count], self.axes[flat % count]
            if len(chosen) >= most or scores.flat[flat] < K("seedmin", -50):
                break
            repeated = any(set(pair) <= set(seed) for seed in chosen)
            if not repeated and all(sum(axis in seed for seed in chosen) < K("varied", 3) for axis in pair):
                chosen.append(pair)
        return self.state.threads.map(self._grow, chosen)

    def _pair_scores(self, first: int) -> np.ndarray:
        axis = self.axes[first]
        cuts, codes = axis.coarse(4, self.state)
        # Each pair is tried from one side in this round and from the other in the next.
        others = [i for i in range(len(self.axes)) if (i < first) == (self.state.round % 2 == 0)]
        return self._extensions({axis: cuts}, codes[self.rows], others, float(self.v.sum()) / 40)

    def _extensions(self, plan: Plan, base: np.ndarray, among: list[int] | range, ridge: float) -> np.ndarray:
        """The evidence of the plan with each axis added; -inf for those that it cannot take."""
        used, cells = _columns(plan), _size(plan)
        tried = [
            i
            for i in among
            if not used.issuperset(names := self.axes[i].bins.columns) or (len(used) > 1 and self.axes[i] not in plan)
            if len(used.union(names)) <= MOST_COLUMNS and cells * (2 + len(self.axes[i].extras)) <= MOST_GRID_CELLS
        ]
        found, scores = np.empty(len(tried)), np.full(len(self.axes), -np.inf)
        extend_grid(
            base, cells, self.codes, self.shapes, np.array(tried, np.int64), self.g, self.v, ridge, self.price, found
        )
        scores[tried] = found
        return scores

    def _grow(self, seed: tuple[Axis, ...]) -> list[Plan]:
        """The seed's grid, and each larger one that has more evidence."""
        plan: Plan = {axis: axis.even_cuts(4 if len(seed) == 2 else 2) for axis in seed}
        plan, top = self._recut(plan, self._ridge(plan), _ROOM)
        plans = [plan] if top > -np.inf else []
        while plans and len(plan) < self.order:
            if _size(plan) > (room := _ROOM // K("room", 3)):
                plan = _thinned(plan, room)
                plan, _ = self._recut(plan, self._ridge(plan), room)
            ridge = self._ridge(plan)
            sampled = ridge * float(self.v.sum() / self.all_v.sum())
            scores = self._extensions(plan, _cells(plan)[self.rows], range(len(self.axes)), sampled)
            if scores.max() == -np.inf:
                break
            plan, evidence = self._recut({self.axes[int(scores.argmax())]: _NO_CUTS, **plan}, ridge, _ROOM)
            evidence -= self.state.caution * self.axis_price * (len(plan) - len(seed))
            if evidence <= top - K("slack", 0):
                break
            plans.append(plan)
            top = evidence
        return [plan for plan in plans if _size(plan) <= _ROOM]

    def _ridge(self, plan: Plan) -> float:
        """The precision of the plan's cells' effects, by the method of moments."""
        cells = _cells(plan)
        G, _, V = self.state.model.totals(cells, _size(plan))[:, self.state.focus]
        excess = max(float((G**2 / (V + 1e-9)).sum()) - np.count_nonzero(V), 6.0)
        return max(float(V.sum()) / excess * K("ridge", 0.5), 0.3)

    def _recut(self, plan: Plan, ridge: float, room: int) -> tuple[Plan, float]:
        """Cut each axis afresh in turn, given the others."""
        plan, evidence, cuts = dict(plan), -np.inf, np.empty(MOST_GRID_CELLS, np.int64)
        for axis in list(plan):
            others = {other: plan[other] for other in plan if other is not axis}
            cells = _size(others)
            most = min(room // cells - 1 - len(axis.extras), max(2 * len(plan[axis]) + 2, K("cutsmost", 12)))
            if most < 1:
                return plan, -np.inf
            count, evidence = cut_axis(
                _cells(others),
                cells,
                axis.codes,
                axis.ordered,
                len(axis.mass),
                self.all_g,
                self.all_v,
                ridge,
                most,
                self.price,
                cuts,
            )
            plan[axis] = np.sort(cuts[:count])
            evidence -= self.price * sum(map(len, others.values()))
        return plan, evidence

    def candidates(self, plan: Plan) -> list[Candidate]:
        """The plan as it was cut, and with its intervals halved as far as the limit allows, for a smooth surface."""
        cuts = sum(map(len, plan.values()))
        cost = K("gcost", 0.0) + self.axis_price * len(plan) + K("cutcost", 1.5) * cuts
        plans = [plan]
        if len(plan) <= K("even", 4):
            plans.append(_filled(plan, min(_ROOM, len(self.all_g) // K("cellrows", 20))))
        return [self._candidate(each, cost) for each in plans]

    def _candidate(self, plan: Plan, cost: float) -> Candidate:
        order = sorted(plan, key=lambda axis: (-axis.size(plan[axis]), axis.bins.text()))
        parts, listed = zip(*(axis.cells(plan[axis]) for axis in order), strict=True)
        combinations = np.stack(np.meshgrid(*listed, indexing="ij"), axis=-1).reshape(-1, len(parts))
        cross = Cross(parts, combinations)
        self.state.evaluate.known[cross] = _cells({axis: plan[axis] for axis in order})
        return self.state.candidate(cross, cost)


def _size(plan: Plan) -> int:
    return math.prod(axis.size(cuts) for axis, cuts in plan.items())


def _cells(plan: Plan) -> np.ndarray:
    cells = np.zeros(len(next(iter(plan)).codes), np.uint8)
    for axis, cuts in plan.items():
        cells = append_axis(cells, axis.codes, axis.merge(cuts), axis.size(cuts))
    return cells


def _thinned(plan: Plan, room: int) -> Plan:
    """The plan without every other cut of its longest axes, until it has at most `room` cells."""
    plan = dict(plan)
    while _size(plan) > room and len(plan[longest := max(plan, key=lambda axis: len(plan[axis]))]) > 1:
        plan[longest] = plan[longest][1::2]
    return plan


def _filled(plan: Plan, room: int) -> Plan:
    """The plan with its heaviest intervals halved, while it has at most `room` cells."""
    plan, open_axes = dict(plan), list(plan)
    while open_axes:
        axis = min(open_axes, key=lambda axis: len(plan[axis]))
        edges, running = np.concatenate([[0], plan[axis], [axis.ordered]]), np.append(0, axis.mass.cumsum())
        mass = np.diff(running[edges]) * (np.diff(edges) > 1)
        size = axis.size(plan[axis])
        if mass.max() == 0 or _size(plan) // size * (size + 1) > room:
            open_axes.remove(axis)
            continue
        low, high = edges[mass.argmax()], edges[mass.argmax() + 1]
        cut = min(max(int(np.searchsorted(running, (running[low] + running[high]) / 2)), low + 1), high - 1)
        plan[axis] = np.sort(np.append(plan[axis], cut))
    return plan
