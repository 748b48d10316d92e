"""Which rows train and which are held out: for the search, for the fit job's figures, and in cross-validation."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from strongvar.errors import InputError, StrongvarWarning
from strongvar.model.record import HELD_OUT, OUT_OF_TIME, TRAINING
from strongvar.table import Column, Table
from strongvar.table.names import names_time
from strongvar.table.text import brief
from strongvar.training.counts import dealt, divisible
from strongvar.training.folds import Folds, draws, lowest, oversampling_rates, value_keys
from strongvar.training.passes import RowSource
from strongvar.training.rows import LEAST_BEFORE_NEWCOMERS, Rows

_SHARE = 0.2
_SHARE_OF_EACH = 0.125
# Of a table beyond memory. A class with fewer rows than that stays in its training part.
_STREAMED_SHARE, _LEAST_STREAMED_CLASS = 0.15, 20
# More rows would hardly sharpen a metric, and the search has a use for them.
_MOST_ROWS = 200_000
# Fewer rows could tell no two models apart.
LEAST_ROWS = 10
# The share of the rows that must be left to fit on: as a rule, and where the user's date or delay decides it.
_LEAST_SHARE, _LEAST_SHARE_OF_A_PERIOD = 0.5, 0.1
# Fewer held-out events could undo a round by chance alone.
_LEAST_EVENTS = 5
_GLANCE, _LEAST_ORDERED, _SORTED = 10_000, 50, 0.95
# Rows carry a part that no hash could give in a column of this name, so that it follows them into shards.
_MARK = "\0part"
# Over time, a fold also holds out one of this many sets of groups.
_GROUP_SETS = 3
_LEAST_PER_CLASS = 3
_LONG_DELAY = "`label_delay` is so long that no period's outcomes are known before a later one begins"


def search_split(rows: Rows, share: float, most: int, classes: bool) -> tuple[Rows, Rows]:
    """At most `most` rows to search on, in random order, and about `share` of the whole to hold out."""
    aside = rows.last(share) if share * len(rows) >= LEAST_ROWS else np.zeros(len(rows), bool)
    if aside.mean() > 0.7:  # One group or one time is most of the table.
        aside[:] = False
    if classes and aside.any() and not rows.counted:
        held = np.bincount(rows.y[aside & rows.observed].astype(np.intp), minlength=1)
        aside &= held.sum() - held.max() >= _LEAST_EVENTS
    return _thinned(rows, ~aside, most, classes), _thinned(rows, aside, most // 4, classes)


def _thinned(rows: Rows, among: np.ndarray, most: int, classes: bool) -> Rows:
    """Rare classes keep more of their rows, which weigh less for it. Groups stay whole instead."""
    part = np.flatnonzero(among)
    if len(part) <= most or rows.grouped or not classes:
        return rows.take(part[lowest(rows.draw[part], most)], lazily=True)
    y = rows.y[part].astype(np.intp)
    boosts = oversampling_rates(y, most)
    kept = lowest(rows.draw[part] / boosts[y], most)
    sample = rows.take(part[kept], lazily=True)
    return replace(sample, weight=sample.weight / boosts[y[kept]])


def three_parts(rows: Rows, split: tuple[float, ...], seed: int) -> tuple[Rows, np.ndarray]:
    """The rows, and each one's part: 0, 1 or 2. Groups stay whole, and later rows go to later parts.

    Rows whose outcomes are not in as the next part begins are left out.
    """
    if divisible(rows):
        return dealt(rows, split, seed)
    # A sample may hold only the rows of low draws.
    draws, rank = np.unique(rows.draw, return_inverse=True)
    spread = replace(rows, draw=(rank + 0.5) / len(draws))
    parts = spread.last(split[1] + split[2]).astype(np.uint8) + spread.last(split[2])
    kept = np.choose(parts, [rows.teaching(parts > 0), rows.teaching(parts > 1), True])
    if not (kept & (parts == 0)).any() and (parts == 0).any():
        raise InputError(_LONG_DELAY)
    return (rows, parts) if kept.all() else (rows.take(np.flatnonzero(kept)), parts[kept])


@dataclass(frozen=True)
class Order:
    """A column of times by which the rows are sorted, though nobody named it the time column."""

    column: str

    @classmethod
    def of(cls, table: Table) -> "Order | None":
        """Rising or falling, and but for a few rows. A number must be named as a time."""
        for name, column in table.columns.items():
            if column.kind == "date" or (column.kind == "number" and names_time(name)):
                time = table.numbers(name)[:: table.rows // _GLANCE + 1]
                time = time[~np.isnan(time)]
                if len(time) >= _LEAST_ORDERED and len(np.unique(time)) > 2 and _is_sorted(time):
                    return cls(name)
        return None

    def timed(self, rows: Rows) -> Rows:
        """A row without a time counts as the earliest."""
        return replace(rows, time=np.nan_to_num(rows.table.numbers(self.column), nan=-1e300, neginf=-1e300))

    @property
    def notice(self) -> str:
        return (
            f"the rows are in the order of {brief(self.column)}, so the fit is measured on the latest. "
            "Name it as time_column, and the search will be judged on later rows too"
        )


def set_aside(rows: Rows, classified: bool, seed: int, order: Order | None = None) -> dict[str, np.ndarray]:
    """Marks the rows of each sample. A sample that the table is too small or too lumpy for is absent.

    The column of an `order` is a feature, from which a model can fill in any row between two others. So the held-out
    rows are then a period too: the one before the latest.
    """
    # The search holds out its own rows by their draws, so these are drawn afresh.
    drawn = replace(order.timed(rows) if order else rows, draw=draws(value_keys(rows.draw), seed))
    share = min(_SHARE if drawn.time is None else _SHARE_OF_EACH, _MOST_ROWS / len(rows))
    wanted = {} if drawn.time is None else {OUT_OF_TIME: drawn.last(share)}
    stratified = classified and not rows.grouped
    if order and _is_period(earlier := drawn.last(2 * share), wanted[OUT_OF_TIME]):
        wanted[HELD_OUT] = earlier
    else:
        wanted[HELD_OUT] = _of_each_class(drawn, share) if stratified else _whole_groups(drawn.draw, share)
    training, aside = np.ones(len(rows), bool), {}
    for name, marks in wanted.items():
        marks = marks & training
        left, least = training & ~marks, _LEAST_SHARE
        if rows.folds.delay and rows.time is not None and marks.any():
            least = _LEAST_SHARE_OF_A_PERIOD
            if name == OUT_OF_TIME:  # Outcomes that are not in as the period begins teach nothing.
                left &= rows.known_before(marks)
        if marks[rows.observed].sum() >= LEAST_ROWS and _enough(drawn, left, classified, least):
            aside[name], training = marks, left
    return {TRAINING: training} | aside if aside or not order else set_aside(rows, classified, seed)


def _is_period(marks: np.ndarray, latest: np.ndarray) -> bool:
    """With only a few times, there may be none to spare between the latest and those to fit on."""
    return bool((marks & ~latest).sum() >= LEAST_ROWS and marks.mean() <= 0.5)


def _is_sorted(time: np.ndarray) -> bool:
    """Whether its ranks follow the rows' places nearly as closely as they could."""
    ranks, places = np.searchsorted(np.sort(time), time), np.arange(len(time)) - (len(time) - 1) / 2
    return bool(abs(ranks @ places) > _SORTED * (np.sort(ranks) @ places))


