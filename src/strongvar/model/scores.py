"""A head's outputs as formulas: the one rule behind batch scores, single records and every export."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from strongvar.formula import Formula, Lookup, Multiply
from strongvar.formula.arithmetic import in_pairs
from strongvar.model.derived import Derived, constant, first_equal, total
from strongvar.model.head import Head, Variable
from strongvar.model.links import LARGEST_EXPONENT
from strongvar.model.points import Scale
from strongvar.model.unseen import Policy, Unseen, offset_limit, unseen_values

# More kinds of unseen values than this, as in a sub-score, share one test, since engines bound the depth.
_MOST_NESTED = 16


class Scores:
    def __init__(self, head: Head, policy: Policy) -> None:
        self.head, self.policy = head, policy
        self.unseen = unseen_values(head)

    @cached_property
    def contributions(self) -> dict[Variable, tuple[Formula, ...]]:
        """Each variable's contribution to each margin."""
        raising = self.policy == "error"
        return {
            v: tuple(self.guarded(table, v, self.overrides(v), raising) for table in v.tables)
            for v in self.head.variables
        }

    def overrides(self, variable: Variable) -> list[Unseen]:
        """The unseen values that do not get what the variable's table says."""
        return [unseen for unseen in self.unseen[variable] if self.policy != "neutral" or not unseen.neutral]

    def instead(self, variable: Variable) -> float:
        """What those get, where they raise no error."""
        return 0.0 if self.policy == "neutral" else float(variable.learned_values.max())

    def guarded(
        self, table: Formula, variable: Variable, overrides: Iterable[Unseen], raising: bool = False
    ) -> Formula:
        flags: list[tuple[Formula, str]] = [(Lookup((u.axis,), u.cells.astype(float)), u.message) for u in overrides]
        if len(flags) > _MOST_NESTED:
            flag = in_pairs(lambda a, b: total([a, b]), [flag for flag, _ in flags])
            flags = [(flag, f"a column of {variable.title} has a value that training never saw")]
        for flag, message in flags:
            rule = partial(_require, message) if raising else partial(_override, self.instead(variable))
            table = Derived((flag, table), rule)
        return table

    @cached_property
    def margins(self) -> list[Formula]:
        offset = self.head.offset
        offsets = [Derived((offset,), partial(_offset, *offset_limit(self.head)))] if offset else []
        sums = [
            total([constant(intercept), *offsets, *(tables[at] for tables in self.contributions.values())])
            for at, intercept in enumerate(self.head.intercept)
        ]
        return [Derived((sums[0],), partial(_of_total, self.head.scale))] if self.head.scale else sums

    @cached_property
    def value(self) -> Formula:
        """A regression's answer: the expected total over the row's exposure, if it has one."""
        value, rule = self.margins[0], {"log": _exponential, "fraction": _logistic}.get(self.head.link)
        value = Derived((value,), rule) if rule else value
        if (exposure := self.head.exposure) is None:
            return value
        message = f"the exposure {exposure.text()} must be a number from 0"
        return Multiply((value, Derived((exposure,), partial(_exposure, message))))

    @cached_property
    def probabilities(self) -> list[Formula]:
        """One per class."""
        if self.head.binary:
            event = Derived((self.margins[0],), _logistic)
            other = replace(event, rule=lambda ops, margin: _logistic(ops, margin * -1.0))
            return [other, event] if self.head.event else [event, other]
        odds = [Derived((margin, self._top), _odds) for margin in self.margins]
        whole = total(odds)
        return [Derived((part, whole), lambda _, a, b: a / b) for part in odds]

    @cached_property
    def label(self) -> Formula:
        """The event above a cut-off. Without one, the likeliest class, and the first of those that tie."""
        classes, event, cutoff = np.array(self.head.classes).tolist(), self.head.event, self.head.cutoff

        def binary(ops: Any, margin: Any) -> Any:
            if cutoff is not None:
                return ops.element(ops.case([(margin > cutoff, event)], 1 - event), classes)
            return ops.element(ops.case([(margin > 0.0 if self.head.event else margin < 0.0, 1)], 0), classes)

        if self.head.binary:
            return Derived((self.margins[0],), binary)
        return Derived((self._top, *self.margins), lambda ops, top, *m: ops.element(first_equal(ops, top, m), classes))

    @cached_property
    def points(self) -> Formula:
        """The margin is a whole number of points, so this is exactly the base points plus each cell's."""
        scale = self.head.scale
        assert scale is not None
        return Derived(
            (self.margins[0],), lambda ops, m: ops.whole(ops.floor(m * -scale.factor + (scale.offset + 0.5)))
        )

    @cached_property
    def grade(self) -> dict[str, Formula]:
        """The grade's name and its probability."""
        grades = self.head.grades
        assert grades is not None
        place = Derived((self.margins[0],), partial(_place, grades.cuts))
        return {
            "grade": Derived((place,), lambda ops, at: ops.element(at, grades.names)),
            "grade_probability": Derived((place,), lambda ops, at: ops.element(at, grades.probabilities)),
        }

    @cached_property
    def card(self) -> dict[str, Formula]:
        """The base points and each variable's, by name. They add up to the points."""
        scale = self.head.scale
        assert scale is not None
        base = Derived((), lambda ops: ops.term(scale.base_points(self.head.intercept[0])))
        return {"base_points": base} | {
            f"points_{variable.name}": Derived(tables, lambda ops, x: ops.whole(ops.floor(x * -scale.factor + 0.5)))
            for variable, tables in self.contributions.items()
        }

    @cached_property
    def _top(self) -> Formula:
        return Derived(tuple(self.margins), lambda ops, *margins: ops.greatest(*margins))


def _of_total(scale: Scale, ops: Any, margin: Any) -> Any:
    """Sums of other bins with the same points differ in their last bits, which would rank rows that are tied."""
    return (ops.floor(margin * -scale.factor + (scale.offset + 0.5)) - scale.offset) * (-1 / scale.factor)


def _place(cuts: tuple[float, ...], ops: Any, margin: Any) -> Any:
    return ops.case([(margin < cut, at) for at, cut in enumerate(cuts)], len(cuts))


def _require(message: str, ops: Any, flag: Any, value: Any) -> Any:
    return ops.require(flag > 0.0, value, message)


def _override(instead: float, ops: Any, flag: Any, value: Any) -> Any:
    return ops.case([(flag > 0.0, instead)], value)


def _offset(limit: float, message: str, ops: Any, x: Any) -> Any:
    filled = ops.fill(ops.finite(x), 0.0)
    if limit == np.inf:
        return filled
    return ops.require(ops.fill(ops.finite(x), limit) > limit, filled, message)


def _logistic(ops: Any, margin: Any) -> Any:
    limit = LARGEST_EXPONENT
    return 1.0 / (ops.exp(ops.greatest(ops.greatest(margin, -limit) * -1.0, -limit)) + 1.0)


def _exponential(ops: Any, margin: Any) -> Any:
    return ops.exp(ops.greatest(ops.greatest(margin, -LARGEST_EXPONENT) * -1.0, -LARGEST_EXPONENT) * -1.0)


def _exposure(message: str, ops: Any, x: Any) -> Any:
    return ops.require(ops.fill(ops.finite(x), -1.0) < 0.0, x, message)


def _odds(ops: Any, margin: Any, top: Any) -> Any:
    return ops.exp(ops.greatest(margin - top, -LARGEST_EXPONENT))
