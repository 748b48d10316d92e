"""A sub-score: one weighted sum of many weak columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from strongvar.formula import scalar
from strongvar.formula.arithmetic import in_pairs
from strongvar.formula.lookups import LARGEST
from strongvar.formula.node import Formula, Kind, walk
from strongvar.formula.scalar import Term

# A short text names so many members, and counts the others.
_NAMED = 3
# A weight that may not have its sign shrinks to this share of its size. The member stays, for later rows to weigh.
TRACE = 1e-9


@dataclass(frozen=True, eq=False)
class SubScore(Formula):
    """Σ weight · (member - its centre). A member is held between its low and its high, and adds 0 where it is missing.

    `target_class` is the one that the weights speak for. For training rows, `held_out` has a row of them per fold.
    """

    weights: np.ndarray
    lows: np.ndarray
    centres: np.ndarray
    highs: np.ndarray
    target_class: int | None = None
    held_out: np.ndarray | None = field(default=None, metadata={"saved": False})

    op = kind = "subscore"

    @property
    def reaches(self) -> np.ndarray:
        """How far each member can move the sum."""
        return np.asarray(np.abs(self.weights) * (self.highs - self.lows))

    @property
    def leaders(self) -> list[int]:
        """The members' positions, by their reach."""
        return list(np.argsort(-self.reaches, kind="stable").tolist())

    def held_to(self, signs: Mapping[str, int]) -> "SubScore":
        """With only a trace of a weight, of the right sign, for each of these columns whose weight has the other."""
        wanted = np.array([signs.get(arg.columns[0], 0) for arg in self.args])
        if not (wanted * self.directions() < 0).any():
            return self

        def held(weights: np.ndarray) -> np.ndarray:
            trace = wanted * np.maximum(np.abs(weights) * TRACE, np.finfo(float).tiny ** 0.5)
            return np.where((wanted != 0) & (wanted * weights <= 0), trace, weights)

        return replace(
            self, weights=held(self.weights), held_out=None if self.held_out is None else held(self.held_out)
        )

    def members(self, values: Sequence[np.ndarray]) -> list[np.ndarray]:
        """What each weight multiplies."""
        ranges = zip(values, self.lows, self.centres, self.highs, strict=True)
        return [np.nan_to_num(x.clip(low, high) - centre, copy=False) for x, low, centre, high in ranges]

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return np.asarray(in_pairs(np.add, [w * x for w, x in zip(self.weights, self.members(values), strict=True)]))

    def out_of_fold(self, folds: np.ndarray, *values: np.ndarray) -> np.ndarray:
        assert self.held_out is not None
        return np.asarray(sum(w.take(folds) * x for w, x in zip(self.held_out.T, self.members(values), strict=True)))

    def scalar(self, *terms: Term) -> Term:
        return in_pairs(Term.__add__, [self.part(at, scalar, term) for at, term in enumerate(terms)])

    def part(self, at: int, ops: Any, x: Any) -> Any:
        """What one member adds, with the builders of `scalar` or their like for arrays."""
        weight, low, centre, high = (float(own[at]) for own in (self.weights, self.lows, self.centres, self.highs))
        x = ops.fill(x, centre)
        x = ops.case([(x < low, low), (x > high, high)], x) - centre
        # Some engines refuse a plain product that underflows.
        return scalar.call("multiply", x, weight) if isinstance(x, Term) else x * weight

    def takes(self) -> tuple[Kind, ...]:
        return tuple("number" for _ in range(max(len(self.weights), 2)))

    def fault(self) -> str | None:
        learned = (self.weights, self.lows, self.centres, self.highs)
        if any(len(x) != len(self.args) or not np.isfinite(x).all() for x in learned):
            return "it needs a finite weight, low, centre and high for each member"
        if not self.reaches.sum() <= LARGEST:
            return "its sum must stay finite"
        ordered = (self.lows <= self.centres).all() and (self.centres <= self.highs).all()
        return None if ordered else "each centre must lie between its low and its high"

    def text(self) -> str:
        of = "" if self.target_class is None else f"class {self.target_class} by "
        return f"subscore({of}{', '.join(arg.text() for arg in self.args)})"

    def directions(self) -> tuple[int, ...]:
        return tuple(1 if weight >= 0 else -1 for weight in self.weights)


def short_text(formula: Formula) -> str:
    """Its text, with only the first few members of each sub-score."""
    text = formula.text()
    for node in (node for node in walk([formula]) if isinstance(node, SubScore) and len(node.args) > 2 * _NAMED):
        others = [arg.text() for arg in node.args[_NAMED:]]
        text = text.replace(f", {', '.join(others)})", f" and {len(others):,} more)")
    return text