def _of_each_class(rows: Rows, share: float) -> np.ndarray:
    if rows.inferred is not None:  # The declined go by their draws alone, so that an applicant's rows stay together.
        marks = rows.draw >= 1 - share
        marks[rows.observed] = _of_each_class(rows.known(), share)
        return marks
    order = np.lexsort((-rows.draw, rows.y))
    _, first, sizes = np.unique(rows.y[order], return_index=True, return_counts=True)
    marks = np.empty(len(rows), bool)
    marks[order] = np.arange(len(rows)) - first.repeat(sizes) < np.round(share * sizes).repeat(sizes)
    return marks


def _whole_groups(draw: np.ndarray, share: float) -> np.ndarray:
    """The last groups, as many as come nearest to the share. Without groups, each row is one."""
    bounds, sizes = np.unique(draw, return_counts=True)
    return np.asarray(draw >= bounds[np.abs(sizes[::-1].cumsum()[::-1] - share * len(draw)).argmin()])


@dataclass(frozen=True, eq=False)
class _Beginnings:
    """The `draws` of groups, rising, and the time of each one's first row."""

    draws: np.ndarray
    times: np.ndarray

    @classmethod
    def of(cls, draw: np.ndarray, time: np.ndarray) -> "_Beginnings":
        groups, group = np.unique(draw, return_inverse=True)
        first = np.full(len(groups), np.inf)
        np.minimum.at(first, group, time)
        return cls(groups, first)

    def __add__(self, other: "_Beginnings") -> "_Beginnings":
        return self.of(np.concatenate([self.draws, other.draws]), np.concatenate([self.times, other.times]))


