"""The modeller's controls: what is forced in before the search, and the constraints that a refit must keep."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from strongvar.constructors.coordinates import on_globe
from strongvar.constructors.groups import group_mean
from strongvar.constructors.indices import subscore
from strongvar.constructors.places import place
from strongvar.constructors.relearned import Residual
from strongvar.constructors.texts import words
from strongvar.errors import InputError
from strongvar.formula import Bins, Cells, Formula, Levels, Source, SubScore, rewritten, walk
from strongvar.formula.parsing import Unlearned
from strongvar.model import Head, Variable
from strongvar.model.record import FitSpec
from strongvar.preprocessing.binning import learn_bins, learn_cross
from strongvar.preprocessing.levels import levels_beyond
from strongvar.search.settings import MAX_GRID_CELLS, required_ways
from strongvar.search.state import Candidate, State
from strongvar.table import Categories, Table
from strongvar.table.scalars import folded
from strongvar.table.text import brief, nearest
from strongvar.training.passes import RowSource

_ROWS_A_CELL = 40


def force(state: State) -> None:
    """A column with manual bins leaves the pool: a cross or a ratio would otherwise cut it up again."""
    asked = (
        node.columns for node in walk(state.settings.forced) if isinstance(node, Unlearned) and node.function == "place"
    )
    for pair in (*state.settings.places, *asked):
        if len(pair) != 2 or not on_globe((pair[0], pair[1]), state):
            raise InputError(f"{brief(pair)} is no place: that is a latitude and then a longitude, in degrees")
    for formula in state.settings.forced:
        forced = _candidate(formula, state)
        if state.direction(forced.cells) is None:
            held = ", ".join(
                repr(n) for n in dict.fromkeys([*forced.columns, forced.text]) if state.settings.monotone.get(n)
            )
            raise InputError(f"{forced.text} cannot be forced in: no table over it is sure to be monotone in {held}")
        forced.term.cost = -float("inf")
        state.add(forced, 1)
    for name in state.settings.manual_columns:
        state.pool.pop(name, None)


def _candidate(formula: Formula, state: State) -> Candidate:
    if isinstance(formula, Source) and state.rows.table.columns[formula.name].prose == "free":
        formula = Unlearned((formula,), "words")
    if isinstance(formula, Source):
        return state.column(formula.name)
    if isinstance(formula, Bins):
        return replace(state.candidate(formula), formula=formula.args[0])
    return state.candidate(with_members_held(_learned(formula, state), state.settings.monotone))


def with_members_held(formula: Formula, monotone: Mapping[str, int], way: int = 1) -> Formula:
    """A constraint on a sub-score's member is for that member's weight to keep, and turns no table over the others.

    The table runs this `way`, unless the whole sub-score has a constraint of its own.
    """
    if not isinstance(formula, SubScore):
        return formula
    way = monotone.get(formula.text()) or way
    return formula.held_to({name: sign * way for name, sign in monotone.items()})


def _learned(formula: Formula, state: State) -> Formula:
    args = tuple(_learned(arg, state) for arg in formula.args)
    if not isinstance(formula, Unlearned):
        return formula if args == formula.args else replace(formula, args=args)
    if formula.function == "mean":
        return group_mean(args[0].columns[0], args[1].columns[0], state)
    if formula.function == "subscore":
        return subscore(formula.columns, state, Residual.of(state))
    if formula.function == "place":
        return place((formula.columns[0], formula.columns[-1]), state, Residual.of(state))
    if formula.function == "words":
        if (found := words(formula.columns[0], state, Residual.of(state))) is None:
            raise InputError(f"{formula.text()} cannot be forced in: no word of it is in 10 rows")
        return found
    cells = _cells(args, state)
    if formula.function == "cross":
        return cells
    return state.count(cells) if formula.function == "count" else state.encoding(cells)


def _cells(keys: tuple[Formula, ...], state: State) -> Cells:
    """Categories keep their levels, and numbers share out evenly the cells that those leave."""
    rows = state.rows
    levels = {key: state.levels(key.columns[0]) for key in keys if isinstance(state.evaluate(key), Categories)}
    room = float(min(MAX_GRID_CELLS // 2, len(rows) // _ROWS_A_CELL))
    for cells in levels.values():
        room /= max(cells.size - 2, 1)
    most = max(2, int(room ** (1 / max(len(keys) - len(levels), 1))))

    def bins(key: Formula) -> Cells:
        special = rows.table.columns[key.name].special if isinstance(key, Source) else ()
        return learn_bins(key, state.evaluate(key), rows.weight, most, special)

    axes = [levels.get(key) or bins(key) for key in keys]
    if len(axes) == 1:
        return axes[0]
    return learn_cross(axes, [state.evaluate(axis) for axis in axes], rows.weight, state.settings.max_levels)[0]


def with_known_levels(formula: Formula, table: Table, source: RowSource | None) -> Formula:
    """A user's formula, whose conditions must name levels of this table, or of the source that it samples.

    Each also lists the levels that differ from a named one only in letter case, which it would else take for that.
    """
    changes: dict[Formula, dict[str, tuple[str, ...]]] = {}
    for node in (node for node in walk([formula]) if isinstance(node, Levels) and node.levels):
        values, forms = table.values[node.columns[0]], {*map(folded, node.levels)}
        assert isinstance(values, Categories)
        levels = dict.fromkeys([*values.levels, *levels_beyond(node, source, FitSpec.max_levels)])
        for level in (level for level in node.levels if level not in levels):
            raise InputError(f"in {formula.text()}, {brief(level)} is no level{nearest(level, levels)}")
        alike = sorted(level for level in levels if level not in node.positions and folded(level) in forms)
        changes[node] = {"levels": (*node.levels, *alike)}
    known: Formula = rewritten([formula], changes)[formula]
    return known


def check_constraints(head: Head, monotone: Mapping[str, int], excluded: Collection[str]) -> None:
    """A refit changes no formula and no direction, so it cannot bring in a constraint that the fit lacked."""
    for variable in head.variables:
        for name in (*variable.inputs, variable.formula):
            if name in excluded:
                fault = f"reads the excluded {brief(name)}"
            elif monotone.get(name) and not _runs(variable, name, monotone[name]):
                fault = f"is not monotone in {brief(name)} as asked"
            else:
                continue
            raise InputError(f"the variable {variable.formula} {fault}, which a refit cannot change: fit anew")


def _runs(variable: Variable, name: str, sign: int) -> bool:
    cells = variable.cells
    if not isinstance(cells, Bins) or not (way := required_ways(cells, {name: sign}).pop()):
        return False
    return bool((way * np.diff(variable.values[:, : cells.intervals]) >= -1e-12).all())
