"""Giving a finished model cells for the levels, and combinations of levels, that further rows bring."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from strongvar.fitting.relearning import lists_levels
from strongvar.formula import Boxes, Cells, Cross, Formula, Groups, Levels, Lookup, Rank, Statistic, walk
from strongvar.gam.terms import MOST_CELLS
from strongvar.model import Head, Variable
from strongvar.preprocessing.binning import heaviest
from strongvar.preprocessing.encodings import Encoding
from strongvar.preprocessing.levels import ValueCounts, censuses
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows

# A level's mean is pulled towards the overall one by this many rows, before it joins the nearest group.
_PRIOR_ROWS = 10
# In standard errors.
_CLEARLY = 3


@dataclass(frozen=True)
class Room:
    """A lookup lists at most `levels`. A new level that is unlike every group of a binned category gets a bin of its
    own, if it has `bin_share` of the rows and there are fewer than `bins`.
    """

    levels: int
    bins: int = MOST_CELLS // 2
    bin_share: float = 0.05


def with_new_levels(
    head: Head, like: Rows, source: RowSource, room: Room, only: Sequence[Levels] | None = None
) -> Head:
    """Lists the source's levels and combinations, or `only` the levels of these nodes. It takes up to three passes.

    In a table or a lookup, each keeps the value that it had while unlisted, and has no share of the training rows.
    In an order, a grouping or a cross's boxes, it goes where its rows' target puts it.
    """
    nodes = walk(variable.cells for variable in head.variables)
    extender = _Extender(head, nodes, room)
    levels = [node for node in nodes if isinstance(node, Levels)] if only is None else list(only)
    for node, census in zip(levels, censuses(levels, source, room.levels), strict=True):
        extender.list_levels(node, census)
    crosses = [node for node in nodes if isinstance(node, Cross) and lists_levels(node)]
    for cross in crosses:
        extender.carry_over(cross)
    if only is None:
        found = censuses([extender.new.get(cross, cross) for cross in crosses], source, room.levels)
        for cross, census in zip(crosses, found, strict=True):
            extender.list_combinations(cross, census)
    extender.place(like, source)
    for formula in nodes:
        extender.carry_over(formula)
    return replace(head, variables=tuple(map(extender.variable, head.variables)))


class _Extender:
    """`new` has the successor of each node that changes. Where that has other cells, `origin` gives each the old cell
    that its rows were in, and `moved` each old cell its new number. For the levels on a cross's axis, `like` has the
    old cell whose boxes each one goes in.
    """

    def __init__(self, head: Head, nodes: list[Formula], room: Room) -> None:
        self.classes, self.nodes, self.room = len(head.classes), nodes, room
        self.tables = {variable.cells for variable in head.variables}
        self.nested = {arg for node in nodes for arg in node.args}
        self.new: dict[Formula, Cells] = {}
        self.origin: dict[Formula, np.ndarray] = {}
        self.moved: dict[Formula, np.ndarray] = {}
        self.like: dict[Formula, np.ndarray] = {}

    def list_levels(self, node: Levels, census: ValueCounts) -> None:
        unlisted = np.array([level not in node.positions for level in census.keys.tolist()], bool)
        if added := census.keys[unlisted][heaviest(census.mass[unlisted], self._spare(node))].tolist():
            rare = (*node.rare, *range(len(node.levels), len(node.levels) + len(added)))  # Until they are counted.
            self._append(node, replace(node, levels=(*node.levels, *added), rare=rare), len(added))

    def list_combinations(self, node: Cross, census: ValueCounts) -> None:
        cross = self.new.get(node, node)
        assert isinstance(cross, Cross)
        unlisted = cross.compute(*census.keys.T) == cross.size - 1
        added = census.keys[unlisted][heaviest(census.mass[unlisted], self._spare(node))]
        if len(added):
            self._sort(node, cross.args, np.vstack([self._renumbered(node), added]))

    def place(self, like: Rows, source: RowSource) -> None:
        """One pass, for the new levels of orders, groupings and boxes."""
        requests: dict[Formula, Encoding] = {}
        effect = Statistic("effect", 0 if self.classes > 2 else None)
        for node in (node for node in self.nodes if len(node.args) == 1 and node.args[0] in self.origin):
            if isinstance(node, Groups):
                statistic = effect
            elif isinstance(node, Lookup) and node.statistic and node.kind == "order" and not isinstance(node, Rank):
                statistic = replace(node.statistic, kind="woe" if self.classes else "effect")
            else:
                continue
            if self.classes <= 2 or statistic.target_class is not None:
                requests[node] = Encoding(self.new[node.args[0]], statistic)
        crossed = (axis for node in self.nodes if isinstance(node, Boxes) for axis in node.args if axis in self.origin)
        requests |= {axis: Encoding(self.new[axis], effect) for axis in crossed}
        answers = source.run(list(requests.values())) if requests else []
        for (node, request), answer in zip(requests.items(), answers, strict=True):
            if isinstance(node, Levels):
                self._liken(node, answer.weight, answer.total)
            elif isinstance(node, Groups):
                self._group(node, answer.weight, answer.total, answer.squares)
            elif isinstance(node, Lookup):
                values = request.lookup(answer, like).values
                values[self.moved[node.cells]] = node.values
                self.new[node] = replace(node, args=(request.cells,), values=values)  # type: ignore[assignment]

    def carry_over(self, node: Formula) -> None:
        """Rebuild a node over its arguments' successors, to give what it gave."""
        args = tuple(self.new.get(arg, arg) for arg in node.args)
        if node in self.new or args == node.args:
            return
        if isinstance(node, Cross):
            self._sort(node, args, self._renumbered(node))
        elif isinstance(node, Boxes):
            sides = (
                side[:, self.like.get(axis, slice(None))] for axis, side in zip(node.args, node.sides, strict=True)
            )
            self.new[node] = replace(node, args=args, spans=np.hstack(list(sides)).astype(np.int64))  # type: ignore[arg-type]
        elif isinstance(node, Lookup) and (origin := self.origin.get(node.cells)) is not None:
            held_out = None if node.held_out is None else node.held_out[:, origin]
            self.new[node] = replace(node, args=args, values=node.values[origin], held_out=held_out)  # type: ignore[assignment]
        else:
            self.new[node] = replace(node, args=args)  # type: ignore[assignment]

    def variable(self, variable: Variable) -> Variable:
        old = variable.cells
        if (origin := self.origin.get(old)) is None:
            return replace(variable, cells=self.new.get(old, old))
        shares = np.zeros(len(origin) if len(variable.shares) else 0)  # A fit under way has none yet.
        shares[self.moved[old][: len(shares)]] = variable.shares
        if (card := variable.card) and card.woe:
            card = replace(
                card, woe=tuple(np.take(card.woe, origin)), event_rate=tuple(np.take(card.event_rate, origin))
            )
        values, errors = variable.values[:, origin], variable.errors[:, origin if variable.errors.size else slice(0)]
        return replace(variable, cells=self.new[old], values=values, shares=shares, card=card, errors=errors)

    def _spare(self, node: Cells) -> int:
        listed = node.size - (2 if isinstance(node, Levels) else 1)
        return max(
            min(self.room.levels - listed, MOST_CELLS - node.size if node in self.tables else self.room.levels), 0
        )

    def _append(self, old: Cells, new: Cells, added: int) -> None:
        """The added cells come before those for missing and for other levels."""
        kept, other = old.size - 2, old.size - 1
        self.new[old] = new
        self.origin[old] = np.array([*range(kept), *[other] * added, kept, other])
        self.moved[old] = np.array([*range(kept), kept + added, other + added])

    def _renumbered(self, cross: Cross) -> np.ndarray:
        columns = zip(cross.args, cross.combinations.T, strict=True)
        return np.column_stack([self.moved[axis][cells] if axis in self.moved else cells for axis, cells in columns])

    def _sort(self, old: Cross, args: Sequence[Formula], combinations: np.ndarray) -> None:
        """The old combinations come first in `combinations`."""
        order, listed = np.lexsort(combinations.T[::-1]), old.size - 1
        self.new[old] = replace(old, args=tuple(args), combinations=combinations[order])  # type: ignore[arg-type]
        self.origin[old] = np.append(np.minimum(order, listed), listed)
        self.moved[old] = np.append(np.argsort(order)[:listed], len(order))

    def _liken(self, node: Levels, mass: np.ndarray, total: np.ndarray) -> None:
        known, like = len(node.levels), self.origin[node].copy()
        means = (total + _PRIOR_ROWS * total.sum() / mass.sum()) / (mass + _PRIOR_ROWS)
        if (present := np.flatnonzero(mass[:known] >= _PRIOR_ROWS)).size:
            new = known + np.flatnonzero(mass[known:-2] >= _PRIOR_ROWS)
            like[new] = present[np.abs(means[new, None] - means[present]).argmin(axis=1)]
        self.like[node] = like

    def _group(self, node: Groups, mass: np.ndarray, total: np.ndarray, squares: float) -> None:
        levels, groups = self.new[node.args[0]], node.groups[0].tolist()
        mean = total.sum() / mass.sum()
        variance = squares / mass.sum() - mean**2
        masses, totals = (np.bincount(groups, part[: len(groups)], node.count).tolist() for part in (mass, total))
        for weight, events in zip(mass[len(groups) : -2], total[len(groups) : -2], strict=True):
            own = (events + _PRIOR_ROWS * mean) / (weight + _PRIOR_ROWS)
            gaps = np.array([abs(own - t / m) if m else np.inf for t, m in zip(totals, masses, strict=True)])
            nearest = int(gaps.argmin())
            apart = gaps[nearest] ** 2 > _CLEARLY**2 * variance * (1 / weight + 1 / (masses[nearest] or 1))
            large = weight >= self.room.bin_share * mass.sum() and len(masses) < self.room.bins
            if apart and large and node not in self.nested:
                nearest, masses, totals = len(masses), [*masses, weight], [*totals, events]
            groups.append(nearest)
        self._append(node, Groups((levels,), np.array([groups])), len(masses) - node.count)
