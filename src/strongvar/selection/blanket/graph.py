"""Directed acyclic graphs. A set of nodes is an int with a bit for each, and a graph lists each node's parents."""

from collections.abc import Iterable, Sequence
from heapq import heapify, heappop, heappush
from typing import TypeAlias

Graph: TypeAlias = list[int]


def members(nodes: int) -> list[int]:
    found = []
    while nodes:
        lowest = nodes & -nodes
        found.append(lowest.bit_length() - 1)
        nodes ^= lowest
    return found


def node_set(nodes: Iterable[int]) -> int:
    return sum(1 << int(node) for node in set(nodes))


def edges(graph: Graph) -> list[tuple[int, int]]:
    """Each edge as (parent, child)."""
    return [(parent, child) for child, parents in enumerate(graph) for parent in members(parents)]


def children(graph: Graph) -> Graph:
    turned = [0] * len(graph)
    for parent, child in edges(graph):
        turned[parent] |= 1 << child
    return turned


def neighbours(graph: Graph) -> Graph:
    return [parents | below for parents, below in zip(graph, children(graph), strict=True)]


def step(graph: Graph, nodes: int) -> int:
    """All parents of these nodes."""
    found = 0
    for node in members(nodes):
        found |= graph[node]
    return found


def rings(graph: Graph, nodes: int) -> list[int]:
    """These nodes, then their parents, then the parents' parents and so on, with each node in its nearest ring."""
    found, seen = [], 0
    while nodes:
        found.append(nodes)
        seen |= nodes
        nodes = step(graph, nodes) & ~seen
    return found


def lineage(graph: Graph, nodes: int) -> int:
    """These nodes and their ancestors."""
    return sum(rings(graph, nodes))


def blanket(graph: Graph, node: int) -> int:
    """A node's parents, its children, and their other parents."""
    below = children(graph)[node]
    return (graph[node] | below | step(graph, below)) & ~(1 << node)


def ordered(graph: Graph, preferred: Sequence[int]) -> list[int]:
    """The preferred order of these nodes, changed as far as needed to put parents first. A cycle's nodes are lost."""
    inside, below = node_set(preferred), children(graph)
    rank = {node: position for position, node in enumerate(preferred)}
    waiting = {node: (graph[node] & inside).bit_count() for node in preferred}
    ready = [rank[node] for node in preferred if not waiting[node]]
    heapify(ready)
    order = []
    while ready:
        order.append(preferred[heappop(ready)])
        for child in members(below[order[-1]] & inside):
            waiting[child] -= 1
            if not waiting[child]:
                heappush(ready, rank[child])
    return order
