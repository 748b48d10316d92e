"""Summaries across like columns, such as the worst of six monthly statuses."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from strongvar import tuning
from strongvar.constructors.likeness import Group, Likeness
from strongvar.constructors.singles import odds_against
from strongvar.formula import CountAbove, CountMissing, Formula, Max, Mean, Min, Spread, Trend
from strongvar.kernels.arithmetic import TERMS
from strongvar.parameters.kinds import Part, documented, whole
from strongvar.search.state import Candidate, State

# The fewest and the most columns in a summary. A trend needs one more.
_SHORTEST, _LONGEST = 3, 24
_ROWS = 4000
# After their first round, only this many of the most promising are proposed again.
_REVISITED = 12


@documented
@dataclass(frozen=True)
class Summaries(Part):
    """The mean, extremes, spread and trend of like columns, how many pass a threshold, and how many are missing.

    Columns are alike if they are of one unit, and their names differ by a number or a month, or share a word while the
    columns move together, or they are near-copies whatever their names.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Combined(Columns(), Summaries()), Evidence())]).fit(X, y)
    """

    groups: int = 8

    _parameters: ClassVar = {"groups": whole("The most groups of columns to summarise.", 1)}

    def propose(self, state: State) -> list[Candidate]:
        built = state.remember(("summaries", self.groups), lambda: _build(state, self.groups))
        found = [candidate for candidate in built if all(name in state.pool for name in candidate.columns)]
        fresh = sum(candidate not in state.evidence for candidate in found)
        return sorted(found, key=lambda c: -state.evidence.get(c, math.inf))[: max(fresh, _REVISITED)]


def _build(state: State, most: int) -> list[Candidate]:
    """The best on its own first."""
    likeness = Likeness.of(state)
    runs = [part for run in likeness.runs() for part in likeness.by_unit(run)]
    named = [part for group in likeness.namesakes() for part in likeness.by_unit(group)]
    copies = [part for group in likeness.clusters(tuning.NEAR_COPIES) for part in likeness.by_unit(group)]
    alike = [g for g in (*named, *copies) if len(g) >= _SHORTEST and likeness.agreement(g) >= tuning.ALIKE]
    promise = {g: -_promise(g, state) for g in (*runs, *alike) if _SHORTEST <= len(g) <= _LONGEST}
    groups: list[Group] = []
    for group in sorted(promise, key=lambda group: (group not in runs, promise[group])):
        if all(2 * len({*group} & {*other}) <= len(group) for other in groups):
            groups.append(group)
    groups = sorted(groups, key=promise.__getitem__)[:most]
    formulas = [formula for group in groups for formula in _formulas(group, group in runs, likeness, state)]
    if len(gappy := _often_missing(likeness, state)) >= _SHORTEST:
        formulas.append(CountMissing(tuple(map(state.number, gappy))))
    found = [c for c in state.threads.map(state.candidate, formulas) if c.codes.min() < c.codes.max()]
    evidence = np.array(state.threads.map(state.evidence_for, found))
    cost = max(odds_against(evidence), 0.0)
    for candidate in found:
        candidate.parts = tuple(map(state.column, candidate.columns)) if len(candidate.columns) <= TERMS else ()
        rarer = not isinstance(candidate.formula, Mean | CountAbove)
        candidate.term.cost = cost + tuning.CHOICE_COST + tuning.FORM_COST * rarer
    return [found[i] for i in np.argsort(-evidence, kind="stable")]


def _promise(group: Group, state: State) -> float:
    return sum(max(state.evidence_for(state.column(name)), 0.0) for name in group)


def _formulas(group: Group, run: bool, likeness: Likeness, state: State) -> Iterator[Formula]:
    args = tuple(map(state.number, group))
    values = np.concatenate([state.evaluate(arg)[:_ROWS] for arg in args])
    values = np.sort(values[~np.isnan(values)])
    if not len(values):
        return
    if likeness.flags[likeness.places[group[0]]]:
        yield CountAbove(args, float(values[0]))
        return
    yield from (kind(args) for kind in (Mean, Max, Min, Spread, *[Trend] * (run and len(group) > _SHORTEST)))
    # Zero, where it parts the values, is the threshold that means most.
    passing = np.count_nonzero(values > 0) / len(values)
    yield CountAbove(args, 0.0 if 0.01 < passing < 0.97 else float(f"{values[len(values) * 3 // 4]:.1g}"))


def _often_missing(likeness: Likeness, state: State) -> list[str]:
    """The columns with gaps, and of those that have the same ones the first."""
    patterns: dict[bytes, str] = {}
    for name in likeness.places:
        column = state.column(name)
        if ((gaps := column.codes[:_ROWS] == column.cells.size - 1).mean()) >= 0.01:
            patterns.setdefault(np.packbits(gaps).tobytes(), name)
    return list(patterns.values()) if len(patterns) <= _LONGEST else []
