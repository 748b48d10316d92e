"""Operators that put each row in exactly one numbered cell. Tables and lookups hold one value per cell."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, repeat
from unicodedata import normalize

import numpy as np

from strongvar.formula import scalar
from strongvar.formula.node import Formula, Kind
from strongvar.formula.ranks import positions, ranks
from strongvar.formula.scalar import Term
from strongvar.table import Categories
from strongvar.table.levels import MOST_LOOSE, has_other_spellings, unstopped
from strongvar.table.scalars import folded

_DENSE_KEYS = 1 << 16
# Keys stay exact in engines that hold them as floats.
_LARGEST_KEY = 1 << 53


class Cells(Formula):
    gives = "cell"

    @property
    def size(self) -> int:
        raise NotImplementedError

    def labels(self) -> list[str]:
        """Each cell in words."""
        raise NotImplementedError

    def text(self) -> str:
        return self.args[0].text()


@dataclass(frozen=True, eq=False)
class Bins(Cells):
    """A number's cells: the intervals [a, b) between the rising cuts, then each special code, then missing."""

    cuts: np.ndarray
    special: tuple[float, ...] = ()

    op = "bins"

    @property
    def intervals(self) -> int:
        return len(self.cuts) + 1

    @property
    def size(self) -> int:
        return self.intervals + len(self.special) + 1

    def compute(self, *values: np.ndarray) -> np.ndarray:
        (x,) = values
        cells = ranks(self.cuts, x)
        for cell, code in enumerate(self.special, self.intervals):
            cells[x == code] = cell
        cells[np.isnan(x)] = self.size - 1
        return cells

    def scalar(self, *terms: Term) -> Term:
        (x,) = terms
        codes = [(scalar.equal(x, float(code)), cell) for cell, code in enumerate(self.special, self.intervals)]
        return scalar.case([(scalar.missing(x), self.size - 1), *codes], scalar.interval(x, self.cuts.tolist()))

    def fault(self) -> str | None:
        if np.isnan(self.cuts).any() or (self.cuts[1:] <= self.cuts[:-1]).any():
            return "its cuts must rise"
        return None if len(set(self.special)) == len(self.special) else "a special code is listed twice"

    def labels(self) -> list[str]:
        intervals = interval_labels(map(exactly, self.cuts))
        if self.args[0].is_condition:
            no, yes = self.cuts.searchsorted([0.0, 1.0], side="right")
            intervals[no], intervals[yes] = "no", "no or yes" if no == yes else "yes"
        return [*intervals, *(f"= {exactly(code)}" for code in self.special), "missing"]

    def directions(self) -> tuple[int, ...]:
        return (1,)


@dataclass(frozen=True, eq=False)
class Levels(Cells):
    """A category's cells: each listed level, then missing, then every other level.

    `rare` has the positions of the levels that few training rows held. Those may be people, so no report names them.
    If `loose`, a level that is not listed is the one that it differs from only in its `folded` form, if just one does.
    """

    levels: tuple[str, ...]
    rare: tuple[int, ...] = ()
    loose: bool = True

    op = "levels"

    @property
    def size(self) -> int:
        return len(self.levels) + 2

    @cached_property
    def positions(self) -> dict[str, int]:
        return {level: cell for cell, level in enumerate(self.levels)}

    @cached_property
    def _by_form(self) -> dict[str, int]:
        """Many levels are ids, in which letter case may count."""
        forms = list(map(folded, self.levels)) if self.loose and len(self.levels) <= MOST_LOOSE else []
        counts = Counter(forms)
        return {form: cell for cell, form in enumerate(forms) if counts[form] == 1 and has_other_spellings(form)}

    def cells_of(self, levels: Sequence[str]) -> np.ndarray:
        """The cell of each of these levels, then of missing: the table to look a column's codes up in."""
        find, missing, other = self.positions.get, self.size - 2, self.size - 1
        cells = np.append(np.fromiter(map(find, levels, repeat(other)), int), missing)
        for at in np.flatnonzero(cells == other).tolist() if self._by_form else ():
            cells[at] = self._by_form.get(folded(levels[at]), other)
        return cells

    def mistyped(self, x: Categories) -> dict[str, str]:
        """The unlisted levels of these rows that are a listed one but for a stop or a comma at the end."""
        if not self._by_form:
            return {}
        unlisted = (x.levels[code] for code in np.unique(x.codes[self.compute(x) == self.size - 1]))
        cells = {level: self._by_form.get(folded(unstopped(level))) for level in unlisted}
        return {level: self.levels[cell] for level, cell in cells.items() if cell is not None and cell not in self.rare}

    def compute(self, *values: Categories) -> np.ndarray:
        (x,) = values
        return self.cells_of(x.levels).take(x.codes)

    def scalar(self, *terms: Term) -> Term:
        return self.as_read(terms[0], (), ())

    def as_read(self, x: Term, blanks: Sequence[str], alike: Sequence[Sequence[str]]) -> Term:
        """The portable form, in which the `blanks` are missing too, and `alike` spellings are the first one's level."""
        cells = self.positions | dict.fromkeys(blanks, self.size - 2)
        loose = {self.levels[cell]: cell for cell in self._by_form.values()}
        for spellings, found in zip(alike, self.cells_of([own[0] for own in alike]).tolist(), strict=False):
            if (cell := cells.get(spellings[0], found)) != self.size - 1:
                cells |= dict.fromkeys(spellings, cell)
                loose |= {text: cell for text in spellings if has_other_spellings(folded(text))}
        # Engines fold less than Python does, and differ beyond ASCII. So they are given each usual case of a level.
        forms = {
            form: cell
            for level, cell in loose.items()
            for own in [folded(level)]
            for text in (level, level.upper(), level.title())
            for plain in [text.replace("\u00a0", " ")]
            for form in (own, plain.lower(), plain.encode().lower().decode(), normalize("NFD", plain).lower())
            if folded(form) == own
        }
        otherwise = scalar.find(scalar.call("folded", x), forms, self.size - 1)
        return scalar.case([(scalar.missing(x), self.size - 2)], scalar.find(x, cells, otherwise))

    def takes(self) -> tuple[Kind, ...]:
        return ("category",)

    def fault(self) -> str | None:
        if self.rare and not 0 <= min(self.rare) <= max(self.rare) < len(self.levels):
            return "its rare levels must be among its levels"
        return None if len(self.positions) == len(self.levels) else "a level is listed twice"

    def labels(self) -> list[str]:
        rest = ["missing", "other"]
        return [*(f'"{level}"' if level in rest else level for level in self.levels), *rest]


