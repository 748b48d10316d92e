"""What a model's scores look like on rows like its training rows, kept in the model for monitoring."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from strongvar.formula import Evaluator, Formula, Lookup, Words, is_out_of_fold, walk
from strongvar.model import Head, Model

if TYPE_CHECKING:  # Monitoring reads baselines, and must not load the kernels.
    from strongvar.training.rows import Rows

# Deciles from this many rows are off by a PSI of about 0.001.
_ROWS = 8000
_BANDS = 10
_COMMON_LEVEL = 10
_LATEST = 0.25


def with_baseline(model: Model, rows: "Rows", class_shares: np.ndarray | None = None) -> Model:
    """The model with `about["baseline"]`, from its training rows or a sample of them.

    `cuts` are the deciles of each expectation. `new` has the shares that new rows will have between them, and in the
    cells of the variables whose own `shares` do not tell. New rows differ from the training rows where the model has
    learned lookups, as some levels are new to it, and where the population has other `class_shares`. `seen` then has
    the same for the training rows themselves, scored again.
    """
    head = model.head
    assert head is not None
    learned = [variable for variable in head.variables if out_of_fold([variable.cells])]
    listed = learned if class_shares is None else head.variables
    few = latest = few_of(rows)
    if learned and rows.time is not None:
        # Early rows had little to learn from, so most levels were new to them.
        latest = few_of(rows.take(np.flatnonzero(rows.time >= np.quantile(rows.time, 1 - _LATEST)), lazily=True))
    latest = at_shares(latest, class_shares)
    views = {"new": (latest, as_if_new(latest, model.formulas))}
    if listed:
        views["seen"] = (few, few.evaluator(training=False))
    scores = {name: head.expected(margins_of(head, *view)) for name, view in views.items()}
    cuts, weight = [band_cuts(score, latest.weight) for score in scores["new"]], latest.weight
    baseline: dict[str, Any] = {
        "rows": round(weight.sum() if rows.counted else weight.sum() ** 2 / (weight**2).sum()),
        "cuts": [deciles.tolist() for deciles in cuts],
    }
    for name, (part, evaluate) in views.items():
        bands = zip(cuts, scores[name], strict=True)
        baseline[name] = {
            "scores": [_shares(at.searchsorted(score, side="right"), part, len(at) + 1) for at, score in bands],
            "variables": {v.name: _shares(evaluate(v.cells), part, v.cells.size) for v in listed},
        }
    return replace(model, about=model.about | {"baseline": baseline})


def trained_rows(model: Model) -> float:
    """A file of format 1 tells this only up to the 8,000 rows of its baseline."""
    return max(float(model.about.get("rows") or model.about.get("baseline", {}).get("rows", 0)), 1.0)


def at_shares(rows: "Rows", class_shares: np.ndarray | None) -> "Rows":
    """The rows, weighted so that each class has its share of the population."""
    if class_shares is None:
        return rows
    classes = rows.y.astype(np.intp)
    sampled = np.bincount(classes, rows.weight)[classes] / rows.weight.sum()
    return replace(rows, weight=rows.weight * class_shares[classes] / sampled)


def as_if_new(rows: "Rows", formulas: Sequence[Formula]) -> Evaluator:
    """Gives training rows the values that new rows like them will get.

    For a rare level that is the out-of-fold value. A common level's rows will all get its one frozen value, whereas
    its out-of-fold values scatter over the bins nearby.
    """
    evaluate = rows.evaluator()
    for lookup in (node for node in out_of_fold(formulas) if isinstance(node, Lookup)):
        cells, held_out = evaluate(lookup.args[0]), evaluate(lookup)
        common = np.bincount(cells, rows.weight if rows.counted else None)[cells] >= _COMMON_LEVEL
        evaluate.known[lookup] = np.where(common & (rows.counted | ~np.isnan(held_out)), lookup.values[cells], held_out)
    return evaluate


def margins_of(head: Head, rows: "Rows", evaluate: Evaluator) -> np.ndarray:
    """A row per margin."""
    margins = head.intercept[:, None] + (np.zeros(len(rows)) if rows.offset is None else rows.offset)
    for variable in head.variables:
        for margin, table in zip(margins, variable.tables, strict=True):
            margin += table.compute(*map(evaluate, table.args))
    return margins


def band_cuts(score: np.ndarray, weight: np.ndarray, bands: int = _BANDS) -> np.ndarray:
    """Cuts into bands of about equal weight. They lie in gaps, so that rounding cannot move a tie across one."""
    order = np.argsort(score)
    ordered, below = score[order], weight[order].cumsum()
    gaps = np.flatnonzero(np.diff(ordered) > 1e-9 * np.abs(ordered[1:]))
    if not len(gaps):
        return np.zeros(0)
    wanted = below[-1] * np.arange(1, bands) / bands
    chosen = gaps[np.unique(np.interp(wanted, below[gaps], np.arange(len(gaps))).round().astype(int))]
    return np.asarray(ordered[chosen] / 2 + ordered[chosen + 1] / 2)


def out_of_fold(formulas: Sequence[Formula]) -> list[Formula]:
    """The nodes that give training rows other values than at scoring."""
    return [node for node in walk(formulas) if is_out_of_fold(node)]


def has_lookups(formulas: Sequence[Formula]) -> bool:
    """Whether they did when they were fitted, even if they have been saved and loaded since."""
    return any(
        isinstance(node, Words) or (isinstance(node, Lookup) and node.statistic and node.kind != "order")
        for node in walk(formulas)
    )


def few_of(rows: "Rows") -> "Rows":
    if len(rows) <= _ROWS or rows.grouped or rows.counted:
        return rows
    return rows.take(np.flatnonzero(rows.draw <= np.partition(rows.draw, _ROWS)[_ROWS]), lazily=True)


def _shares(cells: np.ndarray, rows: "Rows", size: int) -> list[float]:
    return list((np.bincount(cells, rows.weight, size) / rows.weight.sum()).round(6).tolist())
