"""Sub-scores: one weighted sum of many weak columns, in place of a table for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import ClassVar

import numpy as np

from strongvar import tuning
from strongvar.constructors.likeness import Group, Likeness, is_amount
from strongvar.constructors.relearned import Residual
from strongvar.constructors.singles import singles
from strongvar.formula import Bins, Source, SubScore
from strongvar.gam.smoothers import member_matrix, relearned_subscore, sums_by_part
from strongvar.kernels.histograms import sums
from strongvar.parameters.kinds import Part, documented, whole
from strongvar.search.state import Candidate, State

# A member's range leaves out this share of so many rows at each end.
_TAILS, _RANGE_ROWS = 0.01, 2000
# The weights are learned from about so many values at most, and from so many at a time.
_VALUES, _BLOCK = 60_000_000, 4_000_000
_FEWEST = 3
# The squares of larger numbers would overflow.
_LARGEST = 1e100


@documented
@dataclass(frozen=True)
class Indices(Part):
    """Sub-scores: a penalised sum of weak columns that belong together, by name or by correlation, with a table on top.

    Weak columns that belong nowhere share one. Each training row is scored by weights that its fold had no part in.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Combined(Columns(), Indices()), Evidence())]).fit(X, y)
    """

    most: int = 12
    columns: int = 1000

    _parameters: ClassVar = {
        "most": whole("The sub-scores to propose a round.", 1),
        "columns": whole("The most columns in one.", 2),
    }

    def propose(self, state: State) -> list[Candidate]:
        if state.optimistic:
            return []
        tried: set[tuple[Group, int, bool]] = state.remember("sub-scores", set)
        free = [c for c in state.rivals if c.reads and not isinstance(c.formula, SubScore)]
        likeness, found = Likeness.of(state), list[Candidate]()

        most = state.settings.max_variables
        roomy = len(state.selected) < 0.8 * most and len(state.pool) < 2 * most

        def offer(group: Group, old: Sequence[Candidate], cost: float) -> None:
            fresh = (group, state.focus, roomy) not in tried and all({*group}.isdisjoint(c.columns) for c in found)
            if fresh and len(found) < self.most:
                tried.add((group, state.focus, roomy))
                found.append(_candidate(group, old, cost, state))

        # Numbered scores cannot be added, and several variables of one cluster repeat each other, however strong.
        members = _members(free, state)
        scores = [run for run in likeness.runs() if all(state.unit(name) in ("score", "share") for name in run)]
        for group in (*scores, *likeness.clusters(tuning.RELATED)):
            old = [c for c in free if c.reads <= {*group}]
            if len(group) >= _FEWEST and {*group} <= members.keys() and len(old) >= _FEWEST - (group in scores):
                offer(group, old, tuning.DERIVED_COST + tuning.TERM_WORTH * state.worth)
        light = [c for c in free if state.selected[c] < 2 * tuning.ODD_WORTH * state.worth]
        gains, least = _gains(_members(light, state), light, state), tuning.ODD_WORTH * state.worth
        related = state.remember("factors", lambda: [*likeness.factors(), *likeness.runs(), *likeness.namesakes()])
        for groups in (related, [tuple(gains)]):
            # Members that were chosen by the target would carry it into every fold, so a group is cut short blindly.
            owns = (_among(group, gains, state)[: self.columns] for group in groups)
            promises = {own: _promise(own, gains) for own in owns if own}
            if groups is not related:
                promises = {own: _beyond_tables(own, gains, light) for own in promises}
            before = len(found)
            for group in sorted((g for g in promises if promises[g] > least), key=lambda group: -promises[group]):
                # While there is room for plain tables, it is not credited with the price of those that it would end.
                old = [c for c in light if c.reads <= {*group}]
                offer(group, old, least + sum(max(c.term.cost, 0) + c.term.complexity for c in old if roomy))
            if len(found) > before:  # The columns that belong nowhere wait until those that do have had their turn.
                break
        return found


def _members(free: Sequence[Candidate], state: State) -> dict[str, Candidate]:
    """The number columns that no variable reads, but for these."""
    taken = {name for c in state.selected if c not in free for name in c.reads}
    columns = {c.columns[0]: c for c in singles(state) if isinstance(c.formula, Source) and c.columns[0] not in taken}
    return {
        name: column
        for name, column in columns.items()
        if np.abs(getattr(column.cells, "cuts", 0)).max(initial=0) < _LARGEST
        and is_amount(name, state)
        and state.unit(name) not in ("code", "date")
        and not state.settings.monotone.get(name)
    }


def _among(group: Sequence[str], weak: dict[str, float], state: State) -> Group:
    own = {*group} & weak.keys()
    return tuple(name for name in state.rows.table.columns if name in own and len(own) >= 2 * _FEWEST)


def _gains(weak: dict[str, Candidate], light: Sequence[Candidate], state: State) -> dict[str, float]:
    """What each column's trend gains on the residual without the light variables. Noise gains a half."""
    parts = state.model.derivatives[:, state.focus, None].copy()
    parts[0] = Residual.of(state, *(c for c in light if c.reads <= weak.keys())).g

    def score(column: Candidate) -> float:
        assert isinstance(column.cells, Bins)
        G, _, V = sums(column.codes, parts, column.cells.size)[:, 0]
        trend = column.term.prior.trends[0] - column.term.prior.trends[0] @ V / (V.sum() + 1e-300)
        return float((G @ trend) ** 2 / (V @ trend**2 + 1e-300) / 2)

    return dict(zip(weak, state.threads.map(score, weak.values()), strict=True))


