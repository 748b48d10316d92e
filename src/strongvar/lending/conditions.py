"""The user's conditions, such as `days_late >= 90`, on the loans or on their statements."""

import json
import re
import warnings
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from strongvar.errors import InputError, StrongvarWarning, prefixed
from strongvar.formula import Evaluator, Formula, Levels
from strongvar.formula.node import walk
from strongvar.formula.parsing import Unlearned, parse
from strongvar.formula.rules import Rule
from strongvar.table import Categories, Column, Frame, Table, Values, conform
from strongvar.table.conforming import read_column
from strongvar.table.hints import listed
from strongvar.table.kinds import as_category, guess_kind
from strongvar.table.scalars import BadCell, read_date
from strongvar.table.schema import as_written
from strongvar.table.text import brief

_PART = re.compile(r'"(?:[^"\\]|\\.)*"|[()]|(?<=[\s)"])or(?=[\s("])')
_DATE = re.compile(r'"(\d{4}-\d\d-\d\d)"')
_OTHER_DATE = re.compile(r'[<>]=?\s*"?(\d\d?[./-]\d\d?[./-]\d{4})')
_BY_SIZE = "[<>](?!>)"
# A level that is absent is a slip of the pen if it is this like one that is there.
_ALIKE = 0.85
# A message lists a column's levels if it has no more than these.
_FEW_LEVELS = 30


def alternatives(given: Any, setting: str) -> tuple[str, ...]:
    """Conditions of which any will do: those of a list, or those that `or` joins."""
    found = []
    for text in listed(given):
        if not isinstance(text, str) or not text.strip():
            raise InputError(f"`{setting}` takes conditions as text, such as 'days_late >= 90', not {brief(text)}")
        depth = start = 0
        for part in _PART.finditer(text):
            depth += {"(": 1, ")": -1}.get(part[0], 0)
            if part[0] == "or":
                if depth:
                    raise InputError(f"`{setting}` cannot have 'or' in brackets: write it as a and c or b and c")
                found.append(text[start : part.start()].strip())
                start = part.end()
        found.append(text[start:].strip())
    return tuple(found)


def columns_named(texts: Sequence[str], names: Sequence[str]) -> list[str]:
    """All that the conditions could read, and perhaps more."""
    return [name for name in names if any(name in text or json.dumps(name)[1:-1] in text for text in texts)]


class Conditions:
    """Each setting's conditions on one table. A date in quotes, such as "2024-01-31", stands for itself."""

    def __init__(self, texts: Mapping[str, Sequence[str]], frame: Frame, typed: Sequence[Column] = ()) -> None:
        every = [text for own in texts.values() for text in own]
        self._columns = {name: Column(name, "number") for name in frame.names}
        self._values: dict[str, Values] = {}
        self._frame = frame
        for name in columns_named(every, frame.names):
            coded = _is_followed(name, every, r"(not\s+)?in\s*\(") and not _is_followed(name, every, _BY_SIZE)
            self._read(name, frame, next((column for column in typed if column.name == name), None), coded)
        self._dates = {day for text in every for day in _DATE.findall(text) if day not in frame.names}
        for day in self._dates:
            self._columns[day] = Column(day, "date")
            self._values[day] = np.broadcast_to(_seconds(day), frame.rows)
        self.table = Table(self._columns, self._values, frame.rows)
        self._evaluate, self.formulas = Evaluator(self.table), {}
        for setting, own in texts.items():
            with prefixed(f"`{setting}`:"):
                self.formulas[setting] = [self._parsed(text) for text in own]

    def holds(self, setting: str) -> np.ndarray:
        marks = np.zeros(self.table.rows, bool)
        for formula in self.formulas[setting]:
            marks |= self._evaluate(formula) > 0
        return marks

    def parts(self, setting: str) -> list[Formula]:
        """Its single comparisons."""
        return [part for own in self.formulas[setting] for part in (own.args if isinstance(own, Rule) else [own])]

    def blank(self, setting: str) -> np.ndarray:
        """Marks the rows that lack a value for every one of its comparisons."""
        return np.asarray(np.logical_and.reduce([np.isnan(self._evaluate(part)) for part in self.parts(setting)]))

    def columns(self, *settings: str) -> list[str]:
        read = (name for setting in settings for formula in self.formulas[setting] for name in formula.columns)
        return [name for name in dict.fromkeys(read) if name not in self._dates]

    def values_in(self, setting: str, rows: np.ndarray) -> str:
        """What its columns hold in the marked rows, in words."""
        found = []
        for name in self.columns(setting):
            if isinstance(values := self._values[name], Categories):
                counts = np.bincount(values.codes[rows] + 1, minlength=len(values.levels) + 1)[1:]
                common = sorted(np.flatnonzero(counts).tolist(), key=lambda at: (-counts[at], values.levels[at]))
                if common and len(values.levels) <= _FEW_LEVELS:
                    found.append(
                        f"{name} is " + ", ".join(f"{brief(values.levels[at])} ({counts[at]:,})" for at in common)
                    )
            elif self._columns[name].kind == "number" and not np.isnan(x := values[rows]).all():
                found.append(f"{name} runs from {np.nanmin(x):.10g} to {np.nanmax(x):.10g}")
        return "; ".join(found)

    def _read(self, name: str, frame: Frame, column: Column | None, coded: bool) -> None:
        """Numbers can be named as levels if they are `coded`, or have a word among them, as in 0, 1, 2 and X."""
        cells = frame.cells(frame.positions[name])
        if column is None:
            try:
                guess = as_category(name, cells) if coded else guess_kind(name, cells, frame.origin, None)
            except BadCell:
                guess = as_category(name, cells)
            column, cells = as_written(guess, frame).column, guess.cells
        self._columns[name], self._values[name] = column, read_column(column, cells, frame)

    def _parsed(self, text: str) -> Formula:
        try:
            formula = parse(text, self._columns, {})
        except InputError:
            # Where text is compared by size, the fault is in the cell that is no number.
            for name, values in self._values.items():
                if isinstance(values, Categories) and _is_followed(name, [text], _BY_SIZE):
                    conform(self._frame, [Column(name, "number")])
            if day := _OTHER_DATE.search(text):
                raise InputError(f'write the date {day[1]} with its year first, as in "2024-01-31"') from None
            raise
        nodes = walk([formula])
        if not formula.is_condition or any(isinstance(node, Unlearned) for node in nodes):
            raise InputError(f"{brief(text)} is no condition: write one such as days_late >= 90 or defaulted = 1")
        for node in (node for node in nodes if isinstance(node, Levels)):
            values = self._values[name := node.columns[0]]
            assert isinstance(values, Categories)
            others = {level.casefold(): level for level in values.levels if level not in node.levels}
            found = {*node.cells_of(values.levels).tolist()}  # In any letter case, as the condition will read them.
            for level in (level for cell, level in enumerate(node.levels) if cell not in found):
                absent = f"no row has the {brief(name)} {brief(level)}"
                if close := get_close_matches(level.casefold(), others, 1, _ALIKE):
                    raise InputError(f"{absent}; the nearest level is {brief(others[close[0]])}")
                warnings.warn(absent, StrongvarWarning, stacklevel=2)
        return formula


def _is_followed(name: str, texts: Sequence[str], pattern: str) -> bool:
    return any(re.search(rf'(?<!\w){re.escape(name)}(?!\w)"?\s*{pattern}', text) for text in texts)


def _seconds(day: str) -> float:
    try:
        return read_date(day)
    except BadCell as fault:
        raise InputError(f"{brief(day)} {fault.problem}") from None
