"""The arithmetic that a modeller would write: which columns may be added, divided or multiplied, and at what cost."""

import math
import re
from collections.abc import Collection, Iterator
from functools import cache, reduce
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from strongvar import tuning
from strongvar.constructors.likeness import Likeness
from strongvar.constructors.yardsticks import is_yardstick
from strongvar.formula import Add, Divide, Formula, Log, Multiply, Subtract
from strongvar.kernels.arithmetic import PRODUCT, RATIO, SUM, TERMS
from strongvar.search.state import State
from strongvar.table.names import names_nothing, words_of
from strongvar.table.quantities import names_count

# Operands, by their places in the grammar's list counted from 1. One that is subtracted is negative.
Side: TypeAlias = tuple[int, ...]

_ROWS, _CLOSEST = 1000, 8
# Besides a share of a like whole: an amount for each item, for each unit of time, or for each of a measure.
_RATIOS = {
    *((top, bottom) for top in ("money", "measure", "duration", "count") for bottom in ("count", "duration")),
    *(("money", "measure"), ("count", "measure")),
}
_FACTORS = frozenset({"unknown", "money", "count", "duration"})
# An amount with one of these words in its name is for each item or period, so it may be multiplied by their number.
_PRICE = re.compile("price|cost|fee|rate|wage|fare|rent|premium|install?ment|annuity|payment|per")
# Other amounts are measured against one with such a word in its name, even where they are the larger.
_WHOLE = re.compile("income|inc|salary|earnings|revenue|turnover")


class Expression(NamedTuple):
    """A signed sum of like columns, alone or over or times another."""

    top: Side
    operator: int = SUM
    bottom: Side = ()

    @property
    def operands(self) -> list[int]:
        return [abs(place) for place in self.top + self.bottom]


class _Signs(NamedTuple):
    """A side on the first rows. `kept` is roughly the share of them in which it has its usual sign, less for any in
    which it has the other. `zero` and `other` have a bit for each row in which it is 0, or another number.
    """

    kept: float
    zero: int
    other: int


@cache
def _side(*places: int) -> Side:
    """In one order and with one sign, however it was reached."""
    flip = -1 if max(places) < 0 else 1
    return tuple(sorted((place * flip for place in places), key=lambda place: (place < 0, abs(place))))


