"""What the report says of each variable: its bin table, and the shape to draw."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

import numpy as np
import pyarrow as pa

from strongvar.fitting.by_hand import cells_by_hand
from strongvar.fitting.samples import Sample
from strongvar.formula import Bins, Cells, Cross, Lookup, Source, SubScore, Words, walk
from strongvar.gam.smoothers import term_matrix
from strongvar.model import Model, Variable
from strongvar.model.labels import NAMED_LEVELS, cell_labels, level_groups, some_of
from strongvar.model.lines import end_cells, errors_of, shape_of
from strongvar.report.dependence import losses_without
from strongvar.report.words import glossary
from strongvar.scorecard.card import information
from strongvar.scorecard.woe import information_value, smoothed_woe
from strongvar.training.class_weights import ClassWeights

_MOST_BINS = 300
_MOST_GRID_CELLS = 600
_MOST_ACROSS = 10
_EXAMPLES = 4
_WORDS = 15
# On the page, a group names so many of its levels.
_GROUPED_LEVELS = 20


@dataclass(frozen=True, eq=False)
class CellSums:
    """Per cell: the number of rows, their weight, and for each margin the weighted sum of what it estimates.

    Rows without a target have no `totals`.
    """

    rows: np.ndarray
    weight: np.ndarray
    totals: np.ndarray

    @classmethod
    def of(cls, sample: Sample, cells: np.ndarray, size: int) -> "CellSums":
        scored = sample.scored
        return cls.over(cells, size, scored.weight, scored.counts, scored.observed)

    @classmethod
    def over(
        cls, cells: np.ndarray, size: int, weight: np.ndarray, counts: np.ndarray | None, observed: np.ndarray
    ) -> "CellSums":
        totals = np.array([np.bincount(cells, weight * seen, size) for seen in observed]).reshape(-1, size)
        return cls(np.bincount(cells, counts, size), np.bincount(cells, weight, size), totals)

    @property
    def means(self) -> np.ndarray:
        return self.totals / np.where(self.weight > 0, self.weight, np.nan)

    def evidence(self, dispersion: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's WOE and its part of the IV, exact but where it has one class only: that gets half a row more."""
        weight, events = np.array([self.weight, self.totals[0]]) / dispersion
        woe = smoothed_woe(weight, events, 0.5 * (np.minimum(events, weight - events) <= 1e-9 * weight))
        with np.errstate(all="ignore"):
            return woe, information_value(weight, events, woe)

    def figures(self, classes: Sequence[Any]) -> dict[str, Any]:
        """The columns of a bin table. Rows of one class have no WOE."""
        found: dict[str, Any] = {"rows": self.rows.astype(float), "share": self.weight / self.weight.sum()}
        if not len(self.totals):
            return found
        if len(classes) != 2:
            return found | dict(zip([f"rate of {label}" for label in classes] or ["mean"], self.means, strict=True))
        mixed = 0 < self.totals[0].sum() < self.weight.sum() * (1 - 1e-12)
        woe, iv = np.where((self.weight > 0) & mixed, self.evidence(), np.nan)
        return found | {"event_rate": self.means[0], "woe": woe, "iv": iv}


def variable_summaries(model: Model, fitted: Sample, whole: Sample, unseen: Sample | None) -> list[dict[str, Any]]:
    """By what the model would lose without each on the `whole` population. The bins count the `fitted` rows as sampled.

    `unseen` may be seen through the model before its refit.
    """
    found = [_summary(model, at, fitted, unseen) | {"loss": x} for at, x in enumerate(losses_without(whole.few))]
    return sorted(found, key=lambda variable: (-variable["loss"], -variable["importance"]))