@dataclass(frozen=True, eq=False)
class Cross(Cells):
    """One cell for each listed combination of the arguments' cells, then one for every other combination.

    `combinations` has a row per cell and a column per argument. Its rows are distinct and sorted.
    """

    args: tuple[Cells, ...]
    combinations: np.ndarray = field(metadata={"array": (int, 2)})

    op = "cross"

    def __post_init__(self) -> None:
        if not len(self.combinations):
            object.__setattr__(self, "combinations", np.empty((0, len(self.args)), np.int64))

    @property
    def size(self) -> int:
        return len(self.combinations) + 1

    @cached_property
    def _keying(self) -> tuple[list[np.ndarray | None], np.ndarray, int]:
        """A combination's key has its cells as digits. Where that would grow too long, the digits so far are
        replaced by their position among the listed prefixes. Gives those per axis, the listed keys, and their span.
        """
        prefixes: list[np.ndarray | None] = []
        listed, span = self.combinations[:, 0].astype(np.int64), self.args[0].size
        for axis, arg in enumerate(self.args[1:], 1):
            shortened = None
            if span * arg.size > _LARGEST_KEY:
                shortened, listed = np.unique(listed, return_inverse=True)
                span = len(shortened) + 1
            prefixes.append(shortened)
            listed, span = listed * arg.size + self.combinations[:, axis], span * arg.size
        return prefixes, listed, span

    @cached_property
    def _grid(self) -> np.ndarray:
        _, listed, span = self._keying
        cells = np.full(span, self.size - 1)
        cells[listed] = np.arange(len(listed))
        return cells

    def compute(self, *values: np.ndarray) -> np.ndarray:
        prefixes, listed, span = self._keying
        keys = values[0].astype(np.int64, copy=False)
        for arg, cells, shortened in zip(self.args[1:], values[1:], prefixes, strict=True):
            keys = (keys if shortened is None else positions(shortened, keys)) * arg.size + cells
        return positions(listed, keys) if span > _DENSE_KEYS else self._grid.take(keys)

    def scalar(self, *terms: Term) -> Term:
        def position(key: Term, ordered: np.ndarray) -> Term:
            return scalar.find(key, {known: at for at, known in enumerate(ordered.tolist())}, len(ordered))

        prefixes, listed, span = self._keying
        key = terms[0]
        for arg, cell, shortened in zip(self.args[1:], terms[1:], prefixes, strict=True):
            key = scalar.call("pair", key if shortened is None else position(key, shortened), cell, data=arg.size)
        if span == len(listed):
            return key
        return scalar.element(key, self._grid.tolist()) if span <= 2 * len(listed) else position(key, listed)

    def takes(self) -> tuple[Kind, ...]:
        return tuple("cell" for _ in range(max(len(self.args), 1)))

    def fault(self) -> str | None:
        sizes = [arg.size for arg in self.args]
        if self.combinations.shape[1] != len(sizes) or ((self.combinations < 0) | (self.combinations >= sizes)).any():
            return "each combination needs one cell of every argument"
        return None if (np.diff(self._keying[1]) > 0).all() else "its combinations must be distinct and sorted"

    def labels(self) -> list[str]:
        parts = [arg.labels() for arg in self.args]
        rows = self.combinations.tolist()
        return [*(" & ".join(part[cell] for part, cell in zip(parts, row, strict=True)) for row in rows), "other"]

    def text(self) -> str:
        return f"cross({', '.join(arg.text() for arg in self.args)})"


def interval_labels(cuts: Iterable[str]) -> list[str]:
    return [f"[{a}, {b})" for a, b in pairwise(["-inf", *cuts, "inf"])]


def exactly(number: float) -> str:
    """Text that reads back as this very number, so that a value on a cut is on the side that the label says."""
    short = f"{number:.10g}"
    return short if float(short) == number else repr(float(number))
