"""What a row's variables would contribute if one input had another value, and all else stayed as it is.

An input is a column, or a formula that is named as a whole, such as a ratio. Its alternatives are a few ordinary values
with weights. If a row's margin is above its weighted mean over those, at least one of them would lower it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from strongvar.formula import (
    Bins,
    Boxes,
    Cells,
    Constant,
    Cross,
    Curve,
    Evaluator,
    Formula,
    Groups,
    Levels,
    Lookup,
    Ordinary,
    Rule,
    Source,
    Tiles,
    walk,
)
from strongvar.model.head import Variable
from strongvar.model.lines import end_cells
from strongvar.model.scores import Scores
from strongvar.model.unseen import Unseen
from strongvar.table import Categories, Table, Values


def axes_of(cells: Cells) -> tuple[Cells, ...]:
    return (
        cells.args
        if isinstance(cells, Cross | Boxes) or (isinstance(cells, Groups) and len(cells.args) == 2)
        else (cells,)
    )


def is_whole(axis: Cells) -> bool:
    """Whether it is over a map, a rule or arithmetic. That on categories' encodings only stands for a cross of them."""
    nodes = walk([axis])
    if any(isinstance(node, Tiles | Rule) for node in nodes):
        return True
    if all(isinstance(node, Source | Ordinary | Cells | Lookup) for node in nodes):
        return False
    categories = {node.columns[0] for node in nodes if isinstance(node, Levels)}
    return categories != set(axis.columns) or any(isinstance(node, Curve) for node in nodes)


def typical_values(variable: Variable) -> np.ndarray:
    """Each cell's contribution, which on a curve is that of its middle."""
    values = variable.values[0]
    return np.asarray(values / 2 + values[end_cells(variable)] / 2)


