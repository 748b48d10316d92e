"""Folds from a seeded hash of the group key or the row's content, or from time, as shards have no row positions."""

import zlib
from dataclasses import dataclass

import numpy as np

from strongvar.formula.dates import DAY
from strongvar.table import Categories, Table, Values
from strongvar.training.threads import Threads

# More columns would separate hardly any more rows.
_HASHED_COLUMNS = 24
# Rows are hashed in blocks that stay in the processor's cache.
_BLOCK = 1 << 16
# This share of a sample is dealt evenly among the classes, so that the rare ones have rows to show.
RARE_SHARE = 0.1


def mix(keys: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser: spreads uint64 keys evenly."""
    keys = (keys ^ (keys >> 30)) * 0xBF58476D1CE4E5B9
    keys = (keys ^ (keys >> 27)) * 0x94D049BB133111EB
    return keys ^ (keys >> 31)


def value_keys(values: Values) -> np.ndarray:
    """A uint64 per row that depends on its value alone."""
    if isinstance(values, Categories):
        texts = [level.encode(errors="surrogatepass") for level in values.levels]
        high, low = (np.fromiter(map(zlib.crc32, x), np.uint64) for x in (texts, (text[::-1] for text in texts)))
        return np.append(high << 32 | low, np.uint64(1))[values.codes]
    return np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)


def content_keys(table: Table, y: np.ndarray, n_jobs: int | None = 1) -> np.ndarray:
    """A uint64 per row, whatever the order of rows and columns.

    Copies of a row are numbered. Otherwise a table of a few categories would put each of them whole in one fold.
    """
    keys, columns = value_keys(y), [table.values[name] for name in sorted(table.values)[:_HASHED_COLUMNS]]
    columns = [value_keys(values) if isinstance(values, Categories) else values for values in columns]

    def hash_block(start: int) -> None:
        block = slice(start, start + _BLOCK)
        for values in columns:
            own = values[block]
            assert isinstance(own, np.ndarray)
            keys[block] = mix(keys[block] + 0x9E3779B97F4A7C15) ^ (own if own.dtype == np.uint64 else value_keys(own))
        keys[block] = mix(keys[block])

    with Threads(n_jobs) as threads:
        threads.map(hash_block, range(0, len(keys), _BLOCK))
    ordered = np.sort(keys)
    later = np.append(False, ordered[1:] == ordered[:-1])
    if later.any():
        position = np.arange(len(keys), dtype=np.uint64)
        keys[np.argsort(keys, kind="stable")] += position - np.maximum.accumulate(np.where(later, 0, position))
    return keys


def lowest(draw: np.ndarray, most: int) -> np.ndarray:
    """The positions of the `most` lowest draws, from the lowest up: a sample in random order, of whole groups."""
    if len(draw) <= most:
        return np.argsort(draw, kind="stable")
    under = np.flatnonzero(draw <= np.partition(draw, most)[most])
    return under[np.argsort(draw[under], kind="stable")[:most]]


def oversampling_rates(y: np.ndarray, most: int) -> np.ndarray:
    """For each class, how much likelier than a common one's its rows should be in a sample of `most`."""
    counts = np.bincount(y)
    chances = np.minimum(RARE_SHARE * most / len(counts) / counts.clip(1), 1)
    rare = chances > most / len(y)
    return np.where(rare, chances * counts[~rare].sum() / (most - (chances * counts)[rare].sum()), 1.0)


def draws(keys: np.ndarray, seed: int) -> np.ndarray:
    """A number in [0, 1) per key, uniform and fixed by the seed."""
    return (mix(keys + mix(np.array([seed + 1], np.uint64))) >> 11) / 2.0**53


@dataclass(frozen=True)
class Folds:
    """How rows are dealt into folds: by their draws or, with `periods` (the cuts between folds), by their time.

    An outcome is known this `delay` after the end of any month or year that its row's time names, which lasts `stamp`
    at most.
    """

    count: int = 5
    periods: tuple[float, ...] | None = None
    delay: float = 0.0
    stamp: float = 0.0

    def known(self, time: np.ndarray) -> np.ndarray:
        """When the outcomes of rows at these times are in."""
        if self.delay and self.stamp:
            days = ((time + self.stamp + DAY / 2) // DAY).astype("M8[D]")
            time = time + self.stamp - (days - days.astype("M8[M]")).astype(float) * DAY
        return time + self.delay

    @classmethod
    def over_time(cls, time: np.ndarray, count: int, delay: float = 0.0, stamp: float = 0.0) -> "Folds":
        cuts = np.unique(np.quantile(time, np.arange(1, count) / count, method="higher"))
        if stamp:  # One month's rows stay together, though it starts earlier in the east.
            times = np.unique(time)
            cuts = np.unique(times[times.searchsorted(cuts - 1.25 * DAY)])
        cuts = cuts[cuts > time.min()]
        return cls(len(cuts) + 1, tuple(cuts.tolist()), delay, stamp)

    def over(self, time: np.ndarray) -> "Folds":
        """For rows at these times: twice as many periods as a fit has plain folds, unless the time hardly varies."""
        periods = Folds.over_time(time, self.count if self.periods else 2 * self.count, self.delay, self.stamp)
        return periods if periods.count > 1 else Folds(self.count)

    def assign(self, draw: np.ndarray, time: np.ndarray | None) -> np.ndarray:
        if self.periods is None or time is None:
            # Low digits, so that the rows under any bound on the draw still spread over all folds.
            return ((draw * 2**40).astype(np.int64) % self.count).astype(np.uint8)
        return np.searchsorted(self.periods, time, side="right").astype(np.uint8)

    def middle_draws(self) -> np.ndarray:
        """For each fold a draw that belongs to it, evenly spread."""
        folds = np.arange(self.count)
        return (np.floor((folds + 0.5) / self.count**2 * 2**40) * self.count + folds) / 2**40

    def train_masks(self) -> np.ndarray:
        """Entry [k, j] is 1 where fold k may learn from fold j: any other, or one whose outcomes are in as k begins."""
        if self.periods is None:
            return 1 - np.eye(self.count)
        starts, ends = np.append(-np.inf, self.periods), np.append(self.periods, np.inf)
        return np.asarray(ends + self.delay <= starts[:, None], float)
