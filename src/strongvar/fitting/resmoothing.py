"""Learning a model's maps, and the weights of its words and sub-scores, again, on other rows."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from strongvar.fitting.baseline import margins_of
from strongvar.formula import Lookup, SubScore, Tiles, Words, walk
from strongvar.gam.objective import Objective
from strongvar.gam.smoothers import (
    member_matrix,
    relearned_subscore,
    relearned_words,
    smoothed_place,
    sums_by_part,
    term_matrix,
    tile_sums,
)
from strongvar.model import Head
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows

Smoothed = Lookup | Words | SubScore


def learned_field(node: Smoothed) -> str:
    """The name of the field that its `held_out` has other versions of."""
    return "weights" if isinstance(node, SubScore) else "values"


@dataclass(frozen=True, eq=False)
class _Sums:
    """A request for the mean Hessian's parts, and each node's sums on the residual that the other variables leave."""

    head: Head
    objective: Objective
    nodes: tuple[Smoothed, ...]

    def __call__(self, shard: Rows) -> tuple[np.ndarray, list[np.ndarray]]:
        objective, evaluate, found = self.objective, shard.evaluator(training=False), []
        margins = (margins_of(self.head, shard, evaluate) - objective.centre) / objective.scale
        G, H, _ = objective.derivatives(shard, margins)
        for node in self.nodes:
            at = _class_of(node) or 0
            own = sum(evaluate(v.tables[at]) for v in self.head.variables if node in walk([v.cells]))
            g, h = G[at] + H[at] * own / objective.scale, H[at]
            if isinstance(node, Lookup):
                found.append(tile_sums(evaluate(node.cells), node.cells.size, shard.fold, shard.folds, g, h))
            else:
                values = [evaluate(arg) for arg in node.args]
                matrix = term_matrix(values[0], node.terms) if isinstance(node, Words) else member_matrix(node, values)
                found.append(sums_by_part(matrix, shard.fold, shard.folds, g, h))
        return np.array([H.sum(), H.size]), found


def resmoothed(
    head: Head, objective: Objective, like: Rows, source: RowSource, held: Collection[str] = ()
) -> dict[Smoothed, Smoothed]:
    """Each with the same tiles, terms or members, and with out-of-fold values for these rows. One pass, if any.

    The `held` columns are under a monotone constraint.
    """
    every = walk(variable.cells for variable in head.variables)
    nodes = tuple(
        n for n in every if isinstance(n, Words | SubScore) or (isinstance(n, Lookup) and isinstance(n.cells, Tiles))
    )
    if not nodes:
        return {}
    (total, rows), answers = source.run([_Sums(head, objective, nodes)])[0]
    found: dict[Smoothed, Smoothed] = {}
    for node, sums in zip(nodes, answers, strict=True):
        if isinstance(node, Words):
            found[node] = relearned_words(node, sums, like.folds, objective.scale, total / rows)
        elif isinstance(node, SubScore):
            found[node] = relearned_subscore(node, sums, like.folds, objective.scale, total / rows, held)
        elif isinstance(tiles := node.cells, Tiles):
            found[node] = smoothed_place(tiles, sums, like.folds, objective.scale, _class_of(node))
    return found


def _class_of(node: Smoothed) -> int | None:
    told = node.statistic if isinstance(node, Lookup) else node
    return told.target_class if told else None
