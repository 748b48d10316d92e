"""Rules of two to four conditions, each as one variable with one effect."""

import math
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, TypeAlias

import numpy as np

from strongvar import tuning
from strongvar.constructors.operands import ranked, sample
from strongvar.formula import (
    Bins,
    Compare,
    Constant,
    DatePart,
    Days,
    Formula,
    IsAmong,
    IsLevel,
    IsMissing,
    Levels,
    Rule,
    Source,
)
from strongvar.gam.terms import MOST_CELLS
from strongvar.kernels.conditions import best_condition
from strongvar.parameters.kinds import Part, documented, whole
from strongvar.search.settings import MAX_COLUMNS
from strongvar.search.state import Candidate, State

# Rules grow on so many rows, and their cuts are then moved on more.
_GROWING_ROWS, _CUTTING_ROWS = 5000, 40_000
# They start from so many of the columns.
_SEEDS = 8
# A cut may move by so many bins to its exact place, judged by the effects in so many bins on each side.
_NEAR, _WIDE = 2, 12

# Each condition is a column and the marks of its cells.
Conditions: TypeAlias = tuple[tuple[Candidate, bytes], ...]


@documented
@dataclass(frozen=True)
class Rules(Part):
    """Rules such as `age < 35 and hours > 40 and job in ("cook", "clerk")`, beside their columns' tables or in their
    place. They grow from the most useful columns, and from the rules so far with a condition more, fewer or moved.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Combined(Columns(), Rules()), Evidence())]).fit(X, y)
    """

    most: int = 8
    width: int = 30
    order: int = MAX_COLUMNS

    _parameters: ClassVar = {
        "most": whole("The rules to propose a round.", 1),
        "width": whole("The most useful columns, which rules may read.", 2),
        "order": whole("The most conditions in a rule.", 2, MAX_COLUMNS),
    }

    def propose(self, state: State) -> list[Candidate]:
        made: dict[Candidate, Conditions] = state.remember("rules", dict)
        present = {c: made[c] for c in state.rivals if c in made and all(name in state.pool for name in c.columns)}
        columns = [c for c in ranked(state) if _is_plain(c, state)][: self.width]
        columns = list(dict.fromkeys([*columns, *(column for rule in present.values() for column, _ in rule)]))
        if len(columns) < 2:
            return []
        few, many = _Grower(columns, state, _GROWING_ROWS), _Grower(columns, state, _CUTTING_ROWS)
        starts = [start for column in columns[:_SEEDS] for start in few.starts(column)]
        grown = dict(
            found for rules in state.threads.map(lambda s: [*few.grow(s, self.order)], starts) for found in rules
        )
        state.screened += len(starts) * len(columns) * (self.order - 1)
        # Of the rules on the same columns, the best.
        best = {frozenset(c for c, _ in rule): rule for rule in sorted(grown, key=grown.__getitem__)}
        leaders = sorted(best.values(), key=lambda rule: -grown[rule])[: self.most]
        found: list[tuple[Conditions, float, Candidate | None]]
        found = [(*moved, None) for moved in state.threads.map(many.moved, leaders)]
        for old, rule in present.items():
            found += [(*new, old) for new in many.without(old).neighbours(rule, self.order)]
            # Beside a column's own table, the opposite of another condition says the same, and may need no table.
            if any(column in state.rivals for column, _ in rule):
                found += [(flipped, 0.0, old) for flipped in many.flips(rule)]
        found.sort(key=lambda entry: -entry[1])
        proposed = {}
        for best_rule, _, parent in (e for e in found[: self.most] if e[1] >= (-tuning.CLEAR if e[2] else 0)):
            # Where a rule breaks a constraint, one with an opposite condition may keep it.
            for rule in (best_rule, *(many.flips(best_rule) if state.settings.monotone else ())):
                candidate = _candidate(rule, parent, len(columns), state)
                if candidate and state.direction(candidate.cells) is not None:
                    candidate.replaces = tuple(
                        c for c in state.rivals if c is parent or {*c.columns} <= candidate.reads
                    )
                    made[candidate], proposed[candidate.text] = rule, candidate
                    break
        return list(proposed.values())


