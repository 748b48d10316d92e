"""The first part: which columns are left out together."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from strongvar.errors import InputError
from strongvar.formula import Ordinary
from strongvar.selection.ranking import Group
from strongvar.table import Categories, Table
from strongvar.table.text import brief
from strongvar.training.rows import Rows
from strongvar.training.splits import bounded

_ROWS = 4000
# Fewer pairs of rows that share a level say nothing about a column's twin.
_LEAST_PAIRS = 20
# A group is replaceable if the other columns leave less than this share of one member's variance.
_UNEXPLAINED = 0.3
# A group is related to the target if a member's rank correlation with it is this many standard errors.
_RELATED = 3.0
# An identity holds up to rounding: within this share of the variance. A column takes part from this weight on.
_ROUNDING, _LEAST_PART = 1e-5, 2e-3


def make_groups(
    sample: Rows,
    names: Sequence[str] | None = None,
    named: Mapping[str, Sequence[str]] | None = None,
    similarity: float | None = 0.95,
    copies: Mapping[str, str] | None = None,
) -> list[Group]:
    """Put each of the columns in one group: a named one, that of the columns that stand in for it, or its own.

    `names` may list columns that the sample lacks, such as the `copies`. A similarity of None joins no others.
    """
    names, named, copies = list(sample.table.columns if names is None else names), named or {}, copies or {}
    owner: dict[str, str] = {}
    for group, columns in named.items():
        if not columns:
            raise InputError(f"the group {brief(group)} has no columns")
        for name in columns:
            if name not in names:
                raise InputError(f"the group {brief(group)} holds {brief(name)}, which is no column on offer")
            if owner.setdefault(name, group) != group:
                raise InputError(f"column {brief(name)} is in two groups, {brief(owner[name])} and {brief(group)}")
    rows = bounded(sample, _ROWS)
    ranks = np.array([_ranks(_ordinal(rows, name)) for name in rows.table.columns]).reshape(-1, len(rows))
    relevance = dict(zip(rows.table.columns, np.abs(ranks @ _ranks(rows.y)).tolist(), strict=True))
    adding = {name for name, adds in zip(rows.table.columns, _adding(ranks, rows), strict=True) if adds}
    family: dict[str, int | str] = {name: name for name in names}
    precision = None
    if similarity is not None and len(ranks):
        correlations = ranks @ ranks.T
        precision = np.linalg.inv(correlations + 1e-3 * np.eye(len(ranks)))
        joined = (_similarities(rows.table, correlations) >= similarity - 1e-9) | _identities(rows.table)
        labels = connected_components(joined, directed=False)[1]
        family |= dict(zip(rows.table.columns, labels.tolist(), strict=True))
        family |= {copy: family[original] for copy, original in copies.items()}
    hosts = {family[name]: group for name, group in reversed(owner.items())}
    members: dict[tuple[bool, int | str], list[str]] = {}
    for name in names:
        host = owner.get(name, hosts.get(family[name]))
        members.setdefault((False, family[name]) if host is None else (True, host), []).append(name)
    position = {name: at for at, name in enumerate(rows.table.columns) if ranks[at].any()}

    def replaceable(columns: list[str]) -> bool:
        at = [position[name] for name in columns if name in position]
        if precision is None or not at:
            return False
        unexplained = np.diag(np.linalg.inv(precision[np.ix_(at, at)])).min()
        return bool(unexplained * len(rows) < _UNEXPLAINED * max(len(rows) - len(ranks), len(rows) / 10))

    return [
        Group(
            str(key) if is_named else " & ".join(columns),
            columns,
            {name: copies[name] for name in columns if name in copies},
            round(max(relevance.get(name, 0.0) for name in columns), 9),
            any(copies.get(name, name) in relevance for name in columns),
            replaceable(columns),
            any(relevance.get(name, 0.0) * len(rows) ** 0.5 > _RELATED for name in columns),
            not adding.isdisjoint(columns),
        )
        for (is_named, key), columns in members.items()
    ]


def _adding(ranks: np.ndarray, rows: Rows) -> np.ndarray:
    """Marks the columns that are related to the target beyond those marked before them, the most related first."""
    left, basis = _ranks(rows.y), np.empty((0, len(rows)))
    unexplained, marks = (ranks**2).sum(axis=1), np.zeros(len(ranks), bool)
    while (free := np.flatnonzero(unexplained > _ROUNDING)).size and left @ left > _ROUNDING:
        best = free[((ranks @ left)[free] ** 2 / unexplained[free]).argmax()]
        own = (ranks[best] - (basis @ ranks[best]) @ basis) / unexplained[best] ** 0.5
        variance = left @ left / len(rows) * rows.design_effect(own * left - own @ left / len(rows))
        if (own @ left) ** 2 <= _RELATED**2 * variance:
            break
        marks[best], basis = True, np.vstack([basis, own])
        left, unexplained = left - (own @ left) * own, unexplained - (ranks @ own) ** 2
    return marks


def _ordinal(rows: Rows, name: str) -> np.ndarray:
    """A number's ordinary values, a flag, or a category's effect on the target in the other half of the rows."""
    values = rows.table.values[name]
    if not isinstance(values, Categories):
        return Ordinary((), rows.table.columns[name].special).compute(values)
    levels, codes = np.unique(values.codes, return_inverse=True)
    if len(levels) <= 2:
        return codes.astype(float)
    half = (rows.draw > np.median(rows.draw)).astype(np.intp)
    # On few events the halves' own rates differ by as much as the levels do.
    y, cell = rows.y - (np.bincount(half, rows.y) / np.bincount(half))[half], 2 * codes + half
    sums, counts = (np.bincount(cell, weight, cell.max() + 2) for weight in (y, None))
    return (sums / (counts + 10))[cell ^ 1]


def _ranks(x: np.ndarray) -> np.ndarray:
    """Centred and of length 1, with missing values in the middle."""
    known, ranks = ~np.isnan(x), np.zeros(len(x))
    _, where, counts = np.unique(x[known], return_inverse=True, return_counts=True)
    ranks[known] = (np.cumsum(counts) - counts / 2 - len(where) / 2)[where]
    return ranks / (np.linalg.norm(ranks) or 1.0)


def _similarities(table: Table, correlations: np.ndarray) -> np.ndarray:
    """Absolute rank correlation between numbers. With a category, how far equal values in each imply the same in the
    other, which needs no order and no table of levels.
    """
    found = np.abs(correlations)
    category = np.array([isinstance(values, Categories) for values in table.values.values()])
    if not category.any():
        return found
    keys = (values.codes if isinstance(values, Categories) else values for values in table.values.values())
    codes = np.column_stack([np.unique(key, return_inverse=True)[1].astype(np.int16) for key in keys])
    chance = np.array([((np.bincount(column) / table.rows) ** 2).sum() for column in codes.T])
    implied = np.zeros_like(found)
    for at, column in enumerate(codes.T):
        order = np.argsort(column, kind="stable")
        same = np.flatnonzero(np.diff(column[order]) == 0)
        if len(same) >= _LEAST_PAIRS:
            agree = (codes[order[same]] == codes[order[same + 1]]).mean(axis=0)
            implied[at] = np.maximum(agree - chance, 0) / np.maximum(1 - chance, 1e-9)
    return np.where(category[:, None] | category, np.sqrt(np.minimum(implied, implied.T)), found)


def _identities(table: Table) -> np.ndarray:
    """Joins the columns of each linear identity, such as a total with its parts, or a full set of 0/1 flags."""
    numbers = {}
    for at, (name, values) in enumerate(table.values.items()):
        if not isinstance(values, Categories):
            numbers[at] = Ordinary((), table.columns[name].special).compute(values)
        elif len(values.levels) <= 2:
            numbers[at] = np.where(values.codes < 0, np.nan, values.codes)
    complete, used = np.ones(table.rows, bool), list[int]()
    for at in sorted(numbers, key=lambda at: np.isnan(numbers[at]).sum()):
        if (known := complete & ~np.isnan(numbers[at])).sum() >= table.rows / 4:
            complete, used = known, [*used, at]
    joined = np.zeros((len(table.columns),) * 2, bool)
    if len(used) < 3 or complete.sum() < 2 * len(used):
        return joined
    x = np.array([numbers[at][complete] for at in used])
    x -= np.median(x, axis=1, keepdims=True)
    x /= np.array([[np.median(row[row > 0]) if row.any() else 1.0] for row in np.abs(x)])
    # An identity holds under any weights of the rows, and these stop one outlier from faking one.
    scale = 1 / np.sqrt(1 + (x**2).mean(axis=0))
    x = (x - np.average(x, axis=1, weights=scale**2, keepdims=True)) * scale
    x /= np.linalg.norm(x, axis=1, keepdims=True) + 1e-300
    variances, directions = np.linalg.eigh(x @ x.T)
    flat = directions[:, variances < _ROUNDING]
    joined[np.ix_(used, used)] = np.abs(flat @ flat.T) > _LEAST_PART
    return joined
