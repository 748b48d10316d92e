"""Reason codes: the source columns that cost a row the most."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from strongvar.formula import Formula
from strongvar.model.derived import Derived, constant, first_equal, total
from strongvar.model.head import Variable

Reference: TypeAlias = Literal["average", "best"]

MOST_REASONS = 4
# Shortfalls are ranked in billionths of the margin, so that rounding in a sum neither makes a reason nor breaks a tie.
_STEPS = 1e9


def reasons(
    contributions: Mapping[Variable, Formula], wording: Mapping[str, str], reference: Reference
) -> list[Formula]:
    """The first to the last reason: a column's wording, or nothing where no further column falls short.

    A variable's shortfall is its contribution less the reference, and is split equally among its columns.
    Columns with the same wording count as one. Ties go to the column that the model reads first.
    """
    parts: dict[str, list[Formula]] = {}
    for variable, contribution in contributions.items():
        level = float(variable.learned_values.min()) if reference == "best" else 0.0
        for words, count in Counter(wording.get(column, column) for column in variable.columns).items():
            parts.setdefault(words, []).append(_part(contribution, level, count / len(variable.columns)))
    shortfalls = [Derived((total(own),), lambda ops, x: ops.floor(x * _STEPS + 0.5)) for own in parts.values()]
    # The first candidate is "no reason", which wins unless some shortfall is above 0.
    nothing, texts, found = constant(0.0), (None, *parts), list[Formula]()
    for _ in range(MOST_REASONS):
        top = Derived((nothing, *shortfalls), lambda ops, *values: ops.greatest(*values))
        pick = Derived((top, nothing, *shortfalls), lambda ops, top, *values: first_equal(ops, top, values))
        found.append(Derived((pick,), lambda ops, at: ops.element(at, texts)))
        shortfalls = [_unless_picked(shortfall, at, pick) for at, shortfall in enumerate(shortfalls, 1)]
    return found


def _part(contribution: Formula, level: float, share: float) -> Formula:
    def rule(_: Any, value: Any) -> Any:
        shortfall = value - level if level else value
        return shortfall if share == 1 else shortfall * share

    return Derived((contribution,), rule)


def _unless_picked(shortfall: Formula, at: int, pick: Formula) -> Derived:
    return Derived((shortfall, pick), lambda ops, value, picked: ops.case([(ops.equal(picked, at), 0.0)], value))