def _is_plain(column: Candidate, state: State) -> bool:
    if isinstance(column.cells, Levels):
        return column.cells.size - 2 < tuning.MANY_LEVELS
    number = isinstance(column.formula, Source) and state.pool[column.formula.name].kind == "number"
    return number or isinstance(column.formula, DatePart | Days)


def _cost(column: Candidate, among: int) -> float:
    """Of saying which column, and which cut or which levels. Neighbouring cuts say much the same."""
    if isinstance(cells := column.cells, Bins):
        return math.log(among) + math.log(2 * cells.intervals) / 2 + tuning.FORM_COST
    return math.log(among) + tuning.LEVEL_COST * (cells.size - 2)


class _Grower:
    """Conditions on some columns, judged on about so many rows."""

    def __init__(self, columns: Sequence[Candidate], state: State, most: int) -> None:
        self.state, self.columns, self.places = state, columns, {column: at for at, column in enumerate(columns)}
        self.rows, self.parts = sample(state, most)
        g, v = self.parts.T
        noise = v.sum() / (state.variance.sum() + 1e-300) + 1e-30
        v /= noise
        g -= v * (g.sum() / (v.sum() + 1e-30))
        self.codes = np.array([column.codes[self.rows] for column in columns])
        cells = [column.cells for column in columns]
        self.shapes = np.array([(getattr(c, "intervals", c.size - 2), c.size, isinstance(c, Bins)) for c in cells])
        self.tables, self.terms = np.zeros((len(columns), MOST_CELLS), np.float32), np.zeros((len(columns), 5))
        self.held, rivals, read = 0.0, state.rivals, {name for c in state.selected for name in c.columns}
        least = tuning.LEAST_ROWS * state.variance.mean()
        for column, table, terms in zip(columns, self.tables, self.terms, strict=True):
            terms[2:] = state.worth * (column.columns[0] in read), _cost(column, len(columns)), least
            if column in rivals:
                table[: column.cells.size], *terms[:2] = self._table(column)

    def _table(self, variable: Candidate) -> tuple[np.ndarray, float, float]:
        """Its centred table, the sum of squares of that, and what it adds to the score."""
        state, term = self.state, variable.term
        G, V = (np.bincount(variable.codes[self.rows], part, term.cells.size) for part in self.parts.T)
        table = term.values[state.focus] * (state.model.derivatives[1, state.focus].sum() / state.variance.sum())
        table = table - table @ V / (V.sum() + 1e-30)
        return table, table**2 @ V, table @ (G + V * table / 2) - term.complexity - term.cost

    def without(self, variable: Candidate) -> "_Grower":
        """With a variable put back into the residual."""
        other, (table, _, held) = copy(self), self._table(variable)
        other.parts, other.terms, other.held = self.parts.copy(), self.terms.copy(), held
        other.parts[:, 0] += table.take(variable.codes[self.rows]) * self.parts[:, 1]
        other.terms[[at for c, at in self.places.items() if c.columns[0] in variable.columns], 2] = 0
        return other

    def extended(self, rule: Conditions, tried: Sequence[Candidate]) -> tuple[Conditions, float]:
        """With the best condition on any of these columns, and its promise."""
        members, found = np.array([self.places[c] for c, _ in rule], np.int64), np.zeros(MOST_CELLS, bool)
        spans = np.frombuffer(bytearray().join(span for _, span in rule), bool).reshape(-1, MOST_CELLS)
        places = np.array([self.places[column] for column in tried], np.int64)
        promise, at = best_condition(
            self.codes, self.shapes, self.tables, self.terms, self.parts, members, spans, places, found
        )
        if at < 0:
            return rule, -math.inf
        longer = sorted([*rule, (self.columns[at], found.tobytes())], key=lambda pair: (pair[0].text, pair[1]))
        return tuple(longer), promise - self.held

    def starts(self, column: Candidate) -> list[Conditions]:
        """The column's best condition, and its opposite."""
        rule = self.extended((), [column])[0]
        return [rule, (self.opposite(*rule[0]),)] if rule else []

    def opposite(self, column: Candidate, marks: bytes) -> tuple[Candidate, bytes]:
        (ordinary, size, _), span = self.shapes[self.places[column]], np.frombuffer(marks, bool)
        by_missing = span[size - 1] or span[:ordinary].all()
        return column, (~span & (np.arange(MOST_CELLS) < (size if by_missing else ordinary))).tobytes()

    def flips(self, rule: Conditions) -> list[Conditions]:
        """With each condition in turn made its opposite."""
        return [tuple(self.opposite(*c) if c == condition else c for c in rule) for condition in rule]

    def moved(self, rule: Conditions) -> tuple[Conditions, float]:
        """With each condition chosen again, given the others."""
        promise = -math.inf
        for condition in rule:
            new, own = self.extended(tuple(other for other in rule if other != condition), [condition[0]])
            if own > -math.inf:
                rule, promise = new, own
        return rule, promise

    def grow(self, rule: Conditions, order: int) -> Iterator[tuple[Conditions, float]]:
        """Each longer rule, while they promise more."""
        best = -math.inf
        while len(rule) < order:
            longer, promise = self.extended(rule, self._open(rule))
            if promise <= best:
                return
            rule, best = self.moved(longer)
            yield rule, best

    def neighbours(self, rule: Conditions, order: int) -> list[tuple[Conditions, float]]:
        """The best two with a cut moved, or with a condition more, fewer or in another's place."""
        shorter = [tuple(other for other in rule if other != condition) for condition in rule]
        found = [self.moved(other) for other in (rule, *shorter) if len(other) > 1]
        longer = [self.extended(other, self._open(other))[0] for other in (rule, *shorter) if len(other) < order]
        found += [self.moved(other) for other in dict.fromkeys(longer) if len(other) > 1 and other != rule]
        return sorted({new: own for new, own in found if new != rule}.items(), key=lambda entry: -entry[1])[:2]

    def _open(self, rule: Conditions) -> list[Candidate]:
        """A number may have a second condition, which makes a range, once another column has one."""
        used = [column for column, _ in rule]
        return [c for c in self.columns if used.count(c) < 1 + (isinstance(c.cells, Bins) and len(used) > 1)]


