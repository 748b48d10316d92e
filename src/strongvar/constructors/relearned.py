"""A variable whose formula is itself fitted to the residual, and so is fitted again as the others change."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np

from strongvar import tuning
from strongvar.formula import Formula
from strongvar.search.state import Candidate, State

# It is learned so many times.
_VERSIONS = 3


@dataclass(frozen=True, eq=False)
class Residual:
    """Each row's gradient and Hessian, as they would be to first order without some variables."""

    g: np.ndarray
    h: np.ndarray
    target_class: int | None

    @classmethod
    def of(cls, state: State, *old: Candidate) -> "Residual":
        g, h, _ = state.model.derivatives[:, state.focus]
        own = sum(variable.term.values[state.focus].take(variable.codes) for variable in old)
        return cls(g + h * own, h, state.focus if state.classes > 2 else None)


def relearned(key: Hashable, state: State, learn: Callable[[Residual], Formula | None]) -> list[Candidate]:
    """The first version, or one to replace that in the model. One that the model refused is not learned again."""
    versions: list[Candidate | None] = state.remember((key, state.focus), list)
    old = versions[-1] if versions else None
    if state.optimistic or len(versions) >= _VERSIONS or (versions and old not in state.rivals):
        return [old] if old and not state.optimistic else []
    formula = learn(Residual.of(state, *filter(None, [old])))
    new = None if formula is None else state.candidate(formula, tuning.DERIVED_COST, direction=1)
    if new is not None:
        new.replaces = (old,) if old else ()
    versions.append(new)
    return [new] if new else []
