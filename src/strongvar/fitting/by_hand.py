"""Points that a modeller set by hand. A variable keeps them as overrides, which hold again after every refit."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.formula import Bins, Boxes, Cells, Groups, Levels, Lookup, Source
from strongvar.formula.groups import ordinary_cells
from strongvar.model import Head, Variable
from strongvar.model.head import Override
from strongvar.model.labels import cell_labels, level_groups
from strongvar.search.settings import required_ways
from strongvar.table.text import brief, nearest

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
    return {cell: "set by hand" if rule.action == "set" else rule.action for cell, rule in _by_cell(variable).items()}


def _by_cell(variable: Variable) -> dict[int, Override]:
    return {cell_at(variable.cells, rule.place): rule for rule in variable.overrides if rule.place is not None}


def blank_rules(variable: Variable, word: Any) -> list[Override]:
    return [Override(word, place_of(variable.cells, cell)) for cell in blank_cells(variable)] if word else []


def read_rules(variable: Variable, given: Any, head: Head) -> list[Override]:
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
        if cell in (AT_MOST, AT_LEAST):
            rules.append(Override(cell, value=_number(action, head)))
        elif variable.origin is not None and cell < ordinary_cells(cells):
            raise InputError("it is a curve: give it bins first, or cap it")
        elif isinstance(action, str) and action.startswith("with "):
            other = place_of(cells, _cell(variable, action.removeprefix("with ")))
            rules.append(Override("merged", place_of(cells, cell), other=other))
        elif action in WORDS:
            rules.append(Override(action, place_of(cells, cell)))
        else:
            rules.append(Override("set", place_of(cells, cell), _number(action, head)))
    return rules


def with_rules(variable: Variable, rules: Sequence[Override]) -> Variable:
    """A new rule for a place, or a new cap, replaces the old."""
    known = {(rule.action,) if rule.place is None else rule.place: rule for rule in (*variable.overrides, *rules)}
    variable = replace(variable, overrides=tuple(known.values()))
    low, high = _caps(variable)
    if low > high:
        raise InputError(f"at least {low:g} and at most {high:g} cannot both hold")
    return variable


def _caps(variable: Variable) -> tuple[float, float]:
    caps: dict[str, float] = {rule.action: rule.value for rule in variable.overrides}
    return caps.get(AT_LEAST, -math.inf), caps.get(AT_MOST, math.inf)


def lasting_rules(old: Variable, cells: Cells) -> list[Override]:
    """Its caps, and its rules for the bins that these other cells have too."""
    labels = cell_labels(old.cells, old.subject)
    places = {label: place_of(cells, cell) for cell, label in enumerate(cell_labels(cells, old.subject))}
    lasting = []
    for rule in old.overrides:
        with suppress(KeyError):
            place, other = (
                at if at is None else places[labels[cell_at(old.cells, at)]] for at in (rule.place, rule.other)
            )
            lasting.append(replace(rule, place=place, other=other))
    return lasting


def as_fitted(variable: Variable) -> Variable:
    """With the table that the rows gave. It keeps its rules, for `by_hand` to apply again."""
    return replace(variable, values=variable.fitted[None], fitted=np.zeros(0)) if len(variable.fitted) else variable


def by_hand(head: Head, monotone: Mapping[str, int]) -> Head:
    """The tables under their rules. Other bins give way where a constraint would be broken."""
    rules = [rule for variable in head.variables for rule in variable.overrides]
    if not rules:
        return head
    if head.multiclass:
        raise InputError("a model of several classes has a table for each, and none can be set by hand")
    if not head.binary and (words := [rule.action for rule in rules if rule.action in ("capped", "worst")]):
        raise InputError(f"{words[0]!r} needs a binary model, where the worst bin is the likeliest event")
    return with_tables(head, [_ruled(as_fitted(v), head, monotone) if v.overrides else v for v in head.variables])


def with_tables(head: Head, variables: Sequence[Variable]) -> Head:
    """With its variables' successors, whose importance grows as their tables have."""
    sizes = []
    for before, after in zip(head.variables, variables, strict=True):
        old, new = (np.abs(variable.values).sum(axis=0) @ variable.shares for variable in (before, after))
        sizes.append(before.importance * new / old if old and before.importance else new)
    shares = (float(size / (sum(sizes) or 1)) for size in sizes)
    return replace(head, variables=tuple(replace(v, importance=next(shares)) for v in variables))


def _ruled(variable: Variable, head: Head, monotone: Mapping[str, int]) -> Variable:
    cells, unit, rules = variable.cells, -head.scale.factor if head.scale else 1.0, _by_cell(variable)
    numbers = {cell: rule.value for cell, rule in rules.items() if rule.action == "set"}
    table, count = variable.values[0] * unit, ordinary_cells(cells)
    together = np.arange(cells.size)
    for cell, rule in rules.items():
        if rule.other is not None:
            together[together == together[cell]] = together[cell_at(cells, rule.other)]
    for members in (np.flatnonzero(together == group) for group in np.unique(together)):
        if variable.origin is not None and members[0] < count:  # A curve stays as it is.
            table[members[1:]] = table[members[0] : min(members[0] + 2, count)].mean()
        elif len(members) > 1:
            table[members] = np.average(table[members], weights=variable.shares[members] + 1e-12)
    table = table.clip(*_caps(variable))
    for cell, number in numbers.items():
        table[together == together[cell]] = number
    for way in required_ways(cells, monotone):
        for cell in (cell for cell in range(count) if cell in numbers or (together == together[cell]).sum() > 1):
            sign = way * np.sign(unit) * np.sign(np.arange(count) - cell)
            table[:count] = np.where((table[:count] - table[cell]) * sign < 0, table[cell], table[:count])
    table = (np.rint(table) if head.scale else table) / unit
    known = table[(variable.shares > 0) | (np.arange(cells.size) < count * (variable.origin is not None))]
    for cell, rule in rules.items():
        if rule.action in WORDS:
            meanings = {"neutral": 0.0, "capped": max(table[cell], 0.0), "worst": known.max()}
            table[together == together[cell]] = meanings[rule.action]
    return replace(variable, values=table[None] + 0.0, fitted=variable.values[0])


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


def rule_words(variable: Variable, rule: Override) -> str:
    if rule.place is None:
        return f"{rule.action} {rule.value:g}"
    labels, what = (
        cell_labels(variable.cells, variable.subject),
        f"{rule.value:g}" if rule.action == "set" else rule.action,
    )
    if rule.other is not None:
        what = f"merged with {labels[cell_at(variable.cells, rule.other)]}"
    return f"{labels[cell_at(variable.cells, rule.place)]} is {what}"
