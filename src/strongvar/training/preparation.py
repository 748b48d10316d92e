"""From a user's X, y and weights to labelled rows: the first ones, and further ones on the same terms."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.history.given import refuse_weeks
from strongvar.history.relationship import Relationship
from strongvar.model.inference import LACKING, MARKERS, WEIGHT, has_inferred, inferred_shares
from strongvar.model.links import LINK_OF
from strongvar.model.record import Notice
from strongvar.table import (
    Categories,
    Column,
    Frame,
    Hints,
    Schema,
    Table,
    Target,
    Task,
    conform,
    conform_target,
    infer_schema,
    read_target,
)
from strongvar.table.conforming import locate
from strongvar.table.hints import listed
from strongvar.table.limits import LEAST_NAMED_ROWS
from strongvar.table.losses import OFFSET_SCALE, Loss, exposures
from strongvar.table.names import may_be_key
from strongvar.table.personal import personal
from strongvar.table.schema import ROW_ID, check_shape
from strongvar.table.target import beside, finite_numbers
from strongvar.table.text import brief
from strongvar.training.folds import Folds, content_keys, draws, value_keys
from strongvar.training.inferred import BLANK, dilution, paired_keys, telltales
from strongvar.training.outliers import Fence
from strongvar.training.passes import RowSource
from strongvar.training.repeats import Findings, Repeats, examine, missing
from strongvar.training.rows import Rows
from strongvar.training.timing import delay_of, known_times, stamp_length

# Sampling weights are rounded to this many bits, so that multiplying them all by any number changes none.
_WEIGHT_BITS = 30
# A history's key of so few values, such as a region, is also a column like any other.
_FEW_KEYS = 30
# No logarithm of an exposure, and no log-odds, lies beyond _LARGEST_OFFSET.
_LARGEST_OFFSET = 50
# An offset may cost _MOST_OFFSET_LOSS of Poisson log-likelihood for each unit of the target, against none.
_MOST_OFFSET_LOSS = 1.0


@dataclass(frozen=True)
class Roles:
    """The columns that are no features. With `counted`, a weight says how many rows its row stands for.

    The `keys` of histories are typed like any column, and help to tell rows apart, but are no features either.
    The time is also `as_of`. If all rows are one snapshot it orders nothing, so it is only that, and counts as a key.
    The `loss` says how a number, over its `exposure`, is read as the target. An outcome is known `label_delay` after
    its row's time. With `calendar`, a time of dates stays among the features, for its hour and for other dates' ages.
    Unless `every_time` must be given, a row without one counts as the earliest.
    """

    group: str | None = None
    time: str | None = None
    offset: str | None = None
    weight: str | None = None
    counted: bool = False
    keys: tuple[str, ...] = ()
    as_of: str | None = None
    exposure: str | None = None
    loss: Loss = field(default_factory=Loss)
    label_delay: str | None = None
    calendar: bool = False
    every_time: bool = True

    @property
    def names(self) -> list[str]:
        return [name for name in (self.group, self.time, self.offset, self.weight, self.exposure) if name is not None]


@dataclass(frozen=True)
class DataSpec:
    """The terms that a fit settled on. Small and picklable, so that it can travel to the workers of a cluster.

    `columns` has the features and the group, time and offset columns. `heaviest` and `scale` turn sampling weights
    into evidence. Rows of weight zero are dropped. `repeats` tells the groups that the fit found for itself, and
    `fence` the outliers of a numeric target.
    The aggregates of the `histories` are among the columns, so rows come joined. `dilution` is as in `Rows`.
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
    repeats: Repeats = field(default_factory=Repeats)
    fence: Fence = field(default_factory=Fence)
    histories: tuple[Relationship, ...] = ()
    mean_exposure: float = 1.0
    dilution: float = 1.0

    def rows(self, X: Any, y: Any, sample_weight: Any = None) -> Rows:
        """Other rows on the same terms. Their sampling weights may have any scale of their own."""
        return self._scaled_to(self._weighted(X, sample_weight)[1]).shard(X, y, sample_weight)

    def as_given(self) -> "DataSpec":
        """For rows that the user brought to measure on: their targets stay as they are."""
        return replace(self, fence=Fence())

    def again(
        self, X: Any, y: Any, sample_weight: Any, read: Collection[str], fraction: float = 1.0
    ) -> tuple["DataSpec", Frame, Rows, list[str]]:
        """Rows to learn from, as a fit would take them: the terms for their repeats, outliers and folds, the rows
        that are left, as a frame and labelled, and notices. The columns that a model has `read` as levels are no keys.
        """
        frame, weight = self._weighted(X, sample_weight)
        table = conform(frame, self.columns, self.names)
        target = Target(conform_target(y, frame, self.classes, self.event), self.classes, self.event)
        keys = {column.name for column in self.repeats.columns}
        spare = [
            n for n in frame.names if n not in table.columns and n != self.roles.weight and (n in keys or may_be_key(n))
        ]
        found = _examined(frame, table, target, self.roles, read, spare, fraction)
        frame, target, weight, notices = _without_copies(frame, target, weight, found)
        fence, table = _fence(target, self.roles), table if found.kept is None else table.take(found.kept)
        spec = replace(self, repeats=found.repeats, fence=fence).settled(frame, table, target.values, weight)
        rows = replace(spec.labelled(frame, table, target.values, weight), copies=found.copies)
        return spec, frame, rows, notices + fence.notices(target.values, frame)

    def applicants(self, rows: Rows) -> float:
        """The sum of the weights that these rows came with, or those of the table that they were sampled from."""
        scale = 1 / rows.dilution if self.roles.counted else self.scale / rows.repeats / self.heaviest
        return float(rows.weight.sum()) / scale / rows.fraction

    def settled(self, frame: Frame, table: Table, y: np.ndarray, weight: np.ndarray) -> "DataSpec":
        """With the periods, the usual exposure and the scale of the weights that suit these rows."""
        roles, spec = self.roles, self._scaled_to(weight).with_periods(frame, table)
        if roles.exposure is not None:
            spec = replace(spec, mean_exposure=float(exposures(table, roles.exposure, frame.row).mean()))
        if (inferred := inferred_shares(frame)) is not None:
            spec = replace(spec, dilution=dilution(inferred, y, weight, roles.counted))
        return spec

    def with_periods(self, frame: Frame, table: Table) -> "DataSpec":
        if (roles := self.roles).time is None:
            return self
        column, time = table.columns[roles.time], _times(table, roles, frame)
        if delay := delay_of(roles.label_delay, column):
            refuse_weeks(column, time)
        folds = replace(self.folds, delay=delay, stamp=stamp_length(time, column))
        return replace(self, folds=folds.over(time))

    def _weighted(self, X: Any, sample_weight: Any) -> tuple[Frame, np.ndarray]:
        frame, weight = weighted(X, sample_weight, self.roles, self.names)
        if not frame.rows:
            raise InputError("there are no rows, or every weight is zero")
        return frame, weight

    def shard(self, X: Any, y: Any, sample_weight: Any = None, keys: np.ndarray | None = None) -> Rows:
        """Part of the table that the first rows were sampled from, with weights on their scale. It may be empty.

        `keys` tell the rows apart across all parts, and then take the place of their content in the draws.
        """
        frame, weight = weighted(X, sample_weight, self.roles, self.names)
        table, target = conform(frame, self.columns, self.names), conform_target(y, frame, self.classes, self.event)
        return self.labelled(
            frame, table, target, weight, keys if keys is None or frame.kept is None else keys[frame.kept]
        )

    def _scaled_to(self, weight: np.ndarray) -> "DataSpec":
        """So that these weights add up to their effective sample size."""
        shares = _rounded(weight / weight.max())
        return replace(self, heaviest=float(weight.max()), scale=float(shares.sum() / (shares**2).sum()))

    def labelled(
        self,
        frame: Frame,
        whole: Table,
        y: np.ndarray,
        weight: np.ndarray,
        own: np.ndarray | None = None,
        n_jobs: int | None = 1,
    ) -> Rows:
        roles = self.roles
        own_time = roles.time or roles.as_of
        dated = own_time if roles.calendar and own_time and whole.columns[own_time].kind == "date" else None
        table = whole.select(
            [name for name in whole.columns if name == dated or name not in (*roles.names, *roles.keys)]
        )
        time = None if roles.time is None else _times(whole, roles, frame)
        offset = None if roles.offset is None else _offsets(whole, roles.offset, frame, self)
        groups = self.repeats.keys(frame, whole)
        if roles.group is not None:
            groups = value_keys(whole.values[roles.group]), missing(whole.values[roles.group])
        repeats = 1.0 if groups is None else self.repeats.factor
        diluted = 1.0 if (inferred := inferred_shares(frame)) is None else self.dilution
        if roles.counted:
            weight = weight / diluted
        else:
            repeats *= diluted
            weight = _rounded(weight / self.heaviest) * (self.scale / repeats)
        exposure = None if roles.exposure is None else exposures(whole, roles.exposure, frame.row)
        y = y if self.classes else roles.loss.rates(self.fence.applied(y, frame), exposure, frame)
        if groups is None or groups[1].any():  # A row without a group is a group of its own.
            own = content_keys(table, y, n_jobs) if own is None else own
            own = own if inferred is None else paired_keys(own, table, y, inferred)
            keys = own if groups is None else np.where(groups[1], own, groups[0])
        else:
            keys = groups[0]
        draw = draws(keys, self.seed)
        rows = Rows(table, y, weight, draw, self.folds, time, offset, groups is not None, roles.counted, None, repeats)
        rows = replace(rows, inferred=inferred, dilution=diluted)
        return rows if exposure is None else replace(rows, exposure=exposure / self.mean_exposure)


