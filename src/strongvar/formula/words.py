"""Numbers from free text. A missing text gives a missing number."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from strongvar.formula import scalar
from strongvar.formula.lookups import LARGEST
from strongvar.formula.node import Formula, Kind
from strongvar.formula.scalar import Term
from strongvar.table import Categories
from strongvar.table.prose import GAP, SEPARATORS, capitals, is_short, needle, normalised, occurrences, term_of

MOST_TERMS = 500


def texts_of(x: Categories) -> tuple[list[str], np.ndarray]:
    """The distinct texts that these rows have, and each row's position among them. A missing one is after the last."""
    used, codes = np.unique(np.where(x.codes < 0, len(x.levels), x.codes), return_inverse=True)
    return [x.levels[at] for at in used.tolist() if at < len(x.levels)], codes


def _sums(texts: Sequence[str], terms: Sequence[str], weights: np.ndarray) -> np.ndarray:
    """For each row of weights, each text's sum and then that of a missing one."""
    owners, found = occurrences(texts, terms)
    return np.array([np.append(np.bincount(owners, row[found], len(texts)), np.nan) for row in weights])


def _has(text: Term, terms: Sequence[str]) -> list[Term]:
    changes = dict.fromkeys(SEPARATORS, GAP) | capitals(terms)
    plain = scalar.call("padded", scalar.call("translate", text, data=("".join(changes), "".join(changes.values()))))
    return [scalar.call("contains", plain, data=needle(term)) for term in terms]


@dataclass(frozen=True, eq=False)
class Contains(Formula):
    """1 where the text has the word or phrase, in any letter case, and else 0."""

    term: str

    op = "contains"

    def compute(self, *values: Categories) -> np.ndarray:
        texts, codes = texts_of(values[0])
        found = pc.match_substring(normalised(pa.array(texts, pa.large_string()), [self.term]), needle(self.term))
        return np.append(np.asarray(found, float), np.nan)[codes]

    def scalar(self, *terms: Term) -> Term:
        return scalar.case([(scalar.missing(terms[0]), np.nan), (_has(terms[0], [self.term])[0], 1.0)], 0.0)

    def takes(self) -> tuple[Kind, ...]:
        return ("category",)

    def fault(self) -> str | None:
        return None if self.term and self.term == term_of(self.term) else "its term must be words in small letters"

    def text(self) -> str:
        return f"contains({self.args[0].text()}, {json.dumps(self.term, ensure_ascii=False)})"


@dataclass(frozen=True, eq=False)
class Words(Formula):
    """The sum of the `values` of those `terms` that the text has. `target_class` is the one that they speak for.

    For training rows, `held_out` has a row of weights per fold, for the `tried` terms. Neither is saved.
    """

    terms: tuple[str, ...]
    values: np.ndarray
    target_class: int | None = None
    tried: tuple[str, ...] = field(default=(), metadata={"saved": False})
    held_out: np.ndarray | None = field(default=None, metadata={"saved": False})

    op = kind = "words"

    def compute(self, *values: Categories) -> np.ndarray:
        texts, codes = texts_of(values[0])
        return _sums(texts, self.terms, self.values[None])[0, codes]

    def out_of_fold(self, folds: np.ndarray, *values: Categories) -> np.ndarray:
        assert self.held_out is not None
        texts, codes = texts_of(values[0])
        return _sums(texts, self.tried or self.terms, self.held_out)[folds, codes]

    def scalar(self, *terms: Term) -> Term:
        parts = (
            scalar.case([pair], 0.0) for pair in zip(_has(terms[0], self.terms), self.values.tolist(), strict=True)
        )
        return scalar.case([(scalar.missing(terms[0]), np.nan)], reduce(Term.__add__, parts))

    def takes(self) -> tuple[Kind, ...]:
        return ("category",)

    def fault(self) -> str | None:
        if not 0 < len({*self.terms}) == len(self.terms) <= MOST_TERMS or not all(map(is_short, self.terms)):
            return f"it needs up to {MOST_TERMS} different terms, of one or two words in small letters"
        fits = len(self.values) == len(self.terms) and (np.abs(self.values) <= LARGEST).all()
        return None if fits else "it needs a finite value for each term"

    def text(self) -> str:
        of = "" if self.target_class is None else f"class {self.target_class} by "
        return f"words({of}{self.args[0].text()})"