@dataclass(frozen=True, eq=False)
class Alternatives:
    """Values for the column `name` or, where there is a `whole`, for the formula of that text."""

    scores: Scores
    name: str
    whole: Formula | None
    values: Values
    weights: np.ndarray

    @classmethod
    def of(cls, scores: Scores, name: str, whole: Formula | None = None) -> "Alternatives":
        """A value in every interval that the model tells apart, or every level, weighted as the training rows were."""
        nodes = walk(v.cells for v in scores.head.variables if {*(whole.columns if whole else [name])} <= {*v.inputs})
        text = name if whole else Source((), name).text()
        listings = [node for node in nodes if isinstance(node, Levels) and node.columns == (name,) and not whole]
        values: Values
        if listings:
            levels = [level for level in listings[0].levels if all(level in other.positions for other in listings)]
            values = Categories(np.arange(len(levels), dtype=np.int32), levels)
        elif whole and whole.is_condition:
            values = np.array([0.0, 1.0])
        else:
            curves = [_finer(v) for v in scores.head.variables if v.origin is not None and v.formula == text]
            values = _within([*curves, *(node for node in nodes if isinstance(node, Bins) and node.text() == text)])
        every = cls(scores, name, whole, values, np.ones(len(values)))
        known = every.only(np.flatnonzero(~every._unseen()))
        weights = known.training_weights(nodes)
        return replace(known, weights=weights / (weights.sum() or 1))

    def only(self, chosen: np.ndarray) -> "Alternatives":
        """These values, equally weighted. One may be chosen twice."""
        places, counts = np.unique(chosen, return_counts=True)
        return replace(self, values=self.values[places], weights=counts / max(len(chosen), 1))

    def at_cutoff(self) -> "Alternatives":
        """With weight moved to the best value, or the worst, until the mean is that of the head's marginal applicants.

        It is still a mean over ordinary values, so a row above it can still be improved by one of them.
        """
        marginal, shift = self.scores.head.marginal, 0.0
        for v in (v for v in self.variables if v.name in marginal):
            rest, table = self._table(v)
            # A cross averages 0, and its axes share its move.
            shift += (
                marginal[v.name] - table[0] @ self.weights if rest is None else marginal[v.name] / len(v.cells.args)
            )
        if not shift:
            return self
        towards = np.sign(shift) * (self.effects() - self.effects() @ self.weights)
        moved = abs(shift) / max(towards.max(), abs(shift))
        return replace(self, weights=(1 - moved) * self.weights + moved * (np.arange(len(towards)) == towards.argmax()))

    @property
    def columns(self) -> tuple[str, ...]:
        return self.whole.columns if self.whole else (self.name,)

    def reads(self, node: Formula) -> bool:
        """Whether the node's value depends on this input."""
        return node in self._readers if self.whole else self.name in node.columns

    def own_axes(self, cells: Cells) -> list[Cells]:
        """The axes that are over this input and nothing else."""
        if self.whole:
            return [axis for axis in axes_of(cells) if axis.args[0] in self._copies]
        return [axis for axis in axes_of(cells) if axis.columns == (self.name,) and not is_whole(axis)]

    def joint_axes(self, cells: Cells) -> list[Cells]:
        """The other axes that read it."""
        return [axis for axis in axes_of(cells) if self.reads(axis) and axis not in self.own_axes(cells)]

    def overrides(self, variable: Variable) -> list[Unseen]:
        """The variable's unseen values that are of other columns, and so remain whatever this input is."""
        return [flag for flag in self.scores.overrides(variable) if {*flag.axis.columns}.isdisjoint(self.columns)]

    @cached_property
    def _copies(self) -> set[Formula]:
        """The nodes that are the whole formula."""
        alike = (n for n in self._nodes if self.whole and type(n) is type(self.whole) and n.columns == self.columns)
        return {node for node in alike if node.text() == self.name}

    @cached_property
    def _readers(self) -> set[Formula]:
        found = set(self._copies)
        for node in self._nodes:
            found.update([node] if not found.isdisjoint(node.args) else [])
        return found

    @cached_property
    def _nodes(self) -> list[Formula]:
        return walk(v.cells for v in self.scores.head.variables if {*self.columns} <= {*v.inputs})

    @cached_property
    def variables(self) -> list[Variable]:
        """Those that have such an axis."""
        readers = (v for v in self.scores.head.variables if self.columns[0] in v.inputs)
        return [variable for variable in readers if self.own_axes(variable.cells)]

    def effects(self) -> np.ndarray:
        """About what each value adds to the margin through those variables."""
        return sum((self._table(v)[1].mean(axis=0) for v in self.variables), np.zeros(len(self.values)))

    def expected(self, variable: Variable, least: bool = False) -> Formula:
        """The mean contribution over the values, or the `least`, with the row's other axes as they are."""
        rest, table = self._table(variable)
        reduced = table.min(axis=1) if least else table @ self.weights
        formula = Constant((), float(reduced[0])) if rest is None else Lookup((rest,), reduced)
        return self.scores.guarded(formula, variable, self.overrides(variable))

    def substituted(self, formula: Formula) -> list[Formula]:
        """The formula with the input at each of the values, wherever it is read."""
        if not self.whole:
            return [self.only(np.array([at])).fixed(formula, {}) for at in range(len(self.values))]
        assert isinstance(self.values, np.ndarray)
        return [self.instead(formula, Constant((), value)) for value in self.values.tolist()]

    def instead(self, formula: Formula, other: Formula) -> Formula:
        """The formula with another in place of the whole."""
        return _replaced(formula, dict.fromkeys(self._copies, other))

    @cached_property
    def _evaluate(self) -> Evaluator:
        evaluate = Evaluator(Table({}, {} if self.whole else {self.name: self.values}, len(self.values)))
        evaluate.known |= dict.fromkeys(self._copies, self.values)
        return evaluate

    def _unseen(self) -> np.ndarray:
        flagged = np.zeros(len(self.values), bool)
        for unseen in (flag for flags in self.scores.unseen.values() for flag in flags):
            if not self.whole and unseen.axis.columns == self.columns:
                flagged |= unseen.cells[self._evaluate(unseen.axis)]
        return flagged

    def training_weights(self, nodes: Sequence[Formula]) -> np.ndarray:
        """From the axis that tells most values apart or, lacking one, from how many combinations list each."""
        masses = [(axis, _shares(v, axis)) for v in self.variables for axis in self.own_axes(v.cells)]
        for cross in (node for node in nodes if isinstance(node, Cross) and not masses):
            listed = zip(cross.args, cross.combinations.T, strict=True)
            masses += [(a, np.bincount(cells, minlength=a.size)) for a, cells in listed if a.columns == self.columns]
        if masses and len(self.values):
            axis, mass = max(masses, key=lambda pair: len(np.unique(self._evaluate(pair[0]))))
            cells = self._evaluate(axis)
            if (weights := mass[cells] / np.bincount(cells)[cells]).any():
                return np.asarray(weights)
        return np.ones(len(self.values))

    def _table(self, variable: Variable) -> tuple[Cross | None, np.ndarray]:
        own, (table,) = self.own_axes(variable.cells), variable.tables
        if len(own) == len(axes_of(variable.cells)):
            return None, self._evaluate(table)[None]
        values = variable.values[0]
        for unseen in (flag for flag in self.scores.overrides(variable) if flag.axis is variable.cells):
            values = np.where(unseen.cells, self.scores.instead(variable), values)
        return self._sliced(variable.cells, values, own)

    def _sliced(self, cells: Cells, values: np.ndarray, own: Sequence[Cells]) -> tuple[Cross, np.ndarray]:
        """The cross of the other axes, and the table's entries by its cell and the alternative."""
        axes = axes_of(cells)
        fixed = {at: self._evaluate(axis) for at, axis in enumerate(axes) if axis in own}
        rest = [at for at in range(len(axes)) if at not in fixed]
        if isinstance(cells, Cross):
            reached = np.all([np.isin(cells.combinations[:, at], codes) for at, codes in fixed.items()], axis=0)
            keys = np.unique(cells.combinations[reached][:, rest], axis=0)
        else:
            keys = np.indices([axes[at].size for at in rest]).reshape(len(rest), -1).T
        codes = {at: np.tile(codes, len(keys)) for at, codes in fixed.items()}
        codes |= {at: key.repeat(len(self.values)) for at, key in zip(rest, keys.T, strict=True)}
        table = values[cells.compute(*(codes[at] for at in range(len(axes))))].reshape(len(keys), len(self.values))
        return Cross(tuple(axes[at] for at in rest), keys), np.vstack([table, np.full(len(self.values), values[-1])])

    def fixed(self, node: Formula, done: dict[Formula, Formula]) -> Formula:
        if self.name not in node.columns:
            return node
        if node not in done:
            axes = axes_of(node.cells) if isinstance(node, Lookup) else ()
            if node.columns == self.columns:
                done[node] = Constant((), float(self._evaluate(node)[0]))
            elif isinstance(node, Lookup) and (own := [axis for axis in axes if axis.columns == self.columns]):
                rest, table = self._sliced(node.cells, node.values, own)
                done[node] = Lookup((self.fixed(rest, done),), table[:, 0])
            else:
                done[node] = replace(node, args=tuple(self.fixed(arg, done) for arg in node.args))
        return done[node]


