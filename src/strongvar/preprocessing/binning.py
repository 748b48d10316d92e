"""Learning a formula's cells from rows: equal-frequency bins, frequent levels, and the combinations that occur."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from strongvar.formula import Bins, Cells, Cross, Formula, Levels, Source
from strongvar.kernels.binning import cut_positions
from strongvar.kernels.keys import number_pairs
from strongvar.table import Categories, Column, Values

# Cuts from this many rows are close enough to the quantiles of all.
_SAMPLE = 1 << 14
_ROWS_A_BIN = 30
# Rounding may move a cut past this share of the rows, as so many of them show it.
_ROUNDING_SHARE, _ROUNDING_ROWS = 0.008, 3000


def between(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """A cut in (low, high] for each pair, near the middle and with few digits, so that it reads well."""
    with np.errstate(all="ignore"):
        middle = low / 2 + high / 2
        short = _rounded(middle, -np.floor(np.log10((high - low) / 2)))
    return np.where((low < short) & (short < high), short, np.where(low < middle, middle, high))


def round_cuts(cuts: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The cuts with fewer digits, where that moves few of these values, which are in random order, across one."""
    short = _shortened(cuts, np.sort(x[:_ROUNDING_ROWS][np.isfinite(x[:_ROUNDING_ROWS])]), between)
    return short if (np.diff(short) > 0).all() else cuts