def _candidate(rule: Conditions, parent: Candidate | None, among: int, state: State) -> Candidate | None:
    spans = [(column, np.frombuffer(span, bool)[: column.cells.size]) for column, span in rule]
    met, conditions = np.array([span.take(column.codes) for column, span in spans]), []
    for at, (column, span) in enumerate(spans):
        rows = np.flatnonzero(np.delete(met, at, axis=0).all(axis=0))
        if isinstance(column.cells, Levels):
            span = _without_faint_levels(column, span, rows, parent, state)
        conditions.append(_condition(column, span, partial(_cut, column, span, rows, parent, state), state))
    formula = Rule(tuple(sorted(conditions, key=_place_in_rule)))
    holds = state.evaluate(formula).astype(np.uint8)
    weights = state.rows.weight if state.rows.counted else None
    if len(formula.columns) < 2 or np.bincount(holds, weights, 2).min() < tuning.LEAST_ROWS:
        return None
    parts = tuple(dict.fromkeys(column for column, _ in rule))
    cost = sum(_cost(column, among) for column, _ in rule)
    return replace(state.table(formula, Bins((formula,), np.array([0.5])), holds, cost), parts=parts)


def _place_in_rule(condition: Formula) -> tuple[tuple[str, ...], bool]:
    """A range gives its lower end first."""
    return condition.columns, isinstance(condition, Compare) and condition.relation == "<"