class Grammar:
    """Over some number columns, in the table's order."""

    def __init__(self, names: list[str], state: State) -> None:
        self.state, self.names, self.likeness = state, ["", *names], Likeness.of(state)
        self.places = {name: place for place, name in enumerate(names, 1)}
        self.term_cost = tuning.FORM_COST + tuning.TERM_WORTH * state.worth
        self._odd = tuning.ODD_WORTH * state.worth + 2 * tuning.CLEAR
        runs = [run for run in self.likeness.runs() if not names_nothing(run[0])]
        self._runs = [{name: step for step, name in enumerate(run)} for run in runs]
        self.units = ["", *map(state.unit, names)]
        with np.errstate(all="ignore"):
            self.values = np.array([state.evaluate(state.number(name)) for name in names], np.float32)
        self._head = self.values[:, :_ROWS]
        self._wholes = [any(map(_WHOLE.fullmatch, words_of(name))) for name in self.names]
        self._signs, self._link, self._peers = cache(self._signs_of), cache(self._link_cost), cache(self._like)
        self.cost, self._tidy = cache(self._cost), cache(self._tidied)
        self._partners, self._size = cache(self._partners_of), cache(self._typical_size)
        self._clash = cache(self._clashes)

    def closest(self, place: int) -> list[int]:
        """The few operands that move most closely with it."""
        others = (self.places.get(name) for name in self.likeness.closest(self.names[place]))
        return list(filter(None, others))[:_CLOSEST]

    def neighbours(self, old: Expression, among: Collection[int]) -> Iterator[Expression]:
        """With one column more, one fewer, or another in its place."""
        sides, used = [old.top, old.bottom][: 1 + bool(old.operator)], {*old.operands}
        others = {*among} - used
        if old.operator:
            yield from map(Expression, sides)
            yield from (self._tidy((abs(a),), old.operator, (abs(b),)) for a in old.top for b in old.bottom)
        else:
            for operator in (RATIO, PRODUCT):
                yield from (self._tidy(old.top, operator, (p,)) for p in others & self._partners(old.top[0], operator))
        # The same columns compared in the other way: a difference for a ratio, or a ratio for a difference.
        if old.operator == RATIO:
            yield self._tidy(_side(*old.top, *(-place for place in old.bottom)), SUM, ())
        if min(old.top) < 0:
            yield self._tidy(_side(*(p for p in old.top if p > 0)), RATIO, _side(*(p for p in old.top if p < 0)))
        for at, side in enumerate(sides):
            peers = [place for place in self._peers(abs(side[0])) if place in others]
            changed = [(*side, place * sign) for place in peers for sign in (1, -1) if len(used) < TERMS]
            for i, place in enumerate(side):
                rest = side[:i] + side[i + 1 :]
                stand_ins = peers
                if old.operator and not rest:
                    stand_ins = [*others & self._partners(sides[1 - at][0], old.operator)]
                changed += [(*rest, other if place > 0 else -other) for other in stand_ins] + [rest] * bool(rest)
                changed += [(*rest, -place)] * bool(rest)
            for new in changed:
                yield self._tidy(*((_side(*new), old.operator, old.bottom), (old.top, old.operator, _side(*new)))[at])

    def shares(self, amounts: Collection[int]) -> list[Expression]:
        """Each of some amounts of one unit over the largest, or nothing if a modeller would not write that."""
        whole, *parts = sorted(amounts, key=lambda place: (-self._size((place,)), place))
        shares = [Expression((part,), RATIO, (whole,)) for part in parts]
        plain = all(
            self.whole(share) and self._tidy(*share) == share and self.cost(share) < math.inf for share in shares
        )
        return shares if plain else []

    def whole(self, expression: Expression) -> str | None:
        """The column that it is a share of, if it divides money or a count by one column of the same."""
        units = {self.units[place] for place in expression.operands}
        is_share = expression.operator == RATIO and len(expression.bottom) == 1 and units in ({"money"}, {"count"})
        return self.names[expression.bottom[0]] if is_share else None

    def _tidied(self, top: Side, operator: int, bottom: Side) -> Expression:
        """Of the forms that order the rows alike, the one that reads best."""
        if operator == SUM:
            turned = _side(*(-place for place in top))
            return Expression(max(top, turned, key=lambda side: (sum(p > 0 for p in side), self._size(side), side)))
        if operator == PRODUCT:
            return Expression(*(min((top, PRODUCT, bottom), (bottom, PRODUCT, top))))

        def merit(pair: tuple[Side, Side]) -> tuple[object, ...]:
            link = self._link(abs(pair[0][0]), RATIO, abs(pair[1][0]))
            per = {"count": 1, "duration": 1, "money": -1, "measure": -1}.get(self.units[abs(pair[1][0])], 0)
            return (
                self._signs(pair[1]).kept >= 0.5,
                -link,
                per,
                self._wholes[abs(pair[1][0])],
                -round(20 * self._over_zero(*pair)),
                self._signs(pair[1]).kept,
                -len(pair[1]),
                self._size(pair[1]),
                pair,
            )

        if top > bottom:  # Either order is tidied once.
            return self._tidy(bottom, operator, top)
        top, bottom = max((top, bottom), (bottom, top), key=merit)
        return Expression(top, RATIO, bottom)

    def _typical_size(self, side: Side) -> float:
        return sum(self.likeness.size(self.names[abs(place)]) * (1 if place > 0 else -1) for place in side)

    def _signs_of(self, side: Side) -> _Signs:
        x = self._first(side)
        above, below, zero = (int.from_bytes(np.packbits(rows)) for rows in (x > 0, x < 0, x == 0))
        fewer, more = sorted([above.bit_count(), below.bit_count()])
        return _Signs(round((more - 4 * fewer) / max(fewer + more + zero.bit_count(), 1), 1), zero, above | below)

    def _over_zero(self, top: Side, bottom: Side) -> float:
        """How often something is divided by nothing. Nothing of nothing is merely missing."""
        return (self._signs(bottom).zero & self._signs(top).other).bit_count() / self._head.shape[1]

    def _first(self, side: Side) -> np.ndarray:
        with np.errstate(all="ignore"):
            return reduce(np.add, (self._head[place - 1] if place > 0 else -self._head[-place - 1] for place in side))

    def _skips(self, side: Side) -> bool:
        """Whether it adds some of a numbered run of columns, and leaves out one between them."""
        for run in self._runs:
            steps = sorted(run[self.names[place]] for place in side if place > 0 and self.names[place] in run)
            if steps and steps[-1] - steps[0] >= len(steps):
                return True
        return False

    def _is_senseless(self, side: Side) -> bool:
        """Whether two of its terms make no sense together, though their units agree. Those of a numbered run do."""
        return any(self._clash(abs(a), abs(b)) for a, b in combinations(side, 2) if a * b > 0)

    def _clashes(self, first: int, second: int) -> bool:
        """Nobody adds two valuations of one thing, or shares that together exceed a whole."""
        a, b = self.names[first], self.names[second]
        if any(a in run and b in run for run in self._runs):
            return False
        if self.units[first] == "share":
            whole = 100 if (self._head[[first - 1, second - 1]] > 1).any() else 1
            if np.mean(self._first((first, second)) > 1.01 * whole) > 1 / 8:
                return True
        small, large = sorted(map(self.likeness.size, (a, b)))
        valued = self.units[first] in ("money", "measure", "share") and large < 2 * small
        return valued and self.likeness.between(a, b) >= tuning.NEAR_COPIES

    def _one_unit(self, first: int, second: int) -> bool:
        """Any column between 0 and 1 passes for a share, so one that follows a measure may well be that measure."""
        units = {self.units[first], self.units[second]}
        if units == {"share", "measure"}:
            return self.likeness.between(self.names[first], self.names[second]) >= tuning.NEAR_COPIES
        return len(units) == 1 or "unknown" in units

    def _is_named(self, place: int) -> bool:
        """Whether its name calls it money or a count. Any small whole numbers pass for a count."""
        return self.units[place] == "money" or (self.units[place] == "count" and names_count(self.names[place]))

    def _like(self, place: int) -> dict[int, float]:
        """The operands that it may be added to, each with what choosing that one costs."""
        name, unit, likeness = self.names[place], self.units[place], self.likeness
        if name in self.state.settings.aggregates or unit in ("age", "date"):
            return {}
        peers = [
            other
            for other in self.places.values()
            if other != place
            and self._one_unit(place, other)
            and likeness.one_scale(name, self.names[other], named=self._is_named(place) and self._is_named(other))
        ]
        kin = [other for other in peers if likeness.related(name, self.names[other])]
        costs = {other: math.log(2 * len(kin if other in kin else peers)) for other in peers}
        odd = [other for other in peers if other not in kin and not (unit == self.units[other] in ("money", "count"))]
        # Any two columns with about the same slope would make a sum, so strangers must show more than a table saved.
        return costs | {other: costs[other] + self._odd for other in odd}

    def _link_cost(self, top: int, operator: int, bottom: int) -> float:
        """Of dividing or multiplying these two, beyond choosing them."""
        over, under, units = self.names[top], self.names[bottom], (self.units[top], self.units[bottom])
        if not (settings := self.state.settings).aggregates.keys().isdisjoint((over, under)):
            return (
                0.0 if operator == RATIO and is_yardstick(settings.operand(under), settings.operand(over)) else math.inf
            )
        if operator == PRODUCT:
            prices = [
                any(map(_PRICE.fullmatch, words_of(self.names[p]))) for p in (top, bottom) if self.units[p] == "money"
            ]
            counted = not {"count", "duration"}.isdisjoint(units)
            if {*units} == {"money", "share"} or (counted and any(prices)):
                return tuning.FORM_COST
            return tuning.FORM_COST + self.term_cost if "unknown" in units and {*units} <= _FACTORS else math.inf
        if units == ("duration", "age"):
            return 2 * tuning.FORM_COST
        if "unknown" in units and {"age", "score"}.isdisjoint(units):
            return tuning.FORM_COST * (not self.likeness.related(over, under))
        if units[0] == units[1] in ("share", "score"):
            return 0.0 if under in self.likeness.closest(over) else self._odd
        return 0.0 if units[0] == units[1] or units in _RATIOS else math.inf

    def _partners_of(self, place: int, operator: int) -> frozenset[int]:
        """The operands that it may be divided by or into, or multiplied by."""
        return frozenset(
            other
            for other in self.places.values()
            if min(self._link(place, operator, other), self._link(other, operator, place)) < math.inf
        )

    def _cost(self, expression: Expression) -> float:
        """The nats that it takes to say, beyond a column's. Infinite if no modeller would write it."""
        top, operator, bottom = expression
        cost = self.term_cost * max(len(top) + len(bottom) - 2, 0)
        for side in (top, bottom):
            cost += self._odd * (len(side) > 1 and (self._skips(side) or self._is_senseless(side)))
            for at, place in enumerate(side[1:], 1):
                cost += min(self._peers(abs(earlier)).get(abs(place), math.inf) for earlier in side[:at])
        if operator:
            if (kept := self._signs(bottom).kept) < 0.5 or (operator == PRODUCT and self._signs(top).kept < 0.5):
                return math.inf
            if operator == RATIO and kept < 1 and self._over_zero(top, bottom) > 1 / 8:
                return math.inf
            # A share's whole is one of the columns of its unit, as a term of a difference is.
            choices = self.units.count(self.units[bottom[0]]) if self.whole(expression) else len(self.names)
            cost += math.log(choices) + self._link(abs(top[0]), operator, abs(bottom[0]))
        return cost

    def formula(self, expression: Expression) -> Formula:
        def total(side: Side) -> Formula:
            def step(formula: Formula, place: int) -> Formula:
                return (Add if place > 0 else Subtract)((formula, self.state.number(self.names[abs(place)])))

            return reduce(step, side[1:], self.state.number(self.names[side[0]]))

        if not expression.operator:
            return total(expression.top)
        sides = total(expression.top), total(expression.bottom)
        if expression.operator == PRODUCT:
            return Multiply(sides)
        if any(self.state.settings.monotone.get(self.names[place]) for place in expression.operands):
            # It orders amounts much as their ratio does, and its direction is provable.
            return Subtract(tuple(Log((side,)) for side in sides))
        return Divide(sides)
