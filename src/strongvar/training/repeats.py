"""Rows that are no new evidence: copies of a row, and the several rows of one customer.

Left alone, they would stand on both sides of a split, where a model that remembers them seems to predict them.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from strongvar.errors import InputError
from strongvar.table import Categories, Column, Frame, Table, Values, conform
from strongvar.table.conforming import read_column
from strongvar.table.kinds import as_category
from strongvar.table.names import names_customer, names_row
from strongvar.table.scalars import BadCell
from strongvar.training.agreement import Sets, comparable
from strongvar.training.folds import mix, value_keys

# The target "hardly varies" within sets if by less than this share of chance. Identical rows that recur by nature, as
# in logs, vary by 0.7 or more. A number is easier to predict than a class, so it must come closer. A key that is no
# feature anyway costs nothing as the group. One that is called a customer may vary twice as much as others.
_COPIES, _KEY, _KEY_OF_NUMBER, _SPARE_KEY = 0.5, 0.25, 0.1, 0.8
# A row recurs by nature if independent columns would give it this often in the table.
_NATURAL = 0.05
# Up to this share of the rows can be taken for copies without proof, as little depends on them.
_FEW_COPIES = 0.01
_LEAST_SETS = 30
# Unless its name says that a column is a key, a row has at most this many that share it, and at least that many.
_MOST_COMPANY, _LEAST_COMPANY = 50, 1.2
_FREQUENCY_ROWS, _FREQUENCY_COLUMNS = 20_000, 64
_GLANCE = 64
_MOST_NUMBER_KEYS = 100


@dataclass(frozen=True)
class Repeats:
    """Rows that agree in these columns are one group, unless their key is among the `heaps`.

    `factor` is the design effect: how many rows are worth one independent row. Weights are divided by it.
    """

    columns: tuple[Column, ...] = ()
    heaps: tuple[int, ...] = ()
    factor: float = 1.0

    def keys(self, frame: Frame, table: Table) -> tuple[np.ndarray, np.ndarray] | None:
        """Each row's key, and whether it is in no group. None if there are no columns, or the frame lacks one."""
        if not self.columns or any(c.name not in table.columns and c.name not in frame.names for c in self.columns):
            return None
        further = conform(frame, [c for c in self.columns if table.columns.get(c.name) != c]).values
        columns = [further[c.name] if c.name in further else table.values[c.name] for c in self.columns]
        keys = _keys(columns)
        alone = np.isin(keys, np.array(self.heaps, np.uint64))
        return keys, alone | missing(columns[0]) if len(columns) == 1 else alone