def _beginnings(shard: Rows) -> _Beginnings:
    assert shard.time is not None
    return _Beginnings.of(shard.draw, shard.time)


@dataclass(frozen=True, eq=False)
class RowRule:
    """As `set_aside`, but it tells a row's part from that row alone, as no pass can rank all rows.

    `newcomers` are the rising draws of the groups that began at the time `late` or after. They are out of time, whole.
    Without them, the rows from that time on are, unless their group is trained on.
    """

    seed: int
    share: float = 0.0
    late: float = np.inf
    spared: tuple[float, ...] = ()
    order: Order | None = None
    lately: float = np.inf
    newcomers: np.ndarray | None = None

    @classmethod
    def on(cls, sample: Rows, classified: bool, seed: int, order: Order | None, source: RowSource | None) -> "RowRule":
        """Sets aside what leaves enough to fit on. Any `source` has all rows, and its groups fit in memory."""
        rows, share = order.timed(sample) if order else sample, _STREAMED_SHARE
        sizes = np.bincount(rows.y[rows.observed].astype(np.intp)) if classified else np.zeros(0)
        spared = tuple(np.flatnonzero(sizes < _LEAST_STREAMED_CLASS).tolist())
        rules = [cls(seed, share, np.inf, spared)]
        if rows.time is not None:
            late, lately = np.quantile(rows.time[rows.observed], [1 - share, 1 - 2 * share], method="higher").tolist()
            rules.insert(0, cls(seed, share, late, spared, order, lately if order and lately < late else np.inf))
            if source and rows.grouped and not order:
                rules = [*rules[0].by_beginnings(rows, source), *rules]
        least = _LEAST_SHARE_OF_A_PERIOD if rows.folds.delay else _LEAST_SHARE
        return next((rule for rule in rules if _enough(rows, rule.parts(rows)[TRAINING], classified, least)), cls(seed))

    def by_beginnings(self, sample: Rows, source: RowSource) -> list["RowRule"]:
        """The rule of `Rows.last`, unless nearly all groups are there from the start, so that none is really later."""
        assert sample.time is not None
        (groups,) = source.run([_beginnings])
        first = groups.times.take(groups.draws.searchsorted(sample.draw[sample.observed]), mode="clip")
        late = float(np.quantile(first, 1 - self.share, method="higher"))
        if late == first.min() or (sample.time[sample.observed] < late).mean() < LEAST_BEFORE_NEWCOMERS:
            return []
        return [replace(self, late=late, newcomers=groups.draws[groups.times >= late])]

    @classmethod
    def since(cls, start: float, sample: Rows, classified: bool, seed: int) -> "RowRule":
        """With the out-of-time period that the user chose."""
        rule = cls(seed, _SHARE_OF_EACH, start)
        parts = rule.parts(sample)
        if (late := np.count_nonzero(parts[OUT_OF_TIME] & sample.observed)) < LEAST_ROWS:
            raise InputError(f"`out_of_time` leaves {late} rows to measure on: choose an earlier time")
        if not _enough(sample, parts[TRAINING], classified, _LEAST_SHARE_OF_A_PERIOD):
            raise InputError("`out_of_time` leaves too few rows, classes or times to fit on: choose a later time")
        return rule

    def parts(self, rows: Rows) -> dict[str, np.ndarray]:
        rows = self.order.timed(rows) if self.order else rows
        free = ~np.isin(rows.y, self.spared)
        held = free & (draws(value_keys(rows.draw), self.seed) < self.share)
        late = free & (False if rows.time is None else rows.time >= self.late)
        unmet = held if rows.grouped else free  # The late rows of a group that is trained on are in no part.
        if self.newcomers is not None:
            unmet = self.newcomers.take(self.newcomers.searchsorted(rows.draw), mode="clip") == rows.draw
            late &= unmet
        if self.lately < np.inf and rows.time is not None:
            lately = free & (rows.time >= self.lately)
            training = ~lately & ~held if rows.grouped else ~lately
            return {TRAINING: training, OUT_OF_TIME: late & unmet, HELD_OUT: lately & ~late & unmet}
        early = ~late if rows.time is None or not rows.folds.delay else rows.folds.known(rows.time) <= self.late
        return {TRAINING: ~held & early, OUT_OF_TIME: late & unmet, HELD_OUT: held & early}


def _enough(rows: Rows, left: np.ndarray, classified: bool, least: float) -> bool:
    """Whether these rows can stand in for all in a fit: the `least` share, every class, and some groups and times."""
    if rows.inferred is not None:
        rows, left = rows.known(), left[rows.observed]
    if left.mean() < least or (classified and len(np.unique(rows.y[left])) < len(np.unique(rows.y))):
        return False
    return all(np.ptp(values[left]) > 0 for values in (rows.draw, rows.time) if values is not None)