@dataclass(frozen=True, eq=False)
class Training:
    """`rows.table` has the columns that may become features; `schema.table` adds group, time and offset.

    Rows of weight zero and copies are in neither. `kept` then holds the positions in X of the others, and `places`
    gives each row of X its position among those, or its original's, or -1; else both are None.
    Where the rows are a sample of a larger table, `source` passes over all of that.
    `frame` has these rows as they were given, and `joined` is all of X, with any aggregates.
    """

    rows: Rows
    target: Target
    schema: Schema
    spec: DataSpec
    frame: Frame
    kept: np.ndarray | None = None
    places: np.ndarray | None = None
    source: RowSource | None = None
    joined: Any = None
    warnings: tuple[Notice, ...] = ()


def prepare(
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
    inferred, hints = inferred_shares(frame), _with_roles(hints, roles)
    if inferred is not None and inferred.min() == 1:
        raise InputError("all of these rows' outcomes are inferred: a fit needs the accepted applicants too")
    target = read_target(y, frame, task, pos_label, weight if inferred is None else weight * (1 - inferred))
    schema = _schema(frame, hints, target, roles)
    unread = [name for name in listed(hints.exclude) if name not in roles.names and may_be_key(name)]
    no_keys, spare = {*listed(hints.categorical)} - {*roles.keys}, [*schema.personal, *unread]
    found = _examined(frame, schema.table, target, roles, no_keys, spare, hints.fraction)
    places = _places(frame, found)
    frame, target, weight, notices = _without_copies(frame, target, weight, found)
    if found.originals is not None or found.distinct is not None:
        # Repeated rows make an id look like a category, and a quantity like codes.
        schema = _schema(frame, hints, target, roles, found.distinct)
    fence = _fence(target, roles)
    schema = _with_findings(schema, found, notices + fence.notices(target.values, frame))
    whole = schema.table
    roles = replace(roles, keys=tuple(name for name in roles.keys if _are_ids(name, frame, whole, hints)))
    schema = replace(schema, left_out=schema.left_out | dict.fromkeys(roles.keys, "the key of a history"))
    spec = DataSpec(frame.names, tuple(whole.columns.values()), target.classes, target.event, roles, Folds(folds), seed)
    spec = replace(spec, repeats=found.repeats, fence=fence).settled(frame, whole, target.values, weight)
    if roles.time is not None and spec.folds.periods is None:
        spec = replace(spec, roles=replace(roles, time=None, as_of=roles.time, keys=(*roles.keys, roles.time)))
        snapshot = f"{brief(roles.time)} hardly varies, so the rows are one snapshot, and none is out of time"
        schema = replace(schema, notices=(*schema.notices, snapshot))
    rows = replace(spec.labelled(frame, whole, target.values, weight, n_jobs=n_jobs), copies=found.copies)
    if LINK_OF[roles.loss.name] != "identity" and rows.y.min() == rows.y.max():
        raise InputError(f"the target is {rows.y[0]:.10g} in every row, so there is nothing to fit")
    if roles.offset is not None and not spec.classes and LINK_OF[roles.loss.name] == "log":
        _refuse_unlogged(roles.offset, rows)
    if roles.group is not None and rows.draw.min() == rows.draw.max():
        raise InputError(f"group_column {brief(roles.group)} has only one group, so no rows can be held out")
    return Training(rows, replace(target, values=rows.y), schema, spec, frame, frame.kept, places)


def _schema(frame: Frame, hints: Hints, target: Target, roles: Roles, distinct: np.ndarray | None = None) -> Schema:
    """After reject inference the known rows alone tell ids and leaks, and no feature may tell who was declined."""
    if (inferred := inferred_shares(frame)) is None:
        return infer_schema(frame, hints, target, distinct)
    hints = replace(hints, exclude=[*listed(hints.exclude), *MARKERS])
    schema = infer_schema(frame, hints, target, np.flatnonzero(inferred < 1) if distinct is None else distinct)
    told = telltales(schema.table, inferred)
    if lacking := [name for name in (roles.time, *roles.keys) if name and told.get(name) == BLANK]:
        what = "their time" if lacking[0] == roles.time else "the key of a history"
        raise InputError(f"the declined have no {brief(lacking[0])}, which is {what}: give them one, or fit without it")
    if inferred.max() < 1:
        told = dict.fromkeys((n for n in listed(frame.origin.notes.get(LACKING)) if n in schema.table.columns), BLANK)
    told = {name: why for name, why in told.items() if name not in hints.roles}
    about_them = tuple(f"{brief(name)} " for name in told)
    return replace(
        schema,
        table=schema.table.select([name for name in schema.table.columns if name not in told]),
        left_out=schema.left_out | told | dict.fromkeys(MARKERS, "says which outcomes are inferred"),
        notices=tuple(text for text in schema.notices if not text.startswith(about_them)),
        leaks=tuple(name for name in schema.leaks if name not in told),
    )


def retimed(training: Training, roles: Roles) -> Training | None:
    """Under a time or a delay that was found since. None where the rows must be typed again: they are a sample or a
    snapshot, or the time has had a say in what the other columns are.
    """
    schema, spec, frame = training.schema, training.spec, training.frame
    said = (*schema.leaks, *schema.duplicates.values(), *(column.name for column in spec.repeats.columns))
    if (
        type(training) is not Training
        or roles.time not in schema.table.columns
        or roles.time in (*said, *spec.roles.keys)
    ):
        return None
    spec = replace(spec, roles=replace(roles, keys=spec.roles.keys)).with_periods(frame, schema.table)
    rows = replace(training.rows, folds=spec.folds, time=_times(schema.table, roles, frame))
    return replace(training, rows=rows, spec=spec)


def _fence(target: Target, roles: Roles) -> Fence:
    """Whoever asks for another loss expects a long tail. A large total may just have had a long exposure."""
    asked_otherwise = roles.loss.name != "squared" and not roles.loss.chosen
    return Fence() if target.classes or roles.exposure or asked_otherwise else Fence.around(target.values)


def _are_ids(name: str, frame: Frame, table: Table, hints: Hints) -> bool:
    values = table.values[name]
    few = isinstance(values, Categories) and 1 < len(values.levels) <= min(_FEW_KEYS, table.rows / LEAST_NAMED_ROWS)
    return not few or name in listed(hints.exclude) or bool(personal(name, frame.cells(frame.positions[name])))


def _examined(
    frame: Frame,
    table: Table,
    target: Target,
    roles: Roles,
    no_keys: Collection[str],
    spare: Sequence[str],
    fraction: float,
) -> Findings:
    """Counted rows say themselves how often they occur. Only known outcomes can tell copies and groups."""
    if roles.counted:
        return Findings()
    terms = (bool(target.classes), roles.group, {*no_keys, *roles.names}, spare, fraction)
    if (inferred := inferred_shares(frame)) is None or inferred.min() == 1:
        return examine(frame, table, target.values, *terms)
    known, originals = np.flatnonzero(inferred < 1), np.arange(frame.rows)
    found = examine(frame.only(known), table.take(known), target.values[known], *terms)
    if found.originals is not None:
        originals[known] = known[found.originals]
        found = replace(found, originals=originals)
    if found.distinct is None:
        return found
    return replace(found, distinct=np.flatnonzero(inferred[originals == np.arange(frame.rows)] < 1)[found.distinct])


def _places(frame: Frame, found: Findings) -> np.ndarray | None:
    if frame.kept is None and found.kept is None:
        return None
    places = np.full(frame.all_rows, -1)
    own = np.arange(frame.rows) if found.originals is None else np.unique(found.originals, return_inverse=True)[1]
    places[slice(None) if frame.kept is None else frame.kept] = own
    return places


def _without_copies(
    frame: Frame, target: Target, weight: np.ndarray, found: Findings
) -> tuple[Frame, Target, np.ndarray, list[str]]:
    """The rows that are left, each with its copies' mean weight, and notices of what was found."""
    notices, kept = [], found.kept
    if kept is not None and found.originals is not None:
        count = frame.rows - len(kept)
        notices.append(f"{count:,} row{' is a copy' if count == 1 else 's are copies'} of others: each row counts once")
        weight = np.bincount(found.originals, weight)[kept] / np.bincount(found.originals)[kept]
        frame, target = frame.only(kept), replace(target, values=target.values[kept])
    if found.repeats.columns:
        shared = "Copies of a row" if found.key is None else f"Rows that share {brief(found.key)}"
        notices.append(
            f"{shared} hardly differ in their target. They stay on one side of every split, and about "
            f"{found.repeats.factor:.3g} rows count as one"
        )
    return frame, target, weight, notices


def _with_findings(schema: Schema, found: Findings, notices: list[str]) -> Schema:
    """The notices follow those of leaks."""
    left_out, leaks = dict(schema.left_out), len(schema.leaks)
    if found.key is not None and left_out.get(found.key) == ROW_ID:
        left_out[found.key] = "the group: the target hardly varies within it"
        notices = [*notices, f"{brief(found.key)} is no feature; declare it categorical if later rows share its values"]
    told = (*schema.notices[:leaks], *notices, *schema.notices[leaks:])
    return replace(schema, left_out=left_out, notices=told)


def _with_roles(hints: Hints, roles: Roles) -> Hints:
    ordered = [name for name in (roles.time, roles.offset, roles.exposure) if name is not None]
    group = [roles.group] if roles.group is not None and roles.group not in ordered else []
    keys = [name for name in roles.keys if name not in roles.names]
    return replace(
        hints,
        categorical=[*listed(hints.categorical), *group, *keys],
        numeric=[*listed(hints.numeric), *ordered],
        exclude=[*listed(hints.exclude), *listed(roles.weight)],
        roles=[*group, *ordered, *keys],
        counted=roles.counted,
        time=roles.time,
    )


def weighted(X: Any, given: Any, roles: Roles, names: Sequence[str] | None = None) -> tuple[Frame, np.ndarray]:
    """The rows of positive weight, and their weights. Rows with inferred outcomes bring their own."""
    frame = X if isinstance(X, Frame) else Frame(X)
    if has_inferred(frame) and roles.weight is not None:
        raise InputError(
            f"the weights of these rows are in {WEIGHT}, so they take no `weight_column`: weigh the applicants "
            "when their outcomes are inferred"
        )
    if has_inferred(frame) and given is None:
        name, cells = WEIGHT, frame.cells(frame.positions[WEIGHT])
    elif roles.weight is not None:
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


def _times(table: Table, roles: Roles, frame: Frame) -> np.ndarray:
    time = known_times(table, roles.time or "")
    if (unknown := np.isnan(time)).any() and roles.every_time:
        raise InputError(f"time_column {brief(roles.time)} has no time in {frame.row(int(unknown.argmax()))}")
    return np.where(unknown, np.fmin.reduce(time, initial=np.finfo(np.float32).max), time)


def _offsets(table: Table, name: str, frame: Frame, spec: DataSpec) -> np.ndarray:
    offset = table.numbers(name)
    if table.columns[name].kind != "number":
        raise InputError(f"offset_column {brief(name)} must hold numbers, not dates")
    if np.isinf(offset).any():
        raise InputError(f"offset_column {brief(name)} is infinite in {frame.row(int(np.isinf(offset).argmax()))}")
    offset = np.nan_to_num(offset)
    if (spec.classes or LINK_OF[spec.roles.loss.name] != "identity") and (np.abs(offset) > _LARGEST_OFFSET).any():
        at = int(np.abs(offset).argmax())
        raise InputError(f"offset_column {brief(name)} is {offset[at]:.10g} in {frame.row(at)}: {OFFSET_SCALE}")
    return offset


def _refuse_unlogged(name: str, rows: Rows) -> None:
    """An amount in place of its logarithm puts nearly all of the target on the few rows where it is largest."""
    offset, mass = rows.offset, rows.weight if rows.exposure is None else rows.weight * rows.exposure
    assert offset is not None
    loss = np.log(np.average(np.exp(offset), weights=mass)) - np.average(offset, weights=mass * rows.y)
    if offset.min() >= 0 and loss > _MOST_OFFSET_LOSS:
        raise InputError(f"offset_column {brief(name)} fits the target far worse than no offset: {OFFSET_SCALE}")
