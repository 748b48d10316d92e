"""The rows that the search does not see, which say when to stop and which round to keep."""

from collections.abc import Sequence

import numpy as np

from strongvar.kernels.histograms import add_table
from strongvar.knobs import K
from strongvar.search.state import State
from strongvar.statistics.rows import Rows
from strongvar.statistics.terms import Term

# Fewer rows could tell no two rounds apart.
_LEAST_HELD_OUT = 10
# In standard errors of the difference between two rounds' losses.
_CLEARLY_WORSE, _SOMEWHAT_WORSE, _CLEARLY_BETTER = 1.5, 0.5, K("better", 0.7)
# The loop stops this many rounds after its best.
_PATIENCE = K("patience", 2)


def split(rows: Rows, share: float, most: int) -> tuple[Rows, Rows]:
    """At most `most` rows to search on, in random order, and about `share` of the whole to hold out."""
    order = np.argsort(rows.draw, kind="stable")
    aside = rows.last(share)[order] if share * len(rows) >= _LEAST_HELD_OUT else np.zeros(len(rows), bool)
    if aside.mean() > 0.7:  # One group or one time is most of the table.
        aside[:] = False
    return rows.take(order[~aside][:most], lazily=True), rows.take(order[aside][: most // 4], lazily=True)


class HeldOut:
    """Keeps each round's terms and losses. `rows` may be empty."""

    def __init__(self, rows: Rows, state: State) -> None:
        self.rows, self.state = rows, state
        self.evaluate = rows.evaluator(training=False)
        self.terms: list[list[Term]] = []
        self.intercepts: list[np.ndarray] = []
        self.cautions: list[float] = []
        self.losses: list[np.ndarray] = []

    def measure(self) -> float | None:
        """Record the model as it stands, and return its mean loss."""
        model = self.state.model
        self.terms.append([term.copy() for term in model.codes])
        for term in self.terms[-1]:
            term.cost = self.state.bar(term)
        self.cautions.append(self.state.caution)
        self.intercepts.append(model.intercept)
        margins = model.objective.margins(self.rows, model.intercept)
        for term in model.codes:
            add_table(self.evaluate(term.cells).astype(np.uint8), term.values, margins)
        self.losses.append(model.objective.losses(self.rows, margins))
        return float(np.average(self.losses[-1], weights=self.rows.weight)) if len(self.rows) else None

    @property
    def chosen(self) -> int:
        """The round to keep.

        Rounds at the full bar had evidence from more rows than these, so the last one stands unless it clearly lost.
        Those at a lowered bar must clearly win.
        """
        rounds = range(len(self.losses))
        cautious = self._last_good([number for number in rounds if self.cautions[number] == 1], _CLEARLY_WORSE)
        if daring := [number for number in rounds if self.cautions[number] < 1]:
            last = self._last_good(daring, _SOMEWHAT_WORSE)
            return last if self._lead(last, cautious) > _CLEARLY_BETTER else cautious
        return cautious

    @property
    def stalled(self) -> bool:
        return len(self.rows) > 0 and len(self.losses) - 1 - self._best(range(len(self.losses))) >= _PATIENCE

    def _best(self, rounds: Sequence[int]) -> int:
        return min(rounds, key=lambda number: (self.losses[number] * self.rows.weight).sum())

    def _last_good(self, rounds: list[int], errors: float) -> int:
        best = self._best(rounds)
        return next(number for number in reversed(rounds) if self._lead(best, number) <= errors)

    def _lead(self, number: int, other: int) -> float:
        """By how many standard errors a round beats another."""
        gaps = (self.losses[other] - self.losses[number]) * self.rows.weight
        if self.rows.grouped:
            gaps = np.bincount(np.unique(self.rows.draw, return_inverse=True)[1], gaps)
        squares = gaps**2 / self.rows.weight if self.rows.counted and not self.rows.grouped else gaps**2
        return float(gaps.sum() / (np.sqrt(squares.sum()) + 1e-300))
