"""Markov-blanket selection, from the split of the rows to the chosen columns."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import chdtrc

from strongvar.search.trace import Progress
from strongvar.selection.blanket.association import TargetTables, departure
from strongvar.selection.blanket.graph import Graph, blanket, children, lineage, members, neighbours, step
from strongvar.selection.blanket.learning import NetworkLearner, evidence_per_weight
from strongvar.selection.blanket.network import Network
from strongvar.selection.blanket.nodes import Nodes
from strongvar.selection.blanket.settings import BlanketSettings
from strongvar.selection.blanket.trial import Trial, try_weak
from strongvar.training.class_weights import ClassWeights
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows
from strongvar.training.splits import bounded, three_parts


@dataclass(frozen=True)
class Blanket:
    """Plain data. Lists of columns start with the one most associated with the target.

    `associations` holds Cramér's V. `relations` says why a column is strong or weak: as a parent, child, spouse or
    sibling of the target, adjacent to a strong column, or linked by a longer path. The crude form has no network.
    """

    strong: list[str]
    weak: list[str]
    irrelevant: list[str]
    selected: list[str]
    associations: dict[str, float]
    p_values: dict[str, float]
    relations: dict[str, str]
    trials: list[Trial]
    network: Network | None


def select_by_blanket(
    sample: Rows, source: RowSource, settings: BlanketSettings, progress: Progress = lambda line: None
) -> Blanket:
    """Search on the sample, and let all rows of the source refine the network, in at most 24 passes."""
    sample, classes = bounded(sample, settings.search_rows), len(settings.problem.classes)
    # Thinning a class leaves the blanket as it is, so weights that undo it would only hide evidence.
    in_sample = ClassWeights.of(classes, sample)
    by_class = in_sample if in_sample.even else source.run([partial(ClassWeights.of, classes)])[0]
    sample = replace(sample, weight=in_sample.evened(sample))
    nodes, evidence = Nodes.learn(sample, classes, settings.max_bins), evidence_per_weight(sample, classes)
    ((rows, tables),) = source.run([TargetTables(nodes, by_class)])
    tests = {name: departure(table * evidence, settings.test) for name, table in zip(nodes.names, tables, strict=True)}
    p_values = {
        name: float(chdtrc(freedom, statistic)) if freedom else 1.0 for name, (statistic, freedom, _) in tests.items()
    }
    ranked = sorted(nodes.names, key=lambda name: (-tests[name][2], p_values[name]))
    associations = {name: tests[name][2] for name in ranked}
    network, relations, trials = None, {}, []
    if settings.form == "crude":
        low, high = settings.thresholds
        strong = [name for name in ranked if associations[name] >= high]
        weak, kept = [name for name in ranked if low <= associations[name] < high], []
    else:
        progress("learning the network")
        beyond = source if rows > len(sample) or sample.folds.delay else None  # The parts then have gaps.
        sample, parts = three_parts(sample, settings.split, settings.problem.seed)
        learner = NetworkLearner(nodes, replace(sample, weight=sample.weight * evidence), parts, settings)
        graph, network = learner.learn(beyond, evidence, by_class)
        inside, found = _relations(graph, nodes.target, settings.siblings)
        relations = {nodes.names[node]: relation for node, relation in found.items()}
        chosen = {nodes.names[node] for node in members(inside)}
        strong = [name for name in ranked if name in chosen]
        weak = [name for name in ranked if name in relations and name not in chosen]
        if settings.form == "quick":
            beside = {nodes.names[node] for node in members(step(neighbours(graph), inside)) if node != nodes.target}
            kept = [name for name in weak if name in beside]
        else:
            trials = try_weak(sample, np.asarray(parts > 0), strong, weak, p_values, settings, progress)
            kept = [trial.column for trial in trials if trial.kept]
    linked = {*strong, *weak}
    irrelevant = [name for name in ranked if name not in linked]
    return Blanket(strong, weak, irrelevant, strong + kept, associations, p_values, relations, trials, network)


def _relations(graph: Graph, target: int, siblings_are_strong: bool) -> tuple[int, dict[int, str]]:
    """The strong nodes, and the closest relation to the target of each node that has a path to it."""
    below, links = children(graph), neighbours(graph)
    siblings = step(below, graph[target]) & ~(1 << target)
    strong = blanket(graph, target) | (siblings if siblings_are_strong else 0)
    circles = {
        "linked": lineage(links, 1 << target),
        "adjacent": step(links, strong),
        "sibling": siblings,
        "spouse": step(graph, below[target]),
        "child": below[target],
        "parent": graph[target],
    }
    return strong, {node: name for name, circle in circles.items() for node in members(circle) if node != target}
