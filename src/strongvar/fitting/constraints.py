"""Checking that a finished model keeps the constraints that someone is about to rely on."""

from collections.abc import Collection, Mapping

import numpy as np

from strongvar.errors import InputError
from strongvar.formula import Bins
from strongvar.model import Model, Variable
from strongvar.table.text import brief


def check_constraints(model: Model, monotone: Mapping[str, int], excluded: Collection[str]) -> None:
    """A refit changes no formula and no direction, so it cannot bring in a constraint that the fit lacked."""
    for variable in model.variables:
        for name in variable.columns:
            if name in excluded:
                fault = f"reads the excluded {brief(name)}"
            elif monotone.get(name) and not _runs(variable, name, monotone[name]):
                fault = f"is not monotone in {brief(name)} as asked"
            else:
                continue
            raise InputError(f"the variable {variable.formula} {fault}, which a refit cannot change: fit anew")


def _runs(variable: Variable, name: str, sign: int) -> bool:
    cells = variable.cells
    if not isinstance(cells, Bins) or not (way := sign * cells.direction(name)):
        return False
    return bool((way * np.diff(variable.values[:, : cells.intervals]) >= -1e-12).all())
