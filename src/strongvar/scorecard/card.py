"""A scorecard as tables: its variables, and the points of each bin."""

from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.formula import Bins, Source
from strongvar.formula.groups import bounds, ordinary_cells
from strongvar.model import Model, Scale, Variable
from strongvar.search.bins_file import moment

WOE_DEFINITION = "WOE is ln(share of events / share of non-events), smoothed a little so that it is always finite."


def scale_of(model: Model) -> Scale:
    if model.head is None or model.head.scale is None:
        raise InputError("this model is no scorecard: it has no points")
    return model.head.scale


def card_rows(model: Model) -> list[dict[str, Any]]:
    """The base points, then every bin. A row's total is the base points plus those of its bin in each variable."""
    scale = scale_of(model)
    assert model.head is not None
    rows = [_row("base points", "", scale.base_points(model.head.intercept[0]), 1.0, None, None, "")]
    for variable in model.variables:
        facts, points = variable.smoothing, scale.cell_points(variable.values[0])
        worst = int(scale.cell_points(variable.learned_values).min())
        for at, words in enumerate(bin_words(variable, model)):
            if share := float(variable.shares[at]):
                note = facts["flag"] if at < ordinary_cells(variable.cells) else ""
                earned, rate, woe = int(points[at]), facts["event_rate"][at], facts["woe"][at]
            elif at < ordinary_cells(variable.cells):
                earned, rate, woe, note = int(points[at]), None, None, "no training rows"
            else:
                earned = {"neutral": int(points[at]), "worst": worst, "error": None}[model.unseen]  # type: ignore[assignment]
                rate, woe, note = None, None, f"not in training: {model.unseen}"
            rows.append(_row(variable.name, words, earned, share, rate, woe, note))
    return rows


def variable_rows(model: Model) -> list[dict[str, Any]]:
    scale, rows = scale_of(model), []
    for variable in model.variables:
        facts, points = variable.smoothing, scale.cell_points(variable.learned_values)
        events = variable.shares * facts["event_rate"]
        others = variable.shares - events
        rows.append(
            {
                "variable": variable.name,
                "columns": ", ".join(variable.columns),
                "bins": ordinary_cells(variable.cells),
                "trend": facts["trend"],
                "flag": facts["flag"],
                "coefficient": facts["coefficient"],
                "iv": float((events / events.sum() - others / others.sum()) @ np.array(facts["woe"])),
                "importance": variable.importance,
                "least_points": int(points.min()),
                "most_points": int(points.max()),
            }
        )
    return rows


def bin_words(variable: Variable, model: Model) -> list[str]:
    """The cells' labels, with a date's cuts as dates."""
    cells, labels = variable.cells, variable.cells.labels()
    inner = cells.args[0]
    dated = isinstance(inner, Source) and any(c.name == inner.name and c.kind == "date" for c in model.columns)
    if dated and isinstance(cells, Bins):
        for at in range(cells.intervals):
            low, high = (moment(end) if np.isfinite(end) else str(end) for end in bounds(cells, np.array([at])))
            labels[at] = f"[{low}, {high})"
    return labels


def _row(*values: Any) -> dict[str, Any]:
    return dict(zip(("variable", "bin", "points", "share", "event_rate", "woe", "note"), values, strict=True))
