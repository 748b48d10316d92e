"""The steps by which a selector thins the loop's pool of columns, or its variables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from sklearn.base import clone

from strongvar.errors import InputError
from strongvar.estimators.selector import ColumnSelector
from strongvar.fitting.recipe import default_stages
from strongvar.parameters.kinds import Parameter, Part, documented
from strongvar.search.settings import Settings
from strongvar.search.stage import Constructor, Screener, Stage
from strongvar.search.state import Candidate, State
from strongvar.selection.design import plain_values
from strongvar.table import Column, Table
from strongvar.table.frames import arrow_table
from strongvar.table.text import brief

_GROUP, _TIME = "\0group", "\0time"
_SELECTOR = Parameter("a MarkovBlanketSelector or a LofoSelector", "A copy of it is fitted on the search rows.")


@documented
@dataclass(frozen=True)
class ThinPool(Part):
    """A constructor that first, and once in a fit, drops from the pool the columns that the selector does not keep.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(ThinPool(LofoSelector(k=1), Woe()), Lasso())]).fit(X, y)
    """

    selector: ColumnSelector
    constructor: Constructor

    _parameters: ClassVar = {
        "selector": _SELECTOR,
        "constructor": Parameter("a constructor", "Proposes from what is left."),
    }

    def propose(self, state: State) -> Iterable[Candidate]:
        table = state.rows.table.select(list(state.pool))
        kept = state.remember(("thinned", id(self.selector)), lambda: _kept(self.selector, table, state))
        state.pool = {name: column for name, column in state.pool.items() if name in kept}
        return self.constructor.propose(state) if state.pool else []


@documented
@dataclass(frozen=True)
class ThinResult(Part):
    """A screener that keeps those of another's picks that the selector keeps, given the variables' values as columns.

    Variables that are forced in, or fixed by a cascade, are among those columns, but always stay.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Woe(), ThinResult(LofoSelector(k=1), Lasso()))]).fit(X, y)
    """

    selector: ColumnSelector
    screener: Screener

    _parameters: ClassVar = {
        "selector": _SELECTOR,
        "screener": Parameter("a screener", "Makes the picks to be thinned."),
    }

    def screen(self, candidates: Sequence[Candidate], state: State) -> Mapping[Candidate, float]:
        picks, rivals = self.screener.screen(candidates, state), state.rivals
        if not picks:
            return picks
        variables = list(dict.fromkeys([*(c for c in state.selected if c not in rivals), *picks]))
        values = {f"variable {at}": state.numbers(variable) for at, variable in enumerate(variables)}
        kept = _kept(self.selector, Table({n: Column(n, "number") for n in values}, values, len(state.rows)), state)
        return {c: picks[c] for c, name in zip(variables, values, strict=True) if name in kept and c in picks}


def thinned(
    stages: Sequence[Stage] | None = None, *, pool: ColumnSelector | None = None, result: ColumnSelector | None = None
) -> list[Stage]:
    """These stages, or the default recipe's, with a selector on the pool, on each round's variables, or on both."""
    stages = list(default_stages(Settings()) if stages is None else stages)
    if pool is not None:
        stages = [replace(stage, constructor=ThinPool(pool, stage.constructor)) for stage in stages]
    if result is not None:
        stages = [replace(stage, screener=ThinResult(result, stage.screener)) for stage in stages]
    return stages


def _kept(selector: ColumnSelector, table: Table, state: State) -> set[str]:
    """Fit a copy of the selector on the search rows, with their types, weights, groups and times."""
    if not isinstance(selector, ColumnSelector):
        raise InputError(f"only a MarkovBlanketSelector or a LofoSelector can thin the loop, not {brief(selector)}")
    rows, columns = state.rows, table.columns.values()
    frame = {column.name: plain_values(column, table.values[column.name]) for column in columns}
    roles = {_GROUP: rows.draw if rows.grouped else None, _TIME: rows.time}
    frame |= {name: values for name, values in roles.items() if values is not None}
    copy = clone(selector).set_params(
        task="classification" if state.classes else "regression",
        pos_label=None,
        categorical=[column.name for column in columns if column.kind == "category"],
        numeric=[column.name for column in columns if column.kind != "category"],
        special={column.name: column.special for column in columns if column.special},
        group_column=_GROUP if _GROUP in frame else None,
        time_column=_TIME if _TIME in frame else None,
        weight_column=None,
        weight_kind="count" if rows.counted else "sampling",
        n_jobs=state.threads.count,
    )
    y = rows.y.astype(np.intp) if state.classes else rows.y
    return set(copy.fit(arrow_table(frame, len(rows)), y, rows.weight).selected_)
