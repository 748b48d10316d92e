"""What the training rows held and what they lacked, which decides how a model treats the values that scoring brings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from strongvar.fitting.new_levels import Room, with_new_levels
from strongvar.formula import Days, Divide, Formula, Levels, Lookup, rewritten, walk
from strongvar.model import Head
from strongvar.table.limits import LEAST_NAMED_ROWS
from strongvar.training.passes import RowSource
from strongvar.training.repeats import missing
from strongvar.training.rows import Rows

# Fewer rows with an amount over zero could teach no effect of their own.
_LEAST_ZEROS = 10


@dataclass(frozen=True)
class _Ratios:
    """A ratio's range, and how many rows have an amount over zero, a negative and a positive denominator."""

    low: float
    high: float
    zeros: float
    negative: int
    positive: int

    def __add__(self, other: "_Ratios") -> "_Ratios":
        counts = self.zeros + other.zeros, self.negative + other.negative, self.positive + other.positive
        return _Ratios(min(self.low, other.low), max(self.high, other.high), *counts)

    @property
    def sign(self) -> int:
        return bool(self.positive) - bool(self.negative)

    @property
    def over_zero(self) -> tuple[float, float] | None:
        """The ends of the range, as the denominator nears zero from the side that it was on."""
        if self.zeros >= _LEAST_ZEROS or self.low > self.high:
            return None
        return (self.high, self.low) if self.sign < 0 else (self.low, self.high)


@dataclass(frozen=True)
class _Largest:
    value: float

    def __add__(self, other: "_Largest") -> "_Largest":
        return _Largest(max(self.value, other.value))


@dataclass(frozen=True, eq=False)
class _Survey:
    """A request for how often each column is missing and has each special code, the rows per level, the ratios, and
    the ages and offsets.
    """

    columns: Sequence[str]
    levels: Sequence[Levels]
    ratios: Sequence[Divide]
    ages: Sequence[Days]

    def __call__(self, shard: Rows) -> tuple[list[np.ndarray], list[np.ndarray], list[_Ratios], list[int], _Largest]:
        evaluate, table = shard.evaluator(training=False), shard.table
        counts = shard.weight if shard.counted else None
        columns = [
            np.array([missing(x).sum(), *(np.count_nonzero(x == code) for code in table.columns[name].special)])
            for name in self.columns
            for x in [table.values[name]]
        ]
        ratios = []
        for node in self.ratios:
            values, (amount, divisor) = evaluate(node), map(evaluate, node.args)
            low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
            zeros = ((divisor == 0) & (np.abs(amount) > 0)) * (1 if counts is None else counts)
            ratios.append(
                _Ratios(float(low), float(high), zeros.sum(), int((divisor < 0).sum()), int((divisor > 0).sum()))
            )
        levels = [np.bincount(evaluate(node), counts, node.size) for node in self.levels]
        negative = [int(np.count_nonzero(evaluate(node) < 0)) for node in self.ages]
        offset = np.inf if shard.offset is None else float(shard.offset.max(initial=-np.inf))
        return columns, levels, ratios, negative, _Largest(offset)


def covered(head: Head, like: Rows, source: RowSource, room: Room, again: bool = False) -> Head:
    """The head with every level of the source listed, its ratios' rules for zero, and its record of what is unseen.

    With `again`, it has such a record from earlier rows, and a value is unseen only if all rows lacked it.
    """
    survey, (columns, counts, ratios, negative, offset) = _surveyed(head, source)
    if short := [
        n for n, count in zip(survey.levels, counts, strict=True) if count[-1] and len(n.levels) < room.levels
    ]:
        head = with_new_levels(head, like, source, room, short)
        survey, (columns, counts, ratios, *_) = _surveyed(head, source)
    found = dict(zip(survey.columns, columns, strict=True))
    complete = tuple(name for name in found if not found[name][0] and (name in head.complete or not again))
    absent = {
        name: tuple(code for code, rows in zip(like.table.columns[name].special, count[1:], strict=True) if not rows)
        for name, count in found.items()
    }
    if again:
        absent = {
            name: tuple(c for c in codes if c in head.absent_codes.get(name, ())) for name, codes in absent.items()
        }
    by_level = [(node.columns[0], count) for node, count in zip(survey.levels, counts, strict=True)]
    novelty = {name: float(np.count_nonzero(count[:-2] == 1) / count.sum()) for name, count in by_level}
    pooled = {name for name, count in by_level if count[-1]}
    rules: dict[Formula, Any] = {
        node: _rules(node, seen, again) for node, seen in zip(survey.ratios, ratios, strict=True)
    }
    for node, count in zip(survey.levels, counts, strict=True):
        rare = np.flatnonzero(count[:-2] < LEAST_NAMED_ROWS)
        rules[node] = {"rare": tuple((np.intersect1d(rare, np.array(node.rare, int)) if again else rare).tolist())}
    ages = dict.fromkeys(node.text() for node, count in zip(survey.ages, negative, strict=True) if not count)
    largest = np.inf if head.link == "identity" else max(offset.value, head.largest_offset if again else -np.inf)
    new = rewritten([variable.cells for variable in head.variables], rules)
    return replace(
        head,
        variables=tuple(replace(variable, cells=new[variable.cells]) for variable in head.variables),
        complete=complete,
        ages=tuple(text for text in ages if text in head.ages or not again),
        largest_offset=largest,
        novelty={name: share for name, share in novelty.items() if name not in pooled},
        absent_codes={name: codes for name, codes in absent.items() if codes},
    )


def _surveyed(head: Head, source: RowSource) -> tuple[_Survey, Any]:
    nodes = walk(variable.cells for variable in head.variables)
    survey = _Survey(
        list(dict.fromkeys(name for variable in head.variables for name in variable.inputs)),
        [node for node in nodes if isinstance(node, Levels)],
        [node for node in nodes if isinstance(node, Divide) and node.args[1].columns],
        [node for node in nodes if isinstance(node, Days)],
    )
    return survey, source.run([survey])[0] if nodes else ([], [], [], [], _Largest(np.inf))


def _rules(ratio: Divide, seen: _Ratios, again: bool) -> dict[str, Any]:
    if again:  # The tables were fitted under its rule for zero, so that stays.
        return {"sign": 0 if (seen.negative if ratio.sign > 0 else seen.positive) else ratio.sign}
    return {"over_zero": seen.over_zero, "sign": 0 if _learned(ratio.args[1]) else seen.sign}


def _learned(formula: Formula) -> bool:
    return any(isinstance(node, Lookup) for node in walk([formula]))
