"""The curves and tables that show how good one sample's scores are."""

from typing import Any

import numpy as np

from strongvar.fitting.baseline import band_cuts
from strongvar.gam.metrics import Ranking, Scored

# Plots and the columns of tables show this many classes, the commonest.
_MOST_CLASSES = 10
_CURVE_POINTS = 150


def performance(scored: Scored, design_effect: float = 1.0) -> dict[str, Any]:
    """So many rows, the `design_effect`, are worth one that is independent."""
    if scored.head.multiclass:
        return _of_classes(scored)
    found: dict[str, Any] = {"deciles": _deciles(scored, scored.expected[0], scored.y)}
    if not scored.head.classes and scored.head.link != "identity":
        weight, total = scored.lorenz
        at = np.unique((weight + total).searchsorted(np.linspace(0, weight[-1] + total[-1], _CURVE_POINTS)))
        return found | {"lorenz": {"weight": weight[at].tolist(), "total": total[at].tolist()}}
    if not scored.head.classes:
        errors = scored.y - scored.expected[0]
        low, high = np.quantile(errors, [0.005, 0.995])
        edges = np.linspace(low, high, 41) if high - low > 1e-9 * abs(high) else low + np.linspace(-1, 1, 42)
        shares = np.histogram(errors, edges, weights=scored.weight)[0] / scored.weight.sum()
        return found | {"errors": {"edges": edges.tolist(), "shares": shares.tolist()}}
    (ranking,) = scored.rankings
    if ranking is None:
        return found
    sides = [scored.take(scored.y == side).effective_rows / design_effect for side in (1, 0)]
    return found | {"curves": curves(ranking), "auc_error": ranking.auc_error(*sides) if min(sides) >= 10 else None}


def shown_classes(scored: Scored) -> list[int]:
    return sorted(np.argsort(-(scored.observed * scored.weight).sum(axis=1), kind="stable")[:_MOST_CLASSES].tolist())


def curves(ranking: Ranking) -> dict[str, list[float]]:
    """The shares of the events, of the other rows and of all rows that lie above each of some scores."""
    rows = np.append(0, (ranking.events + ranking.others).cumsum())
    way = ranking.caught + ranking.false
    at = np.unique(way.searchsorted(np.linspace(0, way[-1], _CURVE_POINTS)))
    shares = {"events": ranking.caught, "others": ranking.false, "rows": rows / rows[-1]}
    return {name: values[at].tolist() for name, values in shares.items()}


def precision_curve(ranking: Ranking) -> dict[str, list[float]]:
    """The recall and the precision at some scores, spread evenly over the recall."""
    recall = ranking.caught[1:]
    at = np.unique(recall.searchsorted(np.linspace(1e-9, recall[-1], _CURVE_POINTS)))
    return {"recall": recall[at].tolist(), "precision": ranking.precision[at].tolist()}


def _deciles(scored: Scored, expected: np.ndarray, observed: np.ndarray) -> list[dict[str, Any]]:
    """From the highest scores down. Rows with equal scores stay together."""
    cuts, overall, scale = band_cuts(expected, scored.weight), scored.mean(observed), scored.head.scale
    band, deciles, caught = cuts.searchsorted(expected, side="right"), [], 0.0
    for inside in (band == number for number in range(len(cuts), -1, -1)):
        part = scored.take(inside)
        mean = part.mean(observed[inside])
        lift = mean / overall if overall > 0 else None
        caught += (lift or 0) * float(part.weight.sum() / scored.weight.sum())
        points = np.rint(scale.offset - scale.factor * part.margins[0]) if scale else None
        deciles.append(
            {
                "low": float(expected[inside].min()),
                "high": float(expected[inside].max()),
                "points": None if points is None else [int(points.min()), int(points.max())],
                "rows": round(part.counts.sum()),
                "expected": part.mean(expected[inside]),
                "observed": mean,
                "lift": lift,
                "caught": caught,
            }
        )
    return deciles


def _of_classes(scored: Scored) -> dict[str, Any]:
    count, actual, guess = len(scored.margins), scored.y.astype(np.intp), scored.margins.argmax(axis=0)
    confusion = np.bincount(actual * count + guess, scored.weight, count**2).reshape(count, count)
    rows, classes = np.bincount(actual, scored.counts, count), []
    for at, (label, ranking) in enumerate(zip(scored.head.classes, scored.rankings, strict=True)):
        had, called = confusion[at].sum(), confusion[:, at].sum()
        classes.append(
            {
                "label": str(label),
                "rows": round(rows[at]),
                "auc": ranking.auc if ranking else None,
                "recall": float(confusion[at, at] / had) if had else None,
                "precision": float(confusion[at, at] / called) if called else None,
                "called": (confusion[at] / (had or 1)).tolist(),
                "curves": curves(ranking) if ranking else None,
            }
        )
    # Calibration is of the predicted class: how sure the model is, against how often it is right.
    return {"classes": classes, "deciles": _deciles(scored, scored.expected.max(axis=0), guess == actual)}
