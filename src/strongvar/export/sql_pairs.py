"""Folds over the pairs of a row and an event that it sees. That suits a few rows, and can take any fold."""

import math
from collections.abc import Sequence

from strongvar.export.sql_tallies import Fold, Tallies, Window, provided, selection


def paired(tallies: Tallies, folds: Sequence[Fold]) -> str:
    """A SELECT of each of the rows' moments that sees any events, with its folds."""
    known, name = tallies.known, tallies.name
    windows = [fold.window for fold in folds]
    lags, reach = [window.lag for window in windows], max(window.far for window in windows)
    seen = [f"e.{key} = r.{key}" for key in tallies.keys]
    seen += [f"tick < {tallies.before(min(lags), 0.0)}"] if known.time else []
    seen += [f"told < {tallies.horizon}"] if known.known_at else []
    seen += [f"tick >= {tallies.before(max(lags), reach)}"] if reach < math.inf else []
    parts = [f"r.{part}" for part in tallies.parts]
    columns = [*parts, *(f"match{at}" for at in range(len(known.matches))), *tallies.values.values()]
    columns += ["tick"] if known.time else []
    columns += [tallies.before(lag, 0.0) for lag in sorted({*lags})] if known.stamp != "instant" else []
    ranks = {lag: f"rank{at}" for at, lag in enumerate(sorted({window.lag for window in windows if window.last}))}
    items = [", ".join(columns) or "1 AS unused"]
    for lag, rank in ranks.items():
        apart = [f"CASE WHEN tick < {tallies.before(lag, 0.0)} THEN 1 ELSE 0 END"] if lag > min(lags) else []
        apart[:0] = map(tallies.partition, parts)
        items.append(f"rank() OVER (PARTITION BY {', '.join(apart)} ORDER BY tick DESC) AS {rank}")
    pairs = selection(items, f"{name}_moments r\nJOIN {name}_events e ON {' AND '.join(seen) or 'TRUE'}")

    def inside(window: Window) -> list[str]:
        tests = [f"match{at} = own{at}" for at in window.matches]
        if window.last:
            tests.append(f"{ranks[window.lag]} <= {window.last}")
        if window.far < math.inf and (window.lag, window.far) != (max(lags), reach):
            tests.append(f"tick >= {tallies.before(window.lag, window.far)}")
        if known.time and (window.near or window.lag > min(lags)):
            tests.append(f"tick < {tallies.before(window.lag, window.near)}")
        return tests

    totals = [f"{_call(fold, provided(fold.value, inside(fold.window)))} AS {tallies.folds[fold]}" for fold in folds]
    if tallies.lateral:
        return selection(totals, f"({pairs}) pairs")
    return selection([", ".join(tallies.parts), *totals], f"({pairs}) pairs", groups=tallies.parts)


def _call(fold: Fold, value: str) -> str:
    return f"count(DISTINCT {value})" if fold.function == "distinct" else f"{fold.function}({value})"
