"""A learned network, as plain data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Edge:
    """`strength` is the log Bayes factor for the edge on all rows. `stability` is the share of the successive networks
    that joined its two nodes, in either direction. `confirmed` says that the edge helps to predict the test part.
    """

    parent: str
    child: str
    strength: float
    stability: float
    confirmed: bool
    required: bool


@dataclass(frozen=True)
class Network:
    """A directed acyclic graph over the columns and the target.

    `accepted` says that the test part contradicted no edge at the last check. `revised` lists those that it did
    contradict on the way, which were then barred.
    """

    target: str
    nodes: list[str]
    edges: list[Edge]
    accepted: bool
    revised: list[tuple[str, str]]

    def parents(self, node: str) -> list[str]:
        return [edge.parent for edge in self.edges if edge.child == node]

    def children(self, node: str) -> list[str]:
        return [edge.child for edge in self.edges if edge.parent == node]

    def to_dot(self) -> str:
        """The network in Graphviz's language, with unconfirmed edges dashed."""
        number = {name: at for at, name in enumerate(self.nodes)}
        lines = [
            f'n{at} [label="{_escaped(name)}"{", shape=box" * (name == self.target)}];' for name, at in number.items()
        ]
        lines += [
            f"n{number[e.parent]} -> n{number[e.child]}{' [style=dashed]' * (not e.confirmed)};" for e in self.edges
        ]
        return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _escaped(name: str) -> str:
    return name.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;").replace("\n", "\\n")
