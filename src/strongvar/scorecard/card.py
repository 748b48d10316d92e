"""A scorecard as tables: its variables, and the points of each bin."""

from dataclasses import replace
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.fitting.by_hand import cells_by_hand
from strongvar.formula import Divide, walk
from strongvar.formula.groups import ordinary_cells
from strongvar.model import Model, Scale, Variable
from strongvar.model.head import CardStats
from strongvar.model.labels import cell_labels
from strongvar.scorecard.woe import information_value

WOE_DEFINITION = "WOE is ln(share of events / share of non-events), smoothed a little so that it is always finite."


def scale_of(model: Model) -> Scale:
    if model.head is None or model.head.scale is None:
        raise InputError("this model is no scorecard: it has no points")
    if any(variable.card is None for variable in model.variables):
        raise InputError("this scorecard lacks the statistics of its bins, so it can only score")
    return model.head.scale


def stats_of(variable: Variable) -> CardStats:
    assert variable.card is not None
    return variable.card


def with_stats(variable: Variable, coefficient: float, woe: np.ndarray, event_rate: np.ndarray) -> Variable:
    (coefficient,), woes, rates = (tuple(np.round(x, 9).tolist()) for x in ([coefficient], woe, event_rate))
    return replace(variable, card=replace(stats_of(variable), coefficient=coefficient, woe=woes, event_rate=rates))


def card_rows(model: Model) -> list[dict[str, Any]]:
    """The base points, then every bin. A row's total is the base points plus those of its bin in each variable."""
    scale = scale_of(model)
    assert model.head is not None
    rows = [_row("base points", "", scale.base_points(model.head.intercept[0]), 1.0, None, None, "")]
    for variable in model.variables:
        facts, points = stats_of(variable), scale.cell_points(variable.values[0])
        worst = int(scale.cell_points(variable.learned_values).min())
        for at, words in enumerate(cell_labels(variable.cells, model)):
            if share := float(variable.shares[at]):
                note = facts.flag if at < ordinary_cells(variable.cells) else ""
                earned, rate, woe = int(points[at]), facts.event_rate[at], facts.woe[at]
            elif at < ordinary_cells(variable.cells):
                earned, rate, woe, note = int(points[at]), None, None, "no training rows"
            elif variable.is_never_missing and model.unseen == "neutral":
                continue
            else:
                earned = {"neutral": int(points[at]), "worst": worst, "error": None}[model.unseen]  # type: ignore[assignment]
                rate, woe, note = None, None, f"not in training: {model.unseen}"
            if share or model.unseen == "neutral":
                note = cells_by_hand(variable).get(at, note)
            rows.append(_row(variable.name, words, earned, share, rate, woe, note))
        for ratio in (node for node in walk([variable.cells]) if isinstance(node, Divide) and node.sign):
            words = f"{ratio.args[1].text()} {'<' if ratio.sign > 0 else '>'} 0"
            earned = {"neutral": 0, "worst": worst, "error": None}[model.unseen]  # type: ignore[assignment]
            rows.append(_row(variable.name, words, earned, 0.0, None, None, f"not in training: {model.unseen}"))
    return rows


def variable_rows(model: Model) -> list[dict[str, Any]]:
    scale, rows = scale_of(model), []
    for variable in model.variables:
        facts, points = stats_of(variable), scale.cell_points(variable.learned_values)
        rows.append(
            {
                "variable": variable.name,
                "columns": ", ".join(variable.columns),
                "bins": ordinary_cells(variable.cells),
                "trend": facts.trend,
                "flag": facts.flag,
                "coefficient": facts.coefficient,
                "iv": float(information(variable).sum()),
                "importance": variable.importance,
                "least_points": int(points.min()),
                "most_points": int(points.max()),
            }
        )
    return rows


def information(variable: Variable) -> np.ndarray:
    """Each bin's part of the IV."""
    events = variable.shares * stats_of(variable).event_rate
    return information_value(variable.shares, events, np.array(stats_of(variable).woe))


def _row(*values: Any) -> dict[str, Any]:
    return dict(zip(("variable", "bin", "points", "share", "event_rate", "woe", "note"), values, strict=True))
