"""Whether one score is better than another on the same rows, beyond chance."""

from typing import Any

import numpy as np

from strongvar.gam.families import family_of
from strongvar.gam.metrics import Ranking, Scored, ranks
from strongvar.training.rows import Rows


def headline_error(scored: Scored, rows: Rows, other: Scored | None = None) -> float:
    """The standard error of the headline figure, or of its difference from the other's. For an AUC it is DeLong's."""
    return rows.sum_variance(rows.exposed(_influence(scored) - (0 if other is None else _influence(other)))) ** 0.5


def precision_error(scored: Scored, rows: Rows, other: Scored | None = None, amounts: Any = 1.0) -> float:
    """The standard error of the average precision, or of its difference from the other's, by the delta method."""
    moves = _precision_influence(scored, amounts) - (0 if other is None else _precision_influence(other, amounts))
    return rows.sum_variance(moves) ** 0.5


def _precision_influence(scored: Scored, amounts: Any) -> np.ndarray:
    """A row moves the precision at its own score and at every lower one. An event also adds its own to the average."""
    event, rank = scored.y == 1, ranks(scored.margins[0])
    ranking = Ranking.of(scored.margins[0], event, scored.weight * amounts)
    assert ranking is not None
    above, precision = (ranking.events + ranking.others).cumsum(), ranking.precision
    pull = ranking.events / np.where(above > 0, above, 1)
    up, down = (x[::-1].cumsum()[::-1] for x in (pull * (1 - precision), pull * precision))
    moves = np.where(event, (precision - ranking.average_precision + up)[rank], -down[rank])
    return np.asarray(moves * amounts / ranking.events.sum())


def _influence(scored: Scored) -> np.ndarray:
    """How far a unit of each row's weight moves the figure."""
    if not scored.head.classes:
        family = family_of(scored.head)
        spreads = family.losses(scored.y, family.start(scored.y, scored.weight)[:, None])
        return np.asarray(((1 - (scored.headline or 0)) * spreads - scored.losses) / (spreads @ scored.weight or 1))
    scores = scored.expected if scored.head.multiclass else scored.margins
    sides = zip(scores, scored.observed, scored.rankings, strict=True)
    return np.asarray(
        np.mean([_placements(x, seen == 1, ranking) for x, seen, ranking in sides if ranking] or [0 * scored.y], axis=0)
    )


def _placements(score: np.ndarray, event: np.ndarray, ranking: Ranking) -> np.ndarray:
    rank = ranks(score)
    above, below = (ranking.caught[1:] + ranking.caught[:-1]) / 2, 1 - (ranking.false[1:] + ranking.false[:-1]) / 2
    return np.where(
        event, (below[rank] - ranking.auc) / ranking.events.sum(), (above[rank] - ranking.auc) / ranking.others.sum()
    )
