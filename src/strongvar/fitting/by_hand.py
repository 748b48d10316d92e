"""Points that a modeller set by hand. A variable keeps them as rules, which hold again after every refit.

A rule is a place and an action. The place is a cap's name, a level, or a cell's number: from the end, for a cell that
is not ordinary, since a refit may add levels. The action is a number, a word, or a list of the one place to merge with.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from strongvar.errors import InputError
from strongvar.formula import Bins, Boxes, Cells, Groups, Levels, Lookup, Source
from strongvar.formula.groups import ordinary_cells
from strongvar.model import Head, Model, Variable
from strongvar.model.labels import cell_labels, level_groups
from strongvar.search.settings import required_ways
from strongvar.table.text import brief, nearest

Rule: TypeAlias = list[Any]

AT_MOST, AT_LEAST = "at most", "at least"
WORDS = ("neutral", "capped", "worst")
_LARGEST = 1e6


def blank_cells(variable: Variable) -> list[int]:
    """The cells that only a missing value or a special code leads to."""
    cells = variable.cells
    if isinstance(cells, Boxes):
        blank = [
            ~side[:, : ordinary_cells(axis)].any(axis=1) for axis, side in zip(cells.args, cells.sides, strict=True)
        ]
        return np.flatnonzero(np.any(blank, axis=0)).tolist()
    labels = cell_labels(cells, variable.subject)
    return [at for at in range(ordinary_cells(cells), cells.size) if not labels[at].endswith(("other", "new level"))]


def place_of(cells: Cells, cell: int) -> int | str:
    if cell >= ordinary_cells(cells):
        return cell - cells.size
    return cells.levels[cell] if isinstance(cells, Levels) else cell


def cell_at(cells: Cells, place: int | str) -> int:
    return place % cells.size if isinstance(place, int) else cells.positions[place]  # type: ignore[attr-defined]


def cells_by_hand(variable: Variable) -> dict[int, str]:
    """The cells that have a rule, each with a note."""
    return {
        cell_at(variable.cells, place): "merged"
        if isinstance(action, list)
        else action
        if action in WORDS
        else "set by hand"
        for place, action in variable.smoothing.get("by_hand", ())
        if place not in (AT_MOST, AT_LEAST)
    }


def read_rules(variable: Variable, given: Any, head: Head) -> list[Rule]:
    """`given` maps bins and caps to what they get, or lists the ordinary bins' points."""
    cells = variable.cells
    if isinstance(given, list | tuple | np.ndarray) and len(given) in (ordinary_cells(cells), cells.size):
        asked: list[tuple[Any, Any]] = list(enumerate(given))
    elif isinstance(given, Mapping):
        asked = [(key if key in (AT_MOST, AT_LEAST) else _cell(variable, key), x) for key, x in given.items()]
    else:
        raise InputError(
            f"give a mapping from bins to points, or a list of {ordinary_cells(cells)}, not {brief(given)}"
        )
    rules = []
    for cell, action in asked:
        if isinstance(cell, str):
            rules.append([cell, _number(action, head)])
            continue
        if variable.origin is not None and cell < ordinary_cells(cells):
            raise InputError("it is a curve: give it bins first, or cap it")
        if isinstance(action, str) and action.startswith("with "):
            action = [place_of(cells, _cell(variable, action.removeprefix("with ")))]
        elif action not in WORDS:
            action = _number(action, head)
        elif action != "neutral" and not head.binary:
            raise InputError(f"{action!r} needs a binary model, where the worst bin is the likeliest event")
        rules.append([place_of(cells, cell), action])
    return rules


def with_rules(variable: Variable, rules: Sequence[Rule]) -> Variable:
    """A new rule for a place replaces the old."""
    known = dict([*map(tuple, variable.smoothing.get("by_hand", ())), *map(tuple, rules)])
    if known.get(AT_LEAST, -math.inf) > known.get(AT_MOST, math.inf):
        raise InputError(f"at least {known[AT_LEAST]:g} and at most {known[AT_MOST]:g} cannot both hold")
    return (
        replace(variable, smoothing=variable.smoothing | {"by_hand": list(map(list, known.items()))})
        if known
        else variable
    )


def lasting_rules(variable: Variable) -> list[Rule]:
    """Those that still mean the same under other bins."""
    single = len(variable.cells.args) == 1
    return [
        [place, action]
        for place, action in variable.smoothing.get("by_hand", ())
        if place in (AT_MOST, AT_LEAST)
        or (single and isinstance(place, int) and place < 0 and not isinstance(action, list))
    ]


