"""From a user's X, y and weights to labelled rows: the first ones, and further ones on the same terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.statistics.folds import Folds, content_keys, draws, value_keys
from strongvar.statistics.passes import Source
from strongvar.statistics.rows import Rows
from strongvar.table import (
    Categories,
    Column,
    Frame,
    Hints,
    Table,
    Target,
    Task,
    Understanding,
    conform,
    conform_target,
    read_target,
    understand,
)
from strongvar.table.conforming import locate
from strongvar.table.hints import listed
from strongvar.table.target import beside, finite_numbers
from strongvar.table.text import brief
from strongvar.table.understanding import check_shape

# Sampling weights are rounded to this many bits, so that multiplying them all by any number changes none.
_WEIGHT_BITS = 30


@dataclass(frozen=True)
class Roles:
    """The columns that are no features. With `counted`, a weight says how many rows its row stands for."""

    group: str | None = None
    time: str | None = None
    offset: str | None = None
    weight: str | None = None
    counted: bool = False

    @property
    def names(self) -> list[str]:
        return [name for name in (self.group, self.time, self.offset, self.weight) if name is not None]


@dataclass(frozen=True)
class Labelling:
    """The terms that a fit settled on. Small and picklable, so that it can travel to the workers of a cluster.

    `columns` has the features and the group, time and offset columns. `heaviest` and `scale` turn sampling weights
    into evidence. Rows of weight zero are dropped.
    """

    names: tuple[str, ...]
    columns: tuple[Column, ...]
    classes: tuple[Any, ...]
    event: int
    roles: Roles
    folds: Folds
    seed: int
    heaviest: float = 1.0
    scale: float = 1.0

    def rows(self, X: Any, y: Any, sample_weight: Any = None) -> Rows:
        """Other rows, to validate or refit on. Their sampling weights may have any scale of their own."""
        frame, weight = weighted(X, sample_weight, self.roles, self.names)
        if not frame.rows:
            raise InputError("there are no rows, or every weight is zero")
        return self._scaled_to(weight)._read(frame, y, weight)

    def shard(self, X: Any, y: Any, sample_weight: Any = None, keys: np.ndarray | None = None) -> Rows:
        """Part of the table that the first rows were sampled from, with weights on their scale. It may be empty.

        `keys` tell the rows apart across all parts, and then take the place of their content in the draws.
        """
        frame, weight = weighted(X, sample_weight, self.roles, self.names)
        return self._read(frame, y, weight, keys if keys is None or frame.kept is None else keys[frame.kept])

    def only(self, features: Sequence[str]) -> "Labelling":
        """The same terms for tables that may lack all other features. Draws then depend on these columns alone."""
        wanted = {*features, *self.roles.names}
        return replace(self, columns=tuple(column for column in self.columns if column.name in wanted))

    def _scaled_to(self, weight: np.ndarray) -> "Labelling":
        """So that these weights add up to their effective sample size."""
        shares = _rounded(weight / weight.max())
        return replace(self, heaviest=float(weight.max()), scale=float(shares.sum() / (shares**2).sum()))

    def _read(self, frame: Frame, y: Any, weight: np.ndarray, keys: np.ndarray | None = None) -> Rows:
        table = conform(frame, self.columns, self.names)
        return self._rows(frame, table, conform_target(y, frame, self.classes, self.event), weight, keys)

    def _rows(
        self,
        frame: Frame,
        whole: Table,
        y: np.ndarray,
        weight: np.ndarray,
        own: np.ndarray | None = None,
        n_jobs: int | None = 1,
    ) -> Rows:
        roles = self.roles
        table = whole.select([name for name in whole.columns if name not in roles.names])
        time = None if roles.time is None else _times(whole, roles.time, frame)
        offset = None if roles.offset is None else _offsets(whole, roles.offset, frame)
        if not roles.counted:
            weight = _rounded(weight / self.heaviest) * self.scale
        keys = _keys(whole, roles.group, (lambda: content_keys(table, y, n_jobs)) if own is None else lambda: own)
        draw = draws(keys, self.seed)
        return Rows(table, y, weight, draw, self.folds, time, offset, roles.group is not None, roles.counted)


@dataclass(frozen=True, eq=False)
class Training:
    """`rows.table` has the columns that may become features; `understanding.table` adds group, time and offset.

    Rows of weight zero are in neither. `kept` then holds the positions in X of the others; else it is None.
    Where the rows are a sample of a larger table, `source` passes over all of that.
    """

    rows: Rows
    target: Target
    understanding: Understanding
    labelling: Labelling
    kept: np.ndarray | None = None
    source: Source | None = None


def label(
    X: Any,
    y: Any,
    sample_weight: Any,
    task: Task,
    pos_label: Any,
    hints: Hints,
    roles: Roles,
    folds: int,
    seed: int,
    n_jobs: int | None = 1,
) -> Training:
    """Understand the training rows, and settle the terms for all further ones."""
    frame, weight = weighted(X, sample_weight, roles)
    if frame.all_rows and not frame.rows:
        raise InputError("every weight is zero: at least two rows need a positive weight")
    check_shape(frame)
    target = read_target(y, frame, task, pos_label)
    understanding = understand(frame, _with_roles(hints, roles), target)
    whole = understanding.table
    dealing = Folds(folds) if roles.time is None else Folds.over_time(_times(whole, roles.time, frame), 2 * folds)
    if dealing.count < 2:
        raise InputError(f"time_column {brief(roles.time)} hardly varies, so it cannot order the rows")
    columns = tuple(whole.columns.values())
    terms = Labelling(frame.names, columns, target.classes, target.event, roles, dealing, seed)._scaled_to(weight)
    rows = terms._rows(frame, whole, target.values, weight, n_jobs=n_jobs)
    if roles.group is not None and rows.draw.min() == rows.draw.max():
        raise InputError(f"group_column {brief(roles.group)} has only one group, so no rows can be held out")
    return Training(rows, target, understanding, terms, frame.kept)


def _with_roles(hints: Hints, roles: Roles) -> Hints:
    ordered = [name for name in (roles.time, roles.offset) if name is not None]
    group = [roles.group] if roles.group is not None and roles.group not in ordered else []
    return replace(
        hints,
        categorical=[*listed(hints.categorical), *group],
        numeric=[*listed(hints.numeric), *ordered],
        exclude=[*listed(hints.exclude), *listed(roles.weight)],
        roles=[*group, *ordered],
        counted=roles.counted,
    )


def weighted(X: Any, given: Any, roles: Roles, names: Sequence[str] | None = None) -> tuple[Frame, np.ndarray]:
    """The rows of positive weight, and their weights."""
    frame = X if isinstance(X, Frame) else Frame(X)
    if roles.weight is not None:
        if given is not None:
            raise InputError("weights were given twice: pass either sample_weight or weight_column")
        name, cells = roles.weight, frame.cells(locate(frame, [roles.weight], names)[0])
    elif given is None:
        return frame, np.ones(frame.rows)
    else:
        name, cells = "sample_weight", beside(given, frame, "sample_weight")
    weight = finite_numbers(cells, frame, name)
    if (weight < 0).any():
        raise InputError(f"{name} is negative in {frame.row(int((weight < 0).argmax()))}: weights are zero or more")
    if weight.all():
        return frame, weight
    kept = np.flatnonzero(weight)
    return frame.only(kept), weight[kept]


def _rounded(weight: np.ndarray) -> np.ndarray:
    fraction, exponent = np.frexp(weight)
    return np.asarray(np.ldexp(np.round(fraction * 2.0**_WEIGHT_BITS), exponent - _WEIGHT_BITS))


def _times(table: Table, name: str, frame: Frame) -> np.ndarray:
    time = table.numbers(name)
    if not np.isfinite(time).all():
        raise InputError(f"time_column {brief(name)} has no time in {frame.row(int(np.isfinite(time).argmin()))}")
    return time


def _offsets(table: Table, name: str, frame: Frame) -> np.ndarray:
    offset = table.numbers(name)
    if table.columns[name].kind != "number":
        raise InputError(f"offset_column {brief(name)} must hold numbers, not dates")
    if np.isinf(offset).any():
        raise InputError(f"offset_column {brief(name)} is infinite in {frame.row(int(np.isinf(offset).argmax()))}")
    return np.nan_to_num(offset)


def _keys(whole: Table, group: str | None, own: Callable[[], np.ndarray]) -> np.ndarray:
    """A row without a group is a group of its own."""
    if group is None:
        return own()
    groups = whole.values[group]
    alone = groups.codes < 0 if isinstance(groups, Categories) else np.isnan(groups)
    return np.where(alone, own(), value_keys(groups)) if alone.any() else value_keys(groups)
