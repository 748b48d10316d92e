"""Labelled rows: what every method fits on, whole or as one shard."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.formula import Evaluator
from strongvar.table import Table, Values
from strongvar.training.evaluation import KernelEvaluator
from strongvar.training.folds import Folds

# The groups that began last stand for later rows only if this share of all rows came before the first of them.
LEAST_BEFORE_NEWCOMERS = 1 / 3


@dataclass(frozen=True, eq=False)
class _Gathered(Mapping[str, Values]):
    whole: Mapping[str, Values]
    rows: np.ndarray | slice

    def __getitem__(self, name: str) -> Values:
        return self.whole[name][self.rows]

    def __iter__(self) -> Iterator[str]:
        return iter(self.whole)

    def __len__(self) -> int:
        return len(self.whole)


@dataclass(frozen=True, eq=False)
class Rows:
    """A table with its target, as `Target.values` has it.

    `weight` is positive and counts evidence: sampling weights arrive scaled to add up to the effective sample size.
    `draw` is the row's seeded number in [0, 1), shared by the rows of one group: samples and splits are bounds on it.
    Where a group's rows share their target, `repeats` of them are worth one, and their weights are divided by that.
    With an `exposure`, whose mean is about 1, y is a rate, and its variance falls as the exposure grows.
    Where copies were left out, `copies` says how often each row was given.
    Where the rows were sampled from a table too large for memory, they are this `fraction` of it.
    After reject inference, `inferred` is the share of each row's weight whose outcome nobody observed. All weights are
    then divided by the `dilution`, so that they hold no more evidence than the known outcomes. The `known` rows keep
    those that they were taken from as `everyone`.
    `shard` is set by a source, to tell its shards apart.
    `cache` keeps what a pass derived from these rows for the next one; a source may drop it at any time.
    """

    table: Table
    y: np.ndarray
    weight: np.ndarray
    draw: np.ndarray
    folds: Folds = field(default_factory=Folds)
    time: np.ndarray | None = None
    offset: np.ndarray | None = None
    grouped: bool = False
    counted: bool = False
    shard: int | None = None
    repeats: float = 1.0
    exposure: np.ndarray | None = None
    copies: np.ndarray | None = None
    fraction: float = 1.0
    inferred: np.ndarray | None = None
    dilution: float = 1.0
    everyone: "Rows | None" = None
    cache: dict[Any, Any] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return self.table.rows

    @cached_property
    def fold(self) -> np.ndarray:
        return self.folds.assign(self.draw, self.time)

    @cached_property
    def group_id(self) -> np.ndarray:
        """Numbers the groups from 0."""
        return np.unique(self.draw, return_inverse=True)[1]

    def sum_variance(self, values: np.ndarray, by_group: bool = True) -> float:
        """The variance of the weighted sum of values whose mean is about 0. The rows of one group err together."""
        return float((self.independent(values, by_group) ** 2).sum())

    def independent(self, values: np.ndarray, by_group: bool = True) -> np.ndarray:
        """A weighted sum's independent parts, along the last axis: their squares add up to its variance."""
        if self.dilution > 1 and not self.counted:
            values = values * self.dilution**0.5
        if not (self.grouped and by_group):
            return values * (np.sqrt(self.weight) if self.counted else self.weight)
        return np.apply_along_axis(lambda row: np.bincount(self.group_id, row * self.weight), -1, values)

    def design_effect(self, values: np.ndarray) -> float:
        """How much more that sum varies than it would if no rows shared a group."""
        return max(self.sum_variance(values) / (self.sum_variance(values, False) or 1), 1.0) if self.grouped else 1.0

    def evaluator(self, training: bool = True) -> Evaluator:
        """Gives formulas' values: out-of-fold, or as at scoring for rows that taught no lookup."""
        return KernelEvaluator(self.table, self.fold if training else None, self.cache)

    def take(self, rows: np.ndarray | slice, lazily: bool = False) -> "Rows":
        """Lazily, a column is gathered whenever it is read, so that a wide table is never copied whole."""
        y = self.y[rows]
        table = (
            Table(self.table.columns, _Gathered(self.table.values, rows), len(y)) if lazily else self.table.take(rows)
        )
        optional = (self.time, self.offset, self.exposure, self.copies, self.inferred)
        time, offset, exposure, copies, inferred = (None if x is None else x[rows] for x in optional)
        parts = (table, y, self.weight[rows], self.draw[rows], self.folds, time, offset)
        kinds = (self.grouped, self.counted, self.shard, self.repeats)
        return Rows(*parts, *kinds, exposure, copies, self.fraction, inferred, self.dilution)

    @property
    def observed(self) -> np.ndarray:
        """Marks the rows whose outcomes are known."""
        return np.ones(len(self), bool) if self.inferred is None else self.inferred < 1

    def known(self) -> "Rows":
        """The accepted applicants alone, at their own weights. Whatever measures a model takes these."""
        if self.inferred is None:
            return self
        if not len(at := np.flatnonzero(self.observed)):
            raise InputError("all of these rows' outcomes are inferred, and only known outcomes can measure a model")
        weight, repeats = self.weight[at] * (1 - self.inferred[at]), self.repeats
        if self.counted:
            weight = weight * self.dilution
        else:
            repeats = round(repeats / self.dilution, 9)
            weight = (weight * weight.sum() / (weight**2).sum()).astype(np.float32).astype(float) / repeats
        # An applicant's two rows share a draw, as a group's do.
        everyone = replace(self, grouped=True)
        return replace(self.take(at), weight=weight, repeats=repeats, inferred=None, dilution=1.0, everyone=everyone)

    def as_given(self) -> "Rows":
        """With their copies, which err together. If all came several times over, they count once, as in a fit."""
        if self.copies is None or not len(self):
            return self
        copies = self.copies // np.gcd.reduce(self.copies)
        rows = self.take(np.arange(len(self)).repeat(copies), lazily=True)
        return replace(rows, grouped=self.grouped or len(rows) > len(self), copies=None)

    def known_before(self, later: np.ndarray) -> np.ndarray:
        """Marks the other rows whose outcomes are in as the `later` ones begin."""
        if self.time is None or not self.folds.delay:
            return ~later
        return np.asarray(self.folds.known(self.time) <= self.time[later].min(initial=np.inf))

    def teaching(self, later: np.ndarray) -> np.ndarray:
        """Marks the rows to learn from where the `last` ones are held out.

        Groups that were all there from the start are no later than the others, so no delay can lie between them.
        """
        if self.grouped and self.time is not None:
            before = self.time < self.time[later].min(initial=np.inf)
            if before.mean() < LEAST_BEFORE_NEWCOMERS:
                return ~later
        return self.known_before(later)

    def part(self, marks: np.ndarray) -> "Rows":
        """The marked rows, to learn from on their own: any periods are cut anew."""
        rows = self.take(np.flatnonzero(marks))
        return rows if rows.time is None else replace(rows, folds=rows.folds.over(rows.time))

    def exposed(self, values: np.ndarray) -> np.ndarray:
        """Each row's value times its exposure."""
        return values if self.exposure is None else values * self.exposure

    def last(self, share: float) -> np.ndarray:
        """Marks about this share of the rows to hold out: the latest ones given a time, and whole groups."""
        if self.time is None:
            return self.draw >= 1 - share
        time = self.time
        if self.grouped:
            group = self.group_id
            first = np.full(group.max() + 1, np.inf)
            np.minimum.at(first, group, time)
            time = first[group]
        known = time[self.observed] if self.observed.any() else time
        return (time >= np.quantile(known, 1 - share, method="higher")) & (time > known.min())
