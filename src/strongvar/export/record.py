"""Scoring one record, with neither NumPy nor eval.

All values sit in one list. Steps that apply the same function and do not depend on each other run in one `map`,
which spares most of them a Python call.
"""

import math
import operator
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

from strongvar.errors import InputError
from strongvar.export import runtime
from strongvar.export.aggregating import with_aggregates
from strongvar.export.events import record_terms
from strongvar.export.program import Program
from strongvar.formula.scalar import Term
from strongvar.history.joining import record_doubts
from strongvar.history.relationship import Relationship
from strongvar.table.scalars import bare, folded
from strongvar.table.text import brief, nearest


def _case(*args: Any) -> Any:
    conditions = args[:-1:2]
    return args[2 * conditions.index(True) + 1] if True in conditions else args[-1]


def _require(message: str, fault: bool, value: float) -> float:
    if fault:
        raise InputError(message)
    return value


# A step's data, if it has any, is the first argument. An entry with a number of arguments is a shortcut for that many.
_FUNCTIONS: dict[str | tuple[str, int], Callable[..., Any]] = {
    "+": lambda *parts: reduce(operator.add, parts),
    ("+", 2): operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "<": operator.lt,
    "=": operator.eq,
    "abs": abs,
    "ln": math.log,
    "exp": math.exp,
    **{op: getattr(math, op) for op in ("sin", "cos", "asin", "sqrt")},
    "translate": lambda table, text: (text or "").translate(table),
    "folded": folded,
    "padded": "_{}_".format,
    "contains": lambda needle, text: needle in text,
    "whole": int,
    "greatest": max,
    "case": _case,
    ("case", 3): lambda when, then, otherwise: then if when else otherwise,
    ("case", 5): lambda when, then, second, next_, otherwise: then if when else next_ if second else otherwise,
    "interval": bisect_right,
    "element": operator.getitem,
    "find": dict.get,
    "pair": lambda size, first, second: first * size + second,
    "require": _require,
    "level": lambda loose, level: level and bare(level),
    "small": lambda capitals, text: text and text.lower(),
}
_PREPARED: dict[str, Callable[[Any], Any]] = {"find": dict, "translate": lambda pair: str.maketrans(*pair)}


def record_scorer(program: Program) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
    readers = [(column.name, column.read_value) for column in program.columns]
    holding = [
        step for step in program.steps if step.op == "constant" or (step.op != "column" and step.data is not None)
    ]
    fixed = [_PREPARED[step.op](step.data) if step.op in _PREPARED else step.data for step in holding]
    data_slots = {step: slot for slot, step in enumerate(holding, len(readers))}
    slots = data_slots | {program.inputs[name]: slot for slot, (name, _) in enumerate(readers)}

    calls, filled = [], len(readers) + len(fixed)
    for group in _groups(program):
        first = group[0]
        function = _FUNCTIONS.get((first.op, len(first.args))) or _FUNCTIONS.get(first.op) or getattr(runtime, first.op)
        arguments = []
        for step in group:
            arguments += [data_slots[step]] if step in data_slots else []
            arguments += [slots[arg] for arg in step.args]
            slots[step], filled = filled, filled + 1
        # With one position, itemgetter would give no sequence.
        fetch = operator.itemgetter(*(arguments if arguments[1:] else [slice(arguments[0], arguments[0] + 1)]))
        calls.append((function, fetch, len(arguments) // len(group) if group[1:] else 0))
    outputs = [(name, slots[step]) for name, step in program.outputs.items()]

    def score(record: Mapping[str, Any]) -> dict[str, Any]:
        try:
            values = [read(record[name]) for name, read in readers]
        except (LookupError, TypeError):
            raise _unreadable(record, [name for name, _ in readers]) from None
        values += fixed
        for function, fetch, each in calls:
            if each:
                values += map(function, *[iter(fetch(values))] * each)
            else:
                values.append(function(*fetch(values)))
        return {name: runtime.result(values[slot]) for name, slot in outputs}

    return score


def record_joiner(histories: Sequence[Relationship]) -> Callable[[Any, Any, Callable[[list[str]], None]], Any]:
    """A function from a record and any lists of events to the record with its aggregates. It tells of any doubts."""
    terms, by_name = [record_terms(known, record_scorer) for known in histories], {k.name: k for k in histories}

    def join(record: Any, history: Any, tell: Callable[[list[str]], None]) -> Any:
        def check(name: str, events: list[Any], ticks: list[float], now: float) -> None:
            tell(record_doubts(by_name[name], list(map(dict, events)), ticks, now))

        try:
            return with_aggregates(record, history, terms, check)
        except ValueError as error:
            raise InputError(str(error)) from None

    return join


def _groups(program: Program) -> list[list[Term]]:
    """The computed steps, in groups of one operation that need only earlier groups."""
    depth: dict[Term, int] = {}
    groups = defaultdict(list)
    for step in program.steps:
        depth[step] = 1 + max((depth[arg] for arg in step.args), default=0)
        if step.args:
            groups[depth[step], step.op, len(step.args)].append(step)
    return [groups[key] for key in sorted(groups)]


def _unreadable(record: Any, needed: list[str]) -> InputError:
    if not hasattr(record, "keys") or not (absent := [name for name in needed if name not in record]):
        return InputError(f"a record must map each column's name to one value, but this is {brief(record)}")
    others = [str(key) for key in record.keys() if key not in needed]  # noqa: SIM118 (a Series iterates over values)
    return InputError(f"column {brief(absent[0])} is missing{nearest(absent[0], others)}; give None for no value")
