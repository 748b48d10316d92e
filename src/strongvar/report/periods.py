"""Times, or any numbers, in a few stretches with names."""

import numpy as np

from strongvar.fitting.baseline import band_cuts
from strongvar.formula.cells import interval_labels
from strongvar.model.labels import number_labels

FEW_VALUES = 12
_MOST_PERIODS = 18
# Calendar periods, as NumPy's unit and a multiple of it.
_PERIODS = (("m", 1), ("h", 1), ("h", 6), ("D", 1), ("D", 7), ("M", 1), ("M", 3), ("Y", 1), ("Y", 10))


def periods(time: np.ndarray, dated: bool, closely: bool = False) -> tuple[np.ndarray, list[str]]:
    """Calendar periods are named by their starts. `closely`, the last quarter or year comes month by month."""
    for unit, length in _PERIODS if dated else ():
        codes, names = _calendar(time, unit, length)
        if len(names) > _MOST_PERIODS:
            continue
        if closely and (unit, length) in (("M", 3), ("Y", 1)):
            months, own = _calendar(time[last := codes == len(names) - 1], "M", 1)
            codes[last], names[-1:] = codes[last] + months, own
        return codes, names
    return stretches(time, dated, 10)


def _calendar(time: np.ndarray, unit: str, length: int) -> tuple[np.ndarray, list[str]]:
    """Too many periods go unnamed."""
    ticks = time.astype(np.int64).astype("datetime64[s]").astype(f"datetime64[{unit}]").astype(np.int64)
    monday = 4 * (length == 7)
    starts, codes = np.unique((ticks - monday) // length * length + monday, return_inverse=True)
    names = np.datetime_as_string(starts[: _MOST_PERIODS + 1].astype(f"datetime64[{unit}]")).tolist()
    if (unit, length) == ("M", 3):
        return codes, [f"{name[:-3]}-Q{int(name[-2:]) // 3 + 1}" for name in names]
    return codes, [name.replace("T", " ") + ":00" * (unit == "h") for name in names]


def stretches(values: np.ndarray, dated: bool, count: int) -> tuple[np.ndarray, list[str]]:
    distinct = np.unique(values)
    if len(distinct) <= FEW_VALUES:
        return distinct.searchsorted(values), number_labels(distinct, dated)
    from strongvar.preprocessing.binning import between  # It loads the kernels, which monitoring seldom needs.

    gaps = band_cuts(np.nan_to_num(values), np.ones(len(values)), count)
    above = distinct.searchsorted(gaps).clip(1)
    cuts = distinct[above] if dated else between(distinct[above - 1], distinct[above])
    return cuts.searchsorted(values, side="right"), interval_labels(number_labels(cuts, dated))