def _replaced(formula: Formula, new: dict[Formula, Formula]) -> Formula:
    for node in walk([formula]):
        args = tuple(new.get(arg, arg) for arg in node.args)
        if node not in new and args != node.args:
            new[node] = replace(node, args=args)
    return new.get(formula, formula)


def _finer(curve: Variable) -> Bins:
    """A curve's bins in halves, as its few knots alone would say too little of its values."""
    assert isinstance(curve.cells, Bins) and curve.origin is not None
    knots = np.append(curve.origin, curve.cells.cuts)
    return replace(curve.cells, cuts=np.union1d(knots, knots[:-1] / 2 + knots[1:] / 2))


def _within(bins: Sequence[Bins]) -> np.ndarray:
    """An ordinary number inside each interval. The lowest stays above zero if all cuts do, as most amounts must."""
    cuts = np.unique(np.concatenate([[], *(node.cuts for node in bins)]))
    cuts = cuts[np.abs(cuts) < 1e300]
    if not len(cuts):
        return np.ones(1)
    gaps = np.diff(cuts) if len(cuts) > 1 else np.maximum(np.abs(cuts), 1)
    lowest = max(cuts[0] - gaps[0] / 2, cuts[0] / 2 if cuts[0] > 0 else -np.inf)
    values = np.array([lowest, *(cuts[:-1] / 2 + cuts[1:] / 2), cuts[-1] + gaps[-1] / 2])
    return np.asarray(values[~np.isin(values, [code for node in bins for code in node.special])])


def _shares(variable: Variable, axis: Cells) -> np.ndarray:
    """The training share of each of an axis's cells. A rectangle's is spread evenly along its side."""
    cells = variable.cells
    if axis is cells:
        return variable.shares
    if isinstance(cells, Cross):
        return np.bincount(cells.combinations[:, cells.args.index(axis)], variable.shares[:-1], axis.size)
    if isinstance(cells, Boxes):
        return cells.axis_shares(variable.shares)[cells.args.index(axis)]
    assert isinstance(cells, Groups)
    spread = variable.shares[cells.groups] / np.bincount(cells.groups.ravel())[cells.groups]
    along = spread.sum(axis=1 - cells.args.index(axis))
    return np.pad(along, (0, axis.size - len(along)))