def by_hand(head: Head, monotone: Mapping[str, int]) -> Head:
    """The tables under their rules. Other bins give way where a constraint would be broken."""
    if not any("by_hand" in variable.smoothing for variable in head.variables):
        return head
    tables = [_table(v, head, monotone) if "by_hand" in v.smoothing else v.values[0] for v in head.variables]
    sizes = np.array(
        [
            v.importance * new / old if old else new
            for v, table in zip(head.variables, tables, strict=True)
            for old, new in [np.abs([v.values[0], table]) @ v.shares]
        ]
    )
    changed = zip(head.variables, tables, (sizes / (sizes.sum() or 1)).tolist(), strict=True)
    return replace(head, variables=tuple(replace(v, values=table[None], importance=size) for v, table, size in changed))


def _table(variable: Variable, head: Head, monotone: Mapping[str, int]) -> np.ndarray:
    cells, unit = variable.cells, -head.scale.factor if head.scale else 1.0
    rules = dict(map(tuple, variable.smoothing["by_hand"]))
    low, high = rules.pop(AT_LEAST, -np.inf), rules.pop(AT_MOST, np.inf)
    actions = {cell_at(cells, place): action for place, action in rules.items()}
    numbers = {cell: action for cell, action in actions.items() if isinstance(action, Real)}
    table, count = variable.values[0] * unit, ordinary_cells(cells)
    together = np.arange(cells.size)
    for cell, action in actions.items():
        if isinstance(action, list):
            together[together == together[cell]] = together[cell_at(cells, action[0])]
    for members in (np.flatnonzero(together == group) for group in np.unique(together)):
        if variable.origin is not None and members[0] < count:  # A curve stays as it is.
            table[members[1:]] = table[members[0] : min(members[0] + 2, count)].mean()
        elif len(members) > 1:
            table[members] = np.average(table[members], weights=variable.shares[members] + 1e-12)
    table = table.clip(low, high)
    for cell, number in numbers.items():
        table[together == together[cell]] = number
    for way in required_ways(cells, monotone):
        for cell in (cell for cell in range(count) if cell in numbers or (together == together[cell]).sum() > 1):
            sign = way * np.sign(unit) * np.sign(np.arange(count) - cell)
            table[:count] = np.where((table[:count] - table[cell]) * sign < 0, table[cell], table[:count])
    table = (np.rint(table) if head.scale else table) / unit
    known = table[(variable.shares > 0) | (np.arange(cells.size) < count * (variable.origin is not None))]
    for cell, action in actions.items():
        if action in WORDS:
            table[together == together[cell]] = {"neutral": 0.0, "capped": max(table[cell], 0.0), "worst": known.max()}[
                action
            ]
    return table + 0.0


def _number(given: Any, head: Head) -> float:
    number = math.nan
    with suppress(TypeError, ValueError):
        number = float(given)
    if not math.isfinite(number) or (head.classes and abs(number) > _LARGEST):
        raise InputError(f"{brief(given)} is neither a number, nor {', '.join(WORDS)}, nor 'with' and a bin")
    if head.scale and not number.is_integer():
        raise InputError(f"a scorecard's points are whole, unlike {number:g}")
    return number


def _cell(variable: Variable, given: Any) -> int:
    """By its label, or by a value that falls in it."""
    cells, subject = variable.cells, variable.subject
    labels, wanted = cell_labels(cells, subject), "".join(str("missing" if given is None else given).split())
    if found := [at for at, label in enumerate(labels) if "".join(label.split()) == wanted]:
        return found[0]
    inner = cells.args[0].args[0] if isinstance(cells, Groups) else cells.args[0]
    column = next((c for c in subject.columns if isinstance(inner, Source) and c.name == inner.name), None)
    with suppress(InputError, ValueError, TypeError):
        if isinstance(cells, Bins) and not level_groups(cells, subject):
            return int(cells.compute(np.array([column.read_value(given) if column else float(given)]))[0])
        if (
            isinstance(rank := cells.args[0], Lookup)
            and isinstance(rank.cells, Levels)
            and given in rank.cells.positions
        ):
            return int(cells.compute(rank.values[[rank.cells.positions[given]]])[0])
        levels = cells.args[0] if isinstance(cells, Groups) and len(cells.args) == 1 else cells
        if column and isinstance(levels, Levels) and (at := levels.positions.get(column.read_value(given))) is not None:
            return at if levels is cells else int(cells.compute(np.array([at]))[0])
    raise InputError(f"it has no bin {brief(given)}{nearest(str(given), labels) or f'; its bins are {brief(labels)}'}")


def rule_words(variable: Variable, rule: Rule) -> str:
    labels, (place, action) = cell_labels(variable.cells, variable.subject), rule
    if place in (AT_MOST, AT_LEAST):
        return f"{place} {action:g}"
    what = f"merged with {labels[cell_at(variable.cells, action[0])]}" if isinstance(action, list) else action
    return f"{labels[cell_at(variable.cells, place)]} is {what:{'' if isinstance(what, str) else 'g'}}"


def constraints_of(model: Model) -> dict[str, int]:
    return dict(model.about.get("settings", {}).get("monotone", {}))