def _promise(group: Group, scores: dict[str, float]) -> float:
    """What shrunken weights would gain on other rows, were the columns independent."""
    mean = 2 * sum(scores[name] for name in group) / len(group)
    return len(group) * max(mean - 1, 0) ** 2 / (2 * mean + 1e-300)


def _beyond_tables(group: Group, scores: dict[str, float], light: Sequence[Candidate]) -> float:
    """The promise of independent columns in place of the variables that read some of them, or else beside those."""
    old = [c for c in light if c.reads <= {*group}]
    read = {name for c in old for name in c.reads}
    held = sum(scores[name] for name in sorted(read)) - sum(max(c.term.cost, 0) + c.term.complexity for c in old)
    others = tuple(name for name in group if name not in read)
    return max(_promise(group, scores) - held, _promise(others, scores) if others else 0.0)


def _candidate(group: Group, old: Sequence[Candidate], cost: float, state: State) -> Candidate:
    return state.candidate(subscore(group, state, Residual.of(state, *old)), cost, direction=1)


def subscore(names: Sequence[str], state: State, residual: Residual) -> SubScore:
    """A ridge regression of the residual on the columns, with the penalty that does best out of fold."""
    args, rows = tuple(map(state.number, names)), state.rows
    values = [state.evaluate(arg) for arg in args]
    lows, centres, highs = np.array([_range(x) for x in values]).T.copy()
    blank = SubScore(args, np.zeros(len(args)), lows, centres, highs, residual.target_class)

    def block_sums(start: int) -> np.ndarray:
        own = slice(start, start + _BLOCK // len(args))
        members = member_matrix(blank, [x[own] for x in values])
        return sums_by_part(members, rows.fold[own], rows.folds, residual.g[own], residual.h[own])

    total = reduce(np.add, map(block_sums, range(0, min(len(rows), _VALUES // len(args)), _BLOCK // len(args))))
    found = relearned_subscore(blank, total, rows.folds, state.model.objective.scale, float(residual.h.mean()))
    return replace(found, weights=np.array([float(f"{weight:.3g}") for weight in found.weights]))


def _range(x: np.ndarray) -> list[float]:
    """A low, a centre and a high of few digits. A rare flag keeps both of its values."""
    known = np.sort(x[:_RANGE_ROWS][~np.isnan(x[:_RANGE_ROWS])])
    if not len(known):
        return [0.0, 0.0, 0.0]
    low, high = known[int(_TAILS * len(known))], known[-1 - int(_TAILS * len(known))]
    low, high = (low, high) if low < high else (np.nanmin(x), np.nanmax(x))
    digits = 2 - int(np.floor(np.log10(high / 2 - low / 2 or 1)))
    return [round(float(end), digits) + 0.0 for end in (low, known.clip(low, high).mean(), high)]