def roundest_cuts(cuts: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Cuts to choose among, each moved to the roundest number nearby. One beside a common value stays there."""
    ordered = np.sort(x[np.isfinite(x)])
    sides = ordered[ordered.searchsorted(cuts) - np.array([[1], [0]])]
    ties = (ordered.searchsorted(sides, side="right") - ordered.searchsorted(sides)).max(axis=0)
    return np.unique(np.where(ties > _ROUNDING_SHARE * len(ordered), cuts, _shortened(cuts, ordered, _roundest)))


def _shortened(cuts: np.ndarray, ordered: np.ndarray, pick: Callable[..., np.ndarray]) -> np.ndarray:
    places, reach = ordered.searchsorted(cuts), int(_ROUNDING_SHARE * len(ordered)) + 1
    inside = (places > 2 * reach) & (places < len(ordered) - 2 * reach)
    short = cuts.copy()
    short[inside] = pick(ordered[places[inside] - reach], ordered[places[inside] + reach - 1])
    return short


def _roundest(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """As `between`, but with a digit fewer wherever such a number lies between the two."""
    with np.errstate(all="ignore"):
        rounder = _rounded(low / 2 + high / 2, -np.floor(np.log10((high - low) / 2)) - 1)
    return np.where((low < rounder) & (rounder < high), rounder, between(low, high))


def _rounded(x: np.ndarray, digits: np.ndarray) -> np.ndarray:
    scale = 10.0 ** np.abs(digits)
    return np.asarray(np.where(digits > 0, np.round(x * scale) / scale, np.round(x / scale) * scale) + 0.0)


def quantile_cuts(x: np.ndarray, weight: np.ndarray | None, most: int) -> np.ndarray:
    """Cuts for at most `most` intervals of about equal weight over the finite values. Ties share a bin."""
    finite = np.isfinite(x)
    if not finite.all():
        x, weight = x[finite], None if weight is None else weight[finite]
    if weight is None or not len(x) or weight.min() == weight.max():
        ordered, weight = np.sort(x), np.ones(len(x))
    else:
        order = np.argsort(x, kind="stable")
        ordered, weight = x[order], weight[order]
    starts = cut_positions(ordered, weight, most)
    return between(ordered[starts - 1], ordered[starts])


def learn_bins(
    formula: Formula, x: np.ndarray, weight: np.ndarray | None, most: int, special: Sequence[float] = ()
) -> Bins:
    ordinary = np.where(np.isin(x, special), np.nan, x) if special else x
    return Bins((formula,), quantile_cuts(ordinary, weight, most), tuple(special))


def table_bins(formula: Formula, x: np.ndarray, weight: np.ndarray | None, most: int, special: Sequence[float]) -> Bins:
    """Bins for a smoothed table, from rows in random order: finer in the tails, where a few rows can differ much."""
    for rows in (_SAMPLE, len(x)):  # All rows, where the first few show little of a rare value.
        sample = x[:rows]
        usable = np.isfinite(sample) & ~np.isin(sample, special) if special else np.isfinite(sample)
        ordered = np.sort(sample[usable])
        if rows >= len(x) or (len(ordered) > _SAMPLE // 8 and ordered[8] < ordered[-8]):
            break
    if weight is None or not len(ordered):
        weight = np.ones(len(ordered))
    else:
        weight = np.round(weight[:rows][usable][np.argsort(sample[usable], kind="stable")] / weight.mean(), 6) + 1e-9
    rank = (weight.cumsum() - weight / 2) / weight.sum()
    most = max(min(most - len(special), len(x) // _ROWS_A_BIN), 8)
    values = ordered
    if len(ordered) and not isinstance(formula, Source):  # Results that differ by rounding alone are one value.
        scale = np.maximum(np.abs(ordered[1:]), ordered[len(ordered) * 3 // 4] / 2 - ordered[len(ordered) // 4] / 2)
        values = np.append(0.0, np.cumsum(np.diff(ordered / 2) > 1e-14 * scale))
    starts = cut_positions(values, weight / np.sqrt(rank * (1 - rank) + 0.002), most)
    return Bins((formula,), between(ordered[starts - 1], ordered[starts]), tuple(special))


def learn_levels(formula: Formula, x: Categories, weight: np.ndarray | None, most: int, least: float = 0) -> Levels:
    """The `most` heaviest levels that weigh at least `least`, in the order of their names."""
    mass = np.bincount(x.codes + 1, weight, len(x.levels) + 1)[1:]
    named = np.array(sorted(np.flatnonzero((mass > 0) & (mass >= least)).tolist(), key=x.levels.__getitem__), np.intp)
    return Levels((formula,), tuple(x.levels[i] for i in named[heaviest(mass[named], most)].tolist()))


def learn_cells(column: Column, values: Values, weight: np.ndarray | None, bins: int, levels: int) -> Cells:
    """A column's own cells, whatever its kind."""
    source = Source((), column.name)
    if isinstance(values, Categories):
        return learn_levels(source, values, weight, levels)
    return learn_bins(source, values, weight, bins, column.special)


def learn_cross(
    parts: Sequence[Cells], codes: Sequence[np.ndarray], weight: np.ndarray | None, most: int
) -> tuple[Cross, np.ndarray]:
    """The cross of the `most` heaviest combinations that occur, and each row's cell in it."""
    combinations, cells = distinct_rows(codes)
    kept = heaviest(np.bincount(cells, weight), most)
    renumbered = np.full(len(combinations), len(kept))
    renumbered[kept] = np.arange(len(kept))
    return Cross(tuple(parts), combinations[kept]), renumbered[cells]


def distinct_rows(codes: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The sorted combinations that two or more columns of codes hold, and each row's position among them."""
    sizes = [int(code.max(initial=0)) + 1 for code in codes]
    cells, size = codes[0].astype(np.int32), sizes[0]
    for code, span in zip(codes[1:], sizes[1:], strict=True):
        cells, firsts = number_pairs(cells, size, code.astype(np.int32), span)
        size = len(firsts)
    found = [code[firsts].astype(np.int64) for code in codes]
    order = np.argsort(np.ravel_multi_index(found, sizes)) if math.prod(sizes) < 2**62 else np.lexsort(found[::-1])
    position = np.empty(size, np.intp)
    position[order] = np.arange(size)
    return np.column_stack([axis[order] for axis in found]), position[cells]


def heaviest(mass: np.ndarray, most: int) -> np.ndarray:
    """The positions of the `most` largest entries, rising; of equal ones, the first."""
    return np.arange(len(mass)) if len(mass) <= most else np.sort(np.argsort(-mass, kind="stable")[:most])
