"""Metrics by segment, and stability by period."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from strongvar.fitting.baseline import as_if_new, margins_of, out_of_fold
from strongvar.fitting.samples import Sample
from strongvar.gam.metrics import Scored
from strongvar.model import Model
from strongvar.model.record import TRAINING
from strongvar.report.drift import Drift
from strongvar.report.periods import FEW_VALUES, periods, stretches
from strongvar.table import Categories, Table
from strongvar.table.limits import LEAST_NAMED_ROWS
from strongvar.training.rows import Rows

_MOST_SEGMENTS = 30
# With fewer rows of a class, a ranking shows only luck.
_LEAST_OF_A_CLASS = 5
_MOST_COLUMNS = 3
_MOST_DRIFT_ROWS = 100_000


def default_segments(model: Model, table: Table) -> list[str]:
    """Categories of a few levels, those that the model reads first; failing those, its most important columns."""
    read = [name for v in sorted(model.variables, key=lambda v: -v.importance) for name in v.inputs]
    names = [name for name in dict.fromkeys([*read, *table.columns]) if name in table.columns]
    few = [
        name
        for name in names
        if table.columns[name].kind == "category"
        and isinstance(values := table.values[name], Categories)
        and 1 < len(np.unique(values.codes)) <= FEW_VALUES
    ]
    return (few or [name for name in names if name in read])[:_MOST_COLUMNS]


def by_segment(sample: Sample, name: str) -> dict[str, Any]:
    codes, labels = segments_of(sample.rows, name)
    parts = ((labels[code], sample.scored.take(codes == code)) for code in np.unique(codes))
    return {"column": name, "parts": [{"label": label} | _figures(scored) for label, scored in parts]}


def segments_of(rows: Rows, name: str) -> tuple[np.ndarray, list[str]]:
    """Each row's segment, and their names: the commonest levels, a number's few values, or its quarters."""
    values = rows.table.values[name]
    if isinstance(values, Categories):
        mass = np.bincount(values.codes + 1, rows.weight, len(values.levels) + 1)[1:]
        common = np.flatnonzero(
            np.bincount(values.codes + 1, rows.weight if rows.counted else None)[1:] >= LEAST_NAMED_ROWS
        )
        named = sorted(common.tolist(), key=lambda at: (-mass[at], values.levels[at]))[:_MOST_SEGMENTS]
        places = np.append(np.full(len(mass), len(named)), len(named) + 1)
        places[named] = np.arange(len(named))
        return places[values.codes], [*(values.levels[at] for at in named), "all other levels", "missing"]
    known, dated = ~np.isnan(values), rows.table.columns[name].kind == "date"
    codes, labels = stretches(values[known], dated, 4)
    everywhere = np.full(len(rows), len(labels))
    everywhere[known] = codes
    return everywhere, [*labels, "missing"]


def _figures(scored: Scored) -> dict[str, Any]:
    single = len(scored.margins) == 1
    means = {"observed": scored.mean(scored.y), "expected": scored.mean(scored.expected[0])} if single else {}
    metrics = scored.metrics()
    if scored.head.binary and min(scored.counts @ scored.y, scored.counts @ (1 - scored.y)) < _LEAST_OF_A_CLASS:
        metrics |= dict.fromkeys(("AUC", "Gini", "KS"))
    return means | {"metrics": metrics}


def stability(model: Model, samples: Mapping[str, Sample], time: str | None, dated: bool) -> dict[str, Any]:
    """The PSI of each unseen sample, and the figures of each period of the rows' times or of the column `time`.

    The PSI is of all applicants, as the baseline is. After reject inference, accepted ones alone have none.
    """
    if model.record.baseline is None:
        return {"samples": {}, "periods": []}
    if TRAINING in samples:  # Its head has their out-of-fold values.
        model = replace(model, head=samples[TRAINING].head)
    if model.record.inference:
        samples = {name: sample for name, sample in samples.items() if sample.rows.everyone}
    everyone = {name: sample.applicants for name, sample in samples.items()}
    drifts = {name: _drift(model, [(s, np.arange(len(s.rows)))]) for name, s in everyone.items() if not s.train}
    times = [_times(sample.rows, time) for sample in everyone.values()] or [np.zeros(0)]
    whole = np.concatenate(times)
    known = np.isfinite(whole)
    codes, labels = np.full(len(whole), -1), list[str]()
    if known.any():
        codes[known], labels = periods(whole[known], dated)
    of_samples, found = np.split(codes, np.cumsum([len(part) for part in times])[:-1]), []
    measured = {name: part[s.rows.observed] for (name, s), part in zip(everyone.items(), of_samples, strict=False)}
    for code in np.unique(codes[known]):
        inside = {name: np.flatnonzero(part == code) for name, part in zip(samples, of_samples, strict=True)}
        inside = {name: at for name, at in inside.items() if len(at)}
        figures = {name: _figures(samples[name].scored.take(x == code)) for name, x in measured.items() if code in x}
        if not figures:
            continue
        drift = _drift(model, [(everyone[name], at) for name, at in inside.items()])
        if TRAINING in inside and samples[TRAINING].rows.time is not None:
            # Training rows are encoded from earlier rows alone, so their encodings move though the data does not.
            encoded = {v.name for v in model.variables if out_of_fold([v.cells])}
            drift["variables"] = [measure for measure in drift["variables"] if measure["name"] not in encoded]
        found.append({"label": labels[code], "samples": figures, "drift": drift})
    return {"samples": drifts, "periods": found, "column": time}


def _times(rows: Rows, column: str | None) -> np.ndarray:
    if rows.time is not None:
        return rows.time
    return rows.table.numbers(column) if column in rows.table.columns and column else np.full(len(rows), np.nan)


def _drift(model: Model, parts: Sequence[tuple[Sample, np.ndarray]]) -> dict[str, Any]:
    drift = Drift(model, counted=parts[0][0].rows.counted)
    step = -(-sum(len(at) for _, at in parts) // _MOST_DRIFT_ROWS)
    for sample, at in parts:
        rows = sample.rows.take(at[::step], lazily=True)
        evaluate = as_if_new(rows, model.additive) if sample.train else rows.evaluator(training=False)
        drift.count(
            margins_of(model.additive, rows, evaluate), [evaluate(v.cells) for v in model.variables], rows.weight
        )
    return drift.result()