def _summary(model: Model, at: int, fitted: Sample, unseen: Sample | None) -> dict[str, Any]:
    variable, head = model.variables[at], fitted.head
    sums = CellSums.of(fitted, fitted.cells[at], variable.cells.size)
    values = head.scale.cell_points(variable.values) if head.scale else variable.values
    labels, share = cell_labels(variable.cells, model), sums.weight / sums.weight.sum()
    columns: dict[str, Any] = {"label": labels, "rows": sums.rows, "share": share, "values": values.T}
    columns["cell"] = range(variable.cells.size)
    columns["by_hand"] = list(map(cells_by_hand(variable).get, range(variable.cells.size)))
    columns["errors"] = errors_of(variable).T * (head.scale.factor if head.scale else 1)
    columns |= {"means": sums.means.T, "events": sums.totals[0]} | _examples(variable, fitted, model)
    if head.binary:
        card = variable.card
        woe, iv = (
            (np.array(card.woe), information(variable))
            if card
            else sums.evidence(ClassWeights.of(2, fitted.rows).dispersion)
        )
        columns["woe"], columns["iv"] = np.where((variable.shares if card else share) > 0, [woe, iv], np.nan)
    if unseen:
        # The lookups of the refit have seen these rows. Where it listed new levels instead, it has cells for them.
        same = unseen.head.variables[at].cells.size == variable.cells.size
        cells = unseen.cells[at] if same else unseen.rows.evaluator(training=False)(variable.cells)
        there = CellSums.of(unseen, cells, variable.cells.size)
        overall = there.totals[0].sum() / there.weight.sum()
        columns |= {"unseen_rows": there.rows, "unseen_mean": there.means[0]}
        columns["unseen_lift"] = there.means[0] / (overall or np.nan)
    bins = plain_rows(columns)
    shown = np.sort(np.argsort(-share, kind="stable")[:_MOST_BINS])
    if isinstance(variable.cells, Cross):  # Its grid shows the cells that no row fell in.
        shown = shown[share[shown] > 0]
    shown = shown[shown < variable.cells.size - variable.is_never_missing]
    largest, nodes = float(np.abs(values).max()), walk([variable.cells])
    groups = [(node, level_groups(node, model)) for node in nodes if isinstance(node, Cells)]
    summary = {
        "name": variable.name,
        "formula": variable.formula,
        "title": variable.title,
        "columns": list(variable.columns),
        "inputs": list(variable.inputs),
        "sentence": variable.sentence,
        "lines": int(np.count_nonzero(variable.shares)),
        "words": [_words(node, fitted.few) for node in nodes if isinstance(node, Words)],
        "members": [_members(node, fitted.few, model) for node in nodes if isinstance(node, SubScore)],
        "axes": [axis.text() for axis in variable.cells.args] if isinstance(variable.cells, Cross) else [],
        "built": not all(isinstance(node, Source | Cells) for node in nodes)
        or len(variable.inputs) > 1
        or variable.columns != variable.inputs,
        "encoded": any(isinstance(node, Lookup | Words | SubScore) for node in nodes),
        "groups": [
            {
                "axis": node.text(),
                "levels": [some_of(names, len(names)) for names in levels],
                "first_levels": [some_of(names, _GROUPED_LEVELS) for names in levels],
            }
            for node, levels in groups
            if _many(levels)
        ],
        "largest": largest,
        "decimals": 0 if head.scale else _decimals(largest) if head.link == "identity" else 3,
        "round": variable.round,
        "importance": variable.importance,
        "flag": variable.card.flag if variable.card else "",
        "glossary": glossary(variable.cells, model),
        "iv": sum(row["iv"] or 0 for row in bins) if "iv" in columns else None,
        "gain": _gain(unseen.few, at) if unseen else None,
        "bins": [bins[cell] for cell in shown],
        "unlisted": int(np.count_nonzero(share) - np.count_nonzero(share[shown])),
    }
    return summary | _shape(variable, bins, model)


def _words(words: Words, sample: Sample) -> dict[str, list[dict[str, Any]]]:
    """The terms that move the most rows the furthest, each way."""
    rows = sample.rows
    shares = (rows.weight @ term_matrix(rows.evaluator()(words.args[0]), words.terms))[:-1] / rows.weight.sum()
    found = {}
    for title, sign in (("Words that raise the sum", 1), ("Words that lower it", -1)):
        pull = sign * words.values * np.sqrt(shares)
        best = sorted(np.argsort(-pull, kind="stable")[:_WORDS].tolist(), key=lambda at: -sign * words.values[at])
        found[title] = [
            {"term": words.terms[at], "weight": float(words.values[at]), "share": float(shares[at])}
            for at in best
            if pull[at] > 0
        ]
    return found


def _members(subscore: SubScore, sample: Sample, model: Model) -> list[dict[str, Any]]:
    """By the standard deviation of what each adds, which has its weight's sign."""
    rows, found, described = sample.rows, [], model.descriptions
    for at, arg in enumerate(subscore.args):
        (name,), weight = arg.columns, float(subscore.weights[at])
        low, centre, high = (float(own[at]) for own in (subscore.lows, subscore.centres, subscore.highs))
        x = np.nan_to_num(rows.evaluator()(arg).clip(low, high) - centre)
        spread = np.average((x - np.average(x, weights=rows.weight)) ** 2, weights=rows.weight) ** 0.5
        learned = {"weight": weight, "low": low, "centre": centre, "high": high, "effect": weight * float(spread)}
        found.append({"column": name, "description": described.get(name, "")} | learned)
    return sorted(found, key=lambda member: -abs(member["effect"]))


