"""Sub-scores: one weighted sum of many weak columns, in place of a table for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from strongvar import tuning
from strongvar.constructors.likeness import Group, Likeness, is_amount
from strongvar.constructors.relearned import Residual
from strongvar.constructors.singles import singles
from strongvar.formula import Bins, Source, SubScore
from strongvar.gam.linear import best_ridge
from strongvar.gam.smoothers import Parts
from strongvar.kernels.histograms import sums
from strongvar.parameters.kinds import Part, documented, whole
from strongvar.search.state import Candidate, State

# A member's range leaves out this share of so many rows at each end.
_TAILS, _RANGE_ROWS = 0.01, 2000
# The weights are learned from about so many values at most, and from so many at a time.
_VALUES, _BLOCK = 60_000_000, 4_000_000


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
        light = [c for c in state.rivals if c.reads and state.selected[c] < tuning.STRONG_WORTH * state.worth]
        light = [c for c in light if not isinstance(c.formula, SubScore)]
        taken = {name for c in state.selected if c not in light for name in c.reads}
        weak = {
            c.formula.name: c
            for c in singles(state)
            if isinstance(c.formula, Source)
            and c.formula.name not in taken
            and is_amount(c.formula.name, state)
            and state.unit(c.formula.name) not in ("code", "date")
            and not state.settings.monotone.get(c.formula.name)
        }
        if len(weak) < tuning.LEAST_MEMBERS:
            return []
        tried: set[tuple[Group, int]] = state.remember("sub-scores", set)
        scores, likeness = _scores(weak, light, state), Likeness.of(state)
        related = state.remember("factors", lambda: [*likeness.factors(), *likeness.runs(), *likeness.namesakes()])
        found: list[Candidate] = []
        for groups in (related, [sorted(weak, key=lambda name: -scores[name])[: self.columns]]):
            promises = {own: _promise(own, scores) for group in groups if len(own := _among(group, weak, state)) > 1}
            for group in sorted(promises, key=lambda group: -promises[group]):
                fresh = (group, state.focus) not in tried and all({*group}.isdisjoint(c.columns) for c in found)
                if fresh and len(found) < self.most and promises[group] > tuning.SUBSCORE_WORTH * state.worth:
                    tried.add((group, state.focus))
                    found.append(_candidate(group, [c for c in light if c.reads <= {*group}], state))
            if found:  # The columns that belong nowhere wait until those that do have had their turn.
                break
        return found


def _among(group: Sequence[str], weak: dict[str, Candidate], state: State) -> Group:
    own = {*group} & weak.keys()
    return tuple(name for name in state.rows.table.columns if name in own and len(own) >= tuning.LEAST_MEMBERS)


def _scores(weak: dict[str, Candidate], light: Sequence[Candidate], state: State) -> dict[str, float]:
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


def _candidate(group: Group, old: Sequence[Candidate], state: State) -> Candidate:
    """Its weights' complexity shows in its out-of-fold values, so it is not credited with that of the tables it ends."""
    formula = subscore(group, state, Residual.of(state, *old))
    cost = tuning.SUBSCORE_WORTH * state.worth + sum(max(c.term.cost, 0) + c.term.complexity for c in old)
    return state.candidate(formula, cost, direction=1)


def subscore(names: Sequence[str], state: State, residual: Residual) -> SubScore:
    """A ridge regression of the residual on the columns, with the penalty of the greatest evidence."""
    args, rows = tuple(map(state.number, names)), state.rows
    values = [state.evaluate(arg) for arg in args]
    ends = np.array([_range(x) for x in values]).T
    blank = SubScore(args, np.zeros(len(args)), *ends, residual.target_class)
    parts, count = Parts(rows.folds, tuning.WORD_PARTS), min(len(rows), _VALUES // len(args))
    g, h = residual.g[:count], residual.h[:count]
    g, root = g - h * (g.sum() / (h.sum() + 1e-300)), np.sqrt(h).astype(np.float32)
    spreads = np.array([x.std() for x in blank.members([x[:_RANGE_ROWS] for x in values])])
    spreads = np.where(spreads > 0, spreads, ends[2] - ends[0] + 1e-300)
    # By part: the members' products with each other and with the constant, and then with the gradients.
    products = np.zeros((parts.count, len(args) + 2, len(args) + 2))
    for start in range(0, count, step := _BLOCK // len(args)):
        block = slice(start, min(start + step, count))
        members = [x / spread for x, spread in zip(blank.members([x[block] for x in values]), spreads, strict=True)]
        design = np.array([*members, np.ones(len(members[0])), g[block] / (h[block] + 1e-30)], np.float32) * root[block]
        for part, total in enumerate(products):
            own = design[:, parts.of_fold[rows.fold[block]] == part]
            total += own @ own.T
    trust = state.model.derivatives[1, state.focus].sum() / (state.variance.sum() + 1e-300)
    trains = [_centred(total) * trust for total in np.tensordot(parts.masks, products, 1)]
    _, variance, _ = best_ridge(trains[-1][:-1, :-1], trains[-1][-1, :-1])
    ridge = np.eye(len(args)) / variance
    weights = np.array([np.linalg.solve(train[:-1, :-1] + ridge, train[-1, :-1]) for train in trains])
    weights *= state.model.objective.scale / spreads
    short = np.array([float(f"{weight:.3g}") for weight in weights[-1]])
    return replace(blank, weights=short, held_out=weights[parts.of_fold])


def _centred(sums: np.ndarray) -> np.ndarray:
    """Without the constant, which is the last but one."""
    others = np.delete(np.arange(len(sums)), -2)
    return np.asarray((sums - np.outer(sums[-2], sums[-2]) / (sums[-2, -2] + 1e-300))[np.ix_(others, others)])


def _range(x: np.ndarray) -> list[float]:
    """A low, a centre and a high of few digits. A rare flag keeps both of its values."""
    known = np.sort(x[:_RANGE_ROWS][~np.isnan(x[:_RANGE_ROWS])])
    if not len(known):
        return [0.0, 0.0, 0.0]
    low, high = known[int(_TAILS * len(known))], known[-1 - int(_TAILS * len(known))]
    low, high = (low, high) if low < high else (np.nanmin(x), np.nanmax(x))
    digits = 2 - int(np.floor(np.log10(high / 2 - low / 2 or 1)))
    return [round(float(end), digits) + 0.0 for end in (low, known.clip(low, high).mean(), high)]
