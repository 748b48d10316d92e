"""All that a report says, as plain data. No model is fitted here, and the trace is copied as it is."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from strongvar.fitting.base_rate import class_shares
from strongvar.fitting.baseline import at_shares, trained_rows
from strongvar.fitting.samples import Sample
from strongvar.formula.aggregates import aggregate_named
from strongvar.gam.comparing import headline_error
from strongvar.gam.metrics import headline_name
from strongvar.history.relationship import Relationship
from strongvar.model import Model
from strongvar.report.bin_tables import variable_summaries
from strongvar.report.calibration import calibration
from strongvar.report.dependence import correlations, significance
from strongvar.report.flags import red_flags
from strongvar.report.performance import performance, shown_classes
from strongvar.report.provenance import hash_of, model_hash, settings_text, versions
from strongvar.report.review import Review
from strongvar.report.slices import by_segment, default_segments, stability
from strongvar.report.tables import review_tables
from strongvar.search.trace import Trace
from strongvar.training.preparation import DataSpec
from strongvar.training.rows import Rows
from strongvar.training.splits import GIVEN, HELD_OUT, OUT_OF_TIME, TRAINING, VALIDATION


def summarise(
    model: Model,
    samples: Mapping[str, Rows],
    *,
    target: str = "the target",
    trace: Trace | None = None,
    settings: Mapping[str, Any] | None = None,
    spec: DataSpec | None = None,
    review: Review | None = None,
    delivered: tuple[Model, Rows] | None = None,
    data_hash: str | None = None,
    note: str | None = None,
    alike: bool = True,
) -> dict[str, Any]:
    """The model was fitted on the sample called "training", or on rows that it was drawn from, and on no other.

    `delivered` is the model to save, with all its rows: the bin tables are then of those. If it is `alike`, it has the
    same formulas and bins. `note` says which model the figures are of, where that is not the usual one. `spec`
    names the time column and says if it holds dates. The `review`'s columns are in the samples' tables.
    """
    head = model.head
    assert head is not None
    sampled = viewed = {name: Sample(head, rows, name == TRAINING) for name, rows in samples.items()}
    shares = class_shares((settings or {}).get("base_rate"), head.classes, head.event)
    if shares is None and (stored := model.about.get("settings", {}).get("class_shares")):
        shares = np.array(stored)
    if shares is not None:
        viewed = {name: replace(sample, rows=at_shares(sample.rows, shares)) for name, sample in sampled.items()}
    unseen_name = next((name for name in (OUT_OF_TIME, HELD_OUT, VALIDATION) if name in viewed), None)
    first, unseen = next(iter(viewed.values())), viewed.get(unseen_name or "")
    final = delivered[0] if delivered else model
    assert final.head is not None
    fitted = Sample(final.head, delivered[1], True) if delivered else next(iter(sampled.values()))
    variables = variable_summaries(final, fitted, sampled.get(unseen_name or "") if alike else None)
    tested = (first.few, unseen and unseen.few) if alike else (fitted.few, None)
    judged, review = unseen or first, review or Review()
    effects = {name: s.rows.design_effect(s.scored.observed - s.scored.expected) for name, s in viewed.items()}
    found = {
        "target": target,
        "link": head.link,
        "target_type": head.target_type,
        "classes": [str(label) for label in head.classes],
        "shown_classes": shown_classes(fitted.scored),
        "event": str(head.classes[head.event]) if head.binary else None,
        "mean": fitted.scored.mean(fitted.rows.y),
        "rows": round(fitted.scored.counts.sum()),
        "weighted": bool(np.ptp(fitted.rows.weight)) and not fitted.rows.counted,
        "base_rate": shares is not None,
        "columns": {"all": _own(final.names), "read": _own(column.name for column in final.needed)},
        "histories": list(map(_history, final.histories)),
        "intercept": final.head.intercept.tolist(),
        "loss": head.loss.name + f" (power {head.loss.power:g})" * (head.loss.name == "tweedie"),
        "exposure": head.exposure.text() if head.exposure else None,
        "base": float(head.expected(final.head.intercept[:, None])[0, 0]),
        "offset": head.offset.text() if head.offset else None,
        "scale": head.scale and asdict(head.scale) | {"base": head.scale.base_points(final.head.intercept[0])},
        "unseen_policy": final.unseen,
        "headline": headline_name(head),
        "unseen": unseen_name,
        "refitted": delivered is not None,
        "alike": alike,
        "lifts": alike and unseen is not None,
        "leaks": list(trace.leaks) if trace else [],
        "note": note or _note(list(viewed), delivered is not None),
        "notices": list(trace.notices) if trace else [],
        "metrics": {name: sample.scored.metrics() for name, sample in viewed.items()},
        "errors": {name: headline_error(sample.scored, sample.rows) for name, sample in viewed.items()},
        "performance": {name: performance(sample.scored, effects[name]) for name, sample in viewed.items()},
        "calibration": {
            name: calibration(sample.scored, trained_rows(model), effects[name])
            for name, sample in viewed.items()
            if name != TRAINING
        },
        "edits": final.edits,
        "before_refit": final.about.get("before_refit"),
        "variables": variables,
        "column_importances": final.column_importances,
        "dependence": _dependence([variable["name"] for variable in variables], *tested),
        "stability": stability(model, viewed, *_time_column(first.rows, spec)),
        "segments": [
            by_segment(judged, name) for name in review.segments or default_segments(model, judged.rows.table)
        ],
        "trace": trace and asdict(trace),
        "data_hash": data_hash or hash_of(samples.values()),
        "model_hash": model_hash(final),
        "settings": settings_text(settings or {}),
        "versions": versions(),
    } | review.summary(judged, first if unseen else None)
    found["flags"] = red_flags(found, final)
    return found | {"tables": review_tables(found)}


def _own(names: Iterable[str]) -> int:
    return sum(not aggregate_named(name) for name in names)


def _history(known: Relationship) -> dict[str, Any]:
    times = {"time": known.time and known.time.name, "event_time": known.event_time and known.event_time.name}
    delay = known.delay if known.lag else None
    return {"name": known.name, "keys": dict(known.keys), **times, "delay": delay, "aggregates": list(known.formulas)}


def _note(names: list[str], refitted: bool) -> str:
    unseen = " and ".join(name for name in names if name != TRAINING)
    if GIVEN in names:
        return "The given rows are not known to be the model's training rows. Any that its fit saw flatter the model."
    if not unseen:
        return "No rows were held out, so these figures are of the training rows, and flatter the model."
    later = " Expect the out-of-time figures of later rows." * (OUT_OF_TIME in names)
    if not refitted:
        return f"These figures are of the model as saved. Its fit did not see the {unseen} rows."
    return (
        f"These figures are of the model as fitted on the training rows alone: its column types, search and tables did "
        f"not see the {unseen} rows. The saved model has the same formulas and bins, refitted on all rows."
    ) + later


def _dependence(names: list[str], fitted: Sample, unseen: Sample | None) -> dict[str, Any] | None:
    if not names:
        return None
    order = [[variable.name for variable in fitted.head.variables].index(name) for name in names]
    matrix, inflation = correlations(fitted)
    tests = [significance(sample) if sample else [None] * len(names) for sample in (fitted, unseen)]
    rows = [{"vif": inflation[at], "fitted": tests[0][at], "unseen": tests[1][at]} for at in order]
    return {"correlations": matrix[np.ix_(order, order)].tolist(), "rows": rows}


def _time_column(rows: Rows, spec: DataSpec | None) -> tuple[str | None, bool]:
    """The column that tells the periods, and whether it holds dates. Without a time column, any date will do."""
    if rows.time is None:
        return next((name for name, column in rows.table.columns.items() if column.kind == "date"), None), True
    name = spec.roles.time if spec else None
    return name, any(c.name == name and c.kind == "date" for c in (spec.columns if spec else ()))
