"""How well the highest scores find rare events: by rows and, given each row's amount, by money."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from strongvar.errors import InputError
from strongvar.gam.metrics import Ranking, Scored
from strongvar.model.record import Figures
from strongvar.table.text import brief

if TYPE_CHECKING:  # Monitoring gives these figures too, and must not load the kernels.
    from strongvar.training.rows import Rows

AVERAGE_PRECISION = "average precision"
BY_AMOUNT = " by amount"


@dataclass(frozen=True)
class Alerts:
    """Where the figures are read. The `queue` is a share of the rows or, from 1, their number."""

    false_positive_rate: float = 0.01
    queue: float = 0.005
    amount_column: str | None = None

    @property
    def rate_words(self) -> str:
        return f"{100 * self.false_positive_rate:.6g}% FPR"

    @property
    def queue_words(self) -> str:
        return f"top {100 * self.queue:.6g}%" if self.queue < 1 else f"top {self.queue:.0f}"

    @property
    def names(self) -> list[str]:
        plain = [AVERAGE_PRECISION, f"recall at {self.rate_words}", f"precision in {self.queue_words}"]
        return plain if self.amount_column is None else [*plain, *(name + BY_AMOUNT for name in plain)]

    def queue_share(self, scored: Scored, rows: Rows | None) -> float:
        """Where the rows are a sample of a larger table, a number of rows is of that table."""
        if self.queue < 1:
            return self.queue
        sampled = 1.0 if rows is None or rows.counted else rows.fraction
        return min(self.queue * sampled / float(scored.counts.sum()), 1.0)

    def amounts(self, rows: Rows | None) -> np.ndarray | None:
        """None if these rows have no such column. A blank, a special code and a refund put nothing at stake."""
        name = self.amount_column
        if name is None or rows is None or name not in rows.table.columns:
            return None
        if (column := rows.table.columns[name]).kind != "number":
            raise InputError(f"`amount_column` must be a column of numbers, but {brief(name)} is a {column.kind}")
        x = rows.table.numbers(name)
        return np.where(np.isfinite(x) & (x > 0) & ~np.isin(x, column.special), x, 0.0)

    def figures(self, scored: Scored, rows: Rows | None = None) -> Figures:
        """By amount, the same rows raise the alerts, and each counts for its amount."""
        (ranking,), amounts = scored.rankings, self.amounts(rows)
        if ranking is None:
            return dict.fromkeys(self.names)
        at_rate = _taken(ranking.others, self.false_positive_rate)
        queued = _taken(ranking.events + ranking.others, self.queue_share(scored, rows))
        values: list[float | None] = []
        for side in (ranking,) if amounts is None else (ranking, by_amount(scored, amounts)):
            if side is None:
                break
            in_queue = queued @ (side.events + side.others)
            precision = float(queued @ side.events / in_queue) if in_queue else None
            values += [side.average_precision, float(at_rate @ side.events / side.events.sum()), precision]
        return dict.fromkeys(self.names) | dict(zip(self.names, values, strict=False))

    def leading(self, others: Figures, scored: Scored, rows: Rows | None = None) -> Figures:
        """Its figures before the others, and after the number of rows."""
        return {"rows": others["rows"]} | self.figures(scored, rows) | others


def by_amount(scored: Scored, amounts: np.ndarray) -> Ranking | None:
    """None if no event has an amount."""
    ranking = Ranking.of(scored.margins[0], scored.y == 1, scored.weight * amounts)
    return ranking if ranking and ranking.events.any() else None


def _taken(mass: np.ndarray, share: float) -> np.ndarray:
    """How much of each score's rows is taken, from the highest down, to reach this share of the mass.

    Rows that tie at the end are taken in part, which is what breaking the tie at random gives on average.
    """
    room = share * mass.sum() - (mass.cumsum() - mass)
    whole = (room >= -1e-12 * mass.sum()).astype(float)
    return np.asarray(np.divide(room, mass, out=whole, where=mass > 0).clip(0, 1))
