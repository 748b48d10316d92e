"""Scoring one record: the program as a list of calls on a list of values, with neither NumPy nor eval."""

import math
import operator
from bisect import bisect_right
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

from strongvar.errors import InputError
from strongvar.export import runtime
from strongvar.export.program import Program
from strongvar.formula.scalar import Term
from strongvar.table.text import brief, nearest

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "<": operator.lt,
    "=": operator.eq,
    "abs": abs,
    "ln": math.log,
    "exp": math.exp,
    "whole": int,
    "greatest": max,
}

# A step takes the values so far and gives its own.
Step = Callable[[list[Any]], Any]


def record_scorer(program: Program) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
    readers = [(column.name, column.read_value) for column in program.columns]
    constants = [step for step in program.steps if step.op == "constant"]
    computed = [step for step in program.steps if step.args]
    order = [*(program.inputs[column.name] for column in program.columns), *constants, *computed]
    slots = {step: slot for slot, step in enumerate(order)}
    fixed = [step.data for step in constants]
    steps = [_step(step, [slots[arg] for arg in step.args]) for step in computed]
    outputs = [(name, slots[step]) for name, step in program.outputs.items()]

    def score(record: Mapping[str, Any]) -> dict[str, Any]:
        try:
            values = [read(record[name]) for name, read in readers]
        except (LookupError, TypeError):
            raise _unreadable(record, [name for name, _ in readers]) from None
        values += fixed
        for step in steps:
            values.append(step(values))
        return {name: runtime.result(values[slot]) for name, slot in outputs}

    return score


def _unreadable(record: Any, needed: list[str]) -> InputError:
    if not hasattr(record, "keys") or not (absent := [name for name in needed if name not in record]):
        return InputError(f"a record must map each column's name to one value, but this is {brief(record)}")
    others = [str(key) for key in record.keys() if key not in needed]  # noqa: SIM118 (a Series iterates over values)
    return InputError(f"column {brief(absent[0])} is missing{nearest(absent[0], others)}; give None for no value")


def _step(term: Term, slots: list[int]) -> Step:
    op, data, a, b = term.op, term.data, slots[0], slots[-1]
    if op == "interval":
        return lambda values: bisect_right(data, values[a])
    if op == "element":
        return lambda values: data[values[a]]
    if op == "find":
        find = dict(data).get
        return lambda values: find(values[a], values[b])
    if op == "pair":
        return lambda values: values[a] * data + values[b]
    if op == "case":
        return partial(_case, list(zip(slots[:-1:2], slots[1::2], strict=True)), b)
    if op == "require":
        return partial(_require, a, b, data)
    if op == "+":
        parts = operator.itemgetter(*slots)
        return lambda values: reduce(operator.add, parts(values))
    function = _FUNCTIONS.get(op) or getattr(runtime, op)
    if len(slots) == 1:
        return lambda values: function(values[a])
    arguments = operator.itemgetter(*slots)
    return lambda values: function(*arguments(values))


def _case(branches: list[tuple[int, int]], otherwise: int, values: list[Any]) -> Any:
    for condition, value in branches:
        if values[condition]:
            return values[value]
    return values[otherwise]


def _require(fault: int, value: int, message: str, values: list[Any]) -> Any:
    if values[fault]:
        raise InputError(message)
    return values[value]
