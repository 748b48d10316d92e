"""The words and the codes of reasons. A key is a reason's own text, or that of some values: `age in [18, 25)`."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from strongvar.errors import InputError
from strongvar.formula import Bins, Cells, Formula, Levels, Source
from strongvar.formula.aggregates import aggregate_named
from strongvar.formula.parsing import looks_like_formula
from strongvar.table import Column
from strongvar.table.scalars import BadCell
from strongvar.table.text import brief

# A reason's text and its code.
Said: TypeAlias = tuple[str, str | None]

_INTERVAL = re.compile(r"(.+) in \[([^,]+), *([^,]+)\)", re.DOTALL)
_SPECIAL = " has the special code "
_SUBSCORE = re.compile(r"sub-score of \d+ columns")


def can_be_worded(text: str, names: Collection[str]) -> bool:
    """Whether it is a column, or may be another reason's own text."""
    starts = (text[: found.start()] for found in re.finditer(rf" is |{_SPECIAL}| in \[", text))
    # Which aggregates and sub-scores a fit will find is not known.
    named = any(start in names or aggregate_named(start) for start in (text, *starts))
    return named or bool(_SUBSCORE.search(text)) or looks_like_formula(text, names)


@dataclass(frozen=True)
class Wording:
    """A reason that has none of the `texts` gets its `usual` words, or else its key."""

    texts: Mapping[str, str]
    codes: Mapping[str, str]
    usual: Mapping[str, str] = field(default_factory=dict)

    def check(self, names: Collection[str]) -> None:
        for kind, given in (("wording", self.texts), ("code", self.codes)):
            for key, words in given.items():
                if not (isinstance(key, str) and can_be_worded(key, names)):
                    raise InputError(f"the {kind} of reasons names {key!r}, which is not a column of this model")
                if not isinstance(words, str) or not words:
                    raise InputError(f"the {kind} for {key!r} must be text, not {words!r}")

    def say(self, key: str, code: str | None = None) -> Said:
        """`code` serves where the key has none of its own."""
        return self.texts.get(key, self.usual.get(key, key)), self.codes.get(key, code)

    def of_values(
        self, subject: str, formula: Formula, column: Column | None, usual: Said
    ) -> tuple[Cells, list[Said]] | None:
        """Where some of a reason's values have words or codes of their own: cells for those, and what each cell
        says.
        """
        keys = list(dict.fromkeys([*self.texts, *self.codes]))

        def said(key: str) -> Said:
            return self.texts.get(key, usual[0]), self.codes.get(key, usual[1])

        if column and column.kind == "category":
            named = (key for key in keys if key.startswith(f"{subject} is ") and key != f"{subject} is missing")
            levels = {column.read_value(key[len(subject) + 4 :]): said(key) for key in named}
            return (
                (Levels((Source((), column.name),), tuple(levels)), [*levels.values(), usual, usual])
                if levels
                else None
            )
        spans = spans_of(keys, subject, column)
        for (_, end, key), (start, _, later) in pairwise(spans):
            if start < end:
                raise InputError(f"the reasons {brief(key)} and {brief(later)} overlap")
        cuts = np.unique([end for span in spans for end in span[:2] if np.isfinite(end)])
        cells = [next((said(key) for low, high, key in spans if low <= x < high), usual) for x in (-np.inf, *cuts)]
        return (Bins((formula,), cuts), [*cells, usual]) if spans else None


def spans_of(keys: Iterable[str], subject: str, column: Column | None) -> list[tuple[float, float, str]]:
    """The keys that name an interval of the subject, each after its two ends, rising."""
    found = (match for match in map(_INTERVAL.fullmatch, keys) if match and match[1] == subject)
    return sorted((_end(match[2], match[0], column), _end(match[3], match[0], column), match[0]) for match in found)


def _end(text: str, key: str, column: Column | None) -> float:
    try:
        end = column.read_value(text) if column and column.kind == "date" and "inf" not in text else float(text)
    except (ValueError, BadCell):
        end = np.nan
    if end != end:
        raise InputError(f"in the reason {brief(key)}, {brief(text)} is no end of an interval")
    return float(end)
