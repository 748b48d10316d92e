"""Whether one score is better than another on the same rows, beyond chance."""

import numpy as np

from strongvar.gam.families import family_of
from strongvar.gam.metrics import Ranking, Scored
from strongvar.training.rows import Rows


def headline_error(scored: Scored, rows: Rows, other: Scored | None = None) -> float:
    """The standard error of the headline figure, or of its difference from the other's. For an AUC it is DeLong's."""
    return rows.sum_variance(rows.exposed(_influence(scored) - (0 if other is None else _influence(other)))) ** 0.5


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
    _, rank = np.unique(-score.round(11), return_inverse=True)
    above, below = (ranking.caught[1:] + ranking.caught[:-1]) / 2, 1 - (ranking.false[1:] + ranking.false[:-1]) / 2
    return np.where(
        event, (below[rank] - ranking.auc) / ranking.events.sum(), (above[rank] - ranking.auc) / ranking.others.sum()
    )
