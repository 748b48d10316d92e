"""Sums and differences of like numbers, and ratios and products of those, found as neighbours of the variables."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import ClassVar, TypeAlias

import numpy as np

from strongvar import tuning
from strongvar.constructors.grammar import Expression, Grammar
from strongvar.constructors.likeness import is_amount
from strongvar.constructors.operands import ranked, sample
from strongvar.formula import Bins, Mean, Source
from strongvar.kernels.arithmetic import CUTS, TERMS, arithmetic_sums, first_values
from strongvar.parameters.kinds import Part, documented, whole
from strongvar.search.state import Candidate, State

# All neighbours are looked at on so many rows, and the best so many of them on more.
_FIRST_ROWS, _RUNNERS_UP, _SECOND_ROWS = 4000, 60, 40_000
# A round climbs so many steps further, each from so many of the best.
_STEPS, _CLIMBERS = 2, 3
# So many of the proposals of one length may replace the same variables.
_VERSIONS = 2
# So many of the strongest variables may be made shares of one whole.
_SHARING = 6
_QUANTILES = np.array([0.015, 0.04, 0.09, 0.16, 0.24, 0.32, 0.41, 0.5, 0.59, 0.68, 0.76, 0.84, 0.91, 0.96, 0.985])
_QUANTILE_ROWS = 256

# A formula, and the variables that it might replace.
Lead: TypeAlias = tuple[Expression, tuple[Candidate, ...]]
# A formula, the variable behind it, and the operands that its neighbours may take.
Start: TypeAlias = tuple[Expression, Candidate | None, Collection[int]]


@documented
@dataclass(frozen=True)
class Arithmetic(Part):
    """Sums and differences of like numbers, and ratios and products of those, where their units make sense.

    It tries each variable with one column more, one fewer, or another in its place, and climbs on from the best.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Arithmetic(most=4), Evidence())]).fit(X, y)
    """

    most: int = 12
    width: int = 8
    widest: int = 80

    _parameters: ClassVar = {
        "most": whole("The formulas to propose a round.", 1),
        "width": whole("The most useful columns, which are started from even if they are not in the model.", 1),
        "widest": whole("The columns that formulas may read.", 1),
    }

    def propose(self, state: State) -> list[Candidate]:
        columns = [c for c in ranked(state) if _is_quantity(c, state)][: self.widest]
        if len(columns) < 2:
            return []
        climb = state.remember(("arithmetic", self, state.focus), lambda: _Climb(columns, state))
        return climb.propose(columns[: self.width], self.most)


def _is_quantity(candidate: Candidate, state: State) -> bool:
    formula, cells = candidate.formula, candidate.cells
    if not (isinstance(formula, Source) and isinstance(cells, Bins) and is_amount(formula.name, state)):
        return False
    return cells.intervals > 2 and state.unit(formula.name) not in ("flag", "date", "code")


class _Climb:
    """One search's formulas. `waiting` has the runners-up, and `visits` counts the looks at a formula's neighbours."""

    def __init__(self, columns: Sequence[Candidate], state: State) -> None:
        chosen = {column.columns[0] for column in columns}
        self.state, self.grammar = state, Grammar([name for name in state.rows.table.columns if name in chosen], state)
        self.made = {Expression((self.grammar.places[c.columns[0]],)): c for c in columns}
        self.waiting: list[Lead] = []
        self.visits: Counter[tuple[Expression, bool]] = Counter()

    def propose(self, seeds: Sequence[Candidate], most: int) -> list[Candidate]:
        state, grammar = self.state, self.grammar
        # Plain formulas have their turn first, or a long one would patch what a short one has yet to explain.
        steps, starts = _STEPS if self.visits else 0, list(self._starts(seeds))
        first, second = _Look(grammar, _FIRST_ROWS), _Look(grammar, _SECOND_ROWS)
        found, promises = [(old, next(iter(replaced), None)) for old, replaced in self.waiting], dict[Lead, float]()
        for step in range(steps + 1):
            found += [(new, parent) for old, parent, among in starts for new in grammar.neighbours(old, among)]
            leads = [
                lead for lead in first.leads(filter(self._is_usable, dict.fromkeys(found))) if lead not in promises
            ]
            state.screened += len(leads)
            if len(leads) > (wanted := _RUNNERS_UP // (1 + 2 * bool(step))):
                leads = [leads[at] for at in np.argsort(-first(leads), kind="stable")[:wanted]]
            promises |= zip(leads, second(leads).tolist(), strict=True)
            self.waiting = sorted(promises, key=lambda lead: -promises[lead])[:_RUNNERS_UP]
            best = _varied((lead for lead in self.waiting if promises[lead] > 0 and step < steps), 1)
            best = [lead for lead in best if not self.visits[lead[0], False]][:_CLIMBERS]
            self.visits.update((old, False) for old, _ in best)
            found, starts = [], [(old, next(iter(replaced), None), grammar.places.values()) for old, replaced in best]
        hopeful = (lead for lead in self.waiting if promises[lead] > -tuning.CLEAR)
        candidates = state.threads.map(self._candidate, _varied(hopeful, _VERSIONS)[:most])
        return [*dict.fromkeys([*candidates, *self._shares()])]

    def _shares(self) -> list[Candidate]:
        """In place of the variables over three like amounts, the two smaller as shares of the largest.

        No neighbour leads there: `debt / income` alone is worse than `debt` and `income - loan` together.
        """
        state, grammar, found = self.state, self.grammar, dict[Candidate, None]()
        members = {c: frozenset(old.operands) for old, c in self.made.items() if c in state.rivals}
        for candidate in self.made.values():
            candidate.company = ()
        strongest = sorted(members, key=lambda c: -state.selected[c])[:_SHARING]
        unions = (
            frozenset().union(*map(members.__getitem__, some)) for k in (1, 2, 3) for some in combinations(strongest, k)
        )
        for amounts in dict.fromkeys(union for union in unions if len(union) == 3):
            replaced = tuple(c for c, read in members.items() if read <= amounts)
            if shares := grammar.shares(amounts):
                first, *others = (self._candidate((share, replaced)) for share in shares)
                if first not in state.selected:
                    first.company, found[first] = tuple(others), None
                elif others[0] not in state.selected:
                    found[others[0]] = None
            if len(found) == _VERSIONS:
                break
        return list(found)

    def _starts(self, seeds: Sequence[Candidate]) -> Iterator[Start]:
        """Each variable meets every column once, or twice if it is a formula, and those of the model every round."""
        state, grammar, places = self.state, self.grammar, self.grammar.places
        everything, read = {*places.values()}, {places[n] for c in state.selected for n in c.columns if n in places}
        if not self.visits:  # Two columns that move together may differ in a way that neither shows alone.
            yield from ((Expression((place,)), None, grammar.closest(place)) for place in everything)
        parents = {c: old for old, c in self.made.items() if c in state.selected or c in seeds}
        for parent, old in parents.items():
            self.visits[visit := (old, parent in state.selected)] += 1
            if (new := self.visits[visit] <= min(len(old.operands), 2)) or parent in state.selected:
                yield old, parent, everything if new else read
        for other in (c for c in state.rivals if c not in parents):
            if 1 < len(own := sorted(places[name] for name in other.columns if name in places)) <= TERMS:
                yield from ((Expression((place,)), other, own) for place in own)
                if isinstance(other.formula, Mean):
                    yield Expression(tuple(own)), other, own

    def _is_usable(self, found: tuple[Expression, Candidate | None]) -> bool:
        return self.grammar.cost(found[0]) < math.inf and self.made.get(found[0]) not in self.state.selected

    def _candidate(self, lead: Lead) -> Candidate:
        (expression, replaced), state, grammar = lead, self.state, self.grammar
        if expression not in self.made:
            parts = tuple(state.column(grammar.names[place]) for place in expression.operands)
            self.made[expression] = replace(state.candidate(grammar.formula(expression)), parts=parts)
            self.made[expression].term.whole = grammar.whole(expression)
        if len((candidate := self.made[expression]).parts) > 1:
            # Variables that have proved themselves need not be chosen again to be joined.
            proven = (old for old in replaced if old.reads and state.selected[old] > tuning.CLEAR)
            joined = max(sum(old.reads <= candidate.reads for old in proven) - 1, 0)
            cost = grammar.cost(expression) - joined * grammar.term_cost
            candidate.term.cost = max(cost, 0.0) + max(
                min(part.term.cost for part in candidate.parts), tuning.CHOICE_COST
            )
        candidate.replaces = replaced
        return candidate


def _varied(leads: Iterable[Lead], versions: int) -> list[Lead]:
    """Each formula once, and only so many of one length that would replace the same variables."""
    counts, found = Counter[object](), dict[Expression, Lead]()
    for expression, replaced in leads:
        if expression not in found and (
            counts[old := (frozenset(replaced), len(expression.operands))] < versions or not replaced
        ):
            counts[old], found[expression] = counts[old] + 1, (expression, replaced)
    return list(found.values())


class _Look:
    """Roughly what formulas would add to the score, from a few bins of each on about so many rows."""

    def __init__(self, grammar: Grammar, most: int) -> None:
        state, names, places = grammar.state, grammar.names, grammar.places
        self.state, self.grammar, (rows, parts) = state, grammar, sample(state, most)
        self.g, self.v = parts.T.copy()
        self.v *= state.variance.sum() / (self.v.sum() + 1e-30)
        self.g -= self.v * (self.g.sum() / (self.v.sum() + 1e-30))
        rivals = [c for c in state.rivals if not places.keys().isdisjoint(c.columns) and len(c.columns) <= TERMS]
        self.values = np.empty((len(places) + len(rivals), len(self.g)), np.float32)
        self.values[: len(places)] = grammar.values[:, rows]
        # A contribution times the variance must move the gradients as it does times the Hessian.
        trust = state.model.derivatives[1, state.focus].sum() / (state.variance.sum() + 1e-300)
        for out, rival in zip(self.values[len(places) :], rivals, strict=True):
            out[:] = (rival.term.values[state.focus] * trust).take(rival.codes[rows])
            out -= out @ self.v / (self.v.sum() + 1e-30)
        self.usable = {place for name, place in places.items() if name in state.pool}
        self.rivals = {rival: at for at, rival in enumerate(rivals, len(names))}
        self.reads = {c: frozenset(places.get(name, 0) for name in c.columns) for c in rivals}
        read = {place for c in rivals if c.reads for place in self.reads[c]} - {0}
        own = {c.columns[0]: c for c in rivals if len(c.columns) == 1 and c.reads}
        copies = {place: grammar.likeness.near_copy(name, own) for name, place in places.items() if name not in own}
        self.copies = {place: own[copy] for place, copy in copies.items() if copy}
        self.prices, self.again = np.zeros((2, len(self.values) + 1))
        self.prices[len(names) :], self.again[[*read]] = [c.term.complexity + c.term.cost for c in rivals], state.worth

    def leads(self, found: Iterable[tuple[Expression, Candidate | None]]) -> list[Lead]:
        """Each in place of its parent and of what reads only its columns, and then also of near-copies of those."""
        leads: dict[Lead, None] = {}
        for expression, parent in found:
            operands = frozenset(expression.operands)
            if operands <= self.usable:
                old = [c for c, read in self.reads.items() if read <= operands]
                old = [parent, *old] if parent in self.reads and parent not in old else old
                copies = [copy for place in operands if (copy := self.copies.get(place)) and copy not in old]
                for replaced in [old, [*dict.fromkeys(old + copies)]] if copies else [old]:
                    leads[expression, tuple(replaced[:TERMS])] = None
        return list(leads)

    def __call__(self, leads: Sequence[Lead]) -> np.ndarray:
        if not leads:
            return np.zeros(0)
        # Where a formula takes a column from another, that one's other columns may keep tables of their own.
        left = {at: (Expression((place,)), lead[1]) for at, lead in enumerate(leads) if (place := self._left(lead))}
        extra = {lead: at for at, lead in enumerate(dict.fromkeys(left.values()), len(leads))}
        count, leads, blank = len(leads), [*leads, *extra], (0,) * TERMS
        places = ((e.operator, e.top, e.bottom, tuple(map(self.rivals.__getitem__, old))) for e, old in leads)
        recipes = np.array(
            [(o, *(a + blank)[:TERMS], *(b + blank)[:TERMS], *(c + blank)[:TERMS]) for o, a, b, c in places]
        )
        sums = np.zeros((len(leads), CUTS + 3, 3), np.float32)

        def fill(part: slice) -> None:
            arithmetic_sums(self.values, recipes[part], self._cuts(recipes[part]), self.g, self.v, sums[part])

        self.state.threads.split(fill, len(leads))
        (G, V, back), explained = np.moveaxis(sums[:, :-1], 2, 0).astype(np.float64), sums[:, -1, 0]
        (beside, instead), old = _gains(np.array([G, G + back]), V), recipes[:, -TERMS:]
        beside -= self.again[np.abs(recipes[:, 1:-TERMS])].sum(axis=1)
        instead[[*left]] += (instead[[extra[lead] for lead in left.values()]] * tuning.STANDING_IN - 6).clip(0)
        # A few bins miss some of what a table would gain, and more where one of the old variables would stay.
        instead += self.prices[old].sum(axis=1) - explained * np.where(old[:, 1], tuning.STANDING_IN, 0.98)
        return np.asarray(np.maximum(beside, instead) - [self.grammar.cost(expression) + 3 for expression, _ in leads])[
            :count
        ]

    def _left(self, lead: Lead) -> int | None:
        expression, replaced = lead
        if len(replaced) < 2 or len(expression.operands) > 2 or not self.again[expression.operands].all():
            return None
        left = {place for old in replaced if old.parts for place in self.reads[old]} - {0, *expression.operands}
        return left.pop() if len(left) == 1 else None

    def _cuts(self, recipes: np.ndarray) -> np.ndarray:
        """Each recipe's quantiles on a few rows. Where two coincide, that value gets a bin to itself."""
        results = np.empty((len(recipes), min(_QUANTILE_ROWS, len(self.g))), np.float32)
        first_values(self.values, recipes, results)
        results[~np.isfinite(results)] = np.inf
        results.sort(axis=1)
        places = ((results < np.inf).sum(axis=1, keepdims=True) * _QUANTILES).astype(np.intp)
        cuts = np.take_along_axis(results, places, axis=1)
        with np.errstate(all="ignore"):
            cuts[:, 1:] = np.where(cuts[:, 1:] == cuts[:, :-1], np.nextafter(cuts[:, 1:], np.inf), cuts[:, 1:])
        return cuts


def _gains(G: np.ndarray, V: np.ndarray) -> np.ndarray:
    """For each row of bins, that of a cubic in their rank or, where that is more, of a table with spikes."""
    mass = V.sum(axis=1, keepdims=True) + 1e-300
    known = np.arange(V.shape[1]) <= CUTS
    rank = ((V.cumsum(axis=1) - V / 2) / (mass - V[:, -1:] + 1e-300) - 0.5) * known
    gains, basis = np.zeros(G.shape[:2]), [np.broadcast_to(mass**-0.5, V.shape)]
    for shape in (rank, rank**2, rank**3, ~known * np.ones_like(rank)):
        for earlier in basis:
            shape = shape - earlier * (earlier * shape * V).sum(axis=1, keepdims=True)
        basis.append(shape / np.sqrt((shape**2 * V).sum(axis=1, keepdims=True) + mass * 1e-6))
        gains += (basis[-1] * G).sum(axis=2) ** 2 / 2
    ridge = np.minimum(mass / 60, 5)
    return np.asarray(np.maximum(gains, (G**2 / (V + ridge) - np.log1p(V / ridge)).sum(axis=2) / 2))
