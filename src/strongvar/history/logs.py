"""A history that is open for reading: what is known of all its events, and a way to fetch those of some keys."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from strongvar.errors import prefixed
from strongvar.history.given import History
from strongvar.history.moments import KeyRule, Moments
from strongvar.history.relationship import Relationship
from strongvar.table import Column, Frame, Table
from strongvar.table.text import brief

EXAMPLE_KEYS = 200


@dataclass(frozen=True, eq=False)
class Extent:
    """The first and last ticks, and some of the keys. For the rest, see `Moments`."""

    first: float
    last: float
    keys: list[str]
    types: tuple[str | None, ...]
    time: Column | None
    zoned: bool | None
    twins: tuple[str, ...]
    place: str | None

    @classmethod
    def of(cls, moments: Moments) -> "Extent":
        keys = moments.keys.take(np.arange(0, len(moments.keys), len(moments.keys) // EXAMPLE_KEYS + 1)).to_pylist()
        first, last = moments.ticks.min(initial=np.inf), moments.ticks.max(initial=-np.inf)
        return cls(
            float(first), float(last), keys, moments.types, moments.time, moments.zoned, moments.twins, moments.place
        )


@dataclass(frozen=True, eq=False)
class Events:
    """`codes` are positions among the keys that were asked for."""

    codes: np.ndarray
    ticks: np.ndarray
    frame: Frame

    def take(self, rows: np.ndarray) -> "Events":
        return Events(self.codes[rows], self.ticks[rows], self.frame.only(rows))


@dataclass(frozen=True, eq=False)
class Sight:
    """The events of some rows' keys. Those that the rows may have `seen` are in order, and read as the `table`.

    `now` is the latest row's time.
    """

    fetched: Events
    seen: Events
    table: Table
    now: float

    @property
    def earlier(self) -> Events:
        """Those before the latest row, whether or not they are known."""
        return self.fetched.take(np.flatnonzero(self.fetched.ticks < self.now))


class Log(ABC):
    """`names` are its columns, and `encoding` its file's. `matched` says whether any row has met an event yet.

    `target` is the name of what the fit predicts, which the events might hold. A fit leaves in `reading` the columns
    that it could use, and why it left out the others.
    """

    history: History
    names: tuple[str, ...]
    rule: KeyRule
    extent: Extent
    encoding = ""
    matched = False
    target: str | None = None
    reading: tuple[Relationship, dict[str, str]] | None = None

    @abstractmethod
    def counts(self, keys: pa.Array) -> np.ndarray:
        """How many events each key has."""

    @abstractmethod
    def fetch(self, keys: pa.Array, columns: Sequence[str]) -> Events:
        """The events of these keys, with at least these columns."""


class MemoryLog(Log):
    def __init__(self, history: History, frame: Frame, time: Column | None, rule: KeyRule) -> None:
        """`time` is the type that the events' times had before, if they had one."""
        self.history, self.names, self.frame, self.rule = history, frame.names, frame.reading(cache), rule
        self.moments = Moments.of(self.frame, [name for _, name in history.keys], time or history.time, rule)
        self.extent, self.encoding = Extent.of(self.moments), frame.origin.encoding
        self._sizes = np.bincount(self.moments.codes + 1, minlength=len(self.moments.keys) + 1)

    def counts(self, keys: pa.Array) -> np.ndarray:
        places = positions(keys, self.moments.keys)
        return np.where(places < 0, 0, self._sizes[places + 1])

    def fetch(self, keys: pa.Array, columns: Sequence[str]) -> Events:
        codes = np.append(positions(self.moments.keys, keys), np.int32(-1))[self.moments.codes]
        return Events(codes, self.moments.ticks, self.frame).take(np.flatnonzero(codes >= 0))


def positions(texts: pa.Array, among: pa.Array) -> np.ndarray:
    """Where each text is, or -1."""
    return np.asarray(pc.index_in(texts, among.cast(texts.type)).fill_null(-1))


def about(name: str) -> AbstractContextManager[None]:
    """Errors say which history they are about."""
    return prefixed(f"history {brief(name)}:")