@dataclass(frozen=True, eq=False)
class Findings:
    """`originals` gives each row the position of the row that stands for it, if some are copies to leave out.

    `key` is the column that tells the groups, and `distinct` has one row of each, by its position among those left.
    """

    originals: np.ndarray | None = None
    repeats: Repeats = field(default_factory=Repeats)
    key: str | None = None
    distinct: np.ndarray | None = None

    @property
    def kept(self) -> np.ndarray | None:
        return None if self.originals is None else np.flatnonzero(self.originals == np.arange(len(self.originals)))

    @property
    def copies(self) -> np.ndarray | None:
        """How often each of the rows that are kept was given. A table that came several times over counts once."""
        if self.originals is None or not np.ptp(counts := np.bincount(self.originals)[self.kept]):
            return None
        return np.asarray(counts // np.gcd.reduce(counts))


def examine(
    frame: Frame,
    table: Table,
    y: np.ndarray,
    classified: bool,
    group: str | None,
    no_keys: Collection[str],
    spare: Sequence[str],
    fraction: float,
) -> Findings:
    """`table` has the frame's usable columns. `spare` are others, which are no features but may be keys.

    Where the rows are a `fraction` of a table that is not in memory, no copy can be left out. Copies are then a group.
    """
    target, originals = comparable(y, classified), None
    content = table.select([name for name in table.values if name != group])
    identical = _identical(list(content.values.values()), target)
    if fraction < 1:
        copied = _copied(identical, content, fraction)
    else:
        originals, copied = _originals(identical, content, y), None
    kept: np.ndarray | slice = slice(None)
    if originals is not None:
        kept = np.flatnonzero(originals == np.arange(len(y)))
        frame, table, target = frame.only(kept), table.take(kept), comparable(y[kept], classified)
    share = _KEY if classified else _KEY_OF_NUMBER
    if group is not None:  # Its sample holds whole groups.
        sets = _sets(table.values[group], target)
        if not sets.agree(share):
            return Findings(originals)
        return Findings(originals, Repeats(factor=_factor(sets, 1.0)), None, _one_of_each(sets, sets))
    names = [name for name in _screened(table, target) if name not in no_keys]
    candidates = [(table.columns[n], table.values[n], share * (1 + names_customer(n))) for n in names]
    candidates += [(*read, _SPARE_KEY) for name in spare if (read := _as_key(frame, name))]
    keys = [(key, column) for column, values, bar in candidates if (key := _key(column, values, target, bar, fraction))]
    if keys:
        (every, sets, heaps), column = min(keys, key=lambda found: _rank(found[0][1], found[1], spare))
        repeats = Repeats((column,), heaps, _factor(sets, fraction))
        return Findings(originals, repeats, column.name, _one_of_each(sets, every))
    if copied is None or not copied.any():
        return Findings(originals)
    natural = _keys([values[identical.firsts[~copied]] for values in table.values.values()])
    sets = identical.only(copied)
    repeats = Repeats(tuple(table.columns.values()), tuple(natural.tolist()), _factor(sets, fraction))
    return Findings(None, repeats, None, _one_of_each(sets, sets))


def missing(values: Values) -> np.ndarray:
    return values.codes < 0 if isinstance(values, Categories) else np.isnan(values)


def _keys(columns: Sequence[Values]) -> np.ndarray:
    keys = value_keys(columns[0])
    for values in columns[1:]:
        keys = mix(keys + 0x9E3779B97F4A7C15) ^ value_keys(values)
    return keys


def _plain(values: Values) -> np.ndarray:
    return values.codes.astype(np.float64) if isinstance(values, Categories) else values


def _varied_first(columns: Sequence[Values]) -> list[Values]:
    step = len(columns[0]) // _GLANCE + 1
    return sorted(columns, key=lambda values: -len({x for x in _plain(values[::step]).tolist() if x == x}))


def _identical(columns: Sequence[Values], y: np.ndarray) -> Sets:
    """A column or two usually tell all rows apart, and only the rows that are still alike read any more."""
    rows, keys = np.arange(len(y) * bool(columns)), np.zeros(len(y) * bool(columns), np.uint64)
    for count, values in enumerate(_varied_first(columns) if columns else (), 1):
        keys = mix(keys + 0x9E3779B97F4A7C15) ^ value_keys(_plain(values if len(rows) == len(y) else values[rows]))
        if not count & (count - 1):
            ordered = np.sort(keys)
            if len(shared := np.unique(ordered[1:][ordered[1:] == ordered[:-1]])) < len(keys) / 4:
                alike = np.isin(keys, shared)
                rows, keys = rows[alike], keys[alike]
        if not len(rows):
            break
    return Sets.of(keys, y, rows)


def _originals(identical: Sets, table: Table, y: np.ndarray) -> np.ndarray | None:
    originals = np.arange(len(y))
    if len(identical.rows) == len(y):
        # Every row is there so many times over: that is no chance, even where rows also recur by nature.
        numbers = np.empty(len(y), np.uint64)
        numbers[identical.rows] = identical.number
        alike = Sets.of(mix(numbers + 1) ^ value_keys(y), identical.y)
        if len(alike.rows) == len(y) and len(alike.sizes) >= _LEAST_SETS and (times := np.gcd.reduce(alike.sizes)) > 1:
            originals[alike.rows] = alike.rows[::times].repeat(times)
            kept = np.sort(alike.rows[::times])
            rest = table.take(kept)
            further = _originals(_identical(list(rest.values.values()), identical.y[kept]), rest, y[kept])
            return originals if further is None else kept[further][np.searchsorted(kept, originals)]
    copies = identical.only(_copied(identical, table, 1.0))
    if not len(copies.rows):
        return None
    originals[copies.rows] = copies.firsts[copies.number]
    return originals


def _copied(identical: Sets, table: Table, fraction: float) -> np.ndarray:
    """Marks the sets that are copies: unlikely by chance, and of one target, as such sets mostly are."""
    if not identical.agree(1.0, clearly=False):
        return np.zeros(len(identical.sizes), bool)
    chance, measured = np.full(len(identical.sizes), table.rows / fraction), np.zeros(len(identical.sizes), bool)
    for values in _varied_first(list(table.values.values()))[:_FREQUENCY_COLUMNS]:
        some = np.sort(_plain(values[:: table.rows // _FREQUENCY_ROWS + 1]))
        own = _plain(values[identical.firsts])
        alike = some.searchsorted(own, side="right") - some.searchsorted(own)
        chance *= alike.clip(1) / len(some)
        measured |= (own > np.floor(own)) & (alike <= identical.sizes * len(some) / table.rows + 1)
    unlikely = (chance < _NATURAL) & ~identical.heaps
    sets = identical.only(unlikely)
    few = fraction == 1 and (sets.sizes - 1).sum() <= max(_FEW_COPIES * table.rows, 1)
    # Nor is proof needed where they share a measurement that hardly any other row has.
    plain = few or 2 * measured[unlikely].sum() > unlikely.sum()
    return np.asarray(unlikely & (identical.disagreement == 0) & sets.agree(_COPIES, clearly=not plain))


def _screened(table: Table, y: np.ndarray) -> list[str]:
    """The columns that may be keys. Numbers get a look at so many rows that some pairs of a group are among them."""
    some = np.random.default_rng(0).choice(len(y), min(len(y), int(14 * len(y) ** 0.5)), replace=False)
    some_y, found, looks = y[some], [], 0
    for name, values in table.values.items():
        if isinstance(values, Categories):
            found += [name] * (len(values.levels) >= _LEAST_SETS and table.columns[name].prose != "free")
        elif names_row(name) or (looks := looks + 1) <= _MOST_NUMBER_KEYS:
            ordered = np.sort(values[some])
            if not (ties := np.count_nonzero(ordered[1:] == ordered[:-1])) or len(some) - ties < _LEAST_SETS:
                continue
            sets = Sets.of(values[some], some_y)
            found += [name] * bool(names_customer(name) or sets.disagreement.sum() < 0.5 * sets.by_chance + 1)
    return found


def _as_key(frame: Frame, name: str) -> tuple[Column, Values] | None:
    """The fit has no other use for the column, so one that cannot be read is no fault."""
    with suppress(BadCell, InputError):
        guess = as_category(name, frame.cells(frame.positions[name]))
        return guess.column, read_column(guess.column, guess.cells, frame)
    return None


def _sets(values: Values, y: np.ndarray) -> Sets:
    return Sets.of(np.where(missing(values), np.nan, _plain(values)), y)


def _key(
    column: Column, values: Values, y: np.ndarray, share: float, fraction: float
) -> tuple[Sets, Sets, tuple[int, ...]] | None:
    """If the column tells groups: the sets of its values, those that are groups, and the keys of the others."""
    coded, named = isinstance(values, Categories), names_row(column.name) or share == _SPARE_KEY
    if isinstance(values, Categories) and not named:
        sizes = np.bincount(values.codes + 1)[1:]
        if np.median(sizes[sizes > 0]) > _MOST_COMPANY * fraction + 1:
            return None
    every = _sets(values, y)
    if not len(every.rows):
        return None
    heaps = every.heaps & (not coded or every.disagreement > 0)
    sets = every.only(~heaps)
    told = len(y) - every.sizes[heaps].sum() - np.count_nonzero(missing(values))
    company = 1 + (sets.company(fraction) - 1) * len(y) / max(told, 1)
    if len(y) - len(every.rows) + len(sets.sizes) < _LEAST_SETS or not sets.agree(share):
        return None
    if not named and not (told > len(y) / 2 and (1 if coded else _LEAST_COMPANY) < company <= _MOST_COMPANY):
        return None
    # Where neighbouring values agree too, it is a quantity that the target follows.
    pairs = sets.firsts[: len(sets.sizes) // 2 * 2]
    if not (named or coded) and Sets(pairs, np.arange(len(pairs)) // 2, y).agree(2 * share, clearly=False):
        return None
    return every, sets, tuple(value_keys(values[every.firsts[heaps]]).tolist())


def _rank(sets: Sets, column: Column, spare: Collection[str]) -> tuple[bool, int, bool, str]:
    """A column that is called a key first, then the one with the fewest groups."""
    named = names_row(column.name) or column.name in spare
    return not named, len(sets.sizes) - len(sets.rows), column.kind != "category", column.name


def _factor(sets: Sets, fraction: float) -> float:
    return 1 + (sets.company(fraction) - 1) * max(1 - float(sets.disagreement.sum()) / sets.by_chance, 0)


def _one_of_each(groups: Sets, every: Sets) -> np.ndarray:
    """The rows that are in none of `every` set, and one of each group, not always its first."""
    marks = np.ones(len(groups.y), bool)
    marks[every.rows] = False
    marks[groups.rows[groups.starts + np.arange(len(groups.sizes)) % groups.sizes]] = True
    return np.flatnonzero(marks)
