"""The rows that the search does not see, which say when to stop and which round to keep."""

from dataclasses import replace

import numpy as np

from strongvar.gam.terms import Term
from strongvar.kernels.histograms import add_table
from strongvar.search.state import State
from strongvar.training.folds import lowest, oversampling_rates
from strongvar.training.rows import Rows

# Fewer rows could tell no two rounds apart.
_LEAST_HELD_OUT = 10
# In standard errors of the difference between two rounds' losses.
_CLEARLY = 1.2
# The loop stops this many rounds after its best.
_PATIENCE = 3


def split(rows: Rows, share: float, most: int, classes: bool) -> tuple[Rows, Rows]:
    """At most `most` rows to search on, in random order, and about `share` of the whole to hold out."""
    aside = rows.last(share) if share * len(rows) >= _LEAST_HELD_OUT else np.zeros(len(rows), bool)
    if aside.mean() > 0.7:  # One group or one time is most of the table.
        aside[:] = False
    return _thinned(rows, ~aside, most, classes), _thinned(rows, aside, most // 4, classes)


def _thinned(rows: Rows, among: np.ndarray, most: int, classes: bool) -> Rows:
    """Rare classes keep more of their rows, which weigh less for it. Groups stay whole instead."""
    part = np.flatnonzero(among)
    if len(part) <= most or rows.grouped or not classes:
        return rows.take(part[lowest(rows.draw[part], most)], lazily=True)
    y = rows.y[part].astype(np.intp)
    boosts = oversampling_rates(y, most)
    kept = lowest(rows.draw[part] / boosts[y], most)
    sample = rows.take(part[kept], lazily=True)
    return replace(sample, weight=sample.weight / boosts[y[kept]])


class HeldOut:
    """Keeps each round's terms and losses. `rows` may be empty."""

    def __init__(self, rows: Rows, state: State) -> None:
        self.rows, self.state = rows, state
        self.evaluate = rows.evaluator(training=False)
        self.terms: list[list[Term]] = []
        self.intercepts: list[np.ndarray] = []
        self.losses: list[np.ndarray] = []

    def measure(self) -> float | None:
        """Record the model as it stands, and return its mean loss."""
        model = self.state.model
        self.terms.append([term.copy() for term in model.codes])
        self.intercepts.append(model.intercept)
        margins = model.objective.margins(self.rows, model.intercept)
        for term in model.codes:
            add_table(self.evaluate(term.cells).astype(np.uint8), term.values, margins)
        self.losses.append(model.objective.losses(self.rows, margins))
        return float(np.average(self.losses[-1], weights=self.rows.weight)) if len(self.rows) else None

    @property
    def chosen(self) -> int:
        """The last round that did not clearly lose to the best: it had evidence from more rows than these."""
        rounds = reversed(range(len(self.losses)))
        return next(number for number in rounds if self._lead(self._best, number) <= _CLEARLY)

    @property
    def stalled(self) -> bool:
        return len(self.rows) > 0 and len(self.losses) - 1 - self._best >= _PATIENCE

    @property
    def _best(self) -> int:
        return int(np.argmin([(losses * self.rows.weight).sum() for losses in self.losses]))

    def _lead(self, number: int, other: int) -> float:
        """By how many standard errors a round beats another."""
        gaps = (self.losses[other] - self.losses[number]) * self.rows.weight
        gaps = gaps / (np.abs(gaps).max(initial=0) or 1)
        if self.rows.grouped:
            gaps = np.bincount(self.rows.group_id, gaps)
        squares = gaps**2 / self.rows.weight if self.rows.counted and not self.rows.grouped else gaps**2
        return float(gaps.sum() / (np.sqrt(squares.sum()) + 1e-300))