def _many(groups: list[list[str]]) -> bool:
    """Whether a label leaves some of its group's levels unnamed."""
    return any(len(levels) > NAMED_LEVELS for levels in groups)


def _decimals(largest: float) -> int:
    """Enough for four digits of the largest contribution."""
    return max(0, 3 - math.floor(math.log10(largest))) if largest else 0


def plain_rows(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*map(_plain, columns.values()), strict=True)]


def figures_table(rows: list[dict[str, Any]]) -> pa.Table:
    """A figure that some rows lack is null there, and one that no row has is still a number."""
    keys = max(rows, key=len, default=())
    table = pa.table({key: [row.get(key) for row in rows] for key in keys})
    return table.cast(pa.schema([f.with_type(pa.float64()) if f.type == pa.null() else f for f in table.schema]))


def _plain(column: Any) -> list[Any]:
    """With None for NaN."""
    if not isinstance(column, np.ndarray):
        return list(column)
    return list(np.where(np.isfinite(column), column.astype(object), np.array(None)).tolist())


def _gain(sample: Sample, at: int) -> float | None:
    """How far the headline figure falls without the variable."""
    whole = sample.scored
    without = replace(whole, margins=whole.margins - sample.contributions[at])
    return None if whole.headline is None or without.headline is None else whole.headline - without.headline


def _examples(variable: Variable, fitted: Sample, model: Model) -> dict[str, list[str]]:
    """For a table over an encoding, the commonest levels that each bin gets at scoring."""
    bins, lookup = variable.cells, variable.cells.args[0]
    if not (isinstance(bins, Bins) and isinstance(lookup, Lookup)) or lookup.kind == "place":
        return {}
    levels, rows = lookup.cells, fitted.few.rows
    mass = np.bincount(rows.evaluator(training=False)(levels), rows.weight, levels.size)
    order = np.argsort(-mass, kind="stable")
    homes, names = bins.compute(lookup.values)[order], np.array(cell_labels(levels, model), object)[order]
    members = [names[homes == cell].tolist() for cell in range(bins.size - 1)]
    return {"examples": [*(some_of(names, _EXAMPLES) if names else "" for names in members), ""]}


def _shape(variable: Variable, bins: list[dict[str, Any]], model: Model) -> dict[str, Any]:
    cells = variable.cells
    for cell, end in enumerate(end_cells(variable).tolist()):
        if end != cell:
            bins[cell] |= {"ends": bins[end]["values"], "end_errors": bins[end]["errors"]}
    if isinstance(cells, Cross):
        used = [np.unique(column).tolist() for column in cells.combinations.T]
        if 0 < math.prod(map(len, used)) <= _MOST_GRID_CELLS:
            return {"kind": "grid", "grid": _grid(cells, used, bins, model)}
    return shape_of(variable)


def _grid(cross: Cross, used: list[list[int]], bins: list[dict[str, Any]], model: Model) -> dict[str, Any]:
    """The axes dealt to rows and columns, with None for a combination that the table does not list."""
    names = [cell_labels(axis, model) for axis in cross.args]
    axes = range(len(used))
    # Across the page go the axes with the most cells that still fit it; failing that, the narrowest.
    splits = [list(chosen) for count in axes[1:] for chosen in combinations(axes, count)] or [[]]
    widths = [math.prod(len(used[axis]) for axis in split) for split in splits]
    across = splits[min(range(len(splits)), key=lambda at: (max(widths[at], _MOST_ACROSS), -widths[at]))]
    down = sorted((axis for axis in axes if axis not in across), key=lambda axis: len(used[axis]))
    listed = {
        tuple(key): entry for key, entry in zip(cross.combinations[:, down + across].tolist(), bins, strict=False)
    }
    rows, columns = (list(product(*(used[axis] for axis in side))) for side in (down, across))

    def side(axes: list[int]) -> list[dict[str, Any]]:
        """A label spans all the cells of the axes inside it."""
        spans = (math.prod(len(used[inner]) for inner in axes[at + 1 :]) for at in range(len(axes)))
        return [
            {"name": cross.args[axis].text(), "labels": [names[axis][cell] for cell in used[axis]], "span": span}
            for axis, span in zip(axes, spans, strict=True)
        ]

    cells = [[listed.get(row + column) for column in columns] for row in rows]
    return {"down": side(down), "across": side(across), "cells": cells}
