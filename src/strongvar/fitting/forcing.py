"""Putting the modeller's columns, formulas and manual bins into the model before the search starts."""

from dataclasses import replace

from strongvar.constructors.groups import group_mean
from strongvar.errors import InputError
from strongvar.formula import Bins, Cells, Formula, Source
from strongvar.formula.parsing import Unlearned
from strongvar.preprocessing.binning import learn_bins, learn_cross
from strongvar.search.settings import MAX_GRID_CELLS
from strongvar.search.state import Candidate, State
from strongvar.table import Categories

_ROWS_A_CELL = 40


def force(state: State) -> None:
    """A column with manual bins leaves the pool: a cross or a ratio would otherwise cut it up again."""
    for formula in state.settings.forced:
        forced = _candidate(formula, state)
        if state.direction(forced.cells) is None:
            held = ", ".join(repr(name) for name in forced.columns if state.settings.monotone.get(name))
            raise InputError(f"{forced.text} cannot be forced in: no table over it is sure to be monotone in {held}")
        forced.term.cost = -float("inf")
        state.add(forced, 1)
    for name in state.settings.manual_columns:
        del state.pool[name]


def _candidate(formula: Formula, state: State) -> Candidate:
    if isinstance(formula, Source):
        return state.column(formula.name)
    if isinstance(formula, Bins):
        return replace(state.candidate(formula), formula=formula.args[0])
    return state.candidate(_learned(formula, state))


def _learned(formula: Formula, state: State) -> Formula:
    args = tuple(_learned(arg, state) for arg in formula.args)
    if not isinstance(formula, Unlearned):
        return formula if args == formula.args else replace(formula, args=args)
    if formula.function == "mean":
        return group_mean(args[0].columns[0], args[1].columns[0], state)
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
