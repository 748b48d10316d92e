"""An encoder's outputs as the candidates of a stage."""

from collections.abc import Callable
from dataclasses import replace

from strongvar.constructors.woe import COST, binned_woe, level_woe
from strongvar.formula import Bins, Divide, Formula, Lookup, Subtract, walk
from strongvar.model import Model
from strongvar.search.state import Candidate, State
from strongvar.training.passes import RowSource, Unsharded
from strongvar.training.preparation import DataSpec, Roles
from strongvar.training.rows import Rows


def candidates(encode: Callable[[Rows, RowSource, DataSpec], Model], state: State) -> list[Candidate]:
    """Fit an encoder to the pool. Columns under a monotone constraint come as they are, as no encoding keeps it."""
    free = [name for name in state.pool if not state.settings.monotone.get(name)]
    found = [state.column(name) for name in state.pool if state.settings.monotone.get(name)]
    if free:
        rows, table = replace(state.rows, table=state.rows.table.select(free)), state.rows.table
        classes = tuple(range(state.classes))
        terms = DataSpec(tuple(table.columns), tuple(table.columns.values()), classes, 1, Roles(), rows.folds, 0)
        model = encode(rows, Unsharded(rows, state.threads), terms)
        found += [_candidate(output.formula, state) for output in model.outputs]
    return found


def _candidate(formula: Formula, state: State) -> Candidate:
    if isinstance(formula, Lookup) and formula.kind in ("woe", "effect"):
        if isinstance(formula.args[0], Bins):
            return binned_woe(formula, state)
        # The loop's own encoding, which it knows how to learn again from all rows.
        return level_woe(state.levels(formula.columns[0]), state)
    learned = any(isinstance(node, Lookup) and node.held_out is not None for node in walk([formula]))
    rises = learned and not isinstance(formula, Subtract | Divide)
    return state.candidate(formula, COST * len(formula.columns), direction=int(rises))