@dataclass(frozen=True, eq=False)
class Splits:
    """Each row is in one part. `training[fold, part]` and `held[fold, part]` say what a fold does with it.

    Parts follow from a row's draw and time or, without `folds`, from its mark.
    """

    training: np.ndarray
    held: np.ndarray
    folds: Folds | None

    def __len__(self) -> int:
        return len(self.held)

    @classmethod
    def hashed(cls, sample: Rows, count: int) -> "Splits":
        """Folds that any shard can work out. Over time, each holds out one period and trains on the earlier ones."""
        if sample.time is None:
            return cls(~np.eye(count, dtype=bool), np.eye(count, dtype=bool), Folds(count))
        folds = Folds.over_time(sample.time, count + 1, sample.folds.delay, sample.folds.stamp)
        if folds.count < 2:
            raise InputError("the time column hardly varies, so it cannot order the rows")
        sets = _GROUP_SETS if sample.grouped else 1
        period, own = np.divmod(np.arange(folds.count * sets), sets)
        known = folds.train_masks().astype(bool)
        if not len(fold := np.flatnonzero(known.any(axis=1))[:, None]):
            raise InputError(_LONG_DELAY)
        apart = own == fold % sets
        return cls(known[fold, period] & (~apart | (sets == 1)), (period == fold) & apart, folds)

    @property
    def columns(self) -> list[str]:
        """Those that `parts` reads."""
        return [_MARK] if self.folds is None else []

    def parts(self, rows: Rows) -> np.ndarray:
        if self.folds is None:
            return rows.table.numbers(_MARK).astype(np.intp)
        # Other digits of the draw than those that a model's own inner folds use.
        draw = rows.draw / 2**12
        part = self.folds.assign(draw, rows.time).astype(np.intp)
        sets = self.held.shape[1] // self.folds.count
        return part if sets == 1 else part * sets + Folds(sets).assign(draw, None)

    def training_rows(self, rows: Rows, fold: int) -> Rows:
        return rows.take(np.flatnonzero(self.training[fold][self.parts(rows)]), lazily=True)

    def held_rows(self, rows: Rows, fold: int) -> Rows:
        return rows.take(np.flatnonzero(self.held[fold][self.parts(rows)]), lazily=True)

    def is_thin(self, rows: Rows, classes: int) -> bool:
        """Whether chance left some part with hardly any rows of a class."""
        width = max(classes, 1)
        cell = self.parts(rows) * width + (rows.y.astype(np.intp) if classes else 0)
        return bool(np.bincount(cell, minlength=self.held.shape[1] * width).min() < _LEAST_PER_CLASS)


def stratified(rows: Rows, count: int, classes: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Deals rows, or whole groups, round the folds in the order of their targets."""
    draws, unit = np.unique(rows.draw, return_inverse=True)
    label = np.bincount(unit, rows.y) / np.bincount(unit)
    if classes == 2 and 2 <= (rarest := min(np.count_nonzero(label > 0), np.count_nonzero(label < 1))) < count:
        message = f"one class occurs only {rarest} times, so there are {rarest} folds and not {count}"
        warnings.warn(message, StrongvarWarning, stacklevel=2)
        count = int(rarest)
    return folds_of((np.argsort(np.lexsort((draws, label))) % count)[unit], count)


def folds_of(fold: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def marked(rows: Rows, given: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[Rows, Splits]:
    """Splits from each fold's training and held-out positions, and the rows with the marks that they need."""
    uses, part = np.zeros((2, len(given), len(rows)), bool), np.zeros(len(rows), np.intp)
    for fold, (training, held) in enumerate(given):
        uses[0, fold, training] = uses[1, fold, held] = True
        if (uses[0, fold] & uses[1, fold]).any():
            raise InputError(f"fold {fold + 1} of cv holds out rows that it also trains on")
        _, first, part = np.unique(3 * part + 2 * uses[0, fold] + uses[1, fold], return_index=True, return_inverse=True)
    columns, values = {**rows.table.columns, _MARK: Column(_MARK, "number")}, {**rows.table.values, _MARK: part * 1.0}
    return replace(rows, table=Table(columns, values, len(rows))), Splits(uses[0][:, first], uses[1][:, first], None)


def bounded(rows: Rows, most: int) -> Rows:
    """The `most` rows of the lowest draws, which keeps groups whole."""
    return rows if len(rows) <= most else rows.take(np.sort(lowest(rows.draw, most)))