def _condition(column: Candidate, span: np.ndarray, exact: Callable[[np.ndarray], float], state: State) -> Formula:
    cells, number = column.cells, column.formula
    if isinstance(cells, Levels):
        negated = bool(span.sum() > len(cells.levels) / 2)
        named = tuple(level for level, inside in zip(cells.levels, span, strict=False) if inside != negated)
        levels = Levels(cells.args, tuple(dict.fromkeys(named + cells.levels)))
        return IsLevel((levels,), negated) if len(named) == 1 else IsAmong((levels,), len(named), negated)
    assert isinstance(cells, Bins)
    if span[-1] or span[: cells.intervals].all():
        return IsMissing((number,), negated=not span[-1])
    number = state.number(number.name) if isinstance(number, Source) else number
    x, cut = state.evaluate(number), cells.cuts[np.diff(span[: cells.intervals])]
    known = x[:_GROWING_ROWS][~np.isnan(x[:_GROWING_ROWS])]
    side = np.unique(known[(known < cut) == span[0]])
    free = not any(map(state.settings.monotone.get, column.columns))  # An equality has no direction.
    if free and len(side) == 1 and ((x == side[0]) == ((x < cut) if span[0] else (x >= cut))).all():
        return Compare((number, Constant((), float(side[0]))), "=")
    return Compare((number, Constant((), exact(x) + 0.0)), "<" if span[0] else ">=")


def _gains_apart(
    column: Candidate, inside: np.ndarray, rows: np.ndarray, parent: Candidate | None, state: State
) -> np.ndarray:
    """What each of the rows gains from the effect of those `inside`, in place of the others' effect."""
    g, h, v = state.model.derivatives[:, state.focus, rows]
    for old in (old for old in (parent, column) if old and old in state.rivals):
        g = g + h * old.term.values[state.focus].take(old.codes[rows])
    own, other = (g[side].sum() / (h[side].sum() + 1e-300) for side in (inside, ~inside))
    return np.asarray((own - other) * (g - h * (own + other) / 2) * h.sum() / (v.sum() + 1e-300))


def _without_faint_levels(
    column: Candidate, span: np.ndarray, rows: np.ndarray, parent: Candidate | None, state: State
) -> np.ndarray:
    """A rare level falls on either side by chance, so the condition names only those that clearly belong."""
    levels = np.arange(len(span)) < len(span) - 2
    named = levels & (span != (span.sum() > levels.sum() / 2))
    codes = column.codes[rows]
    gains = np.bincount(codes, _gains_apart(column, named[codes], rows, parent, state), len(span))
    return np.asarray(span ^ (named & (gains < min(tuning.FORM_COST, gains[named].max(initial=-np.inf)))))


def _cut(
    column: Candidate, span: np.ndarray, rows: np.ndarray, parent: Candidate | None, state: State, x: np.ndarray
) -> float:
    """The shortest cut near the bins' own that fits about as well as any. The `rows` meet the other conditions."""
    assert isinstance(column.cells, Bins)
    cuts, at = column.cells.cuts, int(np.diff(span[: column.cells.intervals]).argmax())
    edges = np.concatenate([[-np.inf], cuts, [np.inf]]).take(
        at + 1 + np.array([-_WIDE, -_NEAR, _NEAR, _WIDE]), mode="clip"
    )
    rows = rows[(edges[0] <= x[rows]) & (x[rows] < edges[3])]
    each = _gains_apart(column, x[rows] < cuts[at], rows, parent, state)
    near = (edges[1] <= x[rows]) & (x[rows] < edges[2])
    values, places = np.unique(x[rows][near], return_inverse=True)
    if len(values) < 2:
        return float(cuts[at])
    # What is gained by each further value's being below the cut.
    gains = np.bincount(places, each[near]).cumsum()[:-1]
    first, last = np.flatnonzero(gains >= gains.max() - tuning.FORM_COST)[[0, -1]]
    below, above = float(values[first]), float(values[last + 1])
    middle = below / 2 + above / 2 + 1e-9 * (above - below)
    return next((short for digits in range(-15, 16) if below < (short := round(middle, digits)) <= above), above)
