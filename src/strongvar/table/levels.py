"""One spelling for each level, so that 1, 1.0, "1" and True are the same code, and "01" stays "01"."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from strongvar.table.limits import LEAST_NAMED_ROWS
from strongvar.table.scalars import (
    BLANKS,
    MAX_LEVEL_LENGTH,
    MISSING_WORDS,
    NUMERAL,
    BadCell,
    bare,
    folded,
    level_reader,
    whole_text,
)
from strongvar.table.text import distinct, is_text, matches, trimmed

MAX_WIDTH = 100
# Beyond MOST_LOOSE levels, a column may hold ids, in which letter case counts.
MOST_LOOSE = 200
# A text of more than _LONGEST_ALIKE characters is no name of a level.
_LONGEST_ALIKE = 200

# Every text that differs from its `bare` form matches.
_DRESSED = r"-?0\d+(\.\d*)?|-?\d+\.(\d*0)?|-0|(?i:true|false)"


def has_other_spellings(form: str) -> bool:
    """Whether a folded level has a letter case or a space to differ in."""
    return form != form.upper() or " " in form


def are_few(levels: pa.Array) -> bool:
    return bool(pc.count_distinct(pc.utf8_lower(trimmed(levels))).as_py() <= MOST_LOOSE)


def unstopped(level: str) -> str:
    """Without the stop or comma that a typist may leave at its end."""
    return level.rstrip(".,;: ")


def _usual_first(counts: Counter[str]) -> tuple[str, ...]:
    """The commonest leads, with its accents composed, so that a model does not depend on how they were saved."""
    ranked = sorted(counts, key=lambda level: (-counts[level], level))
    return tuple(dict.fromkeys([normalize("NFC", ranked[0]), *ranked]))


@dataclass(frozen=True)
class Spelling:
    """How a category column spelled its levels at fit. `level_reader` explains the fields."""

    width: int = 0
    kept: tuple[str, ...] = ()
    coded: bool = False
    errors: bool = False
    alike: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def learn(cls, values: pa.Array) -> "Spelling":
        """From a training column's distinct values."""
        if not is_text(values.type):
            return cls(coded=pa.types.is_integer(values.type) or pa.types.is_floating(values.type))
        text = trimmed(values)
        numerals = matches(text, NUMERAL.pattern)
        few_words = numerals.any() and len(text) - numerals.sum() <= len(MISSING_WORDS)
        coded = bool(few_words) and all(word.lower() in MISSING_WORDS for word in text.filter(~numerals).to_pylist())
        dressed = matches(text, _DRESSED)
        if not dressed.any():
            return cls(coded=coded)
        padded = matches(text, r"0\d+")
        lengths = pc.utf8_length(text).to_numpy()
        width = int(lengths[padded].max(initial=0))
        if (lengths[matches(text, r"\d+")] < width).any() or (dressed & ~padded).any() or width > MAX_WIDTH:
            width = 0
        if width:
            return cls(width, (), coded)
        kept = {level for level in map(whole_text, text.filter(dressed).to_pylist()) if level != bare(level)}
        forms = {bare(level) for level in kept}
        kept |= forms.intersection(map(whole_text, text.filter(numerals).to_pylist()))
        return cls(0, tuple(sorted(kept)), coded)

    def with_alike(self, cells: pa.Array, ids: bool) -> "Spelling":
        """Knowing the usual spelling of each of a training column's levels.

        A rare level may be a person's name, so it is listed only among few, and if it has several spellings.
        Many levels are taken as they are written if they have digits, or are named as `ids` or people.
        """
        codes, values = distinct(cells)
        if self.coded or not is_text(values.type):
            return self
        rows = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
        if not (few := are_few(values)) and ids:
            return self
        words = matches(values, r"(?s).*" if few else r"\D*") & (pc.utf8_length(values).to_numpy() <= _LONGEST_ALIKE)
        forms: dict[str, Counter[str]] = defaultdict(Counter)
        for level, count in zip(self.levels(values.filter(words))[0], rows[words].tolist(), strict=True):
            if level:
                forms[folded(level)][level] += count
        for form in list(forms):
            if (usual := unstopped(form)) != form and has_other_spellings(usual) and usual in forms:
                forms[usual] += forms.pop(form)
        alike = (
            _usual_first(counts)
            for form, counts in forms.items()
            if (len(counts) > 1 or has_other_spellings(form))
            and (counts.total() >= LEAST_NAMED_ROWS or (few and len(counts) > 1))
        )
        return replace(self, alike=tuple(sorted(alike)))

    @cached_property
    def level(self) -> Callable[[Any], str | None]:
        return level_reader(self.width, self.kept, self.coded, self.errors, self.alike)

    @cached_property
    def respelled(self) -> tuple[tuple[str, str], ...]:
        """For `loosely`: the spellings that differ from their level in more than letter case, in small letters."""
        forms = {text.lower(): spellings[0].lower() for spellings in self.alike for text in spellings}
        return tuple(pair for pair in forms.items() if pair[0] != pair[1])

    def usual(self, level: str) -> str:
        return next((own[0] for own in self.alike if folded(level) in map(folded, own)), level)

    def __getstate__(self) -> dict[str, Any]:
        return asdict(self)  # Without the cached function, which does not pickle.

    def levels(self, values: pa.Array) -> tuple[list[str | None], bool]:
        """`level` of each distinct value, and whether any may have become missing or the same as another."""
        if pa.types.is_integer(values.type) and not (self.kept or self.width or self.alike):
            return values.cast(pa.string()).to_pylist(), False
        if is_text(values.type):
            levels = values.to_pylist()
            doubtful = self._doubtful(values).tolist()
        else:
            # NumPy's scalars print a float32 with its own few digits.
            levels = list(values.to_numpy(False)) if pa.types.is_floating(values.type) else values.to_pylist()
            doubtful = list(range(len(levels)))
        for at in doubtful:
            try:
                levels[at] = self.level(levels[at])
            except BadCell as fault:
                raise BadCell(fault.problem, at) from None
        return levels, bool(doubtful)

    def _doubtful(self, text: pa.Array) -> np.ndarray:
        """The positions of the texts that may not be their own level. Few, as a rule."""
        if len(text) <= 32:
            return np.arange(len(text))
        if self.coded and not self.kept:
            doubtful = ~matches(text, rf"\d{{{self.width}}}" if self.width else r"[1-9]\d*")
        else:
            numerals = NUMERAL.pattern if self.kept or self.width else ""
            doubtful = matches(text, rf"(?s:[{BLANKS}].*|.*[{BLANKS}])||#.*|{_DRESSED}|{numerals}") | self.coded
        if self.alike:
            usual = pa.array([spellings[0] for spellings in self.alike], text.type)
            doubtful = doubtful | ~pc.is_in(text, usual).to_numpy(zero_copy_only=False)
        return np.flatnonzero(doubtful | (pc.binary_length(text).to_numpy(False) > MAX_LEVEL_LENGTH))
